"""The t-SNE and UMAP layouts on a PyTorch device, with the CPU's objectives and rules.

Arrays come in and go out as NumPy's, (n, d); on the device they are (d, n). A step only queues
work, in tiles that fit the device's memory, and gives the same bits every time.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from beltrami.layout.torch.repulsion import (
    Grid,
    Tensor,
    exact_repulsion,
    free_bytes,
    grid_nodes,
    tile_size,
    tiles,
)
from beltrami.runtime.arrays import Array

# A point's pull is summed as integers, which add exactly in any order. The largest total weight
# of any point is this many units.
_UNITS = 2.0**40
# The grid is resized this often, which takes the one value that is read back from the device.
_RESIZE_EVERY = 25
# Until then a map may grow by about this factor and this length.
_GROWTH, _ROOM = 1.15, 16.0
# UMAP's negative samples for each point and step, at full repulsion.
_SAMPLES = 48


def _to_device(positions: Array, device: Any) -> Tensor:
    return torch.from_numpy(np.array(positions.T, np.float32, order="C")).to(device)


def _to_host(positions: Tensor) -> Array:
    return np.array(positions.cpu().numpy().T, np.float64, order="C")


class DeviceEdges:
    """Packed edges: point i owns ``words[starts[i] : starts[i + 1]]``, with the far end in the low
    ``index_bits`` of a word and the weight, in ``units[i]``, in the rest. They sum to
    ``degrees[i]``.

    Edges that would take over half of the device's free memory stay on the host, and are sent a
    tile at a time.
    """

    def __init__(
        self,
        starts: Array,
        words: Array,
        units: Array,
        index_bits: int,
        degrees: Array,
        device: Any,
    ) -> None:
        self.device, self.size = device, tile_size(device)
        owners = np.repeat(np.arange(len(units)), np.diff(starts))
        ends = (words & np.uint32(2**index_bits - 1)).view(np.int32)
        weights = (words >> np.uint32(index_bits)).astype(np.float32)
        weights *= units[owners, None]
        self.degrees = torch.from_numpy(degrees).to(device)
        self._scale = _UNITS / (float(degrees.max()) or 1.0)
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
        """Σⱼ wᵢⱼ stiffness(‖yᵢ − yⱼ‖²) (yᵢ − yⱼ)."""
        total = torch.zeros_like(positions, dtype=torch.int64)
        for owners, weights, gaps in self._walk(positions):
            forces = gaps.mul_(stiffness(gaps.square().sum(0)).mul_(weights)).sum(2)
            total.index_add_(1, owners, forces.mul_(self._scale).long())
        return total.float().div_(self._scale)

    def tension(self, positions: Tensor) -> Tensor:
        """Σᵢⱼ wᵢⱼ log(1 + ‖yᵢ − yⱼ‖²)."""
        return sum(
            gaps.square().sum(0).log1p_().mul_(weights).sum(dtype=torch.float64)
            for _, weights, gaps in self._walk(positions)
        )


class TsneDescent:
    """Descends KL(P ‖ Q) with momentum and gains. ``entropy`` is that of P, which ``edges`` holds.

    ``spacing`` is the widest allowed between the nodes of the grid, or None to sum all pairs.
    ``gains`` is their rise, fall and floor.
    """

    def __init__(
        self,
        edges: DeviceEdges,
        entropy: float,
        spacing: float | None,
        gains: tuple[float, float, float],
        longest_move: float,
    ) -> None:
        self._edges, self._entropy, self._spacing = edges, entropy, spacing
        self._rule, self._longest = gains, longest_move
        self._grid: Grid | None = None

    def start(self, positions: Array) -> None:
        self._positions, self._steps = _to_device(positions, self._edges.device), 0
        self._velocity = torch.zeros_like(self._positions)
        self._gains = torch.ones_like(self._positions)
        self._resize()

    def _resize(self) -> None:
        if self._spacing is None:
            return
        (d, n), device = self._positions.shape, self._edges.device
        extent = float((self._positions.amax(1) - self._positions.amin(1)).max())
        nodes = grid_nodes((_GROWTH * extent + _ROOM) / self._spacing, d, n, device)
        if nodes != (self._grid and self._grid.nodes):
            self._grid = None if nodes is None else Grid(nodes, d, device, self._edges.size)

    def _repulsion(self) -> tuple[Tensor, Tensor]:
        if self._grid is None:
            return exact_repulsion(self._positions, self._edges.size)
        return self._grid.repulsion(self._positions)

    def gradient(self, exaggeration: float) -> Tensor:
        pull = self._edges.pull(self._positions, lambda squares: squares.add_(1).reciprocal_())
        total, push = self._repulsion()
        return pull.mul_(4 * exaggeration).addcdiv_(push, total, value=-4)

    def step(self, exaggeration: float, rate: float, momentum: float) -> None:
        self._gradient = gradient = self.gradient(exaggeration)
        (rise, fall, floor), gains, velocity = self._rule, self._gains, self._velocity
        on_course = velocity * gradient < 0
        self._gains = torch.where(on_course, gains + rise, (gains * fall).clamp_(min=floor))
        velocity.mul_(momentum).addcmul_(self._gains, gradient, value=-rate)
        self._positions += velocity.clamp_(-self._longest, self._longest)
        self._steps += 1
        if self._steps % _RESIZE_EVERY == 0:
            self._resize()

    def positions(self) -> Array:
        return _to_host(self._positions)

    def value(self) -> float:
        log_z = self._repulsion()[0].log()
        return float(self._edges.tension(self._positions) + log_z) - self._entropy

    def gradient_norm(self) -> float:
        return float(torch.linalg.vector_norm(self._gradient))


class UmapAnnealing:
    """Follows the sampled gradient of UMAP's cross-entropy by Adam's rule, with its ``memories``.

    ``forces`` is a, b, the repulsion's strength, what it adds to d², and its cap.
    """

    def __init__(
        self,
        edges: DeviceEdges,
        positions: Array,
        forces: tuple[float, float, float, float, float],
        memories: tuple[float, float],
        seed: int,
    ) -> None:
        self._edges, self._forces, self._memories = edges, forces, memories
        device, n = edges.device, len(positions)
        self._positions = _to_device(positions, device)
        self._mean, self._square = self._positions.new_zeros((2, *self._positions.shape))
        self._random = torch.Generator(device).manual_seed(seed % 2**63)
        self._queue = torch.from_numpy(np.random.default_rng(seed).permutation(n)).to(device)
        self._numbers = torch.arange(n, device=device)

    def gradient(self, share: float) -> Tensor:
        a, b, repulsion, softening, strongest = self._forces
        positions, degrees, (d, n) = self._positions, self._edges.degrees, self._positions.shape

        def stiffness(squares: Tensor) -> Tensor:
            squares += 1e-12
            return torch.add(squares, squares.pow(1 - b), alpha=1 / a).reciprocal_()

        gradient = self._edges.pull(positions, stiffness).mul_(4 * b)
        # A sample is a shift along the shuffled points, so that neighbouring reads are adjacent.
        n_samples = math.ceil(share * _SAMPLES)
        shifts = torch.randint(n, (n_samples, 1), generator=self._random, device=positions.device)
        pool = torch.cat([positions, degrees[None]]).index_select(1, self._queue).repeat(1, 2)
        for tile in tiles(n, (d + 1) * n_samples, self._edges.size):
            index = (shifts + self._numbers[tile]).view(-1)
            others = pool.index_select(1, index).view(d + 1, n_samples, -1)
            gaps = positions[:, None, tile] - others[:d]
            squares = gaps.square().sum(0)
            falloff = squares.pow(b).mul_(a / (2 * b)).add_(1 / (2 * b)).mul_(squares + softening)
            gaps.div_(falloff).clamp_(-strongest, strongest).mul_(others[d] + degrees[tile])
            gradient[:, tile].sub_(gaps.sum(1), alpha=share * repulsion / (2 * n_samples))
        return gradient

    def step(self, number: int, stride: float, share: float) -> None:
        gradient, (of_mean, of_square) = self.gradient(share), self._memories
        self._mean.lerp_(gradient, 1 - of_mean)
        self._square.lerp_(gradient.square_(), 1 - of_square)
        stride *= math.sqrt(1 - of_square**number) / (1 - of_mean**number)
        self._positions.addcdiv_(self._mean, self._square.sqrt().add_(1e-8), value=-stride)

    def positions(self) -> Array:
        return _to_host(self._positions)
