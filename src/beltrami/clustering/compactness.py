"""A choice between cuts that the graph cannot make.

A neighbour graph has no scale: halving a tight group costs no more than halving a wide one. Where
two cuts differ by no more than chance, the distances decide.
"""

import numpy as np

from beltrami.clustering.assignment import by_rotation, indicator
from beltrami.graph.cuts import flows, joining_gains, normalized_cut, polished
from beltrami.graph.graph import Graph
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Among n rows, a gap of chance lowers a cut by a factor of up to 1 + this / n.
_CHANCE = 100
# And by this factor at most.
_MOST_CHANCE = 3.0
# With more rows than this in the two smallest clusters, the cut is trusted.
_TRUSTED = 400
# The scatter must fall to this share. Less is gained by moving a boundary that was right.
_TIGHTER = 0.85
# One more cluster counts as dividing one of the old if this share of the rows keep to their own.
_NESTED = 0.9
# Scatter is measured on about this many rows.
_SAMPLE = 500


def relative_squares(cloud: Points, points: Array) -> Array:
    """Squared distances among ``points``, as shares of the largest finite one."""
    distances = cloud.between(points, points)
    largest = distances.max(where=np.isfinite(distances), initial=cloud.spacing)
    return np.asarray(np.minimum(distances / largest, 1) ** 2)


def tightened(
    cloud: Points, points: Array, graph: Graph, mass: Array, vectors: Array, labels: Array, k: int
) -> Array:
    """``labels``, or a much tighter partition that divides one cluster and joins two others.

    The graph's nodes are the ``points`` of ``cloud``.
    """
    fewest = float(np.sort(np.bincount(labels, mass, k))[:2].sum())
    if not 2 < k < vectors.shape[1] or not 0 < fewest <= _TRUSTED:
        return labels
    cut, finer = polished(graph, by_rotation(vectors[:, : k + 1], mass), k + 1)
    allowed = min(1 + _CHANCE / fewest, _MOST_CHANCE) * normalized_cut(graph, labels, k)
    pairs = np.argwhere(cut - joining_gains(flows(graph, finer, k + 1)) < allowed)
    shared = (indicator(finer, k + 1, mass) @ indicator(labels, k).T).toarray().max(axis=1)
    if not len(pairs) or not shared.all() or shared.sum() < _NESTED * mass.sum():
        return labels
    nodes = np.argsort(cloud.first[points])[:: 1 + len(points) // _SAMPLE]
    squares = relative_squares(cloud, points[nodes])

    def scatter(parts: Array) -> float:
        """Twice the sum of squared distances to the clusters' means."""
        sums = indicator(parts[nodes], k, mass[nodes])
        return float(
            np.sum((sums @ squares @ sums.T).diagonal() / np.maximum(sums.sum(1), mass.min()))
        )

    rival = min((np.where(finer == b, a, finer - (finer > b)) for a, b in pairs), key=scatter)
    return polished(graph, rival, k)[1] if scatter(rival) < _TIGHTER * scatter(labels) else labels
