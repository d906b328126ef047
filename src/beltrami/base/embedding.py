"""The base of the methods that give each row coordinates."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from beltrami.base.estimator import N_MIXED, Estimator
from beltrami.base.interpolation import mixture, settle, shepard_weights
from beltrami.graph.repair.stage import Sample, repair
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import from_tensor


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A method writes ``_embed``, and may write ``_check_params``, ``_n_search`` and ``_place``.

    Attributes:
        embedding_: (n, d) coordinates of the fitted rows.
        component_labels_: (n,) the piece of the graph that each row is in; 0 is the largest.
    """

    _saved: ClassVar[saved.Fields] = {
        "embedding_": saved.Numbers("rows", "d"),
        "component_labels_": saved.Integers("rows", below="points"),
        "piece_of_point_": saved.Integers("points", below="points"),
        "grain_": saved.Maybe(saved.NUMBER),
    }

    #: Set where ``_place`` by itself takes a fitted row to its fitted place, as a linear map does.
    _interpolates: ClassVar[bool] = False
    #: The type of the coordinates.
    _dtype: ClassVar[type] = np.float64

    piece_of_point_: Array
    #: A row this close to a point is a copy of it.
    grain_ = 0.0

    def fit(self, X: Data, y: Data = None) -> Self:
        """Map the rows of ``X``, which may also be a ``Neighbors``."""
        return self._fit(X, y)

    def _fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        with self._running():
            self._forget()
            self._check_params()
            # No name here holds the points, so that a method can free their long lists.
            positions: Array = np.asarray(
                self._embed(self._weighted_input(X, sample_weight), from_tensor(y)), self._dtype
            )
            self._check_finite(positions)
            cloud = self.cloud_
            if not hasattr(self, "piece_of_point_"):
                self.piece_of_point_ = np.zeros(cloud.n_points, np.int32)
            self.component_labels_ = self.piece_of_point_[cloud.inverse]
            self.embedding_ = positions[cloud.inverse]
        return self

    def _check_finite(self, positions: Array) -> None:
        if not np.isfinite(positions).all():
            raise ValueError(
                f"{type(self).__name__} did not reach finite coordinates. "
                "Try its default arguments, or more neighbours."
            )

    def _weighted_input(self, X: Data, sample_weight: Data) -> Points:
        cloud = self._take_input(X)
        if sample_weight is not None:
            cloud = self.cloud_ = cloud.weighted(sample_weight)
        return cloud

    def fit_transform(self, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return the coordinates."""
        return np.array(self.fit(X, y, **fit_params).embedding_)

    def transform(self, X: Data) -> Array:
        """Place new rows on the fitted map, which does not move.

        After a fit without rows, ``X`` holds distances or weights to the fitted ones.
        """
        with self._running():
            check_is_fitted(self)
            indices, distances = self._near(X, max(2, self._n_place()))
            distances[distances[:, 0] <= self.grain_, 0] = 0
            placed = self._place(X, indices, distances)
            fitted = self.embedding_[self.cloud_.first[indices[:, 0]]]
            if self._interpolates:
                return np.where(distances[:, :1] == 0, fitted, placed).astype(self._dtype)
            return settle(placed, fitted, distances).astype(self._dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [self._dtype.__name__]
        return tags

    @property
    def positions_(self) -> Array:
        """The coordinates of the points."""
        return np.asarray(self.embedding_[self.cloud_.first])

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def _take_input(self, X: Data) -> Points:
        """The points of ``X``. A method that reads its input another way writes this too."""
        return self._take(X, self._n_search())

    def _repair(self, cloud: Points, robust: bool) -> Sample:
        """Start the repair stage. If it pools near-copies, the points are ``sample.cloud``'s."""
        sample = repair(cloud, self.seed_, robust)
        self.cloud_, self.grain_ = sample.cloud, sample.grain
        return sample

    def _check_params(self) -> None:
        """Refuse bad arguments, before any work."""

    def _n_search(self) -> int:
        """How many neighbours to find at once. Asking the cloud for more costs a second search."""
        return 1

    def _embed(self, cloud: Points, y: Data) -> Array:
        """The coordinates of each point. ``y`` is as the caller gave it, with a value a row."""
        raise NotImplementedError

    def _n_place(self) -> int:
        """How many nearest points ``_place`` needs."""
        return N_MIXED

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        """Coordinates for new rows: by default, amid their neighbours in the nearest's piece."""
        weights = shepard_weights(self._within_piece(indices, distances))
        return np.asarray(mixture(indices, weights, self.cloud_.n_points) @ self.positions_)

    def _within_piece(self, indices: Array, distances: Array) -> Array:
        """The distances, infinite to neighbours outside the nearest one's piece."""
        pieces = self.piece_of_point_[indices]
        return np.where(pieces == pieces[:, :1], distances, np.inf)
