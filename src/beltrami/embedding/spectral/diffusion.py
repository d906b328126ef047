"""Diffusion maps."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from beltrami.base.affinity import Affinity, AffinityEstimator
from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import coordinate_modes
from beltrami.graph.graph import Graph
from beltrami.graph.repair.routing import unfolded_lists
from beltrami.graph.weights import heat_graph, pacing_loops, reach
from beltrami.neighbors.lengths import in_lengths, is_surface
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState

# By default the last neighbour is usually this many σ away: where the data has many dimensions,
# all neighbours lie at much the same distance, and only a narrow kernel tells them apart. On a
# surface, one so narrow would follow the noise of the sampling.
_BANDWIDTHS, _ON_SURFACE = 2.5, 1.7
# The kernel's long edges are judged against a neighbourhood of this size, too small to span a fold.
_USUAL = 14
# A point's own σ is raised until its last neighbour is within 4σ, and its fifth within 2σ.
_LAST_WITHIN, _FEW, _FEW_WITHIN = 4.0, 5, 2.0
# Eigenvectors summed for pseudotime: enough for a dozen branches, too few to follow noise.
_PSEUDOTIME_MODES = 15


class DiffusionMap(Embedding, AffinityEstimator):
    """Coordinates in which Euclidean distance is diffusion distance.

    The kernel K = exp(−d²/σ²) has row sums q. With P the random walk on the weights Kᵢⱼ/(qᵢqⱼ)^α
    and Pψ = μψ, row i maps to (μ₁ᵗψ₁(i), …, μ_dᵗψ_d(i)). Each ψ has unit variance under the
    walk's stationary distribution. Coifman and Lafon, 2006. ``fit`` also takes a ``Graph`` as K.

    Args:
        n_components: The number of coordinates.
        alpha: 1 divides out the density of the sampling and leaves the geometry alone; 0 keeps it.
        t: The number of steps of the walk. More steps shrink the finer coordinates.
        sigma: The bandwidth: by default 0.4 of the median distance to the last neighbour, or
            0.6 on a surface.
        n_neighbors: The number of other rows that the kernel reaches.
        affinity: ``auto``, or ``precomputed`` if ``X`` is K.
        robust: Repair the graph and choose eigenvectors as ``SpectralEmbedding`` does, and widen
            the kernel at rows that it would cut off. Naming an ``affinity`` also turns this off.
        eigen_solver: As in ``SpectralEmbedding``.

    Attributes:
        eigenvalues_: The μ of each coordinate, in the largest piece.
        eigenvector_indices_: Their places in that piece's spectrum, where the constant is 0.
        affinity_matrix_: K.
        sigma_: The bandwidth used, after a fit on rows.

    Examples:
        >>> line = np.arange(100.0)[:, None]
        >>> DiffusionMap(1).fit(line).pseudotime(root=0)[[0, 50, 99]].round(1)
        array([0. , 0.5, 1. ])
    """

    _saved: ClassVar[saved.Fields] = {
        "eigenvalues_": saved.Numbers("d"),
        "eigenvector_indices_": saved.Integers("d"),
        "sigma_": saved.Maybe(saved.NUMBER),
        "steps_": saved.Maybe(saved.Numbers("points")),
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 1.0,
        t: float = 1,
        sigma: float | None = None,
        n_neighbors: int = 32,
        affinity: Affinity = "auto",
        robust: bool = True,
        eigen_solver: str | None = "auto",
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.t = t
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.robust = robust
        self.eigen_solver = eigen_solver
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def pseudotime(self, root: int) -> Array:
        """Each fitted row's progress from the row ``root``: 0 there, 1 at the farthest.

        It is the walk's commute time, Σ (ψ(i) − ψ(root))² / (1 − μ), which along a curve or a
        tree grows in step with arc length. It is infinite where the root cannot be reached.
        """
        check_is_fitted(self)
        inverse = self.cloud_.inverse
        if check_count("root", root, least=0) >= len(inverse):
            raise ValueError(f"root must be one of the {len(inverse)} fitted rows, not {root}.")
        nodes = np.flatnonzero(self.piece_of_point_ == self.component_labels_[root])
        with self._running():
            k = min(1 + _PSEUDOTIME_MODES, len(nodes))
            rates, psi = (
                self._walk().subgraph(nodes).spectrum(k, "random_walk", random_state=self.seed_)
            )
        squares = (psi[:, 1:] - psi[nodes == inverse[root], 1:]) ** 2
        commute = np.sum(squares / np.maximum(rates[1:], np.finfo(float).eps), axis=1)
        time = np.full(self.cloud_.n_points, np.inf)
        time[nodes] = commute / (commute.max() or 1.0)
        return time[inverse]

    def _take_input(self, X: Data) -> Graph:
        check_count("n_components", self.n_components)
        check_number("alpha", self.alpha, 0, 1)
        check_number("t", self.t)
        self._take_graph(X, self.affinity, check_count("n_neighbors", self.n_neighbors) + 1)
        if self.cloud_.has_distances and self.affinity == "auto":
            self.loops_ = np.ones(self.cloud_.n_points)
        return self._walk()

    def _follows_manifold(self) -> bool:
        return self.robust and self.affinity == "auto"

    def _default_graph(self, cloud: Points, k: int) -> Graph:
        automatic = self.robust and self.sigma is None
        cloud, surface = in_lengths(cloud) if automatic else cloud, automatic and is_surface(cloud)
        last = reach(cloud, k)
        sigma = np.median(last) / (_ON_SURFACE if surface else _BANDWIDTHS)
        self.sigma_ = check_number(
            "sigma", sigma if self.sigma is None else self.sigma, strict=True
        )
        widths = np.full(cloud.n_points, self.sigma_)
        if not self.robust:
            return heat_graph(cloud.nearest(k), widths)
        widths = np.maximum(widths, reach(cloud, min(k, _FEW)) / _FEW_WITHIN)
        if automatic:
            widths = np.maximum(widths, last / _LAST_WITHIN)
        lists = unfolded_lists(cloud, k, min(k, _USUAL))
        if surface:
            self.steps_ = _step_squares(lists[1], widths)
        return heat_graph(lists, widths)

    def _walk(self) -> Graph:
        kernel = Graph.trusted(self.graph_.adjacency + sp.diags_array(self.loops_))
        walk = kernel.density_normalized(self.alpha)
        if not hasattr(self, "steps_"):
            return walk
        # Where the kernel was cut off or widened, its steps are shorter or longer than elsewhere.
        loops = pacing_loops(walk, self.steps_)
        return Graph.trusted(walk.adjacency + sp.diags_array(loops))

    def _embed(self, walk: Graph, y: Data) -> Array:
        modes = coordinate_modes(
            walk, self.n_components, self._follows_manifold(), self.eigen_solver, None, self.seed_
        )
        self.eigenvalues_, self.eigenvector_indices_ = 1 - modes.values[0], modes.ranks[0]
        self.piece_of_point_ = piece = walk.component_labels
        scales = (
            np.sqrt(np.bincount(piece, walk.degrees))[:, None] * np.abs(1 - modes.values) ** self.t
        )
        return arrange(self.cloud_, piece, modes.vectors * scales[piece])


def _step_squares(distances: Array, widths: Array) -> Array:
    """The mean squared length of a step from each point, in units of the narrowest kernel."""
    squares = np.minimum(distances / widths[:, None], 30) ** 2
    weights = np.exp(-squares)
    mean = np.einsum("ij,ij->i", weights, squares) / (1 + weights.sum(axis=1))
    return np.asarray(mean * (widths / widths.min()) ** 2)
