"""The commands' reading and table rules, for use in Python."""

from dataclasses import fields
from typing import Any

from beltrami.tables.choices import Choices
from beltrami.tables.demos import demo_table
from beltrami.tables.preparation import Prepared
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table


def read_features(
    data: Any = None, *, demo: str | None = None, metric: object = None, **options: Any
) -> Prepared:
    """Read a file or table, and choose and encode its features as the commands do.

    Args:
        data: The path of a file, a pandas or Polars DataFrame, an AnnData or an array.
        demo: ``digits`` or ``swiss-roll``, in place of ``data``.
        metric: The metric that the features are for. Some, such as ``jaccard``, rule out scaling.
        **options: Those below, and how to read a file (``sep``, ``decimal``, ``encoding``,
            ``header``, ``sheet``, ``use`` and ``missing``), as on the command line.

    Keyword Args:
        columns (list[str]): The features of a table. By default the rules choose them.
        carry (list[str]): Columns that are not features.
        ignore (list[str]): Columns that are not features, and are left out of the schema.
        categories (str): Whether categories are features: ``auto``, ``use`` or ``carry``.
        roles (dict[str, str]): What some columns are, such as ``{"zip": "category"}``.
        scale (str): ``auto``, ``standard`` or ``none``.
        lat (str): With ``lon``, the columns of a place in degrees, which is then all that counts.
        rows_are (str): ``features`` if the samples are the table's columns.
        time (str): The column that puts the rows in order.
        window (int): How many rows in turn make one point.

    Returns:
        The features ``X``, with their ``schema`` and ``notes`` on each decision.

    Examples:
        >>> features = read_features(demo="swiss-roll")
        >>> features.X.shape, features.feature_names, features.carried
        ((2000, 3), ['x', 'y', 'z'], ['turn', 'height'])
    """
    if (data is None) == (demo is None):
        raise ValueError("Give data, or else demo='digits' or demo='swiss-roll'.")
    chosen = {one.name: options.pop(one.name, None) for one in fields(Choices)}
    table = read_table(data if demo is None else demo_table(demo), metric, **options)
    return prepare(table, metric=metric, **{k: v for k, v in chosen.items() if v is not None})
