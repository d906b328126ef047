"""Laplacian eigenmaps."""

from typing import Any, ClassVar

import numpy as np

from beltrami.base.affinity import Affinity, AffinityEstimator, wants_default_graph
from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import coordinate_modes
from beltrami.graph.graph import Graph
from beltrami.graph.repair.pacing import pacing_loops
from beltrami.graph.repair.stage import Sample
from beltrami.graph.weights import neighbor_graph, reach
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState

# As in UMAP: enough to hold a random sample of a surface together, and few enough to follow it.
_DEFAULT_NEIGHBORS = 15


def eigenmap_graph(sample: Sample, k: int) -> tuple[Graph, Array]:
    """W, with adaptive weights to ``k`` neighbours; and the loops to add to its degrees D."""
    cloud = sample.cloud
    graph = neighbor_graph(cloud, k, lists=sample.neighbors(k))
    if not sample.needs_pacing:
        return graph, np.zeros(cloud.n_points)
    # An adaptive kernel's steps are in proportion to the distance to the last neighbour.
    steps = as_lengths(cloud, reach(cloud, k))
    return graph, pacing_loops(graph, (steps / steps.max()) ** 2)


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

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)
        if self.eigen_tol != "auto":
            check_number("eigen_tol", self.eigen_tol)

    def _take_input(self, X: Data) -> Points:
        self.n_neighbors_ = self.n_neighbors or _DEFAULT_NEIGHBORS
        return self._take_points(X, self.affinity, self.n_neighbors_, self.gamma)

    def _embed(self, cloud: Points, y: Data) -> Array:
        # The loops of a graph that the caller gave or named do not count, as in scikit-learn.
        loops = np.zeros(cloud.n_points)
        if wants_default_graph(cloud, self.affinity, self.gamma):
            sample = self._repair(cloud, self._robust)
            self.graph_, loops = eigenmap_graph(sample, max(1, self.n_neighbors_ - 1))
            self.loops_ = loops
        tol = None if self.eigen_tol == "auto" else float(self.eigen_tol)
        modes = coordinate_modes(
            self.graph_, self.n_components, self._robust, self.eigen_solver, tol, self.seed_, loops
        )
        self.eigenvalues_, self.eigenvector_indices_ = modes.values[0], modes.ranks[0]
        self.piece_of_point_ = self.graph_.component_labels
        return arrange(self.cloud_, self.piece_of_point_, modes.vectors)
