"""Repulsion interpolated on a grid, in the manner of smooth particle-mesh Ewald summation.

Charges are spread on the nodes with cubic B-splines and convolved with the kernel by FFT. The push
is the slope of the interpolated potential, so one transform each way gives both.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import fft

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

# Points in a tile of interpolation, which costs little for each.
_TILE = 16384
#: The spacing of nodes that keeps the error of t-SNE's push near 1% on a finished map.
SPACING = 0.4
# The same for SNE, whose Gaussian bends more sharply.
_GAUSSIAN_SPACING = 0.25
# A map that is still small gets a finer grid, with at least this many steps across it.
_FEWEST_STEPS = 12
#: The nodes that a cubic B-spline touches along an axis.
SPLINE_NODES = 4
#: Spare nodes for the splines' ringing, where the FFT wraps round.
MARGIN = 4
# How far the Gaussian reaches, and so how much padding its convolution needs: exp(−4.5²) is 2e-9.
_GAUSSIAN_REACH = 4.5


@dataclass(frozen=True)
class Grid:
    """``shape`` nodes ``step`` apart, padded to ``period`` so that the FFT's wrap does no harm."""

    step: float
    shape: tuple[int, ...]
    period: tuple[int, ...]
    heavy: bool

    @classmethod
    def covering(cls, extent: Array, heavy: bool) -> "Grid":
        # Sizes move in jumps, so that many steps of a descent share the kernel's spectrum.
        finest = max(float(extent.max()), 1e-12) / _FEWEST_STEPS
        step = min(SPACING if heavy else _GAUSSIAN_SPACING, 2.0 ** math.floor(math.log2(finest)))
        shape, period = [], []
        for length in extent:
            nodes = math.ceil(length / step) + SPLINE_NODES
            padding = nodes if heavy else min(nodes, math.ceil(_GAUSSIAN_REACH / step))
            size = 8 * fft.next_fast_len(-(-(nodes + padding + 2 * MARGIN) // 8), real=True)
            period.append(size)
            shape.append(size // 2 - MARGIN if padding == nodes else size - padding - 2 * MARGIN)
        return cls(step, tuple(shape), tuple(period), heavy)

    def spectrum(self) -> tuple[Array, float]:
        """The kernel's transform over the splines', and apart from it the kernel's mean.

        On a small map the mean is nearly everything, and would drown the rest in float32.
        """
        halves = [np.arange(size // 2 + 1) for size in self.period]
        square = reduce(np.add.outer, [(self.step * half) ** 2 for half in halves])
        drop = -square / (1 + square) if self.heavy else np.expm1(-square)
        values = fft.dctn(drop, type=1)
        mean = 1 + values.flat[0] / math.prod(self.period)
        values.flat[0] = 0
        splines = [(2 + np.cos(np.pi * half / half[-1])) / 3 for half in halves]
        values = (values / reduce(np.multiply.outer, splines) ** 2).astype(np.float32)
        return np.pad(values, [(0, len(h) - 2) for h in halves[:-1]] + [(0, 0)], "reflect"), mean

    def convolve(self, positions: Array, corner: Array, charges: Array, spectrum: Array) -> Array:
        """Spline coefficients of the potential, less its mean."""
        nodes = np.zeros(self.shape, np.float32)
        _spread(*self._frame(positions, corner, nodes), charges)
        # One axis at a time, so that rows of padding are never transformed.
        waves = fft.rfft(nodes, self.period[-1])
        for axis in reversed(range(nodes.ndim - 1)):
            waves = fft.fft(waves, self.period[axis], axis, overwrite_x=True)
        waves *= spectrum
        for axis in range(nodes.ndim - 1):
            waves = fft.ifft(waves, axis=axis, overwrite_x=True)
            waves = waves[(slice(None),) * axis + (slice(self.shape[axis]),)]
        coefficients: Array = fft.irfft(waves, self.period[-1])
        return coefficients

    def interpolate(self, positions: Array, corner: Array, nodes: Array) -> tuple[Array, Array]:
        """The spline's value at each point, and −½ its gradient."""
        potential, push = np.empty(len(positions), np.float32), np.empty_like(positions)
        frame = self._frame(positions, corner, nodes)
        run_tiles(lambda a, b: _interpolate(*frame, potential, push, a, b), len(positions), _TILE)
        return potential, push

    def _frame(
        self, positions: Array, corner: Array, nodes: Array
    ) -> tuple[Array, Any, Any, Any, Array]:
        strides = tuple(stride // nodes.itemsize for stride in nodes.strides)
        return positions, tuple(corner), np.float32(1 / self.step), strides, nodes.reshape(-1)


_ONE, _HALF, _SIXTH, _TWO_THIRDS = np.array([1, 1 / 2, 1 / 6, 2 / 3], np.float32)


@inline
def _spline(x: Any) -> tuple[int, Any, Any]:
    """The first of four nodes round ``x``, their weights, and the weights' derivatives."""
    node = int(x)
    t = x - np.float32(node)
    s = _ONE - t
    first, last = s * s * s * _SIXTH, t * t * t * _SIXTH
    weights = (
        first,
        _TWO_THIRDS - t * t * (_ONE - _HALF * t),
        _TWO_THIRDS - s * s * (_ONE - _HALF * s),
        last,
    )
    rise, fall = t * t * _HALF, s * s * _HALF
    return node, weights, (-fall, rise - t * (_ONE + s), s * (_ONE + t) - fall, rise)


@inline
def _stencil(positions: Array, i: int, corner: Any, scale: Any, strides: Any) -> Any:
    """Splines along the last three axes, and the first node. Missing axes repeat axis 0, unused."""
    d = len(strides)
    x, y, z = max(d - 3, 0), max(d - 2, 0), d - 1
    a = _spline((positions[i, x] - corner[x]) * scale)
    b = _spline((positions[i, y] - corner[y]) * scale)
    c = _spline((positions[i, z] - corner[z]) * scale)
    return a, b, c, (d > 2) * a[0] * strides[x] + (d > 1) * b[0] * strides[y] + c[0]


@kernel
def _spread(
    positions: Array, corner: Any, scale: Any, strides: Any, nodes: Array, charges: Array
) -> None:
    d = len(strides)
    for i in range(len(positions)):
        x, y, z, first = _stencil(positions, i, corner, scale, strides)
        for a in range(4 if d > 2 else 1):
            slab = charges[i] * x[1][a] if d > 2 else charges[i]
            for b in range(4 if d > 1 else 1):
                line = slab * y[1][b] if d > 1 else slab
                node = first + a * strides[0] + b * strides[max(d - 2, 0)]
                for c in range(4):
                    nodes[np.uint64(node + c)] += line * z[1][c]


@kernel
def _interpolate(
    positions: Array,
    corner: Any,
    scale: Any,
    strides: Any,
    nodes: Array,
    potential: Array,
    push: Array,
    start: int,
    stop: int,
) -> None:
    d = len(strides)
    for i in range(start, stop):
        x, y, z, first = _stencil(positions, i, corner, scale, strides)
        value = along_x = along_y = along_z = np.float32(0)
        for a in range(4 if d > 2 else 1):
            slab = x[1][a] if d > 2 else _ONE
            for b in range(4 if d > 1 else 1):
                line = y[1][b] if d > 1 else _ONE
                node = first + a * strides[0] + b * strides[max(d - 2, 0)]
                level = slope = np.float32(0)
                for c in range(4):
                    level += nodes[np.uint64(node + c)] * z[1][c]
                    slope += nodes[np.uint64(node + c)] * z[2][c]
                value += slab * line * level
                along_x += x[2][a] * line * level
                along_y += slab * y[2][b] * level
                along_z += slab * line * slope
        potential[i] = value
        for axis in range(d):
            push[i, axis] = -_HALF * scale * (along_x, along_y, along_z)[3 - d + axis]
