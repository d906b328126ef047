"""Exact search of rows with few columns, in a KD-tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import cKDTree

from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.exact import ExactSearch, Pairs
from beltrami.neighbors.scan import TIE, Nearest
from beltrami.runtime.arrays import Array
from beltrami.runtime.storable import storable


def _grow(rows: Array) -> Any:
    return cKDTree(rows, leafsize=24, balanced_tree=False, compact_nodes=False)


@storable
@dataclass(frozen=True, eq=False, repr=False)
class TreeSearch(ExactSearch):
    space: DenseSpace

    @classmethod
    def of(cls, space: DenseSpace) -> Self:
        """Stores the points in the order of the tree's leaves."""
        order = _grow(space.take(np.arange(len(space)))).indices
        search = cls(space.select(order).compact())
        search.tree  # noqa: B018  (grown here once, and not by every thread that needs it)
        return search

    @cached_property
    def tree(self) -> Any:
        return _grow(self.space.take(np.arange(len(self.space))))

    @property
    def tile(self) -> int:
        return 4096

    @property
    def power(self) -> int:
        return 1 if self.space.absolute else 2

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        nearest = Nearest(own, k, self.space.origin)
        rest = np.arange(len(queries))
        count = k + 2  # Room for the query itself, and one more that shows a tie for last place.
        while len(rest):
            count = min(count, len(self.space))
            distances, points = self.tree.query(queries[rest], range(1, count + 1), p=self.power)
            raw = distances**self.power
            found = Nearest(own[rest], k, self.space.origin).offer(points, raw)
            nearest.points[rest], nearest.raw[rest] = found.points, found.raw
            tied = raw[:, -1] * (1 - TIE) <= found.raw[:, -1]
            rest, count = rest[tied & (count < len(self.space))], 2 * count
        return nearest

    def within(self, queries: Array, raw_radius: float) -> Pairs:
        pairs = _grow(queries).sparse_distance_matrix(
            self.tree, raw_radius ** (1 / self.power), self.power, output_type="ndarray"
        )
        return pairs["i"], pairs["j"], pairs["v"] ** self.power
