"""Whether the gaps between clusters are wider than chance, on a line or among few rows.

There one chance gap cuts the graph, and both halves of the data share it, so it looks stable. But
the spacings of a sample have a known law: if the density has no valley, the mean of m spacings over
the mean of m′ others is at most an F(2m, 2m′) variable.

In whole-number data the spacings are all alike, and a valley shows in the numbers of copies.
"""

from itertools import combinations, pairwise

import numpy as np
from scipy.special import betainc, fdtrc

from beltrami.clustering.compactness import relative_squares
from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.weights import neighbor_graph, reach
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Up to this many rows show no curved cluster, so the line between two centres tells all.
_FEW = 60
# The significance level: the chance allowed of so deep a valley in data that has none.
_LEVEL = 0.01
# The same among few rows, where the test is weak and the null model is a second hurdle.
_FEW_LEVEL = 0.1
# Densities count within this factor of their median, so that no weight vanishes.
_DENSITIES = 100.0
# A cluster's own spacing leaves out one in this many of its rows at each end.
_TAILS = 8


def on_a_line(cloud: Points) -> bool:
    """Whether the test is exact. Elsewhere the clusters choose the line, which flatters them."""
    return cloud.n_columns == 1


def cluster_graph(cloud: Points, k: int, sharpness: float) -> Graph:
    """The neighbour graph; on a line, with each edge weighed by the density at both its ends.

    A line's neighbour graph is otherwise the same even chain whatever the density.
    """
    graph = neighbor_graph(cloud, k, sharpness=sharpness)
    if not on_a_line(cloud):
        return graph
    reaches = reach(cloud, k)
    density = np.clip(np.median(reaches) / reaches, 1 / _DENSITIES, _DENSITIES)
    return Graph.trusted(scaled(graph.adjacency, density, density))


def has_mass_valleys(graph: Graph, mass: Array, labels: Array) -> bool:
    """Whether each cluster's heaviest node has significantly more rows than any way out of it.

    An edge is as high as its lighter end. If the density has no valley, the rows of the peak and of
    the highest edge out fall on either with even odds at best, which gives a binomial test.
    """
    if mass.max() <= 1:
        return False
    edges = graph.adjacency.tocoo()
    leaving = labels[edges.row] != labels[edges.col]
    inside, outside = edges.row[leaving], edges.col[leaving]
    peaks, saddles = np.zeros((2, labels.max() + 1))
    np.maximum.at(peaks, labels, mass)
    np.maximum.at(saddles, labels[inside], np.minimum(mass[inside], mass[outside]))
    return bool((betainc(peaks, saddles + 1, 0.5) < _LEVEL).all())


def by_chance(cloud: Points, points: Array, labels: Array) -> bool:
    """Whether two clusters of ``points`` lack a real valley. False where that cannot be tested."""
    clusters = [np.flatnonzero(labels == each) for each in np.unique(labels)]
    if on_a_line(cloud):
        end = cloud.between(points[:1], points).argmax(axis=1)
        along = cloud.between(points[end], points)[0]
        lines = sorted((along[nodes] for nodes in clusters), key=np.median)
        return any(_chance(a, b) > _LEVEL for a, b in pairwise(lines))
    if len(points) > _FEW:
        return False
    squares = relative_squares(cloud, points)
    for a, b in combinations(clusters, 2):
        along = squares[a].mean(axis=0) - squares[b].mean(axis=0)
        if _chance(along[a], along[b]) > _FEW_LEVEL:
            return True
    return False


def _chance(left: Array, right: Array) -> float:
    """How often the emptiest stretch between two clusters' middles would be so empty by chance."""
    both = np.sort(np.concatenate([left, right]))
    between = both[len(left) // 2 : len(both) - len(right) // 2]
    m = 2 ** np.arange((len(between) - 1).bit_length())
    widest = np.array([np.max(between[each:] - between[:-each]) / each for each in m])
    chances = np.zeros(len(m))
    for cluster in left, right:
        tail = len(cluster) // _TAILS
        core = np.sort(cluster)[tail : len(cluster) - tail]
        if core[-1] > core[0]:
            spacing = (core[-1] - core[0]) / (len(core) - 1)
            chances = np.maximum(chances, fdtrc(2 * m, 2 * (len(core) - 1), widest / spacing))
    # Overlapping stretches are further tries: about the root of their length to each whole one.
    return float(np.min(chances * len(both) / np.sqrt(m)))
