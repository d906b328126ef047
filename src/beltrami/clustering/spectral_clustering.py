"""Spectral clustering: the normalised cut."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from beltrami.base.affinity import AFFINITIES, Affinity, AffinityEstimator, GraphKernel
from beltrami.base.estimator import N_MIXED
from beltrami.base.null import Provenance
from beltrami.base.weighting import take_weighted, weightless_rows
from beltrami.clustering.assignment import ASSIGNMENTS, assign, check_cluster_count
from beltrami.clustering.communities import renumbered
from beltrami.clustering.count import Grouping, clarity, find_clusters, judged
from beltrami.clustering.division import divide
from beltrami.clustering.gaps import without_crumbs
from beltrami.clustering.hierarchy import halved
from beltrami.clustering.kmeans import ranks_by_size
from beltrami.clustering.membership import voted
from beltrami.clustering.partitions import best_partition, spare_vectors
from beltrami.clustering.pieces import grouped, main_nodes, with_crumbs
from beltrami.clustering.terrain import SHARPNESS, Terrain
from beltrami.graph.cuts import normalized_cut, polished
from beltrami.graph.graph import Graph
from beltrami.graph.lumping import multiplicity, with_mass
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.input.checks import as_masses
from beltrami.neighbors.lengths import log_ratios
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState, sample

_NAMES = (*AFFINITIES, *(name for name in kernel_metrics() if name not in AFFINITIES))
# Neighbours by default are this over the data's dimension. Few dimensions need many, to bridge the
# gaps of chance; in many dimensions they blur the clusters.
_BY_DIMENSION = 80
# The least and the most that this gives.
_NEIGHBORS = (9, 19)
# Above that least, a neighbourhood is at most this share of a mean cluster.
_USUAL_SHARE = 1 / 8
# It is never more than this share of one, or it would reach into the next.
_LARGEST_SHARE = 2 / 3
# With fewer neighbours than this the graph crumbles.
_FEWEST_NEIGHBORS = 4
# Searched at first, counting the row itself. It is also scikit-learn's default.
_FIRST_NEIGHBORS = 10
# Rounding to clusters needs no more than this relative residual in the eigenvectors.
_TOL = 1e-2
# A gap of chance between two clusters of n points lowers a cut by a factor of up to 1 + this / n.
_CHANCE = 100
# And by this factor at most.
_MOST_CHANCE = 3.0
# With more points than this, that hardly matters and the cut is trusted.
_FEW_POINTS = 400
# With more pieces than this, the pieces are the clusters and no eigenvector is needed.
_MANY_PIECES = 60


class SpectralClustering(ClusterMixin, AffinityEstimator):
    """Clusters that few edges of the neighbour graph join, whatever their shape.

    It lowers the normalised cut Σ cut(A) / volume(A) by rounding the first eigenvectors of
    Lf = λDf. Shi and Malik, 2000. ``fit`` also takes a ``Graph``.

    Args:
        n_clusters: How many, or ``auto`` to count them as ``ClusterTree`` does. There may be none.
        affinity: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are scikit-learn's: ``nearest_neighbors``, ``precomputed``,
            ``precomputed_nearest_neighbors``, the name of a kernel, or a function of two rows.
        n_neighbors: The size of a neighbourhood, counting the row itself. By default it is from
            10 to 20, the more the fewer dimensions the data has, and fewer for tiny clusters.
        gamma: The kernel's γ; 1 by default.
        degree: For the polynomial kernel.
        coef0: For the polynomial and sigmoid kernels.
        kernel_params: Further arguments for a function given as ``affinity``.
        assign_labels: How eigenvectors are rounded: ``kmeans``, ``cluster_qr`` or ``discretize``.
        n_components: The eigenvectors that ``kmeans`` sees; as many as clusters by default.
        n_init: Runs of k-means from different seeds.
        robust: Keep the clusters that counting found, if they are clear and as many as are wanted.
            Otherwise look in further eigenvectors for a lower cut, and give no cluster to a tiny
            piece when pieces outnumber clusters. Naming an ``affinity`` also turns this off.
        eigen_solver: As in ``SpectralEmbedding``.
        eigen_tol: The residual allowed, as a share of the largest eigenvalue found.
        verbose: Print the number of clusters, their clarity, and how they are rounded.

    Attributes:
        labels_: Each row's cluster. They are numbered by mass, the heaviest first.
        n_clusters_: How many there are. From ``auto``, 1 means no clear clusters.
        clarity_: From 0, no better than structureless data, to 1, wholly separate and stable.
        verdict_: ``clear``, ``weak`` or ``none``; or, as in ``ClusterTree``, what only looks like
            clusters: ``column``, ``path`` or ``repeats``.
        n_neighbors_: The size of the neighbourhoods.
        eigenvalues_: The smallest λ, with a zero for each piece.
        affinity_matrix_: The weights between the rows.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> model = SpectralClustering().fit(make_moons(400, noise=0.05, random_state=0)[0])
        >>> model.n_clusters_, model.verdict_
        (2, 'clear')
    """

    _saved: ClassVar[saved.Fields] = {
        "n_clusters_": saved.Size("clusters"),
        "labels_": saved.Integers("rows", below="clusters"),
        "n_neighbors_": saved.WHOLE,
        "eigenvalues_": saved.Numbers("modes"),
        "clarity_": saved.NUMBER,
        "verdict_": saved.TEXT,
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        affinity: GraphKernel = "auto",
        n_neighbors: int | None = None,
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        assign_labels: str = "kmeans",
        n_components: int | None = None,
        n_init: int = 10,
        robust: bool = True,
        eigen_solver: str | None = "auto",
        eigen_tol: float | str = "auto",
        verbose: bool | int = False,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.assign_labels = assign_labels
        self.n_components = n_components
        self.n_init = n_init
        self.robust = robust
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.verbose = verbose
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster rows, a ``Neighbors`` or a ``Graph``. A weight of 3 acts like three copies."""
        with self._running():
            self._check_params()
            graph = take_weighted(self, self._take_affinity, X, sample_weight)
            cloud = self.cloud_
            if self.n_clusters != "auto":
                check_cluster_count(int(self.n_clusters), len(graph))
            if cloud.has_distances:
                terrain = Terrain.of(cloud, self.seed_)
            else:
                terrain = Terrain.of_graph(cloud, graph, self.seed_)
            found = find_clusters(terrain, Provenance())
            found = judged(terrain, found, renumbered(self._cluster(terrain, found)))
            self.n_clusters_, self.verdict_ = found.count, found.verdict
            self.clarity_ = clarity(terrain, found)
            rows, mass = found.labels[cloud.inverse], as_masses(cloud.row_mass, cloud.n_rows)
            self.labels_ = ranks_by_size(rows, mass, found.count)[rows]
            if (weightless := weightless_rows(cloud, X)) is not None:
                self.labels_[cloud.row_mass == 0] = self._voted(*cloud.query(weightless, N_MIXED))
            if self.verbose:
                print(f"Clusters: {found.count}, with clarity {self.clarity_:.2f}")
                print(f"Computing label assignment using {self.assign_labels}")
        return self

    def predict(self, X: Data) -> Array:
        """Each new row's cluster, by a weighted vote of the nearest fitted rows."""
        with self._running():
            return self._voted(*self._near(X))

    def _voted(self, near: Array, distances: Array) -> Array:
        return voted(self._mix(near, distances), self.labels_[self.cloud_.first])

    def _check_params(self) -> None:
        check_choice("assign_labels", self.assign_labels, ASSIGNMENTS)
        check_count("n_init", self.n_init)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        if self.n_clusters != "auto":
            check_count('n_clusters, unless it is "auto",', self.n_clusters)
        if self.eigen_tol != "auto":
            check_number("eigen_tol", self.eigen_tol)

    def _take_affinity(self, X: Data) -> Graph:
        k = self.n_neighbors_ = _FIRST_NEIGHBORS if self.n_neighbors is None else self.n_neighbors
        gamma = 1.0 if self.gamma is None and self.affinity != "auto" else self.gamma
        affinity: Affinity
        if callable(self.affinity):
            affinity = partial(pairwise_kernels, metric=self.affinity, **self.kernel_params or {})
        elif check_choice("affinity", self.affinity, _NAMES) in AFFINITIES:
            affinity = self.affinity
        else:
            settings = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
            affinity = partial(
                pairwise_kernels, metric=self.affinity, filter_params=True, **settings
            )
        return self._take_graph(X, affinity, k, gamma)

    def _default_graph(self, cloud: Points, k: int) -> Graph:
        if self.n_neighbors is None:
            k = _usual_neighbors(cloud, 1 if self.n_clusters == "auto" else int(self.n_clusters))
            self.n_neighbors_ = k + 1
        return neighbor_graph(cloud, k, sharpness=SHARPNESS)

    def _cluster(self, terrain: Terrain, found: Grouping) -> Array:
        """Each point's cluster. Sets ``eigenvalues_``."""
        cloud, robust = self.cloud_, self._robust
        k = found.count if self.n_clusters == "auto" else int(self.n_clusters)
        mass = multiplicity(cloud)
        main = main_nodes(self.graph_, mass, k) if robust else np.arange(len(mass))
        graph, mass = with_mass(self.graph_, cloud).subgraph(main), mass[main]
        pieces = graph.n_components
        if pieces > _MANY_PIECES and pieces >= k:
            self.eigenvalues_ = np.zeros(pieces)
        else:
            vectors = self._vectors(graph, max(k, pieces) + spare_vectors(k), robust)
        rounding = k, self.assign_labels, self.n_init, self.seed_
        if robust and found.verdict == "clear" and found.count == k:
            return found.labels  # The graph has no scale, and may miss a valley in the density.
        if k <= pieces:
            labels = grouped(cloud, self.graph_, main, k)
        elif robust and self.n_components is None:
            labels = best_partition(graph, mass, vectors[:, : k + spare_vectors(k)], *rounding)
        else:
            used = self.n_components if self.assign_labels == "kmeans" else None
            labels = assign(vectors[:, : used or k], mass, *rounding)
        labels = with_crumbs(cloud, self.graph_, main, labels)
        if not (robust and cloud.has_distances and k > 1):
            return labels
        if len(labels) <= _FEW_POINTS:
            return self._within_chance(labels, divide(terrain, found, k).labels, k)
        # Tight little cliques, as of near-copies of a text, take the first eigenvectors.
        if k > pieces and without_crumbs(terrain, renumbered(labels)).max() + 1 < k:
            return halved(terrain.coordinates, divide(terrain, found, k).labels, k)
        return labels

    def _within_chance(self, labels: Array, rival: Array, k: int) -> Array:
        """The tree's partition, unless the cut of ``labels`` is lower by more than chance makes it.

        The graph has no scale, and halves a tight group as readily as a wide one.
        """
        graph, fewest = with_mass(self.graph_, self.cloud_), np.sort(np.bincount(labels))[:2].sum()
        allowed = min(1 + _CHANCE / fewest, _MOST_CHANCE) * normalized_cut(graph, labels, k)
        cut, rival = polished(graph, rival, k)
        return rival if cut < allowed else labels

    def _vectors(self, graph: Graph, m: int, robust: bool) -> Array:
        tol = _TOL if robust else None
        if self.eigen_tol != "auto":
            tol = float(self.eigen_tol)
        m = min(max(m, self.n_components or 0), len(graph))
        self.eigenvalues_, vectors = graph.spectrum(
            m, "random_walk", solver=self.eigen_solver, tol=tol, random_state=self.seed_
        )
        return np.asarray(vectors / np.abs(vectors).max())


def _usual_neighbors(cloud: Points, n_clusters: int) -> int:
    distances = cloud.nearest(_NEIGHBORS[0])[1][sample(cloud.n_points, 5000, 0)]
    distances = distances[(distances[:, 0] > 0) & np.isfinite(distances[:, -1])]
    k = float(_NEIGHBORS[1])
    if distances[:, 1:].size:
        k = np.clip(_BY_DIMENSION * log_ratios(distances).mean(), *_NEIGHBORS)
    size = cloud.n_points / n_clusters
    k = min(k, max(_NEIGHBORS[0], _USUAL_SHARE * size))
    return int(min(k, max(_FEWEST_NEIGHBORS, _LARGEST_SHARE * size)))
