"""What sets each group of rows apart."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.base.targets import read_labels
from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.portraits import PORTRAIT_ROWS
from beltrami.diagnostics.rows.separation import rows_to_sort, separation
from beltrami.diagnostics.rows.traits import OVERLAP, Numbers, coincide
from beltrami.neighbors.input.checks import as_matrix
from beltrami.neighbors.neighbors import Neighbors
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads

# A carried number coincides with a group if its AUC is this high, or as low.
_CARRIED_AUC = 0.95
# Carried numbers with no more values than this, such as years, are also matched value by value.
_LEVELS = 50


def _as_frame(table: Data) -> Any:
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)


def _split(X: Data) -> tuple[Data, Array, Any]:
    """The measurements, or a ``Neighbors``; their names; and a frame's other columns."""
    if isinstance(X, Neighbors):
        if not X.cloud.has_coordinates or X.cloud.rule.change is not None:
            raise ValueError(
                f"Neighbours found with metric={X.metric!r} do not keep the rows as they came. "
                "Pass the rows themselves."
            )
        return X, np.arange(X.cloud.n_columns) if X.columns is None else X.columns, None
    if not hasattr(X, "columns"):
        matrix = X if len(getattr(X, "shape", ())) == 2 and hasattr(X, "chunks") else as_matrix(X)
        return matrix, np.arange(matrix.shape[1]), None
    frame = _as_frame(X)
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    matrix = frame.loc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    return matrix, np.fromiter(frame.columns[numeric], object), frame.loc[:, ~numeric]


def _coincidences(column: Any, codes: Array, n_groups: int) -> list[tuple[Any, ...]]:
    """(group, auc, in, out, value) for each group that the carried ``column`` coincides with."""
    import pandas as pd

    found, sizes = {}, np.bincount(codes)
    numeric = column.dtype.kind in "iuf"
    if numeric:
        values = column.to_numpy(np.float64, na_value=np.nan)[:, None]
        measures = separation(values, codes, np.ones(len(sizes)))[:, :n_groups, 0]
        for group in np.flatnonzero(np.abs(measures[0] - 0.5) >= _CARRIED_AUC - 0.5):
            found[group] = group, *measures[:, group], None
    levels, names = pd.factorize(column if numeric else column.astype(str).where(column.notna()))
    if numeric and len(names) > _LEVELS:
        return list(found.values())
    known = np.isin(levels, np.flatnonzero(names != ""))
    shape = len(sizes), len(names)
    cells = sp.csr_array((np.ones(known.sum()), (codes[known], levels[known])), shape).tocoo()
    totals = np.bincount(levels[known])
    enough = np.maximum(OVERLAP * np.maximum(sizes[cells.row], totals[cells.col]), 2)
    for at in np.flatnonzero((cells.data >= enough) & (cells.row < n_groups)):
        group, level, both = cells.row[at], cells.col[at], cells.data[at]
        inside, outside = both / sizes[group], (totals[level] - both) / (len(codes) - sizes[group])
        if coincide(inside, outside, both / totals[level]):
            found[group] = group, (1 + inside - outside) / 2, inside, outside, names[level]
    return list(found.values())


def explain(
    X: Data,
    groups: Data,
    *,
    carried: Data = None,
    summary: bool = False,
    n_columns: int | None = None,
    n_samples: int | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Any:
    """For each group, the columns that set it apart from all other rows, strongest first.

    The AUC is the chance that a row of the group has a higher value than a row outside it, ties
    counting half. Near 1 the group is high in that column, near 0 low, and at 0.5 no different.

    Args:
        X: Rows in their original units, or a ``Neighbors``. Cells that are NaN are left out. A
            DataFrame's columns that are not numbers are carried.
        groups: Each row's group. Rows marked None, NaN, "" or −1 are only part of the rest.
        carried: A DataFrame or dict of columns that are not measurements, such as a batch. They
            are listed only where they coincide with a group.
        summary: Name each group, and list only what differs from the rest beyond chance: numbers,
            categories, rates of carried outcomes, words of free text, and typical texts.
        n_columns: How many measurements to list for each group; all by default.
        n_samples: How many rows to use. By default all, up to five million cells.
        random_state: Seeds the sample.
        n_jobs: The number of threads; all cores by default.

    Returns:
        A pandas DataFrame with ``group``, ``column``, ``auc``, ``median_in`` and ``median_out``.
        With carried columns it also has ``carried``, true for their rows, and ``value``, the one
        that coincides with the group; the medians then give way to that value's shares.

        A summary has ``group``, ``name``, ``kind``, ``column``, ``value``, ``here``,
        ``elsewhere``, ``auc`` and ``carried``. ``here`` and ``elsewhere`` are medians where
        ``kind`` is "number", and otherwise shares of rows.

    Examples:
        >>> explain([[1, 5], [2, 6], [8, 5], [9, 6]], ["a", "a", "b", "b"], n_columns=1)
          group  column  auc  median_in  median_out
        0     a       0  0.0        1.5         8.5
        1     b       0  1.0        8.5         1.5
    """
    import pandas as pd

    for name, value in (("n_columns", n_columns), ("n_samples", n_samples)):
        if value is not None:
            check_count(name, value)
    matrix, names, text = _split(X)
    n = len(matrix) if isinstance(matrix, Neighbors) else matrix.shape[0]
    frames = [_as_frame(table) for table in (text, carried) if table is not None]
    if frames and len(frames[-1]) != n:
        raise ValueError(
            f"There are {n} rows but carried has {len(frames[-1])}. Give one for each."
        )
    classes, codes = read_labels(groups, n)
    grouping = Grouping.of(codes)
    codes = grouping.codes
    if codes.min() == codes.max():
        raise ValueError("All rows are in one group, or in none. Give at least two groups.")
    what = f"Comparing {len(classes):,} groups in {len(names):,} columns"
    require_memory(100 * len(classes) * len(names), what, "Use fewer groups.")
    size, seed = rows_to_sort(len(names)), as_seed(random_state)
    rows, sampled = grouping.sample(
        n_samples or (min(size, PORTRAIT_ROWS) if summary else size), seed
    )
    with threads(n_jobs):
        if isinstance(matrix, Neighbors):
            chosen = matrix.cloud.coordinates(matrix.cloud.inverse[rows])
        else:
            chosen = matrix[rows] if sp.issparse(matrix) else np.asarray(matrix[rows])
        if summary:
            from beltrami.diagnostics.rows.summary import frame_portraits, summary_table

            empty = pd.DataFrame(index=range(n))
            own, beside = (empty if t is None else _as_frame(t) for t in (text, carried))
            numbers = Numbers(chosen, names.tolist().__getitem__)
            found = frame_portraits(numbers, own.iloc[rows], beside.iloc[rows], sampled, seed)
            return summary_table(found, classes, n_columns)
        measures = separation(chosen, sampled.codes, sampled.each)[:, : len(classes)]
        extra = [
            (group, name, *figures, True, value)
            for frame in frames
            for name, column in frame.items()
            for group, *figures, value in _coincidences(column, codes, len(classes))
        ]
    best = np.argsort(-np.abs(measures[0] - 0.5), axis=1, kind="stable")[:, :n_columns]
    group, column = np.repeat(np.arange(len(classes)), best.shape[1]), best.ravel()
    table = pd.DataFrame({"group": group, "column": names[column]})
    table["auc"], table["median_in"], table["median_out"] = measures[:, group, column]
    if any(frame.shape[1] for frame in frames):
        table["carried"], table["value"] = False, None
    if extra:
        both = [*extra, *table.itertuples(index=False)]
        table = pd.DataFrame(both, columns=table.columns, dtype=object)
        table = table.astype(
            {"group": int, "carried": bool} | dict.fromkeys(table.columns[2:5], float)
        )
        order = np.lexsort((-np.abs(table["auc"] - 0.5), table["group"]))
        table = table.iloc[order].reset_index(drop=True)
    table["group"] = classes[table["group"]]
    return table
