"""Exact search of rows with few columns, in a KD-tree.

The tree is complete, so the order of the points is all that need be stored. Node v has the
children 2v and 2v + 1, and the root is 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from beltrami.neighbors.search.exact import ExactSearch, Pairs
from beltrami.neighbors.search.nearest import TIE, Nearest, insert
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.selection import partition
from beltrami.runtime.threads import run_tiles

# The most points in a leaf. Measuring them on vectors is quicker than another level of boxes.
_LEAF = 32
# Up to this many points, measuring all is nearly as quick as a descent, which is slow to compile.
_FEW = 512

#: The points as columns, where each leaf starts, and each node's lowest and highest corner.
Tree = tuple[Array, Array, Array]


def _leaf_edges(n: int) -> Array:
    """Where each leaf starts, and last ``n``. The leaves are a power of two, and equally full."""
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
            # A sample of 64 points is enough to choose the column.
            for i in range(low, high + 1, 1 + (high - low) // 64):
                least, most = min(least, columns[column, i]), max(most, columns[column, i])
            if most - least > widest:
                axis, widest = column, most - least
        partition(points, order, axis, low, high, middle)


@inline_borrowing
def _gaps_to_children(
    queries: Array, i: int, boxes: Array, node: int, absolute: bool
) -> tuple[float, float]:
    """The raw distances from query i to the boxes of the two children of ``node``."""
    left, right = np.uint64(2 * node), np.uint64(2 * node + 1)
    to_left = to_right = 0.0
    for c in range(queries.shape[1]):
        x = queries[i, c]
        a = max(max(boxes[left, 0, c] - x, x - boxes[left, 1, c]), 0.0)
        b = max(max(boxes[right, 0, c] - x, x - boxes[right, 1, c]), 0.0)
        to_left += a if absolute else a * a
        to_right += b if absolute else b * b
    return to_left, to_right


@kernel
def _descend(
    queries: Array,
    tree: Tree,
    absolute: bool,
    own: Array,
    origin: Array,
    best: Array,
    ids: Array,
) -> None:
    """Fill each query's empty list, depth first. ``limit`` is the farthest that can still enter."""
    columns, edges, boxes = tree
    n_leaves, k = len(edges) - 1, best.shape[1]
    # The stack of nodes still to visit, with their distances: at most one for each level.
    nodes, gaps, raw = np.empty(64, np.int64), np.empty(64), np.empty(_LEAF)
    for i in range(len(queries)):
        nodes[0], gaps[0], top = 1, 0.0, 1
        filled, limit = 0, np.inf
        while top:
            top -= 1
            node, gap = nodes[top], gaps[top]
            # Down to a leaf by the nearer child. The farther stays on the stack if it is in range.
            while gap <= limit and node < n_leaves:
                left, right = _gaps_to_children(queries, i, boxes, node, absolute)
                node, gap = 2 * node + (right < left), min(left, right)
                nodes[top], gaps[top] = node ^ 1, max(left, right)
                top += max(left, right) <= limit
            if gap > limit:
                continue
            first = edges[node - n_leaves]
            size = edges[node - n_leaves + 1] - first
            for p in range(size):
                raw[p] = 0.0
            for c in range(len(columns)):
                x = queries[i, c]
                for p in range(size):
                    step = columns[c, np.uint64(first + p)] - x
                    raw[p] += abs(step) if absolute else step * step
            for p in range(size):
                if raw[p] <= limit and first + p != own[i]:
                    filled = min(filled + 1, k)
                    insert(best, ids, i, filled, raw[p], first + p, origin)
                    limit = best[i, k - 1] * (1 + 2 * TIE)


def _columns(space: DenseSpace) -> Array:
    return np.array(space.read(np.arange(len(space))).T, np.float64, order="C")


def _leaf_order(space: DenseSpace) -> Array:
    """The points in the order of the leaves, found level by level from the root."""
    columns, order, leaves = _columns(space), np.arange(len(space)), _leaf_edges(len(space))

    def halve(edges: Array) -> None:
        n_nodes = len(edges) // 2
        tile = max(1, n_nodes * 2**15 // len(space))  # About 2¹⁵ points.
        run_tiles(lambda a, b: _halve(columns, order, edges[2 * a : 2 * b + 1]), n_nodes, tile)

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
        return _FEW if len(self.space) <= _FEW else max(16, 2**14 // self.space.rows.shape[1])

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        found = Nearest(own, k, self.space.origin)
        if len(self.space) <= _FEW:
            base = "cityblock" if self.space.absolute else "sqeuclidean"
            return found.offer(np.arange(len(self.space)), cdist(queries, self.tree[0].T, base))
        lists = found.own, found.origin, found.raw, found.points
        _descend(queries, self.tree, self.space.absolute, *lists)
        return found

    def within(self, queries: Array, raw_radius: float) -> Pairs:
        power = 1 if self.space.absolute else 2
        pairs = cKDTree(queries, balanced_tree=False).sparse_distance_matrix(
            self._radius_tree, raw_radius ** (1 / power), power, output_type="ndarray"
        )
        return pairs["i"], pairs["j"], pairs["v"] ** power
