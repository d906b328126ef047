"""Holds a map's large shapes: its distances should rise in step with those of the data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from beltrami.layout.edges import AHEAD
from beltrami.layout.objective import Pending, Term
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import run_together

# Points in a job, whose sums are kept apart so that any number of threads adds them alike.
_TILE = 4096
#: Added to d², so that a landmark has a direction to itself.
LEAST_SQUARE = 1e-12


@dataclass(eq=False)
class DistanceCorrelation(Term):
    """1 − ρ, for the correlation ρ = mean(dᵢⱼ Dᵢⱼ) / s of the map's distances d with targets D.

    The pairs are each point i with each of the m ``landmarks`` j, and m is a multiple of ``WIDTH``.
    ``targets`` is (n, m) float32, with mean 0 and variance 1. s² is the variance of d plus
    ``least_spread``², which keeps the force finite on a map that is still small.

    The landmarks are a sample of all the points, so the gradient is an estimate of that over all
    pairs: 2 / (n m s) Σⱼ (ρ (dᵢⱼ − mean d) / s − Dᵢⱼ) (yᵢ − yⱼ) / dᵢⱼ. Neighbours have the same
    landmarks and so feel nearly the same force, which moves them without parting them.
    """

    landmarks: Array
    targets: Array
    least_spread: float

    def value(self, positions: Array) -> float:
        jobs, (_, _, moments) = self._sums(positions)
        run_together(*jobs)
        return float(1 - self.statistics(moments.sum(axis=(0, 2), dtype=np.float64))[2])

    def gradient(self, positions: Array, step: int) -> Pending:
        jobs, (directions, weighted, moments) = self._sums(positions)

        def finish() -> Array:
            totals = moments.sum(axis=(0, 2), dtype=np.float64).tolist()
            gradient: Array = self.combined(positions, self.landmarks, directions, weighted, totals)
            return gradient

        return Pending(jobs, finish)

    def statistics(self, totals: Any) -> tuple[Any, Any, Any]:
        """The mean of d, s and ρ, from Σ d, Σ d² and Σ d D."""
        mean, square, product = (total / self.targets.size for total in totals)
        spread = abs(square - mean * mean + self.least_spread**2) ** 0.5
        return mean, spread, product / spread

    def combined(
        self, positions: Any, landmarks: Any, directions: Any, weighted: Any, totals: Any
    ) -> Any:
        """The gradient, from each point's Σⱼ uᵢⱼ and Σⱼ Dᵢⱼ uᵢⱼ over unit vectors u."""
        mean, spread, rho = self.statistics(totals)
        gaps = len(landmarks) * positions - positions[landmarks].sum(0)
        pull = (gaps - mean * directions) * (rho / spread) - weighted
        return pull * (2 / (self.targets.size * spread))

    def _sums(self, positions: Array) -> tuple[list[Any], tuple[Array, Array, Array]]:
        """Jobs, and the arrays that they fill: two sums for each point, and three for each tile."""
        n, starts = len(positions), range(0, len(positions), _TILE)
        directions, weighted = np.empty_like(positions), np.empty_like(positions)
        moments = np.empty((len(starts), 3, 1), np.float32)
        places = np.ascontiguousarray(positions[self.landmarks].T)
        given = positions, lanes.axes_of(positions), places, self.targets
        jobs = [
            partial(_sum_pairs, *given, directions, weighted, own, start, min(start + _TILE, n))
            for start, own in zip(starts, moments, strict=True)
        ]
        return jobs, (directions, weighted, moments)


@kernel
def _sum_pairs(
    positions: Array,
    axes: tuple[int, ...],
    places: Array,
    targets: Array,
    directions: Array,
    weighted: Array,
    moments: Array,
    start: int,
    stop: int,
) -> None:
    m = targets.shape[1]
    lengths = squares = products = lanes.zeros((0,))
    for i in range(start, stop):
        here = lanes.repeat(positions, i, axes)
        plain = by_target = lanes.zeros(axes)
        for j in range(0, m, WIDTH):
            gap = here - lanes.load(places, j, axes)
            target = lanes.load(targets, i * m + j, (0,))
            prefetch(targets, (i * m + j) * targets.itemsize + AHEAD)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            length = lanes.sqrt(square)
            unit = gap * (1.0 / length)
            plain += unit
            by_target += unit * target
            lengths += length
            squares += square
            products += length * target
        lanes.store_sum(directions, i, plain)
        lanes.store_sum(weighted, i, by_target)
    lanes.store_sum(moments, 0, lengths)
    lanes.store_sum(moments, 1, squares)
    lanes.store_sum(moments, 2, products)
