"""Exact search of rows with few columns, in a KD-tree.

The tree is complete, so the order of the points is all that need be stored. Node v has the
children 2v and 2v + 1, and the root is 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import cKDTree

from beltrami.neighbors.search.exact import ExactSearch, Pairs
from beltrami.neighbors.search.scan import Nearest, Tree
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.selection import partition
from beltrami.runtime.threads import run_tiles

# The most points in a leaf. Measuring them on vectors is quicker than another level of boxes.
_LEAF = 32


def _leaf_edges(n: int) -> Array:
    leaves = 1 << ((n - 1) // _LEAF).bit_length()
    return np.arange(leaves + 1) * n // leaves


@kernel
def _halve(columns: Array, order: Array, edges: Array) -> None:
    """Split the points from each even edge to the next at the odd one, on their widest column."""
    points = columns.T
    for node in range(0, len(edges) - 1, 2):
        low, middle, high = edges[node], edges[node + 1], edges[node + 2] - 1
        axis, widest = 0, -1.0
        for column in range(len(columns)):
            least = most = columns[column, low]
            for i in range(low, high + 1, 1 + (high - low) // 64):
                least, most = min(least, columns[column, i]), max(most, columns[column, i])
            if most - least > widest:
                axis, widest = column, most - least
        partition(points, order, axis, low, high, middle)


def _columns(space: DenseSpace) -> Array:
    return np.array(space.read(np.arange(len(space))).T, np.float64, order="C")


def _leaf_order(space: DenseSpace) -> Array:
    columns, order, leaves = _columns(space), np.arange(len(space)), _leaf_edges(len(space))

    def halve(edges: Array) -> None:
        n_nodes = len(edges) // 2
        run_tiles(
            lambda a, b: _halve(columns, order, edges[2 * a : 2 * b + 1]),
            n_nodes,
            max(1, n_nodes * 2**15 // len(space)),
        )

    for level in reversed(range((len(leaves) - 1).bit_length() - 1)):
        halve(leaves[:: 1 << level].copy())
    return order


@dataclass(frozen=True, eq=False, repr=False)
class TreeSearch(ExactSearch):
    space: DenseSpace

    @classmethod
    def of(cls, space: DenseSpace) -> Self:
        """Stores the points in the order of the tree's leaves."""
        search = cls(space.select(_leaf_order(space)).compact())
        search.tree  # noqa: B018  (grown here once, and not by every thread that needs it)
        return search

    @cached_property
    def tree(self) -> Tree:
        columns, edges = _columns(self.space), _leaf_edges(len(self.space))
        size = len(edges) - 1
        boxes = np.zeros((2 * size, 2, len(columns)))
        for side, extreme in enumerate((np.minimum, np.maximum)):
            boxes[size:, side] = extreme.reduceat(columns, edges[:-1], axis=1).T
            for level in reversed(range(size.bit_length() - 1)):
                below = boxes[2 << level : 4 << level, side]
                boxes[1 << level : 2 << level, side] = extreme(below[::2], below[1::2])
        return columns, edges, boxes

    @cached_property
    def _radius_tree(self) -> Any:
        return cKDTree(self.tree[0].T, balanced_tree=False)

    @property
    def tile(self) -> int:
        return max(16, 2**14 // self.space.rows.shape[1])

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        nearest = Nearest(own, k, self.space.origin)
        nearest.descend(queries, self.tree, self.space.absolute)
        return nearest

    def within(self, queries: Array, raw_radius: float) -> Pairs:
        power = 1 if self.space.absolute else 2
        pairs = cKDTree(queries, balanced_tree=False).sparse_distance_matrix(
            self._radius_tree, raw_radius ** (1 / power), power, output_type="ndarray"
        )
        return pairs["i"], pairs["j"], pairs["v"] ** power
