"""Steps on a sparse matrix of weights, each in one pass and without a spare copy."""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import as_weights, asymmetry, check_square
from beltrami.neighbors.input.pairwise import check_not_distances
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import warn
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.structure import breadth_first

# Weights computed twice, once from each end, may differ by this share through rounding.
_ROUNDING = 1e-5
_TILE = 16_384


def as_adjacency(X: Data) -> Sparse:
    """Checked weights, square and symmetric."""
    return symmetric(as_weights(X))


def symmetric(weights: Sparse) -> Sparse:
    """The result of ``as_weights``, checked to be square, and averaged if it is not symmetric."""
    check_square(weights, "weights")
    check_not_distances(weights, "weights")
    if not (weights != weights.T).nnz:
        return weights
    if fault := asymmetry(weights, _ROUNDING, weights.data.max()):
        warn(
            f"The weights are not symmetric: {fault}. "
            "Each pair was averaged. To choose another rule, make them symmetric first."
        )
    return as_weights((weights + weights.T) / 2)


def label_components(adjacency: Sparse) -> Array:
    """Each node's piece in a symmetric matrix, numbered by size. SciPy's search copies it twice."""
    order, hops = breadth_first(adjacency.indptr, adjacency.indices)
    labels = np.empty_like(order)
    labels[order] = np.cumsum(hops[order] == 1) - 1
    return by_size(labels)


def by_size(piece: Array) -> Array:
    """The same pieces, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(piece), kind="stable")).astype(np.int32)[piece]


def members(piece: Array) -> list[Array]:
    """The nodes of each piece, in order."""
    return np.split(np.argsort(piece, kind="stable"), np.cumsum(np.bincount(piece))[:-1])


def without_loops(adjacency: Sparse) -> Sparse:
    """Loops cancel in D − W; leaving them out of both terms saves digits."""
    loops = adjacency.diagonal()
    return adjacency - sp.diags_array(loops) if loops.any() else adjacency


def scaled(matrix: Sparse, left: Array, right: Array) -> Sparse:
    """diag(left) · matrix · diag(right)."""
    values, starts = np.empty(matrix.nnz), matrix.indptr

    def fill(start: int, stop: int) -> None:
        cells = slice(starts[start], starts[stop])
        rows = np.repeat(left[start:stop], np.diff(starts[start : stop + 1]))
        values[cells] = matrix.data[cells] * rows * right[matrix.indices[cells]]

    run_tiles(fill, len(left), _TILE)
    return sp.csr_array((values, matrix.indices.copy(), starts.copy()), matrix.shape)
