"""The neighbour search as a step of a pipeline."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from beltrami.base import novelty
from beltrami.base.estimator import Estimator
from beltrami.graph.graph import Graph
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count
from beltrami.runtime.seeds import RandomState, as_seed

_MODES = ("distance", "connectivity")
# The ``method`` of ``find_neighbors`` for each of scikit-learn's algorithms.
_METHODS = {"auto": "auto", "brute": "exact", "kd_tree": "tree", "ball_tree": "tree"}


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Turns rows into a sparse graph of their nearest fitted rows, like ``KNeighborsTransformer``.

    The graph is a ``csr_matrix`` whose rows have equal length and are stored nearest first. It is
    input for any estimator with ``metric="precomputed"``, and for ``scanpy.pp.neighbors``.

    Args:
        n_neighbors: The neighbours of each row. A fitted row is its own nearest, so under
            ``distance`` a row has one entry more.
        mode: ``distance`` stores the distances, zeros included, and ``connectivity`` ones.
        algorithm: ``auto`` is approximate on large, wide data. ``brute`` is always exact, and so
            are ``kd_tree`` and ``ball_tree``, which both use a KD-tree.
        leaf_size: Accepted for scikit-learn's sake, and not used.
        p: The power of the Minkowski metric.
        metric_params: ``{"p": ...}``, or keyword arguments for a function.

    Examples:
        >>> graph = NeighborsTransformer(n_neighbors=1).fit_transform([[0.0], [1.0], [3.0]])
        >>> graph.indices.tolist(), graph.data.tolist()
        ([0, 1, 1, 0, 2, 1], [0.0, 1.0, 0.0, 1.0, 0.0, 2.0])
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        mode: str = "distance",
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "euclidean",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data = None) -> Self:
        """Search the rows of ``X``, which may also be a ``Neighbors``."""
        with self._running():
            k = check_count("n_neighbors", self.n_neighbors)
            check_choice("mode", self.mode, _MODES)
            method = _METHODS[check_choice("algorithm", self.algorithm, _METHODS)]
            metric = with_params(self.metric, self.metric_params, self.p)
            if isinstance(X, Neighbors | Graph):
                self._take(X, k, metric)
            else:
                seed = as_seed(self.random_state)
                self._keep(X, Points.of(X, max(k, novelty.NEIGHBORS), metric, seed, method), seed)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> sp.csr_matrix:
        """The graph among the rows of ``X``. Each row lists itself first, before any copy of it."""
        self.fit(X)
        width, own = self._width, np.arange(self.n_samples_fit_, dtype=np.int32)
        distances, indices = self.kneighbors(None, max(1, width - 1))
        indices, distances = np.column_stack([own, indices]), np.pad(distances, ((0, 0), (1, 0)))
        return self._graph(distances[:, :width], indices[:, :width], self.mode)

    def transform(self, X: Data) -> sp.csr_matrix:
        """The graph from each row of ``X`` to its nearest fitted rows."""
        distances, indices = self.kneighbors(X, self._width)
        return self._graph(distances, indices, self.mode)

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to each row's nearest fitted rows, and their indices.

        Without ``X``, those of the fitted rows, each of which leaves itself out.
        """
        with self._running():
            check_is_fitted(self)
            k = check_count("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
            found = Neighbors(self.cloud_, min(k, self.n_samples_fit_ - 1))
            if X is None:
                indices, distances = found.indices, found.distances
            else:
                indices, distances = found.query(self._check_new(X), k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sp.csr_matrix:
        """``kneighbors`` as a graph."""
        distances, indices = self.kneighbors(X, n_neighbors)
        return self._graph(distances, indices, check_choice("mode", mode, _MODES))

    @property
    def n_samples_fit_(self) -> int:
        """The number of fitted rows."""
        return self.cloud_.n_rows

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    @property
    def _width(self) -> int:
        """The entries in a row of the graph."""
        return self.n_neighbors + (self.mode == "distance")

    def _graph(self, distances: Array, indices: Array, mode: str) -> sp.csr_matrix:
        known = indices >= 0  # A sparse matrix of distances may list too few.
        values = distances[known] if mode == "distance" else np.ones(known.sum())
        starts = np.concatenate([[0], np.cumsum(known.sum(axis=1))])
        return sp.csr_matrix((values, indices[known], starts), (len(indices), self.n_samples_fit_))
