"""Affinities packed for the force kernels, which are bound by the speed of memory."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.threads import run_tiles

#: Points in a tile of work on edges: about 0.1 ms, well above the cost of handing it to a thread.
TILE = 4096
# Leaves 22 bits of weight, which float32 still holds exactly.
_FEWEST_INDEX_BITS = 10


@dataclass(frozen=True)
class Edges:
    """One 32-bit word per edge: its far end in the low bits, its weight in the rest.

    Point i owns ``words[starts[i] : starts[i + 1]]``, rows of ``WIDTH`` edges padded with
    weightless ones. Its weights are whole multiples of ``units[i]``, and sum to ``degrees[i]``.
    """

    starts: Array
    words: Array
    units: Array
    index_bits: int
    degrees: Array

    @classmethod
    def pack(cls, affinities: Sparse, low: float = 0.0, high: float = math.inf) -> "Edges":
        """The edges whose weights are at least ``low`` and under ``high``."""
        n = affinities.shape[0]
        index_bits = max(n.bit_length(), _FEWEST_INDEX_BITS)
        rows = affinities.indptr.astype(np.int64)
        columns = affinities.indices.astype(np.int32, copy=False)
        weights = affinities.data.astype(np.float32, copy=False)
        counts, limits = np.empty(n, np.int64), (np.float32(low), np.float32(high))
        run_tiles(lambda a, b: _count(rows, weights, limits, counts, a, b), n, TILE)
        starts = np.concatenate([[0], np.cumsum(-(-counts // WIDTH))])
        words, units = np.zeros((starts[-1], WIDTH), np.uint32), np.zeros(n, np.float32)
        degrees = np.zeros(n, np.float32)
        packed = starts, words.reshape(-1), units, index_bits, degrees
        run_tiles(lambda a, b: _pack(rows, columns, weights, limits, *packed, a, b), n, TILE)
        return cls(starts, words, units, index_bits, degrees)

    @property
    def packed(self) -> tuple[Array, Array, Array, int]:
        """The leading arguments of every kernel that walks the edges."""
        return self.starts, self.words, self.units, self.index_bits


@kernel
def _count(
    rows: Array, weights: Array, limits: tuple[Any, Any], counts: Array, start: int, stop: int
) -> None:
    for i in range(start, stop):
        count = 0
        for weight in weights[rows[i] : rows[i + 1]]:
            count += (limits[0] <= weight) & (weight < limits[1])
        counts[i] = count


@kernel
def _pack(
    rows: Array,
    columns: Array,
    weights: Array,
    limits: tuple[Any, Any],
    starts: Array,
    words: Array,
    units: Array,
    index_bits: int,
    degrees: Array,
    start: int,
    stop: int,
) -> None:
    levels = (1 << (32 - index_bits)) - 2
    for i in range(start, stop):
        largest = 1e-30
        for edge in range(rows[i], rows[i + 1]):
            largest = max(largest, min(weights[edge], limits[1]))
        units[i] = largest / levels
        # Rounding the running sum, not each weight, keeps the total of many small weights.
        running, written, place = 0.5, 0, starts[i] * WIDTH
        for edge in range(rows[i], rows[i + 1]):
            if not limits[0] <= weights[edge] < limits[1]:
                continue
            running += weights[edge] * (levels / largest)
            level = int(running) - written
            written += level
            words[place] = level << index_bits | columns[edge]
            place += 1
        degrees[i] = written * units[i]
