"""Whether things that overlap in pairs, such as faces or charts, can all be turned the same way."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel


@kernel
def _join(parent: Array, left: Array, right: Array) -> None:
    """Lower each node's ``parent`` to the lowest node in its piece, by Rem's union of sets."""
    for edge in range(len(left)):
        high, low = left[edge], right[edge]
        while parent[high] != parent[low]:
            if parent[high] < parent[low]:
                high, low = low, high
            above = parent[high]
            parent[high], high = parent[low], above
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]


def pieces_of(n: int, left: Array, right: Array) -> Array:
    """The connected piece of each of ``n`` nodes, given the two ends of each edge."""
    lowest = np.arange(n)
    _join(lowest, np.array(left, np.int64), np.array(right, np.int64))
    return np.asarray(np.cumsum(lowest == np.arange(n), dtype=np.int32)[lowest] - 1)


def listed_pieces(indices: Array, is_edge: Array) -> Array:
    """The connected piece of each point, given its neighbours and which of them it is joined to."""
    owners = np.broadcast_to(np.arange(len(indices))[:, None], indices.shape)
    return pieces_of(len(indices), owners[is_edge], indices[is_edge])


def consistent_signs(n: int, left: Array, right: Array, opposed: Array) -> Array:
    """±1 for each node, differing exactly across ``opposed`` edges; 0 in a piece that has none.

    In the double cover each node has two sides, and an opposed edge crosses over. A piece is
    one-sided if a path joins the two sides of a node.
    """
    starts = np.concatenate([left, left + n])
    ends = np.concatenate([right + n * opposed, right + n * ~opposed])
    front, back = pieces_of(2 * n, starts, ends).reshape(2, n)
    return np.asarray(np.sign(back - front))
