"""The pull of each point's neighbours in SNE and t-SNE."""

import math
from dataclasses import dataclass

import numpy as np

from beltrami.layout.edges import AHEAD, ROW_BYTES, Edges, Packed
from beltrami.layout.objective import Pending, Term
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd import lanes
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.simd.prefetch import prefetch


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
        pull, axes = np.empty_like(positions), lanes.axes_of(positions)
        jobs = self.edges.jobs(_attract, positions, axes, float(self.heavy), 4.0, pull)
        return Pending(jobs, lambda: pull)


def spring_pull(edges: Edges, positions: Array) -> Array:
    """Σⱼ pᵢⱼ (yᵢ − yⱼ), which is Ly for the Laplacian L."""
    pull = np.empty_like(positions)
    edges.run(_attract, positions, lanes.axes_of(positions), 0.0, 1.0, pull)
    return pull


@kernel
def _attract(
    edges: Packed,
    positions: Array,
    axes: tuple[int, ...],
    tail: float,
    factor: float,
    pull: Array,
    start: int,
    stop: int,
) -> None:
    """pullᵢ = factor Σⱼ pᵢⱼ (yᵢ − yⱼ) / (1 + tail ‖yᵢ − yⱼ‖²)."""
    owners, starts, words, units, index_bits = edges
    mask = (1 << index_bits) - 1
    for part in range(start, stop):
        here, total = lanes.gather(positions, owners, part, mask, axes), lanes.zeros(axes)
        for row in range(starts[part], starts[part + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            prefetch(words, row * ROW_BYTES + AHEAD)
            weight = lanes.high_bits(words, row, index_bits)
            total += gap * (weight / (1.0 + tail * lanes.squared_norm(gap)))
        lanes.scatter(pull, owners, part, total * (factor * lanes.load(units, part * WIDTH, (0,))))


def tension(edges: Edges, positions: Array, heavy: bool) -> float:
    """Σ pᵢⱼ log(1 + ‖yᵢ − yⱼ‖²) if the tail is ``heavy``, else Σ pᵢⱼ ‖yᵢ − yⱼ‖²."""
    energy = np.empty((len(positions), 1), np.float32)
    edges.run(_tension, positions, lanes.axes_of(positions), heavy, energy)
    return float(energy.sum(dtype=np.float64)) * (math.log(2) if heavy else 1)


@kernel
def _tension(
    edges: Packed,
    positions: Array,
    axes: tuple[int, ...],
    heavy: bool,
    energy: Array,
    start: int,
    stop: int,
) -> None:
    owners, starts, words, units, index_bits = edges
    mask = (1 << index_bits) - 1
    for part in range(start, stop):
        here, total = lanes.gather(positions, owners, part, mask, axes), lanes.zeros((0,))
        for row in range(starts[part], starts[part + 1]):
            square = lanes.squared_norm(here - lanes.gather(positions, words, row, mask, axes))
            cost = lanes.log2(1.0 + square) if heavy else square
            total += cost * lanes.high_bits(words, row, index_bits)
        lanes.scatter(energy, owners, part, total * lanes.load(units, part * WIDTH, (0,)))
