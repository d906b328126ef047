"""Affinities packed for the force kernels, in sliced ELLPACK form (Kreutzer et al., 2014).

A kernel takes a slice of ``WIDTH`` points at once, one in each lane, and an edge of each at a time.
The points of a slice have about as many edges as each other, so few lanes idle.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Array, Sparse, aligned_empty
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.lanes import WIDTH
from beltrami.runtime.threads import run_tiles, run_together, worker_count

# The fewest points in a job: about 0.1 ms, well above the cost of handing it to a thread.
_TILE = 4096
#: The bytes of a row of words.
ROW_BYTES = 4 * WIDTH
#: Kernels ask for the words this many bytes ahead, which halves the time of a large graph.
AHEAD = 8192
# Points are sorted by their number of edges within runs of this many, which are close in memory.
_SORTED = 1024
# Each job is a turn at Python's lock, so a thread gets just enough to even out the load.
_JOBS_A_THREAD = 3
# Leaves 22 bits of weight, which float32 still holds exactly.
_FEWEST_INDEX_BITS = 10

#: ``Edges`` as kernels take them: owners, starts, words, units and index bits.
Packed = tuple[Array, Array, Array, Array, int]


@dataclass(frozen=True)
class Edges:
    """One 32-bit word per edge: its far end in the low bits, its weight in the rest.

    Point ``owners[s, lane]`` has the edges ``words[starts[s] : starts[s + 1], lane]``, padded with
    weightless ones. Their weights are whole multiples of ``units[s, lane]``, and sum to the point's
    entry in ``degrees``. Spare lanes of the last slice name its last point again, without edges.
    """

    owners: Array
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

        def most_edges_first(start: int, stop: int) -> Array:
            _count(rows, weights, limits, counts, start, stop)
            return start + np.argsort(-counts[start:stop], kind="stable")

        order = np.concatenate(run_tiles(most_edges_first, n, _SORTED))
        owners = np.pad(order, (0, -n % WIDTH), "edge").astype(np.uint32).reshape(-1, WIDTH)
        starts = np.concatenate([[0], np.cumsum(counts[owners[:, 0]])])
        words = aligned_empty((starts[-1], WIDTH), np.uint32)
        units, degrees = np.zeros(owners.shape, np.float32), np.zeros(n, np.float32)
        edges = cls(owners, starts, words, units, index_bits, degrees)
        edges.run(_pack, degrees, rows, columns, weights, limits)
        return edges

    def jobs(self, walk: Callable[..., None], *arguments: Any) -> list[Callable[[], None]]:
        """Calls of ``walk(packed, *arguments, start, stop)``, whose ranges cover the slices.

        A point's sum is the same in a range of any size.
        """
        own = self.owners, self.starts, self.words, self.units, self.index_bits
        n = len(self.owners)
        size = max(_TILE // WIDTH, -(-n // (_JOBS_A_THREAD * worker_count())))
        return [partial(walk, own, *arguments, a, min(a + size, n)) for a in range(0, n, size)]

    def run(self, walk: Callable[..., None], *arguments: Any) -> None:
        """Do those jobs."""
        run_together(*self.jobs(walk, *arguments))

    def by_point(self) -> tuple[Array, Array, Array]:
        """The same edges in rows that belong to one point each: its number, its unit, the words."""
        lengths = np.diff(self.starts)
        n_squares = -(-lengths // WIDTH)
        shifts = WIDTH * (np.cumsum(n_squares) - n_squares) - self.starts[:-1]
        squares = np.zeros((n_squares.sum() * WIDTH, WIDTH), np.uint32)
        squares[np.arange(len(self.words)) + np.repeat(shifts, lengths)] = self.words
        words = squares.reshape(-1, WIDTH, WIDTH).swapaxes(1, 2).reshape(-1, WIDTH)
        owners, units = (np.repeat(a, n_squares, 0).ravel() for a in (self.owners, self.units))
        used = words.any(axis=1)
        return owners[used].astype(np.int64), units[used], words[used]


@kernel
def _count(
    rows: Array, weights: Array, limits: tuple[Any, Any], counts: Array, start: int, stop: int
) -> None:
    for i in range(start, stop):
        count = 0
        for edge in range(np.uint64(rows[i]), np.uint64(rows[i + 1])):
            count += (limits[0] <= weights[edge]) & (weights[edge] < limits[1])
        counts[i] = count


@kernel
def _pack(
    edges: Packed,
    degrees: Array,
    rows: Array,
    columns: Array,
    weights: Array,
    limits: tuple[Any, Any],
    start: int,
    stop: int,
) -> None:
    owners, starts, words, units, index_bits = edges
    levels = (1 << (32 - index_bits)) - 2
    for part in range(start, stop):
        for row in range(starts[part], starts[part + 1]):
            for lane in range(WIDTH):
                words[row, lane] = 0
        for lane in range(min(WIDTH, len(degrees) - part * WIDTH)):
            i = owners[part, lane]
            largest, own = 1e-30, range(np.uint64(rows[i]), np.uint64(rows[i + 1]))
            for edge in own:
                largest = max(largest, min(weights[edge], limits[1]))
            units[part, lane] = largest / levels
            # Rounding the running sum, not each weight, keeps the total of many small weights.
            running, written, row = 0.5, 0, starts[part]
            for edge in own:
                if limits[0] <= weights[edge] < limits[1]:
                    running += weights[edge] * (levels / largest)
                    level = int(running) - written
                    written += level
                    words[row, lane] = level << index_bits | columns[edge]
                    row += 1
            degrees[i] = written * units[part, lane]
