"""Dijkstra's shortest paths in a CSR matrix of lengths. A stored zero is an edge.

The frontier is a binary heap in three arrays: ``keys`` and ``nodes`` by place, with the root at 1,
and ``places`` by node, with 0 for a node outside the heap. Indices are unsigned, which spares
Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import inline, inline_borrowing, kernel
from beltrami.runtime.memory import require_memory
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.sweeps import BATCH, swept_paths

# Edges visited in a tile: a few milliseconds, which hides the cost of handing it to a thread.
_TILE_EDGES = 1_000_000
# Up to this many nodes a batch of paths stays in the cache, and sweeps take a third of the time.
_SWEPT_UP_TO = 4096
# Sources in a tile of short searches, which must repay the heap of n places that it sets up.
_TILE_SOURCES = 2048
# Puts a path this much beyond the longest given edge, so that it is not taken for a tie.
_JUST_BEYOND = 1 + 1e-9
# Nodes that share a bound in the search for the farthest.
_BLOCK = 128
_ZERO, _ONE, _TWO = np.uint64(0), np.uint64(1), np.uint64(2)

#: A CSR matrix's indptr, indices and data.
Edges = tuple[Array, Array, Array]
#: Keys, nodes and places.
Heap = tuple[Array, Array, Array]


def _empty_heap(n: int) -> Heap:
    """The key at place 0 stops an entry that rises at the root."""
    return np.full(n + 2, -np.inf), np.zeros(n + 2, np.uint32), np.zeros(n, np.uint32)


@inline
def _precedes(key: float, node: Any, other_key: float, other_node: Any, by_node: bool) -> Any:
    """The heap's order. The lower node wins a tie if ``by_node``, a constant once inlined."""
    return (key < other_key) | (by_node & (key == other_key) & (node < other_node))


@inline_borrowing
def _rise(heap: Heap, at: np.uint64, key: float, node: Any, by_node: bool) -> None:
    """Put ``node`` in the heap, at the place ``at`` or above."""
    keys, nodes, places = heap
    while _precedes(key, node, keys[at >> _ONE], nodes[at >> _ONE], by_node):
        above = at >> _ONE
        keys[at], nodes[at] = keys[above], nodes[above]
        places[nodes[at]] = at
        at = above
    keys[at], nodes[at], places[node] = key, node, at


@inline_borrowing
def _pop(heap: Heap, size: np.uint64, by_node: bool) -> tuple[Any, np.uint64]:
    """Take the nearest node out of the heap; return it and the new size."""
    keys, nodes, places = heap
    node = nodes[1]
    places[node] = 0
    key, last = keys[size], nodes[size]
    keys[size] = np.inf
    size -= _ONE
    # The gap sinks to a leaf without a branch to mispredict; the last entry then fills it.
    at, child = _ONE, _TWO
    while child <= size:
        right = child + _ONE
        child += np.uint64(_precedes(keys[right], nodes[right], keys[child], nodes[child], by_node))
        keys[at], nodes[at] = keys[child], nodes[child]
        places[nodes[at]] = at
        at, child = child, child << _ONE
    if size:
        _rise(heap, at, key, last, by_node)
    return node, size


@inline_borrowing
def _relax(
    edges: Edges, node: Any, least: float, known: Array, heap: Heap, size: np.uint64, by_node: bool
) -> np.uint64:
    """Lower ``known`` along each edge of ``node``, but not below ``least``; return the new size."""
    indptr, indices, data = edges
    _, nodes, places = heap
    # The next node's edges arrive from memory while this one's are followed.
    ahead = indptr[nodes[1]]
    for offset in (0, 8, 16):
        prefetch(data, (ahead + offset) * data.itemsize)
        prefetch(indices, (ahead + offset) * indices.itemsize)
    here = known[node]
    for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + _ONE])):
        other, length = np.uint32(indices[edge]), here + data[edge]
        if length < known[other] and least < known[other]:
            known[other] = length = max(length, least)
            at = np.uint64(places[other])
            size += np.uint64(at == 0)
            _rise(heap, at if at else size, length, other, by_node)
    return size


@kernel
def _lower_paths(edges: Edges, heap: Heap, sources: Array, paths: Array) -> None:
    for i in range(len(sources)):
        known, source = paths[i], np.uint32(sources[i])
        known[source], size = 0.0, _ONE
        _rise(heap, size, 0.0, source, False)
        while size:
            node, size = _pop(heap, size, False)
            size = _relax(edges, node, -np.inf, known, heap, size, False)


@inline_borrowing
def _greatest(values: Array, start: Any, size: np.uint64) -> Any:
    best = start
    for at in range(start, min(start + size, np.uint64(len(values)))):
        best = at if values[at] > values[best] else best
    return best


@inline_borrowing
def _farthest(known: Array, bounds: Array) -> Any:
    """The node with the greatest ``known``, given ``bounds`` on it in each block of nodes."""
    while True:
        block = _greatest(bounds, _ZERO, np.uint64(len(bounds)))
        node = _greatest(known, block * np.uint64(_BLOCK), np.uint64(_BLOCK))
        if known[node] == bounds[block]:
            return node
        bounds[block] = known[node]


@kernel
def _add_centres(
    edges: Edges,
    heap: Heap,
    known: Array,
    bounds: Array,
    cell: Array,
    centres: Array,
    radii: Array,
    fine: float,
) -> int:
    for count in range(1, len(centres) + 1):
        node = np.uint32(_farthest(known, bounds))
        radii[count - 1] = known[node]
        if count == len(centres) or known[node] <= fine:
            break
        centres[count], known[node], size = node, 0.0, _ONE
        _rise(heap, size, 0.0, node, False)
        while size:
            node, size = _pop(heap, size, False)
            cell[node] = count
            size = _relax(edges, node, -np.inf, known, heap, size, False)
    return count


@kernel
def _nearest_targets(
    given: Edges,
    edges: Edges,
    work: tuple[Heap, Array, Array],
    sources: Array,
    target_at: Array,
    lengths: Array,
    targets: Array,
) -> None:
    (indptr, indices, data), (heap, known, settled), k = given, work, lengths.shape[1]
    _, nodes, places = heap
    for i in range(len(sources)):
        source = np.uint32(sources[i])
        beyond, n_given = 0.0, 0
        for edge in range(indptr[source], indptr[source + 1]):
            beyond = max(beyond, data[edge] * _JUST_BEYOND)
            n_given += target_at[indices[edge]] >= 0
        known[source], settled[0], n_settled, found = 0.0, source, 1, 0
        size = _relax(given, source, 0.0, known, heap, _ZERO, True)
        if n_given < k:
            size = _relax(edges, source, beyond, known, heap, size, True)
        while size and found < k:
            node, size = _pop(heap, size, True)
            settled[n_settled] = node
            n_settled += 1
            if target_at[node] >= 0:
                lengths[i, found], targets[i, found] = known[node], target_at[node]
                found += 1
            if n_given < k:
                size = _relax(edges, node, beyond, known, heap, size, True)
        # Clearing only what this search touched keeps its cost independent of n.
        for at in range(n_settled):
            known[settled[at]] = np.inf
        for at in range(1, np.int64(size) + 1):
            known[nodes[at]], places[nodes[at]] = np.inf, 0


@kernel
def _go_inward(
    edges: Edges, region: Array, seeds: Array, starts: Array, work: tuple[Array, Heap], out: Array
) -> int:
    known, heap = work
    indptr, indices, data = edges
    _, nodes, places = heap
    size, found = _ZERO, 0
    ahead, lengths, here = seeds, starts, 0.0
    while found < len(out):
        for at in range(len(ahead)):
            other, length = np.uint32(ahead[at]), here + lengths[at]
            if length < known[other] and region[other] == region[seeds[0]]:
                known[other], place = length, np.uint64(places[other])
                size += np.uint64(place == 0)
                _rise(heap, place if place else size, length, other, False)
        if not size:
            break
        node, size = _pop(heap, size, False)
        out[found], here = node, known[node]
        found += 1
        ahead = indices[indptr[node] : indptr[node + 1]]
        lengths = data[indptr[node] : indptr[node + 1]]
    for at in range(1, np.int64(size) + 1):
        known[nodes[at]], places[nodes[at]] = np.inf, 0
    return found


def _edges_of(lengths: Sparse) -> Edges:
    if lengths.nnz >= 2**31:
        raise ValueError(
            f"The graph has {lengths.nnz:,} edges, and shortest paths take at most {2**31 - 1:,}. "
            "Use fewer neighbours."
        )
    return (
        np.require(lengths.indptr, np.int32, ["C", "W"]),
        np.require(lengths.indices, np.int32, ["C", "W"]),
        np.require(lengths.data, np.float64, ["C", "W"]),
    )


def lower_paths(lengths: Sparse, sources: Array, paths: Array) -> None:
    """Lower ``paths[i]`` to the path lengths from ``sources[i]``, visiting only nodes that change.

    Each row must be infinite, or hold the path lengths from other sources.
    """
    sources = np.require(sources, np.int64, ["C", "W"])
    _lower_paths(_edges_of(lengths), _empty_heap(paths.shape[1]), sources, paths)


def farthest_cells(
    lengths: Sparse, first: int, paths: Array, most: int, fine: float
) -> tuple[Array, Array, Array]:
    """Up to ``most`` centres, each the farthest from those before, until that is ``fine`` near.

    ``paths`` come as those from the ``first``, and end as those from the nearest centre. Returns
    the centres, the covering radius after each, and the number of each node's centre.
    """
    centres, radii, cell = np.full(most, first), np.empty(most), np.zeros(len(paths), np.int32)
    bounds = np.full(-(-len(paths) // _BLOCK), np.inf)
    heap = _empty_heap(len(paths))
    count = _add_centres(_edges_of(lengths), heap, paths, bounds, cell, centres, radii, fine)
    return centres[:count], radii[:count], cell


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

    def sweep(start: int, stop: int) -> None:
        paths[start:stop] = swept_paths(edges, order, sources[start:stop])

    if n <= _SWEPT_UP_TO and m >= BATCH // 2:
        edges, order = _edges_of(lengths), reverse_cuthill_mckee(lengths, symmetric_mode=True)
        run_tiles(sweep, m, BATCH, "Finding shortest paths")
    else:
        run_tiles(search, m, 1 + _TILE_EDGES // (lengths.nnz + 16 * n), "Finding shortest paths")
    return paths


def nearest_by_path(given: Sparse, lengths: Sparse, among: Array, k: int) -> tuple[Array, Array]:
    """For each of the nodes ``among``, its ``k`` nearest others, as places there, and how far.

    Those in a node's row of ``given`` come first, at the lengths given. Paths along ``lengths``
    fill the rest of the list, and count as longer than any given. The lower node wins a tie. Where
    a piece runs out of nodes, the length is infinite.
    """
    found, targets = np.full((len(among), k), np.inf), np.zeros((len(among), k), np.int32)
    n = lengths.shape[0]
    target_at = np.full(n, -1, np.int32)
    target_at[among] = np.arange(len(among))
    graphs, sources = (_edges_of(given), _edges_of(lengths)), among.astype(np.int64)

    def search(start: int, stop: int) -> None:
        tile = slice(start, stop)
        work = _empty_heap(n), np.full(n, np.inf), np.empty(n, np.uint32)
        _nearest_targets(*graphs, work, sources[tile], target_at, found[tile], targets[tile])

    run_tiles(search, len(among), _TILE_SOURCES, "Finding neighbours")
    return targets, found


class InwardSearch:
    """Many short searches from the rim of a region, each at a cost that is independent of n."""

    def __init__(self, lengths: Sparse) -> None:
        n = lengths.shape[0]
        self._edges, self._work = _edges_of(lengths), (np.full(n, np.inf), _empty_heap(n))

    def nearest(self, region: Array, seeds: Array, starts: Array, most: int) -> tuple[Array, Array]:
        """Up to ``most`` nodes of the ``seeds``' region, and their depths, the least first.

        A path begins at a seed, with the length in ``starts``, and stays in the region.
        """
        nodes, work, known = np.empty(most, np.int64), self._work, self._work[0]
        nodes = nodes[
            : _go_inward(self._edges, region, seeds.astype(np.int32), starts, work, nodes)
        ]
        depths, known[nodes] = known[nodes], np.inf
        return nodes, depths
