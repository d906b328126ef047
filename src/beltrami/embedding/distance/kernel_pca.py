"""Kernel PCA: principal components in the feature space of a kernel."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from beltrami.base.embedding import Embedding
from beltrami.base.peer_arguments import ignoring
from beltrami.embedding.distance.classical_mds import lists_distances
from beltrami.embedding.distance.preimage import Preimage
from beltrami.embedding.distance.principal import PrincipalMap
from beltrami.graph.kernels import KERNELS, Kernel, KernelLike, dense
from beltrami.neighbors.input.checks import as_matrix, check_square, check_symmetric
from beltrami.neighbors.input.pairwise import check_not_distances
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState

# A negative eigenvalue or an asymmetry above this share of the largest is no rounding error.
_ROUNDING = 1e-5


class KernelPCA(Embedding):
    """The leading eigenvectors of H K H, each times √λ: K is the kernel, H the centring matrix.

    Schölkopf, Smola and Müller, 1998. The linear kernel gives PCA, or under another ``metric``
    classical MDS.

    Args:
        n_components: The map's dimensions; None keeps all with a positive eigenvalue.
        kernel: "linear", "rbf", "laplacian", "poly", "sigmoid", "cosine", "precomputed", or a
            function of two rows.
        gamma: The kernel's scale. By default "rbf" and "laplacian" fall to 1/e at the median
            distance between rows, and the others take 1 / columns.
        degree: The power of "poly".
        coef0: The constant in "poly" and "sigmoid".
        kernel_params: Keyword arguments for a function.
        alpha: The ridge penalty of ``inverse_transform``; by default small against the kernel.
        fit_inverse_transform: Learn ``inverse_transform``.
        remove_zero_eig: Drop the coordinates whose eigenvalue is zero.
        n_landmarks: The rows of Nyström's approximation. "auto" is exact for up to 2,000 rows,
            and takes 500 of more; None is always exact.
        eigen_solver: "auto", "dense" or "arpack".

    Attributes:
        embedding_: (n, d) coordinates.
        eigenvalues_: The sum of squares of each coordinate.
        eigenvectors_: The coordinates, each scaled to unit length.
        gamma_: The scale used.

    Examples:
        >>> KernelPCA().fit_transform([[0, 0], [0.6, 0.8], [3, 4]]).ravel().round(6)
        array([-2., -1.,  3.])
    """

    _saved: ClassVar[saved.Fields] = {
        "map_": saved.Part(PrincipalMap),
        "eigenvalues_": saved.Numbers("d"),
        "gamma_": saved.NUMBER,
        "preimage_": saved.Maybe(saved.Part(Preimage)),
    }

    @ignoring("tol", "max_iter", "iterated_power", "copy_X")
    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: KernelLike = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float | None = None,
        fit_inverse_transform: bool = False,
        remove_zero_eig: bool = False,
        n_landmarks: int | str | None = "auto",
        eigen_solver: str = "auto",
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.remove_zero_eig = remove_zero_eig
        self.n_landmarks = n_landmarks
        self.eigen_solver = eigen_solver
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise |= self.kernel == "precomputed"
        return tags

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Map the rows of ``X``. A row's ``sample_weight`` of 3 acts like three copies of it."""
        return self._fit(X, y, sample_weight)

    def _check_params(self) -> None:
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, (*KERNELS, "precomputed"))
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        if self.alpha is not None:
            check_number("alpha", self.alpha)
        if self.kernel == "precomputed" and self.fit_inverse_transform:
            raise ValueError(
                "Cannot fit_inverse_transform with a precomputed kernel: it has no rows."
            )
        if self.metric != "euclidean" and (
            self.kernel == "precomputed" or self.fit_inverse_transform
        ):
            raise ValueError("A precomputed kernel and fit_inverse_transform take no other metric.")

    def _embed(self, cloud: Points, y: Data) -> Array:
        kernel = self._kernel(cloud)
        self.gamma_ = kernel.gamma if kernel else self.gamma or 1 / cloud.n_columns
        self.map_, positions = PrincipalMap.fitted(
            cloud, kernel, self.n_components, self.n_landmarks, self.eigen_solver, self.seed_
        )
        values = self.map_.values
        positive = int((values > 0).sum())
        if self.n_components is None or self.remove_zero_eig:
            self.map_, positions = self.map_.leading(positive), positions[:, :positive]
        elif values.min() < -_ROUNDING * values.max():
            raise ValueError(
                f"There are significant negative eigenvalues, and only {positive} positive ones: "
                "the kernel is no dot product. Ask for fewer components, or change the kernel."
            )
        self.eigenvalues_ = np.maximum(self.map_.values, 0)
        if self.fit_inverse_transform:
            arguments = self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params
            self.preimage_ = Preimage.of(
                cloud, positions, arguments, self.alpha, self.n_landmarks, self.seed_
            )
        return positions

    def _kernel(self, cloud: Points) -> Kernel | None:
        """None for the linear kernel, which distances give without losing digits to the origin."""
        if self.kernel == "precomputed":
            _check_kernel_matrix(cloud)
            return Kernel("precomputed")
        if self.kernel == "linear":
            return None
        return Kernel.of(
            cloud, self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params, self.seed_
        )

    @property
    def eigenvectors_(self) -> Array:
        values = self.eigenvalues_
        return np.asarray(self.embedding_ / np.sqrt(np.where(values > 0, values, 1)))

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        if lists_distances(self.cloud_, X):
            return super()._place(X, indices, distances)
        return self.map_(self.cloud_, X)

    def inverse_transform(self, X: Data) -> Array:
        """Rows that would map near the coordinates ``X``, by kernel ridge regression."""
        check_is_fitted(self)
        if not hasattr(self, "preimage_"):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        with self._running():
            return self.preimage_(as_matrix(X))


def _check_kernel_matrix(cloud: Points) -> None:
    check_square(np.broadcast_to(0, (cloud.n_rows, cloud.n_columns)), "kernel values")
    points = np.arange(0, cloud.n_points, 1 + cloud.n_points // 1000)
    rows = cloud.first[points]
    values = dense(cloud.coordinates(points)[:, rows])
    check_symmetric(values, "kernel values", _ROUNDING, np.abs(values).max(), rows)
    check_not_distances(values, "kernel values")
