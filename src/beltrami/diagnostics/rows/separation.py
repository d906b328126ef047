"""How well each column tells each group from the rest: the AUC, and the medians on both sides."""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

# Sums of weights that differ by less than this share are equal but for rounding.
_ROUNDING = 1e-11
# Cells that are sorted in a quarter of a second.
_CELLS = 5_000_000
# However wide the table, this many rows are used, which gives an AUC to about 0.02.
_FEWEST_ROWS = 3000


def rows_to_sort(n_columns: int) -> int:
    """How many rows to give ``separation``, for a quick answer."""
    return max(_FEWEST_ROWS, _CELLS // max(n_columns, 1))


@inline
def _add_medians(
    values: Array, codes: Array, weights: Array, below: Array, sizes: Array, half: float, out: Array
) -> None:
    """Add half of the value at which each group, and each rest, reaches ``half`` its weight."""
    n, total = len(values), below[len(values)]
    seen, skipped = np.zeros(len(sizes)), np.zeros(len(sizes))
    for p in range(n):
        group = codes[p]
        if below[p] - seen[group] < half * (total - sizes[group]):
            skipped[group] += weights[p]  # This member lies before the median of the rest.
        before = seen[group]
        seen[group] += weights[p]
        if before < half * sizes[group] <= seen[group]:
            out[1, group] += values[p] / 2
    for group in range(len(sizes)):
        target, low, high = half * (total - sizes[group]) + skipped[group], 0, n - 1
        while low < high:
            middle = (low + high) // 2
            if below[middle + 1] < target:
                low = middle + 1
            else:
                high = middle
        out[2, group] += values[low] / 2


@kernel
def _separate(columns: Array, orders: Array, groups: Array, each: Array, out: Array) -> None:
    """``out[j]`` gets the AUC, the median inside and the median outside, for every group."""
    n_rows, n_groups = columns.shape[1], len(each)
    values, codes = np.empty(n_rows), np.empty(n_rows, np.int32)
    weights, below = np.empty(n_rows), np.zeros(n_rows + 1)
    for j in range(len(columns)):
        sizes, n = np.zeros(n_groups), 0
        for row in orders[j]:
            if not np.isnan(columns[j, row]):
                values[n], codes[n], weights[n] = columns[j, row], groups[row], each[groups[row]]
                below[n + 1] = below[n] + weights[n]
                sizes[codes[n]] += weights[n]
                n += 1
        start = 0
        for stop in range(1, n + 1):
            if stop == n or values[stop] != values[start]:
                for p in range(start, stop):
                    out[j, 0, codes[p]] += weights[p] * (below[start] + below[stop]) / 2
                start = stop
        for half in (0.5 - _ROUNDING, 0.5 + _ROUNDING):
            _add_medians(values[:n], codes, weights, below, sizes, half, out[j])
        for group in range(n_groups):
            size, rest = sizes[group], below[n] - sizes[group]
            alone = rest <= _ROUNDING * below[n]
            auc = 0.5 if alone or size == 0 else (out[j, 0, group] / size - size / 2) / rest
            out[j, 0, group] = min(max(auc, 0.0), 1.0)
            if size == 0:
                out[j, 1, group] = np.nan
            if alone:
                out[j, 2, group] = np.nan


def separation(rows: Data, groups: Array, each: Array) -> Array:
    """(3, groups, columns): the AUC, the median inside and the median outside.

    A row of group g stands for ``each[g]`` rows. Cells that are NaN are left out.
    """
    by_column = sp.csr_array(rows.T) if sp.issparse(rows) else rows.T
    groups, out = groups.astype(np.int32), np.zeros((rows.shape[1], 3, len(each)))

    def separate(start: int, stop: int) -> None:
        block = by_column[start:stop]
        block = np.array(block.toarray() if sp.issparse(block) else block, np.float64, order="C")
        _separate(block, np.argsort(block, axis=1), groups, each, out[start:stop])

    run_tiles(separate, len(out), rows_per_tile(len(groups), 2**17))
    return out.transpose(1, 2, 0)
