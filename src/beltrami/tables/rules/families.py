"""Whether columns measure the same kind of thing, judged from their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

#: So many columns of one kind are a block, such as a picture or a vector.
BLOCK = 16
# A family is judged from about this many cells.
_CELLS = 1_000_000
# However wide, from this many rows.
_FEWEST_ROWS = 200
# A table of counts has at least this many columns.
_COUNTED = 50
# The largest count is at least this many times the usual one. Pixels and ratings have no such tail.
_TAIL = 5
# Totals are uneven if their variance is this many times that of Poisson counts.
_UNEVEN = 4
# Distances there and back may differ by this share, from rounding.
_ROUNDING = 1e-4


def _some_rows(n_rows: int, n_columns: int) -> Array:
    return sample(n_rows, max(_FEWEST_ROWS, _CELLS // n_columns), seed=0)


def cell_sample(columns: Sequence[Array]) -> Array:
    """Some rows of these columns, as a matrix. A gap takes its column's median."""
    some = _some_rows(len(columns[0]), len(columns))
    block = np.array([column[some] for column in columns], float)
    for column in np.flatnonzero(~np.isfinite(block).all(axis=1)):
        known = np.isfinite(block[column])
        # Halves cannot overflow when the middle two are added.
        block[column, ~known] = 2 * np.median(block[column, known] / 2) if known.any() else 0
    return block.T


def one_family(X: Array, *, skewed: bool = False, named_axes: bool = False) -> bool:
    """Whether the columns of ``X`` measure the same kind of thing.

    ``skewed`` amounts are no coordinates, and ``named_axes`` may have any origin.
    """
    varying = X[:, X.max(0) > X.min(0)]
    if varying.shape[1] < 2:
        return not skewed
    varying = varying / np.abs(varying).max()
    if not varying.std(0).all():  # Only columns a hundred orders of magnitude apart underflow.
        return False
    if not skewed and _coordinates(varying, named_axes):
        return True
    tests = (_vectors, are_pixels, _curves, _components, _shares)
    return any(test(varying) for test in tests) or _are_counts(X)


def _coordinates(X: Array, any_origin: bool) -> bool:
    """Axes of one space have like spreads, and means no further apart than the data is wide."""
    spread, means = X.std(0), X.mean(0)
    centred = np.all(np.abs(means) < spread / 2)
    alike = spread.max() <= (6 if centred else 3) * spread.min()
    return bool(alike and (any_origin or np.ptp(means) <= 2 * spread.max()))


def _vectors(X: Array) -> bool:
    """Learned vectors have many signed axes of like spread, and a few dead or strong ones."""
    spread = X.std(0)
    low, middle, high = np.quantile(spread, [0.05, 0.5, 0.95])
    signed = np.mean((X.min(0) < 0) & (X.max(0) > 0)) >= 0.8
    return bool(X.shape[1] >= 32 and signed and high <= 4 * low and spread.max() <= 6 * middle)


def are_pixels(X: Array) -> bool:
    """Most columns sweep one range, and the others rest at one end of it, as background does."""
    low, high, middle = X.min(0), X.max(0), np.median(X, axis=0)
    sweeping = (high - low >= np.max(high - low) / 4) & (low < np.median(high))
    sweeping &= high > np.median(low)
    resting = (middle == low.min()) | (middle == high.max())
    return bool(
        X.shape[1] >= BLOCK and sweeping.mean() >= 0.5 and (sweeping | resting).mean() >= 0.95
    )


def _curves(X: Array) -> bool:
    """In spectra and time series each column is much like the next."""
    spread = X.std(0)
    Z = (X - X.mean(0)) / spread
    alike = np.median((Z[:, 1:] * Z[:, :-1]).mean(0)) > 0.8
    steps = np.abs(np.diff(np.log2(spread)))
    return bool(X.shape[1] >= 8 and alike and np.quantile(steps, 0.9) < 1 and steps.max() < 3)


def _components(X: Array) -> bool:
    """Principal components are centred, and their spreads fall gradually."""
    spread = X.std(0)
    falls = spread[1:] / spread[:-1]
    centred = np.all(np.abs(X.mean(0)) < spread / 4)
    return bool(X.shape[1] >= 5 and centred and falls.max() < 1.1 and np.median(falls) > 0.5)


def _shares(X: Array) -> bool:
    """Parts of a whole add up to the same total in every row."""
    totals = X.sum(1)
    constant = np.ptp(totals) < 0.01 * min(totals.mean(), 5 * np.ptp(X, axis=0).max())
    return bool(X.min() >= 0 and constant)


def _are_counts(X: Any) -> bool:
    """Counts of words or genes: many columns of whole numbers, mostly 0 or with a long tail.

    Some are far commoner than most, but none stands apart as an income among answers does.
    """
    cells = X.data if sp.issparse(X) else X[X != 0]
    if X.shape[1] < _COUNTED or not 0 < len(cells) < np.prod(X.shape) or not cells.min() >= 1:
        return False
    sparse = len(cells) < np.prod(X.shape) / 2 and np.mean(cells == 1) < 0.9
    if np.any(cells != np.rint(cells)) or not (sparse or _has_tail(X)):
        return False
    top = np.sort(X.mean(axis=0))[-_COUNTED // 2 :]
    return not np.any((top[1:] > 10 * top[:-1]) & (top[:-1] > 0))


def _has_tail(X: Any) -> bool:
    cells = X.data if sp.issparse(X) else X[X != 0]
    return bool(cells.max() >= _TAIL * np.median(cells))


def are_raw_counts(matrix: Any) -> bool:
    """Whether the rows are counts whose totals differ by more than chance."""
    if matrix.shape[1] < _COUNTED:
        return False
    X = matrix[_some_rows(*matrix.shape)].astype(float)
    if sp.issparse(X):
        X.eliminate_zeros()
    totals = X.sum(axis=1)
    return _are_counts(X) and _has_tail(X) and bool(totals.var() > _UNEVEN * totals.mean())


def are_distances(matrix: Any) -> bool:
    """Whether a matrix is square and symmetric, with zeros on its diagonal and few elsewhere."""
    n = matrix.shape[0]
    if sp.issparse(matrix) or matrix.shape != (n, n) or n < 3:
        return False
    some = sample(n, int(np.sqrt(_CELLS)), seed=0)
    D = np.asarray(matrix[np.ix_(some, some)], float)
    room = _ROUNDING * np.abs(D).max()
    symmetric = np.all(np.abs(D - D.T) <= room) and np.all(np.abs(np.diag(D)) <= room)
    # The links of a graph have this form too, but are mostly 0, or else all 1.
    positive = D[room < D]
    varied = len(positive) > len(D) ** 2 / 2 and np.ptp(positive) > 0
    return bool(symmetric and D.min() >= -room and varied)
