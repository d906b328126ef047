"""What looks like clusters and is not: the values of one column, a path, and repeats."""

import numpy as np
from scipy.special import entr

from beltrami.base.null import Provenance
from beltrami.clustering.assignment import means
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.terrain import Terrain
from beltrami.graph.repair.replicates import pooled_replicates
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Points that are examined, which gives a share to within two percent.
_SAMPLE = 2000
# A column is a code if it is equal in this share of neighbours, and the clusters explain as much.
_NEARLY_ALL = 0.85
# Distances within this factor are alike. So are a step and the spacing on a path; a step and the
# distance to its far end are not.
_STEP = 3.0
# Steps that are measured, for a median.
_STEPS = 200
# With fewer groups of near-copies than this, each is a cluster: one could still read them all.
_FEWEST_REPEATED = 100


def restated_column(terrain: Terrain, labels: Array, provenance: Provenance) -> int | None:
    """The feature that most decides the clusters, if flags and ratings decide half or more.

    Such a column cuts the graph between any two of its values, whatever the other columns do.
    """
    cloud = terrain.cloud
    if not (cloud.has_distances and provenance.has_columns(cloud)):
        return None
    some = drawn_evenly(cloud.n_points, _SAMPLE)
    rows, mass = cloud.coordinates(some), terrain.mass[some]
    is_code = np.mean(rows == cloud.coordinates(cloud.indices[some, 0]), axis=0) > _NEARLY_ALL
    codes = np.flatnonzero(is_code & (np.ptp(rows, axis=0) > 0))
    clusters = np.unique(labels[some], return_inverse=True)[1]
    values = rows[:, codes] - mass @ rows[:, codes] / mass.sum()
    values /= np.abs(values).max(axis=0)
    centres = means(values, mass, clusters, clusters.max() + 1)
    restated = np.flatnonzero(mass @ centres[clusters] ** 2 > _NEARLY_ALL * (mass @ values**2))
    if not len(restated):
        return None
    # Each cluster is known by the values that are nearest to its means.
    typical = np.column_stack([_nearest_value(values[:, j], centres[:, j]) for j in restated])
    pattern = np.unique(typical, axis=0, return_inverse=True)[1].ravel()
    if 2 * entropy(pattern[clusters], mass) < entropy(clusters, mass):
        return None
    return int(codes[restated[np.argmax([entropy(each[clusters], mass) for each in typical.T])]])


def _nearest_value(values: Array, targets: Array) -> Array:
    levels = np.unique(values)
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, targets)


def entropy(labels: Array, mass: Array) -> float:
    """−Σ p log p over the clusters' shares of the mass."""
    return float(entr(np.bincount(labels, mass) / mass.sum()).sum())


def is_path(cloud: Points, labels: Array) -> bool:
    """Whether each row is next to the one before, with no jump where the cluster changes."""
    if not (cloud.has_distances and cloud.knows_all_pairs):
        return False
    order = cloud.inverse

    def usual_distance(rows: Array, lag: int = 1) -> float:
        rows = rows[drawn_evenly(len(rows), _STEPS)]
        return float(np.median(cloud.pair_distances(order[rows], order[rows + lag])))

    half = len(order) // 2
    step = usual_distance(np.flatnonzero(np.diff(order)))
    if step > _STEP * cloud.spacing or _STEP * step > usual_distance(np.arange(half), half):
        return False
    # One sorted column has short steps too, but passes through each cluster only once.
    changes = np.flatnonzero(np.diff(labels[order]))
    is_sorted = cloud.n_columns == 1 and len(changes) == labels.max()
    return not is_sorted and usual_distance(changes) < _STEP * step


def pooled_repeats(cloud: Points, seed: int) -> Points | None:
    """If the rows are many things, each measured a few times: those things, as points."""
    if not cloud.has_distances:
        return None
    pooled = pooled_replicates(cloud, seed)[0]
    return pooled if pooled is not cloud and pooled.n_points >= _FEWEST_REPEATED else None
