"""Raw distances between dense rows: squared Euclidean, or Manhattan if ``absolute``."""

import numpy as np

from beltrami.runtime.arrays import CACHE_LINE, Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.simd.quads import byte_distance

# Rows are asked for this many candidates early, which hides the wait for memory.
_AHEAD = 10


@inline_borrowing
def _look_ahead(rows: Array, at: Array, i: int, c: int) -> None:
    """Prefetch the row that comes ``_AHEAD`` candidates after ``at[i, c]``."""
    c += _AHEAD
    if c >= at.shape[1]:
        i, c = min(i + 1, at.shape[0] - 1), min(c - at.shape[1], at.shape[1] - 1)
    size = rows.shape[1] * rows.itemsize
    # After the first kilobytes of a row, the processor fetches ahead by itself.
    for offset in range(0, min(size, 2048), CACHE_LINE):
        prefetch(rows, max(at[i, c], 0) * size + offset)


@inline_borrowing
def distance(queries: Array, i: int, rows: Array, j: int, absolute: bool) -> float:
    """The raw distance from ``queries[i]`` to ``rows[j]``."""
    total = 0.0
    if absolute:
        for column in range(queries.shape[1]):
            total += abs(queries[i, column] - rows[j, column])
    else:
        for column in range(queries.shape[1]):
            gap = queries[i, column] - rows[j, column]
            total += gap * gap
    return total


@kernel
def pair_distances(queries: Array, rows: Array, at: Array, absolute: bool, out: Array) -> None:
    """``out[i, c]`` is the raw distance from query i to ``rows[at[i, c]]``, or inf at a −1."""
    for i in range(at.shape[0]):
        for c in range(at.shape[1]):
            _look_ahead(rows, at, i, c)
            j = at[i, c]
            out[i, c] = distance(queries, i, rows, j, absolute) if j >= 0 else np.inf


@kernel
def byte_distances(queries: Array, rows: Array, at: Array, out: Array) -> None:
    """The squared ``pair_distances`` between rows of bytes, in integers."""
    for i in range(at.shape[0]):
        for c in range(at.shape[1]):
            _look_ahead(rows, at, i, c)
            j = at[i, c]
            out[i, c] = byte_distance(queries, i, rows, j) if j >= 0 else np.inf
