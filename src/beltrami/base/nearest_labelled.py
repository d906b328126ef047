"""Finds the nearest labelled point, for points that the graph does not join to any."""

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Labelled points that are searched for the nearest: enough to find one nearly as near as any.
_SEARCHED = 2048
# Cells in a block of distances to them: 64 MB.
_BLOCK_CELLS = 2**23


def nearest_labelled(cloud: Points, points: Array, labelled: Array, kinds: Array) -> Array:
    """The nearest of ``labelled`` to each of ``points``, or −1 where no distance is known.

    Of very many labelled points an even sample is searched, with one at least of each of ``kinds``.
    """
    if not cloud.has_distances:
        return np.full(len(points), -1)
    one_each = labelled[np.unique(kinds, return_index=True)[1]]
    labelled = np.union1d(labelled[:: 1 + len(labelled) // _SEARCHED], one_each)
    found = []
    for block in np.array_split(points, 1 + len(points) * len(labelled) // _BLOCK_CELLS):
        distances = cloud.between(block, labelled)
        known = np.isfinite(distances.min(axis=1))
        found.append(np.where(known, labelled[distances.argmin(axis=1)], -1))
    return np.concatenate(found)
