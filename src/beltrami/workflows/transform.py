"""``transform``: new rows placed by a saved model, with how far each lies from its data."""

from pathlib import Path

import numpy as np
from sklearn.base import is_clusterer

from beltrami.base.novelty import collected, warn_if_far
from beltrami.neighbors.blocks import in_blocks
from beltrami.persistence.files import load
from beltrami.persistence.table_model import TableModel
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.preparation import Prepared
from beltrami.tables.write import Results
from beltrami.workflows.drift import fitted_rows, table_drift
from beltrami.workflows.job import Job, Outcome


def run_transform(job: Job, model: Path, update: Path | None = None) -> Outcome:
    """With ``update``, the rows join the map, and the grown model is saved there."""
    job.check_files(save_model=update, also_reads=[model])
    with job.shared.computing.active():
        saved = TableModel.of(load(model), model.name)
        if update is not None and not hasattr(saved.estimator, "update"):
            raise ValueError(
                f"{option('update')} grows a faithful, tsne or umap map, and {model.name} holds "
                f"a {type(saved.estimator).__name__}. Leave it out, or fit again with all the rows."
            )
        # Where the work runs is this job's choice, not that of the one that fitted the model.
        for estimator in (saved.estimator, saved.clusterer):
            if estimator is not None:
                estimator.set_params(n_jobs=None, backend="auto", device=None)
        prepared = saved.prepare(job.data, **vars(job.shared.reading))
        job.check_fits(prepared.table)
        job.say(*prepared.notes)
        fitted = fitted_rows(saved)  # An update adds the new rows to it.
        results = _placed(saved, prepared) if update is None else _added(saved, prepared)
        novelty = results.columns["novelty"]
        job.say(*_about_novelty(novelty, prepared))
        job.say(repr(table_drift(fitted, prepared, novelty, job.shared.seed)))
        outcome = Outcome(prepared, results, saved)
        job.write(outcome, update)
    return outcome


def _added(saved: TableModel, prepared: Prepared) -> Results:
    """The rows' places once they have joined the map, and their novelty before that."""
    estimator = saved.estimator
    novelty = prepared.with_unseen(estimator.novelty(prepared.X))
    coordinates = estimator.update(prepared.X).embedding_[-len(novelty) :]
    return Results({"novelty": novelty}, coordinates, saved.method)


def _placed(saved: TableModel, prepared: Prepared) -> Results:
    metric = "euclidean" if saved.cloud is None else saved.cloud.metric
    *found, scores = in_blocks(_predicted, saved, prepared.X, metric, "Placing rows")
    novelty = prepared.with_unseen(scores)
    warn_if_far(novelty)
    if hasattr(saved.estimator, "predict"):
        name = "cluster" if is_clusterer(saved.estimator) else "predicted"
        return Results({name: found[0], "novelty": novelty})
    clusters = {} if saved.clusterer is None else {"cluster": found[1]}
    return Results(clusters | {"novelty": novelty}, found[0], saved.method)


def _predicted(saved: TableModel, X: Data) -> list[Array]:
    """The rows' places and their clusters or labels, as far as the model has them; then novelty."""
    estimator, found = saved.estimator, []
    with collected() as scores:  # Placing the rows scores them too, from the same search.
        if not hasattr(estimator, "predict"):
            found.append(np.asarray(estimator.transform(X)))
        if hasattr(estimator, "predict") or saved.clusterer is not None:
            found.append(saved.answers(X))
    return [*found, scores[0]]


def _about_novelty(novelty: Array, prepared: Prepared) -> list[str]:
    notes = [
        f"Outside the fitted data (novelty above 1): {int((novelty > 1).sum()):,} of "
        f"{counted(len(novelty), 'row')}. Up to 5% is usual."
    ]
    if novelty.max() > 1:
        place = prepared.table.place(int(prepared.rows[novelty.argmax()]))
        notes.append(f"The farthest, at {place}, has {novelty.max():.3g}.")
    return notes
