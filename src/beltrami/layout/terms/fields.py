"""Chooses, at every step, the cheapest way to sum a kernel over all pairs of points."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from beltrami.layout.terms.grid import SPACING, Grid
from beltrami.layout.terms.pairs import exact_field, tree_field
from beltrami.layout.terms.tree import Tree
from beltrami.runtime.arrays import Array

METHODS = ("auto", "exact", "barnes_hut")
# Up to this many points, the exact sum is about as fast as any approximation.
_EXACT_POINTS = 4000
# With more nodes per point than this, the FFT is slower than the tree.
_NODES_PER_POINT = 40
# With more than this many, it is most of a step's work, and a crowded map takes a coarser grid.
_COSTLY_NODES = 4
# That grid has half the nodes, and an error of 3% that lies in the push of the very nearest.
_COARSE_SPACING = 0.55
# From this many points, those are so small a part of the push that the divergence ends no higher.
_CROWDED = 50_000
# A rough sum widens a costly grid's spacing by this. More loses neighbours on a sparse map.
_ROUGHER = 1.65
# A tree is built anew when its leaves have loosened by this factor, and so slowed the sum.
_LOOSEST = 1.05

#: Returns the potential and the push of ``terms.pairs``.
Field: TypeAlias = Callable[[], tuple[Array, Array]]


class FieldSum:
    """Sums a heavy-tailed or Gaussian kernel over ``n`` points, step after step."""

    def __init__(self, n: int, heavy: bool, method: str = "auto", angle: float = 0.7) -> None:
        self.heavy, self.method, self.angle = heavy, method, float(angle)
        self.exact = method == "exact" or n <= _EXACT_POINTS
        self._tree: Tree | None = None
        self._looseness = 0.0
        self._spectrum = lru_cache(maxsize=2)(Grid.spectrum)

    def in_jobs(
        self, positions: Array, charges: Array, rough: bool = False
    ) -> tuple[list[Callable[[], None]], Field]:
        """``prepare`` as a job to run beside others, and the field to ask for once it has run."""
        if self.exact:
            return [], self.prepare(positions, charges)
        prepared: list[Field] = []

        def job() -> None:
            prepared.append(self.prepare(positions, charges, rough))

        return [job], lambda: prepared.pop()()

    def prepare(self, positions: Array, charges: Array, rough: bool = False) -> Field:
        """Do the part that needs only one thread, which can run beside other work.

        A ``rough`` sum may blur the push of the nearest points.
        """
        if self.exact:
            return lambda: exact_field(positions, charges, self.heavy)
        if self.method == "auto" and positions.shape[1] <= 3:
            columns = np.ascontiguousarray(positions.T)
            corner = columns.min(axis=1)
            extent = columns.max(axis=1) - corner
            grid = Grid.covering(extent, self.heavy)
            if math.prod(grid.period) > _COSTLY_NODES * len(positions):
                spacing = _COARSE_SPACING if len(positions) >= _CROWDED else SPACING
                grid = Grid.covering(extent, self.heavy, spacing * (_ROUGHER if rough else 1))
            if math.prod(grid.period) <= _NODES_PER_POINT * len(positions):
                return self._on_grid(grid, positions, corner, charges)
        tree = self._tree and self._tree.moved(positions, charges)
        if tree is None or tree.looseness > _LOOSEST * self._looseness:
            order = np.arange(len(positions)) if tree is None else tree.order
            tree = self._tree = Tree.build(positions, charges, order)
            self._looseness = tree.looseness
        return lambda: tree_field(tree, self.heavy, self.angle)

    def _on_grid(self, grid: Grid, positions: Array, corner: Array, charges: Array) -> Field:
        spectrum, mean = self._spectrum(grid)
        nodes = grid.convolve(positions, corner, charges, spectrum)

        def field() -> tuple[Array, Array]:
            potential, push = grid.interpolate(positions, corner, nodes)
            potential += np.float32(mean * charges.sum())
            potential -= charges  # The grid cannot leave out a point's own term, K(0) = 1.
            return potential, push

        return field
