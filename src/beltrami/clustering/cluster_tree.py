"""One nested hierarchy of clusters, from a few broad groups to many fine ones."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from beltrami.base.estimator import N_MIXED, Estimator
from beltrami.base.null import Provenance
from beltrami.base.weighting import take_weighted, weightless_rows
from beltrami.clustering.assignment import check_cluster_count
from beltrami.clustering.count import Grouping, clarity, find_clusters, judged
from beltrami.clustering.division import divide
from beltrami.clustering.hierarchy import Hierarchy, halved
from beltrami.clustering.kmeans import ranks_by_size
from beltrami.clustering.membership import extended, membership, noise_points, voted
from beltrami.clustering.terrain import NEIGHBORS, Terrain
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState


class ClusterTree(ClusterMixin, Estimator):
    """Nested clusters of any shape, with the best-supported level and a verdict on it.

    Communities of the neighbour graph are joined until gaps part them all, and divided again where
    the density has several peaks. Rows without gaps are divided into compact segments, if those
    beat data without structure. The other levels join and divide these clusters.

    Args:
        n_clusters: How many, or ``auto`` to count them. There may be none. The tree is built
            around this level, which can make it better than the same ``cut`` of another tree.
        n_neighbors: The neighbours of each row; 15 by default, and fewer among few rows.
        background: Give −1 to rows that lie far outside the dense part of their cluster, and
            to sparse noise that lies all around the clusters.

    Attributes:
        labels_: Each row's cluster. They are numbered by mass, the heaviest first.
        n_clusters_: How many there are. From ``auto``, 1 means none.
        verdict_: ``clear`` for gaps or valleys between the clusters; ``weak`` for useful divisions
            of a continuum; ``column`` if they restate the values of one column; ``path`` if the
            rows follow each other along a path; ``repeats`` if they are repeated measurements of
            things without clusters; or ``none``.
        column_: Under the verdict ``column``, that column's position. Otherwise None.
        clarity_: The verdict as a number: from 0.5 to 1 if clear, and from 0.2 if weak.
        probabilities_: How firmly each row belongs to its cluster, from 0 to 1. Background has 0.
        levels_: Nested labels, from 2 clusters to many. ``labels_`` is one, if there are clusters.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> tree = ClusterTree().fit(make_moons(400, noise=0.05, random_state=0)[0])
        >>> tree.n_clusters_, tree.verdict_, len(set(tree.cut(7)))
        (2, 'clear', 7)
    """

    _saved: ClassVar[saved.Fields] = {
        "n_clusters_": saved.Size("clusters"),
        "labels_": saved.Integers("rows"),
        "verdict_": saved.TEXT,
        "column_": saved.Value(int, type(None)),
        "clarity_": saved.NUMBER,
        "probabilities_": saved.Numbers("rows"),
        "hierarchy_": saved.Part(Hierarchy),
        "limits_": saved.Numbers("points"),
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        n_neighbors: int | None = None,
        background: bool = False,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.background = background
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        provenance: Provenance | None = None,
    ) -> Self:
        """Cluster rows, or those of a ``Neighbors``. A weight of 3 acts like three copies.

        ``provenance`` is what a table's preparation knows of the columns; the commands pass it.
        """
        with self._running():
            self._check_params()
            k = self.n_neighbors or NEIGHBORS
            take_weighted(self, lambda rows: self._take(rows, k), X, sample_weight)
            cloud = self.cloud_
            terrain = Terrain.of(cloud, self.seed_, self.n_neighbors)
            found, is_noise = self._grow(terrain, provenance or Provenance())
            self.n_clusters_, self.verdict_, self.column_ = found.count, found.verdict, found.column
            self.clarity_ = clarity(terrain, found)
            firmness, outside, self.limits_ = membership(terrain, found.labels, is_noise)
            left_out = outside & bool(self.background)
            self.probabilities_ = np.where(left_out, 0.0, firmness)[cloud.inverse]
            self.labels_ = self._on_rows(found.labels, left_out[cloud.inverse])
            if (weightless := weightless_rows(cloud, X)) is not None:
                self._place(np.flatnonzero(cloud.row_mass == 0), *cloud.query(weightless, N_MIXED))
        return self

    def predict(self, X: Data) -> Array:
        """Each new row's cluster, by a weighted vote of the nearest fitted rows."""
        with self._running():
            return self._voted(*self._near(X))

    def cut(self, n_clusters: int) -> Array:
        """Each row's cluster among ``n_clusters``. Every cut refines those with fewer."""
        check_is_fitted(self)
        count = check_count("n_clusters", n_clusters)
        kept = self.labels_[self.cloud_.first] >= 0
        check_cluster_count(count, int(kept.sum()))
        if count == self.n_clusters_:
            return self.labels_.copy()
        labels = self.hierarchy_.cut_among(kept, count)
        if labels.max() + 1 < count:
            with self._running():
                rows = Terrain.of(self.cloud_, self.seed_).coordinates
                labels[kept] = halved(rows[kept], labels[kept], count)
        return self._on_rows(labels, self.labels_ < 0)

    @property
    def levels_(self) -> list[Array]:
        check_is_fitted(self)
        leaves = np.unique(self.hierarchy_.leaf_of_point[self.labels_[self.cloud_.first] >= 0])
        doublings = 2 ** np.arange(1, len(leaves).bit_length())
        return [self.cut(count) for count in sorted({*doublings.tolist(), self.n_clusters_} - {1})]

    def _check_params(self) -> None:
        if self.n_clusters != "auto":
            check_count('n_clusters, unless it is "auto",', self.n_clusters)
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)
        if not isinstance(self.background, bool | np.bool_):
            raise ValueError(f"background must be True or False, not {self.background!r}.")

    def _grow(self, terrain: Terrain, provenance: Provenance) -> tuple[Grouping, Array]:
        """Build ``hierarchy_`` around the clusters that are wanted. Returns them, and the noise."""
        found, is_noise = find_clusters(terrain, provenance), np.zeros(len(terrain.mass), bool)
        if self.background:
            is_noise = noise_points(terrain, found.labels)
        if is_noise.any():
            # Noise can tie clusters together, so they are sought again without it.
            rest = np.flatnonzero(~is_noise)
            cloud = terrain.cloud.subset(rest, self.n_neighbors or NEIGHBORS, self.seed_)
            clean = Terrain.of(cloud, self.seed_, self.n_neighbors)
            found, compact = self._wanted(clean, find_clusters(clean, provenance))
            labels = extended(terrain.cloud, rest, found.labels[cloud.inverse])
            found = Grouping(labels, found.verdict, found.column)
        else:
            found, compact = self._wanted(terrain, found)
        self.hierarchy_ = Hierarchy.around(terrain, found.labels, compact)
        return found, is_noise

    def _wanted(self, terrain: Terrain, found: Grouping) -> tuple[Grouping, bool]:
        """The clusters that were ``found``, or as many as are given, and if they are compact."""
        # Another division into as many clear clusters would only share out their background anew.
        is_found = self.background and (found.count, found.verdict) == (self.n_clusters, "clear")
        if self.n_clusters == "auto" or is_found:
            return found, found.verdict != "clear" and terrain.is_solid
        count = int(self.n_clusters)
        check_cluster_count(count, len(terrain.mass))
        division = divide(terrain, found, count)
        if division.cross:
            return Grouping(division.labels, "weak"), False
        labels = halved(terrain.coordinates, division.labels, count)
        return judged(terrain, found, labels), division.are_compact

    def _on_rows(self, labels: Array, left_out: Array) -> Array:
        """The points' clusters on the rows, numbered by mass."""
        cloud = self.cloud_
        rows = labels[cloud.inverse]
        mass = ~left_out * (1.0 if cloud.row_mass is None else cloud.row_mass)
        return np.where(left_out, -1, ranks_by_size(rows, mass, labels.max() + 1)[rows])

    def _place(self, rows: Array, near: Array, distances: Array) -> None:
        """Predict these ``rows``. At other levels each follows the nearest point of its cluster."""
        cloud, labels = self.cloud_, self._voted(near, distances)
        rank = np.argmax(self.labels_[cloud.first[near]] == labels[:, None], axis=1)
        inverse = cloud.inverse.copy()
        inverse[rows], self.labels_[rows] = near[np.arange(len(near)), rank], labels
        self.probabilities_[rows] = self.probabilities_[cloud.first[inverse[rows]]] * (labels >= 0)
        self.cloud_ = replace(cloud, inverse=inverse)

    def _voted(self, near: Array, distances: Array) -> Array:
        # The background takes part in the vote as one more cluster.
        labels = voted(self._mix(near, distances), self.labels_[self.cloud_.first])
        if self.background:
            labels[distances[:, 0] > self.limits_[near[:, 0]]] = -1
        return labels
