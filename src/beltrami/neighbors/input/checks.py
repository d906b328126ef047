"""Checks of input, with errors that name the first bad cell."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from beltrami.neighbors.input.sources import opened
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import run_tiles

# Beyond this, or below its inverse, squared distances leave the range of float64.
_LARGEST = 1e140
# Rounding makes computed distances a little asymmetric; a gap above this share is no rounding.
_ASYMMETRY = 1e-3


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
        remedy = " Pass a square distance matrix, or rows and a metric." * (what == "distances")
        raise ValueError(
            f"The matrix of {what} must be square, with a row and a column for each item, "
            f"not {matrix.shape[0]} × {matrix.shape[1]}.{remedy}"
        )


def check_symmetric(matrix: Array, what: str) -> None:
    """Refuse a dense matrix that differs from its transpose by more than rounding."""
    typical = float(np.median(matrix[:: 1 + len(matrix) // 16]))

    def compare(start: int, stop: int) -> None:
        there = matrix[start:stop].astype(np.float64)
        back = matrix[:, start:stop].T
        bad = np.abs(there - back) > _ASYMMETRY * np.maximum(there, typical)
        for row, column in np.argwhere(bad)[:1]:
            raise ValueError(
                f"The matrix of {what} must be symmetric, but row {start + row}, column {column} "
                f"is {there[row, column]:g} and its mirror is {back[row, column]:g}. "
                "Average the matrix with its transpose."
            )

    run_tiles(compare, len(matrix), rows_per_tile(len(matrix)))
