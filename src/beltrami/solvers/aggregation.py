"""Coarsens a graph by smoothed aggregation (Vaněk, Mandel and Brezina, 1996)."""

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.products import Operator, Parts

# A link is strong for a row if it has this share of the weight of the row's heaviest link.
_STRONG = 0.25
# Damping of the Jacobi step that smooths the interpolation, for a spectrum in [0, 1].
_DAMPING = 1.8
# In many dimensions smoothing makes the coarse matrix dense. It is left out where A·P would have
# more than this many entries for each one of A.
_MAX_GROWTH = 2.0
# Each of SciPy's products clears a work array as long as the coarse matrix, so tiles are large.
_TILES_PER_PRODUCT = 4


@kernel
def _aggregate(parts: Parts, sign: float, heaviest: Array, group: Array, leader: Array) -> int:
    """Group rows with their strong neighbours where all are free; give each other row a leader."""
    indptr, indices, data, _ = parts
    n, count = len(group), 0
    for row in range(n):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            heaviest[row] = max(heaviest[row], -sign * data[entry])
    # A free row whose strong neighbours are all free starts a group with them.
    for row in range(n):
        members = 0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if group[row] >= 0:
                break
            if -sign * data[entry] > _STRONG * max(heaviest[row], heaviest[indices[entry]]):
                members += 1
                if group[indices[entry]] >= 0:
                    members = 0
                    break
        if members > 0:
            group[row] = count
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                if -sign * data[entry] > _STRONG * max(heaviest[row], heaviest[indices[entry]]):
                    group[indices[entry]] = count
            count += 1
    # Each row that is left follows its heaviest link.
    for row in range(n):
        leader[row], best = row, 0.0
        if group[row] < 0 and heaviest[row] < np.inf:
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                # A strong link to a grouped row outranks any link to a free one.
                pull = -sign * data[entry] / (1.0 if group[indices[entry]] >= 0 else 1 / _STRONG)
                if pull > best:
                    leader[row], best = indices[entry], pull
    return count


def aggregate(operator: Operator, alone: Array) -> Array:
    """The group of each row; −1 for a row with no link. The rows ``alone`` each start their own."""
    n = len(operator)
    group, leader, heaviest = np.full(n, -1, np.int32), np.empty(n, np.int32), np.zeros(n)
    heaviest[alone] = np.inf  # Then none of their links is strong.
    count = _aggregate(operator.parts, operator.sign, heaviest, group, leader)
    group[alone] = count + np.arange(len(alone))
    # Leaders' leaders have ever heavier links, so each chain ends; doubling finds the end.
    waiting = np.arange(n)
    for _ in range(n.bit_length() + 1):
        waiting = waiting[group[leader[waiting]] < 0]
        leader[waiting] = leader[leader[waiting]]
    return np.asarray(group[leader])


def coarsen(
    operator: Operator, weights: Array, group: Array, smooth: Array
) -> tuple[Sparse, Sparse]:
    """The interpolation P = (I − ω diag(weights) A) T and the coarse matrix PᵀAP.

    T copies a value from each group to its rows, times the vector ``smooth``.
    """
    n, grouped, tile = len(operator), group >= 0, _TILES_PER_PRODUCT * operator.tile
    indptr = np.append(0, np.cumsum(grouped)).astype(np.int32)
    plain = sp.csr_array((smooth[grouped], group[grouped], indptr), (n, group.max() + 1))

    def smoothed(start: int, stop: int) -> Sparse:
        change = operator.rows(start, stop) @ plain
        change.data *= np.repeat(-_DAMPING * weights[start:stop], np.diff(change.indptr))
        return plain[start:stop] + change

    interpolation = sp.vstack(run_tiles(smoothed, n, tile), format="csr")
    trial = operator.rows(n // 2, min(n, n // 2 + 500))
    if (trial @ interpolation).nnz > _MAX_GROWTH * trial.nnz:
        interpolation = plain

    def galerkin(start: int, stop: int) -> Sparse:
        """These rows' share of PᵀAP."""
        image = operator.rows(start, stop) @ interpolation
        return (interpolation[start:stop].T.tocsr() @ image).tocoo()

    parts = run_tiles(galerkin, n, tile)
    data = np.concatenate([part.data for part in parts])
    row = np.concatenate([part.row for part in parts])
    column = np.concatenate([part.col for part in parts])
    return interpolation, sp.csr_array((data, (row, column)), parts[0].shape)  # Adds up the shares.
