"""How spread out the data is around each point, as densMAP measures it."""

import numpy as np

from beltrami.graph.paths.edges import edge_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse


def local_radii(cloud: Points, graph: Sparse, k: int, power: int) -> Array:
    """log(Σⱼ wᵢⱼ dᵢⱼᵖ / Σⱼ wᵢⱼ) over the edges of ``graph`` that join ``k`` neighbours.

    A point without such an edge gets the radius of the usual spacing.
    """
    lengths = edge_lengths(cloud, k) / cloud.spacing
    totals = graph.multiply(lengths > 0).sum(axis=1)
    moments = graph.multiply(lengths.power(power)).sum(axis=1)
    means = np.divide(moments, totals, out=np.ones(len(totals)), where=moments > 0)
    return np.asarray(np.log(means) + power * np.log(cloud.spacing))


def density_targets(cloud: Points, graph: Sparse, k: int) -> Array:
    """The radii of squared distances, with mean 0 and variance 1."""
    radii = local_radii(cloud, graph, k, power=2)
    return np.asarray((radii - radii.mean()) / (radii.std() or 1.0))
