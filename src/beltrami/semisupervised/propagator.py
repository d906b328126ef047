"""What the methods that carry labels along the graph share."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from beltrami.base.affinity import Affinity, AffinityEstimator, GraphKernel
from beltrami.base.estimator import N_MIXED
from beltrami.base.interpolation import mixture, settle
from beltrami.base.targets import class_counts
from beltrami.base.weighting import row_results, take_weighted, weightless_rows
from beltrami.graph.graph import Graph
from beltrami.graph.kernels import Kernel
from beltrami.graph.lumping import multiplicity, with_mass
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.input.checks import as_weights
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.nodes import Nodes
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.semisupervised.class_mass import margins
from beltrami.semisupervised.stranded import (
    confidence_of_guesses,
    guessed,
    unreached,
    warn_stranded,
)
from beltrami.solvers.linear import PositiveSystem

#: Neighbours, counting the row itself: the choice of Calder et al., 2020.
N_NEIGHBORS = 11
#: Weights fall to e⁻⁴ at the last neighbour, as in the same paper.
SHARPNESS = 4.0
# scikit-learn's default for kernel="knn".
_PEER_NEIGHBORS = 7
# scikit-learn's default for kernel="rbf".
_PEER_GAMMA = 20.0
_AFFINITY = {"auto": "auto", "rbf": "rbf", "knn": "nearest_neighbors", "precomputed": "precomputed"}
# Scores can differ by as little as this and still decide a class, so no solve is rougher.
_ROUGHEST = 1e-6


def label_graph(cloud: Points, k: int = N_NEIGHBORS - 1) -> Graph:
    """The default graph for learning from labels, with the points' mass in its weights."""
    return with_mass(neighbor_graph(cloud, k, sharpness=SHARPNESS), cloud)


def points_and_graph(X: Data, k: int, metric: MetricLike, seed: int) -> tuple[Points, Graph]:
    """The points of rows, a ``Neighbors`` or a ``Graph``, and the graph for labels on them."""
    if isinstance(X, Graph):
        return Nodes.of_weights(X.adjacency, 1), X
    cloud = as_cloud(X, k, metric, seed)
    return cloud, label_graph(cloud, k)


class Propagator(ClassifierMixin, AffinityEstimator):
    """A subclass writes ``_propagate``. The shares at the points are kept as ``shares_``."""

    _saved: ClassVar[saved.Fields] = {
        "classes_": saved.Items("classes"),
        "shares_": saved.Numbers("points", "classes"),
        "weightless_shares_": saved.Maybe(saved.Numbers("weightless", "classes")),
        "transduction_": saved.Items("rows"),
        "confidence_": saved.Numbers("rows"),
        "n_iter_": saved.WHOLE,
    }

    n_iter_: int
    weightless_shares_: Array | None = None
    #: Whether labels that are exactly −1 and 1 are two classes.
    _signed = False

    def __init__(
        self,
        kernel: GraphKernel = "auto",
        *,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        robust: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.robust = robust
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from rows, a ``Neighbors`` or a ``Graph``. Unknown is None, NaN, "" or −1.

        A weight of 3 acts like three copies of the row and its label.
        """
        with self._running():
            self._check_params()
            graph = with_mass(
                take_weighted(self, self._take_affinity, X, sample_weight), self.cloud_
            )
            self.classes_, counts = class_counts(self.cloud_, y, self._signed)
            self.n_iter_ = 1  # As in scikit-learn's checks, a fit with nothing to solve is a step.
            self.shares_ = self._propagate(graph, multiplicity(self.cloud_), counts)
            stranded = self._fill_stranded(graph, counts)
            self.weightless_shares_ = None
            if (weightless := weightless_rows(self.cloud_, X)) is not None:
                self.weightless_shares_ = self._shares_at(weightless, self.cloud_.query)
            shares = self.label_distributions_
            self.transduction_ = self.classes_[shares.argmax(axis=1)]
            self.confidence_ = self._confidence(shares, stranded[self.cloud_.inverse])
        return self

    def _fill_stranded(self, graph: Graph, counts: Array) -> Array:
        """Guess the shares of the points that no label reaches, and return which they are."""
        stranded = unreached(graph, counts.sum(axis=1) > 0) | ~self.shares_.any(axis=1)
        if stranded.any():
            self.shares_[stranded] = guessed(self.cloud_, counts, self.shares_, stranded)
            warn_stranded(self.cloud_, stranded)
        return np.asarray(stranded)

    def _confidence(self, distributions: Array, stranded: Array) -> Array:
        return confidence_of_guesses(margins(distributions), stranded)

    @property
    def label_distributions_(self) -> Array:
        """Each fitted row's share for each class."""
        return row_results(self.cloud_, self.shares_, self.weightless_shares_)

    def predict(self, X: Data) -> Array:
        """The class of each new row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Data) -> Array:
        """A weighted mean of the shares at the nearest fitted rows. They are not calibrated."""
        with self._running():
            self._check_new(X)
            return self._shares_at(X, self._near)

    def _shares_at(self, X: Data, find: Callable[[Data, int], tuple[Array, Array]]) -> Array:
        """``find`` gives the rows' k nearest points, and the distances."""
        affinity, k, gamma = self._graph_arguments()
        if affinity in ("auto", "precomputed") or not self.cloud_.has_distances:
            return np.asarray(self._mix(*find(X, N_MIXED)) @ self.shares_)
        # scikit-learn's kernels weigh a new row's neighbours as they weigh a fitted one's.
        near, distances = find(X, max(2, k))
        weights = self._kernel_weights(self.cloud_, X, near[:, :k], distances[:, :k], gamma)
        votes = weights @ (self.cloud_.mass[:, None] * self.shares_)
        fitted = self.shares_[near[:, 0]]
        totals = votes.sum(axis=1, keepdims=True)
        return settle(np.divide(votes, totals, fitted.copy(), where=totals > 0), fitted, distances)

    def _check_params(self) -> None:
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, strict=True)

    def _take_affinity(self, X: Data) -> Graph:
        return self._take_graph(X, *self._graph_arguments())

    def _kernel_weights(
        self, cloud: Points, X: Data, near: Array, distances: Array, gamma: float | None
    ) -> Data:
        """The weights from each new row to each point."""
        if callable(self.kernel):
            order = np.argsort(cloud.first)
            weights = as_weights(self.kernel(cloud.coordinates(order), cloud.new_coordinates(X)))
            return weights[np.argsort(order)].T
        if gamma is None:
            return mixture(near, np.isfinite(distances).astype(float), cloud.n_points)
        # Weights are relative to the nearest point's, so that a far row's do not all underflow.
        beyond = np.sqrt(np.maximum(cloud.distances_to(X) ** 2 - distances[:, :1] ** 2, 0))
        return Kernel("rbf", gamma).of_distances(beyond)

    def _propagate(self, graph: Graph, mass: Array, counts: Array) -> Array:
        """Each point's class shares, from the labelled mass at each; zeros where none arrive."""
        raise NotImplementedError

    def _solve(self, matrix: Sparse, rhs: Array, tol: float | None = None) -> Array:
        tol = tol or min(self.tol, _ROUGHEST)
        solution, steps = PositiveSystem(matrix).solve(rhs, tol, self.max_iter)
        self.n_iter_ = max(self.n_iter_, steps)
        return solution

    def _default_graph(self, cloud: Points, k: int) -> Graph:
        return neighbor_graph(cloud, k, sharpness=SHARPNESS)

    def _graph_arguments(self) -> tuple[Affinity, int, float | None]:
        kernel = self.kernel
        usual = _PEER_NEIGHBORS if kernel == "knn" else N_NEIGHBORS
        k = usual if self.n_neighbors is None else self.n_neighbors
        if callable(kernel):
            return (lambda rows: kernel(rows, rows)), k, None
        affinity = _AFFINITY[check_choice("kernel", kernel, _AFFINITY)]
        if affinity == "rbf" or (affinity == "auto" and self.gamma is not None):
            return "rbf", k, _PEER_GAMMA if self.gamma is None else self.gamma
        return affinity, k, None
