"""Distances along the manifold: shortest paths through the neighbour graph.

A graph of lengths is a symmetric CSR matrix. A stored zero is an edge.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from beltrami.graph.shortcuts import usual_reach, without_shortcuts
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_count
from beltrami.runtime.kernels import inline, kernel
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads

# Edges visited in a tile: a few milliseconds, which hides the cost of handing it to a thread.
_TILE_EDGES = 1_000_000
_ONE, _TWO = np.uint64(1), np.uint64(2)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading ``array[at]`` into the cache. A place past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        entry = builder.bitcast(builder.gep(data, [arguments[1]]), address)
        builder.call(function, [entry, word(0), word(3), word(1)])

    return types.none(array, types.intp), emit


@inline
def _rise(keys: Array, nodes: Array, places: Array, at: np.uint64, key: float, node: Any) -> None:
    """Put ``node`` in the heap, at ``at`` or above. Place 0 holds −∞, so this stops at the root."""
    while keys[at >> _ONE] > key:
        above = at >> _ONE
        keys[at], nodes[at] = keys[above], nodes[above]
        places[nodes[at]] = at
        at = above
    keys[at], nodes[at], places[node] = key, node, at


@kernel
def _dijkstra(indptr: Array, indices: Array, data: Array, sources: Array, paths: Array) -> None:
    """Lower each row of ``paths`` to the path lengths from its source, where they are shorter."""
    n = paths.shape[1]
    keys, nodes, places = np.empty(n + 2), np.empty(n + 2, np.uint32), np.zeros(n, np.uint32)
    keys[0] = -np.inf
    for i in range(len(sources)):
        known = paths[i]
        known[sources[i]], nodes[1], size = 0.0, sources[i], _ONE
        while size:
            node = nodes[1]
            places[node] = 0
            key, last = keys[size], nodes[size]
            keys[size] = np.inf
            size -= _ONE
            # The gap sinks to a leaf without a branch to mispredict; the last entry then fills it.
            at, child = _ONE, _TWO
            while child <= size:
                child += np.uint64(keys[child + _ONE] < keys[child])
                keys[at], nodes[at] = keys[child], nodes[child]
                places[nodes[at]] = at
                at, child = child, child << _ONE
            if size:
                _rise(keys, nodes, places, at, key, last)
            # The next node's edges arrive from memory while this one's are followed.
            ahead = indptr[nodes[1]]
            for offset in (0, 8, 16):
                _prefetch(data, ahead + offset)
                _prefetch(indices, ahead + offset)
            here = known[node]
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + _ONE])):
                other, length = np.uint32(indices[edge]), here + data[edge]
                if length < known[other]:
                    known[other] = length
                    at = np.uint64(places[other])
                    size += np.uint64(at == 0)
                    _rise(keys, nodes, places, at if at else size, length, other)


def lower_paths(lengths: Sparse, sources: Array, paths: Array) -> None:
    """Lower ``paths[i]`` to the path lengths from ``sources[i]``, visiting only nodes that change.

    Each row must be infinite, or hold the path lengths from other sources.
    """
    _dijkstra(
        np.require(lengths.indptr, np.int32, ["C", "W"]),
        np.require(lengths.indices, np.int32, ["C", "W"]),
        np.require(lengths.data, np.float64, ["C", "W"]),
        np.require(sources, np.int64, ["C", "W"]),
        paths,
    )


def shortest_paths(lengths: Sparse, sources: Array, dtype: type = np.float64) -> Array:
    """The (m, n) lengths of the shortest paths from each source; infinite where there is none."""
    m, n = len(sources), lengths.shape[0]
    size = np.dtype(dtype).itemsize * m * n
    require_memory(size, f"A {m:,} × {n:,} matrix of path lengths", "Use fewer sources.")
    paths: Array = np.empty((m, n), dtype)

    def search(start: int, stop: int) -> None:
        found = np.full((stop - start, n), np.inf)
        lower_paths(lengths, sources[start:stop], found)
        paths[start:stop] = found

    run_tiles(search, m, 1 + _TILE_EDGES // (lengths.nnz + 16 * n), "Finding shortest paths")
    return paths


@kernel
def _rank_returns(indices: Array, distances: Array, start: int, stop: int, ranks: Array) -> None:
    k = indices.shape[1]
    for i in range(start, stop):
        for slot in range(k):
            j, rank = indices[i, slot], k
            for back in range(k):
                rank = min(rank, back if indices[j, back] == i else k)
            ranks[i, slot] = rank if rank < k and distances[j, rank] < np.inf else k


def return_ranks(indices: Array, distances: Array) -> Array:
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
    n, ranks = len(indices), return_ranks(indices, distances)
    indptr = np.zeros(n + 1, np.int32)
    _list_edges(indices, distances, ranks, indptr[1:], np.empty(0, np.int32), np.empty(0))
    np.cumsum(indptr, out=indptr)
    columns, lengths = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
    _list_edges(indices, distances, ranks, indptr[:-1].copy(), columns, lengths)
    return sp.csr_array((lengths, columns, indptr), shape=(n, n))


def edge_lengths(cloud: Cloud, k: int) -> Sparse:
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
        robust: Drop the edges that leave the manifold, such as those through a stray row.
        metric: As in ``find_neighbors``.
        random_state: Seeds the neighbour search.
        n_jobs: The number of threads; all cores by default.

    Returns:
        A (len(sources), n) array. It is infinite between pieces that no chain joins.

    Examples:
        >>> geodesic_distances([[0, 0], [3, 0], [3, 4]], sources=[0], n_neighbors=1)
        array([[0., 3., 7.]])
    """
    k = check_count("n_neighbors", n_neighbors)
    with threads(n_jobs):
        cloud = as_cloud(X, max(k, 10), metric, as_seed(random_state))
        rows = _check_sources(sources, cloud.n_rows)
        what = f"A {len(rows):,} × {cloud.n_rows:,} matrix of path lengths"
        require_memory(16 * len(rows) * cloud.n_rows, what, "Name fewer rows in sources.")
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
