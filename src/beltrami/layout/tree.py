"""A balanced k-d tree over the map, with each cell's total charge and centre of charge."""

from dataclasses import dataclass

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.kernels import inline, kernel

# Points in a leaf. Larger leaves mean fewer walks of the tree and more pairs summed directly.
_LEAF = 32


@dataclass(frozen=True)
class Tree:
    """Cells are in depth-first order, so one with m leaves is followed by its 2m − 2 descendants.

    ``points`` and ``cells`` hold coordinates, then a charge. ``points`` is in the tree's ``order``,
    and a cell covers the range ``spans[cell, :2]`` of it, inside ``boxes[cell, axis]``.
    ``spans[cell, 2]`` is the first cell after its descendants.
    """

    order: Array
    points: Array
    cells: Array
    boxes: Array
    spans: Array
    leaves: Array

    @classmethod
    def build(cls, positions: Array, charges: Array, order: Array) -> "Tree":
        """``order`` is a first guess; the last step's makes this several times faster."""
        n, d = positions.shape
        n_cells = 2 * -(-n // _LEAF) - 1
        order, spans = order.copy(), np.zeros((n_cells, 3), np.int64)
        points = np.column_stack([positions, charges]).take(order, axis=0)
        cells, boxes = np.zeros((n_cells, d + 1), np.float32), np.empty((n_cells, d, 2), np.float32)
        spans[0, 1] = n
        _build(points, tuple(range(d)), order, cells, boxes, spans)
        leaves = np.flatnonzero(spans[:, 1] - spans[:, 0] <= _LEAF)
        return cls(order, points, cells, boxes, spans, leaves)


@inline
def _partition(points: Array, order: Array, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection: put the lowest points along ``axis`` before ``middle``."""
    while low < high:
        pivot = points[middle, axis]
        left, right = low, high
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for k in range(points.shape[1]):
                    points[left, k], points[right, k] = points[right, k], points[left, k]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high


@kernel
def _build(
    points: Array, axes: tuple[int, ...], order: Array, cells: Array, boxes: Array, spans: Array
) -> None:
    d = len(axes)
    for cell in range(len(cells)):
        first, last = spans[cell, 0], spans[cell, 1]
        widest, width = 0, -1.0
        for axis in range(d):
            low = high = points[first, axis]
            moment = charge = 0.0
            for j in range(first, last):
                x = points[j, axis]
                low, high = min(low, x), max(high, x)
                moment, charge = moment + x * points[j, d], charge + points[j, d]
            boxes[cell, axis, 0], boxes[cell, axis, 1] = low, high
            cells[cell, axis], cells[cell, d] = moment / charge if charge > 0 else low, charge
            if high - low > width:
                widest, width = axis, high - low
        n_leaves = (last - first + _LEAF - 1) // _LEAF
        spans[cell, 2] = cell + 2 * n_leaves - 1
        if n_leaves > 1:
            n_left = n_leaves // 2
            middle = first + n_left * _LEAF
            _partition(points, order, widest, first, last - 1, middle)
            spans[cell + 1, 0], spans[cell + 1, 1] = first, middle
            spans[cell + 2 * n_left, 0], spans[cell + 2 * n_left, 1] = middle, last
