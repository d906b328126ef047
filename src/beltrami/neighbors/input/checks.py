"""Checks of input, with errors that name the first bad cell."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from beltrami.neighbors.input.sources import opened
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import from_tensor
from beltrami.runtime.threads import run_tiles

# Beyond this, or below its inverse, squared distances leave the range of float64.
_LARGEST = 1e140


def rows_per_tile(n_columns: int, cells: int = 2**19) -> int:
    """How many rows of this width make a tile that stays in the cache."""
    return max(1, cells // max(1, n_columns))


def as_matrix(X: Data) -> Data:
    """``X`` as a two-dimensional array of real numbers, or as canonical float64 CSR."""
    matrix = check_array(opened(X), accept_sparse=True, ensure_all_finite=False)
    if not sp.issparse(matrix):
        return matrix if matrix.dtype.kind in "biuf" else check_array(matrix.astype(np.float64))
    matrix = sp.csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    return matrix


def as_weights(X: Data) -> Sparse:
    """A checked float64 CSR copy of a matrix of weights, with no stored zeros."""
    matrix = as_matrix(X)
    check_finite(matrix)
    check_not_negative(matrix, "weights")
    weights = sp.csr_array(matrix if sp.issparse(matrix) else matrix.astype(np.float64))
    weights.eliminate_zeros()
    index = sp.get_index_dtype(maxval=max(weights.nnz, *weights.shape))
    weights.indices, weights.indptr = weights.indices.astype(index), weights.indptr.astype(index)
    return weights


def as_masses(sample_weight: Data, n_rows: int) -> Array:
    """A checked float64 copy of the caller's weight for each row; ones for None."""
    given = np.ones(n_rows) if sample_weight is None else from_tensor(sample_weight)
    weights = np.array(given, np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight needs one number for each of {n_rows} rows, not {weights.shape}."
        )
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise ValueError(f"Row {row} has the weight {weights[row]:g}. Each must be zero or more.")
    if not weights.any():
        raise ValueError("Sample weights are all zero. At least one must be above zero.")
    return weights


def first_cell(matrix: Data, is_bad: Callable[[Array], Array]) -> tuple[int, int, float] | None:
    """The row, column and value of the first stored cell that ``is_bad``."""
    if sp.issparse(matrix):
        for at in np.flatnonzero(is_bad(matrix.data))[:1]:
            row = np.searchsorted(matrix.indptr, at, side="right") - 1
            return int(row), int(matrix.indices[at]), float(matrix.data[at])
        return None

    def look(start: int, stop: int) -> tuple[int, int, float] | None:
        block = matrix[start:stop]
        bad = is_bad(block)
        if not bad.any():
            return None
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        return start + int(row), int(column), float(block[row, column])

    found = run_tiles(look, matrix.shape[0], rows_per_tile(matrix.shape[1]))
    return next(filter(None, found), None)


def check_finite(matrix: Data, offset: int = 0) -> None:
    """Refuse NaN, infinity and numbers too large to square. ``offset`` numbers the first row."""
    if matrix.dtype.kind != "f":
        return
    wide = matrix.dtype.itemsize > 4
    cell = first_cell(matrix, lambda v: ~(np.abs(v) <= _LARGEST if wide else np.isfinite(v)))
    if cell is None:
        return
    row, column, value = cell
    place = f"Row {row + offset}, column {column}"
    if np.isfinite(value):
        raise ValueError(f"{place} is {value:g}, too large to measure. Rescale the data.")
    what = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(f"{place} is {what}. Fill in the cell or drop the row.")


def check_measurable(matrix: Data) -> None:
    """Refuse data whose numbers are all so small that their squares vanish."""
    if matrix.dtype == np.float64:
        values = matrix.data if sp.issparse(matrix) else matrix[:: 1 + len(matrix) // 256]
        if 0 < np.abs(values).max(initial=0) < 1 / _LARGEST:
            raise ValueError("The numbers are too small to measure. Rescale the data.")


def check_not_negative(matrix: Data, what: str, offset: int = 0) -> None:
    """Refuse a matrix with a negative cell."""
    if cell := first_cell(matrix, lambda values: values < 0):
        row, column, value = cell
        raise ValueError(
            f"Negative values in data: {what} cannot be negative, only zero or positive, "
            f"but row {row + offset}, column {column} is {value:g}."
        )


def check_square(matrix: Data, what: str) -> None:
    """Refuse a matrix that does not have one row and one column for each item."""
    if matrix.shape[0] != matrix.shape[1]:
        remedy = (
            " Pass a square distance matrix, or rows and a metric." if what == "distances" else ""
        )
        raise ValueError(
            f"The matrix of {what} must be square, with a row and a column for each item, "
            f"not {matrix.shape[0]} × {matrix.shape[1]}.{remedy}"
        )


def asymmetry(matrix: Data, share: float, floor: float, names: Array | None = None) -> str | None:
    """In words, the first cell that differs from its mirror by more than rounding; else None.

    Rounding is a ``share`` of the cell, or of ``floor`` if that is larger. ``names`` are the
    caller's numbers for the rows and columns.
    """

    def first_in(start: int, stop: int) -> tuple[int, int] | None:
        there = matrix[start:stop].astype(np.float64)
        gaps = abs(there - matrix[:, start:stop].T)
        rows, columns = (gaps > share * floor).nonzero()
        if not len(rows):
            return None
        bad = np.flatnonzero(gaps[rows, columns] > share * np.abs(there[rows, columns]))
        return (start + rows[bad[0]], columns[bad[0]]) if len(bad) else None

    n = matrix.shape[0]
    found = run_tiles(first_in, n, n if sp.issparse(matrix) else rows_per_tile(n))
    if (cell := next(filter(None, found), None)) is None:
        return None
    row, column = cell if names is None else names[list(cell)]
    there, back = matrix[cell], matrix[cell[::-1]]
    return f"row {row}, column {column} is {there:g} and its mirror is {back:g}"


def check_symmetric(
    matrix: Array, what: str, share: float, floor: float, names: Array | None = None
) -> None:
    """Refuse a matrix that has an ``asymmetry``."""
    if fault := asymmetry(matrix, share, floor, names):
        raise ValueError(
            f"The matrix of {what} must be symmetric, but {fault}. "
            "Average the matrix with its transpose."
        )
