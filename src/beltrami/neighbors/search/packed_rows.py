"""Sparse rows in four bytes an entry, and a walk that scores them.

The columns that points use are numbered from 1 in order of use, so that those which are read most
stay cached. All other columns are number 0. The bits that the number leaves hold the value, in
steps that the row's largest sets. A score is the raw distance between the rounded rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.search import walk
from beltrami.neighbors.search.walk import Trail, follow, forget, keep, meet
from beltrami.neighbors.spaces.dense import CLIP
from beltrami.neighbors.spaces.sparse import ABSOLUTE, Parts, SparseSpace, parts, raw_distance
from beltrami.runtime.arrays import CACHE_LINE, Array, Sparse, aligned_empty
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.packed import LINE, packed_shared
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import run_tiles

#: Columns and points are numbered below this, which leaves eight bits for a value.
MOST_NUMBERED = 2**24
# Rows are asked for this many turns early, which hides the wait for memory.
_AHEAD = 16
# After this many lines of a row, the processor fetches ahead by itself.
_PREFETCHED = 8
# Rows packed at a time.
_TILE = 4096

#: Where each row's entries start, the entries, and each row's step, size and sum.
Packed = tuple[Array, Array, Array]
STEP, SIZE, SUM = range(3)


def mask_for(n: int) -> int:
    """The low bits that hold any number up to ``n``."""
    return (1 << n.bit_length()) - 1


@kernel
def _pack(rows: Parts, numbers: Array, unit: float, mask: int, base: int, out: Packed) -> None:
    (indptr, columns, values), (starts, entries, about) = rows, out
    for i in range(len(about)):
        peak = 1 / CLIP
        for a in range(indptr[i], indptr[i + 1]):
            peak = max(peak, min(abs(values[a] / unit), CLIP))
        step, size, total = peak / (2**31 // (mask + 1) - 1), 0.0, 0.0
        for at in range(starts[i], starts[i + 1]):
            a, entries[at] = indptr[i] + at - starts[i], 0
            if a < indptr[i + 1]:
                whole = np.rint(min(max(values[a] / unit, -CLIP), CLIP) / step)
                entries[at] = int(whole) * (mask + 1) + numbers[columns[a]]
                size += abs(whole * step) if base == ABSOLUTE else (whole * step) ** 2
                total += whole * step
        about[i, STEP], about[i, SIZE], about[i, SUM] = step / (mask + 1), size, total


@inline_borrowing
def unpacked(rows: Packed, i: int, at: int, mask: int) -> tuple[int, float]:
    """The column and the value of the entry ``at``, which is in row i."""
    entry = rows[1][np.uint64(at)]
    return entry & mask, np.float32(entry & ~mask) * rows[2][i, STEP]


@kernel
def _walk(
    queries: Packed,
    which: Array,
    starts: tuple[Array, Array],
    rows: Packed,
    links: Array,
    form: tuple[int, int, int],
    dense: Array,
    trail: Trail,
    beams: Array,
    followed: int,
) -> None:
    """``dense`` is a row of zeros, which holds one query at a time."""
    (barred, seeds), (firsts, entries, about), (mask, base, width) = starts, rows, form
    points = trail[1]
    for i in range(len(beams)):
        query = which[i]
        own_size, own_sum = queries[2][query, SIZE], queries[2][query, SUM]
        for at in range(queries[0][query], queries[0][query + 1]):
            column, value = unpacked(queries, query, at, mask)
            dense[column] = value
        done = meet(barred, i, trail, 0)
        count = meet(seeds, i, trail, done)
        while done < count:
            for c in range(done - _AHEAD, count):
                later = points[np.uint64(min(c + _AHEAD, count - 1))]
                prefetch(firsts, points[np.uint64(min(c + 2 * _AHEAD, count))] * firsts.itemsize)
                prefetch(about, later * about.strides[0])
                for line in range(_PREFETCHED):  # A fixed count has no branch to mispredict.
                    at = min(firsts[later] + line * LINE, firsts[later + np.uint32(1)] - 1)
                    prefetch(entries, at * (CACHE_LINE // LINE))
                if c < done:
                    continue
                point = points[np.uint64(c)]
                first, stop = firsts[point], firsts[point + np.uint32(1)]
                step, absolute = about[point, STEP], base == ABSOLUTE
                shared = packed_shared(dense, entries, first, stop, mask, step, absolute)
                sizes, apart = own_size + about[point, SIZE], own_sum - about[point, SUM]
                keep(beams, i, raw_distance(shared, sizes, apart, base, width), point)
            done, count = count, follow(beams, i, followed, links, trail, count)
        forget(trail, count)
        for at in range(queries[0][query], queries[0][query + 1]):
            dense[queries[1][at] & mask] = 0


@dataclass(frozen=True, eq=False, repr=False)
class Packing:
    """Column c has the number ``numbers[c]``, within ``mask``. Values are in a typical ``unit``."""

    space: SparseSpace
    numbers: Array
    mask: int
    unit: float

    @classmethod
    def of(cls, space: SparseSpace) -> Self:
        uses, values = space.uses, space.rows.data
        used, numbers = np.flatnonzero(uses), np.zeros(space.n_columns, np.int32)
        numbers[used[np.argsort(-uses[used], kind="stable")]] = 1 + np.arange(len(used))
        unit = float(np.median(np.abs(values[:: 1 + len(values) // 1024])))
        return cls(space, numbers, mask_for(len(used)), unit)

    @property
    def form(self) -> tuple[int, int, int]:
        """What kernels need to score packed rows."""
        return self.mask, self.space.base, self.space.n_columns

    def packed(self, rows: Sparse) -> Packed:
        starts = np.concatenate([[0], np.cumsum(-(-np.diff(rows.indptr) // LINE), dtype=np.int64)])
        starts *= LINE
        entries = aligned_empty((int(starts[-1]),), np.int32)
        about, (indptr, *others) = np.empty((rows.shape[0], 3), np.float32), parts(rows)

        def pack(low: int, high: int) -> None:
            some = indptr[low : high + 1], others[0], others[1]
            out = starts[low : high + 1], entries, about[low:high]
            _pack(some, self.numbers, self.unit, self.mask, self.space.base, out)

        run_tiles(pack, rows.shape[0], _TILE)
        return starts, entries, about

    def walk(
        self,
        queries: tuple[Packed, Array],
        own: Array,
        seeds: Array,
        graph: tuple[Packed, Array],
        size: int,
        beam: int,
    ) -> Array:
        """The ``size`` nearest that each query meets from its ``seeds``, following a ``beam``.

        ``queries`` are rows and the places of some, and ``graph`` is the points and their links.
        ``own`` is the point that each query is, or −1. It is neither listed nor followed. −1 fills
        a short list.
        """
        n, beams = len(self.space), walk.empty_beams(len(own), max(size, beam))
        starts = np.where(own < 0, n, own).astype(np.int32)[:, None], seeds
        dense = np.zeros(self.mask + 1, np.float32)
        _walk(*queries, starts, *graph, self.form, dense, walk.empty_trail(n + 1), beams, beam)
        return walk.beam_points(beams)
