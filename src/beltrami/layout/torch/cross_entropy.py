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
from beltrami.layout.torch.fields import Tensor, squared_norms, tiles


class DeviceCrossEntropy(Term):
    def __init__(self, term: CrossEntropy, device: Any) -> None:
        self._term, self._edges = term, DeviceEdges(term.edges, device)
        n = len(term.edges.degrees)
        self._random = torch.Generator(device).manual_seed(term.seed % 2**63)
        self._queue = torch.from_numpy(np.random.default_rng(term.seed).permutation(n)).to(device)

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
        # A sample is a shift along the shuffled points, so that its reads are one contiguous run.
        shifts = torch.randint(n, (n_samples,), generator=self._random, device=positions.device)
        pool = torch.cat([positions, degrees[None]]).index_select(1, self._queue).repeat(1, 2)
        for tile in tiles(n, d * n_samples, self._edges.size):
            runs = pool[:, tile.start :].unfold(1, tile.stop - tile.start, 1)
            others = runs[:, shifts]
            gaps = torch.sub(positions[:, None, tile], others[:d], out=others[:d])
            squares = squared_norms(gaps)
            powers = squares.pow(b)
            # 2b / falloff is the strength, and its constant factor is left for the end.
            falloff = torch.addcmul(squares.add_(SOFTENING), squares, powers, value=a, out=powers)
            gaps.div_(falloff).clamp_(-STRONGEST / (2 * b), STRONGEST / (2 * b))
            gaps.mul_(others[d].add_(degrees[tile]))
            gradient[:, tile].sub_(gaps.sum(1), alpha=2 * b * per_sample)
