"""Classical multidimensional scaling: the Euclidean points that best explain a set of distances."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.base.embedding import Embedding
from beltrami.embedding.distance.principal import PrincipalMap, negative_share
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState


def lists_distances(cloud: Points, X: Data) -> bool:
    """Whether new rows come as a few distances each, which is too little for a global formula."""
    return not cloud.has_coordinates and sp.issparse(X) and X.nnz < np.prod(X.shape)


def all_distances(cloud: Points, landmarks: Array | None) -> Array:
    """The distances between all rows, for a fit that used them all."""
    if landmarks is not None and len(landmarks) < np.count_nonzero(cloud.mass):
        raise AttributeError("dissimilarity_matrix_ needs every pair. Fit with n_landmarks=None.")
    return cloud.between(cloud.inverse, cloud.inverse)


class ClassicalMDS(Embedding):
    """The leading eigenvectors of −½ H D² H, each times √λ, with H the centring matrix.

    This is the best Euclidean fit to the dot products that the distances D imply (Torgerson,
    1952). On rows under the Euclidean metric it is PCA, and is computed as that.

    Args:
        n_components: The map's dimensions. Those without a positive eigenvalue are zero.
        n_landmarks: The rows that distances are measured to. "auto" takes all of up to 2,000
            rows, and 1,000 of more; None takes all.
        metric_params: ``{"p": ...}`` for "minkowski", or keyword arguments for a function.

    Attributes:
        embedding_: (n, n_components) coordinates, in the units of the distances.
        eigenvalues_: The eigenvalue of each coordinate.
        negative_share_: The negative eigenvalues' share of Σ|λ|, among up to 1,000 rows. It is
            zero just when some Euclidean space holds the distances.
        dissimilarity_matrix_: (n, n) distances, when no landmarks were needed.

    Examples:
        >>> distances = [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
        >>> ClassicalMDS(1, metric="precomputed").fit_transform(distances).ravel().round(6)
        array([-2., -1.,  3.])
    """

    _saved: ClassVar[saved.Fields] = {
        "map_": saved.Part(PrincipalMap),
        "eigenvalues_": saved.Numbers("d"),
        "negative_share_": saved.NUMBER,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_landmarks: int | str | None = "auto",
        metric_params: dict[str, Any] | None = None,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.metric_params = metric_params
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Map the rows of ``X``. A row's ``sample_weight`` of 3 acts like three copies of it."""
        return self._fit(X, y, sample_weight)

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)

    def _take_input(self, X: Data) -> Points:
        return self._take(X, 1, with_params(self.metric, self.metric_params))

    def _embed(self, cloud: Points, y: Data) -> Array:
        self.map_, positions = PrincipalMap.fitted(
            cloud, None, self.n_components, self.n_landmarks, seed=self.seed_
        )
        self.eigenvalues_ = self.map_.values
        self.negative_share_ = negative_share(cloud, self.seed_)
        return positions

    @property
    def dissimilarity_matrix_(self) -> Array:
        with self._running():
            return all_distances(self.cloud_, self.map_.landmarks)

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        if lists_distances(self.cloud_, X):
            return super()._place(X, indices, distances)
        return self.map_(self.cloud_, X)
