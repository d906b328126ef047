"""Scores queries against the cells that they visit, and keeps each one's lowest scores.

A sketch is coded as the length of its offset from the cell's centre and that offset's direction
in 16-bit integers, whose products run twice as fast as float32's. A vector comparison finds the
few scores under a query's limit, and they are appended to a buffer. A heap would mispredict a
branch at every level; a full buffer is cut back by bisection on the limit, which is counting and
so also runs on vectors.
"""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd.panels import (
    GROUP,
    LANES,
    UNIT,
    coded_distances,
    count_at_most,
    lowest_lane,
)
from beltrami.runtime.threads import checkpoint

# Visits between looks for Ctrl-C.
_VISITS = 2**16
_EMPTY = 2**31 - 1

#: The cells' centres, codes, lengths, first points and first panels.
Table = tuple[Array, Array, Array, Array, Array]


@inline
def _cut(bits: Array, points: Array, i: int, count: int, least: int, most: int) -> tuple[int, int]:
    """Keep from ``least`` to ``most`` of the lowest scores; return their count and their limit.

    Scores are not negative, so their bits are in the same order as they are.
    """
    low, high = np.int32(_EMPTY), np.int32(0)
    for c in range(count):
        low, high = min(low, bits[i, c]), max(high, bits[i, c])
    first = i * bits.shape[1]
    for c in range(count, count + -count % LANES):
        bits[i, c] = _EMPTY
    under, n = 0, count
    while low < high and n > most:
        middle, found = np.int32(low + (high - low) // 2), 0
        for at in range(first, first + count, LANES):
            found += count_at_most(bits, at, middle)
        if found < least:
            low, under = np.int32(middle + 1), found
        else:
            high, n = middle, found
    kept, ties = np.uint64(0), most - under if n > most else n
    for c in range(count):
        score = bits[i, c]
        bits[i, kept], points[i, kept] = score, points[i, c]
        ties -= score == high
        kept += np.uint64(score < high + (ties >= 0))
    return int(np.int64(kept)), int(high)


@inline
def _encode(sketches: Array, i: int, centres: Array, cell: int, out: Array, line: int) -> float:
    """Write the direction from a centre to a sketch into ``out[line]``; return its length."""
    total = np.float32(0)
    for axis in range(sketches.shape[1]):
        gap = sketches[i, axis] - centres[cell, axis]
        total += gap * gap
    length = np.sqrt(total)
    scale = np.float32(UNIT / length if length > 1e-18 else 0)
    for axis in range(sketches.shape[1]):
        out[line, axis] = np.int32(np.rint((sketches[i, axis] - centres[cell, axis]) * scale))
    return float(length)


@kernel
def encode(sketches: Array, centres: Array, cells: Array, codes: Array, lengths: Array) -> None:
    """Fill in each sketch's direction and distance from the centre of its cell."""
    for i in range(len(sketches)):
        lengths[i] = _encode(sketches, i, centres, cells[i], codes, i)


@kernel
def _scan(
    sketches: Array,
    queries: Array,
    cells: Array,
    table: Table,
    work: tuple[Array, Array, Array],
    lists: tuple[Array, Array, Array, Array],
    size: int,
    close: bool,
) -> None:
    centres, codes, lengths, starts, first_panels = table
    group, about, scores = work
    bits, points, counts, limits = lists
    at = 0
    while at < len(cells):
        cell, members = cells[at], 0
        for g in range(GROUP):
            about[g, 1] = -np.inf
            if members == g and at + g < len(cells) and cells[at + g] == cell:
                i = max(queries[at + g], 0)
                about[g, 0] = _encode(sketches, i, centres, cell, group, g)
                about[g, 1] = limits[i]
                members += 1
        for panel in range(first_panels[cell], first_panels[cell + 1]):
            masks = coded_distances(group, about, codes, lengths, panel, scores)
            if masks[0] | masks[1] | masks[2] | masks[3] == 0:
                continue
            first = starts[cell] + (panel - first_panels[cell]) * LANES
            for g in range(members):
                i, mask = max(queries[at + g], 0), masks[g]  # Spares the test for negative indices.
                count = counts[i]
                while mask:
                    lane = lowest_lane(mask)
                    mask &= mask - 1
                    # Below zero only by rounding.
                    bits[i, np.uint64(count)] = np.float32(abs(scores[g, lane])).view(np.int32)
                    points[i, np.uint64(count)] = first + lane
                    count += 1
                if count > bits.shape[1] - LANES:
                    count, high = _cut(bits, points, i, count, size, size + size // 8 + 1)
                    limits[i] = about[g, 1] = np.int32(high).view(np.float32)
                counts[i] = count
        at += members
    for i in range(len(counts) if close else 0):
        count = counts[i]
        if count > size:
            count, _ = _cut(bits, points, i, count, size, size)
        for c in range(count, size):
            bits[i, c], points[i, c] = _EMPTY, -1


def lowest_scores(sketches: Array, queries: Array, cells: Array, table: Table, size: int) -> Array:
    """Each query's ``size`` best points, best first; −1 fills a list that stayed short.

    Query ``queries[v]`` visits cell ``cells[v]``, in this order.
    """
    n = len(sketches)
    bits, points = np.empty((2, n, (size + size // 2 + 80) // LANES * LANES), np.int32)
    lists = bits, points, np.zeros(n, np.int64), np.full(n, np.inf, np.float32)
    group = np.zeros((GROUP, 2 * table[1].shape[1]), np.int16)
    work = group, np.zeros((GROUP, 2), np.float32), np.empty((GROUP, LANES), np.float32)
    for start in range(0, len(cells), _VISITS):
        part, last = slice(start, start + _VISITS), start + _VISITS >= len(cells)
        _scan(sketches, queries[part], cells[part], table, work, lists, size, last)
        checkpoint()
    # One sort of 64-bit keys is far quicker than an argsort.
    keys: Array = bits[:, :size].astype(np.int64) << 32 | points[:, :size].view(np.uint32)
    keys.sort(axis=1)
    return keys.astype(np.int32)
