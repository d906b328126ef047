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
# The share of points in groups of one size that shows repeats. Chance gives 0.14 at most, for five
# points on a line.
_GROUPED = 0.25


def repeated_things(terrain: Terrain) -> Array | None:
    """Each point's thing, if the lists of neighbours show repeats."""
    things = _equal_groups(terrain)
    return _near_copies(terrain) if things is None else things


def _equal_groups(terrain: Terrain) -> Array | None:
    """Each point's thing, if many are in groups of one size, whose members are nearest each other.

    That needs no gaps around them. Where things overlap, one is made of about as many points.
    """
    near, lengths = terrain.lists
    n, some = len(near), drawn_evenly(len(near), SAMPLE)
    # Sums of random tags are equal only for the same set of points.
    tags = np.random.default_rng(terrain.seed).integers(2**48, size=n)
    for k in range(FEWEST - 1, min(near.shape[1], NEIGHBORS, n // _FEWEST_REPEATED)):
        own, last = (tags[i] + tags[near[i, :k]].sum(axis=1) for i in (some, near[some, k - 1]))
        share = np.mean((own == last) & np.isfinite(lengths[some, k - 1]))
        if share >= max(_GROUPED, _FEWEST_REPEATED * (k + 1) / n):
            points = np.arange(n)
            others = np.where(np.isfinite(lengths[:, :k]), near[:, :k], points[:, None])
            group = np.column_stack([points, others])
            return linked(n, points, group[points, tags[group].argmin(axis=1)])
    return None


def _near_copies(terrain: Terrain) -> Array | None:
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
    """Whether most points are in many clusters that a neighbourhood could hold.

    So are clusters that are too many for a tree. A point by itself repeats nothing.
    """
    sizes = np.bincount(labels)
    count = np.count_nonzero(sizes > 1)
    if count > MOST_LEAVES // 2:
        return True
    return bool(count >= _FEWEST_REPEATED and np.median(sizes[labels]) <= NEIGHBORS)
