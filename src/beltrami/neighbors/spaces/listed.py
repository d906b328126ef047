"""Points of which only some distances are listed: a sparse matrix, or a search done elsewhere.

Any other distance is taken to be the shortest path along the listed ones.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.neighbors.edge_lists import both_ways, shortest_of_each
from beltrami.neighbors.input.pairwise import without_rounding
from beltrami.neighbors.spaces.given import MatrixSpace, known_distances
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.solvers.dijkstra import lower_paths, nearest_by_path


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
        queries = np.full((len(sources), self.n_columns), np.inf)
        lower_paths(self.symmetric, sources, queries)
        listed = self.symmetric[sources].tocoo()
        queries[listed.row, listed.col] = listed.data
        return queries

    def prepare(self, matrix: Data, offset: int) -> Array:
        return known_distances(without_rounding(matrix, offset), self.earliest)

    def within(self, radius: float) -> Sparse:
        """The listed distances between points, up to ``radius``."""
        edges = self.symmetric[self.where][:, self.where].tocoo()
        near = edges.data <= radius
        return shortest_of_each(edges.row[near], edges.col[near], edges.data[near], len(self))

    def nearest(self, k: int) -> tuple[Array, Array]:
        """Each point's ``k`` nearest and their distances; infinite once its piece runs out."""
        return nearest_by_path(self.rows, self.symmetric, self.where, k)
