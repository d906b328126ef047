"""Manifold regularisation: what its regressor and classifiers share.

Each minimises Σ loss(f(xᵢ), yᵢ) + ambient · ‖f‖² + intrinsic · fᵀMf over sums of kernel functions.
In features where the two penalties together are |w|², that is ridge regression or a linear SVM.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from beltrami.base.estimator import N_MIXED, Estimator
from beltrami.base.interpolation import settle
from beltrami.base.weighting import row_results, take_weighted, weightless_rows
from beltrami.graph.graph import KINDS
from beltrami.graph.kernels import KernelLike, Nystrom
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState, sample
from beltrami.semisupervised.basis import (
    choose_landmarks,
    graph_modes,
    local_kernel,
    orthonormal_basis,
)
from beltrami.semisupervised.penalties import REGULARIZERS, energies, penalty_factors, penalty_graph
from beltrami.semisupervised.ridge import Ridge, whitened
from beltrami.semisupervised.stranded import unreached, warn_stranded
from beltrami.semisupervised.tuning import Penalty, Search, Setting

# Settings are compared on at most this many labelled points.
_VALIDATION_POINTS = 500
# The ridge that keeps f steady between the points, as a share of the kernel's value at zero.
_STEADY = 0.1


class Regularized(Estimator):
    """A subclass calls ``_learn`` from its ``fit``, and writes ``_minimise``."""

    _saved: ClassVar[saved.Fields] = {
        "function_": saved.Part(Nystrom),
        "values_": saved.Numbers("points", "outputs"),
        "weightless_values_": saved.Maybe(saved.Numbers("weightless", "outputs")),
        "detail_": saved.Numbers("points", "outputs"),
        "intercept_": saved.Numbers("outputs"),
        "stranded_": saved.Flags("points"),
        "transduction_": saved.Items("rows"),
        "confidence_": saved.Numbers("rows"),
        "gamma_": saved.NUMBER,
        "ambient_": saved.NUMBER,
        "intrinsic_": saved.NUMBER,
        "laplacian_power_": saved.NUMBER,
        "n_neighbors_": saved.WHOLE,
    }

    cloud_: Points
    values_: Array
    weightless_values_: Array | None = None
    #: The (neighbours, power) to compare. The first is taken if labels are too few to choose.
    _shapes: tuple[tuple[int, int], ...]

    def __init__(
        self,
        *,
        ambient: float | None = None,
        intrinsic: float | None = None,
        laplacian_power: int | None = None,
        n_neighbors: int | None = None,
        regularizer: str = "laplacian",
        laplacian: str = "random_walk",
        kernel: KernelLike = "auto",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        n_landmarks: int | str | None = "auto",
        robust: bool = True,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.ambient = ambient
        self.intrinsic = intrinsic
        self.laplacian_power = laplacian_power
        self.n_neighbors = n_neighbors
        self.regularizer = regularizer
        self.laplacian = laplacian
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.robust = robust
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        check_choice("regularizer", self.regularizer, REGULARIZERS)
        check_choice("laplacian", self.laplacian, KINDS)
        if self.ambient is not None:
            check_number("ambient", self.ambient, strict=True)
        if self.intrinsic is not None:
            check_number("intrinsic", self.intrinsic)
        for name in "n_neighbors", "laplacian_power":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    def _take_rows(self, X: Data, sample_weight: Data) -> Points:
        self._check_params()
        k = 1 if self._plain else max(k for k, _ in self._graph_shapes(True))
        take_weighted(self, lambda rows: self._take(rows, k), X, sample_weight)
        return self.cloud_

    @property
    def _plain(self) -> bool:
        return self.intrinsic == 0

    def _graph_shapes(self, validate: bool) -> list[tuple[int, int]]:
        # LLE's matrix already acts like a squared Laplacian.
        power = self.laplacian_power or (1 if self.regularizer == "lle" else None)
        shapes = [(self.n_neighbors or k, power or p) for k, p in self._shapes]
        return list(dict.fromkeys(shapes)) if validate else shapes[:1]

    def _learn(self, counts: Array, targets: Array, validate: bool) -> tuple[Array, Setting]:
        """Fit ``targets`` at the points that ``counts`` says are labelled; return f at all points.

        Unless ``validate``, the labels are too few to compare settings by.
        """
        cloud, labelled = self.cloud_, np.flatnonzero(counts)

        # Features: kernel functions at landmarks, and eigenvectors of the graph if those are few.
        kernel = local_kernel(cloud, self.kernel, self.gamma, self.degree, self.coef0, self.seed_)
        places = choose_landmarks(len(counts), labelled, self.n_landmarks, self._plain, self.seed_)
        basis = orthonormal_basis(cloud, kernel, places)
        features, modes = basis.features(cloud), np.empty((len(counts), 0))
        if self.robust and not self._plain:
            modes = graph_modes(cloud, basis, len(places), self.seed_)
        rank = features.shape[1]
        if modes.size:
            features = np.hstack([features, modes])

        # The graph and the weights that the arguments leave open, by leave-one-out error.
        validation = labelled[np.argsort(cloud.first[labelled])]
        validation = validation[sample(len(validation), _VALIDATION_POINTS, self.seed_)]
        search = Search(self.ambient, self.intrinsic, self._has_intercept, self._losses, validate)
        best = search.best(
            self._penalties(features, validate),
            features[validation],
            counts[validation],
            targets[validation],
        )

        # Minimise in features where the penalty is |w|², and take w back to the first ones.
        rows = whitened(features[labelled], best.root)
        coefficients, self.intercept_ = self._minimise(
            rows, counts[labelled], targets[labelled], best, features
        )
        coefficients = solve_triangular(best.root.T, coefficients, check_finite=False)
        values = features @ coefficients + self.intercept_

        # For new rows, f is kernel functions plus a rest that is known only at the points.
        coefficients, self.detail_ = coefficients[:rank], modes @ coefficients[rank:]
        if self.ambient is None and not self._plain:
            coefficients, self.intercept_ = _steadied(features[:, :rank], cloud.mass, values)
            self.detail_ = values - features[:, :rank] @ coefficients - self.intercept_
        self.function_ = Nystrom(kernel, basis.landmarks, basis.basis @ coefficients)
        self.gamma_, self.n_neighbors_, self.laplacian_power_ = kernel.gamma, best.k, best.power
        self.ambient_ = best.weight * best.ratio
        self.intrinsic_ = 0.0 if self._plain else best.weight
        self.stranded_ = np.zeros(len(counts), bool)
        if best.graph is not None:
            self.stranded_ = unreached(best.graph, counts > 0)
            warn_stranded(cloud, self.stranded_)
        return values, best

    def _minimise(
        self, rows: Array, counts: Array, targets: Array, setting: Setting, features: Array
    ) -> tuple[Array, Array]:
        """The w and b that minimise the loss at ``rows`` + ``setting.weight`` · |w|²."""
        raise NotImplementedError

    def _losses(self, errors: Array, targets: Array) -> Array:
        """The loss at each point that was left out."""
        return np.asarray(np.mean(errors**2, axis=1))

    def _penalties(self, features: Array, validate: bool) -> Iterator[Penalty]:
        if self._plain:
            yield Penalty(None, 0, 0, np.zeros((features.shape[1],) * 2))
            return
        for k, power in self._graph_shapes(validate):
            graph = penalty_graph(self.cloud_, self.regularizer, k)
            factors = penalty_factors(self.cloud_, graph, self.regularizer, k, self.laplacian)
            yield Penalty(graph, k, power, energies(features, *factors, power))

    @property
    def _has_intercept(self) -> bool:
        """Plain kernel ridge has none."""
        return not self._plain

    def _predict_weightless(self, X: Data) -> None:
        """Ends a fit to ``X``, once ``values_`` is set."""
        self.weightless_values_ = None
        if (rows := weightless_rows(self.cloud_, X)) is not None:
            self.weightless_values_ = self._values_at(rows, *self.cloud_.query(rows, N_MIXED))

    @property
    def _row_values(self) -> Array:
        return row_results(self.cloud_, self.values_, self.weightless_values_)

    def _evaluate(self, X: Data) -> Array:
        with self._running():
            return self._values_at(X, *self._near(X))

    def _values_at(self, X: Data, near: Array, distances: Array) -> Array:
        """f at new rows: kernel functions, plus the rest, ``detail_``, interpolated.

        ``values_`` holds f at the points, with guesses at the stranded ones.
        """
        fitted = self.values_[near[:, 0]]
        values = self.function_.features(self.cloud_, X) + self.intercept_
        values += self._mix(near, distances) @ self.detail_
        stranded = self.stranded_[near[:, :1]]
        return settle(np.where(stranded, fitted, values), fitted, distances)


def _steadied(features: Array, mass: Array, values: Array) -> tuple[Array, Array]:
    """Coefficients and an intercept that give the smooth part of ``values``.

    The graph holds f only at the points, and left-out errors are measured only there. So a small
    ambient weight can be best, and yet let f swing wildly between them.
    """
    weight = _STEADY * np.average(np.einsum("ij,ij->i", features, features), weights=mass)
    fit = Ridge.of(features, mass / mass.mean(), values, weight, centred=True)
    return fit.coefficients, fit.intercept
