"""Searches again for the queries whose shortlist was cut too early.

Probes are tuned on typical rows. For a rare group that the sketch cannot resolve, or a row from
another source, the sketch's order says little. That shows without knowing the truth: the nearest
by exact distance then lie all through the shortlist, where they should crowd at its front.
"""

from collections.abc import Callable

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.runtime.arrays import Array

#: Some queries' nearest points, their raw distances, and each one's ``late_neighbors``.
Ranked = tuple[Array, Array, Array]

#: A shortlist has at least this many places to spare. With fewer, a poor order can pass unseen.
LEAST_SPARE = 8
# A point is in doubt if its shortlist's tail holds this share of the neighbours that a random order
# would put there. On images, a few points in a hundred are.
_OF_CHANCE = 1 / 2
# Each retry's shortlist is this many times as long, so that all earlier tries cost less than it.
_GROWTH = 4
# Ranking a shortlisted row costs as much as this many rows of an exact search's matrix product.
_RANKING_COST = 8
# Shortlisted points that are held at a time: 32 MB of distances.
_CELLS = 2**22


def _tail(listed: int, k: int) -> int:
    """The later half of the places that k neighbours leave spare, or all if they are few."""
    spare = listed - k
    return max(spare // 2, min(spare, LEAST_SPARE))


def late_neighbors(raw: Array, nearest_raw: Array) -> Array:
    """How many in the tail of each shortlist, at distances ``raw``, beat the last neighbour."""
    tail = raw[:, -_tail(raw.shape[1], nearest_raw.shape[1]) :]
    return np.asarray(np.count_nonzero(tail < nearest_raw[:, -1:], axis=1))


def with_retries(
    first: Ranked,
    own: Array,
    listed: int,
    n_points: int,
    again: Callable[[Array, int], Ranked],
    exactly: Callable[[Array], tuple[Array, Array]],
) -> tuple[Array, Array]:
    """The points and distances of ``first``, a search with shortlists of ``listed`` points, mended.

    ``own`` is the point that each query is, or −1 for a new row.
    ``again(queries, listed)`` tries those queries with longer shortlists, for as long as that is
    cheaper than to search them ``exactly``. Each query's result depends on that query alone.
    """
    points, raw, late = first
    k = raw.shape[1]
    by_chance = (k - 1) * _tail(listed, k) / listed
    # A new row may be unlike all that the probes were tuned on, so one late neighbour is enough.
    too_many = np.where(own < 0, 1, max(1, int(_OF_CHANCE * by_chance)))
    queries = np.flatnonzero(late >= too_many)
    while len(queries) and _GROWTH * listed * _RANKING_COST < n_points:
        listed *= _GROWTH
        step = rows_per_tile(listed, _CELLS)
        for start in range(0, len(queries), step):
            part = queries[start : start + step]
            points[part], raw[part], late[part] = again(part, listed)
        queries = queries[late[queries] > 0]  # Once in doubt, a query must come out clean.
    if len(queries):
        points[queries], raw[queries] = exactly(queries)
    return points, raw
