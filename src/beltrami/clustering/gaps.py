"""Clusters with gaps between them: communities, joined until every boundary is a barrier.

Two things mark a barrier. A short walk that starts on it seldom crosses it, and the rows on it have
more room than those inside. Both are in logarithms, and a boundary's strength is their sum.
"""

from typing import NamedTuple

import numpy as np

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.clustering.communities import (
    communities,
    joined_in_pairs,
    renumbered,
    smoothed,
    staying,
)
from beltrami.clustering.terrain import AXES, CRUMB, FEWEST, Terrain
from beltrami.graph.cuts import link_sums
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# −log of the chance that a walk crosses a boundary that is drawn through an even plane.
_OPEN = 0.5
# The weight of the walk against the room, which is the noisier of the two.
_WALK = 1.5
# What chance adds to a strength, times the root of the smaller cluster's points.
_NOISE = 2.0
# In even samples of d dimensions, chance leaves boundaries of up to about 2 / d, and thin shapes
# up to this over d. A line is cut by one gap of chance; many dimensions offer ways around it.
_SURE = 3.5
# Once there are clusters for sure, a boundary needs only this over d.
_LIKELY = 2.3
# And this at least: weaker ones part the styles of one class, such as the slants of a digit.
_LEAST = 0.25
# Communities with more contact than this are never two topics.
_CONTACT = 1 / 3
# A graph without distances shows no room, which adds about this to a real boundary.
_UNSEEN_VALLEY = 0.25
# A boundary counts if it has this share of the longest one of either cluster. Others are corners.
_MAIN = 0.5
# One round joins across the boundaries that are within this of the weakest.
_ROUND = 0.3


class Boundaries(NamedTuple):
    """For each main boundary: its two clusters, and what marks it.

    ``contact`` is the weight of its edges, as a share of that if the graph were rewired at random.
    """

    a: Array
    b: Array
    barrier: Array
    valley: Array
    contact: Array


def boundaries(graph: Graph, labels: Array, stays: Array, sparseness: Array) -> Boundaries:
    """Average ``stays`` and ``sparseness`` along each boundary, by the weights of the edges."""
    values = np.column_stack([np.ones(len(labels)), stays, sparseness])
    a, b, sums = link_sums(graph, labels, values)
    count = labels.max() + 1
    volumes = np.bincount(a, sums[:, 0], count).clip(1e-300)
    inside = np.bincount(a, sums[:, 2], count) / volumes
    # Each boundary is listed from both sides, and these two orders pair the listings.
    forward, backward = np.lexsort((b, a)), np.lexsort((a, b))
    once = a[forward] < b[forward]
    a, b, sums = a[forward][once], b[forward][once], (sums[forward] + sums[backward])[once] / 2
    cut, longest = sums[:, 0], np.zeros(count)
    np.maximum.at(longest, np.r_[a, b], np.r_[cut, cut])
    barrier = -np.log(np.maximum(1 - sums[:, 1] / cut, 1e-6)) - _OPEN
    # Beside a dense cluster, the rim of a sparse one is crowded. That is no sign against a barrier.
    valley = np.maximum(sums[:, 2] / cut - np.maximum(inside[a], inside[b]), 0)
    main = cut >= _MAIN * np.minimum(longest[a], longest[b])
    contact = cut * volumes.sum() / volumes[a] / volumes[b]
    return Boundaries(a[main], b[main], barrier[main], valley[main], contact[main])


def separate_clusters(terrain: Terrain) -> tuple[Array, bool]:
    """Each point's cluster, and whether most are sure. If none is, all points are in cluster 0."""
    graph, dimension = terrain.graph, terrain.dimension
    start = smoothed(graph, communities(graph, terrain.leaves))
    # The share of a lump's points that lie on a plane through it.
    contact = min(len(graph) ** (-1 / dimension), _CONTACT)
    likely = _joined(terrain, start, max(_LIKELY / dimension, _LEAST), _NOISE, contact)
    likely = without_crumbs(terrain, likely)
    sure = _joined(terrain, likely, _SURE / dimension, 2 * _NOISE, 0.0)
    # Where a mixture will look at each cluster again, doubtful gaps are left to that.
    if not sure.any() or terrain.is_held_by(AXES):
        return sure, True
    return likely, bool(2 * sure.max() >= likely.max())


def _joined(terrain: Terrain, labels: Array, bar: float, noise: float, contact: float) -> Array:
    """Join clusters until each boundary's strength, less its ``noise``, is above the ``bar``.

    Those with less than this ``contact`` stay apart, or topics would be chained into one.
    """
    # Room is taken as an area: its true power of the spacing drowns all else in many dimensions.
    graph, sparseness = terrain.graph, terrain.sparseness(2)
    if not terrain.cloud.has_distances:
        bar -= _UNSEEN_VALLEY
    while labels.any():
        found = boundaries(graph, labels, staying(graph, labels), sparseness)
        sizes = np.bincount(labels)
        error = noise / np.sqrt(np.minimum(sizes[found.a], sizes[found.b]))
        strength = _WALK * found.barrier + found.valley - error
        strength[found.contact < contact] = np.inf
        weak = np.flatnonzero(strength < min(bar, strength.min(initial=np.inf) + _ROUND))
        if not len(weak):
            break
        weak = weak[np.argsort(strength[weak], kind="stable")]
        labels = joined_in_pairs(labels, found.a[weak], found.b[weak])
    return smoothed(graph, labels)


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
