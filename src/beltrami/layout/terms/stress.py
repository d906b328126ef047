"""Stress, Σ w (d − δ)² over pairs, and its gradient: d is a distance on the map, δ its target.

Positions are (dimensions × points), so that loops over points use vector instructions.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.multilevel import Level, hierarchy
from beltrami.solvers.products import Operator, as_block, empty_block

# Pairs in a tile: about a millisecond. All pairs are cut into a bounded number of tiles, since
# each needs a gradient of its own.
_TILE_PAIRS, _MOST_TILES = 500_000, 32
# Added to the Laplacian, so that rounding errors along a shift of the map are not blown up.
_SHIFT = 1e-9
# A single point's step of majorisation goes this much farther; any factor below 2 still descends.
_OVERSHOOT = 1.6
# It stops after so many steps, or at one this small against its root mean square target.
_PLACING_STEPS, _PLACING_TOL = 200, 1e-5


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
def _all_pairs(y: Array, targets: Array, counts: Array, start: int, stop: int, out: Array) -> float:
    n, stress = y.shape[1], 0.0
    pulls, point = np.empty(n), np.empty(len(y))
    for i in range(start, stop):
        for axis in range(len(y)):
            point[axis] = y[axis, i]
        at, count = i * (2 * n - i - 1) // 2, n - i - 1
        stress += counts[i] * _pull(
            point, y, i + 1, targets[at : at + count], counts[i + 1 :], pulls
        )
        for axis in range(len(y)):
            row, back, total = y[axis, i + 1 :], out[axis, i + 1 :], 0.0
            here, twice = point[axis], 2 * counts[i]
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
            for axis in range(len(y)):
                square += (y[axis, i] - y[axis, j]) ** 2
            length = math.sqrt(square)
            miss = length - targets[edge]
            stress += weights[edge] * miss * miss
            pull = 4 * weights[edge] * miss / max(length, 1e-100)
            for axis in range(len(y)):
                out[axis, i] += pull * (y[axis, i] - y[axis, j])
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
    """Every pair i < j, in SciPy's condensed order. It weighs counts[i] · counts[j]."""

    targets: Array
    counts: Array

    @classmethod
    def of(cls, cloud: Points, points: Array, counts: Array) -> Self:
        n = len(points)
        targets = np.empty(n * (n - 1) // 2)

        def measure(start: int, stop: int) -> None:
            block = cloud.between(points[start:stop], points[start:])
            later = np.arange(n - start) > np.arange(stop - start)[:, None]
            targets[start * (2 * n - start - 1) // 2 :][: later.sum()] = block[later]

        run_tiles(measure, n, min(256, cloud.tile), "Measuring distances")
        return cls(targets, counts)

    def step(self, gradient: Array) -> Array:
        """V⁺ gradient / 2, with V the Laplacian of the weights: how far SMACOF moves."""
        return np.asarray(gradient / (2 * self.counts * self.counts.sum()))

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([count * self.counts[i + 1 :] for i, count in enumerate(self.counts)])

    def lengths(self, y: Array) -> Array:
        return np.asarray(pdist(y.T))

    def stress(self, y: Array, targets: Array) -> tuple[float, Array]:
        """The stress and its gradient."""
        n, tiles = y.shape[1], min(_MOST_TILES, 1 + len(targets) // _TILE_PAIRS)
        bounds = (n * (1 - np.sqrt(np.linspace(1, 0, tiles + 1)))).astype(int).tolist()
        parts = np.zeros((tiles, *y.shape))

        def work(tile: int, _: int) -> float:
            return _all_pairs(y, targets, self.counts, bounds[tile], bounds[tile + 1], parts[tile])

        return sum(run_tiles(work, tiles, 1)), parts.sum(axis=0)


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

    def step(self, gradient: Array) -> Array:
        """About V⁺ gradient / 2. With it, a bend across the whole map is undone in a few steps."""
        block = as_block(gradient.T)
        solved = empty_block(*block.shape)
        self._multigrid.cycle(block, solved)
        return np.ascontiguousarray(solved[:, : len(gradient)].T)

    def lengths(self, y: Array) -> Array:
        return np.asarray(np.sqrt(sum((axis[self.owners] - axis[self.indices]) ** 2 for axis in y)))

    def stress(self, y: Array, targets: Array) -> tuple[float, Array]:
        """The stress and its gradient."""
        lists, out = (self.indptr, self.indices, self.weights, targets), np.zeros(y.shape)
        tile = 1 + _TILE_PAIRS // 4 * y.shape[1] // max(1, len(targets))
        return sum(
            run_tiles(lambda a, b: _listed_pairs(y, lists, a, b, out), y.shape[1], tile)
        ), out


Pairs: TypeAlias = AllPairs | ListedPairs
