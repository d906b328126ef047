"""A graph's edges on a PyTorch device, and sums along them. Positions here are (d, n)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from beltrami.layout.edges import Edges
from beltrami.layout.torch.fields import Tensor, free_bytes, tile_size, tiles

# A point's pull is summed as integers, which add exactly in any order. The largest total weight
# of any point is this many units, which leaves 23 bits of an int64 for the length of an edge.
_UNITS = 2.0**40


class DeviceEdges:
    """``Edges``, unpacked.

    Edges that would take over half of the device's free memory stay on the host, and are sent a
    tile at a time.
    """

    def __init__(self, edges: Edges, device: Any) -> None:
        starts, words, units, index_bits = edges.packed
        self.device, self.size = device, tile_size(device)
        owners = np.repeat(np.arange(len(units)), np.diff(starts))
        ends = (words & np.uint32(2**index_bits - 1)).view(np.int32)
        weights = (words >> np.uint32(index_bits)).astype(np.float32)
        weights *= units[owners, None]
        self.degrees = torch.from_numpy(edges.degrees).to(device)
        self._scale = _UNITS / (float(edges.degrees.max()) or 1.0)
        resident = device.type != "cuda" or 4 * words.nbytes < free_bytes(device)
        self._parts = [
            part.to(device) if resident else part.pin_memory()
            for part in map(torch.from_numpy, (owners, ends, weights))
        ]

    def _walk(self, positions: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each tile of rows of edges: their owners, their weights and yᵢ − yⱼ."""
        d, (n_rows, width) = len(positions), self._parts[1].shape
        for tile in tiles(n_rows, d * width, self.size):
            owners, ends, weights = (
                p[tile].to(self.device, non_blocking=True) for p in self._parts
            )
            far = positions.index_select(1, ends.view(-1)).view(d, -1, width)
            yield owners, weights, positions.index_select(1, owners)[..., None] - far

    def pull(self, positions: Tensor, stiffness: Callable[[Tensor], Tensor]) -> Tensor:
        """Σⱼ wᵢⱼ stiffness(‖yᵢ − yⱼ‖²) (yᵢ − yⱼ). ``stiffness`` may write over its argument."""
        total = torch.zeros_like(positions, dtype=torch.int64)
        for owners, weights, gaps in self._walk(positions):
            forces = gaps.mul_(stiffness(gaps.square().sum(0)).mul_(weights)).sum(2)
            total.index_add_(1, owners, forces.mul_(self._scale).long())
        return total.float().div_(self._scale)

    def energy(self, positions: Tensor, cost: Callable[[Tensor], Tensor]) -> Tensor:
        """Σᵢⱼ wᵢⱼ cost(‖yᵢ − yⱼ‖²)."""
        return sum(
            cost(gaps.square().sum(0)).mul_(weights).sum(dtype=torch.float64)
            for _, weights, gaps in self._walk(positions)
        )
