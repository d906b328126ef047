"""Clusters with gaps between them: communities, joined until every boundary is a barrier.

Two things mark a barrier. A short walk that starts on it seldom crosses it, and the rows on it have
more room than those inside. Both are in logarithms, and a boundary's strength is their sum.
"""

from typing import NamedTuple

import numpy as np

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.clustering.communities import joined_in_pairs, moved, renumbered, smoothed, staying
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.terrain import CRUMB, FEWEST, Terrain
from beltrami.graph.cuts import link_sums
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# The resolution of the first communities: twice modularity's own, so that they are too many.
_RESOLUTION = 2.0
# −log of the chance that a walk crosses a boundary that is drawn through an even plane.
_OPEN = 0.5
# The weight of the walk against the room, which is the noisier of the two.
_WALK = 1.5
# The standard error of a strength, times the root of the points' worth of edges that cross.
_NOISE = 0.7
# In even samples of d dimensions, chance leaves boundaries of up to about 2 / d, and thin shapes
# up to this over d. A line is cut by one gap of chance; many dimensions offer ways around it.
_BAR = 3.5
# A graph without distances shows no room, which adds about this to a real boundary.
_UNSEEN_VALLEY = 0.25
# A boundary counts if it has this share of the longest one of either cluster. Others are corners.
_MAIN = 0.5
# One round joins across the boundaries that are within this of the weakest.
_ROUND = 0.3


class Boundaries(NamedTuple):
    """For each main boundary: its two clusters, what marks it, and the weight of its edges."""

    a: Array
    b: Array
    barrier: Array
    valley: Array
    cut: Array


def boundaries(graph: Graph, labels: Array, stays: Array, sparseness: Array) -> Boundaries:
    """Average ``stays`` and ``sparseness`` along each boundary, by the weights of the edges."""
    values = np.column_stack([np.ones(len(labels)), stays, sparseness])
    a, b, sums = link_sums(graph, labels, values)
    count = labels.max() + 1
    inside = np.bincount(a, sums[:, 2], count) / np.bincount(a, sums[:, 0], count).clip(1e-300)
    # Each boundary is listed from both sides, and these two orders pair the listings.
    forward, backward = np.lexsort((b, a)), np.lexsort((a, b))
    once = a[forward] < b[forward]
    a, b, sums = a[forward][once], b[forward][once], (sums[forward] + sums[backward])[once] / 2
    cut, longest = sums[:, 0], np.zeros(count)
    np.maximum.at(longest, np.r_[a, b], np.r_[cut, cut])
    barrier = -np.log(np.maximum(1 - sums[:, 1] / cut, 1e-6)) - _OPEN
    valley = sums[:, 2] / cut - np.maximum(inside[a], inside[b])
    main = cut >= _MAIN * np.minimum(longest[a], longest[b])
    return Boundaries(a[main], b[main], barrier[main], valley[main], cut[main])


def chance(crossing: Array) -> Array:
    """What chance adds to the strength of boundaries that so many points' worth of edges cross."""
    return np.asarray(_NOISE / np.sqrt(0.5 + crossing))


def separate_clusters(terrain: Terrain, errors: float) -> Array:
    """Each point's cluster, starting from a fine level of the graph's own hierarchy.

    A boundary stays if it is above the bar by so many standard ``errors``.
    """
    graph, hierarchy = terrain.graph, Hierarchy.around(terrain, np.zeros(len(terrain.mass), int))
    labels = hierarchy.cut(int(np.count_nonzero(hierarchy.heights < _RESOLUTION)))
    labels = moved(graph, labels, _RESOLUTION)
    # Room is taken as an area: its true power of the spacing drowns all else in many dimensions.
    sparseness, bar = terrain.sparseness(2), _BAR / terrain.dimension
    if not terrain.cloud.has_distances:
        bar -= _UNSEEN_VALLEY
    while labels.any():
        labels = smoothed(graph, labels)
        found = boundaries(graph, labels, staying(graph, labels), sparseness)
        noise = errors * chance(found.cut / graph.degrees.mean())
        strength = _WALK * found.barrier + found.valley - noise
        weak = np.flatnonzero(strength < min(bar, strength.min(initial=np.inf) + _ROUND))
        if not len(weak):
            break
        weak = weak[np.argsort(strength[weak], kind="stable")]
        labels = joined_in_pairs(labels, found.a[weak], found.b[weak])
    return labels


def without_crumbs(terrain: Terrain, labels: Array) -> Array:
    """Join each cluster that is too light to count to the one that is closest."""
    masses = np.bincount(labels, terrain.mass)
    # Against the mean, many crumbs would vouch for each other. This is the size of a typical row's.
    typical = np.exp(masses @ np.log(masses) / masses.sum())
    counted = masses >= max(FEWEST, CRUMB * typical / 2)
    if counted.all():
        return labels
    if counted.sum() < 2:
        return np.zeros_like(labels)
    a, b, cuts = link_sums(terrain.graph, labels, np.ones((len(labels), 1)))
    host = np.where(counted, np.arange(len(masses)), -1)
    ways = np.flatnonzero(~counted[a] & counted[b])
    ways = ways[np.argsort(cuts[ways, 0], kind="stable")]
    host[a[ways]] = b[ways]
    alone = np.flatnonzero(host < 0)
    if len(alone):
        members, main = np.unique(labels, return_index=True)[1], np.flatnonzero(counted[labels])
        nearest = nearest_labelled(terrain.cloud, members[alone], main, labels[main])
        host[alone] = np.where(nearest < 0, masses.argmax(), labels[nearest])
    return renumbered(host[labels])
