"""Compact divisions of rows that have no gaps, such as topics or segments of customers."""

from itertools import combinations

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
#: The most segments that are counted. Finer ones are levels of the hierarchy.
MOST_SEGMENTS = 8
# They have this many points on average, at least.
_SMALLEST = 15
# Runs of k-means for each count.
_RUNS = 3
# Steps in such a run, after which a count's score hardly moves.
_STEPS = 20
# Runs of k-means for the segments themselves.
_FINAL_RUNS = 10
# Centres in all further runs together. Among many, luck evens out within one short run.
_CENTRES = 400
# Times that the rows of crumbs are set aside before k-means is tried again.
_RETRIES = 4
# The share of a Gaussian's variance that lies between its two halves.
_GAUSSIAN = 2 / np.pi
# The same for an even spread, which is the flattest peak.
_EVEN = 3 / 4
# That share's standard error, times √n.
_ERROR = 0.3


def segments(rows: Array, mass: Array, count: int, seed: int, runs: int = _FINAL_RUNS) -> Array:
    """k-means, with no centre spent on a few far rows."""
    kept, runs = np.arange(len(rows)), min(runs, 1 + _CENTRES // count)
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
    """The segments of ``points`` that are most distinct, if they are so beyond chance and the null.

    The null shows only whether the columns are related, as those of one Gaussian can be.
    """
    some = points[drawn_evenly(len(points), _SAMPLE)]
    rows, mass, seed = terrain.coordinates[some], terrain.mass[some], terrain.seed
    counts = range(2, min(MOST_SEGMENTS, len(some) // _SMALLEST) + 1)
    tried = [segments(rows, mass, count, seed, _RUNS) for count in counts]
    # Of three or more parts of one peak, two neighbours are a slice of it, and so nearly even.
    one_peak = _one_peak(rows, mass)
    bars = [one_peak if count == 2 else _EVEN for count in counts]
    scores = np.array([_distinctness(rows, mass, each) for each in tried])
    if not len(scores) or scores.max() <= bars[scores.argmax()]:
        return None
    # One segment too many halves a peak, and so the score falls.
    falls = scores - np.r_[scores[1:], scores[-1]].clip(1 / 2)
    best = np.argmax(np.where(scores > one_peak, scores + falls, -np.inf))
    labels = tried[best]
    count = int(labels.max()) + 1

    def in_null(cloud: Points) -> float:
        if cloud.n_points <= count:
            return 1.0
        drawn = principal_components(cloud, rows.shape[1], seed)
        parts = segments(drawn, cloud.mass, count, seed, _RUNS)
        return max(explained(drawn, cloud.mass, parts), 1e-6)

    strength = explained(rows, mass, labels)
    null = Null(terrain.cloud, some, provenance, seed)
    # Without columns the null is an even box, whose parts are known to be less distinct than this.
    beats_box = scores[best] > _EVEN and not provenance.has_columns(terrain.cloud)
    if not beats_box and strength <= null.bar(np.array([strength]), in_null, FEW):
        return None
    return segments(terrain.coordinates[points], terrain.mass[points], count, seed, _RUNS)


def _distinctness(rows: Array, mass: Array, labels: Array) -> float:
    """Along the line through two segments' centres, the share of their variance that parts them.

    This is the least over all pairs, each lowered by what chance can add (Liu et al., 2008).
    """
    count, sizes = labels.max() + 1, np.bincount(labels)
    if count < 2 or sizes.min() < FEWEST:
        return 0.0
    centres, shares = means(rows, mass, labels, count), []
    # Chance adds the more errors, the more axes the line was free to follow.
    variances = rows.var(axis=0)
    chance = _ERROR * (1.5 + variances.sum() / np.linalg.norm(variances))
    for a, b in combinations(range(count), 2):
        both = (labels == a) | (labels == b)
        along = rows[both] @ (centres[a] - centres[b])
        share = explained(along[:, None], mass[both], (labels[both] == a).astype(np.int64))
        shares.append(share - chance / np.sqrt(sizes[a] + sizes[b]))
    return float(min(shares))


def _one_peak(rows: Array, mass: Array) -> float:
    """That share for the two halves of one peak, as flat as the data is along its lesser axes."""
    rows = rows - mass @ rows / mass.sum()
    lesser = rows @ np.linalg.eigh((rows.T * mass) @ rows)[1][:, :-1]
    halves = np.sum((mass @ np.abs(lesser)) ** 2) / mass.sum()
    return float(np.clip(halves / max(np.sum(mass @ lesser**2), 1e-300), _GAUSSIAN, _EVEN))
