"""Turns the caller's input into a space of distinct points."""

from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input import checks, pairwise
from beltrami.neighbors.input.copies import earliest_copies
from beltrami.neighbors.input.sources import is_mapped
from beltrami.neighbors.metrics import (
    METRICS,
    Base,
    Metric,
    MetricLike,
    change_rows,
    change_to_float32,
)
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.given import FunctionSpace, MatrixSpace, NamedSpace
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.neighbors.spaces.sparse import SparseSpace, tidy
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

Kind = TypeVar("Kind", bound=Space)

# Sparse rows wider than this are never made dense.
_WIDEST_DENSE = 4096
# Up to this many cells, memory is no concern: rows may be dense and float64.
_SMALL = 2**24
# Sparse rows at least this full take no more than a few times their memory when dense.
_FULL = 0.1
# Rows of this many bytes are as quick to read in any order, so ours need not be reordered.
_LONG_ROW = 512
#: Rows of up to this many columns are no larger than their lists of neighbours.
FEW_COLUMNS = 8
# Rounding makes computed distances a little asymmetric; a gap above this share is no rounding.
_ASYMMETRY = 1e-3


def better_dense(matrix: Sparse) -> bool:
    """Whether sparse rows are few or full enough to be worked on as dense ones."""
    cells = matrix.shape[0] * matrix.shape[1]
    return bool(
        matrix.shape[1] <= _WIDEST_DENSE and (cells <= _SMALL or matrix.nnz > _FULL * cells)
    )


def _exactly_as(dtype: type, matrix: Data) -> Array | None:
    """``matrix`` in the narrower ``dtype``, if that loses nothing."""
    rows: Array = np.empty(matrix.shape, dtype)
    lossy: list[int] = []

    def narrow(start: int, stop: int) -> None:
        if not lossy:
            block = matrix[start:stop]
            with np.errstate(all="ignore"):
                rows[start:stop] = block
            if not np.array_equal(rows[start:stop], block):
                lossy.append(start)

    run_tiles(narrow, len(rows), checks.rows_per_tile(rows.shape[1], 2**17))
    return None if lossy else rows


def narrowest(matrix: Array) -> Array:
    """Narrow rows are quicker to read, and make the result independent of the input's type."""
    for dtype in (np.uint8, np.float32):
        if matrix.dtype == dtype or matrix.dtype.itemsize < np.dtype(dtype).itemsize:
            break
        if (rows := _exactly_as(dtype, matrix)) is not None:
            return rows
    return np.ascontiguousarray(matrix)


def _changed(rule: Metric, matrix: Array) -> Array:
    width = change_rows(rule, matrix[:1], 0).shape[1]
    precise = len(matrix) * width <= _SMALL or width <= 3  # Places on the globe need float64.
    rows = np.empty((len(matrix), width), np.float64 if precise else np.float32)
    changed = change_rows if precise else change_to_float32

    def change(start: int, stop: int) -> None:
        rows[start:stop] = changed(rule, matrix[start:stop], start)

    run_tiles(change, len(rows), checks.rows_per_tile(width, 2**17))
    return rows


def has_long_rows(rows: Array) -> bool:
    """Whether the rows are as quick to read in any order as in that of the search."""
    return bool(rows[0].nbytes >= _LONG_ROW)


def _dense_space(matrix: Array, metric: str, every: Array) -> DenseSpace:
    rule, width = METRICS[metric], matrix.shape[1]
    on_disk = is_mapped(matrix) and width > FEW_COLUMNS
    if on_disk or (rule.change and matrix.itemsize < 4 and matrix.size > _SMALL and width > 3):
        change_rows(rule, matrix[:1], 0)  # Refuses a width that the metric does not take.
        return DenseSpace(metric, width, matrix, every, every, on_disk, rule.change is not None)
    rows = _changed(rule, matrix) if rule.change else narrowest(matrix)
    ours = not np.may_share_memory(rows, matrix)
    return DenseSpace(metric, width, rows, every, every, ours and has_long_rows(rows))


def _space(matrix: Data, metric: MetricLike) -> Space:
    """All the rows, copies included, in the kind of space that suits them."""
    every, width = np.arange(matrix.shape[0], dtype=np.int32), matrix.shape[1]
    if callable(metric) or METRICS[metric].base == Base.SCIPY:
        matrix = matrix if callable(metric) else change_rows(METRICS[metric], matrix, 0)
        rows = tidy(matrix) if sp.issparse(matrix) else matrix
        return (FunctionSpace if callable(metric) else NamedSpace)(
            metric, width, rows, every, every
        )
    rule = METRICS[metric]
    if rule.base == Base.GIVEN:
        typical = float(np.median(matrix[:: 1 + len(matrix) // 16]))
        checks.check_symmetric(matrix, "distances", _ASYMMETRY, typical)
        return MatrixSpace(metric, width, matrix, every, every)
    stays_sparse = sp.issparse(matrix) and not better_dense(matrix) and rule.n_columns is None
    if stays_sparse or rule.base == Base.JACCARD:
        return SparseSpace(metric, width, tidy(change_rows(rule, tidy(matrix), 0)), every, every)
    if sp.issparse(matrix):
        require_memory(12.0 * np.prod(matrix.shape), "Searching these rows", "Use fewer rows.")
        matrix = matrix.toarray()
    return _dense_space(matrix, metric, every)


def distinct(space: Kind, earliest: Array) -> Kind:
    """The space without the rows that copy an earlier one."""
    return space.select(np.flatnonzero(earliest == np.arange(len(earliest))))


def take_in(X: Data, metric: MetricLike) -> tuple[Space, Array]:
    """Check ``X``; return its distinct rows, and for each row the earliest one equal to it."""
    matrix = pairwise.as_square(X) if metric == "precomputed" else checks.as_matrix(X)
    checks.check_finite(matrix)
    checks.check_measurable(matrix)
    if matrix.shape[0] < 2:
        raise ValueError("The data has only 1 sample. Neighbours need at least two rows.")
    if metric == "precomputed":
        if matrix.shape[0] == matrix.shape[1]:
            pairwise.check_not_similarities(matrix)
        matrix = pairwise.without_rounding(matrix)
        checks.check_square(matrix, "distances")
        if sp.issparse(matrix):
            listed = ListedSpace.of(matrix)
            return listed, listed.earliest
    space = _space(matrix, metric)
    earliest = earliest_copies(space.rows, space.stored if isinstance(space, DenseSpace) else None)
    return distinct(space, earliest), earliest
