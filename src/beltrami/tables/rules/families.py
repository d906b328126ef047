"""Whether columns measure the same kind of thing, judged from their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import maximum_bipartite_matching

from beltrami.neighbors.input.counts import JUDGED_CELLS, are_counts, judged_rows
from beltrami.neighbors.input.sources import gathered
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

#: So many columns of one kind are a block, such as a picture or a vector.
BLOCK = 16
# A distance below this share of the largest is zero but for rounding.
_ROUNDING = 1e-4
# One-way roads or a mistyped cell leave the two triangles within this share of each other. Such a
# table still means distances, and gets their error, which names the cell.
_ASYMMETRY = 0.1


def cell_sample(columns: Sequence[Array]) -> Array:
    """Some rows of these columns, as a matrix. A gap takes its column's median."""
    some = judged_rows(len(columns[0]), len(columns))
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
    return any(test(varying) for test in tests) or are_counts(X)


def mixes_units(matrix: Array) -> bool:
    return not one_family(cell_sample(list(gathered(matrix, judged_rows(*matrix.shape)).T)))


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


def are_distances(matrix: Any) -> bool:
    """Whether a matrix is square, about symmetric, and zero on its diagonal but seldom off it."""
    n = matrix.shape[0]
    if sp.issparse(matrix) or matrix.shape != (n, n) or n < 3:
        return False
    some = sample(n, int(np.sqrt(JUDGED_CELLS)), seed=0)
    D = np.asarray(matrix[np.ix_(some, some)], float)
    room = _ROUNDING * np.abs(D).max()
    hollow = np.all(np.abs(np.diag(D)) <= room)
    symmetric = np.abs(D - D.T).sum() <= _ASYMMETRY * D.sum()
    # The links of a graph have this form too, but are mostly 0, or else all 1.
    positive = D[room < D]
    varied = len(positive) > len(D) ** 2 / 2 and np.ptp(positive) > 0
    return bool(hollow and symmetric and D.min() >= -room and varied)


def own_columns(square: Array) -> Array:
    """The column of each row of a table of distances, which may have been sorted.

    A row's own cell is zero or blank. So is the other half of a triangle, but there too only one
    matching of rows with columns takes such a cell from each. Without one, the order is kept.
    """
    sizes = np.abs(np.nan_to_num(square, posinf=0, neginf=0))
    found = maximum_bipartite_matching(sp.csr_array(sizes <= _ROUNDING * sizes.max()), "column")
    return np.asarray(found if found.min() >= 0 else np.arange(len(square)))
