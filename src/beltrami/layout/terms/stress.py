"""Stress, Σ w (d − δ)² over pairs, and its gradient: d is a distance on the map, δ its target.

The loops over all pairs take positions as (d, n), so that they can use vector instructions.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist

from beltrami.layout.objective import Term
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.multilevel import Level, hierarchy
from beltrami.solvers.products import Operator, as_block, block_like

# Pairs in a tile: about a millisecond.
_TILE_PAIRS = 500_000
# All pairs are cut into at most this many tiles, since each needs a gradient of its own.
_MOST_TILES = 32
# Added to the Laplacian, so that rounding errors along a shift of the map are not blown up.
_SHIFT = 1e-9
# A single point's step of majorisation goes this much farther; any factor below 2 still descends.
_OVERSHOOT = 1.6
# It stops at a step this small against its root mean square target.
_PLACING_TOL = 1e-5
# Or after this many steps, which bounds the time of a row in a flat valley.
_PLACING_STEPS = 200


@inline
def _pull(
    point: Array, others: Array, low: int, targets: Array, weights: Array, out: Array
) -> float:
    """Set out = w (1 − δ/d) for the ``others`` from ``low`` on, and return their stress."""
    count, stress = len(targets), 0.0
    for j in range(count):
        out[j] = 0.0
    for axis in range(len(point)):
        row, here = others[axis, low:], point[axis]
        for j in range(count):
            out[j] += (here - row[j]) ** 2
    for j in range(count):
        length = math.sqrt(out[j])
        miss = length - targets[j]
        stress += weights[j] * miss * miss
        out[j] = weights[j] * miss / max(length, 1e-100)
    return stress


@kernel
def _all_pairs(y: Array, targets: Array, mass: Array, start: int, stop: int, out: Array) -> float:
    n, stress = y.shape[1], 0.0
    pulls, point = np.empty(n), np.empty(len(y))
    for i in range(start, stop):
        for axis in range(len(y)):
            point[axis] = y[axis, i]
        at, count = i * (2 * n - i - 1) // 2, n - i - 1
        stress += mass[i] * _pull(point, y, i + 1, targets[at : at + count], mass[i + 1 :], pulls)
        for axis in range(len(y)):
            row, back, total = y[axis, i + 1 :], out[axis, i + 1 :], 0.0
            here, twice = point[axis], 2 * mass[i]
            for j in range(count):
                force = twice * pulls[j] * (here - row[j])
                back[j] -= force
                total += force
            out[axis, i] += total
    return stress


@kernel
def _listed_pairs(
    y: Array, lists: tuple[Array, Array, Array, Array], start: int, stop: int, out: Array
) -> float:
    indptr, indices, weights, targets = lists
    stress = 0.0
    for i in range(start, stop):
        for edge in range(indptr[i], indptr[i + 1]):
            j, square = np.uint32(indices[edge]), 0.0
            for axis in range(y.shape[1]):
                square += (y[i, axis] - y[j, axis]) ** 2
            length = math.sqrt(square)
            miss = length - targets[edge]
            stress += weights[edge] * miss * miss
            pull = 4 * weights[edge] * miss / max(length, 1e-100)
            for axis in range(y.shape[1]):
                out[i, axis] += pull * (y[i, axis] - y[j, axis])
    return stress


@kernel
def _place(anchors: Array, targets: Array, weights: Array, points: Array, stresses: Array) -> None:
    pulls = np.empty(anchors.shape[1])
    for i in range(len(points)):
        point, total, size = points[i], 0.0, 0.0
        for j in range(len(pulls)):
            total += weights[i, j]
            size += weights[i, j] * targets[i, j] ** 2
        for _ in range(_PLACING_STEPS):
            stresses[i], moved = _pull(point, anchors, 0, targets[i], weights[i], pulls), 0.0
            for axis in range(len(point)):
                row, here, force = anchors[axis], point[axis], 0.0
                for j in range(len(pulls)):
                    force += pulls[j] * (here - row[j])
                point[axis] -= _OVERSHOOT * force / total
                moved += force * force
            if moved <= _PLACING_TOL**2 * size * total:
                break


def place(anchors: Array, weights: Array, targets: Array) -> tuple[Array, Array]:
    """For each row of ``targets``, the point of least stress to the fixed (m, d) ``anchors``.

    Infinite targets are left out. Each point starts at its nearest anchor. Also returns the stress.
    """
    known = np.isfinite(targets)
    points, stresses = anchors[targets.argmin(axis=1)], np.zeros(len(targets))
    targets = np.ascontiguousarray(np.where(known, targets, 0))
    _place(anchors.T.copy(), targets, np.ascontiguousarray(known * weights), points, stresses)
    return points, stresses


@dataclass(frozen=True)
class AllPairs:
    """Every pair i < j, in SciPy's condensed order. It weighs mass[i] · mass[j]."""

    targets: Array
    mass: Array

    @classmethod
    def of(cls, cloud: Points, points: Array, mass: Array) -> Self:
        n = len(points)
        targets = np.empty(n * (n - 1) // 2)

        def measure(start: int, stop: int) -> None:
            block = cloud.between(points[start:stop], points[start:])
            later = np.arange(n - start) > np.arange(stop - start)[:, None]
            targets[start * (2 * n - start - 1) // 2 :][: later.sum()] = block[later]

        run_tiles(measure, n, min(256, cloud.tile), "Measuring distances")
        return cls(targets, mass)

    def precondition(self, gradient: Array) -> Array:
        """V⁺ gradient / 2, with V the Laplacian of the weights: how far SMACOF moves."""
        return np.asarray(gradient / (2 * self.mass * self.mass.sum())[:, None])

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([own * self.mass[i + 1 :] for i, own in enumerate(self.mass)])

    def lengths(self, positions: Array) -> Array:
        return np.asarray(pdist(positions))

    def stress(self, positions: Array, targets: Array) -> tuple[float, Array]:
        """The stress and its gradient."""
        y, n = np.array(positions.T, np.float64, order="C"), len(positions)
        tiles = min(_MOST_TILES, 1 + len(targets) // _TILE_PAIRS)
        # Early points have more later ones, so tiles with equal work start short.
        bounds = (n * (1 - np.sqrt(np.linspace(1, 0, tiles + 1)))).astype(int).tolist()
        parts = np.zeros((tiles, *y.shape))

        def work(tile: int, _: int) -> float:
            return _all_pairs(y, targets, self.mass, bounds[tile], bounds[tile + 1], parts[tile])

        stress = sum(run_tiles(work, tiles, 1))
        return stress, np.array(parts.sum(axis=0).T, positions.dtype, order="C")


@dataclass(frozen=True)
class ListedPairs:
    """The pairs of a symmetric CSR matrix. Each is there twice, with half its weight each time."""

    targets: Array
    weights: Array
    indptr: Array
    indices: Array

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    @cached_property
    def _multigrid(self) -> Level:
        n = len(self.indptr) - 1
        weights = sp.csr_array((4 * self.weights, self.indices, self.indptr), (n, n))
        degrees = np.bincount(self.owners, weights.data, n)
        return hierarchy(Operator.of(sp.diags_array(degrees) - weights), 2 * degrees, _SHIFT)

    def precondition(self, gradient: Array) -> Array:
        """About V⁺ gradient / 2. With it, a bend across the whole map is undone in a few steps."""
        block = as_block(gradient)
        solved = block_like(block)
        self._multigrid.cycle(block, solved)
        return np.ascontiguousarray(solved[:, : gradient.shape[1]])

    def lengths(self, positions: Array) -> Array:
        axes = np.ascontiguousarray(positions.T)
        squares = sum((axis[self.owners] - axis[self.indices]) ** 2 for axis in axes)
        return np.asarray(np.sqrt(squares))

    def stress(self, positions: Array, targets: Array) -> tuple[float, Array]:
        """The stress and its gradient."""
        n, gradient = len(positions), np.zeros_like(positions)
        lists = self.indptr, self.indices, self.weights, targets
        # A listed pair costs about four times what one in a run of all pairs does.
        tile = 1 + _TILE_PAIRS // 4 * n // max(1, len(targets))
        parts = run_tiles(lambda a, b: _listed_pairs(positions, lists, a, b, gradient), n, tile)
        return sum(parts), gradient


Pairs: TypeAlias = AllPairs | ListedPairs


@dataclass(eq=False)
class Stress(Term):
    """Σ w (‖yᵢ − yⱼ‖ − δ)² over the ``pairs``."""

    pairs: Pairs

    def targets(self, positions: Array) -> Array:
        """The δ of each pair."""
        return self.pairs.targets

    def value_and_gradient(self, positions: Array, step: int) -> tuple[float, Array]:
        return self.pairs.stress(positions, self.targets(positions))

    def value(self, positions: Array) -> float:
        return self.value_and_gradient(positions, 0)[0]

    def gradient(self, positions: Array, step: int) -> Array:
        return self.value_and_gradient(positions, step)[1]
