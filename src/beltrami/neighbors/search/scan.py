"""The inner loops of exact search: distances between dense rows, and lists of the nearest."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd.prefetch import CACHE_LINE, prefetch

# Distances this close are a tie, which the earlier row wins. Rounding then cannot choose between
# equally distant neighbours, so they are the same in any units.
TIE = 1e-11
# Rows are asked for this many candidates early, which hides the wait for memory.
_AHEAD = 3

#: The points as columns, where each leaf starts, and each node's lowest and highest corner.
Tree = tuple[Array, Array, Array]


@inline
def _look_ahead(rows: Array, at: Array, i: int, c: int) -> None:
    c += _AHEAD
    if c >= at.shape[1]:
        i, c = min(i + 1, at.shape[0] - 1), min(c - at.shape[1], at.shape[1] - 1)
    size = rows.shape[1] * rows.itemsize
    for offset in range(0, min(size, 1024), CACHE_LINE):
        prefetch(rows, max(at[i, c], 0) * size + offset)


@inline
def _distance(queries: Array, i: int, rows: Array, j: int, absolute: bool) -> float:
    total = 0.0
    if absolute:
        for column in range(queries.shape[1]):
            total += abs(queries[i, column] - rows[j, column])
    else:
        for column in range(queries.shape[1]):
            gap = queries[i, column] - rows[j, column]
            total += gap * gap
    return total


@inline
def _insert(
    best: Array, ids: Array, i: int, size: int, raw: float, point: int, origin: Array
) -> None:
    """Put ``point`` in its place among the first ``size`` of list ``i``, if it belongs there."""
    low, high = raw * (1 - TIE), raw * (1 + TIE)
    at, one = np.uint64(size - 1), np.uint64(1)
    last = best[i, at]
    if last < low or (last <= high and origin[ids[i, at]] < origin[point]):
        return
    while at > 0 and best[i, at - one] > high:
        best[i, at], ids[i, at] = best[i, at - one], ids[i, at - one]
        at -= one
    while at > 0 and best[i, at - one] >= low and origin[ids[i, at - one]] > origin[point]:
        best[i, at], ids[i, at] = best[i, at - one], ids[i, at - one]
        at -= one
    best[i, at], ids[i, at] = raw, point


@kernel
def pair_distances(queries: Array, rows: Array, at: Array, absolute: bool, out: Array) -> None:
    """``out[i, c]`` is the raw distance from query i to ``rows[at[i, c]]``, or inf at a −1."""
    for i in range(at.shape[0]):
        for c in range(at.shape[1]):
            _look_ahead(rows, at, i, c)
            j = at[i, c]
            out[i, c] = _distance(queries, i, rows, j, absolute) if j >= 0 else np.inf


@kernel
def byte_distances(queries: Array, rows: Array, at: Array, out: Array) -> None:
    """The squared ``pair_distances`` between rows of bytes, in integers."""
    for i in range(at.shape[0]):
        for c in range(at.shape[1]):
            _look_ahead(rows, at, i, c)
            j, total = max(at[i, c], 0), np.int32(0)
            for column in range(queries.shape[1]):
                gap = np.int32(np.int32(queries[i, column]) - np.int32(rows[j, column]))
                total = np.int32(total + gap * gap)
            out[i, c] = total if at[i, c] >= 0 else np.inf


@kernel
def _keep(raw: Array, points: Array, own: Array, origin: Array, best: Array, ids: Array) -> None:
    for i in range(raw.shape[0]):
        line, size = i if points.shape[0] > 1 else 0, best.shape[1]
        filled = 0 if best[i, 0] == np.inf else size
        for c in range(raw.shape[1]):
            distance = raw[i, c]
            if distance * (1 - TIE) <= best[i, -1] and distance < np.inf:
                point = points[line, c]
                if point != own[i]:
                    filled = min(filled + 1, size)
                    _insert(best, ids, i, filled, distance, point, origin)


@kernel
def _keep_pairs(
    queries: Array, points: Array, raw: Array, own: Array, origin: Array, best: Array, ids: Array
) -> None:
    for p in range(len(queries)):
        if points[p] != own[queries[p]]:
            _insert(best, ids, queries[p], best.shape[1], raw[p], points[p], origin)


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
                raw = _distance(queries, i, rows, at[c], False)
                _insert(best, ids, i, best.shape[1], raw, points[c], origin)
                limit = np.float32(best[i, -1] * scale - shift[i])


@kernel
def _descend(
    queries: Array,
    tree: Tree,
    absolute: bool,
    work: tuple[Array, Array, Array],
    own: Array,
    origin: Array,
    best: Array,
    ids: Array,
) -> None:
    (columns, edges, boxes), (nodes, gaps, raw) = tree, work
    n_leaves, width, k = len(edges) - 1, len(columns), best.shape[1]
    for i in range(len(queries)):
        nodes[0], gaps[0], top, filled, limit = 1, 0.0, 1, 0, np.inf
        while top:
            top -= 1
            node, gap = nodes[top], gaps[top]
            while gap <= limit and node < n_leaves:
                left, right, child = 0.0, 0.0, np.uint64(2 * node)
                for c in range(width):
                    x, other = queries[i, c], child + np.uint64(1)
                    a = max(max(boxes[child, 0, c] - x, x - boxes[child, 1, c]), 0.0)
                    b = max(max(boxes[other, 0, c] - x, x - boxes[other, 1, c]), 0.0)
                    left, right = (
                        left + (a if absolute else a * a),
                        right + (b if absolute else b * b),
                    )
                node, gap = 2 * node + (right < left), min(left, right)
                nodes[top], gaps[top] = node ^ 1, max(left, right)
                top += max(left, right) <= limit
            if gap > limit:
                continue
            first, size = (
                edges[node - n_leaves],
                edges[node - n_leaves + 1] - edges[node - n_leaves],
            )
            for p in range(size):
                raw[p] = 0.0
            for c in range(width):
                x = queries[i, c]
                for p in range(size):
                    step = columns[c, np.uint64(first + p)] - x
                    raw[p] += abs(step) if absolute else step * step
            for p in range(size):
                if raw[p] <= limit and first + p != own[i]:
                    filled = min(filled + 1, k)
                    _insert(best, ids, i, filled, raw[p], first + p, origin)
                    limit = best[i, k - 1] * (1 + 2 * TIE)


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

    def descend(self, queries: Array, tree: Tree, absolute: bool) -> None:
        """Fill the empty lists from a KD-tree, nearer child first."""
        work = np.empty(64, np.int64), np.empty(64), np.empty(np.diff(tree[1][:2])[0] + 1)
        _descend(queries, tree, absolute, work, self.own, self.origin, self.raw, self.points)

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
