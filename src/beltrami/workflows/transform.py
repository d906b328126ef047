"""``transform``: new rows placed by a saved model, with how far each lies from its data."""

from pathlib import Path

from sklearn.base import is_clusterer

from beltrami.base.novelty import collected, warn_if_far
from beltrami.persistence.files import load
from beltrami.persistence.table_model import TableModel
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.preparation import Prepared
from beltrami.tables.write import Results
from beltrami.workflows.drift import table_drift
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
        fitted = saved.cloud  # An update adds the new rows to it.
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
    with collected() as scores:  # Placing the rows scores them too, from the same search.
        results = _predicted(saved, prepared)
    novelty = results.columns["novelty"] = prepared.with_unseen(scores[0])
    warn_if_far(novelty)
    return results


def _predicted(saved: TableModel, prepared: Prepared) -> Results:
    estimator = saved.estimator
    if hasattr(estimator, "predict"):
        name = "cluster" if is_clusterer(estimator) else "predicted"
        return Results({name: saved.answers(prepared.X)})
    coordinates = estimator.set_output(transform="default").transform(prepared.X)
    clusters = {} if saved.clusterer is None else {"cluster": saved.answers(prepared.X)}
    return Results(clusters, coordinates, saved.method)


def _about_novelty(novelty: Array, prepared: Prepared) -> list[str]:
    notes = [
        f"Outside the fitted data (novelty above 1): {int((novelty > 1).sum()):,} of "
        f"{counted(len(novelty), 'row')}. Up to 5% is usual."
    ]
    if novelty.max() > 1:
        place = prepared.table.place(int(prepared.rows[novelty.argmax()]))
        notes.append(f"The farthest, at {place}, has {novelty.max():.3g}.")
    return notes
