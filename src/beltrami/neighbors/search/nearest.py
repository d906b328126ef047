"""Each query's nearest points so far, kept sorted as candidates are offered.

In the kernels, ``best[i]`` holds the raw distances of query i's list and ``ids[i]`` its points.
"""

import numpy as np

from beltrami.neighbors.search.distances import distance
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing, kernel

#: Distances this close are a tie, which the earlier row wins. Rounding then cannot choose between
#: equally distant neighbours, so they are the same in any units.
TIE = 1e-11


@inline_borrowing
def insert(
    best: Array, ids: Array, i: int, size: int, raw: float, point: int, origin: Array
) -> None:
    """Put ``point`` in its place among the first ``size`` of list ``i``, if it belongs there."""
    low, high = raw * (1 - TIE), raw * (1 + TIE)
    at, one = np.uint64(size - 1), np.uint64(1)
    last = best[i, at]
    if last < low or (last <= high and origin[ids[i, at]] < origin[point]):
        return
    # It passes those that are farther, and then those that tie with it and came later.
    while at > 0 and best[i, at - one] > high:
        best[i, at], ids[i, at] = best[i, at - one], ids[i, at - one]
        at -= one
    while at > 0 and best[i, at - one] >= low and origin[ids[i, at - one]] > origin[point]:
        best[i, at], ids[i, at] = best[i, at - one], ids[i, at - one]
        at -= one
    best[i, at], ids[i, at] = raw, point


@kernel
def _keep(raw: Array, points: Array, own: Array, origin: Array, best: Array, ids: Array) -> None:
    for i in range(raw.shape[0]):
        line = i if points.shape[0] > 1 else 0
        # In a fresh list, a point need not climb through all the empty places.
        size = best.shape[1]
        filled = 0 if best[i, 0] == np.inf else size
        for c in range(raw.shape[1]):
            offered = raw[i, c]
            if offered * (1 - TIE) <= best[i, -1] and offered < np.inf:
                point = points[line, c]
                if point != own[i]:
                    filled = min(filled + 1, size)
                    insert(best, ids, i, filled, offered, point, origin)


@kernel
def _keep_pairs(
    queries: Array, points: Array, raw: Array, own: Array, origin: Array, best: Array, ids: Array
) -> None:
    for p in range(len(queries)):
        if points[p] != own[queries[p]]:
            insert(best, ids, queries[p], best.shape[1], raw[p], points[p], origin)


@kernel
def _sift(
    bounds: Array,
    shift: Array,
    scale: float,
    queries: Array,
    rows: Array,
    at: Array,
    points: Array,
    own: Array,
    origin: Array,
    best: Array,
    ids: Array,
) -> None:
    for i in range(bounds.shape[0]):
        limit = np.float32(best[i, -1] * scale - shift[i])
        for c in range(bounds.shape[1]):
            if bounds[i, c] <= limit and points[c] != own[i]:
                raw = distance(queries, i, rows, at[c], False)
                insert(best, ids, i, best.shape[1], raw, points[c], origin)
                limit = np.float32(best[i, -1] * scale - shift[i])


class Nearest:
    """For each query, the ``k`` nearest points offered so far, nearest first.

    ``own`` is the point that each query is, which is left out, or −1. ``origin`` breaks ties.
    Places not yet filled have an infinite distance.
    """

    def __init__(self, own: Array, k: int, origin: Array) -> None:
        self.own, self.origin = own.astype(np.int32), origin
        self.raw = np.full((len(own), k), np.inf)
        self.points = np.zeros((len(own), k), np.int32)

    def offer(self, points: Array, raw: Array) -> "Nearest":
        """Offer ``points``, one list for all queries or one each, at the distances ``raw``."""
        points = np.ascontiguousarray(np.atleast_2d(points), np.int32)
        _keep(np.ascontiguousarray(raw), points, self.own, self.origin, self.raw, self.points)
        return self

    def offer_pairs(self, queries: Array, points: Array, raw: Array) -> None:
        """Offer ``points[p]`` to query ``queries[p]``, at the distance ``raw[p]``."""
        _keep_pairs(queries, points, raw, self.own, self.origin, self.raw, self.points)

    def sift(
        self,
        points: Array,
        bounds: tuple[Array, Array, float],
        queries: Array,
        rows: tuple[Array, Array],
    ) -> None:
        """Offer ``points``, measuring only those that a lower bound does not rule out.

        With ``bounds = (matrix, shift, scale)``, the squared distance from query i to point c is
        at least (matrix[i, c] + shift[i]) / scale. ``rows`` is an array and the points' places
        in it.
        """
        _sift(*bounds, queries, *rows, points, self.own, self.origin, self.raw, self.points)
