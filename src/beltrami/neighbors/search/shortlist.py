"""Scores queries against the lists that they probe, and keeps each one's lowest scores.

A sketch is coded by its residual, its offset from the list's centroid, and so is a query for each
list that it probes.
"""

import numpy as np

from beltrami.neighbors.search.codes import encode_one
from beltrami.neighbors.search.lowest import Buffers, append, empty_buffers, finish, in_order
from beltrami.runtime.arrays import CACHE_LINE, Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.panels import GROUP, LANES, coded_distances
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import checkpoint

# Probes between looks for Ctrl-C.
_PROBES = 2**16

#: The inverted lists' centroids, codes, scales, first points and first panels.
Lists = tuple[Array, Array, Array, Array, Array]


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
    at, limits = 0, buffers[3]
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
        for later in range(at + members, min(at + members + GROUP, len(probed))):
            for offset in range(0, sketches.strides[0], CACHE_LINE):
                prefetch(sketches, queries[later] * sketches.strides[0] + offset)
        for panel in range(first_panels[label], first_panels[label + 1]):
            masks = coded_distances(group, about, codes, scales, panel, scores, 0)
            if masks[0] | masks[1] | masks[2] | masks[3] == 0:
                continue
            first = starts[label] + (panel - first_panels[label]) * LANES
            for g in range(members):
                if masks[g]:
                    i = max(queries[at + g], 0)
                    append(buffers, i, scores, g, 0, masks[g], first, size)
                    about[g, 3] = limits[i]
        at += members
    if last:
        finish(buffers, size)


def lowest_scores(sketches: Array, queries: Array, probed: Array, lists: Lists, size: int) -> Array:
    """Each query's ``size`` best points, best first; −1 fills a shortlist that stayed short.

    Query ``queries[v]`` probes the list ``probed[v]``, in this order.
    """
    n_quads, buffers = lists[1].shape[1], empty_buffers(len(sketches), size)
    group = np.zeros((GROUP, 4 * n_quads), np.int8)
    work = group, np.zeros((GROUP, 4), np.float32), np.empty((GROUP, LANES), np.float32)
    for start in range(0, len(probed), _PROBES):
        part, last = slice(start, start + _PROBES), start + _PROBES >= len(probed)
        _scan(sketches, queries[part], probed[part], lists, work, buffers, size, last)
        checkpoint()
    return in_order(buffers, size)
