"""How firmly a row belongs to its cluster, and whether it belongs to any."""

import numpy as np

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.clustering.assignment import indicator
from beltrami.clustering.communities import staying
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.terrain import FEWEST, SAMPLE, Terrain
from beltrami.graph.adjacency import members
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse

# A row is background if its room is this many standard deviations above its cluster's median. That
# leaves out the tail of a Gaussian from about 2.5 deviations on, and next to none of an even shape.
_FENCE = 4.0
# The least standard deviation of the logarithm of a spacing: in a plane, chance gives this much.
_LEAST_SPREAD = 0.05
# The share of a Gaussian that lies more than one standard deviation below its median.
_ONE_BELOW = 0.16


def _room(terrain: Terrain) -> Array:
    return np.asarray(terrain.sparseness(terrain.dimension) / terrain.dimension)


def _fence(logs: Array) -> tuple[float, float]:
    """The median of logarithms of lengths, and how far above it they may lie."""
    low, median = np.quantile(logs, [_ONE_BELOW, 0.5])
    return median, _FENCE * max(median - low, _LEAST_SPREAD)


def noise_points(terrain: Terrain, labels: Array) -> Array:
    """Whether each point is noise that was counted as a cluster.

    The sparsest cluster is noise if most others are far denser and lie within it: its rows are as
    close around them as around each other. A wide cluster beside them, or a ring, leaves a gap.
    """
    cloud, room, clusters = terrain.cloud, _room(terrain), members(labels)
    medians, fences = np.array([_fence(room[points]) for points in clusters]).T
    is_noise = labels == medians.argmax()
    denser = np.flatnonzero(medians + fences < medians.max())
    if 2 * len(denser) < len(clusters) or is_noise.sum() <= FEWEST or not cloud.knows_all_pairs:
        return np.zeros(len(labels), bool)
    noise = np.flatnonzero(is_noise)
    noise = noise[drawn_evenly(len(noise), SAMPLE)]
    summits = np.array([clusters[each][room[clusters[each]].argmin()] for each in denser])
    # Each row of the noise is its own nearest.
    own, theirs = (
        np.log(np.sort(as_lengths(cloud, cloud.between(points, noise)))[:, rank] + 1e-300)
        for points, rank in ((noise, FEWEST), (summits, FEWEST - 1))
    )
    if 2 * np.count_nonzero(theirs <= sum(_fence(own))) < len(clusters):
        return np.zeros(len(labels), bool)
    # The noise may have taken in a dense cluster, and dense clusters some of the noise.
    edge = (medians + fences)[denser].max()
    is_noise &= room > edge
    has_core = np.array([np.quantile(room[points], _ONE_BELOW) < edge for points in clusters])
    return np.asarray(is_noise | (has_core[labels] & (2 * room > edge + np.median(room[is_noise]))))


def extended(cloud: Points, points: Array, labels: Array) -> Array:
    """The ``labels`` of these ``points``, and for each other point that of the nearest."""
    full = np.full(cloud.n_points, -1)
    full[points] = labels
    others = np.flatnonzero(full < 0)
    full[others] = full[nearest_labelled(cloud, others, points, labels)]
    return full


def membership(terrain: Terrain, labels: Array, is_noise: Array) -> tuple[Array, Array, Array]:
    """For each point: its firmness, whether it is background, and how far its cluster reaches.

    Firmness is the chance that a short walk stays in the cluster, times the point's density as a
    share of the cluster's median, up to one. Background is judged against the denser half alone, so
    that much of it does not hide itself, and without the noise.
    """
    cloud, room = terrain.cloud, _room(terrain)
    distances = cloud.distances[:, :FEWEST]
    reach = np.max(distances, axis=1, where=np.isfinite(distances), initial=0)
    excess, fences, limits = np.empty((3, len(labels)))
    for points in members(labels):
        own = points[~is_noise[points]]
        median, fences[points] = _fence(room[own])
        excess[points] = room[points] - median
        limits[points] = reach[own][excess[own] <= fences[own]].max()
    density = np.exp(-terrain.dimension * np.maximum(excess, 0))
    firmness = np.minimum(staying(terrain.graph, labels) * density, 1)
    return firmness, is_noise | (excess > fences), limits


def voted(mixing: Sparse, labels: Array) -> Array:
    """The cluster with the most weight in each row of ``mixing``, whose columns have ``labels``."""
    names, codes = np.unique(labels, return_inverse=True)
    votes = mixing @ indicator(codes, len(names)).T
    return np.asarray(names[votes.argmax(axis=1)], np.int64)
