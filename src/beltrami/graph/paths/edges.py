"""Turns lists of neighbours into a graph of lengths: a symmetric CSR matrix.

A stored zero is an edge.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles


@kernel
def _rank_returns(indices: Array, distances: Array, start: int, stop: int, ranks: Array) -> None:
    k = indices.shape[1]
    for i in range(start, stop):
        for slot in range(k):
            j, rank = indices[i, slot], k
            for back in range(k):
                rank = min(rank, back if indices[j, back] == i else k)
            ranks[i, slot] = rank if rank < k and distances[j, rank] < np.inf else k


def _return_ranks(indices: Array, distances: Array) -> Array:
    """Where each point stands in the list of each of its k neighbours; k if it is not there."""
    ranks = np.empty(indices.shape, np.int32)
    run_tiles(lambda a, b: _rank_returns(indices, distances, a, b, ranks), len(ranks), 4096)
    return ranks


def mutual(indices: Array, distances: Array) -> Array:
    """Whether each listed neighbour lists the point in return."""
    return np.less(_return_ranks(indices, distances), indices.shape[1])


@kernel
def _list_edges(
    indices: Array, distances: Array, ranks: Array, ends: Array, columns: Array, lengths: Array
) -> None:
    """Append each edge to its rows, which end at ``ends``. With no room given, only count."""
    k = indices.shape[1]
    for i in range(len(indices)):
        for slot in range(k):
            j, length, rank = indices[i, slot], distances[i, slot], ranks[i, slot]
            if length == np.inf:
                continue
            back = distances[j, rank] if rank < k else np.inf
            if len(columns):
                columns[ends[i]], lengths[ends[i]] = j, min(length, back)
                if back == np.inf:
                    columns[ends[j]], lengths[ends[j]] = i, length
            ends[i] += 1
            ends[j] += back == np.inf


def listed_lengths(indices: Array, distances: Array) -> Sparse:
    """The graph that joins each point to its listed neighbours, less those at infinity."""
    n, ranks = len(indices), _return_ranks(indices, distances)
    indptr = np.zeros(n + 1, np.int32)
    _list_edges(indices, distances, ranks, indptr[1:], np.empty(0, np.int32), np.empty(0))
    np.cumsum(indptr, out=indptr)
    columns, lengths = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
    _list_edges(indices, distances, ranks, indptr[:-1].copy(), columns, lengths)
    return sp.csr_array((lengths, columns, indptr), shape=(n, n))


def edge_lengths(cloud: Points, k: int) -> Sparse:
    """The graph that joins two points if either is among the other's ``k`` nearest."""
    return listed_lengths(*cloud.nearest(k))
