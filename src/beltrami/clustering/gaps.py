"""Clusters in many dimensions: communities, joined until every boundary is a barrier.

A boundary's barrier is −log of the chance that a short walk, which starts on it, crosses it.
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
from beltrami.clustering.terrain import AXES, CRUMB, FEWEST, NEIGHBORS, Terrain
from beltrami.graph.cuts import link_sums
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_together

# The barrier of a line that is drawn through an even plane.
_OPEN = 0.5
# In d dimensions, chance adds up to this over d. One gap cuts a line; a solid has ways around it.
_CHANCE = 2.0
# A barrier's standard error, times the root of the smaller cluster's points.
_NOISE = 1.3
# A boundary counts if it has this share of the longest one of either cluster. Others are corners.
_MAIN = 0.5
# Clusters are sure if this share of them is. A few doubtful ones are styles of a class.
_MOST = 0.8


class Boundaries(NamedTuple):
    """For each main boundary: its two clusters, its barrier, and their contact.

    Contact is the weight of its edges, as a share of that in a graph that is rewired at random.
    """

    a: Array
    b: Array
    barrier: Array
    contact: Array


def boundaries(graph: Graph, labels: Array) -> Boundaries:
    links = link_sums(graph, labels, staying(graph, labels))
    volumes = np.bincount(labels, graph.degrees)
    # Each boundary is listed from both sides, and these two orders pair the listings.
    forward, backward = np.lexsort((links.b, links.a)), np.lexsort((links.a, links.b))
    once = links.a[forward] < links.b[forward]
    a, b = links.a[forward][once], links.b[forward][once]
    cut, stays = ((sums[forward] + sums[backward])[once] / 2 for sums in links[2:])
    barrier = -np.log(np.maximum(1 - stays / cut, 1e-6))
    contact, longest = cut * volumes.sum() / volumes[a] / volumes[b], np.zeros(len(volumes))
    np.maximum.at(longest, np.r_[a, b], np.r_[cut, cut])
    main = cut >= _MAIN * np.minimum(longest[a], longest[b])
    return Boundaries(a[main], b[main], barrier[main], contact[main])


def separate_clusters(terrain: Terrain) -> tuple[Array, bool]:
    """Each point's cluster, and whether most are sure. If none is, all points are in cluster 0."""
    graph = terrain.graph
    # Louvain's moves take one thread, and leave the others to the principal components.
    start, is_held = run_together(
        lambda: communities(graph, terrain.leaves), lambda: terrain.is_held_by(AXES)
    )
    # A plane through one lump meets this share of its points, so its halves have more contact.
    contact = len(graph) ** (-1 / terrain.dimension)
    likely = without_crumbs(terrain, _joined(terrain, smoothed(graph, start), 1, contact))
    # Where a mixture will look at each cluster again, doubtful gaps are left to that.
    if is_held:
        return _joined(terrain, likely, 3, 0.0), True
    sure = _joined(terrain, likely, 2, 0.0)
    if not sure.any():
        return sure, True
    return likely, bool(sure.max() >= _MOST * likely.max())


def _joined(terrain: Terrain, labels: Array, errors: int, contact: float) -> Array:
    """Join clusters until each barrier is beyond chance by so many standard ``errors``.

    Those with less than this ``contact`` stay apart, or topics would be chained into one.
    """
    bar = _OPEN + _CHANCE / terrain.dimension
    while labels.any():
        found, sizes = boundaries(terrain.graph, labels), np.bincount(labels)
        least = found.barrier - errors * _NOISE / np.sqrt(
            np.minimum(sizes[found.a], sizes[found.b])
        )
        weak = np.flatnonzero((least < bar) & (found.contact >= contact))
        if not len(weak):
            break
        weak = weak[np.argsort(least[weak], kind="stable")]
        labels = joined_in_pairs(labels, found.a[weak], found.b[weak])
    return smoothed(terrain.graph, labels)


def without_crumbs(terrain: Terrain, labels: Array, keep_islands: bool = True) -> Array:
    """Join each cluster that is too light to count to the one that is closest.

    An island, which no edge leaves, counts if it has two neighbourhoods of points.
    """
    masses, piece = np.bincount(labels, terrain.mass), terrain.graph.component_labels
    # Against the mean, many crumbs would vouch for each other. This is the size of a typical row's.
    typical = np.exp(masses @ np.log(masses) / masses.sum())
    counted = masses >= max(FEWEST, CRUMB * typical / 2)
    if keep_islands and not counted.all():
        is_cut = np.bincount(piece, labels != labels[np.unique(piece, return_index=True)[1]][piece])
        is_island = np.bincount(labels, is_cut[piece]) == 0
        counted |= is_island & (np.minimum(np.bincount(labels), masses) >= 2 * NEIGHBORS)
    if counted.all():
        return labels
    if counted.sum() < 2:
        return np.zeros_like(labels)
    a, b, cuts, _ = link_sums(terrain.graph, labels)
    host = np.where(counted, np.arange(len(masses)), -1)
    ways = np.flatnonzero(~counted[a] & counted[b])
    ways = ways[np.argsort(cuts[ways], kind="stable")]
    host[a[ways]] = b[ways]
    alone = np.flatnonzero(host < 0)
    if len(alone):
        members, main = np.unique(labels, return_index=True)[1], np.flatnonzero(counted[labels])
        nearest = nearest_labelled(terrain.cloud, members[alone], main, labels[main])
        host[alone] = np.where(nearest < 0, masses.argmax(), labels[nearest])
    return renumbered(host[labels])
