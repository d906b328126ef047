"""The twin of ``terms.correlation.DistanceCorrelation``."""

from typing import Any

import torch

from beltrami.layout.objective import Term
from beltrami.layout.terms.correlation import LEAST_SQUARE, DistanceCorrelation
from beltrami.layout.torch.fields import Tensor, squared_norms, tile_size, tiles


class DeviceDistanceCorrelation(Term):
    def __init__(self, term: DistanceCorrelation, device: Any) -> None:
        self._term, self._size = term, tile_size(device)
        self._landmarks = torch.from_numpy(term.landmarks).long().to(device)
        self._targets = torch.from_numpy(term.targets).to(device)

    def value(self, positions: Tensor) -> Tensor:
        return 1 - self._term.statistics(self._sums(positions.T)[2])[2]

    def gradient(self, positions: Tensor, step: int) -> Tensor:
        directions, weighted, totals = self._sums(positions.T)
        return self._term.combined(positions, self._landmarks, directions.T, weighted.T, totals)

    def _sums(self, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each point's Σⱼ uᵢⱼ and Σⱼ Dᵢⱼ uᵢⱼ, and the totals of d, d² and d D."""
        (d, n), places = positions.shape, positions[:, self._landmarks]
        directions, weighted = torch.empty_like(positions), torch.empty_like(positions)
        totals = positions.new_zeros(3, dtype=torch.float64)
        for tile in tiles(n, d * len(self._landmarks), self._size):
            gaps, targets = positions[:, tile, None] - places[:, None], self._targets[tile]
            squares = squared_norms(gaps, LEAST_SQUARE)
            lengths = squares.sqrt()
            totals += torch.stack([lengths.sum(), squares.sum(), (lengths * targets).sum()])
            directions[:, tile] = gaps.div_(lengths).sum(2)
            weighted[:, tile] = gaps.mul_(targets).sum(2)
        return directions, weighted, totals
