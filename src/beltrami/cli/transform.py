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

    from beltrami.io.models import load
    from beltrami.io.table import counted
    from beltrami.io.table_model import TableModel
    from beltrami.io.write import Results, output_format

    with computing.active(jobs):
        saved = TableModel.of(load(model), model.name)
        estimator = saved.estimator.set_params(n_jobs=None, backend="auto", device=None)
        prepared = saved.prepare(file, **vars(reading))
        output_format(path, prepared.table)
        note(*prepared.notes)
        novelty = estimator.novelty(prepared.X)
        if hasattr(estimator, "predict"):
            name = "cluster" if is_clusterer(estimator) else "predicted"
            results = Results({name: estimator.predict(prepared.X), "novelty": novelty})
        else:
            coordinates = estimator.set_output(transform="default").transform(prepared.X)
            results = Results({"novelty": novelty}, coordinates, saved.method)
        note(
            f"Outside the fitted data (novelty above 1): {int((novelty > 1).sum()):,} of "
            f"{counted(len(novelty), 'row')}. Up to 5% is usual."
        )
        write(prepared, results, path)
