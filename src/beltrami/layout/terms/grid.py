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
from beltrami.runtime.simd import lanes
from beltrami.runtime.simd.lanes import WIDTH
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
    def covering(cls, extent: Array, heavy: bool, spacing: float = SPACING) -> "Grid":
        # Sizes move in jumps, so that many steps of a descent share the kernel's spectrum.
        finest = max(float(extent.max()), 1e-12) / _FEWEST_STEPS
        step = min(spacing if heavy else _GAUSSIAN_SPACING, 2.0 ** math.floor(math.log2(finest)))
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
    ) -> tuple[Array, Any, Any, Any, Array, Array]:
        strides = tuple(stride // nodes.itemsize for stride in nodes.strides)
        return positions, tuple(corner), np.float32(1 / self.step), strides, _SQUARE, nodes.ravel()


#: Row p has the coefficients of tᵖ in the weights of the four nodes, for a point t past the second.
SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], np.float32) / 6
# The same for the sixteen nodes of a square, which fill the lanes: down its rows, then along them.
_SQUARE = np.append(np.repeat(SPLINE, SPLINE_NODES, 1), np.tile(SPLINE, SPLINE_NODES))[None]


@inline
def _cubic(t: Any, c0: Any, c1: Any, c2: Any, c3: Any) -> tuple[Any, Any]:
    """The polynomial and its derivative."""
    inner = c2 + c3 * t
    middle = c1 + inner * t
    return c0 + middle * t, middle + (inner + c3 * t) * t


@inline
def _in_square(t: Any, square: Array, side: int) -> tuple[Any, Any]:
    at, one = side * SPLINE_NODES * WIDTH, (0,)
    low = lanes.load(square, at, one), lanes.load(square, at + WIDTH, one)
    high = lanes.load(square, at + 2 * WIDTH, one), lanes.load(square, at + 3 * WIDTH, one)
    return _cubic(t, *low, *high)


@inline
def _in_slab(t: Any, slab: int) -> tuple[Any, Any]:
    return _cubic(t, SPLINE[0, slab], SPLINE[1, slab], SPLINE[2, slab], SPLINE[3, slab])


@inline
def _locate(positions: Array, i: int, axis: int, corner: Any, scale: Any, strides: Any) -> Any:
    """The offset of the first node along an axis, the stride, and t. A missing axis has zeros."""
    if axis < 0:
        return 0, 0, np.float32(0)
    x = (positions[i, axis] - corner[axis]) * scale
    return int(x) * strides[axis], strides[axis], x - np.floor(x)


@kernel
def _spread(
    positions: Array,
    corner: Any,
    scale: Any,
    strides: Any,
    square: Array,
    nodes: Array,
    charges: Array,
) -> None:
    """A point touches a square of nodes in the last two axes, in four slabs if it has three."""
    d = len(strides)
    for i in range(len(positions)):
        x = _locate(positions, i, d - 3, corner, scale, strides)
        y = _locate(positions, i, d - 2, corner, scale, strides)
        z = _locate(positions, i, d - 1, corner, scale, strides)
        weights = _in_square(y[2], square, 0)[0] * _in_square(z[2], square, 1)[0] * charges[i]
        for slab in range(SPLINE_NODES if d > 2 else 1):
            share = weights * _in_slab(x[2], slab)[0] if d > 2 else weights
            lanes.add_square(nodes, x[0] + slab * x[1] + y[0] + z[0], y[1], share)


@kernel
def _interpolate(
    positions: Array,
    corner: Any,
    scale: Any,
    strides: Any,
    square: Array,
    nodes: Array,
    potential: Array,
    push: Array,
    start: int,
    stop: int,
) -> None:
    d = len(strides)
    for i in range(start, stop):
        x = _locate(positions, i, d - 3, corner, scale, strides)
        y = _locate(positions, i, d - 2, corner, scale, strides)
        z = _locate(positions, i, d - 1, corner, scale, strides)
        level = rise = lanes.load_square(nodes, x[0] + y[0] + z[0], y[1])
        if d > 2:
            level = rise = lanes.zeros((0,))
            for slab in range(SPLINE_NODES):
                values = lanes.load_square(nodes, x[0] + slab * x[1] + y[0] + z[0], y[1])
                weight, slope = _in_slab(x[2], slab)
                level, rise = level + values * weight, rise + values * slope
        down, down_slope = _in_square(y[2], square, 0)
        along, along_slope = _in_square(z[2], square, 1)
        potential[i] = lanes.sum_of(level * down * along)
        slopes = rise * down * along, level * down_slope * along, level * down * along_slope
        for axis in range(d):
            push[i, axis] = np.float32(-0.5) * scale * lanes.sum_of(slopes[3 - d + axis])
