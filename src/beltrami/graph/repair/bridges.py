"""Joins the pieces of a graph of lengths with as few and as short edges as it can find."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from beltrami.graph.adjacency import label_components, members
from beltrami.neighbors.edge_lists import shortest_of_each
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse

#: The two ends of each edge, and its length.
Edges = tuple[Array, Array, Array]

# Points compared in all pairs to find where pieces come close: a 32 MB matrix.
_SCOUTS = 2048
# With more pieces than this, each sends one scout, and a neighbour search pairs them.
_MANY_PIECES = 512


def bridges(cloud: Points, lengths: Sparse) -> Edges:
    """A short spanning tree of the pieces, by Borůvka's rule: each takes its shortest way out.

    Where the caller listed no distance between two pieces, it is taken to be ten times the longest
    edge.
    """
    piece = label_components(lengths)
    count = piece.max() + 1
    found: list[Edges] = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
    while count > 1:
        a, b, length = _ways_out(cloud, piece, count)
        if not len(a):
            ends = np.unique(piece, return_index=True)[1]
            gap = 10 * lengths.data.max(initial=cloud.spacing)
            found.append((np.full(count - 1, ends[0]), ends[1:], np.full(count - 1, gap)))
            break
        chosen, merged = spanning_edges(piece[a], piece[b], length, count)
        found.append(_shortened(cloud, piece, (a[chosen], b[chosen], length[chosen])))
        count, piece = merged.max() + 1, merged[piece]
    a, b, length = map(np.concatenate, zip(*found, strict=True))
    return a, b, length


def spanning_edges(a: Array, b: Array, length: Array, count: int) -> tuple[Array, Array]:
    """Which edges form a shortest spanning forest of ``count`` nodes, and the tree of each node."""
    order = np.argsort(length, kind="stable")
    ranks = shortest_of_each(a[order], b[order], np.arange(len(a)) + 1.0, count)
    forest = minimum_spanning_tree(ranks)
    return order[forest.data.astype(np.int64) - 1], connected_components(forest, False)[1]


def _ways_out(cloud: Points, piece: Array, count: int) -> Edges:
    """Short edges between different pieces: at least one from each, where distances are known."""
    if not cloud.knows_all_pairs:
        listed = cloud.listed_distances().tocoo()
        a, b, length = listed.row, listed.col, listed.data
    elif count > _MANY_PIECES:
        a = np.unique(piece, return_index=True)[1]
        scouts = cloud.subset(a, 1)
        b = a[scouts.first[scouts.indices[scouts.inverse, 0]]]
        length = scouts.distances[scouts.inverse, 0]
    else:
        share = _SCOUTS if len(piece) <= _SCOUTS else _SCOUTS // count
        a = np.concatenate([points[:: -(-len(points) // share)] for points in members(piece)])
        distances = cloud.between(a, a)
        distances[piece[a][:, None] == piece[a]] = np.inf
        b, length = a[distances.argmin(axis=1)], distances.min(axis=1)
    across = piece[a] != piece[b]
    return a[across], b[across], length[across]


def _shortened(cloud: Points, piece: Array, edges: Edges) -> Edges:
    """Step each end of an edge to a neighbour in its piece, for as long as that shortens it."""
    a, b, length = edges
    moving = np.arange(0 if not cloud.knows_all_pairs else len(a))
    while len(moving):
        before = length[moving]
        for fixed, free in (a, b), (b, a):
            steps = cloud.indices[free[moving]]
            distances = cloud.pair_distances(fixed[moving], steps)
            distances[piece[steps] != piece[free[moving], None]] = np.inf
            best = np.arange(len(moving)), distances.argmin(axis=1)
            shorter = distances[best] < length[moving]
            free[moving[shorter]] = steps[best][shorter]
            length[moving[shorter]] = distances[best][shorter]
        moving = moving[length[moving] < before]
    return a, b, length


def with_edges(lengths: Sparse, a: Array, b: Array, length: Array) -> Sparse:
    """Add new edges both ways. Unlike a sparse sum, this keeps edges of length zero."""
    if not len(a):
        return lengths
    rows, columns = np.concatenate([a, b]), np.concatenate([b, a])
    order = np.argsort(rows, kind="stable")
    at, n = lengths.indptr[rows[order]], lengths.shape[0]
    indptr = lengths.indptr + np.cumsum(np.bincount(rows + 1, minlength=n + 1), dtype=np.int32)
    data = np.insert(lengths.data, at, np.tile(length, 2)[order])
    return sp.csr_array((data, np.insert(lengths.indices, at, columns[order]), indptr), (n, n))
