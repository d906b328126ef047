"""t-SNE's repulsion on a PyTorch device: Z = Σᵢⱼ wᵢⱼ and pushᵢ = Σⱼ wᵢⱼ² (yᵢ − yⱼ).

Here wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²), and positions are (d, n) float32 tensors. Nothing reads a value
back from the device. There are no matrix products, so TF32 has no effect.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, TypeAlias

import torch
from scipy.fft import next_fast_len

from beltrami.layout.terms.grid import MARGIN, SPLINE, SPLINE_NODES
from beltrami.runtime.devices import free_bytes

Tensor: TypeAlias = Any

# Numbers in a tile's largest tensor on a GPU: enough to hide the launches.
_CUDA_TILE = 2**26
# The same on a CPU: few enough to stay in the cache.
_CPU_TILE = 2**18
# A tile's tensors together take about this many bytes for each such number.
_TILE_BYTES = 32
# A device adds floats to one place in any order, and so with any rounding. Integers it adds
# exactly: a point's charge is this many units.
_CHARGE = 2.0**30
# Bytes for each node of the padded grid: the kernel, the charges and their transforms.
_NODE_BYTES = 48


def tile_size(device: Any) -> int:
    """How many numbers a tile's largest tensor may hold, in a quarter of the free memory."""
    fitting = 2 ** int(math.log2(max(free_bytes(device) / 4 / _TILE_BYTES, 1)))
    return int(min(_CUDA_TILE if device.type == "cuda" else _CPU_TILE, fitting))


def tiles(n: int, numbers_each: int, size: int) -> Iterator[slice]:
    step = max(1, size // numbers_each)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def squared_norms(gaps: Tensor, offset: float = 0.0) -> Tensor:
    """offset + Σ gap² over the first axis, in one pass for each coordinate."""
    first, *others = gaps
    total = torch.addcmul(gaps.new_full((), offset), first, first)
    for gap in others:
        total.addcmul_(gap, gap)
    return total


def exact_repulsion(positions: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Z and the push, from all pairs."""
    d, n = positions.shape
    potential, push = positions.new_empty(n), torch.empty_like(positions)
    for tile in tiles(n, d * n, size):
        gaps = positions[:, tile, None] - positions[:, None]
        near = squared_norms(gaps, 1).reciprocal_()
        near.diagonal(tile.start).zero_()
        potential[tile] = near.sum(1)
        push[:, tile] = gaps.mul_(near.square_()).sum(2)
    return potential.sum(), push


def grid_nodes(wanted: float, d: int, most: float, device: Any) -> int | None:
    """At least ``wanted`` nodes along each axis; None if, padded, that is over ``most`` in all."""
    if d > 3 or not wanted < most:
        return None
    nodes = int(next_fast_len(math.ceil(wanted) + SPLINE_NODES + MARGIN, real=True))
    padded = (2 * nodes) ** d
    return nodes if padded < most and _NODE_BYTES * padded < free_bytes(device) else None


class Grid:
    """Spreads the points on nodes by cubic B-splines, and convolves with the kernel by FFT.

    The number of nodes is fixed. Their spacing follows the map, and is worked out on the device.
    """

    def __init__(self, nodes: int, d: int, device: Any, size: int) -> None:
        self.nodes, self._d, self._size = nodes, d, size
        self._period, self._last = (2 * nodes,) * d, nodes - MARGIN - SPLINE_NODES
        lags = torch.arange(2 * nodes, dtype=torch.float32, device=device)
        lags = torch.minimum(lags, 2 * nodes - lags)
        self._squares = reduce(lambda a, b: a[..., None] + b, [lags.square()] * d)
        response = (2 + torch.cos(math.pi / nodes * lags)) / 3
        responses = [response] * (d - 1) + [response[: nodes + 1]]
        self._sharpen = reduce(lambda a, b: a[..., None] * b, responses).pow(-2)
        strides = nodes ** torch.arange(d - 1, -1, -1, device=device)
        reach = strides[:, None] * torch.arange(SPLINE_NODES, device=device)
        self._strides = strides[:, None]
        self._stencil = reduce(lambda a, b: a[..., None] + b, reach)[..., None]
        self._basis = torch.tensor(SPLINE, device=device)[..., None, None]

    def repulsion(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Z and the push, interpolated."""
        d, n = positions.shape
        shifted = positions - positions.amin(1, keepdim=True)
        spacing = shifted.max().clamp(min=1e-12) / self._last
        places = shifted / spacing
        corners = places.floor()
        first, t = (corners.long() * self._strides).sum(0), places - corners
        c0, c1, c2, c3 = self._basis
        weights = torch.addcmul(c0, torch.addcmul(c1, torch.addcmul(c2, c3, t), t), t)
        slopes = torch.addcmul(c1, torch.addcmul(c2, c3, t, value=1.5), t, value=2)
        parts = list(tiles(n, 2 * SPLINE_NODES**d, self._size))

        charges = first.new_zeros(self.nodes**d)
        for tile in parts:
            shares = reduce(lambda a, b: a[..., None, :] * b, weights[..., tile].unbind(1))
            index = (self._stencil + first[tile]).view(-1)
            charges.index_add_(0, index, (shares * _CHARGE).long().reshape(-1))
        field, mean = self._convolve(charges.view((self.nodes,) * d) / _CHARGE, spacing)

        potential, push = positions.new_empty(n), torch.empty_like(positions)
        for tile in parts:
            # The value, then the slope along each axis that has been summed out.
            sums = field.take(self._stencil + first[tile])[None]
            for axis in range(d):
                shape = SPLINE_NODES, *(1,) * (d - 1 - axis), -1
                slope = (sums[:1] * slopes[:, axis, tile].reshape(shape)).sum(1)
                sums = torch.cat([(sums * weights[:, axis, tile].reshape(shape)).sum(1), slope])
            potential[tile], push[:, tile] = sums[0], sums[1:]
        # The grid cannot leave out a point's own term, which is 1.
        total = potential.sum(dtype=torch.float64) + n * (n * mean - 1)
        return total.float(), push.mul_(-0.5 / spacing)

    def _convolve(self, charges: Tensor, spacing: Tensor) -> tuple[Tensor, Tensor]:
        """Spline coefficients of the potential under the kernel less its mean, and that mean.

        On a small map the mean is nearly everything, and would drown the rest in float32.
        """
        squares = self._squares * spacing.square()
        drop = squares / (-1 - squares)
        mean = drop.mean()
        spectrum = torch.fft.rfftn(drop - mean).real * self._sharpen
        waves = torch.fft.rfftn(charges.float(), self._period).mul_(spectrum)
        field = torch.fft.irfftn(waves, self._period)[(slice(self.nodes),) * self._d]
        return field.contiguous(), 1 + mean.double()
