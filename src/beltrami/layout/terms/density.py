"""densMAP's term: where the data is spread out, the map should be too.

On the map, point i has the local radius rᵢ = log(Σⱼ νᵢⱼ dᵢⱼ² / Σⱼ νᵢⱼ) over its edges, with UMAP's
ν = 1 / (1 + a d²ᵇ). Narayan, Berger and Cho, 2021.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.layout.edges import Edges, Packed
from beltrami.layout.objective import Term
from beltrami.layout.terms.cross_entropy import LEAST_SQUARE, odds
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd import lanes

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
        self._walk(_gradient, positions, flat, over_radius, gradient)
        return gradient

    def _squared_radii(self, positions: Array) -> tuple[Array, Array]:
        """exp r, and Σ ν."""
        moments, totals = np.empty((2, len(positions), 1), np.float32)
        self._walk(_sum_edges, positions, moments, totals)
        totals[totals == 0] = 1  # A point without edges.
        return (_LEAST_RADIUS + moments / totals)[:, 0], totals[:, 0]

    def _correlation(self, radii: Array) -> tuple[float, Array]:
        """ρ, and the slope of 1 − ρ by each radius."""
        centred = radii - radii.mean(dtype=np.float64)
        spread = np.sqrt(np.mean(centred**2) + self.variance_shift) or 1.0
        rho = float(np.mean(centred * self.targets) / spread)
        return rho, (rho * centred / spread - self.targets) / (len(radii) * spread)

    def _walk(self, walk: Callable[..., None], positions: Array, *arrays: Array) -> None:
        self.edges.run(walk, positions, lanes.axes_of(positions), self.a, self.b, *arrays)


@inline
def _is_edge(words: Array, row: int, index_bits: int) -> Any:
    """1 for an edge, and 0 for padding."""
    return lanes.clip(lanes.high_bits(words, row, index_bits), 1.0)


@kernel
def _sum_edges(
    edges: Packed,
    positions: Array,
    axes: tuple[int, ...],
    a: float,
    b: float,
    moments: Array,
    totals: Array,
    start: int,
    stop: int,
) -> None:
    owners, starts, words, _, index_bits = edges
    mask = (1 << index_bits) - 1
    for part in range(start, stop):
        here = lanes.gather(positions, owners, part, mask, axes)
        moment = total = lanes.zeros((0,))
        for row in range(starts[part], starts[part + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            near = _is_edge(words, row, index_bits) / (1.0 + odds(square, a, b))
            moment += near * square
            total += near
        lanes.scatter(moments, owners, part, moment)
        lanes.scatter(totals, owners, part, total)


@kernel
def _gradient(
    edges: Packed,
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
    owners, starts, words, _, index_bits = edges
    mask = (1 << index_bits) - 1
    for part in range(start, stop):
        here, total = lanes.gather(positions, owners, part, mask, axes), lanes.zeros(axes)
        own_first = lanes.gather(over_radius, owners, part, mask, (0,))
        own_second = lanes.gather(flat, owners, part, mask, (0,))
        for row in range(starts[part], starts[part + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + LEAST_SQUARE
            against = odds(square, a, b)
            near = _is_edge(words, row, index_bits) / (1.0 + against)
            far = b * against * near
            first = own_first + lanes.gather(over_radius, words, row, mask, (0,))
            second = own_second + lanes.gather(flat, words, row, mask, (0,))
            total += gap * (near * (first * (1.0 - far) + second * far / square))
        lanes.scatter(gradient, owners, part, total * 2.0)
