"""A given number of clusters: along the graph where that cuts far less, and otherwise compact."""

import numpy as np

from beltrami.clustering.communities import renumbered, smoothed
from beltrami.clustering.count import Grouping
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import Mixture
from beltrami.clustering.segments import segments
from beltrami.clustering.terrain import CRUMB, Terrain
from beltrami.graph.cuts import normalized_cut
from beltrami.runtime.arrays import Array

# A boundary that follows the gaps of chance cuts up to this many times less than a straight one.
_FAR_LESS = 3.0
# A mixture's boundaries are smoother still, and are taken if they cut up to this many times more.
_LITTLE_MORE = 1.3
# Principal axes of that mixture. A covariance in more needs more rows than most clusters have.
_AXES = 8
# Points that it is fitted on.
_SAMPLE = 4000


def divide(terrain: Terrain, found: Grouping, count: int) -> tuple[Array, bool]:
    """Each point's cluster among ``count``, and whether these are compact ones."""

    def cut(labels: Array) -> float:
        """The normalised cut, in which a cluster that is missing or a crumb counts as all cut."""
        masses = np.bincount(labels, terrain.mass, count)
        crumbs = np.count_nonzero(masses < CRUMB * masses.mean())
        return normalized_cut(terrain.weighted_graph, labels, count) + crumbs

    trees = [Hierarchy.around(terrain, np.zeros_like(found.labels))]
    if found.verdict == "clear":
        trees.insert(0, Hierarchy.around(terrain, found.labels))
    levels = [tree.cut(count) for tree in trees]
    along = min(*levels, *(smoothed(terrain.graph, each) for each in levels), key=cut)
    compact = segments(terrain.coordinates, terrain.mass, count, terrain.seed)
    is_compact = cut(compact) < _FAR_LESS * cut(along) or found.column is not None
    labels = compact if is_compact else along
    rows, some = terrain.coordinates[:, :_AXES], drawn_evenly(len(labels), _SAMPLE)
    mixture = Mixture.fit(rows[some], terrain.mass[some], labels[some])
    refined = renumbered(mixture.assign(rows)[0])
    keeps_count = refined.max() == labels.max()
    return refined if keeps_count and cut(refined) < _LITTLE_MORE * cut(
        labels
    ) else labels, is_compact
