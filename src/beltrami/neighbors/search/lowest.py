"""Keeps each query's lowest scores among very many.

A vector comparison finds the few scores under a query's limit, and they are appended to a buffer.
A heap would mispredict a branch at every level; a full buffer is cut back by bisection on the
limit, which is counting and so also runs on vectors. Scores are not negative, so they are kept and
compared as the int32 with the same bits.
"""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing
from beltrami.runtime.simd.masks import copy_lanes, count_lanes, lanes_at_most, number_lanes
from beltrami.runtime.simd.panels import LANES

# Marks an empty place in a buffer: above the bits of any score.
_EMPTY = 2**31 - 1

#: For each query: the bits of its scores, their points, how many there are, and its limit.
Buffers = tuple[Array, Array, Array, Array]


def empty_buffers(n: int, size: int) -> Buffers:
    """For the ``size`` lowest scores of each of ``n`` queries."""
    # Whole vectors, with room after a cut for one more vector and for enough that cuts are rare.
    capacity = (size + size // 2 + 80) // LANES * LANES
    bits, points = np.empty((2, n, capacity), np.int32)
    return bits, points, np.zeros(n, np.int64), np.full(n, np.inf, np.float32)


@inline_borrowing
def _cut(bits: Array, points: Array, i: int, count: int, least: int, most: int) -> tuple[int, int]:
    """Keep ``least`` to ``most`` of buffer i's lowest scores; return their count and limit."""
    low, high = np.int32(_EMPTY), np.int32(0)
    for c in range(count):
        low, high = min(low, bits[i, c]), max(high, bits[i, c])
    for c in range(count, count + -count % LANES):  # Counting reads whole vectors.
        bits[i, c] = _EMPTY

    # Bisect: ``n_below`` scores are under ``low``, and ``n_kept`` are at most ``high``.
    first, n_below, n_kept = i * bits.shape[1], 0, count
    while low < high and n_kept > most:
        middle, found = np.int32(low + (high - low) // 2), 0
        for at in range(first, first + count, LANES):
            found += count_lanes(lanes_at_most(bits, at, middle))
        if found < least:
            low, n_below = np.int32(middle + 1), found
        else:
            high, n_kept = middle, found

    # If too many still remain, they tie at the limit, and only ``ties`` of those stay.
    kept, ties = first, most - n_below if n_kept > most else n_kept
    for at in range(first, first + count, LANES):
        below = lanes_at_most(bits, at, high - 1)
        tied = lanes_at_most(bits, at, high) ^ below
        while count_lanes(tied) > ties:
            tied &= tied - 1
        copy_lanes(bits, at, below | tied, bits, kept)
        copy_lanes(points, at, below | tied, points, kept)
        kept, ties = kept + count_lanes(below | tied), ties - count_lanes(tied)
    return kept - first, int(high)


@inline_borrowing
def append(
    buffers: Buffers, i: int, scores: Array, line: int, start: int, mask: int, first: int, size: int
) -> None:
    """Add to buffer i the ``mask``'s lanes of ``scores[line, start:]``, from point ``first`` on."""
    bits, points, counts, limits = buffers
    at, count = i * bits.shape[1] + counts[i], counts[i] + count_lanes(mask)
    copy_lanes(scores, line * scores.shape[1] + start, mask, bits, at)  # Negative only by rounding.
    number_lanes(first, mask, points, at)
    if count > bits.shape[1] - LANES:  # The next vector might not fit.
        count, high = _cut(bits, points, i, count, size, size + size // 8 + 1)
        limits[i] = np.int32(high).view(np.float32)
    counts[i] = count


@inline_borrowing
def finish(buffers: Buffers, size: int) -> None:
    """Cut each buffer to ``size``, or pad it with the point −1."""
    bits, points, counts = buffers[:3]
    for i in range(len(counts)):
        count = counts[i]
        if count > size:
            count, _ = _cut(bits, points, i, count, size, size)
        for c in range(count, size):
            bits[i, c], points[i, c] = _EMPTY, -1


def in_order(bits: Array, points: Array, size: int) -> Array:
    """The first ``size`` in each line of ``points``, sorted by the ``bits`` of their scores."""
    # One sort of 64-bit keys is far quicker than an argsort. Their low halves are the points.
    halves = np.empty((len(bits), size, 2), "<i4")
    halves[..., 0], halves[..., 1] = points[:, :size], bits[:, :size]
    keys = halves.view("<i8")[..., 0]
    keys.sort(axis=1)
    return keys.astype(np.int32)
