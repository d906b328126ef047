"""Searches again for the queries whose shortlist was cut too early.

Probes are tuned on typical rows. For a rare group that the sketch cannot resolve, or a row from
another source, the sketch's order says little. That shows without knowing the truth: the nearest
by exact distance then lie all through the shortlist, where they should crowd at its front.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.approximate import until_sure
from beltrami.neighbors.search.inverted_lists import Probes
from beltrami.runtime.arrays import Array

#: Some queries' nearest points, their raw distances, and each one's ``late_neighbors``.
Ranked = tuple[Array, Array, Array]

# A shortlist has at least this many places to spare. With fewer, a poor order can pass unseen.
_LEAST_SPARE = 8
# A point is in doubt if its shortlist's tail holds this share of the neighbours that a random order
# would put there. On images, a few points in a hundred are.
_OF_CHANCE = 1 / 2
# The share of typical points that may be in doubt. Beyond it, longer shortlists are cheaper.
_IN_DOUBT = 0.03
# A shortlist that misses this share of the neighbours is sure to be in doubt,
_UNRESOLVED = 1 / 3
# if they are at least this many.
_LEAST_UNRESOLVED = 4
# A point is also in doubt if this share of its neighbours are: ten times that of typical points.
_DOUBTFUL_NEIGHBORS = 0.3
#: Ranking a shortlisted row costs as much as this many rows of an exact search's matrix product.
RANKING_COST = 8
# Shortlisted points that are held at a time: 32 MB of distances.
_CELLS = 2**22


def _tail(listed: int, k: int) -> int:
    """The later half of the places that k neighbours leave spare, or all if they are few."""
    spare = listed - k
    return max(spare // 2, min(spare, _LEAST_SPARE))


def _too_many(listed: int, k: int) -> int:
    """The late neighbours that put a point in doubt."""
    return max(1, int(_OF_CHANCE * (k - 1) * _tail(listed, k) / listed))


def least_listed(found: Array, k: int, lost: float, most: int) -> tuple[int, Array] | None:
    """The shortest shortlist that loses at most the share ``lost``, with few queries to retry.

    ``found`` flags the true neighbours in the generous shortlists of some queries. Also returns
    flags for those that the sketch resolves. None if more than ``most`` places are needed.
    """
    before = np.cumsum(found, axis=1)
    for listed in range(min(k + _LEAST_SPARE, most), most + 1):
        missed = k - before[:, listed - 1]
        resolved = missed < max(k * _UNRESOLVED, _LEAST_UNRESOLVED)
        late = before[:, listed - 1] - before[:, listed - 1 - _tail(listed, k)]
        clean = resolved & (late < _too_many(listed, k))
        if missed[clean].sum() <= lost * k * len(found) and clean.mean() >= 1 - _IN_DOUBT:
            return listed, resolved
    return None


def late_neighbors(raw: Array, nearest_raw: Array) -> Array:
    """How many in the tail of each shortlist, at distances ``raw``, beat the last neighbour."""
    tail = raw[:, -_tail(raw.shape[1], nearest_raw.shape[1]) :]
    return np.asarray(np.count_nonzero(tail < nearest_raw[:, -1:], axis=1))


def with_retries(
    own: Array,
    k: int,
    probes: Probes,
    n_points: int,
    attempt: Callable[[Array, Probes, int], Ranked],
    exactly: Callable[[Array], tuple[Array, Array]],
) -> tuple[Array, Array]:
    """The ``k`` nearest points to some queries, and their raw distances.

    ``own`` is the point that each query is, or −1 for a new row.
    ``attempt(queries, probes, k)`` is repeated with longer shortlists, for as long as that is
    cheaper than to search ``exactly``. A new row's result depends on that row alone.
    """
    checked, listed = max(k, probes.k), probes.listed  # Fewer could not show a poor order.
    points, raw, late = attempt(np.arange(len(own)), probes, checked)
    # A new row may be unlike all that the probes were tuned on, so one late neighbour is enough.
    too_many = np.where(own < 0, 1, _too_many(listed, checked))
    doubtful = (late >= too_many) | np.isinf(raw[:, -1])  # A walk may come back empty.
    # In a group that the sketch cannot resolve, some pass by luck. Their neighbours give them away.
    flagged = np.zeros(n_points + 1, bool)  # The last place takes each −1.
    flagged[own[doubtful]] = True
    doubtful |= np.count_nonzero(flagged.take(points), axis=1) >= _DOUBTFUL_NEIGHBORS * checked

    def retry(queries: Array, times: int) -> Array:
        if times == 1:
            return doubtful
        longer = replace(probes, listed=times * listed, beam=0)  # Links are as blind as the sketch.
        step = rows_per_tile(longer.listed, _CELLS)
        for part in np.split(queries, range(step, len(queries), step)):
            points[part], raw[part], late[part] = attempt(part, longer, checked)
        return late[queries] > 0  # Once in doubt, a query must come out clean.

    queries = until_sure(retry, np.ones(len(own)), n_points / (listed * RANKING_COST))
    points, raw = np.ascontiguousarray(points[:, :k]), np.ascontiguousarray(raw[:, :k])
    if len(queries):
        points[queries], raw[queries] = exactly(queries)
    return points, raw
