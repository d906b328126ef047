"""Tunes an inverted file on its validation queries."""

from dataclasses import replace
from functools import partial

import numpy as np

from beltrami.neighbors.search.codes import from_zero
from beltrami.neighbors.search.directions import Directions
from beltrami.neighbors.search.exact import joined_tiles
from beltrami.neighbors.search.inverted_lists import InvertedLists, Probes
from beltrami.neighbors.search.linking import LinkPlan, link_lists
from beltrami.neighbors.search.retries import least_listed
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.validation import Validation, validation_points
from beltrami.neighbors.search.walk import NEAREST, beam_widths
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# The share of true neighbours that may lie in lists that are not probed.
_LOST_UNPROBED = 0.004
# The share that may fall off the shortlist's end.
_LOST_UNLISTED = 0.003
#: The share that a search is tuned to find.
RECALL = 1 - _LOST_UNPROBED - _LOST_UNLISTED
# A search is tuned for at least this many neighbours, since its self-check counts the late ones.
_LEAST_TUNED = 10
# A query always probes a little beyond its own list, however well the validation queries fare.
_LEAST_REACH = 0.05
# Stands for infinite remoteness, between which a quantile could not interpolate.
_UNREACHABLE = 1e30
# The share of true neighbours that may lie outside the lists that links come from. A walk finds
# most of those in texts. Where it does not, the links are made again with the second share.
_LOST_UNLINKED = (0.02, 0.005)
# The share in the lists that a new row's walk starts from. No link leads back to a new row.
_SEEDED = 0.96
# A beam longer than this many shortlists finds no more: the links do not lead to the rest.
_WIDEST_BEAM = 2
# For more neighbours than this, a walk would need so wide a beam that probing is as quick.
_MOST_WALKED = 2 * NEAREST
# A place in a walk's beam costs as much as scoring this many points in lists.
_BEAM_COST = 200
# Validation queries at a time: few, so that every thread gets some.
_TILE = 128


def least_reach(needed: Array, recall: float = 0.0) -> float:
    """From the remoteness of true neighbours' lists, the reach for nearly all, and ``recall``."""
    share = max(1 - _LOST_UNPROBED, recall)
    quantile = float(np.quantile(np.minimum(needed, _UNREACHABLE), share))
    return max(quantile * 1.0001, _LEAST_REACH)  # The factor is a margin for rounding.


def tune(
    runner: Runner, space: DenseSpace, lists: Held, k: int, seed: int
) -> tuple[Probes, Validation] | None:
    """The least probing that gives the wanted recall; None if no sensible shortlist does.

    The truth is taken from a generous shortlist of all the points. That is safe if the neighbours
    crowd in its first half, and if they do not, the sketch is of no use anyway.
    """
    k = max(k, _LEAST_TUNED)
    points, longest = validation_points(len(space), seed), min(12 * k + 200, len(space))
    generous = runner.fetch(
        runner.submit(partial(shortlists_of, points, Probes(k, np.inf, longest)), lists)
    )
    validation = Validation(points, runner.nearest_among(space, points, k, generous))
    most = longest if longest == len(space) else longest // 2
    shortest = least_listed(validation.found_in(generous), k, _LOST_UNLISTED, most)
    if shortest is None:
        return None
    listed, resolved = shortest  # Retries see to the other queries, which must not set the pace.
    validation = Validation(points[resolved], validation.neighbors[resolved])
    job = partial(_probes, validation, generous[resolved, :listed])
    return runner.fetch(runner.submit(job, lists)), validation


def shortlists_of(points: Array, probes: Probes, lists: InvertedLists, tile: int = _TILE) -> Array:
    """The shortlists of ``points`` that the ``lists`` hold."""

    def search(start: int, stop: int) -> Array:
        return lists.for_points(points[start:stop], probes)

    return np.concatenate(run_tiles(search, len(points), tile))


def _remoteness(validation: Validation, lists: InvertedLists) -> tuple[Array, Array]:
    """That of every list from each query, and that of each true neighbour's list."""
    query, probed, values = lists.quantizer.probe(lists.sketches(validation.points), np.inf)
    remoteness = np.full((len(validation.points), len(lists.quantizer)), _UNREACHABLE)
    remoteness[query, probed] = np.minimum(values, _UNREACHABLE)
    return remoteness, np.take_along_axis(remoteness, lists.list_of(validation.neighbors), axis=1)


def _scored(remoteness: Array, reach: float, lists: InvertedLists) -> float:
    return float(((remoteness <= reach) @ np.diff(lists.starts)).mean())


def _probes(validation: Validation, shortlists: Array, lists: InvertedLists) -> Probes:
    """The ``shortlists`` are of all the points. A probed neighbour on one is found."""
    remoteness, needed = _remoteness(validation, lists)
    reach, k = least_reach(needed), validation.neighbors.shape[1]
    probed = np.take_along_axis(remoteness, lists.list_of(shortlists), axis=1) <= reach
    recall = float((validation.found_in(shortlists) & probed).sum() / needed.size)
    probes = Probes(k, reach, shortlists.shape[1], recall, _scored(remoteness, reach, lists))
    return _with_walk(validation, probes, lists)


def linked(
    runner: Runner, lists: Held, n: int, validation: Validation, probes: Probes, seed: int
) -> tuple[Held, Probes]:
    """The ``lists`` of ``n`` points with links, and probes that walk; as they are if no gain."""
    for lost in _LOST_UNLINKED:
        plan = runner.fetch(runner.submit(partial(_plan, validation, probes, lost, seed), lists))
        if plan is None:
            break
        with_links = link_lists(runner, lists, n, plan)
        walking = runner.fetch(runner.submit(partial(_with_walk, validation, probes), with_links))
        if walking.beam:
            return with_links, walking
    return lists, probes


def _plan(
    validation: Validation, probes: Probes, lost: float, seed: int, lists: InvertedLists
) -> LinkPlan | None:
    """None unless a walk promises to save a fifth of the work."""
    allowed = probes.scored * 4 / 5 - _BEAM_COST * probes.listed
    if probes.k > _MOST_WALKED or allowed < 0:
        return None
    directions, neighbors = Directions.of(lists.sketches, len(lists), seed), validation.neighbors
    along = directions.along(*from_zero(lists.sketches(validation.points)))
    shares = along / np.maximum(along.max(axis=1, keepdims=True), 1e-30)

    def lists_of(start: int, stop: int) -> tuple[Array, Array]:
        coded = from_zero(lists.sketches(neighbors.ravel()[start:stop]))
        return directions.lists(directions.along(*coded))

    holders = joined_tiles(lists_of, neighbors.size, 4 * _TILE)
    needed = [np.take_along_axis(shares, each.reshape(neighbors.shape), 1) for each in holders]
    share = float(np.quantile(np.maximum(*needed), lost))
    # The neighbours are a fair sample of the points, and so tell the lists' sizes.
    sizes = np.bincount(np.concatenate(holders), minlength=along.shape[1]) / neighbors.size
    if ((shares >= share) @ sizes).mean() * len(lists) > allowed:
        return None
    reach = float(np.quantile(_remoteness(validation, lists)[1], _SEEDED))
    return LinkPlan(directions, share, max(reach, _LEAST_REACH))


def _with_walk(validation: Validation, probes: Probes, lists: InvertedLists) -> Probes:
    """``probes`` with the narrowest beam that gives the wanted recall, if one is cheaper."""
    wanted = min(RECALL, probes.recall - _LOST_UNPROBED / 2)  # The shortlist bounds both.
    widest = min(probes.scored / _BEAM_COST, _WIDEST_BEAM * probes.listed)
    for beam in beam_widths(probes.k // 2 + 1, widest if lists.graph else 0):
        found = shortlists_of(validation.points, replace(probes, beam=beam), lists)
        walked = found[:, -1] >= 0  # Retries see to the others.
        recall = validation.found_in(found)[walked].sum() / max(probes.k * walked.sum(), 1)
        if recall >= wanted:
            return replace(probes, recall=float(recall), scored=float(_BEAM_COST * beam), beam=beam)
    return probes
