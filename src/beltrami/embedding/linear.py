"""PCA, ICA and Fisher's discriminant: scikit-learn's axes, kept as arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import null_space
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from beltrami.base.embedding import Embedding
from beltrami.base.novelty import warn_if_far
from beltrami.base.targets import read_labels
from beltrami.embedding.subspace_novelty import SAMPLE, Subspace, projected
from beltrami.graph.graph import Graph
from beltrami.neighbors.input.annotated import AnnotatedFeatures
from beltrami.neighbors.input.checks import as_matrix, check_finite, check_measurable, rows_per_tile
from beltrami.neighbors.input.intake import better_dense
from beltrami.neighbors.metrics import change_rows, rule_of
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.neighbors.storage import SavedPoints
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads
from beltrami.solvers.gram import moments, scatter_projection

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
        keep_rows: Whether the model, and its file, hold the fitted rows and their map.
            ``novelty`` then measures to the nearest rows, and otherwise from a summary.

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
        "embedding_": saved.Maybe(saved.Numbers("rows", "d")),
        "components_": saved.Numbers("d", "width"),
        "mean_": saved.Numbers("width"),
        "subspace_": saved.Maybe(saved.Part(Subspace)),
        "rows_metric_": saved.Maybe(saved.TEXT),
        "annotated_": saved.Maybe(saved.Part(AnnotatedFeatures)),
    }

    _interpolates = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "pca",
        keep_rows: bool = False,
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
        if self.keep_rows:
            return super().fit(X, y)
        with self._running():
            self._forget()
            self._check_params()
            take, n = self._rows_of(X)
            self._find_axes(take, n, take(np.arange(1)).shape[1], y)
            self.embedding_ = self._project(lambda a, b: take(np.arange(a, b)), n)
            self.component_labels_ = np.zeros(n, np.int32)
            rows = sample(n, SAMPLE, as_seed(self.random_state))
            tiles = [take(rows[a : a + self._tile]) for a in range(0, len(rows), self._tile)]
            self.subspace_ = Subspace.of(tiles, n, self.mean_, self.components_)
        return self

    def transform(self, X: Data) -> Array:
        """Project new rows."""
        check_is_fitted(self)
        if hasattr(self, "cloud_"):
            return super().transform(X)
        with threads(self.n_jobs):
            tiles, n = self._new_rows(X)
            if hasattr(self, "subspace_"):
                warn_if_far(self._novelty(tiles, n))
            return self._project(tiles, n)

    def novelty(self, X: Data) -> Array:
        """How far each row lies from the fitted data, along the axes or off them.

        Above 1 means outside the data: about 2% of fresh rows from the same source score that.
        With ``keep_rows`` it is the distance from the nearest rows, which also sees gaps.
        """
        check_is_fitted(self)
        if hasattr(self, "cloud_"):
            return super().novelty(X)
        if not hasattr(self, "subspace_"):
            raise ValueError("This model's file holds nothing to measure novelty by. Fit it again.")
        with threads(self.n_jobs):
            return self._novelty(*self._new_rows(X))

    def _to_save(self) -> dict[str, Any]:
        """Without the map of the fitted rows, which would give them back, in part or whole."""
        private = ("embedding_", "component_labels_") if hasattr(self, "subspace_") else ()
        return {key: value for key, value in super()._to_save().items() if key not in private}

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @property
    def _annotated(self) -> AnnotatedFeatures | None:
        return self.cloud_.annotated if hasattr(self, "cloud_") else vars(self).get("annotated_")

    @property
    def _tile(self) -> int:
        return max(64, rows_per_tile(len(self.mean_)))

    def _rows_of(self, X: Data) -> tuple[Callable[[Array], Data], int]:
        """A function from row numbers to those rows, and how many there are."""
        if isinstance(X, Neighbors | Graph):
            cloud = self._take(X, 1)
            del self.cloud_
            self.annotated_ = cloud.annotated
            if not callable(cloud.metric):
                self.rows_metric_ = cloud.metric
            return lambda rows: cloud.coordinates(cloud.inverse[rows]), cloud.n_rows
        X, self.annotated_ = AnnotatedFeatures.take(X, self.metric)
        matrix = _checked(X)
        check_measurable(matrix)
        if matrix.shape[0] < 2:
            raise ValueError("The data has only 1 sample. Axes need at least two rows.")
        validate_data(self, X if hasattr(X, "columns") else matrix, skip_check_array=True)
        return lambda rows: matrix[rows], matrix.shape[0]

    def _new_rows(self, X: Data) -> tuple[Callable[[int, int], Data], int]:
        """A function that gives a range of new rows in the form that was fitted, and how many."""
        X = self._check_new(X)
        matrix, rule = _checked(X), rule_of(getattr(self, "rows_metric_", self.metric))
        if (width := change_rows(rule, matrix[:1], 0).shape[1]) != len(self.mean_):
            raise ValueError(
                f"X has {width} features, but LinearMap is expecting {len(self.mean_)} features "
                "as input."
            )
        return lambda a, b: change_rows(rule, matrix[a:b], a), matrix.shape[0]

    def _novelty(self, tiles: Callable[[int, int], Data], n: int) -> Array:
        def score(start: int, stop: int) -> Array:
            return self.subspace_.novelty(tiles(start, stop), self.mean_)

        return np.concatenate(run_tiles(score, n, self._tile))

    def _check_params(self) -> None:
        check_choice("method", self.method, ("pca", "ica", "lda"))
        if self.n_components is not None:
            check_count("n_components", self.n_components)

    def _embed(self, cloud: Points, y: Data) -> Array:
        width = cloud.coordinates(np.arange(1)).shape[1]
        self._find_axes(lambda rows: cloud.coordinates(cloud.inverse[rows]), cloud.n_rows, width, y)
        return self._project(lambda a, b: cloud.coordinates(np.arange(a, b)), cloud.n_points)

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        cloud, matrix = self.cloud_, as_matrix(self.cloud_.new_rows(X))
        return self._project(lambda a, b: cloud.new_coordinates(matrix[a:b]), len(indices))

    def _find_axes(self, take: Any, n: int, width: int, y: Data) -> None:
        seed = as_seed(self.random_state)
        codes = read_labels(y, n)[1] if self.method == "lda" else np.zeros(n, int)
        rows = np.flatnonzero(codes >= 0)
        sparse = sp.issparse(take(rows[:1]))
        if self.method == "pca" and not sparse and width <= min(n - 1, _NARROW):
            d = _dimensions(self.n_components, width, f"{width:,} columns")
            self.mean_, self.components_ = _principal_of_narrow(take, n, d)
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

    def _project(self, tiles: Callable[[int, int], Data], n: int) -> Array:
        def project(start: int, stop: int) -> Array:
            return projected(tiles(start, stop), self.mean_, self.components_)

        return np.vstack(run_tiles(project, n, self._tile))


def _checked(X: Data) -> Data:
    matrix = as_matrix(X)
    check_finite(matrix)
    return matrix.toarray() if sp.issparse(matrix) and better_dense(matrix) else matrix


def _dimensions(asked: int | None, most: int, source: str) -> int:
    if (asked or 1) > most:
        raise ValueError(f"{source} give at most {most} dimensions, not {asked}. Ask for fewer.")
    return asked or min(2, most)


def _principal(X: Data, d: int, seed: int) -> Array:
    from sklearn.decomposition import PCA

    X = X.toarray() if sp.issparse(X) and d >= min(X.shape) else X
    return np.asarray(PCA(d, random_state=seed).fit(X).components_)


def _principal_of_narrow(take: Any, n: int, d: int) -> tuple[Array, Array]:
    """The mean and scikit-learn's axes, on all threads and without holding the rows at once."""
    mean, scatter = moments(take, np.ones(n), _TILE)
    if not scatter.any():
        raise ValueError("All rows are equal, so they have no shape.")
    axes, rest = np.empty((0, len(mean))), np.eye(len(mean))
    while len(axes) < d and scatter.any():
        found = scatter_projection(mean, scatter, d - len(axes), solver="dense")
        axes = np.vstack([axes, (rest @ found.axes[:, found.values > 0]).T])
        if len(axes) < d:  # Squares lose a spread a million times smaller: measure it on its own.
            rest = null_space(axes)
            scatter = moments(partial(_across, take, mean, rest), np.ones(n), _TILE)[1]
    axes = np.vstack([axes, rest.T[: d - len(axes)]])
    return mean, np.ascontiguousarray(svd_flip(None, axes, u_based_decision=False)[1])


def _across(take: Any, mean: Array, basis: Array, rows: Array) -> Array:
    return np.asarray((take(rows) - mean) @ basis)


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
