"""Tunes an inverted file on validation queries: points whose true neighbours are known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.search.inverted_lists import InvertedLists
from beltrami.neighbors.search.retries import LEAST_SPARE
from beltrami.neighbors.search.runner import Runner
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# The share of true neighbours that may lie in lists that are not probed.
_LOST_UNPROBED = 0.004
# The share that may fall off the shortlist's end. Together they leave a recall of 0.993.
_LOST_UNLISTED = 0.003
# With this many validation queries, recall is known to about 0.002.
_VALIDATION_QUERIES = 256
# A query always probes a little beyond its own list, however well the validation queries fare.
_LEAST_REACH = 0.05
# Stands for infinite remoteness, between which a quantile could not interpolate.
_UNREACHABLE = 1e30


def held_out(n: int, seed: int) -> Array:
    """As many points as the validation queries, and none of them unless there are too few."""
    others = np.delete(np.arange(n, dtype=np.int32), sample(n, _VALIDATION_QUERIES, seed))
    others = others if len(others) else np.arange(n, dtype=np.int32)
    return np.asarray(others[sample(len(others), _VALIDATION_QUERIES, seed)])


@dataclass(frozen=True)
class Validation:
    """The validation queries, as points, and their true nearest neighbours."""

    points: Array
    neighbors: Array

    @classmethod
    def of(
        cls, runner: Runner, space: DenseSpace, k: int, seed: int, size: int = _VALIDATION_QUERIES
    ) -> Self:
        points = sample(len(space), size, seed).astype(np.int32)
        return cls(points, runner.true_neighbors(space, points, k))

    def renumbered(self, order: Array) -> "Validation":
        """The same, after the points were put in ``order``."""
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        return Validation(place[self.points], place[self.neighbors])


@dataclass(frozen=True)
class Probes:
    """To find ``k`` neighbours, a query probes the lists in ``reach`` and ranks ``listed`` points.

    The validation queries found the share ``recall`` that way, and scored ``scored`` points each.
    """

    k: int
    reach: float
    listed: int
    recall: float
    scored: float


def least_reach(needed: Array, recall: float = 0.0) -> float:
    """From the remoteness of true neighbours' lists, the reach for nearly all, and ``recall``."""
    share = max(1 - _LOST_UNPROBED, recall)
    quantile = float(np.quantile(np.minimum(needed, _UNREACHABLE), share))
    return max(quantile * 1.0001, _LEAST_REACH)  # The factor is a margin for rounding.


def tune(validation: Validation, lists: InvertedLists) -> Probes | None:
    """The least probing that gives the wanted recall; None if no sensible shortlist does."""
    n, k = validation.neighbors.shape
    queries = lists.as_queries(lists.sketches(validation.points))

    query, probed, values = lists.quantizer.probe(queries, np.inf)
    remoteness = np.full((n, len(lists.quantizer)), _UNREACHABLE)
    remoteness[query, probed] = np.minimum(values, _UNREACHABLE)
    needed = np.take_along_axis(remoteness, lists.list_of(validation.neighbors), axis=1)
    reach = least_reach(needed)

    # The shortlist ends where nearly all of those have turned up in a generous one.
    longest = min(12 * k + 200, len(lists))
    ranks = np.full((n, k), longest)
    for row, found in enumerate(lists.shortlists(queries, reach, longest)):
        places = np.flatnonzero(np.isin(found, validation.neighbors[row], kind="sort"))[:k]
        ranks[row, : len(places)] = places
    wanted = min((needed <= reach).mean(), 1 - _LOST_UNPROBED) - _LOST_UNLISTED
    listed = max(int(np.quantile(ranks, wanted, method="higher")) + 1, k + LEAST_SPARE)
    if listed > longest:
        return None
    scored = float(((remoteness <= reach) @ np.diff(lists.starts)).mean())
    return Probes(k, reach, listed, float((ranks < listed).mean()), scored)
