"""Points that are dense rows, under a Euclidean or Manhattan base distance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.input.copies import kernel_ready
from beltrami.neighbors.metrics import Base, change_rows, change_to_float32
from beltrami.neighbors.search.distances import byte_distances, pair_distances
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.spaces.space import BLOCK, Space
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.quads import ROW_STEP
from beltrami.runtime.threads import checkpoint, run_tiles

Result = TypeVar("Result")

#: Scaled values are clipped here, so that their squares fit float32. Clipping never lengthens a
#: distance, so lower bounds stay true.
CLIP = 1e15
# |x|² + |y|² − 2x·y has lost four of its digits when it is this small against |x|² + |y|².
_CANCELLED = 1e-4
# With fewer columns or queries than this, a plain loop beats a matrix product.
_NARROW = 16
# Rows that kernels cannot read in place are gathered up to this many cells at a time.
_GATHERED = 2**25
# Sums of squared differences of bytes fit 32 bits up to this width.
_BYTE_COLUMNS = 2**15
# Up to this width, sums of products of bytes less 128 are exact in float32.
_EXACT_COLUMNS = 2**10


@kernel
def _centre(rows: Array, at: Array, centre: Array, scale: float, out: Array) -> None:
    width = len(centre)
    for i in range(len(at)):
        j = at[i]
        total = np.float32(0)
        for column in range(width):
            value = np.float32(min(max((rows[j, column] - centre[column]) * scale, -CLIP), CLIP))
            out[i, column] = value
            total += value * value
        out[i, width] = total


def centred(rows: Array, at: Array, centre: Array, scale: float) -> Array:
    """(rows[at] − centre) · scale, taken in float64 and cast to float32.

    One more column holds each result's squared length.
    """
    out = np.empty((len(at), len(centre) + 1), np.float32)
    _centre(rows, at, centre, scale, out)
    return out


@kernel
def _project(rows: Array, at: Array, centre: Array, axes: Array, out: Array) -> None:
    for i in range(len(at)):
        j = at[i]
        for axis in range(len(axes)):
            total = 0.0
            for column in range(len(centre)):
                total += (rows[j, column] - centre[column]) * axes[axis, column]
            out[i, axis] = total


def _between_bytes(queries: Array, rows: Array) -> Array:
    """The exact squared distances between rows of bytes, by a product in single precision."""
    left, right = (np.subtract(some, 128, dtype=np.float32) for some in (queries, rows))
    raw = np.multiply(left @ right.T, -2, dtype=np.float64)
    raw += np.einsum("ij,ij->i", left, left)[:, None]
    raw += np.einsum("ij,ij->i", right, right)
    return np.asarray(raw)


def product_slack(width: int) -> float:
    """The share of |x|² + |y|² that bounds the error of |x − y|² from a float32 matrix product."""
    return (width + 16) * 2.0**-22


@dataclass(frozen=True, eq=False, repr=False)
class DenseSpace(Space):
    """Rows are stored in the narrowest type that holds them exactly; queries are float64.

    ``settled`` rows are never copied whole: they are on disk, or already our own. ``unchanged``
    rows get the metric's change as they are read, since storing it would widen or copy them.
    """

    settled: bool = False
    unchanged: bool = False

    @property
    def absolute(self) -> bool:
        return self.rule.base == Base.ABSOLUTE

    def compact(self) -> Self:
        if self.settled:
            return self
        rows = np.empty((len(self), self.rows.shape[1]), self.rows.dtype)

        def copy(start: int, stop: int) -> None:
            np.take(self.rows, self.where[start:stop], axis=0, out=rows[start:stop], mode="clip")

        run_tiles(copy, len(self), rows_per_tile(rows.shape[1]))
        return replace(self, rows=rows, where=np.arange(len(self), dtype=np.int32))

    def in_parts(self, work: Callable[[Self], Result], label: str | None = None) -> list[Result]:
        """The results of ``work`` on each of a series of small parts of this space."""
        tile = max(128, rows_per_tile(self.rows.shape[1], 2**18))
        return run_tiles(lambda a, b: work(self.select(np.arange(a, b))), len(self), tile, label)

    def stored(self, at: Array | slice, offset: int = 0) -> Array:
        """``rows[at]`` as the search compares them, in a type that kernels take."""
        if not self.unchanged:
            return kernel_ready(self.rows[at])
        return change_to_float32(self.rule, self.rows[at], offset + getattr(at, "start", 0))

    def read(self, points: Array) -> Array:
        """These points in their narrow type. Of the other methods, only ``pairs`` takes that."""
        return self.stored(self.where[points])

    @property
    def _in_place(self) -> bool:
        return (
            isinstance(self.rows, np.ndarray)
            and not self.unchanged
            and self.rows.dtype in (np.uint8, np.float32, np.float64)
            and self.rows.flags.c_contiguous
        )

    def locate(self, points: Array) -> tuple[Array, Array]:
        """An array that kernels can read, and the places of ``points`` in it; −1 stays −1."""
        at = self.where.take(points)
        at[points < 0] = -1
        if self._in_place:
            return np.asarray(self.rows), at
        needed, local = np.unique(np.where(at >= 0, at, at.max(initial=0)), return_inverse=True)
        return self.stored(needed), np.where(at >= 0, local, -1).astype(np.int32)

    def take(self, points: Array) -> Array:
        return self.read(points).astype(np.float64, copy=False)

    def prepare(self, matrix: Data, offset: int) -> Array:
        rows = matrix.toarray() if sp.issparse(matrix) else matrix
        # In the way that the points were changed, so that a copy of one is equal to it.
        rounded = self.unchanged or (self.rule.change is not None and self.rows.dtype == np.float32)
        rows = (change_to_float32 if rounded else change_rows)(self.rule, rows, offset)
        return np.array(rows, np.float64, order="C")

    def projected(self, points: Array, centre: Array, axes: Array) -> Array:
        """For a few axes, one pass over the stored rows beats a product with float64 copies."""
        out = np.empty((len(points), axes.shape[1]))
        _project(*self.locate(points), centre, np.ascontiguousarray(axes.T), out)
        return out

    def pairs(self, queries: Array, candidates: Array) -> Array:
        out = np.empty(candidates.shape)
        width = queries.shape[1]
        whole = self._in_place or len(self) * width <= _GATHERED or not candidates.strides[0]
        step = max(len(out), 1) if whole else rows_per_tile(width * candidates.shape[1], _GATHERED)
        for start in range(0, len(out), step):
            part = slice(start, start + step)
            rows, at = self.locate(candidates[part])
            left, at = queries[part], np.ascontiguousarray(at)
            bytewise = left.dtype == rows.dtype == np.uint8 and ROW_STEP <= width <= _BYTE_COLUMNS
            if bytewise and not self.absolute:
                byte_distances(left, rows, at, out[part])
            else:
                left = left.astype(np.float64, copy=False)
                pair_distances(left, rows, at, self.absolute, out[part])
        return out

    def measure(self, queries: Array, points: Array) -> Array:
        if self.absolute or min(queries.shape) < _NARROW:
            return self.pairs(queries, np.broadcast_to(points, (len(queries), len(points))))
        if self.rows.dtype == np.uint8 and queries.shape[1] <= _EXACT_COLUMNS:
            whole = np.clip(queries, 0, 255).astype(np.uint8)
            if np.array_equal(whole, queries) and not self.unchanged:
                return _between_bytes(whole, self.read(points))
        centre = np.median(queries[:9], axis=0)
        left, right = queries - centre, self.read(points) - centre
        lengths = np.einsum("ij,ij->i", left, left)[:, None] + np.einsum("ij,ij->i", right, right)
        raw = (-2 * left) @ right.T
        raw += lengths
        i, c = np.nonzero(raw <= _CANCELLED * lengths)
        for start in range(0, len(i), BLOCK):
            part = slice(start, start + BLOCK)
            raw[i[part], c[part]] = self.pairs(queries[i[part]], points[c[part], None])[:, 0]
        return np.asarray(raw)

    def offer(self, queries: Array, start: int, stop: int, nearest: Nearest) -> None:
        """A float32 matrix product rules out most points; the rest are measured exactly."""
        if self.absolute or len(queries) < _NARROW:
            super().offer(queries, start, stop, nearest)
            return
        few = queries[:: 1 + len(queries) // 16]
        centre = np.median(few, axis=0)
        scale = 1 / (float(np.median(np.abs(few - centre).max(axis=1))) or 1.0)
        slack = product_slack(queries.shape[1])
        left = centred(queries, np.arange(len(queries), dtype=np.int32), centre, scale)
        shift = left[:, -1].astype(np.float64) * (1 - slack) - 1e-30
        left *= -2
        left[:, -1] = 1 - slack
        step = min(BLOCK, max(64, rows_per_tile(queries.shape[1], 2**18)))
        for low in range(start, stop, step):
            points = np.arange(low, min(low + step, stop), dtype=np.int32)
            rows = self.locate(points)
            bounds = left @ centred(*rows, centre, scale).T
            nearest.sift(points, (bounds, shift, scale * scale), queries, rows)
            checkpoint()
