"""Scores queries against the lists that they probe, and keeps each one's lowest scores.

A sketch is coded by its residual, its offset from the list's centroid, and so is a query for each
list that it probes.
"""

import numpy as np

from beltrami.neighbors.search.codes import encode_one
from beltrami.neighbors.search.lowest import Buffers, append, empty_buffers, finish, in_order
from beltrami.runtime.arrays import CACHE_LINE, Array, aligned_empty
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.masks import lanes_below, lowest_lane
from beltrami.runtime.simd.panels import CODED_GROUP, LANES, coded_distances
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import checkpoint

# Probes between looks for Ctrl-C.
_PROBES = 2**16
#: Panels that are scored before any score is kept, with no branch to mispredict: a 64-bit mask.
PANELS = 64 // CODED_GROUP
# Cache lines of the next list that are asked for after each panel.
_LINES = 16

#: The inverted lists' centroids, codes, scales, first points and first panels.
Lists = tuple[Array, Array, Array, Array, Array]


def empty_work(lists: Lists) -> tuple[Array, Array, Array]:
    """A group's codes, what else ``coded_distances`` needs of it, and its scores."""
    return (
        np.zeros((CODED_GROUP, 4 * lists[1].shape[1]), np.int8),
        np.zeros((CODED_GROUP, 4), np.float32),
        aligned_empty((CODED_GROUP, PANELS * LANES), np.float32),
    )


@inline_borrowing
def lines_after(probed: Array, at: int, lists: Lists) -> tuple[int, int, int]:
    """Where the probes of another list start, and from and to which byte that list's codes lie."""
    label, size, first_panels = probed[at], lists[1].strides[0], lists[4]
    while at < len(probed) and probed[np.uint64(at)] == label:
        at += 1
    label = probed[min(at, len(probed) - 1)]
    return at, first_panels[label] * size, first_panels[label + 1] * size


@inline_borrowing
def read_ahead(codes: Array, start: int, stop: int) -> int:
    """Fetch a little of the next list while this one is scanned; return where to go on."""
    for line in range(_LINES):
        prefetch(codes, start + line * CACHE_LINE)
    return min(start + _LINES * CACHE_LINE, stop)


@kernel
def _scan(
    sketches: Array,
    queries: Array,
    probed: Array,
    lists: Lists,
    work: tuple[Array, Array, Array],
    buffers: Buffers,
    size: int,
    last: bool,
) -> None:
    """Run some probes. After the ``last``, finish the buffers."""
    centroids, codes, scales, starts, first_panels = lists
    group, about, scores = work
    at = following = wanted = most_wanted = 0
    limits = buffers[3]
    while at < len(probed):
        if at >= following:
            following, wanted, most_wanted = lines_after(probed, at, lists)
        # Up to a group of queries in a row probe this list. A spare place has a limit of −∞.
        label, members = probed[at], 0
        for g in range(CODED_GROUP):
            about[g, 3] = -np.inf
            if members == g and at + g < len(probed) and probed[at + g] == label:
                i = max(queries[at + g], 0)  # Spares the test for negative indices.
                step, square, total = encode_one(sketches, i, centroids, label, group, g)
                about[g, 0], about[g, 1], about[g, 2], about[g, 3] = step, square, total, limits[i]
                members += 1
        for later in range(at + members, min(at + members + CODED_GROUP, len(probed))):
            for offset in range(0, sketches.strides[0], CACHE_LINE):
                prefetch(sketches, queries[later] * sketches.strides[0] + offset)
        for low in range(first_panels[label], first_panels[label + 1], PANELS):
            hits = 0
            for p in range(min(PANELS, first_panels[label + 1] - low)):
                found = coded_distances(group, about, codes, scales, low + p, scores, p * LANES)
                hits |= found << p * CODED_GROUP
                wanted = read_ahead(codes, wanted, most_wanted)
            first = starts[label] + (low - first_panels[label]) * LANES
            while hits:
                hit, hits = lowest_lane(hits), hits & (hits - 1)
                g, start = hit % CODED_GROUP, hit // CODED_GROUP * LANES
                i = max(queries[np.uint64(at + g)], 0)
                mask = lanes_below(scores, g * scores.shape[1] + start, limits[i])
                append(buffers, i, scores, g, start, mask, first + start, size)
                about[g, 3] = limits[i]
        at += members
    if last:
        finish(buffers, size)


def lowest_scores(sketches: Array, queries: Array, probed: Array, lists: Lists, size: int) -> Array:
    """Each query's ``size`` best points, best first; −1 fills a shortlist that stayed short.

    Query ``queries[v]`` probes the list ``probed[v]``, in this order.
    """
    work, buffers = empty_work(lists), empty_buffers(len(sketches), size)
    for start in range(0, len(probed), _PROBES):
        part, last = slice(start, start + _PROBES), start + _PROBES >= len(probed)
        _scan(sketches, queries[part], probed[part], lists, work, buffers, size, last)
        checkpoint()
    return in_order(*buffers[:2], size)
