"""Scores queries against the lists that they probe, and keeps each one's lowest scores.

A sketch is coded by its residual, its offset from the list's centroid, and so is a query for each
list that it probes. A vector comparison finds the
few scores under a query's limit, and they are appended to a buffer. A heap would mispredict a
branch at every level; a full buffer is cut back by bisection on the limit, which is counting and
so also runs on vectors. Scores are not negative, so they are kept and compared as the int32 with
the same bits.
"""

import numpy as np

from beltrami.neighbors.search.codes import encode_one
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.panels import (
    GROUP,
    LANES,
    coded_distances,
    count_at_most,
    lowest_lane,
)
from beltrami.runtime.threads import checkpoint

# Probes between looks for Ctrl-C.
_PROBES = 2**16
# Marks an empty place in a buffer: above the bits of any score.
_EMPTY = 2**31 - 1

#: The inverted lists' centroids, codes, scales, first points and first panels.
Lists = tuple[Array, Array, Array, Array, Array]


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
            found += count_at_most(bits, at, middle)
        if found < least:
            low, n_below = np.int32(middle + 1), found
        else:
            high, n_kept = middle, found

    # If too many still remain, they tie at the limit, and only the first ``ties`` of those stay.
    ties = most - n_below if n_kept > most else n_kept
    kept = np.uint64(0)
    for c in range(count):
        score = bits[i, c]
        bits[i, kept], points[i, kept] = score, points[i, c]
        ties -= score == high
        kept += np.uint64(score < high + (ties >= 0))  # No branch to mispredict.
    return int(np.int64(kept)), int(high)


@kernel
def _scan(
    sketches: Array,
    queries: Array,
    probed: Array,
    lists: Lists,
    work: tuple[Array, Array, Array],
    buffers: tuple[Array, Array, Array, Array],
    size: int,
    finish: bool,
) -> None:
    """Run some probes. With ``finish``, then cut or pad each buffer to ``size``."""
    centroids, codes, scales, starts, first_panels = lists
    group, about, scores = work
    bits, points, counts, limits = buffers
    at = 0
    while at < len(probed):
        # Up to a group of queries in a row probe this list. A spare place has a limit of −∞.
        label, members = probed[at], 0
        for g in range(GROUP):
            about[g, 3] = -np.inf
            if members == g and at + g < len(probed) and probed[at + g] == label:
                i = max(queries[at + g], 0)  # Spares the test for negative indices.
                step, square, total = encode_one(sketches, i, centroids, label, group, g)
                about[g, 0], about[g, 1], about[g, 2], about[g, 3] = step, square, total, limits[i]
                members += 1
        for panel in range(first_panels[label], first_panels[label + 1]):
            masks = coded_distances(group, about, codes, scales, panel, scores)
            if masks[0] | masks[1] | masks[2] | masks[3] == 0:
                continue
            first = starts[label] + (panel - first_panels[label]) * LANES
            for g in range(members):
                i, mask = max(queries[at + g], 0), masks[g]
                count = counts[i]
                while mask:
                    lane = lowest_lane(mask)
                    mask &= mask - 1
                    # Below zero only by rounding.
                    bits[i, np.uint64(count)] = np.float32(abs(scores[g, lane])).view(np.int32)
                    points[i, np.uint64(count)] = first + lane
                    count += 1
                if count > bits.shape[1] - LANES:  # The next panel might not fit.
                    count, high = _cut(bits, points, i, count, size, size + size // 8 + 1)
                    limits[i] = about[g, 3] = np.int32(high).view(np.float32)
                counts[i] = count
        at += members
    for i in range(len(counts) if finish else 0):
        count = counts[i]
        if count > size:
            count, _ = _cut(bits, points, i, count, size, size)
        for c in range(count, size):
            bits[i, c], points[i, c] = _EMPTY, -1


def lowest_scores(sketches: Array, queries: Array, probed: Array, lists: Lists, size: int) -> Array:
    """Each query's ``size`` best points, best first; −1 fills a shortlist that stayed short.

    Query ``queries[v]`` probes the list ``probed[v]``, in this order.
    """
    n, n_quads = len(sketches), lists[1].shape[1]
    # Whole vectors, with room after a cut for a panel and for enough more that cuts are rare.
    capacity = (size + size // 2 + 80) // LANES * LANES
    bits, points = np.empty((2, n, capacity), np.int32)
    buffers = bits, points, np.zeros(n, np.int64), np.full(n, np.inf, np.float32)
    group = np.zeros((GROUP, 4 * n_quads), np.int8)
    work = group, np.zeros((GROUP, 4), np.float32), np.empty((GROUP, LANES), np.float32)
    for start in range(0, len(probed), _PROBES):
        part, last = slice(start, start + _PROBES), start + _PROBES >= len(probed)
        _scan(sketches, queries[part], probed[part], lists, work, buffers, size, last)
        checkpoint()
    # One sort of 64-bit keys is far quicker than an argsort. Their low halves are the points.
    keys: Array = (bits[:, :size].astype(np.int64) << 32) | points[:, :size].view(np.uint32)
    keys.sort(axis=1)
    return keys.astype(np.int32)
