"""How firmly a row belongs to its cluster, and whether it belongs to any."""

import numpy as np

from beltrami.clustering.assignment import indicator
from beltrami.clustering.communities import staying
from beltrami.clustering.terrain import FEWEST, Terrain
from beltrami.graph.adjacency import members
from beltrami.runtime.arrays import Array, Sparse

# A row is background if its room is this many standard deviations above its cluster's median. That
# leaves out the tail of a Gaussian from about 2.5 deviations on, and next to none of an even shape.
_FENCE = 4.0
# The least standard deviation of the logarithm of a spacing: in a plane, chance gives this much.
_LEAST_SPREAD = 0.05
# The share of a Gaussian that lies more than one standard deviation below its median.
_ONE_BELOW = 0.16


def membership(terrain: Terrain, labels: Array) -> tuple[Array, Array, Array]:
    """For each point: its firmness, whether it is background, and how far its cluster reaches.

    Firmness is the chance that a short walk stays in the cluster, times the point's density as a
    share of the cluster's median, up to one. Background is judged against the denser half alone, so
    that much of it does not hide itself.
    """
    cloud = terrain.cloud
    room = terrain.sparseness(terrain.dimension) / terrain.dimension
    distances = cloud.distances[:, :FEWEST]
    reach = np.max(distances, axis=1, where=np.isfinite(distances), initial=0)
    excess, fences, limits = np.empty((3, len(labels)))
    for points in members(labels):
        low, median = np.quantile(room[points], [_ONE_BELOW, 0.5])
        excess[points] = room[points] - median
        fences[points] = _FENCE * max(median - low, _LEAST_SPREAD)
        limits[points] = reach[points][excess[points] <= fences[points]].max()
    density = np.exp(-terrain.dimension * np.maximum(excess, 0))
    return np.minimum(staying(terrain.graph, labels) * density, 1), excess > fences, limits


def voted(mixing: Sparse, labels: Array) -> Array:
    """The cluster with the most weight in each row of ``mixing``, whose columns have ``labels``."""
    names, codes = np.unique(labels, return_inverse=True)
    votes = mixing @ indicator(codes, len(names)).T
    return np.asarray(names[votes.argmax(axis=1)], np.int64)
