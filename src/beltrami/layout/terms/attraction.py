"""The pull of each point's neighbours in SNE and t-SNE."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from beltrami.layout.edges import TILE, Edges
from beltrami.layout.objective import Pending, Term
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.threads import run_tiles, worker_count

# Each job is a turn at Python's lock, so a thread gets just enough to even out the load.
_JOBS_A_THREAD = 3


@dataclass(eq=False)
class Attraction(Term):
    """Σᵢⱼ pᵢⱼ log(pᵢⱼ / wᵢⱼ): what is left of KL(P ‖ Q) without the normalisation of Q.

    ``edges`` holds the symmetric P, and ``entropy`` is −Σ p log p. With a ``heavy`` tail,
    wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²) and the gradient is 4 Σⱼ pᵢⱼ wᵢⱼ (yᵢ − yⱼ). Without one,
    wᵢⱼ = exp(−‖yᵢ − yⱼ‖²) and the gradient is that of springs, 4 Σⱼ pᵢⱼ (yᵢ − yⱼ).
    """

    edges: Edges
    entropy: float
    heavy: bool

    def value(self, positions: Array) -> float:
        return tension(self.edges, positions, self.heavy) - self.entropy

    def gradient(self, positions: Array, step: int) -> Pending:
        n, pull = len(positions), np.empty_like(positions)
        tile = partial(attract, self.edges, positions, float(self.heavy), pull)
        # A point's sum is the same in a tile of any size.
        size = max(TILE, -(-n // (_JOBS_A_THREAD * worker_count())))
        jobs = [partial(tile, start, min(start + size, n)) for start in range(0, n, size)]
        return Pending(jobs, lambda: np.multiply(pull, 4, out=pull))


def attract(
    edges: Edges, positions: Array, tail: float, pull: Array, start: int, stop: int
) -> None:
    """pullᵢ = Σⱼ pᵢⱼ (yᵢ − yⱼ) / (1 + tail ‖yᵢ − yⱼ‖²) for a range of points.

    ``tail`` is 1 for t-SNE, and 0 for the plain springs of SNE.
    """
    _attract(*edges.packed, positions, lanes.axes_of(positions), tail, pull, start, stop)


@kernel
def _attract(
    starts: Array,
    words: Array,
    units: Array,
    index_bits: int,
    positions: Array,
    axes: tuple[int, ...],
    tail: float,
    pull: Array,
    start: int,
    stop: int,
) -> None:
    mask = (1 << index_bits) - 1
    for i in range(start, stop):
        here, total = lanes.repeat(positions, i, axes), lanes.zeros(axes)
        for row in range(starts[i], starts[i + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            weight = lanes.high_bits(words, row, index_bits)
            total += gap * (weight / (1.0 + tail * lanes.squared_norm(gap)))
        lanes.store_sum(pull, i, total * units[i])


def tension(edges: Edges, positions: Array, heavy: bool) -> float:
    """Σ pᵢⱼ log(1 + ‖yᵢ − yⱼ‖²) if the tail is ``heavy``, else Σ pᵢⱼ ‖yᵢ − yⱼ‖²."""
    n = len(positions)
    axes, energy = lanes.axes_of(positions), np.empty((n, 1), np.float32)
    run_tiles(lambda a, b: _tension(*edges.packed, positions, axes, heavy, energy, a, b), n, TILE)
    return float(energy.sum(dtype=np.float64)) * (math.log(2) if heavy else 1)


@kernel
def _tension(
    starts: Array,
    words: Array,
    units: Array,
    index_bits: int,
    positions: Array,
    axes: tuple[int, ...],
    heavy: bool,
    energy: Array,
    start: int,
    stop: int,
) -> None:
    mask = (1 << index_bits) - 1
    for i in range(start, stop):
        here, total = lanes.repeat(positions, i, axes), lanes.zeros((0,))
        for row in range(starts[i], starts[i + 1]):
            square = lanes.squared_norm(here - lanes.gather(positions, words, row, mask, axes))
            cost = lanes.log2(1.0 + square) if heavy else square
            total += cost * lanes.high_bits(words, row, index_bits)
        lanes.store_sum(energy, i, total * units[i])
