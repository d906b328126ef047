"""``beltrami embed``: add the coordinates of one map to a table."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from beltrami.cli import options
from beltrami.cli.messages import note
from beltrami.cli.options import COMPUTING, FEATURES, READING, Computing, Features, Reading
from beltrami.cli.output import choose_output, write
from beltrami.formats.atomic import atomic
from beltrami.workflows.registry import METHODS, find_method


def embed(
    file: options.File = None,
    /,
    *,
    output: options.Output = None,
    method: Annotated[str, Parameter(help=f"One of {', '.join(METHODS)}.")] = "umap",
    dims: int | None = None,
    neighbors: options.Neighbors = None,
    perplexity: float | None = None,
    min_dist: float | None = None,
    metric: options.Metric = None,
    target: str | None = None,
    search: int | None = None,
    save_model: Path | None = None,
    demo: options.Demo = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    features: Features = FEATURES,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Add the coordinates of one map to a table, as dim_1, dim_2 and so on.

    Parameters
    ----------
    dims
        Dimensions of the map; 2 by default.
    perplexity
        For sne and tsne: about how many neighbours each row attends to.
    min_dist
        For umap: how tightly rows may pack on the map, from 0 to 1.
    target
        A column of classes that the map should separate. lda needs one; umap and lpp can use one.
    search
        Find this many neighbours first, as explore does. A report's commands name it.
    save_model
        Also write a model file, for beltrami transform. It holds the rows' features.
    """
    chosen = find_method(method)
    given = {
        "dims": dims,
        "neighbors": neighbors,
        "perplexity": perplexity,
        "min_dist": min_dist,
        "metric": metric,
    }
    chosen.check(**given | ({"metric": None} if search else {}), target=target)
    options.check_numbers(dims=dims, neighbors=neighbors, search=search, jobs=jobs, seed=seed)
    path = choose_output(output, file, demo, method, save_model=save_model)

    from beltrami.neighbors.neighbors import find_neighbors
    from beltrami.tables.target_column import read_classes
    from beltrami.tables.write import Results, output_format

    with computing.active(jobs):
        table = reading.read(file, demo)
        output_format(path, table)
        reserved = () if target is None else (table.find(target, "--target"),)
        prepared = features.prepare(table, metric, reserved)
        y = None
        if reserved:
            labels = read_classes(prepared, reserved[0])
            note(*labels.notes)
            y = labels.y
        estimator = chosen.build(
            **given, seed=seed, supervised=bool(reserved) or None, keep_rows=save_model is not None
        )
        X = prepared.X
        if search:
            X = find_neighbors(X, search, metric=metric or "euclidean", random_state=seed)
        results = Results({}, estimator.fit_transform(X, y), method)
        # The model takes its name only once the table is written, so a failure leaves neither.
        with ExitStack() as stack:
            if save_model is not None:
                from beltrami.persistence.files import save
                from beltrami.persistence.table_model import TableModel

                model = TableModel(method, prepared.preparation, estimator)
                save(model, stack.enter_context(atomic(save_model)))
            write(prepared, results, path)
    if save_model is not None:
        note(f"Wrote the model to {save_model}. It holds the features of your rows.")
