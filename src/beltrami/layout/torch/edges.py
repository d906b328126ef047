"""A graph's edges on a PyTorch device, and sums along them. Positions here are (d, n)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from beltrami.layout.edges import Edges
from beltrami.layout.torch.fields import Tensor, squared_norms, tile_size, tiles
from beltrami.runtime.devices import free_bytes

# A point's pull is summed as integers, which add exactly in any order. The largest total weight
# of any point is this many units, which leaves 23 bits of an int64 for the length of an edge.
_UNITS = 2.0**40


class DeviceEdges:
    """``Edges``, unpacked.

    Edges that would take over half of the device's free memory stay on the host, and are sent a
    tile at a time.
    """

    def __init__(self, edges: Edges, device: Any) -> None:
        (owners, units, words), index_bits = edges.by_point(), edges.index_bits
        self.device, self.size = device, tile_size(device)
        self.degrees = torch.from_numpy(edges.degrees).to(device)
        self._scale = _UNITS / (float(edges.degrees.max()) or 1.0)
        resident = 4 * words.nbytes < free_bytes(device)
        home = device if resident else torch.device("cpu")
        # PyTorch has no unsigned shift, so the sign's bits are masked off.
        packed = torch.from_numpy(words.view(np.int32)).to(home)
        weights = (packed >> index_bits).bitwise_and_(2 ** (32 - index_bits) - 1).float()
        weights *= torch.from_numpy(units[:, None]).to(home)
        ends = packed.bitwise_and_(2**index_bits - 1)
        self._parts = [torch.from_numpy(owners).to(home), ends, weights]

    def _walk(self, positions: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each tile of rows of edges: their owners, their weights and yᵢ − yⱼ."""
        d, (n_rows, width) = len(positions), self._parts[1].shape
        for tile in tiles(n_rows, d * width, self.size):
            owners, ends, weights = (part[tile].to(self.device) for part in self._parts)
            far = positions.index_select(1, ends.view(-1)).view(d, -1, width)
            yield owners, weights, positions.index_select(1, owners)[..., None] - far

    def pull(self, positions: Tensor, stiffness: Callable[[Tensor], Tensor]) -> Tensor:
        """Σⱼ wᵢⱼ stiffness(‖yᵢ − yⱼ‖²) (yᵢ − yⱼ). ``stiffness`` may write over its argument."""
        total = torch.zeros_like(positions, dtype=torch.int64)
        for owners, weights, gaps in self._walk(positions):
            forces = gaps.mul_(stiffness(squared_norms(gaps)).mul_(weights)).sum(2)
            total.index_add_(1, owners, forces.mul_(self._scale).long())
        return total.float().div_(self._scale)

    def energy(self, positions: Tensor, cost: Callable[[Tensor], Tensor]) -> Tensor:
        """Σᵢⱼ wᵢⱼ cost(‖yᵢ − yⱼ‖²)."""
        return sum(
            cost(squared_norms(gaps)).mul_(weights).sum(dtype=torch.float64)
            for _, weights, gaps in self._walk(positions)
        )
