"""The base of the methods that need only weights: from rows, from a ``Graph``, or given."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.base import novelty
from beltrami.base.estimator import Estimator
from beltrami.graph.adjacency import as_adjacency, symmetric, without_loops
from beltrami.graph.build import on_rows
from beltrami.graph.graph import Graph
from beltrami.graph.kernels import Kernel
from beltrami.graph.symmetric import symmetrize
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.input.checks import as_weights
from beltrami.neighbors.nodes import Nodes
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import as_seed

#: A name, or a function from rows to the square matrix of their weights.
Affinity: TypeAlias = str | Callable[[Any], Any]
#: A name, or a function from two sets of rows to the weights between them.
GraphKernel: TypeAlias = str | Callable[[Any, Any], Any]

AFFINITIES = ("auto", "nearest_neighbors", "rbf", "precomputed", "precomputed_nearest_neighbors")
# Bytes for each pair of points while a dense kernel is turned into a graph and solved.
_BYTES_A_PAIR = 56


class AffinityEstimator(Estimator):
    """Keeps the weights between the points as ``graph_``, and their diagonal as ``loops_``."""

    _saved: ClassVar[saved.Fields] = {
        "graph_": saved.Part(Graph),
        "loops_": saved.Numbers("points"),
    }

    @property
    def _affinity(self) -> Any:
        """The argument that names the graph. Label learners call it ``kernel``."""
        return getattr(self, "affinity", getattr(self, "kernel", None))

    def _takes_square(self) -> bool:
        return str(self._affinity).startswith("precomputed") or super()._takes_square()

    @property
    def affinity_matrix_(self) -> Sparse | Array:
        """The weights between the rows: an array if most pairs have one, otherwise CSR."""
        inverse = self.cloud_.inverse
        weights = on_rows(self.graph_.adjacency, inverse) + sp.diags_array(self.loops_[inverse])
        return weights.toarray() if 2 * weights.nnz > len(inverse) ** 2 else weights

    @property
    def _robust(self) -> bool:
        """Whether repairs are on. A caller who names the graph gets the textbook method on it."""
        named = self._affinity != "auto" or getattr(self, "gamma", None) is not None
        return bool(getattr(self, "robust", False)) and not named

    def _take_graph(
        self, X: Data, affinity: Affinity, n_neighbors: int, gamma: float | None = None
    ) -> Graph:
        """The graph on the points. ``n_neighbors`` counts the point itself, like scikit-learn."""
        cloud = self._take_points(X, affinity, n_neighbors, gamma)
        if wants_default_graph(cloud, affinity, gamma):
            self.graph_ = self._default_graph(cloud, max(1, n_neighbors - 1))
            self.loops_ = np.zeros(cloud.n_points)
        return self.graph_

    def _take_points(
        self, X: Data, affinity: Affinity, n_neighbors: int, gamma: float | None = None
    ) -> Points:
        """The points of ``X``. A graph that the caller gave or named is kept as well."""
        if not callable(affinity):
            check_choice("affinity", affinity, AFFINITIES)
        k = max(1, check_count("n_neighbors", n_neighbors) - 1)
        if gamma is not None:
            check_number("gamma", gamma)
        if isinstance(X, Graph) or affinity == "precomputed":
            self._take_weights(X)
        elif affinity == "auto" and gamma is None:
            self._take(X, k)
        elif callable(affinity) or affinity in ("auto", "rbf"):
            self._keep_graph(_kernel(self._take(X, 1), affinity, gamma))
        else:
            metric = "precomputed" if affinity == "precomputed_nearest_neighbors" else None
            indices, distances = self._take(X, k, metric).nearest(k)
            listed = np.isfinite(distances).astype(np.float64)
            self.graph_ = Graph.trusted(symmetrize(indices, listed, 0.5))
            self.loops_ = np.ones(len(indices))
        return self.cloud_

    def _default_graph(self, cloud: Points, k: int) -> Graph:
        """The weighted graph of ``k`` neighbours that "auto" stands for."""
        return neighbor_graph(cloud, k)

    def _take_weights(self, X: Data) -> None:
        given = X.adjacency if isinstance(X, Graph) else as_weights(X)
        weights = given if isinstance(X, Graph) else symmetric(given)
        if weights.shape[0] < 2:
            raise ValueError("The data has only 1 sample. A graph needs at least two nodes.")
        nodes = Nodes.of_weights(given, novelty.NEIGHBORS)
        self._keep(X, nodes, as_seed(self.random_state))
        self._keep_graph(weights)

    def _keep_graph(self, weights: Sparse) -> None:
        self.loops_ = weights.diagonal()
        self.graph_ = Graph.trusted(without_loops(weights))
        if not self.graph_.adjacency.nnz:
            raise ValueError(
                "No two rows have a weight above zero, so there is no graph. "
                "Use a wider kernel (a smaller gamma), or the default neighbour graph."
            )


def wants_default_graph(cloud: Points, affinity: Affinity, gamma: float | None = None) -> bool:
    """Whether the caller neither gave a graph nor named one, so that the method builds its own."""
    return cloud.has_distances and affinity == "auto" and gamma is None


def _kernel(cloud: Points, affinity: Affinity, gamma: float | None) -> Sparse:
    """Weights between all pairs of points."""
    n = cloud.n_points
    remedy = "Leave out gamma and the kernel, to use a neighbour graph."
    require_memory(_BYTES_A_PAIR * n * n, f"A kernel between all of {n:,} rows", remedy)
    if callable(affinity):
        # The function sees the rows in the caller's order.
        order = np.argsort(cloud.first)
        weights = as_adjacency(affinity(cloud.coordinates(order)))
        if weights.shape[0] != n:
            raise ValueError(f"The kernel must give {n} × {n} weights, not {weights.shape}.")
        back = np.argsort(order)
        return weights[back][:, back]
    gamma = 1 / cloud.n_columns if gamma is None else gamma
    distances = cloud.between(np.arange(n))
    weights = Kernel("rbf", gamma).of_distances(np.minimum(distances, distances.T))
    weights[weights < 1e-250] = 0  # Fainter weights would overflow when divided by.
    return sp.csr_array(weights)
