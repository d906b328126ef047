"""Whether the rows, in their order, follow a path. Its stretches look like clusters."""

import numpy as np

from beltrami.clustering.kmeans import drawn_evenly
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Numbers of steps over which the drift is measured. A random walk's grows 2.4 times at each.
_LAGS = (1, 6, 36)
# A path's grows at least this much. That of independent rows does not, even if sorted by class.
_DRIFT = 1.6
# A jump is this many times the median step. A million Gaussian steps on a line reach about 7.5.
_JUMP = 10.0
# Steps that are measured. Their median passes over those from one sorted class to the next.
_STEPS = 200


def _visits(cloud: Points) -> Array:
    """The points in the order of the rows, without immediate repeats."""
    order = cloud.inverse if cloud.row_mass is None else cloud.inverse[cloud.row_mass > 0]
    return np.asarray(order[np.diff(order, prepend=-1) != 0])


def _steps(cloud: Points, starts: Array, ends: Array) -> Array:
    return as_lengths(cloud, cloud.pair_distances(starts, ends))


def drifts(cloud: Points) -> bool:
    """Whether the rows, in their order, drift away in small steps."""
    order = _visits(cloud)
    if not (cloud.has_distances and cloud.knows_all_pairs) or len(order) < 2 * _LAGS[-1]:
        return False
    some = drawn_evenly(len(order) - _LAGS[-1], _STEPS)
    spans = np.array([np.median(_steps(cloud, order[some], order[some + lag])) for lag in _LAGS])
    return bool((spans[1:] > _DRIFT * spans[:-1]).all())


def jumps(cloud: Points) -> bool:
    """Whether any row is far from the one before it."""
    order = _visits(cloud)
    steps = _steps(cloud, order[:-1], order[1:])
    return bool(steps.max() > _JUMP * np.median(steps))


def returns(cloud: Points, labels: Array) -> bool:
    """Whether the rows come back to their clusters. Curves that are drawn in turn do not."""
    visits = np.count_nonzero(np.diff(labels[_visits(cloud)])) + 1
    return bool(visits > 2 * (labels.max() + 1))
