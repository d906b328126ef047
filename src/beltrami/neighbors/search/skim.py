"""Finds roughly the nearest points in the lists that each query probes, with no branch on a score.

Each lane of a panel keeps its own few lowest scores for a query (after Chern et al., 2022). A near
point is lost only if that many nearer ones share its lane, so the nearest are the safest. All codes
are offsets from zero, so a query is coded once for all its lists.
"""

import numpy as np

from beltrami.neighbors.search.codes import query_scales
from beltrami.neighbors.search.lowest import in_order
from beltrami.neighbors.search.shortlist import PANELS, Lists, empty_work, lines_after, read_ahead
from beltrami.runtime.arrays import CACHE_LINE, Array, aligned_empty
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.masks import DEPTH, keep_in_lanes
from beltrami.runtime.simd.panels import CODED_GROUP, LANES, coded_distances
from beltrami.runtime.simd.prefetch import prefetch


@kernel
def _skim(
    coded: tuple[Array, Array],
    queries: Array,
    probed: Array,
    lists: Lists,
    work: tuple[Array, Array, Array],
    kept: Array,
) -> None:
    (words, abouts), (_, codes, scales, starts, first_panels) = coded, lists
    group, about, scores = work
    group_words = group.view(np.int32)
    following = 0
    while following < len(probed):
        start, label = following, probed[following]
        following, wanted, most_wanted = lines_after(probed, start, lists)
        for at in range(start, following, CODED_GROUP):
            members = min(CODED_GROUP, following - at)
            for g in range(members):
                i = np.uint64(queries[at + g])
                for quad in range(group_words.shape[1]):
                    group_words[g, quad] = words[i, quad]
                for c in range(3):
                    about[g, c] = abouts[i, c]
                for offset in range(0, kept.strides[0], CACHE_LINE):
                    prefetch(kept, i * kept.strides[0] + offset)
                later = queries[min(at + members + g, len(queries) - 1)]
                for offset in range(0, words.strides[0], CACHE_LINE):
                    prefetch(words, later * words.strides[0] + offset)
            for low in range(first_panels[label], first_panels[label + 1], PANELS):
                count = min(PANELS, first_panels[label + 1] - low)
                for p in range(count):
                    coded_distances(group, about, codes, scales, low + p, scores, p * LANES)
                    wanted = read_ahead(codes, wanted, most_wanted)
                first = starts[label] + (low - first_panels[label]) * LANES
                for g in range(members):
                    keep_in_lanes(scores, g, count, first, kept, queries[at + g])


def skim(
    codes: Array, scales: Array, queries: Array, probed: Array, lists: Lists, size: int
) -> Array:
    """About the ``size`` best points for each coded query, best first; −1 fills a short list.

    Query ``queries[v]`` probes the list ``probed[v]``.
    """
    keys = probed.astype(np.int64) << 32 | queries
    keys.sort()  # Queries that probe one list scan it together.
    kept = aligned_empty((len(codes), 2, DEPTH * LANES), np.int32)
    kept[:, 0], kept[:, 1] = np.float32(np.inf).view(np.int32), -1
    about = query_scales(codes, scales)
    probes = keys.astype(np.int32), (keys >> 32).astype(np.int32)
    _skim((codes.view(np.int32), about), *probes, lists, empty_work(lists), kept)
    return in_order(kept[:, 0], kept[:, 1], DEPTH * LANES)[:, :size]
