"""Repeated measurements of the same things, each of which looks like a cluster."""

import numpy as np

from beltrami.clustering.communities import linked
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.terrain import FEWEST, MOST_LEAVES, NEIGHBORS, SAMPLE, Terrain
from beltrami.runtime.arrays import Array

# Things are this many times farther apart than their repeats. On a line, chance gives 2.
_APART = 4.0
# With fewer groups of near-copies than this, each is a cluster: one could still read them all.
_FEWEST_REPEATED = 100


def near_copies(terrain: Terrain) -> Array | None:
    """Each point's thing, if most were measured two to four times: too few to be a piece."""
    near, lengths = (each[:, : FEWEST - 1] for each in terrain.lists)
    typical = np.median(lengths[drawn_evenly(len(lengths), SAMPLE)], axis=0)
    steps = np.flatnonzero(typical[1:] > _APART * typical[:-1])
    if not len(steps):
        return None
    a, rank = np.nonzero(lengths <= typical[steps[-1] + 1] / np.sqrt(_APART))
    things = linked(len(near), a, near[a, rank])
    return things if 2 * NEIGHBORS <= things.max() + 1 < len(near) else None


def are_repeats(labels: Array) -> bool:
    """Whether the clusters are many and smaller than a neighbourhood, or too many for a tree."""
    sizes = np.bincount(labels)
    if len(sizes) > MOST_LEAVES // 2:
        return True
    return len(sizes) >= _FEWEST_REPEATED and bool(np.median(sizes) <= NEIGHBORS)
