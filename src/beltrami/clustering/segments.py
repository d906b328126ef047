"""Compact divisions of rows that have no gaps, such as topics or segments of customers."""

import numpy as np

from beltrami.base.null import Null, Provenance
from beltrami.base.principal_components import principal_components
from beltrami.clustering.assignment import means
from beltrami.clustering.communities import renumbered
from beltrami.clustering.kmeans import drawn_evenly, kmeans, nearest
from beltrami.clustering.terrain import CRUMB, FEWEST, Terrain
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Points on which counts are compared, and so the size of a null sample.
_SAMPLE = 1000
# The most segments that are counted. Finer ones are levels of the hierarchy.
_MOST = 8
# Runs of k-means for each count.
_RUNS = 3
# Steps in such a run, after which a count's score hardly moves.
_STEPS = 20
# Runs of k-means for the segments themselves.
_FINAL_RUNS = 10
# Times that the rows of crumbs are set aside before k-means is tried again.
_RETRIES = 4
# The share of a Gaussian's variance that lies between its two halves.
_GAUSSIAN = 2 / np.pi
# That share's standard error is 0.32 / √n. This is three of them.
_CHANCE = 1.0


def segments(rows: Array, mass: Array, count: int, seed: int, runs: int = _FINAL_RUNS) -> Array:
    """k-means, with no centre spent on a few far rows."""
    kept = np.arange(len(rows))
    for _ in range(_RETRIES):
        found = kmeans(rows[kept], mass[kept], count, seed, n_init=runs, max_iter=runs * _STEPS)
        is_crumb = np.bincount(found.labels, mass[kept], count) < CRUMB * mass.sum() / count
        kept = kept[~is_crumb[found.labels]]
        if not is_crumb.any() or len(kept) < count:
            break
    return renumbered(nearest(rows, found.centres)[0])


def explained(rows: Array, mass: Array, labels: Array) -> float:
    """The share of the variance that lies between the clusters."""
    rows = rows - mass @ rows / mass.sum()
    centres = means(rows, mass, labels, labels.max() + 1)
    between = np.bincount(labels, mass) @ np.sum(centres**2, axis=1)
    return float(between / max(mass @ np.sum(rows**2, axis=1), 1e-300))


def useful_segments(terrain: Terrain, points: Array, provenance: Provenance) -> Array | None:
    """The segments of ``points``, if two explain more than in a Gaussian and in the null."""
    some = points[drawn_evenly(len(points), _SAMPLE)]
    rows, mass, seed = terrain.coordinates[some], terrain.mass[some], terrain.seed
    if len(some) < 4 * FEWEST:
        return None
    halves = segments(rows, mass, 2, seed, _RUNS)
    if not halves.any():
        return None
    axis = np.diff(means(rows, mass, halves, 2), axis=0).T
    if explained(rows @ axis, mass, halves) < _GAUSSIAN + _CHANCE / np.sqrt(len(some)):
        return None

    def in_null(cloud: Points) -> float:
        if cloud.n_points < 2 * FEWEST:
            return 1.0
        drawn = principal_components(cloud, rows.shape[1], seed)
        return max(explained(drawn, cloud.mass, segments(drawn, cloud.mass, 2, seed, 1)), 1e-6)

    strength = explained(rows, mass, halves)
    null = Null(terrain.cloud, some, provenance, seed)
    if strength <= null.bar(np.array([strength]), in_null, FEW):
        return None
    count = _count(rows, mass, seed)
    return segments(terrain.coordinates[points], terrain.mass[points], count, seed, _RUNS)


def _count(rows: Array, mass: Array, seed: int) -> int:
    """The count with the best variance ratio (Caliński and Harabasz, 1974)."""

    def ratio(count: int) -> float:
        share = explained(rows, mass, segments(rows, mass, count, seed, _RUNS))
        return share / max(1 - share, 1e-12) / (count - 1)

    return max(range(2, min(_MOST, len(rows) // (2 * FEWEST)) + 1), key=ratio)
