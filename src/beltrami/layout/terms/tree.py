"""A balanced k-d tree over the map, with each cell's total charge and centre of charge."""

from dataclasses import dataclass

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.selection import partition
from beltrami.runtime.simd import lanes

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
        """``order`` is a first guess; the last tree's makes this several times faster."""
        order, spans = order.copy(), np.zeros((2 * -(-len(order) // _LEAF) - 1, 3), np.int64)
        spans[0, 1] = len(order)
        _split(positions.take(order, axis=0), lanes.axes_of(positions), order, spans)
        leaves = np.flatnonzero(spans[:, 1] - spans[:, 0] <= _LEAF)
        return cls(order, *_summaries(positions, charges, order, spans), spans, leaves)

    def moved(self, positions: Array, charges: Array) -> "Tree":
        """The same cells round the points' new places: as right, but their boxes may overlap."""
        summaries = _summaries(positions, charges, self.order, self.spans)
        return Tree(self.order, *summaries, self.spans, self.leaves)

    @property
    def looseness(self) -> float:
        """The leaves' widths, against the whole map's."""
        widths = self.boxes[..., 1] - self.boxes[..., 0]
        return float(widths[self.leaves].sum()) / (float(widths[0].sum()) or 1)


def _summaries(
    positions: Array, charges: Array, order: Array, spans: Array
) -> tuple[Array, Array, Array]:
    n, d = positions.shape
    points, cells = np.empty((n, d + 1), np.float32), np.empty((len(spans), d + 1), np.float32)
    boxes = np.empty((len(spans), d, 2), np.float32)
    _summarize(positions, charges, order, spans, points, cells, boxes)
    return points, cells, boxes


@kernel
def _split(points: Array, axes: tuple[int, ...], order: Array, spans: Array) -> None:
    """Halve each cell across its widest axis."""
    for cell in range(len(spans)):
        first, last = spans[cell, 0], spans[cell, 1]
        n_leaves = (last - first + _LEAF - 1) // _LEAF
        spans[cell, 2] = cell + 2 * n_leaves - 1
        if n_leaves == 1:
            continue
        widest, width = 0, -1.0
        for axis in range(len(axes)):
            low = high = points[first, axis]
            for j in range(first, last):
                low, high = min(low, points[j, axis]), max(high, points[j, axis])
            if high - low > width:
                widest, width = axis, high - low
        n_left = n_leaves // 2
        middle = first + n_left * _LEAF
        partition(points, order, widest, first, last - 1, middle)
        spans[cell + 1, 0], spans[cell + 1, 1] = first, middle
        spans[cell + 2 * n_left, 0], spans[cell + 2 * n_left, 1] = middle, last


@kernel
def _summarize(
    positions: Array,
    charges: Array,
    order: Array,
    spans: Array,
    points: Array,
    cells: Array,
    boxes: Array,
) -> None:
    """A leaf from its points, and any other cell from its two halves."""
    d = positions.shape[1]
    for cell in range(len(cells) - 1, -1, -1):
        for axis in range(d):
            low, high, moment, charge = np.inf, -np.inf, 0.0, 0.0
            if spans[cell, 2] == cell + 1:
                for j in range(spans[cell, 0], spans[cell, 1]):
                    x, own = positions[order[j], axis], charges[order[j]]
                    points[j, axis], points[j, d] = x, own
                    low, high = min(low, x), max(high, x)
                    moment, charge = moment + x * own, charge + own
            else:
                for half in (cell + 1, spans[cell + 1, 2]):
                    low, high = min(low, boxes[half, axis, 0]), max(high, boxes[half, axis, 1])
                    moment += cells[half, axis] * cells[half, d]
                    charge += cells[half, d]
            boxes[cell, axis, 0], boxes[cell, axis, 1] = low, high
            cells[cell, axis], cells[cell, d] = moment / charge if charge > 0 else low, charge
