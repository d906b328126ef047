"""Laplacian eigenmaps."""

from typing import Any, ClassVar

import numpy as np

from beltrami.base.affinity import Affinity, AffinityEstimator
from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import coordinate_modes
from beltrami.graph.graph import Graph
from beltrami.graph.repair.routing import unfolded_lists
from beltrami.graph.weights import neighbor_graph, pacing_loops, reach
from beltrami.neighbors.lengths import as_lengths, is_surface
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState

_DEFAULT_NEIGHBORS = 15


class SpectralEmbedding(Embedding, AffinityEstimator):
    """Coordinates that keep neighbours close: the smoothest functions on the graph.

    They minimise Σ wᵢⱼ (fᵢ − fⱼ)² subject to f'Df = 1, so they solve Lf = λDf for the smallest
    λ above zero. Belkin and Niyogi, 2003. ``fit`` also takes a ``Graph``.

    Args:
        n_components: The number of coordinates.
        affinity: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are scikit-learn's: ``nearest_neighbors``, ``rbf``, ``precomputed``,
            ``precomputed_nearest_neighbors``, or a function from rows to their weights.
        gamma: The γ of the kernel exp(−γd²) between all pairs.
        n_neighbors: The size of a neighbourhood, counting the row itself; 15 by default.
        robust: Pool near-copies, drop shortcuts, even out a surface's sampling with loops, and
            pass over harmonics and spikes. Naming an ``affinity`` also turns this off.
        eigen_solver: ``auto``, ``dense``, ``lanczos`` (``arpack``), ``lobpcg`` or ``multilevel``
            (``amg``).
        eigen_tol: The residual allowed, as a share of the largest eigenvalue found.

    Attributes:
        eigenvalues_: The λ of each coordinate, in the largest piece.
        eigenvector_indices_: Their places in that piece's spectrum, where the constant is 0.
        affinity_matrix_: The weights between the rows. Its diagonal holds the loops.

    Examples:
        >>> from sklearn.datasets import make_swiss_roll
        >>> X, _ = make_swiss_roll(1000, random_state=0)
        >>> SpectralEmbedding().fit_transform(X).shape
        (1000, 2)
    """

    _saved: ClassVar[saved.Fields] = {
        "eigenvalues_": saved.Numbers("d"),
        "eigenvector_indices_": saved.Integers("d"),
        "n_neighbors_": saved.WHOLE,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        affinity: Affinity = "auto",
        gamma: float | None = None,
        n_neighbors: int | None = None,
        robust: bool = True,
        eigen_solver: str | None = "auto",
        eigen_tol: float | str = "auto",
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.robust = robust
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _take_input(self, X: Data) -> Graph:
        check_count("n_components", self.n_components)
        self.n_neighbors_ = _DEFAULT_NEIGHBORS if self.n_neighbors is None else self.n_neighbors
        return self._take_graph(X, self.affinity, self.n_neighbors_, self.gamma)

    def _follows_manifold(self) -> bool:
        return self.robust and self.affinity == "auto" and self.gamma is None

    def _default_graph(self, cloud: Points, k: int) -> Graph:
        return neighbor_graph(cloud, k, lists=unfolded_lists(cloud, k) if self.robust else None)

    def _embed(self, graph: Graph, y: Data) -> Array:
        tol = None if self.eigen_tol == "auto" else check_number("eigen_tol", self.eigen_tol)
        cloud, robust = self.cloud_, self._follows_manifold()
        paced = robust and cloud.has_distances and is_surface(cloud)
        if paced:
            self.loops_ = pacing_loops(graph, self._step_squares(cloud))
        loops = self.loops_ if paced else 0.0
        modes = coordinate_modes(
            graph, self.n_components, robust, self.eigen_solver, tol, self.seed_, loops
        )
        self.eigenvalues_, self.eigenvector_indices_ = modes.values[0], modes.ranks[0]
        self.piece_of_point_ = graph.component_labels
        return arrange(cloud, self.piece_of_point_, modes.vectors)

    def _step_squares(self, cloud: Any) -> Array:
        steps = as_lengths(cloud, reach(cloud, max(1, self.n_neighbors_ - 1)))
        return np.asarray((steps / steps.max()) ** 2)
