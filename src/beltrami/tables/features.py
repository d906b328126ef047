"""The commands' reading and table rules, for use in Python."""

from collections.abc import Sequence
from typing import Any

from beltrami.tables.demos import demo_table
from beltrami.tables.preparation import Prepared
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table


def read_features(
    data: Any = None,
    *,
    demo: str | None = None,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    scale: str = "auto",
    metric: object = None,
    **reading: Any,
) -> Prepared:
    """Read a file or table, and choose, fill and scale its features as the commands do.

    Args:
        data: The path of a file, a pandas or Polars DataFrame, an AnnData or an array.
        demo: ``digits`` or ``swiss-roll``, in place of ``data``.
        columns: The features of a table. By default, its columns of measurements.
        ignore: Columns that are only carried along.
        scale: ``auto``, ``standard`` or ``none``.
        metric: The metric that the features are for. Some, such as ``jaccard``, rule out scaling.
        **reading: ``sep``, ``decimal``, ``encoding``, ``header``, ``sheet``, ``use`` and
            ``missing``, as on the command line.

    Returns:
        The features ``X``, with ``notes`` on each decision.

    Examples:
        >>> features = read_features(demo="swiss-roll")
        >>> features.X.shape, features.feature_names, features.carried
        ((2000, 3), ['x', 'y', 'z'], ['turn', 'height'])
    """
    if (data is None) == (demo is None):
        raise ValueError("Give data, or else demo='digits' or demo='swiss-roll'.")
    table = read_table(data if demo is None else demo_table(demo), **reading)
    return prepare(table, columns=columns, ignore=ignore, scale=scale, metric=metric)
