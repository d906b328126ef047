"""``beltrami transform``: place new rows with a saved model."""

from pathlib import Path

from beltrami.cli import options
from beltrami.cli.messages import note
from beltrami.cli.options import COMPUTING, READING, Computing, Reading
from beltrami.cli.output import choose_output, write


def transform(
    model: Path,
    file: options.File,
    /,
    *,
    output: options.Output = None,
    jobs: options.Jobs = None,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Place new rows on a saved map, and add their novelty: above 1 is outside the fitted data.

    Parameters
    ----------
    model
        A file written by embed --save-model, or by bt.save.
    """
    options.check_numbers(jobs=jobs)
    path = choose_output(output, file, None, "placed", model=model)

    from sklearn.base import is_clusterer

    from beltrami.base.novelty import collected, warn_if_far
    from beltrami.persistence.files import load
    from beltrami.persistence.table_model import TableModel
    from beltrami.runtime.wording import counted
    from beltrami.tables.write import Results, output_format

    with computing.active(jobs):
        saved = TableModel.of(load(model), model.name)
        estimator = saved.estimator.set_params(n_jobs=None, backend="auto", device=None)
        prepared = saved.prepare(file, **vars(reading))
        output_format(path, prepared.table)
        note(*prepared.notes)
        with collected() as scores:  # Placing the rows scores them too, from the same search.
            if hasattr(estimator, "predict"):
                name = "cluster" if is_clusterer(estimator) else "predicted"
                results = Results({name: estimator.predict(prepared.X)})
            else:
                coordinates = estimator.set_output(transform="default").transform(prepared.X)
                results = Results({}, coordinates, saved.method)
        novelty = results.columns["novelty"] = scores[0]
        warn_if_far(novelty)
        note(
            f"Outside the fitted data (novelty above 1): {int((novelty > 1).sum()):,} of "
            f"{counted(len(novelty), 'row')}. Up to 5% is usual."
        )
        if novelty.max() > 1:
            place = prepared.table.place(int(prepared.rows[novelty.argmax()]))
            note(f"The farthest, at {place}, has {novelty.max():.3g}.")
        write(prepared, results, path)
