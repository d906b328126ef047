"""The graph term fᵀMf of manifold regularisation."""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.lumping import multiplicity, with_mass
from beltrami.graph.patches import lle_matrix
from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.symmetric import symmetrize
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.threads import run_tiles
from beltrami.semisupervised.propagator import SHARPNESS, label_graph
from beltrami.solvers.dijkstra import nearest_by_path
from beltrami.solvers.products import multiply

REGULARIZERS = ("laplacian", "lle", "geodesic")
# Paths step between this many nearest: enough to connect, too few to jump between folds.
_STEP_NEIGHBORS = 6
# Cells in a block of columns: 32 MB.
_BLOCK_CELLS = 2**22
# The most columns in a block: a matrix product is at full speed from there.
_BLOCK_COLUMNS = 64


def penalty_graph(cloud: Points, regularizer: str, k: int) -> Graph:
    """Who is joined to whom, and how strongly."""
    return geodesic_graph(cloud, k) if regularizer == "geodesic" else label_graph(cloud, k)


def penalty_factors(
    cloud: Points, graph: Graph, regularizer: str, k: int, laplacian: str
) -> tuple[Array, Sparse]:
    """The vector m and the matrix B of M = diag(m) Bᵖ, scaled to a mean degree of one.

    fᵀMf is the penalty on the graph between all the rows, where copies share their value of f.
    """
    rows = multiplicity(cloud)
    mass = rows * (cloud.mass.sum() / rows.sum())
    if regularizer == "lle":
        matrix = lle_matrix(cloud, min(k, len(graph) - 1), mass=rows)
    elif laplacian == "unnormalized":
        matrix = graph.laplacian() * (rows.sum() / graph.degrees.sum())
    elif laplacian == "symmetric":
        matrix = scaled(graph.laplacian(laplacian), np.sqrt(rows), np.sqrt(rows))
    else:
        return graph.degrees * (mass.sum() / graph.degrees.sum()), graph.laplacian(laplacian)
    return mass, scaled(matrix, 1 / rows, np.ones(len(rows)))


def energies(features: Array, mass: Array, matrix: Sparse, power: int) -> Array:
    """Φᵀ diag(mass) Bᵖ Φ, a few columns at a time."""
    n, r = features.shape
    out = np.zeros((r, r))

    def fill(start: int, stop: int) -> None:
        block = features[:, start:stop]
        for _ in range(power):
            block = multiply(matrix, block)
        out[start:, start:stop] = features[:, start:].T @ (mass[:, None] * block)

    run_tiles(fill, r, int(np.clip(_BLOCK_CELLS // n, 8, _BLOCK_COLUMNS)), "Smoothing")
    return np.asarray(np.tril(out) + np.tril(out, -1).T)


def geodesic_graph(cloud: Points, k: int) -> Graph:
    """Join each point to its ``k`` nearest along the manifold, weighted by path length."""
    indices, paths = geodesic_neighbors(edge_lengths(cloud, min(k, _STEP_NEIGHBORS)), k)
    last = np.max(paths, axis=1, where=np.isfinite(paths), initial=0, keepdims=True)
    weights = np.exp(-SHARPNESS * (paths / np.where(last > 0, last, 1)) ** 2)
    return with_mass(Graph.trusted(symmetrize(indices, weights, 0.5)), cloud)


def geodesic_neighbors(lengths: Sparse, k: int) -> tuple[Array, Array]:
    """Each node's ``k`` nearest by path length; infinitely far where its piece has too few."""
    none_given = sp.csr_array(lengths.shape)
    return nearest_by_path(none_given, lengths, np.arange(lengths.shape[0]), k)
