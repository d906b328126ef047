"""UMAP's objective as its negative sampling really weighs it, and the gradient.

With ν(d) = 1 / (1 + a d²ᵇ), weights w, degrees kᵢ = Σⱼ wᵢⱼ and n points, the objective is

    −Σᵢⱼ wᵢⱼ log νᵢⱼ − Σᵢⱼ repulsion · (kᵢ + kⱼ) / 4n · log(1 − νᵢⱼ)

(Damrich and Hamprecht, 2021). The first sum is taken in full and the second from a sample.
"""

from typing import Any

import numpy as np

from beltrami.layout import lanes
from beltrami.layout.edges import TILE, Edges
from beltrami.layout.lanes import WIDTH
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.kernels import inline, kernel
from beltrami.runtime.threads import run_tiles

# Each step's negative samples come from a pool of this many points, which stays in the cache.
_POOL = 16384
# Rows of WIDTH negative samples for each point and step.
_DRAWS = 3
# umap-learn's guards against the repulsion's pole at d = 0: added to d², and a cap on a force.
_SOFTENING, _STRONGEST = 1e-3, 4.0


class CrossEntropy:
    """Estimates the gradient. The samples depend only on the seed, the step and the point."""

    def __init__(self, graph: Sparse, a: float, b: float, seed: int) -> None:
        self.edges, self.a, self.b = Edges.pack(graph), a, b
        self._degrees = np.asarray(graph.sum(axis=1), np.float32)
        self._random = np.random.default_rng(seed)
        self._queue = self._random.permutation(graph.shape[0])

    def gradient(self, positions: Array, repulsion: float) -> Array:
        """``repulsion`` is umap-learn's negative_sample_rate × repulsion_strength."""
        n, d = positions.shape
        size = min(n, _POOL)
        first, salt = self._random.integers([n, 2**62])
        # The pool's start is repeated at its end, so that a draw may begin anywhere.
        chosen = self._queue.take(first + np.arange(size + WIDTH) % size, mode="wrap")
        pool = np.empty((d + 1, len(chosen)), np.float32)
        pool[:d], pool[d] = positions.take(chosen, axis=0).T, self._degrees.take(chosen)
        edges, gradient = self.edges, np.empty_like(positions)
        arguments = (
            *(edges.starts, edges.words, edges.units, edges.index_bits, self._degrees),
            *(positions, lanes.axes_of(positions), pool, int(salt), _DRAWS),
            *(self.a, self.b, float(repulsion), gradient),
        )
        run_tiles(lambda start, stop: _gradient(*arguments, start, stop), n, TILE)
        return gradient


@inline
def _draw(counter: int, size: int) -> int:
    """A number in ``range(size)``, from a multiply-and-shift hash of the counter."""
    mixed = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64((mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)))


@inline
def _odds(square: Any, a: float, b: float) -> Any:
    """a d²ᵇ, from d²."""
    return a * lanes.exp2(b * lanes.log2(square))


@kernel
def _gradient(
    starts: Array,
    words: Array,
    units: Array,
    index_bits: int,
    degrees: Array,
    positions: Array,
    axes: tuple[int, ...],
    pool: Array,
    salt: int,
    draws: int,
    a: float,
    b: float,
    repulsion: float,
    gradient: Array,
    start: int,
    stop: int,
) -> None:
    mask = (1 << index_bits) - 1
    last_row = len(axes) * pool.shape[1]
    per_sample = repulsion / (2 * draws * WIDTH)
    for i in range(start, stop):
        here = lanes.repeat(positions, i, axes)
        pull = push = lanes.zeros(axes)
        for row in range(starts[i], starts[i + 1]):
            gap = here - lanes.gather(positions, words, row, mask, axes)
            square = lanes.squared_norm(gap) + 1e-12
            odds = _odds(square, a, b)
            pull += gap * (lanes.high_bits(words, row, index_bits) * odds / (square * (1.0 + odds)))
        for draw in range(draws):
            j = _draw(salt + i * draws + draw, pool.shape[1] - WIDTH)
            gap = here - lanes.load(pool, j, axes)
            square = lanes.squared_norm(gap)
            force = gap * (2 * b / ((_SOFTENING + square) * (1.0 + _odds(square, a, b))))
            push += lanes.clip(force, _STRONGEST) * (
                degrees[i] + lanes.load(pool, last_row + j, (0,))
            )
        lanes.store_sum(gradient, i, pull * (4 * b * units[i]) - push * per_sample)
