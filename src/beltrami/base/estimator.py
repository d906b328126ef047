"""What every estimator does alike: take input, run on threads, and relate new rows to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from beltrami.base import novelty
from beltrami.base.interpolation import mixture, shepard_weights
from beltrami.graph.graph import Graph
from beltrami.neighbors.input.annotated import AnnotatedFeatures
from beltrami.neighbors.input.checks import as_matrix
from beltrami.neighbors.input.sources import unwrapped
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud
from beltrami.neighbors.points import Points
from beltrami.neighbors.storage import SavedPoints
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import is_missing, using
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads

#: Fitted points that a new row's value is interpolated from.
N_MIXED = 10


class Estimator(BaseEstimator):
    """The base of all estimators. They work on points, the distinct rows, kept in ``cloud_``.

    Every estimator has these arguments:

    - ``metric``: any that ``find_neighbors`` takes.
    - ``random_state``: the seed, 0 by default, so that the same call gives the same bits.
    - ``n_jobs``: the number of threads, all cores by default. It does not change the result.
    - ``backend`` and ``device``: where the heavy steps run.
    """

    _saved: ClassVar[saved.Fields] = {
        "cloud_": SavedPoints(),
        "seed_": saved.WHOLE,
        "n_features_in_": saved.WHOLE,
        "feature_names_in_": saved.Maybe(saved.Items("columns")),
    }

    metric: MetricLike
    random_state: RandomState
    n_jobs: int | None
    backend: str
    device: Any
    cloud_: Points
    feature_names_in_: Array

    def novelty(self, X: Data) -> Array:
        """Each row's distance from the fitted data, against the spacing that is usual there.

        Above 1 means outside the data: about 2% of fresh rows from the same source score that.
        """
        with self._running():
            X = self._check_new(X)
            return novelty.novelty_scores(self.cloud_, *self.cloud_.query(X, novelty.SEARCHED))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._takes_square()
        return tags

    def _to_save(self) -> dict[str, Any]:
        """The attributes that go into a model file. A ``torch.device`` goes by its name."""
        return {k: str(v) if k == "device" and v is not None else v for k, v in vars(self).items()}

    def _takes_square(self) -> bool:
        """Whether the input is a matrix between rows, which cross-validation cuts both ways."""
        return self.metric == "precomputed"

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Encloses each public method. A fit that fails halfway leaves the estimator unfitted."""
        before = vars(self).get("cloud_")
        # A model that was fitted on a GPU still places new rows on a machine without one.
        moved = before is not None and is_missing(self.backend, self.device)
        backend = using("cpu") if moved else using(self.backend, self.device)
        try:
            with threads(self.n_jobs), backend:
                yield
        except BaseException:
            if vars(self).get("cloud_") is not before or before is None:
                self._forget()
            raise

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _take(self, X: Data, k: int, metric: MetricLike | None = None) -> Points:
        """Check rows or a ``Neighbors``, and find at least ``k`` neighbours of each point."""
        if isinstance(X, Graph):
            raise ValueError(
                f"{type(self).__name__} needs distances, and a Graph has only weights. "
                "Pass the rows, or a Neighbors."
            )
        seed = as_seed(self.random_state)
        cloud = as_cloud(X, max(k, novelty.NEIGHBORS), metric or self.metric, seed)
        self._keep(X, cloud, seed)
        return cloud

    def _keep(self, X: Data, cloud: Points, seed: int) -> None:
        """Record what was fitted, and the columns that new rows must have."""
        with using(self.backend, self.device):  # A new fit does need the device that it names.
            self.cloud_, self.seed_ = cloud, seed
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if not isinstance(X, Neighbors | Graph):
            validate_data(self, X, skip_check_array=True)
        elif isinstance(X, Neighbors) and X.columns is not None:
            self.feature_names_in_ = X.columns
        self.n_features_in_ = cloud.n_columns

    @property
    def _annotated(self) -> AnnotatedFeatures | None:
        """How the fitted rows were taken from an AnnData, if they were."""
        return self.cloud_.annotated

    def _check_new(self, X: Data) -> Data:
        """New rows with the fitted columns: ``X`` itself, or the features of an AnnData."""
        check_is_fitted(self)
        if X is None or isinstance(X, Neighbors | Graph):
            raise ValueError(
                f"New data must be rows, not {type(X).__name__}. After a fit without rows, "
                "pass each new row's distances or weights to the fitted ones."
            )
        X = unwrapped(X if self._annotated is None else self._annotated.of_new(X))
        is_table = len(getattr(X, "shape", ())) == 2
        validate_data(self, X if is_table else as_matrix(X), reset=False, skip_check_array=True)
        return X

    def _near(self, X: Data, k: int = N_MIXED) -> tuple[Array, Array]:
        """Check new rows, find their ``k`` nearest points, and warn if any lie far outside."""
        X = self._check_new(X)
        indices, distances = self.cloud_.query(X, max(k, novelty.SEARCHED))
        novelty.warn_if_far(novelty.novelty_scores(self.cloud_, indices, distances))
        return indices[:, :k].copy(), distances[:, :k].copy()

    def _mix(self, indices: Array, distances: Array) -> Sparse:
        """Weights, summing to one, that carry values on the points to rows with these nearest."""
        return mixture(indices, shepard_weights(distances), self.cloud_.n_points)
