"""Distances along the manifold: shortest paths through the neighbour graph.

A graph of lengths is a symmetric CSR matrix. A stored zero is an edge.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.repair.replicates import pooled_replicates
from beltrami.graph.repair.shortcuts import usual_reach, without_shortcuts
from beltrami.neighbors.lengths import FEW, in_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads
from beltrami.solvers.dijkstra import shortest_paths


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


def geodesic_distances(
    X: Data,
    sources: Data = None,
    n_neighbors: int = 10,
    *,
    robust: bool = True,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """Distances along the manifold: the length of the shortest chain of neighbours between rows.

    Args:
        X: Rows, or a ``Neighbors``.
        sources: The numbers of the rows to measure from; all rows by default.
        n_neighbors: Two rows are joined if either is among this many nearest of the other.
        robust: Pool near-copies, and drop edges that leave the manifold, as through a stray row.
            Cosine and correlation distances, which do not add up, become chords √(2d).
        metric: As in ``find_neighbors``.
        random_state: Seeds the neighbour search.
        n_jobs: The number of threads; all cores by default.

    Returns:
        A (len(sources), n) array. It is infinite between pieces that no chain joins.

    Examples:
        >>> geodesic_distances([[0, 0], [3, 0], [3, 4]], sources=[0], n_neighbors=1)
        array([[0., 3., 7.]])
    """
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    with threads(n_jobs):
        cloud = as_cloud(X, max(k, FEW), metric, seed)
        rows = _check_sources(sources, cloud.n_rows)
        what = f"A {len(rows):,} × {cloud.n_rows:,} matrix of path lengths"
        require_memory(16 * len(rows) * cloud.n_rows, what, "Name fewer rows in sources.")
        cloud = in_lengths(pooled_replicates(cloud, seed)[0]) if robust else cloud
        lengths = edge_lengths(cloud, k)
        if robust:
            lengths = without_shortcuts(cloud, lengths, usual_reach(cloud, k))[0]
        return shortest_paths(lengths, cloud.inverse[rows])[:, cloud.inverse]


def _check_sources(sources: Data, n: int) -> Array:
    rows = np.arange(n) if sources is None else np.atleast_1d(sources)
    if rows.ndim != 1 or (rows.dtype.kind not in "iu" and len(rows)):
        raise ValueError(f"sources must be a list of row numbers, not {rows.dtype} {rows.shape}.")
    for row in rows[(rows < -n) | (rows >= n)][:1]:
        raise ValueError(f"sources names row {row}, but there are {n} rows.")
    return rows.astype(np.int64)
