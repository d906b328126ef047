"""Repulsion summed source by source: over all points, or over a tree's summary of them.

With charges c and the kernel K(r) = 1 / (1 + r²) (``heavy``) or exp(−r²), every method of summing
gives the potential φᵢ = Σⱼ cⱼ K(‖yᵢ − yⱼ‖) over j ≠ i, and the push −½ ∇φᵢ.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from beltrami.layout.terms.tree import Tree
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.threads import run_tiles

# Pairs in a tile of the exact sum: about 0.1 ms of work.
_PAIRS_PER_TILE = 1 << 21
# Leaves in a tile of the tree's sum, which share one buffer of sources.
_LEAVES_PER_TILE = 64
_LOG2_E = math.log2(math.e)
# exp(−r²) is about 1e-7 at this r, so cells beyond it are left out.
_GAUSSIAN_REACH = 4.0
# The length over which exp(−r²) changes, against which a cell's size is judged.
_GAUSSIAN_SCALE = 0.8


def exact_field(positions: Array, charges: Array, heavy: bool) -> tuple[Array, Array]:
    """The potential and the push, from all n² pairs."""
    n, d = positions.shape
    sources = np.zeros((d + 1, n + -n % WIDTH), np.float32)
    sources[:d, :n], sources[d, :n] = positions.T, charges
    potential, push = np.empty((n, 1), np.float32), np.empty_like(positions)
    axes = lanes.axes_of(positions)
    work = partial(_sum_all, positions, axes, sources, heavy, potential, push)
    if n * n <= _PAIRS_PER_TILE:
        work(0, n)  # On a small map, the pool's bookkeeping would be a fifth of a step.
    else:
        run_tiles(work, n, max(1, _PAIRS_PER_TILE // n))
    return potential[:, 0], push


def tree_field(tree: Tree, heavy: bool, angle: float) -> tuple[Array, Array]:
    """Barnes and Hut's sum: a cell that looks smaller than ``angle`` acts as one point."""
    n, d = tree.points.shape[0], tree.points.shape[1] - 1
    positions = np.ascontiguousarray(tree.points[:, :d])
    potential, push = np.empty((n, 1), np.float32), np.empty_like(positions)
    cells = tree.points, tree.cells, tree.boxes, tree.spans
    axes = lanes.axes_of(positions)

    def tile(start: int, stop: int) -> None:
        sources = np.empty((d + 1, n + WIDTH), np.float32)
        leaves = tree.leaves[start:stop]
        _sum_cells(*cells, leaves, positions, axes, sources, heavy, angle, potential, push)

    run_tiles(tile, len(tree.leaves), _LEAVES_PER_TILE)
    rank = np.empty(n, np.intp)
    rank[tree.order] = np.arange(n)
    return potential[rank, 0], push.take(rank, axis=0)


@inline
def _sum_sources(
    here: Any, axes: tuple[int, ...], sources: Array, count: int, itself: int, heavy: bool
) -> tuple[Any, Any]:
    """``sources`` has a column per source: its coordinates, then its charge."""
    potential, push = lanes.zeros((0,)), lanes.zeros(axes)
    last_row = len(axes) * sources.shape[1]
    for j in range(0, count, WIDTH):
        gap = here - lanes.load(sources, j, axes)
        charge = lanes.without(lanes.load(sources, last_row + j, (0,)), itself - j)
        if heavy:
            near = 1.0 / (1.0 + lanes.squared_norm(gap))
            potential += charge * near
            push += gap * (charge * near * near)
        else:
            near = charge * lanes.exp2(-_LOG2_E * lanes.squared_norm(gap))
            potential += near
            push += gap * near
    return potential, push


@kernel
def _sum_all(
    positions: Array,
    axes: tuple[int, ...],
    sources: Array,
    heavy: bool,
    potential: Array,
    push: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        here = lanes.repeat(positions, i, axes)
        level, force = _sum_sources(here, axes, sources, len(positions), i, heavy)
        lanes.store_sum(potential, i, level)
        lanes.store_sum(push, i, force)


@kernel
def _sum_cells(
    points: Array,
    cells: Array,
    boxes: Array,
    spans: Array,
    leaves: Array,
    positions: Array,
    axes: tuple[int, ...],
    sources: Array,
    heavy: bool,
    angle: float,
    potential: Array,
    push: Array,
) -> None:
    """The points of a leaf share one walk of the tree, and so one list of sources."""
    d = len(axes)
    for leaf in leaves:
        cell = count = own = 0
        while cell < len(cells):
            size = apart = np.float32(0)
            for axis in range(d):
                centre = cells[cell, axis]
                gap = centre - min(max(centre, boxes[leaf, axis, 0]), boxes[leaf, axis, 1])
                size = max(size, boxes[cell, axis, 1] - boxes[cell, axis, 0])
                apart += gap * gap
            scale = 1.0 + apart if heavy else _GAUSSIAN_SCALE**2
            negligible = not heavy and apart > (_GAUSSIAN_REACH + size * math.sqrt(d)) ** 2
            first, last, after = spans[cell, 0], spans[cell, 1], spans[cell, 2]
            holds_leaf = first <= spans[leaf, 0] < last
            if negligible or (size * size < angle * angle * scale and not holds_leaf):
                for axis in range(d + 1):
                    sources[axis, count] = cells[cell, axis]
                count += not negligible
                cell = after
                continue
            if after == cell + 1:
                own = count if holds_leaf else own
                for j in range(first, last):
                    for axis in range(d + 1):
                        sources[axis, count] = points[j, axis]
                    count += 1
            cell += 1
        for axis in range(d + 1):
            for j in range(count, count + WIDTH):
                sources[axis, j] = 0
        for i in range(spans[leaf, 0], spans[leaf, 1]):
            here = lanes.repeat(positions, i, axes)
            level, force = _sum_sources(here, axes, sources, count, own + i - spans[leaf, 0], heavy)
            lanes.store_sum(potential, i, level)
            lanes.store_sum(push, i, force)
