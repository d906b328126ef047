"""A given number of clusters: along the graph where that cuts far less, and otherwise compact."""

import numpy as np

from beltrami.clustering.assignment import entropy
from beltrami.clustering.communities import renumbered, smoothed
from beltrami.clustering.count import Grouping
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import HELD, Mixture
from beltrami.clustering.segments import segments
from beltrami.clustering.terrain import CRUMB, Terrain
from beltrami.graph.cuts import normalized_cut
from beltrami.runtime.arrays import Array

# A boundary that follows the gaps of chance cuts up to this many times less than a straight one.
_FAR_LESS = 3.0
# A mixture's boundaries are smoother still, and are taken if they cut up to this many times more.
_LITTLE_MORE = 1.3
# A graph with this many separate clusters to each that is wanted cannot tell how to group them.
_SHATTERED = 4
# Principal axes of that mixture. A covariance in more needs more rows than most clusters have.
_AXES = 8
# Points that it is fitted on.
_SAMPLE = 4000


def divide(terrain: Terrain, found: Grouping, count: int) -> tuple[Array, bool]:
    """Each point's cluster among ``count``, and whether these are compact ones."""

    def cut(labels: Array) -> float:
        """The normalised cut for each cluster's worth of entropy. A crumb counts as all cut."""
        masses = np.bincount(labels, terrain.mass, count)
        crumbs = np.count_nonzero(masses < CRUMB * masses.mean())
        share = max(normalized_cut(terrain.weighted_graph, labels, count), 0) + crumbs
        return float(share / np.exp(entropy(labels, terrain.mass)))

    trees = [Hierarchy.around(terrain, np.zeros_like(found.labels))]
    if found.verdict in ("clear", "column") and not found.has_false_gaps:
        trees.insert(0, Hierarchy.around(terrain, found.labels))
    levels = [tree.cut(count) for tree in trees]
    along = min(*levels, *(smoothed(terrain.graph, each) for each in levels), key=cut)
    compact = segments(terrain.coordinates, terrain.mass, count, terrain.seed)
    # Among many more clusters than are wanted, the graph has no reason to prefer any grouping.
    if found.has_false_gaps or found.count >= _SHATTERED * count:
        return compact, True
    is_compact = cut(compact) < _FAR_LESS * cut(along)
    labels = compact if is_compact else along
    refined = _refined(terrain, labels)
    if refined.max() == labels.max() and cut(refined) < _LITTLE_MORE * cut(labels):
        return refined, is_compact
    return labels, is_compact


def _refined(terrain: Terrain, labels: Array) -> Array:
    """The clusters of a mixture that starts from ``labels``, if a few axes describe the rows."""
    some = drawn_evenly(len(labels), _SAMPLE)
    variances = terrain.coordinates[some].var(axis=0)
    if variances[:_AXES].sum() < HELD * variances.sum():
        return labels
    rows = terrain.coordinates[:, :_AXES]
    return renumbered(Mixture.fit(rows[some], terrain.mass[some], labels[some]).assign(rows)[0])
