"""The graph between all the rows, held on the distinct ones.

Every copy of a row has that row's edges (``build.on_rows``). Between m copies of one row and m′ of
another there are thus m·m′ equal edges. Lumping them into one keeps every cut, volume and random
walk of the whole graph, and so its smooth eigenvectors and harmonic functions.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# A point counts as this many rows at least: next to no say, yet it stays joined to its neighbours.
_FEWEST_ROWS = 1e-6
# And as this many at most, so that products of masses stay far from overflow.
_MOST_ROWS = 1e50


def multiplicity(cloud: Points) -> Array:
    """How many rows each point stands for: its mass, unless all masses lie on one side of 1.

    Then the mass nearest 1 counts as one row. So a table given twice, or with equal weights of any
    size, says no more and no less than the table itself.
    """
    mass = cloud.mass
    one_row = np.clip(1.0, mass[mass > 0].min(), mass.max())
    return np.asarray(np.clip(mass / one_row, _FEWEST_ROWS, _MOST_ROWS))


def lumped(graph: Graph, mass: Array, joined: bool = True) -> Graph:
    """Weights mᵢmⱼwᵢⱼ. If copies are ``joined``, their m(m − 1) edges of weight one are a loop."""
    if (mass == 1).all():
        return graph
    adjacency = scaled(graph.adjacency, mass, mass)
    if joined:
        adjacency = sp.csr_array(adjacency + sp.diags_array(mass * np.maximum(mass - 1, 0)))
    adjacency.eliminate_zeros()
    return Graph.trusted(adjacency)


def with_mass(graph: Graph, cloud: Points) -> Graph:
    """A graph on the points of ``cloud``, lumped by their mass.

    Copies are at distance zero, and so joined. A supplied graph gives no weight for that.
    """
    return lumped(graph, multiplicity(cloud), joined=cloud.has_distances)
