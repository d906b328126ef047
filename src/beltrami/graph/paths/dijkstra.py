"""Dijkstra's shortest paths in a symmetric CSR matrix of lengths. A stored zero is an edge."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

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
