"""Turns each point's list of weighted neighbours into a symmetric sparse matrix."""

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel

# Up to this many weights are merged as float64, so that small data compiles the kernels only once.
_FEW = 2**19


def symmetrize(
    indices: Array, weights: Array, of_sum: float, of_product: float = 0.0, of_max: float = 0.0
) -> Sparse:
    """of_sum (W + Wᵀ) + of_product (W ∘ Wᵀ) + of_max max(W, Wᵀ), with no stored zeros.

    Row i of W has ``weights[i]`` at ``indices[i]``. Columns are left unsorted. SciPy can do this
    in several times the time and memory.
    """
    (n, k), dtype = indices.shape, weights.dtype
    weights = weights.astype(np.float64, copy=False) if weights.size <= _FEW else weights
    indices = np.require(indices, np.int32, ["C", "W"])
    starts = np.zeros(n + 1, np.int64)
    _count_incoming(indices, weights, starts[1:])
    starts[1:] += k
    np.cumsum(starts, out=starts)
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], weights.dtype)
    _list_incoming(indices, weights, starts[:-1] + k, columns, values)
    shares = float(of_sum), float(of_product), float(of_max)
    _merge(indices, weights, shares, starts, columns, values, np.zeros(n))
    for array in columns, values:
        array.resize(starts[-1], refcheck=False)
    starts = starts.astype(sp.get_index_dtype(maxval=starts[-1]))
    matrix = sp.csr_array((values.astype(dtype, copy=False), columns, starts), shape=(n, n))
    if values.dtype != dtype:
        matrix.eliminate_zeros()
    return matrix


@kernel
def _count_incoming(indices: Array, weights: Array, counts: Array) -> None:
    for i in range(len(indices)):
        for slot in range(indices.shape[1]):
            if weights[i, slot] > 0:
                counts[indices[i, slot]] += 1


@kernel
def _list_incoming(
    indices: Array, weights: Array, ends: Array, columns: Array, values: Array
) -> None:
    for i in range(len(indices)):
        for slot in range(indices.shape[1]):
            if weights[i, slot] > 0:
                j = indices[i, slot]
                columns[ends[j]], values[ends[j]] = i, weights[i, slot]
                ends[j] += 1


@kernel
def _merge(
    indices: Array,
    weights: Array,
    shares: tuple[float, float, float],
    starts: Array,
    columns: Array,
    values: Array,
    reverse: Array,
) -> None:
    """Each row has a gap for its own edges, then its incoming ones. Merge them and close up."""
    k = indices.shape[1]
    of_sum, of_product, of_max = shares
    end = 0
    for i in range(len(indices)):
        incoming = range(starts[i] + k, starts[i + 1])
        starts[i] = end
        for edge in incoming:
            reverse[columns[edge]] = values[edge]
        for slot in range(k):
            j = indices[i, slot]
            if weights[i, slot] > 0:
                # Ordered by size, so that both directions of an edge round alike.
                low, high = min(weights[i, slot], reverse[j]), max(weights[i, slot], reverse[j])
                both = of_sum * low + (of_sum + of_max + of_product * low) * high
                columns[end], values[end], reverse[j] = j, both, 0
                end += values[end] > 0
        for edge in incoming:
            j = columns[edge]
            columns[end], values[end], reverse[j] = j, (of_sum + of_max) * reverse[j], 0
            end += values[end] > 0
    starts[-1] = end
