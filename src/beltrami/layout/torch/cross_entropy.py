"""The twin of ``terms.cross_entropy.CrossEntropy``. Its negative samples are its own."""

import math
from typing import Any

import numpy as np
import torch

from beltrami.layout.objective import Term
from beltrami.layout.terms.cross_entropy import (
    LEAST_SQUARE,
    SAMPLES,
    SOFTENING,
    STRONGEST,
    CrossEntropy,
)
from beltrami.layout.torch.edges import DeviceEdges
from beltrami.layout.torch.fields import Tensor, tiles


class DeviceCrossEntropy(Term):
    def __init__(self, term: CrossEntropy, device: Any) -> None:
        self._term, self._edges = term, DeviceEdges(term.edges, device)
        n = len(term.edges.degrees)
        self._random = torch.Generator(device).manual_seed(term.seed % 2**63)
        self._queue = torch.from_numpy(np.random.default_rng(term.seed).permutation(n)).to(device)
        self._numbers = torch.arange(n, device=device)

    def gradient(self, positions: Tensor, step: int) -> Tensor:
        gradient = self._edges.pull(positions.T, self._stiffness).mul_(4 * self._term.b)
        self._repel(positions.T, self._term.share(step), gradient)
        return gradient.T

    def _stiffness(self, squares: Tensor) -> Tensor:
        """a d²ᵇ / (d² (1 + a d²ᵇ)), from d²."""
        squares += LEAST_SQUARE
        powers = squares.pow(1 - self._term.b)
        return torch.add(squares, powers, alpha=1 / self._term.a).reciprocal_()

    def _repel(self, positions: Tensor, share: float, gradient: Tensor) -> None:
        """Add the sampled repulsion to the (d, n) ``gradient``."""
        a, b, degrees, (d, n) = self._term.a, self._term.b, self._edges.degrees, positions.shape
        n_samples = math.ceil(share * SAMPLES)
        per_sample = share * self._term.repulsion / (2 * n_samples)
        # A sample is a shift along the shuffled points, so that neighbouring reads are adjacent.
        shifts = torch.randint(n, (n_samples, 1), generator=self._random, device=positions.device)
        pool = torch.cat([positions, degrees[None]]).index_select(1, self._queue).repeat(1, 2)
        for tile in tiles(n, (d + 1) * n_samples, self._edges.size):
            index = (shifts + self._numbers[tile]).view(-1)
            others = pool.index_select(1, index).view(d + 1, n_samples, -1)
            gaps = positions[:, None, tile] - others[:d]
            squares = gaps.square().sum(0)
            falloff = squares.pow(b).mul_(a / (2 * b)).add_(1 / (2 * b)).mul_(squares + SOFTENING)
            gaps.div_(falloff).clamp_(-STRONGEST, STRONGEST).mul_(others[d] + degrees[tile])
            gradient[:, tile].sub_(gaps.sum(1), alpha=per_sample)
