"""Diffusion maps (Coifman and Lafon, 2006).

1. The kernel Kᵢⱼ = exp(−dᵢⱼ²/σ²) joins near points. Its row sums q estimate the density.
2. The weights Wᵢⱼ = Kᵢⱼ/(qᵢqⱼ)^α divide that out. With D their row sums, P = D⁻¹W is a random walk.
3. Its slowest modes solve Pψ = μψ. They are found from the symmetric (D − W)ψ = λDψ: μ = 1 − λ.
4. Point i maps to (μ₁ᵗψ₁(i), μ₂ᵗψ₂(i), …), where distance is diffusion distance after t steps.

The paper writes ε for σ² and λ for μ. Here the kernel stops at a point's nearest neighbours.
"""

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
# Up to this share of the rows, at either end, may count as a few far ones.
_FEW = 0.03
# They are far if they lie beyond the others by this share of those others' range. Even sampling
# reaches 0.03, so a curve's ends may be five times as sparse and still keep their lengths.
_FAR_OUT = 0.15
# Such times get this much room against the others' 1: enough to see, too little to flatten them.
_FAR_ROOM = 0.1


def diffusion_kernel(lists: Lists, widths: Array) -> Graph:
    """Step 1: K between the listed neighbours, without its diagonal of ones.

    ``widths`` holds a σ for each point, and a pair takes the larger. In the paper all are equal.
    """
    indices, distances = lists

    def heat(d: Array, i: Array, j: Array) -> Array:
        return decay((d / np.maximum(widths[i], widths[j])) ** 2)

    weights = listed_weights(indices, distances, heat)
    # max(K, Kᵀ) joins two points if either lists the other.
    return Graph.trusted(symmetrize(indices, weights, of_sum=0, of_max=1))


def diffusion_walk(kernel: Graph, diagonal: Array, alpha: float) -> Graph:
    """Step 2: the weights W, from K and its ``diagonal``. Their ``degrees`` are D."""
    return kernel.with_loops(diagonal).density_normalized(alpha)


def diffusion_coordinates(walk: Graph, modes: Modes, t: float) -> Array:
    """Step 4: μᵗψ in each connected piece of the graph, from the ``modes`` of step 3."""
    piece = walk.component_labels
    # The solver's vectors have Σ Df² = 1, and ψ has Σ πψ² = 1 for the stationary π = D / ΣD.
    volumes = np.bincount(piece, walk.degrees)
    # The sign of μ changes no distance, and a negative one has no power at a fractional t.
    mu = np.abs(1 - modes.values)
    scales = np.sqrt(volumes)[:, None] * mu**t
    return np.asarray(modes.vectors * scales[piece])


def default_bandwidth(sample: Sample, k: int) -> float:
    """The σ at which the kernel has faded by the k-th neighbour of a typical point."""
    on_surface = sample.needs_pacing  # Only the repairs tell a surface from other data.
    bandwidths = _BANDWIDTHS_ON_SURFACE if on_surface else _BANDWIDTHS
    return float(np.median(reach(sample.cloud, k))) / bandwidths


def commute_times(walk: Graph, root: int, seed: int) -> Array:
    """Σ (ψ(i) − ψ(root))² / (1 − μ) over a connected graph's slowest modes, up to a factor."""
    count = min(1 + _PSEUDOTIME_MODES, len(walk))
    rates, psi = walk.spectrum(count, "random_walk", random_state=seed)
    squares = (psi[:, 1:] - psi[root, 1:]) ** 2
    return np.asarray(np.sum(squares / np.maximum(rates[1:], np.finfo(float).eps), axis=1))


def robust_scale(times: Array) -> Array:
    """Times from 0 to 1, in order. Far-out ones share a short stretch at either end, by rank."""
    low, high = np.quantile(times, [_FEW, 1 - _FEW], method="nearest")
    margin = _FAR_OUT * (high - low)
    usual = times[(times >= low - margin) & (times <= high + margin)]
    first, last = usual.min(), usual.max()
    scaled = (np.clip(times, first, last) - first) / (last - first or 1.0)
    for sign, beyond in (-1, times < first), (1, times > last):
        levels, ranks = np.unique(sign * times[beyond], return_inverse=True)
        scaled[beyond] += sign * _FAR_ROOM * (1 + ranks) / max(len(levels), 1)
    return np.asarray((scaled - scaled.min()) / (np.ptp(scaled) or 1.0))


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

    #: The squared length of each point's steps, where the repairs even those out. See ``_walk``.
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
        tree grows in step with arc length. A few rows that lie far beyond the rest keep their
        order, within the last tenth. It is infinite where the root cannot be reached.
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
        time[nodes] = robust_scale(commute)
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
        # Step 1, unless the caller gave K.
        if wants_default_graph(cloud, self.affinity):
            self._fit_kernel(self._repair(cloud, self._robust))
        # Step 2.
        walk = self._walk()
        # Step 3, in each connected piece. The repairs pass over a mode that repeats earlier ones.
        modes = coordinate_modes(
            walk, self.n_components, self._robust, self.eigen_solver, tol=None, seed=self.seed_
        )
        self.eigenvalues_, self.eigenvector_indices_ = 1 - modes.values[0], modes.ranks[0]
        # Step 4. No walk joins two pieces, so their maps are set side by side.
        self.piece_of_point_ = walk.component_labels
        coordinates = diffusion_coordinates(walk, modes, self.t)
        return arrange(self.cloud_, self.piece_of_point_, coordinates)

    def _fit_kernel(self, sample: Sample) -> None:
        """Keep K as ``graph_``, and its diagonal as ``loops_``.

        Without repairs, ``sample`` gives the k nearest and one σ for all. With them, it leaves
        out neighbours across a fold, and widens σ at points that the kernel would cut off.
        """
        k, automatic = self.n_neighbors, self.sigma is None
        if self.sigma is None:
            # Under a metric whose distances are squares, such as cosine, d is then their root.
            sample = sample.in_lengths()
            self.sigma_ = default_bandwidth(sample, k)
        else:
            self.sigma_ = float(self.sigma)
        indices, distances = sample.neighbors(k, usual_k=min(k, _USUAL_NEIGHBORS))
        widths = sample.widths(self.sigma_, k, automatic)
        self.graph_ = diffusion_kernel((indices, distances), widths)
        self.loops_ = np.ones(len(widths))
        if automatic and sample.needs_pacing:
            self.steps_ = _step_squares(distances, widths)

    def _walk(self) -> Graph:
        walk = diffusion_walk(self.graph_, self.loops_, self.alpha)
        if self.steps_ is None:
            return walk
        # A repair, on a surface. Steps are short where the kernel was cut off and long where it was
        # widened. More weight on the diagonal makes the walk wait at the latter, to keep one pace.
        return walk.with_loops(pacing_loops(walk, self.steps_))
