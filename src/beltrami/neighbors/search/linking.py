"""Finds the links that a walk follows: each point's nearest in the lists of a few directions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from beltrami.neighbors.search import directions
from beltrami.neighbors.search.directions import Directions, at_least
from beltrami.neighbors.search.inverted_lists import TILE, Coded, InvertedLists
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.sketch_graph import SketchGraph
from beltrami.neighbors.search.skim import skim
from beltrami.neighbors.search.walk import NEAREST, both_ways, first_different
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Points that one step links: a few seconds' work, so that a cluster's workers share it.
_AT_ONCE = 2**18
# A shortlist for links has this many places, since each point may be in it twice.
_LISTED = 2 * NEAREST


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
    """``lists`` that hold each point's code twice, and the point of each entry.

    Point p probes those in ``probed`` from ``firsts[p]`` on.
    """

    lists: InvertedLists
    points: Array
    firsts: Array
    probed: Array

    @classmethod
    def of(cls, plan: LinkPlan, graph: SketchGraph) -> Self:
        n, zeros = len(graph.codes), np.zeros_like(plan.directions.centroids)

        def spill(start: int, stop: int) -> tuple[Coded, Coded, Array, Array]:
            codes, scales = graph.codes[start:stop], graph.scales[start:stop]
            along = plan.directions.along(codes, scales)
            own, second = plan.directions.lists(along)
            furthest = along[np.arange(len(own)), own]
            near = at_least(along, np.minimum(furthest * np.float32(plan.share), furthest))
            words = codes.view(np.int32)
            return (own, words, scales), (second, words, scales), *near

        once, again, counts, probed = zip(*run_tiles(spill, n, directions.TILE), strict=True)
        twice, order = InvertedLists.of(CoarseQuantizer(zeros, zeros[:, 0], 1), [*once, *again])
        firsts = np.cumsum(np.concatenate([[0], *counts]))
        return cls(twice, order % np.int32(n), firsts, np.concatenate(probed))


def _roughly_nearest(points: range, graph: SketchGraph, spilled: _Spilled) -> Array:
    def search(start: int, stop: int) -> Array:
        some = np.array(points[start:stop], np.int32)
        firsts = spilled.firsts[some[0] : some[-1] + 2]
        query = np.repeat(np.arange(len(some)), np.diff(firsts))
        probed = spilled.probed[firsts[0] : firsts[-1]]
        found = skim(*graph.as_queries(some), query, probed, spilled.lists.arrays, _LISTED)
        found = np.where(found < 0, some[:, None], spilled.points.take(found))
        return first_different(found, len(graph.codes))

    return np.concatenate(run_tiles(search, len(points), 2 * TILE, "Linking rows"))


def _unlinked(reach: float, lists: InvertedLists) -> SketchGraph | None:
    return lists.with_links(reach, np.empty((len(lists), 0), np.int32)).graph


def _with_links(lists: InvertedLists, graph: SketchGraph, *nearest: Array) -> InvertedLists:
    return replace(lists, graph=replace(graph, links=both_ways(np.concatenate(nearest))))


def link_lists(runner: Runner, lists: Held, n: int, plan: LinkPlan) -> Held:
    """The ``lists`` of ``n`` points, with links."""
    graph = runner.submit(partial(_unlinked, plan.reach), lists)
    spilled = runner.submit(partial(_Spilled.of, plan), graph)
    nearest = [
        runner.submit(partial(_roughly_nearest, range(n)[start : start + _AT_ONCE]), graph, spilled)
        for start in range(0, n, _AT_ONCE)
    ]
    del spilled
    return runner.submit(_with_links, lists, graph, *nearest)
