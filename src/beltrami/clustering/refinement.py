"""What a partition costs on the graph, and smoother boundaries for it."""

import numpy as np

from beltrami.clustering.assignment import entropy
from beltrami.clustering.communities import renumbered
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import SAMPLE, Mixture
from beltrami.clustering.terrain import CRUMB, Terrain
from beltrami.graph.cuts import normalized_cut
from beltrami.runtime.arrays import Array

# A mixture's boundaries are smoother than the graph's, and may cut up to this many times more.
_LITTLE_MORE = 1.3
# Principal axes of that mixture. A covariance in more needs more rows than most clusters have.
_AXES = 8


def cut_cost(terrain: Terrain, labels: Array, count: int) -> float:
    """The normalised cut for each cluster's worth of entropy. A crumb counts as all cut."""
    masses = np.bincount(labels, terrain.mass, count)
    crumbs = np.count_nonzero(masses < CRUMB * masses.mean())
    share = max(normalized_cut(terrain.weighted_graph, labels, count), 0) + crumbs
    return float(share / np.exp(entropy(labels, terrain.mass)))


def refined(terrain: Terrain, labels: Array, only_at_boundaries: bool = False) -> Array:
    """The clusters of a mixture that starts from ``labels``, if it cuts little more than they.

    Away from the boundaries, its widest component takes all the rows that are strewn about.
    """
    some, count = drawn_evenly(len(labels), SAMPLE), int(labels.max()) + 1
    if not 1 < count < np.sqrt(SAMPLE) or not terrain.is_held_by(_AXES):
        return labels
    rows = terrain.coordinates[:, :_AXES]
    smooth = renumbered(Mixture.fit(rows[some], terrain.mass[some], labels[some]).assign(rows)[0])
    if only_at_boundaries:
        smooth = np.where((labels[terrain.lists[0]] == smooth[:, None]).any(axis=1), smooth, labels)
    if np.count_nonzero(np.bincount(smooth)) < count:
        return labels
    allowed = _LITTLE_MORE * cut_cost(terrain, labels, count)
    return smooth if cut_cost(terrain, smooth, count) < allowed else labels
