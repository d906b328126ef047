"""Points of which only some distances are listed: a sparse matrix, or a search done elsewhere.

Any other distance is taken to be the shortest path along the listed ones.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from beltrami.neighbors.edge_lists import both_ways, shortest_of_each
from beltrami.neighbors.input.checks import check_not_negative
from beltrami.neighbors.spaces.given import MatrixSpace, known_distances
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles

Parts = tuple[Array, Array, Array]


@kernel
def _walk(own: Parts, both: Parts, sources: Array, point_at: Array, raw: Array, ids: Array) -> None:
    """Dijkstra's search from each source, stopped at the k-th point; its own list comes first."""
    k = raw.shape[1]
    settled = np.full(len(point_at), -1, np.int32)
    for i in range(len(sources)):
        source = np.int64(sources[i])
        heap = [(0.0, source)]
        beyond, listed, found = 0.0, 0, 0
        for at in range(own[0][source], own[0][source + 1]):
            heapq.heappush(heap, (own[2][at], np.int64(own[1][at])))
            beyond = max(beyond, own[2][at] * (1 + 1e-9))
            listed += point_at[own[1][at]] >= 0
        while len(heap) and found < k:
            length, node = heapq.heappop(heap)
            if settled[node] == i:
                continue
            settled[node] = i
            if node != source and point_at[node] >= 0:
                raw[i, found], ids[i, found] = length, point_at[node]
                found += 1
            if listed < k:
                for at in range(both[0][node], both[0][node + 1]):
                    if settled[both[1][at]] != i:
                        step = max(length + both[2][at], beyond), np.int64(both[1][at])
                        heapq.heappush(heap, step)


@dataclass(frozen=True, eq=False, repr=False)
class ListedSpace(MatrixSpace):
    """``rows`` lists distances between first copies; ``earliest`` is each row's first copy."""

    earliest: Array

    @classmethod
    def of(cls, matrix: Sparse) -> Self:
        """Rows joined by distances of zero are copies, and pool their lists."""
        n, edges = matrix.shape[0], matrix.tocoo()
        zero = edges.data == 0
        copies = sp.coo_array((np.ones(zero.sum()), (edges.row[zero], edges.col[zero])), (n, n))
        _, group = connected_components(copies, directed=False)
        first = np.unique(group, return_index=True)[1].astype(np.int32)
        earliest = first[group]
        rows, columns = earliest[edges.row], earliest[edges.col]
        apart = rows != columns
        lists = shortest_of_each(rows[apart], columns[apart], edges.data[apart], n)
        first.sort()
        return cls("precomputed", n, lists, first, first, earliest)

    @cached_property
    def symmetric(self) -> Sparse:
        return both_ways(self.rows)

    def compact(self) -> Self:
        return self

    def take(self, points: Array) -> Array:
        sources = self.where[points]
        queries = dijkstra(self.symmetric, indices=sources)
        listed = self.symmetric[sources].tocoo()
        queries[listed.row, listed.col] = listed.data
        return np.asarray(queries)

    def prepare(self, matrix: Data, offset: int) -> Array:
        check_not_negative(matrix, "distances", offset)
        return known_distances(matrix, self.earliest)

    def within(self, radius: float) -> Sparse:
        """The listed distances between points, up to ``radius``."""
        edges = self.symmetric[self.where][:, self.where].tocoo()
        near = edges.data <= radius
        return shortest_of_each(edges.row[near], edges.col[near], edges.data[near], len(self))

    def nearest(self, k: int) -> tuple[Array, Array]:
        """Each point's ``k`` nearest and their distances; infinite once its piece runs out."""
        raw = np.full((len(self), k), np.inf)
        ids = np.zeros((len(self), k), np.int32)
        point_at = np.full(self.n_columns, -1, np.int32)
        point_at[self.where] = np.arange(len(self))
        own, both = ((m.indptr, m.indices, m.data) for m in (self.rows, self.symmetric))

        def walk(start: int, stop: int) -> None:
            _walk(own, both, self.where[start:stop], point_at, raw[start:stop], ids[start:stop])

        run_tiles(walk, len(self), 2048, "Finding neighbours")
        return ids, raw
