"""k-means on the sphere: directions, or places on the globe."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from beltrami.base.estimator import Estimator
from beltrami.base.null import Provenance
from beltrami.clustering.assignment import check_cluster_count
from beltrami.clustering.count import find_clusters
from beltrami.clustering.kmeans import Partition, kmeans, ranks_by_size
from beltrami.clustering.terrain import Terrain
from beltrami.graph.kernels import map_queries
from beltrami.neighbors.points import Points
from beltrami.neighbors.weightless import without_weightless
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState

#: The Earth's mean radius: haversine distances times this are kilometres.
EARTH_RADIUS_KM = 6371.0088


class SphericalKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """Clusters of directions, or of places on the globe, with centres on the sphere.

    It minimises Σ wᵢ (1 − cos θᵢ), where θᵢ is the angle from row i to its centre, so a centre is
    the direction of its rows' weighted sum. Dhillon and Modha, 2001.

    Args:
        n_clusters: The number of clusters, or ``auto`` to count them as ``ClusterTree`` does.
        metric: ``cosine`` for directions; ``haversine`` for [latitude, longitude] in radians.
        n_init: Runs from different seeds, of which the best is kept.
        max_iter: The most steps in a run.
        tol: A run ends when a step lowers the objective by less than this share.

    Attributes:
        labels_: Each row's cluster. They are numbered by weight, the heaviest first.
        cluster_centers_: Unit vectors, or [latitude, longitude] in radians.
        distances_: From each row to its centre, in the metric.
        inertia_: The objective.
        clarity_: The mean of 1 − a/b, with a and b the angles to the two nearest centres.
        n_clusters_: The number of clusters. From ``auto``, 1 means none.
        verdict_: After ``auto``, the kind of clusters that were counted, as in ``ClusterTree``.
        n_iter_: The steps of the last run.

    Examples:
        >>> places = np.radians([[-17.0, 179.0], [-17.0, -177.0], [48.0, 2.0]])
        >>> model = SphericalKMeans(2, metric="haversine").fit(places)
        >>> model.labels_.tolist(), np.degrees(model.cluster_centers_[0]).round().tolist()
        ([0, 0, 1], [-17.0, -179.0])
    """

    _saved: ClassVar[saved.Fields] = {
        "directions_": saved.Numbers("clusters", "width"),
        "labels_": saved.Integers("rows", below="clusters"),
        "distances_": saved.Numbers("rows"),
        "n_clusters_": saved.WHOLE,
        "n_iter_": saved.WHOLE,
        "inertia_": saved.NUMBER,
        "clarity_": saved.NUMBER,
        "verdict_": saved.Maybe(saved.TEXT),
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        metric: str = "cosine",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster rows, or those of a ``Neighbors``. A weight of 2 counts a row twice."""
        with self._running():
            self._check_params()
            if getattr(X, "shape", ())[1:] == (1,) and not np.iscomplexobj(X):
                raise ValueError("Rows with n_features=1 have no direction. Give more columns.")
            cloud = self.cloud_ = self._take(X, 1).weighted(sample_weight)
            rows, weights = _weighted_points(cloud)
            if self.n_clusters != "auto":
                check_cluster_count(int(self.n_clusters), len(weights))
            k = min(self._count(cloud), len(weights))
            found = self._partition(rows, weights, k)
            self.directions_ = found.centres[np.argsort(ranks_by_size(found.labels, weights, k))]
            nearest = map_queries(cloud, None, self._two_nearest)
            self.labels_ = nearest[cloud.inverse, 0].astype(np.int64)
            self.distances_ = cloud.rule.finish(nearest[cloud.inverse, 1])
            self.inertia_ = float(cloud.mass @ nearest[:, 1] / 2)
            self.clarity_ = _clarity(nearest[:, 1:], cloud.mass)
            self.n_clusters_, self.n_iter_ = k, found.steps
        return self

    @property
    def cluster_centers_(self) -> Array:
        if self.metric != "haversine":
            return self.directions_
        x, y, z = self.directions_.T
        return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def predict(self, X: Data) -> Array:
        """Each row's nearest centre."""
        with self._running():
            return map_queries(self._checked(X), X, self._two_nearest)[:, 0].astype(np.int64)

    def transform(self, X: Data) -> Array:
        """The distance from each row to each centre, in the metric."""
        with self._running():
            cloud = self._checked(X)
            return cloud.rule.finish(map_queries(cloud, X, self._chords))

    def _check_params(self) -> None:
        check_choice("metric", self.metric, ("cosine", "haversine"))
        if self.n_clusters != "auto":
            check_count('n_clusters, unless it is "auto",', self.n_clusters)
        check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)

    def _checked(self, X: Data) -> Points:
        self._near(X, 1)
        return self.cloud_

    def _chords(self, rows: Data) -> Array:
        return _squared_chords(rows, self.directions_)

    def _two_nearest(self, rows: Data) -> Array:
        """The nearest centre, and the squared chords to it and to the next."""
        chords = self._chords(rows)
        return np.column_stack([chords.argmin(axis=1), _two_least(chords)])

    def _partition(self, rows: Data, weights: Array, k: int) -> Partition:
        return kmeans(
            rows,
            weights,
            k,
            self.seed_,
            n_init=self.n_init,
            spherical=True,
            max_iter=self.max_iter,
            tol=self.tol,
        )

    def _count(self, cloud: Points) -> int:
        """The number of clusters. Sets ``verdict_`` if they are counted."""
        self.__dict__.pop("verdict_", None)
        if self.n_clusters != "auto":
            return int(self.n_clusters)
        terrain = Terrain.of(without_weightless(cloud, self.seed_), self.seed_)
        found = find_clusters(terrain, Provenance())
        self.verdict_ = found.verdict
        return found.count


def _weighted_points(cloud: Points) -> tuple[Data, Array]:
    """The points that have weight, in an order that does not depend on the caller's."""
    rows, weights = cloud.coordinates(), cloud.mass
    order = np.argsort(rows @ np.random.default_rng(0).standard_normal(rows.shape[1]))
    order = order[weights[order] > 0]
    return rows[order], weights[order]


def _squared_chords(rows: Data, centres: Array) -> Array:
    if isinstance(rows, np.ndarray) and rows.shape[1] <= 3:  # Exact down to millimetres.
        return np.asarray(
            sum((x[:, None] - c) ** 2 for x, c in zip(rows.T, centres.T, strict=True))
        )
    return np.asarray(np.maximum(2 - 2 * (rows @ centres.T), 0))


def _two_least(chords: Array) -> Array:
    return np.partition(chords, 1, axis=1)[:, :2] if chords.shape[1] > 1 else chords[:, [0, 0]]


def _clarity(two_least: Array, weights: Array) -> float:
    own, other = np.arcsin(np.minimum(np.sqrt(two_least) / 2, 1)).T
    ratios = np.divide(own, other, out=np.ones(len(own)), where=other > 0)
    return float(1 - np.average(ratios, weights=weights))
