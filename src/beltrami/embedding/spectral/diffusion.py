"""Diffusion maps."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beltrami.base.affinity import Affinity, AffinityEstimator, wants_default_graph
from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import Modes, coordinate_modes
from beltrami.graph.graph import Graph
from beltrami.graph.repair.pacing import pacing_loops
from beltrami.graph.repair.stage import Sample
from beltrami.graph.symmetric import symmetrize
from beltrami.graph.weights import Lists, decay, listed_weights, reach
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState

# By default the last neighbour is usually this many σ away. Where the data has many dimensions,
# all neighbours lie at much the same distance, and only a narrow kernel tells them apart.
_BANDWIDTHS = 2.5
# The same on a surface, where so narrow a kernel would follow the noise of the sampling.
_BANDWIDTHS_ON_SURFACE = 1.7
# The kernel's long edges are judged against a neighbourhood of this size, too small to span a fold.
_USUAL_NEIGHBORS = 14
# Eigenvectors summed for pseudotime: enough for a dozen branches, too few to follow noise.
_PSEUDOTIME_MODES = 15


def default_bandwidth(sample: Sample, k: int) -> float:
    """The σ at which the kernel has faded by the k-th neighbour of a typical point."""
    bandwidths = _BANDWIDTHS_ON_SURFACE if sample.needs_pacing else _BANDWIDTHS
    return float(np.median(reach(sample.cloud, k))) / bandwidths


def diffusion_kernel(lists: Lists, widths: Array) -> Graph:
    """K = exp(−d²/σ²) between neighbours, for the wider σ of the two. Kᵢᵢ = 1 is left out."""
    indices, distances = lists

    def heat(d: Array, i: Array, j: Array) -> Array:
        return decay((d / np.maximum(widths[i], widths[j])) ** 2)

    weights = listed_weights(indices, distances, heat)
    return Graph.trusted(symmetrize(indices, weights, 0, of_max=1))


def diffusion_walk(kernel: Graph, diagonal: Array, alpha: float) -> Graph:
    """The weights Kᵢⱼ/(qᵢqⱼ)^α that the walk steps along, where q holds the row sums of K."""
    return kernel.with_loops(diagonal).density_normalized(alpha)


def diffusion_coordinates(walk: Graph, modes: Modes, t: float) -> Array:
    """μᵗψ in each piece of the graph. Pψ = μψ is Lψ = λDψ, with μ = 1 − λ."""
    piece = walk.component_labels
    # The modes have f'Df = 1, and ψ has Σ πψ² = 1 for the stationary π = D / ΣD.
    volumes = np.bincount(piece, walk.degrees)
    scales = np.sqrt(volumes)[:, None] * np.abs(1 - modes.values) ** t
    return np.asarray(modes.vectors * scales[piece])


def commute_times(walk: Graph, root: int, seed: int) -> Array:
    """Σ (ψ(i) − ψ(root))² / (1 − μ) over the slowest modes of a connected graph."""
    count = min(1 + _PSEUDOTIME_MODES, len(walk))
    rates, psi = walk.spectrum(count, "random_walk", random_state=seed)
    squares = (psi[:, 1:] - psi[root, 1:]) ** 2
    return np.asarray(np.sum(squares / np.maximum(rates[1:], np.finfo(float).eps), axis=1))


def _step_squares(distances: Array, widths: Array) -> Array:
    """The mean squared length of a step from each point, in units of the narrowest kernel."""
    # The weight is zero long before 30σ. The cap keeps an infinite distance from giving 0 · ∞.
    squares = np.minimum(distances / widths[:, None], 30) ** 2
    weights = np.exp(-squares)
    mean = np.einsum("ij,ij->i", weights, squares) / (1 + weights.sum(axis=1))
    return np.asarray(mean * (widths / widths.min()) ** 2)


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

    #: The squared length of each point's steps, if the walk is paced.
    steps_: Array | None = None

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
            start = int(np.searchsorted(nodes, inverse[root]))
            commute = commute_times(self._walk().subgraph(nodes), start, self.seed_)
        time = np.full(self.cloud_.n_points, np.inf)
        time[nodes] = commute / (commute.max() or 1.0)
        return time[inverse]

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        check_count("n_neighbors", self.n_neighbors)
        check_number("alpha", self.alpha, 0, 1)
        check_number("t", self.t)
        if self.sigma is not None:
            check_number("sigma", self.sigma, strict=True)

    def _take_input(self, X: Data) -> Points:
        return self._take_points(X, self.affinity, self.n_neighbors + 1)

    def _embed(self, cloud: Points, y: Data) -> Array:
        if wants_default_graph(cloud, self.affinity):
            self._fit_kernel(self._repair(cloud, self._robust))
        walk = self._walk()
        modes = coordinate_modes(
            walk, self.n_components, self._robust, self.eigen_solver, None, self.seed_
        )
        self.eigenvalues_, self.eigenvector_indices_ = 1 - modes.values[0], modes.ranks[0]
        self.piece_of_point_ = walk.component_labels
        coordinates = diffusion_coordinates(walk, modes, self.t)
        return arrange(self.cloud_, self.piece_of_point_, coordinates)

    def _fit_kernel(self, sample: Sample) -> None:
        """Keep K as ``graph_``, and its diagonal as ``loops_``."""
        k = self.n_neighbors
        if self.sigma is None:
            sample = sample.in_lengths()
            self.sigma_ = default_bandwidth(sample, k)
        else:
            self.sigma_ = float(self.sigma)
        lists = sample.neighbors(k, usual_k=min(k, _USUAL_NEIGHBORS))
        widths = sample.widths(self.sigma_, k, automatic=self.sigma is None)
        self.graph_, self.loops_ = diffusion_kernel(lists, widths), np.ones(len(widths))
        if self.sigma is None and sample.needs_pacing:
            self.steps_ = _step_squares(lists[1], widths)

    def _walk(self) -> Graph:
        walk = diffusion_walk(self.graph_, self.loops_, self.alpha)
        if self.steps_ is None:
            return walk
        # Where the kernel was cut off or widened, its steps are shorter or longer than elsewhere.
        return walk.with_loops(pacing_loops(walk, self.steps_))
