"""densMAP's term: where the data is spread out, the map should be too.

On the map, point i has the local radius rᵢ = log(Σⱼ νᵢⱼ dᵢⱼ² / Σⱼ νᵢⱼ) over its edges, with UMAP's
ν = 1 / (1 + a d²ᵇ). Narayan, Berger and Cho, 2021.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.layout.edges import TILE, Edges
from beltrami.layout.objective import Term
from beltrami.layout.terms.cross_entropy import LEAST_SQUARE, odds
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.threads import run_tiles

# Added to a squared radius, so that points in one place have a logarithm (umap-learn's value).
_LEAST_RADIUS = 1e-8


@dataclass(eq=False)
class DensityCorrelation(Term):
    """1 − ρ, for the correlation ρ of the radii r with ``targets`` of mean 0 and variance 1.

    ``variance_shift`` is added to the variance of r, so that an even map feels a finite force.
    """

    edges: Edges
    targets: Array
    a: float
    b: float
    variance_shift: float

    def value(self, positions: Array) -> float:
        return 1 - self._correlation(np.log(self._squared_radii(positions)[0]))[0]

    def gradient(self, positions: Array, step: int) -> Array:
        squares, totals = self._squared_radii(positions)
        slopes = self._correlation(np.log(squares))[1]
        # With R = exp r, ∂rᵢ/∂d² = ν / Σν · ((1 − b (1 − ν)) / Rᵢ + b (1 − ν) / d²).
        flat = (slopes / totals).astype(np.float32)[:, None]
        over_radius = flat / squares[:, None]
        gradient = np.empty_like(positions)
        arguments = *self._walk(positions), flat, over_radius, gradient
        run_tiles(lambda start, stop: _gradient(*arguments, start, stop), len(positions), TILE)
        return gradient

    def _squared_radii(self, positions: Array) -> tuple[Array, Array]:
        """exp r, and Σ ν."""
        moments, totals = np.empty((2, len(positions), 1), np.float32)
        arguments = *self._walk(positions), moments, totals
        run_tiles(lambda start, stop: _sum_edges(*arguments, start, stop), len(positions), TILE)
        totals[totals == 0] = 1  # A point without edges.
        return (_LEAST_RADIUS + moments / totals)[:, 0], totals[:, 0]

    def _correlation(self, radii: Array) -> tuple[float, Array]:
        """ρ, and the slope of 1 − ρ by each radius."""
        centred = radii - radii.mean(dtype=np.float64)
        spread = np.sqrt(np.mean(centred**2) + self.variance_shift) or 1.0
        rho = float(np.mean(centred * self.targets) / spread)
        return rho, (rho * centred / spread - self.targets) / (len(radii) * spread)

    def _walk(self, positions: Array) -> tuple[Array, Array, int, Array, Any, float, float]:
        edges = self.edges
        graph = edges.starts, edges.words, edges.index_bits
        return *graph, positions, lanes.axes_of(positions), self.a, self.b


@inline
def _is_edge(words: Array, row: int, index_bits: int) -> Any:
    """1 for an edge, and 0 for padding."""
    return lanes.clip(lanes.high_bits(words, row, index_bits), 1.0)


@kernel
def _sum_edges(
    starts: Array,
    words: Array,
    index_bits: int,
    positions: Array,
    axes: tuple[int, ...],
    a: float,
    b: float,
    moments: Array,
    totals: Array,
    start: int,
    stop: int,
) -> None:
    mask = (1 << index_bits) - 1
    for i in range(start, stop):
        here = lanes.repeat(positions, i, axes)
        moment = total = lanes.zeros((0,))
        for row in range(starts[i], starts[i + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            near = _is_edge(words, row, index_bits) / (1.0 + odds(square, a, b))
            moment += near * square
            total += near
        lanes.store_sum(moments, i, moment)
        lanes.store_sum(totals, i, total)


@kernel
def _gradient(
    starts: Array,
    words: Array,
    index_bits: int,
    positions: Array,
    axes: tuple[int, ...],
    a: float,
    b: float,
    flat: Array,
    over_radius: Array,
    gradient: Array,
    start: int,
    stop: int,
) -> None:
    """An edge's length enters the radii of both its ends."""
    mask = (1 << index_bits) - 1
    for i in range(start, stop):
        here, total = lanes.repeat(positions, i, axes), lanes.zeros(axes)
        for row in range(starts[i], starts[i + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            against = odds(square, a, b)
            near = _is_edge(words, row, index_bits) / (1.0 + against)
            far = b * against * near
            first = over_radius[i, 0] + lanes.gather(over_radius, words, row, mask, (0,))
            second = flat[i, 0] + lanes.gather(flat, words, row, mask, (0,))
            total += gap * (near * (first * (1.0 - far) + second * far / square))
        lanes.store_sum(gradient, i, total * 2.0)
