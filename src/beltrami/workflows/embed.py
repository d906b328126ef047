"""``embed``: the coordinates of one map, beside the rows that they belong to."""

from typing import Any

from beltrami.persistence.table_model import TableModel
from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import option
from beltrami.tables.target_column import read_classes
from beltrami.tables.write import Results
from beltrami.workflows.command_options import EmbedOptions
from beltrami.workflows.data_frames import as_data_frame
from beltrami.workflows.job import Job, Outcome
from beltrami.workflows.keywords import sort_keywords
from beltrami.workflows.registry import DEFAULT_MAP, MAPS
from beltrami.workflows.sampling import sample_to_fit


def embed(data: Data = None, *, method: str = DEFAULT_MAP, **options: Any) -> Any:
    """Make one map of a table, as ``beltrami embed`` does.

    Args:
        data: An array, a pandas or Polars DataFrame, an AnnData, or the path of a file.
        method: A map's short name, such as ``"umap"``, ``"tsne"``, ``"isomap"`` or ``"pca"``.
        **options: The command's options: ``dims``, ``n_neighbors``, ``perplexity``, ``min_dist``,
            ``target``, ``search``, ``sample`` and ``save_model``, and those that all commands
            share, such as ``columns``, ``metric``, ``random_state`` and ``output``. One that the
            method does not use is refused.

    Returns:
        A pandas DataFrame of the input's rows and columns, with ``dim_1``, ``dim_2`` and so on.
            ``attrs["notes"]`` lists what was done to the data.

    Examples:
        >>> embed(demo="swiss-roll", method="pca").columns.tolist()
        ['turn', 'height', 'dim_1', 'dim_2']
    """
    own, shared = sort_keywords("embed", EmbedOptions, options | {"method": method})
    job = Job(data, shared)
    return as_data_frame(job, run_embed(job, own))


def run_embed(job: Job, own: EmbedOptions) -> Outcome:
    own.check(job.shared)
    job.check_files(save_model=own.save_model)
    with job.shared.computing.active():
        table = job.read()
        job.check_fits(table)
        reserved = [] if own.target is None else [table.find(own.target, option("target"))]
        prepared = job.prepare(table, reserved)
        if prepared.metric and MAPS[own.method].needs_columns:
            raise ValueError(
                f"{table.name} holds distances, and {option('method', own.method)} needs columns. "
                f"Use {option('method', 'mds')}, or pass {option('metric', 'euclidean')}."
            )
        y = None
        if reserved:
            classes = read_classes(prepared, reserved[0])
            job.say(*classes.notes)
            y = classes.y
        method = MAPS[own.method]
        estimator = method.build(
            job.shared.seed,
            **vars(own.tuning),
            metric=job.shared.metric,
            supervised=y is not None,
        )
        sample = sample_to_fit(job, prepared, own.sample, method.bytes_a_row, own.most_neighbors, y)
        with sample.fitting():
            X = job.search(sample.prepared, own.search) if own.search else sample.prepared.X
            fitted = estimator.fit_transform(X, sample.of(y))
        results = Results({}, sample.for_all(fitted, estimator.transform), own.method)
        model = TableModel(own.method, prepared.schema, estimator)
        outcome = Outcome(prepared, results, model)
        job.write(outcome, own.save_model)
    return outcome
