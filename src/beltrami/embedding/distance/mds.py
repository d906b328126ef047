"""Multidimensional scaling: the map whose distances miss the given ones least."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.distance.classical_mds import all_distances, lists_distances
from beltrami.embedding.distance.stress_landmarks import (
    choose_landmarks,
    classical_start,
    estimated_stress,
    placed_among,
)
from beltrami.embedding.distance.unrolling import held_in, path_landmarks, unroll
from beltrami.graph.adjacency import label_components
from beltrami.graph.graph import Graph
from beltrami.graph.patches import rebuilt
from beltrami.graph.repair.routing import Routes
from beltrami.layout.descent import descend
from beltrami.layout.lbfgs import LBFGS
from beltrami.layout.stopping import SmallGain
from beltrami.layout.terms.ranks import RankStress
from beltrami.layout.terms.stress import AllPairs, Pairs, Stress
from beltrami.layout.terms.stress_pairs import (
    checked_weights,
    graph_pairs,
    known_pairs,
    positive_mass,
    without_missing,
)
from beltrami.neighbors.input.checks import as_matrix, check_finite
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.input.pairwise import as_square
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number, warn
from beltrami.runtime.seeds import RandomState

# Points that start at one place feel no force between them, so all are shaken by this share.
_SHAKE = 1e-10


@dataclass(frozen=True)
class Scaling:
    """A map of least stress. ``curve`` takes dissimilarities to their targets, if not metric."""

    positions: Array
    stress: float
    #: Σ w d² on the map.
    spread: float
    steps: int
    converged: bool
    curve: tuple[Array, Array] | None


def least_stress(pairs: Pairs, start: Array, metric: bool, max_steps: int, eps: float) -> Scaling:
    """Descend from the (n, d) ``start`` until a step gains less than ``eps`` of Σ w δ².

    L-BFGS is preconditioned so that its first step is SMACOF's (de Leeuw, 1977).
    """
    size = float(np.abs(start - start[0]).max()) or float(pairs.targets.max(initial=0)) or 1.0
    start = start + np.random.default_rng(0).normal(0, _SHAKE * size, start.shape[::-1]).T
    if metric:
        stress = Stress(pairs)
        whole = stress.value(np.zeros(start.shape))
    else:
        # The targets have a mean square of one, and so must the start's distances.
        stress, whole = RankStress(pairs), float(pairs.weights.sum())
        start /= np.sqrt(np.average(pairs.lengths(start) ** 2, weights=pairs.weights))
    optimizer, stop = LBFGS(pairs.precondition), SmallGain(eps, whole)
    end = descend([stress], start, optimizer, max_steps, label="Lowering stress", stop=stop)
    spread = pairs.stress(end.positions, np.zeros(len(pairs.targets)))[0]
    curve = stress.curve(end.positions) if isinstance(stress, RankStress) else None
    return Scaling(end.positions, end.value, spread, end.n_steps, end.converged, curve)


class MDS(Embedding):
    """The coordinates of least stress Σ wᵢⱼ (‖yᵢ − yⱼ‖ − δᵢⱼ)², over pairs i < j. Kruskal, 1964.

    With ``metric="precomputed"``, a distance that is NaN, or absent from a sparse matrix, is
    missing and is left out of the sum.

    Args:
        n_components: The map's dimensions.
        metric_mds: False keeps only the order of the distances: δ is then the monotone function of
            them that fits best, with a mean square of one, and a distance of zero is missing.
        n_neighbors: Fit only the distances to this many neighbours, starting from Isomap. This
            unrolls a manifold, and unlike Isomap is not bent by its holes.
        n_landmarks: The rows whose pairs are all fitted; each other row is then fitted to them.
            "auto" takes all of up to 5,000 rows (1,500 if not ``metric_mds``), and 1,000 of more.
        robust: With ``n_neighbors``, repair the graph as ``Isomap`` does.
        init: "classical_mds" or "random".
        n_init: How many random starts to keep the best of.
        max_iter: The most steps from each start.
        eps: Stop when a step lowers the stress by less than this share of Σ w δ², or in a close
            fit by less than a hundred times this share of the stress.
        normalized_stress: Report √(stress / Σ w ‖yᵢ − yⱼ‖²). "auto" does unless ``metric_mds``.
        metric: As in ``find_neighbors``. As in scikit-learn, True or False sets ``metric_mds``.
        dissimilarity: scikit-learn's other name for ``metric``.
        verbose: Print the stress that each start ends at.
        metric_params: ``{"p": ...}`` for "minkowski", or keyword arguments for a function.

    Attributes:
        embedding_: (n, n_components) coordinates.
        stress_: The stress. With landmarks, it is estimated from the pairs that include one.
        n_iter_: The steps taken.
        dissimilarity_matrix_: (n, n) distances, when no landmarks were needed.

    Examples:
        >>> triangle = MDS(metric="precomputed").fit_transform([[0, 3, 4], [3, 0, 5], [4, 5, 0]])
        >>> np.linalg.norm(triangle[1:] - triangle[0], axis=1).round(6)
        array([3., 4.])
    """

    _saved: ClassVar[saved.Fields] = {
        "landmarks_": saved.Integers("m", below="points"),
        "masses_": saved.Numbers("m"),
        "curve_": saved.Maybe(saved.Several(saved.Numbers("knots"))),
        "stress_": saved.NUMBER,
        "n_iter_": saved.WHOLE,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric_mds: bool = True,
        n_neighbors: int | None = None,
        n_landmarks: int | str | None = "auto",
        robust: bool = True,
        init: str = "classical_mds",
        n_init: int = 1,
        max_iter: int = 3000,
        eps: float = 1e-6,
        normalized_stress: bool | str = "auto",
        metric: Any = "euclidean",
        dissimilarity: str | None = None,
        verbose: int = 0,
        metric_params: dict[str, Any] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.metric_mds = metric_mds
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.robust = robust
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.eps = eps
        self.normalized_stress = normalized_stress
        self.metric = metric
        self.dissimilarity = dissimilarity
        self.verbose = verbose
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(
        self,
        X: Data,
        y: Data = None,
        init: Data = None,
        weights: Data = None,
        sample_weight: Data = None,
    ) -> Self:
        """Map the rows of ``X``, from the (n, d) coordinates ``init`` if they are given.

        ``weights`` is (n, n), dense or sparse. A pair with a weight of zero is missing.
        ``sample_weight`` is each row's mass: 3 acts like three copies, and a row with 0 is placed
        but has no say.
        """
        with self._running():
            if weights is not None and self.n_neighbors is not None:
                raise ValueError("weights and n_neighbors both choose the pairs. Give only one.")
            weights = None if weights is None else checked_weights(weights)
            if self._metric == "precomputed" and not isinstance(X, Neighbors | Graph):
                X = without_missing(as_square(X), weights, not self._is_metric)
            return self._fit(X, (init, weights), sample_weight)

    def transform(self, X: Data) -> Array:
        """Place each new row where its own stress is least. The map does not move."""
        return super().transform(without_missing(X) if self._metric == "precomputed" else X)

    @property
    def _metric(self) -> MetricLike:
        named = "euclidean" if isinstance(self.metric, bool | np.bool_) else self.metric
        if self.dissimilarity and named != "euclidean":
            raise ValueError("dissimilarity and metric both name the metric. Give only metric.")
        return self.dissimilarity or named

    @property
    def _is_metric(self) -> bool:
        return bool(self.metric if isinstance(self.metric, bool | np.bool_) else self.metric_mds)

    def _takes_square(self) -> bool:
        return "precomputed" in (self.metric, self.dissimilarity)

    def _check_params(self) -> None:
        for name in "n_components", "n_init", "max_iter":
            check_count(name, getattr(self, name))
        check_number("eps", self.eps)
        check_choice("init", self.init, ("classical_mds", "random"))
        check_choice("normalized_stress", str(self.normalized_stress), ("auto", "True", "False"))
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)

    def _take_input(self, X: Data) -> Points:
        k = 1 if self.n_neighbors is None else max(FEW, int(self.n_neighbors))
        return self._take(X, k, with_params(self._metric, self.metric_params))

    def _embed(self, cloud: Points, y: Data) -> Array:
        sample = self._repair(cloud, self.robust and self.n_neighbors is not None)
        cloud = sample.cloud
        (init, weights), n, d, seed = y, cloud.n_points, self.n_components, self.seed_
        start = None if init is None else _checked_start(init, cloud.n_rows, d)[cloud.first]
        if self.n_neighbors is None and weights is None and cloud.knows_all_pairs:
            return self._fit_all_pairs(cloud, start)
        self.landmarks_, self.masses_ = np.arange(n), positive_mass(cloud.mass)
        if self.n_neighbors is not None:
            routes = sample.routes(self.n_neighbors)
            pairs = graph_pairs(routes.lengths, cloud.mass)
        else:
            pairs = known_pairs(cloud, weights)
            lengths = sp.csr_array((pairs.targets, pairs.indices, pairs.indptr), (n, n))
            routes = Routes(lengths, label_components(lengths), np.ones(n, bool))
        m = path_landmarks(self.n_landmarks, n, d)
        fit = self._descend(pairs, n, start, lambda: unroll(routes, m, d, seed)[0])
        self._report(fit.stress, fit.spread)
        self.piece_of_point_ = routes.piece
        return arrange(cloud, routes.piece, held_in(fit.positions, routes), rescale=False)

    def _fit_all_pairs(self, cloud: Points, start: Array | None) -> Array:
        """Fit all pairs of the landmarks, then place each other point among them."""
        d, seed = self.n_components, self.seed_
        points, masses = choose_landmarks(cloud.mass, self.n_landmarks, self._is_metric, seed)
        self.landmarks_, self.masses_ = points, masses
        fit = self._descend(
            AllPairs.of(cloud, points, masses),
            len(points),
            None if start is None else start[points],
            lambda: classical_start(cloud, points, d, seed),
        )
        self._report(fit.stress, fit.spread)
        if len(points) == cloud.n_points:
            return fit.positions
        positions, stresses = self._among_landmarks(fit.positions, None)
        positions[points] = fit.positions
        if len(points) < np.count_nonzero(cloud.mass):
            self._report(*estimated_stress(positions, stresses, cloud.mass))
        return positions

    def _descend(
        self, pairs: Pairs, n: int, start: Array | None, classical: Callable[[], Array]
    ) -> Scaling:
        if start is None and self.init == "random":
            shape = self.n_init, n, self.n_components
            starts = list(np.random.default_rng(self.seed_).random(shape) * pairs.targets.max())
        else:
            starts = [classical() if start is None else start]
        fits = [least_stress(pairs, y, self._is_metric, self.max_iter, self.eps) for y in starts]
        for fit in fits if self.verbose else ():
            print(f"MDS: stress {fit.stress:.6g} after {fit.steps} steps")
        fit = min(fits, key=lambda fit: fit.stress)
        self.n_iter_, self.curve_ = fit.steps, fit.curve
        if not fit.converged:
            warn(f"The stress was still falling after {fit.steps} steps. Raise max_iter or eps.")
        return fit

    def _report(self, stress: float, spread: float) -> None:
        asked = self.normalized_stress
        normalized = not self._is_metric if asked == "auto" else asked
        self.stress_ = float(np.sqrt(stress / spread) if normalized else stress)

    @property
    def dissimilarity_matrix_(self) -> Array:
        with self._running():
            return all_distances(self.cloud_, self.landmarks_)

    def _among_landmarks(self, anchors: Array, X: Data) -> tuple[Array, Array]:
        return placed_among(self.cloud_, X, self.landmarks_, self.masses_, anchors, self.curve_)

    def _n_place(self) -> int:
        return self.n_neighbors or super()._n_place()

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        cloud, positions = self.cloud_, self.positions_
        if self.n_neighbors is not None:
            return rebuilt(cloud, X, indices, self._within_piece(indices, distances), positions)
        sampled = len(self.landmarks_) < cloud.n_points
        if self.piece_of_point_.any() or (sampled and lists_distances(cloud, X)):
            return super()._place(X, indices, distances)
        return self._among_landmarks(positions[self.landmarks_], X)[0]


def _checked_start(init: Data, n: int, d: int) -> Array:
    start = np.asarray(as_matrix(init), np.float64)
    check_finite(start)
    if start.shape != (n, d):
        raise ValueError(f"init must have the shape {(n, d)}, not {start.shape}.")
    return start
