"""Matrices with a number for each pair of rows: their usual forms, and what they hold.

Distances and similarities have the same shape and opposite meanings, so one in place of the other
makes the farthest rows the neighbours, and nothing fails.
"""

import math

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import squareform

from beltrami.neighbors.input.checks import as_matrix, check_not_negative, first_cell
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import from_tensor
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import sample

# A negative distance within this share of the largest is rounding. In float32, 1 − cos is off by
# up to 1e-6, which this allows for even if no distance is above 0.01.
_ROUNDING = 1e-4
# The rows whose pairs tell what a matrix holds. All their triangles take a few milliseconds.
_JUDGED_ROWS = 64
# With fewer rows than this, a correlation over their pairs can be chance.
_FEWEST_ROWS = 10
# A correlation over the 45 pairs of ten rows has a standard error of 0.15; this is two of them.
_CLEAR = 0.3
# A row of a sparse matrix is judged if it lists as many others as a neighbour graph does.
_FEWEST_NEIGHBORS, _MOST_NEIGHBORS = 8, 500


def as_square(X: Data) -> Data:
    """Distances as a whole matrix, if given as SciPy's condensed list or as one triangle."""
    X = from_tensor(X)
    if not sp.issparse(X) and np.ndim(X) == 1:
        return _from_condensed(np.asarray(X))
    matrix = as_matrix(X)
    if matrix.shape[0] != matrix.shape[1]:
        return matrix
    if sp.issparse(matrix):
        return _mirrored_sparse(matrix)
    for lower in (matrix, matrix.T):
        rows = (lower[i, i + 1 :] for i in range(len(lower)))
        if all(((row == 0) | np.isnan(row)).all() for row in rows):
            require_memory(2 * matrix.nbytes, "Mirroring the distances", "Use fewer rows.")
            half = np.tril(lower, -1)
            whole = half + half.T
            np.fill_diagonal(whole, np.nan_to_num(matrix.diagonal()))
            return whole
    return matrix


def _mirrored_sparse(matrix: Sparse) -> Sparse:
    """Stored zeros are distances too, which a sum of two matrices would drop."""
    rows, columns = matrix.tocoo().coords
    if (rows < columns).any() and (rows > columns).any():
        return matrix
    apart = rows != columns
    cells = np.r_[rows, columns[apart]], np.r_[columns, rows[apart]]
    return sp.csr_array((np.r_[matrix.data, matrix.data[apart]], cells), matrix.shape)


def _from_condensed(listed: Array) -> Array:
    n = (1 + math.isqrt(1 + 8 * len(listed))) // 2
    if n * (n - 1) // 2 != len(listed):
        raise ValueError(
            f"A flat list of distances has one for each pair of n rows, n(n − 1)/2 in all, as "
            f"from scipy's pdist. No n gives {len(listed):,}."
        )
    require_memory(n * n * listed.itemsize, "The square matrix of distances", "Use fewer rows.")
    return np.asarray(squareform(listed, checks=False))


def without_rounding(matrix: Data, offset: int = 0) -> Data:
    """Distances with zero where rounding made one negative. Any other negative is an error."""
    if first_cell(matrix, lambda values: values < 0) is None:
        return matrix
    matrix = matrix.copy()
    values = matrix.data if sp.issparse(matrix) else matrix
    # Each row is judged by itself, so that no result depends on the batch.
    largest = values.max() if sp.issparse(matrix) else values.max(axis=1, keepdims=True)
    values[(values < 0) & (values >= -_ROUNDING * largest)] = 0
    check_not_negative(matrix, "distances", offset)
    return matrix


def check_not_similarities(matrix: Data) -> None:
    """Refuse a square matrix that was given as distances, and is greatest for rows alike."""
    own = float(matrix.diagonal().mean(dtype=np.float64))
    if sp.issparse(matrix):
        cells = matrix.tocoo()
        others, block = cells.data[cells.row != cells.col], None
    else:
        block = _judged(matrix)
        others = _off_diagonal(block)
    if len(others) and own > max(others.mean(), _ROUNDING * np.abs(others).max()):
        evidence = f"its diagonal averages {own:.3g}, above its other cells, and should be zero"
    elif block is not None and _agreement(block) < -_CLEAR and not _is_metric(block):
        evidence = "its largest cells are between the rows that are most alike"
    elif block is None and others.max(initial=0) <= 1 and _overlap_trend(matrix) > _CLEAR:
        evidence = "its largest cells are between the rows that share the most neighbours"
    else:
        return
    raise ValueError(
        f"This matrix looks like similarities, not distances: {evidence}. Turn it into distances, "
        "as with 1 − S for cosines or correlations, or give it to a method that takes "
        "affinity='precomputed' or kernel='precomputed'."
    )


def check_not_distances(matrix: Data, what: str) -> None:
    """Refuse a square matrix that was given as weights or a kernel, and is a metric."""
    block = _judged(matrix)
    block = np.maximum(block, block.T)  # One triangle may be empty.
    others = _off_diagonal(block)
    hollow = np.abs(block.diagonal()).max() <= _ROUNDING * block.max()
    # Distances vanish only between copies. A graph lacks most edges, or half if it has two sides.
    full = len(others) and np.mean(others > 0) > 0.9
    if not hollow:
        return
    if full:
        looks_so = _agreement(block) > _CLEAR and _is_metric(block)
    else:
        looks_so = sp.issparse(matrix) and _overlap_trend(matrix) < -_CLEAR
    if looks_so:
        raise ValueError(
            f"This matrix looks like distances, not {what}: its diagonal is zero, and its largest "
            "cells are between the rows that are least alike. Pass it with metric='precomputed' "
            f"instead. If it does hold {what}, put each row's own on the diagonal."
        )


def _judged(matrix: Data) -> Array:
    rows = sample(matrix.shape[0], _JUDGED_ROWS, 0)
    block = matrix[rows][:, rows]
    return np.asarray(block.toarray() if sp.issparse(block) else block, np.float64)


def _off_diagonal(block: Array) -> Array:
    return np.asarray(block[~np.eye(len(block), dtype=bool)])


def _agreement(block: Array) -> float:
    """The correlation of each pair's cell with how much their cells for all other rows differ.

    Rows that are close see the others alike, so it is positive for distances and negative for
    similarities.
    """
    if len(block) < _FEWEST_ROWS or not np.ptp(_off_diagonal(block)):
        return 0.0
    block = block / np.abs(block).max()
    apart = ~np.eye(len(block), dtype=bool)
    gaps = np.abs(block[:, None] - block[None]).sum(axis=2, where=apart[:, None] & apart[None])
    if np.ptp(gaps[apart]) < _ROUNDING:
        return 0.0
    return float(np.corrcoef(block[apart], gaps[apart])[0, 1])


def _overlap_trend(matrix: Sparse) -> float:
    """Within rows, the correlation of a pair's rank with the neighbours that it has in common.

    In a neighbour graph it is negative for distances, and positive for similarities. Hubs have
    more in common by count and less by share, so the weaker of those two correlations is taken.
    """
    ranks, overlaps = [], []
    for row in sample(matrix.shape[0], _JUDGED_ROWS, 0):
        cells = slice(*matrix.indptr[row : row + 2])
        listed, values = matrix.indices[cells], matrix.data[cells]
        if _FEWEST_NEIGHBORS <= len(listed) <= _MOST_NEIGHBORS:
            theirs = matrix[listed]
            common = np.diff(theirs[:, listed].indptr)
            both = np.column_stack([common / len(listed), common / np.diff(theirs.indptr).clip(1)])
            ranks.append(np.sign(values[:, None] - values).mean(axis=1))
            overlaps.append(both - both.mean(axis=0))
    if 2 * len(ranks) < _JUDGED_ROWS:
        return 0.0
    a, b = np.concatenate(ranks), np.concatenate(overlaps)
    trends = a @ b / (np.linalg.norm(a) * np.linalg.norm(b, axis=0)).clip(_ROUNDING)
    return float(np.median([0, *trends]))


def _is_metric(block: Array) -> bool:
    """Whether no detour is shorter, in square roots: those of squares and of 1 − cos count too."""
    roots = np.sqrt(np.maximum(block, 0))
    detours = (roots[:, :, None] + roots[None]).min(axis=1)
    return bool((_off_diagonal(roots - detours) <= math.sqrt(_ROUNDING) * roots.max()).all())
