"""PCA, ICA and Fisher's discriminant: scikit-learn's axes, kept as arrays."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from beltrami.base.embedding import Embedding
from beltrami.base.targets import read_labels
from beltrami.neighbors.input.checks import as_matrix, check_finite, rows_per_tile
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.neighbors.storage import SavedPoints
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.gram import moments, scatter_projection

# Past this many cells, PCA sums a covariance in tiles, on all threads and with no copy.
_MANY = 2**20
# With more columns than this, a randomised solver is quicker than the covariance.
_NARROW = 1100
# Other axes come from at most this many cells, half a gigabyte, which covers all of MNIST.
_CELLS = 2**26
# However wide the rows, this many are needed to steady the axes.
_LEAST_ROWS = 2000
# The discriminant of sparse or wide rows works on at most this many principal components.
_REDUCED = 200
# Rows in a tile of the covariance: enough for BLAS to run at full speed.
_TILE = 2048


class LinearMap(Embedding):
    """The map x ↦ (x − mean) Aᵀ whose axes A are principal, independent or discriminant.

    Args:
        n_components: The number of axes. By default 2, or 1 where the data allows no more.
        method: ``pca`` keeps the most variance, ``ica`` turns the whitened principal axes until
            they are independent, and ``lda`` best separates the classes ``y``.
        keep_rows: Whether to keep and search the fitted rows, which only ``novelty`` needs.

    Attributes:
        mean_: The centre of the rows.
        components_: (d, columns) the axes.

    Examples:
        >>> LinearMap(1).fit_transform([[0, 0], [3, 4], [6, 8]]).ravel().round(9) + 0
        array([-5.,  0.,  5.])
    """

    _saved: ClassVar[saved.Fields] = {
        "cloud_": saved.Maybe(SavedPoints()),
        "seed_": saved.Maybe(saved.WHOLE),
        "n_features_in_": saved.Maybe(saved.WHOLE),
        "component_labels_": saved.Maybe(saved.Integers("rows", below="points")),
        "piece_of_point_": saved.Maybe(saved.Integers("points", below="points")),
        "components_": saved.Numbers("d", "width"),
        "mean_": saved.Numbers("width"),
    }

    _interpolates = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "pca",
        keep_rows: bool = True,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.keep_rows = keep_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    metric = "euclidean"

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the axes of rows, or of the rows in a ``Neighbors`` as its metric compares them."""
        if self.keep_rows or isinstance(X, Neighbors):
            return super().fit(X, y)
        with self._running():
            self._forget()
            self._check_params()
            matrix = as_matrix(X)
            check_finite(matrix)
            self._find_axes(lambda rows: matrix[rows], matrix.shape[0], matrix.shape[1], y)
            self.embedding_ = self._project(lambda a, b: matrix[a:b], matrix.shape[0])
        return self

    def transform(self, X: Data) -> Array:
        """Project new rows."""
        check_is_fitted(self)
        if hasattr(self, "cloud_"):
            return super().transform(X)
        with self._running():
            matrix = as_matrix(X)
            check_finite(matrix)
            if matrix.shape[1] != len(self.mean_):
                raise ValueError(
                    f"X has {matrix.shape[1]} features, but LinearMap is expecting "
                    f"{len(self.mean_)} features as input."
                )
            return self._project(lambda a, b: matrix[a:b], matrix.shape[0])

    def _check_params(self) -> None:
        check_choice("method", self.method, ("pca", "ica", "lda"))
        if self.n_components is not None:
            check_count("n_components", self.n_components)

    def _embed(self, cloud: Points, y: Data) -> Array:
        width = cloud.coordinates(np.arange(1)).shape[1]
        self._find_axes(lambda rows: cloud.coordinates(cloud.inverse[rows]), cloud.n_rows, width, y)
        return self._project(lambda a, b: cloud.coordinates(np.arange(a, b)), cloud.n_points)

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        cloud, matrix = self.cloud_, as_matrix(X)
        return self._project(lambda a, b: cloud.new_coordinates(matrix[a:b]), len(indices))

    def _find_axes(self, take: Any, n: int, width: int, y: Data) -> None:
        seed = as_seed(self.random_state)
        codes = read_labels(y, n)[1] if self.method == "lda" else np.zeros(n, int)
        rows = np.flatnonzero(codes >= 0)
        sparse = sp.issparse(take(rows[:1]))
        if self.method == "pca" and not sparse and n * width > _MANY and width <= min(n, _NARROW):
            d = _dimensions(self.n_components, min(width, n - 1), f"{width:,} columns")
            self.mean_, self.components_ = _principal_of_many(take, n, d)
            return
        size = len(rows) if sparse else max(_LEAST_ROWS, _CELLS // width)
        rows = rows[sample(len(rows), size, seed)]
        if len(rows) < 2:
            which = "labelled rows" if self.method == "lda" else "rows"
            raise ValueError(f"{self.method.upper()} needs at least 2 {which}, not {len(rows)}.")
        X = take(rows).astype(np.float64, copy=False)
        self.mean_ = np.asarray(X.mean(axis=0)).ravel()
        if not sp.issparse(X):
            X -= self.mean_
        unit = max(X.max(), -X.min())  # scikit-learn's tolerances suppose numbers near 1.
        if unit == 0:
            raise ValueError("All rows are equal, so they have no shape.")
        X /= unit
        if self.method == "lda":
            self.components_ = _discriminant(X, codes[rows], self.n_components, seed) / unit
            return
        most = min(width, len(rows) - 1)
        d = _dimensions(self.n_components, most, f"{len(rows):,} rows of {width:,} columns")
        axes = _principal(X, d, seed)
        self.components_ = axes if self.method == "pca" else _independent(X, axes, seed) / unit

    def _project(self, tiles: Any, n: int) -> Array:
        """Without BLAS, whose rounding would make a row's result depend on its batch."""

        def project(start: int, stop: int) -> Any:
            rows = tiles(start, stop)
            if sp.issparse(rows):
                return rows @ self.components_.T - self.components_ @ self.mean_
            return np.einsum(
                "ij,kj->ik", np.subtract(rows, self.mean_, order="C"), self.components_
            )

        return np.vstack(run_tiles(project, n, max(64, rows_per_tile(len(self.mean_)))))


def _dimensions(asked: int | None, most: int, source: str) -> int:
    if (asked or 1) > most:
        raise ValueError(f"{source} give at most {most} dimensions, not {asked}. Ask for fewer.")
    return asked or min(2, most)


def _principal(X: Data, d: int, seed: int) -> Array:
    from sklearn.decomposition import PCA

    X = X.toarray() if sp.issparse(X) and d >= min(X.shape) else X
    return np.asarray(PCA(d, random_state=seed).fit(X).components_)


def _principal_of_many(take: Any, n: int, d: int) -> tuple[Array, Array]:
    """The mean and scikit-learn's axes, on all threads and without holding the rows at once."""
    mean, scatter = moments(take, np.ones(n), _TILE)
    if not scatter.any():
        raise ValueError("All rows are equal, so they have no shape.")
    axes = scatter_projection(mean, scatter, d, solver="dense").axes.T
    return mean, np.ascontiguousarray(svd_flip(None, axes, u_based_decision=False)[1])


def _independent(X: Data, principal: Array, seed: int) -> Array:
    from sklearn.decomposition import FastICA

    scores = X @ principal.T
    spread = scores.std(axis=0)
    varying = int(np.sum(spread > 1e-7 * spread[0]))
    _dimensions(len(principal), varying, "The directions in which the rows vary")
    ica = FastICA(max_iter=1000, random_state=seed).fit(scores / spread)
    return np.asarray(ica.components_ / spread @ principal)


def _discriminant(X: Data, codes: Array, asked: int | None, seed: int) -> Array:
    """Fisher's axes. With few rows for their width, any classes can be told apart by noise, so
    the rows are first reduced to principal components."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    n_classes = len(np.unique(codes))
    freedom = len(codes) - n_classes
    if n_classes < 2 or freedom < 1:
        raise ValueError("LDA needs two classes or more, and a class with more than one row.")
    axes = None
    if sp.issparse(X) or X.shape[1] > freedom // 2:
        axes = _principal(X, min(X.shape[1], _REDUCED, max(n_classes - 1, freedom // 2)), seed)
        X = X @ axes.T
    scalings = LinearDiscriminantAnalysis().fit(X, codes).scalings_
    most = min(n_classes - 1, scalings.shape[1])
    found = scalings[:, : _dimensions(asked, most, f"{n_classes} classes in these columns")].T
    return np.asarray(found if axes is None else found @ axes)
