"""Finds the links that a walk follows: each point's nearest in the lists of a few directions."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from beltrami.neighbors.search import directions
from beltrami.neighbors.search.directions import Directions
from beltrami.neighbors.search.inverted_lists import TILE, Coded, InvertedLists, coded
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.walk import NEAREST, both_ways, first_different
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Points that one step links: a few seconds' work, so that a cluster's workers share it.
_AT_ONCE = 2**18
# A shortlist for links has this many places, since a quarter of them repeat a point.
_LISTED = NEAREST * 4 // 3


@dataclass(frozen=True, eq=False, repr=False)
class LinkPlan:
    """A point probes the directions in which it extends at least this ``share`` of its furthest.

    So one that fits no list well probes more. A new row walks from the lists within ``reach``.
    """

    directions: Directions
    share: float
    reach: float


@dataclass(frozen=True, eq=False, repr=False)
class _Spilled:
    """``lists`` that hold each point twice, and the point of each entry.

    Point p's own list is ``own[p]``, and it probes those in ``probed`` from ``firsts[p]`` on.
    """

    lists: InvertedLists
    points: Array
    own: Array
    firsts: Array
    probed: Array

    @classmethod
    def of(cls, plan: LinkPlan, lists: InvertedLists) -> Self:
        n, centroids = len(lists), plan.directions.centroids
        quantizer = CoarseQuantizer(centroids, np.zeros(len(centroids), np.float32), 1)

        def spill(start: int, stop: int) -> tuple[Coded, Coded, Array, Array]:
            sketches = lists.sketches(np.arange(start, stop))
            along = plan.directions.along(sketches)
            own, second = plan.directions.lists(along)
            furthest = along[np.arange(len(own)), own, None]
            near = np.flatnonzero(along >= np.minimum(furthest * np.float32(plan.share), furthest))
            query, probed = np.divmod(near.astype(np.int32), along.shape[1])
            twice = coded(sketches, quantizer, own), coded(sketches, quantizer, second)
            return *twice, np.bincount(query), probed

        once, again, counts, probed = zip(*run_tiles(spill, n, 2 * directions.TILE), strict=True)
        twice, order = InvertedLists.of(quantizer, [*once, *again])
        own = np.concatenate([part[0] for part in once])
        firsts = np.cumsum(np.concatenate([[0], *counts]))
        return cls(twice, order % np.int32(n), own, firsts, np.concatenate(probed))


def _roughly_nearest(points: range, lists: InvertedLists, spilled: _Spilled) -> Array:
    def search(start: int, stop: int) -> Array:
        some = np.array(points[start:stop], np.int32)
        firsts = spilled.firsts[some[0] : some[-1] + 2]
        query = np.repeat(np.arange(len(some)), np.diff(firsts))
        probed = spilled.probed[firsts[0] : firsts[-1]]
        turn = (probed != spilled.own[some][query]).astype(np.int64)
        queries = lists.as_queries(lists.sketches(some))
        found = spilled.lists.scan(queries, query, probed, turn, _LISTED)
        found = np.where(found < 0, some[:, None], spilled.points[found])
        return first_different(found, len(lists))

    return np.concatenate(run_tiles(search, len(points), 2 * TILE, "Linking rows"))


def _with_links(reach: float, lists: InvertedLists, *nearest: Array) -> InvertedLists:
    return lists.with_links(reach, both_ways(np.concatenate(nearest)))


def link_lists(runner: Runner, lists: Held, n: int, plan: LinkPlan) -> Held:
    """The ``lists`` of ``n`` points, with links."""
    spilled = runner.submit(partial(_Spilled.of, plan), lists)
    nearest = [
        runner.submit(partial(_roughly_nearest, range(n)[start : start + _AT_ONCE]), lists, spilled)
        for start in range(0, n, _AT_ONCE)
    ]
    del spilled
    return runner.submit(partial(_with_links, plan.reach), lists, *nearest)
