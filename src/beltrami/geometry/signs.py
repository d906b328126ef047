"""Whether things that overlap in pairs, such as faces or charts, can all be turned the same way."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.runtime.arrays import Array


def pieces_of(n: int, left: Array, right: Array) -> Array:
    """The connected piece of each of ``n`` nodes, given the two ends of each edge."""
    graph = sp.csr_array((np.ones(len(left)), (left, right)), (n, n))
    return np.asarray(connected_components(graph, directed=False)[1])


def consistent_signs(n: int, left: Array, right: Array, opposed: Array) -> Array:
    """±1 for each node, differing exactly across ``opposed`` edges; 0 in a piece that has none.

    In the double cover each node has two sides, and an opposed edge crosses over. A piece is
    one-sided if a path joins the two sides of a node.
    """
    starts = np.concatenate([left, left + n])
    ends = np.concatenate([right + n * opposed, right + n * ~opposed])
    front, back = pieces_of(2 * n, starts, ends).reshape(2, n)
    return np.asarray(np.sign(back - front))
