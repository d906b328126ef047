"""An inverted index of sparse rows, which finds the points that a walk starts from.

A column's postings are the points that use it, largest value first. Its negative values have a
list of their own. A query reads the heads of its columns' lists until its budget is spent. It reads
furthest where both values are large and the list is short, since that tells most about a point.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.search.lowest import Buffers, append, empty_buffers, finish, in_order
from beltrami.neighbors.search.packed_rows import SIZE, Packed, Packing, mask_for, unpacked
from beltrami.neighbors.search.walk import NEAREST
from beltrami.neighbors.spaces.sparse import raw_distance, shared_part
from beltrami.runtime.arrays import CACHE_LINE, Array
from beltrami.runtime.compilation import inline, inline_borrowing, kernel
from beltrami.runtime.simd.masks import lanes_below
from beltrami.runtime.simd.panels import LANES
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import run_tiles

# A list is read at least this many postings at a time: two cache lines.
_RUN = 32
# The lines of a list that are asked for before its next run, which hides the wait for memory.
_PREFETCHED = 4
# A round reads on in every list that promises this share of the best. Finer rounds found no more.
_ROUND = 0.7
# Points whose postings are made at a time.
_TILE = 4096

#: Where each list starts, the postings, and the mask of a posting's point. Its other bits are the
#: leading ones of a float32 without its sign, inverted so that the largest value sorts first.
Lists = tuple[Array, Array, int]
#: For each of a query's entries: the next posting to read, and the start and end of its list.
_NEXT, _START, _END = range(3)
#: And the entry's value, the weight of its list, and what the next posting promises.
_VALUE, _WEIGHT, _PROMISE = range(3)
#: What each point shares with a query, or until it is met its negated size, so that a posting
#: reads one cache line. Then the points that were met, and their negated sizes.
Tally = tuple[Array, Array, Array]


@inline
def _value(posting: int, point_mask: int) -> float:
    return np.uint32(np.uint32(~(posting | point_mask)) >> 1).view(np.float32)  # type: ignore[return-value]


@kernel
def _keys(points: Packed, low: int, high: int, mask: int, point_mask: int, keys: Array) -> None:
    """For each entry of these points, its list and then its posting. Zeros get list 0."""
    for point in range(low, high):
        for at in range(points[0][point], points[0][point + 1]):
            column, value = unpacked(points, point, at, mask)
            bits = (np.int64(np.float32(abs(value)).view(np.int32)) << 1) + point_mask // 2
            posting = ~(bits | point_mask) & (2**32 - 1) | point
            keys[at] = (2 * column + (value < 0) if value else 0) << 32 | posting


@inline_borrowing
def _read_ahead(postings: Array, start: int) -> None:
    for line in range(_PREFETCHED):
        prefetch(postings, start * postings.itemsize + line * CACHE_LINE)


@inline_borrowing
def _open_lists(
    queries: Packed, query: int, mask: int, lists: Lists, budget: int, places: Array, worth: Array
) -> int:
    """Fill a line of ``places`` and ``worth`` for each of the query's lists; count them."""
    (starts, postings, point_mask), count, luck = lists, 0, 0
    for at in range(queries[0][query], queries[0][query + 1]):
        column, value = unpacked(queries, query, at, mask)
        start, end = starts[2 * column + (value < 0)], starts[2 * column + (value < 0) + 1]
        luck = (luck + column) * 48271 & (2**31 - 1)
        if column and value and start < end:
            _read_ahead(postings, start)
            places[count, _START], places[count, _END] = start, end
            worth[count, _VALUE], worth[count, _WEIGHT] = abs(value), 1 / np.sqrt(end - start)
            count += 1
    for a in range(count):
        start, end = places[a, _START], places[a, _END]
        # Queries read different parts of a long list of equal values, or all would link alike.
        if end - start > budget and postings[start] | point_mask == postings[end - 1] | point_mask:
            start += luck % (end - start - budget + 1)
        places[a, _NEXT] = places[a, _START] = start
    return count


@inline_borrowing
def _share(tally: Tally, count: np.uint64, point: np.uint32, part: float) -> np.uint64:
    """Add to what ``point`` shares with the query. ``count`` were met before; count again."""
    shared, met, negated_sizes = tally
    before = np.float32(shared[point])
    met[count], negated_sizes[count] = point, before  # In any case: no branch to mispredict.
    shared[point] = abs(max(before, np.float32(0)) + part)  # Not even rounding may set the sign.
    return count + np.uint64(before.view(np.uint32) >> 31)


@inline_borrowing
def _read(
    lists: Lists, n_lists: int, budget: int, base: int, places: Array, worth: Array, tally: Tally
) -> tuple[np.uint64, bool]:
    """Read a query's lists into ``tally``. Count the points met, and say if the budget ran out."""
    _, postings, point_mask = lists
    count, best = np.uint64(0), 0.0
    for a in range(n_lists):
        first = _value(postings[places[a, _NEXT]], point_mask)
        worth[a, _PROMISE] = worth[a, _WEIGHT] * shared_part(worth[a, _VALUE], first, base)
        best = max(best, worth[a, _PROMISE])
    while best > 0 and budget > 0:
        level, best = _ROUND * best, 0.0
        for a in range(n_lists):
            if worth[a, _PROMISE] >= level:
                start, x = places[a, _NEXT], worth[a, _VALUE]
                run = min(max(_RUN, (start - places[a, _START]) // 2), budget)
                stop = min(start + run, places[a, _END])
                _read_ahead(postings, stop)
                for b in range(np.uint64(start), np.uint64(stop)):
                    point = np.uint32(postings[b] & point_mask)
                    part = shared_part(x, _value(postings[b], point_mask), base)
                    count = _share(tally, count, point, part)
                places[a, _NEXT], budget = stop, budget - (stop - start)
                weight = worth[a, _WEIGHT] * (stop < places[a, _END])
                last = _value(postings[stop - 1], point_mask)
                worth[a, _PROMISE] = weight * shared_part(x, last, base)
            best = max(best, worth[a, _PROMISE])
    return count, budget == 0


@kernel
def _seed(
    queries: Packed,
    which: Array,
    lists: Lists,
    smallest: Array,
    form: tuple[int, int, int],
    budget: int,
    work: tuple[Array, Array, Array],
    tally: Tally,
    buffers: Buffers,
    size: int,
    spent: Array,
) -> None:
    (mask, base, width), (places, worth, scores), (shared, met, negated_sizes) = form, work, tally
    for i in range(len(which)):
        n_lists = _open_lists(queries, which[i], mask, lists, budget, places, worth)
        n_met, spent[i] = _read(lists, n_lists, budget, base, places, worth, tally)
        for small in smallest:
            n_met = _share(tally, n_met, small, 0.0)
        for c in range(n_met):
            scores[0, c], shared[met[c]] = shared[met[c]], negated_sizes[c]
        own_size, count = queries[2][which[i], SIZE], np.int64(n_met)
        for c in range(n_met):
            scores[0, c] = raw_distance(scores[0, c], own_size - negated_sizes[c], 0.0, base, width)
        for spare in range(count, count + LANES):
            scores[0, spare] = np.inf
        for start in range(0, count, LANES):
            lanes = lanes_below(scores, start, buffers[3][i])
            if lanes:
                append(buffers, i, scores, 0, start, lanes, start, size)
        for kept in range(buffers[2][i]):
            buffers[1][i, kept] = met[buffers[1][i, kept]]
    finish(buffers, size)


@dataclass(frozen=True, eq=False, repr=False)
class Postings:
    """The packed ``points``, by row and in ``lists``.

    Of the points that share no column with a query, the ``smallest`` are nearest.
    """

    packing: Packing
    points: Packed
    lists: Lists
    negated_sizes: Array
    smallest: Array

    @classmethod
    def of(cls, packing: Packing) -> Self:
        """The points of the packing's space must be stored in order."""
        points, n = packing.packed(packing.space.rows), len(packing.space)
        keys, point_mask = np.empty(len(points[1]), np.int64), mask_for(n - 1)
        run_tiles(lambda a, b: _keys(points, a, b, packing.mask, point_mask, keys), n, _TILE)
        keys.sort()
        starts = np.searchsorted(keys, np.arange(2 * packing.mask + 3) << 32)
        lists, sizes = (starts, keys.astype(np.uint32), point_mask), points[2][:, SIZE]
        smallest = np.argsort(sizes, kind="stable")[:NEAREST].astype(np.uint32)
        return cls(packing, points, lists, -sizes, smallest)

    def seeds(self, queries: tuple[Packed, Array], budget: int, size: int) -> tuple[Array, Array]:
        """The ``size`` points that look nearest to each query after ``budget`` postings, in order.

        Also flags the queries whose budget ran out.
        """
        (starts, _, _), which = queries
        longest = (starts[which + 1] - starts[which]).max()
        most = min(budget + NEAREST, len(self.negated_sizes)) + LANES
        work = (
            np.empty((longest, 3), np.int64),
            np.empty((longest, 3), np.float32),
            np.empty((1, most), np.float32),
        )
        tally = self.negated_sizes.copy(), np.empty(most, np.uint32), np.empty(most, np.float32)
        buffers, spent = empty_buffers(len(which), size), np.zeros(len(which), bool)
        form = self.packing.form
        _seed(*queries, self.lists, self.smallest, form, budget, work, tally, buffers, size, spent)
        found = in_order(*buffers[:2], size)
        return np.where(found < 0, found[:, :1], found), spent
