"""UMAP's objective as its negative sampling really weighs it, and the gradient.

With ν(d) = 1 / (1 + a d²ᵇ), weights w, degrees kᵢ = Σⱼ wᵢⱼ and n points, the objective is

    −Σᵢⱼ wᵢⱼ log νᵢⱼ − Σᵢⱼ repulsion · (kᵢ + kⱼ) / 4n · log(1 − νᵢⱼ)

(Damrich and Hamprecht, 2021). The first sum is taken in full and the second from a sample.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from beltrami.layout.edges import AHEAD, ROW_BYTES, Edges, Packed
from beltrami.layout.objective import Term
from beltrami.layout.schedules import Schedule
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.simd.prefetch import prefetch

# Each step's negative samples come from a pool of this many points, which stays in the cache.
_POOL = 8192
#: Negative samples for each point and step, at full repulsion.
SAMPLES = 48
#: Added to d² in the repulsion, against its pole at d = 0 (umap-learn's value).
SOFTENING = 1e-3
#: The cap on one sample's push along an axis (umap-learn's value).
STRONGEST = 4.0
#: Added to d² in the attraction, so that points in one place do not divide zero by zero.
LEAST_SQUARE = 1e-12


@dataclass(eq=False)
class CrossEntropy(Term):
    """Both sums in one term, since one pass over the points serves both.

    ``repulsion`` is umap-learn's negative_sample_rate × repulsion_strength. A step applies
    ``share(step)`` of it, which is above zero, and draws that share of the samples.
    """

    edges: Edges
    a: float
    b: float
    repulsion: float
    share: Schedule
    seed: int

    @cached_property
    def _queue(self) -> Array:
        """The points in a random order, repeated far enough for a pool to start anywhere."""
        n = len(self.edges.degrees)
        return np.resize(np.random.default_rng(self.seed).permutation(n), n + min(n, _POOL))

    @cached_property
    def _slots(self) -> Array:
        """A pool's places in the queue. Its start is repeated, so a draw may begin anywhere."""
        size = min(len(self.edges.degrees), _POOL)
        return np.arange(size + SAMPLES) % size

    def gradient(self, positions: Array, step: int) -> Array:
        """An estimate, whose samples depend only on the seed, the step and the slice of points."""
        share = self.share(step)
        n, degrees = len(positions), self.edges.degrees
        first, salt = np.random.default_rng([self.seed, step]).integers([n, 2**62])
        chosen = self._queue[first:].take(self._slots)
        pool = positions.take(chosen, axis=0), degrees.take(chosen)[:, None].copy()
        gradient = np.empty_like(positions)
        points = degrees, positions, lanes.axes_of(positions)
        samples = pool, int(salt), math.ceil(share * SAMPLES)
        forces = self.a, self.b, float(share * self.repulsion)
        self.edges.run(_gradient, *points, *samples, *forces, gradient)
        return gradient


@inline
def _draw(counter: int, size: int) -> int:
    """A number in ``range(size)``, from a multiply-and-shift hash of the counter."""
    mixed = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64((mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)))


@inline
def odds(square: Any, a: float, b: float) -> Any:
    """a d²ᵇ, from d²."""
    return a * lanes.exp2(b * lanes.log2(square))


@kernel
def _gradient(
    edges: Packed,
    degrees: Array,
    positions: Array,
    axes: tuple[int, ...],
    pool: tuple[Array, Array],
    salt: int,
    draws: int,
    a: float,
    b: float,
    repulsion: float,
    gradient: Array,
    start: int,
    stop: int,
) -> None:
    owners, starts, words, units, index_bits = edges
    mask = (1 << index_bits) - 1
    places, masses = pool
    for part in range(start, stop):
        here = lanes.gather(positions, owners, part, mask, axes)
        degree = lanes.gather(degrees, owners, part, mask, (0,))
        pull = push = lanes.zeros(axes)
        for row in range(starts[part], starts[part + 1]):
            prefetch(words, row * ROW_BYTES + AHEAD)
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            against = odds(square, a, b)
            pull += gap * (
                lanes.high_bits(words, row, index_bits) * against / (square * (1.0 + against))
            )
        first = _draw(salt + part, min(len(degrees), _POOL))
        for j in range(first, first + draws):
            gap = here - lanes.repeat(places, j, axes)
            square = lanes.squared_norm(gap)
            force = gap * (2 * b / ((SOFTENING + square) * (1.0 + odds(square, a, b))))
            push += lanes.clip(force, STRONGEST) * (degree + lanes.repeat(masses, j, (0,)))
        pull = pull * (4 * b * lanes.load(units, part * WIDTH, (0,)))
        lanes.scatter(gradient, owners, part, pull - push * (repulsion / (2 * draws)))
