"""Builds a graph with one node for each of the caller's rows."""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.graph import Graph
from beltrami.graph.weights import balanced, neighbor_graph, radius_graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads

_DEFAULT_NEIGHBORS = 15


def on_rows(adjacency: Sparse, inverse: Array) -> Sparse:
    """Weights between points as weights between rows: each copy has its point's edges.

    Copies are at distance zero from each other, so they are joined with weight one.
    """
    counts = np.bincount(inverse)
    joined = adjacency + sp.diags_array((counts > 1).astype(float))
    size = counts @ (joined.astype(bool) @ counts.astype(float))
    require_memory(36 * size, "The graph between all rows and their copies", "Drop the copies.")
    lifted = joined[inverse][:, inverse] - sp.diags_array((counts[inverse] > 1).astype(float))
    lifted.sort_indices()
    return lifted


def build_graph(
    X: Data,
    n_neighbors: int | None = None,
    *,
    radius: float | None = None,
    weights: str = "heat",
    sigma: float | None = None,
    mutual: bool = False,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Graph:
    """Join each row to its nearest neighbours, or to all rows within a radius.

    Copies of a row count as one neighbour. They all get the same edges, and are joined to each
    other.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: How many other rows each is joined to: by default 15, or as many as the
            ``Neighbors`` holds.
        radius: Join all pairs within this distance instead.
        weights: For an edge of length d: ``binary``, 1. ``heat``, exp(−d²/σ²). ``self_tuning``,
            exp(−d²/σᵢσⱼ) with σᵢ the distance to the seventh neighbour. ``adaptive``, the mean
            over both ends of exp(−2d²/σᵢ²) with σᵢ the distance to the last neighbour, and zero
            from an end that does not list the other. ``doubly_stochastic``, heat weights scaled so
            that every row and column sums to one, which suits noisy data.
        sigma: The σ of the heat kernel. By default it is the median distance to the last
            neighbour, or the radius.
        mutual: Join two rows only if each is a neighbour of the other.
        metric: As in ``find_neighbors``.
        random_state: Seeds the search.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> build_graph([[0.0], [1.0], [10.0], [11.0]], n_neighbors=1)
        Graph(4 nodes, 2 edges, n_components=2)
    """
    if radius is not None and n_neighbors is not None:
        raise ValueError("Give n_neighbors or radius, not both.")
    if n_neighbors is None:
        n_neighbors = X.n_neighbors if isinstance(X, Neighbors) else _DEFAULT_NEIGHBORS
    k = check_count("n_neighbors", n_neighbors)
    with threads(n_jobs):
        cloud = as_cloud(X, k, metric, as_seed(random_state))
        if radius is None:
            graph = neighbor_graph(cloud, k, weights, sigma, mutual)
        else:
            graph = radius_graph(cloud, radius, weights, sigma)
        adjacency = on_rows(graph.adjacency, cloud.inverse)
        if weights == "doubly_stochastic" and cloud.n_points < cloud.n_rows:
            adjacency = balanced(adjacency)
    return Graph.trusted(adjacency)
