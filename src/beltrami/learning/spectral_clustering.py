"""Spectral clustering: the normalised cut."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from beltrami.base.affinity import AFFINITIES, Affinity, AffinityEstimator
from beltrami.graph.graph import Graph
from beltrami.graph.weights import neighbor_graph
from beltrami.learning.assignment import ASSIGNMENTS, assign, members
from beltrami.learning.clarity import WEAK, Judge, choose_count, verdict
from beltrami.learning.kmeans import ranks_by_size
from beltrami.learning.partitions import Sweep, best_partition, spare_vectors
from beltrami.learning.pieces import grouped, main_nodes, with_crumbs
from beltrami.learning.propagator import GraphKernel
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.listed import ListedSpace
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.runtime.storable import storable

# Neighbours, counting the row itself: ours, and scikit-learn's for when its affinity is named.
_NEIGHBORS, _PEER_NEIGHBORS = 15, 10
# By default a neighbourhood is at most this share of a mean cluster, and no smaller than this.
_OF_A_CLUSTER, _FEWEST_NEIGHBORS = 2 / 3, 4
# Weights that fall this fast let a narrow neck be cut; gentler ones lost small clusters in trials.
_SHARPNESS = 4.0
# "auto" looks this far beyond the number of pieces, and for clusters of at least this mean size.
_COUNTS_TRIED, _SMALLEST = 20, 5
# With more pieces than this, the pieces are the clusters and no eigenvector is needed.
_MANY_PIECES = 60
# Rounding to clusters needs no more than this relative residual.
_TOL = 1e-2


@storable
class SpectralClustering(ClusterMixin, AffinityEstimator):
    """Clusters that few edges of the neighbour graph join, whatever their shape.

    It lowers the normalised cut Σ cut(A) / volume(A) by rounding the first eigenvectors of
    Lf = λDf. Shi and Malik, 2000. ``fit`` also takes a ``Graph``.

    Args:
        n_clusters: How many, or ``auto`` to count them. There may be none.
        affinity: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are scikit-learn's: ``nearest_neighbors``, ``precomputed``,
            ``precomputed_nearest_neighbors``, the name of a kernel, or a function of two rows.
        n_neighbors: The size of a neighbourhood, counting the row itself: up to 15 by default.
        gamma: The kernel's γ; 1 by default.
        degree: For the polynomial kernel.
        coef0: For the polynomial and sigmoid kernels.
        kernel_params: Further arguments for a function given as ``affinity``.
        assign_labels: How eigenvectors are rounded: ``kmeans``, ``cluster_qr`` or ``discretize``.
        n_components: The eigenvectors that ``kmeans`` sees; as many as clusters by default.
        n_init: Runs of k-means from different seeds.
        robust: Look in further eigenvectors for a lower cut, and give no cluster to a tiny piece
            when pieces outnumber clusters. Naming an ``affinity`` also turns this off.
        eigen_solver: As in ``SpectralEmbedding``.
        eigen_tol: The residual allowed, as a share of the largest eigenvalue found.

    Attributes:
        labels_: Each row's cluster. They are numbered by size, the largest first.
        n_clusters_: How many there are. From ``auto``, 1 means no clear clusters.
        clarity_: From 0, no better than structureless data, to 1, wholly separate and stable.
        verdict_: That in a word: ``clear``, ``weak`` or ``none``.
        eigenvalues_: The smallest λ, with a zero for each piece.
        affinity_matrix_: The weights between the rows.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> model = SpectralClustering().fit(make_moons(400, noise=0.05, random_state=0)[0])
        >>> model.n_clusters_, model.verdict_
        (2, 'clear')
    """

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
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def fit(self, X: Data, y: Data = None) -> Self:
        """Cluster rows, a ``Neighbors`` or a ``Graph``."""
        with self._running():
            wanted = self._wanted()
            graph = self._take_affinity(X)
            if wanted is not None and wanted > len(graph):
                raise ValueError(
                    f"n_clusters={wanted} needs as many different rows, and there are "
                    f"{len(graph)}. Ask for fewer clusters."
                )
            robust = self.robust and self.affinity == "auto" and self.gamma is None
            main = main_nodes(graph, wanted) if robust or not wanted else np.arange(len(graph))
            labels = with_crumbs(self.cloud_, graph, main, self._cluster(main, wanted, robust))
            self.n_clusters_ = len(np.unique(labels))
            rows = labels[self.cloud_.inverse]
            self.labels_ = ranks_by_size(rows, np.ones(len(rows)), labels.max() + 1)[rows]
            self.verdict_ = verdict(self.clarity_)
        return self

    def predict(self, X: Data) -> Array:
        """The cluster that most of each new row's nearest fitted rows are in, weighted by nearness."""
        with self._running():
            mixing = self._mix(X)
            votes = mixing @ members(self.labels_[self.cloud_.first], self.n_clusters_).T
            return np.asarray(votes.argmax(axis=1), np.int64)

    def _wanted(self) -> int | None:
        check_choice("assign_labels", self.assign_labels, ASSIGNMENTS)
        check_count("n_init", self.n_init)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        if self.n_clusters == "auto":
            return None
        return check_count('n_clusters, unless it is "auto",', self.n_clusters)

    def _take_affinity(self, X: Data) -> Graph:
        usual = _NEIGHBORS if self.affinity == "auto" else _PEER_NEIGHBORS
        k = usual if self.n_neighbors is None else self.n_neighbors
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

    def _default_graph(self, cloud: Cloud, k: int) -> Graph:
        if self.n_neighbors is None:
            fitting = int(_OF_A_CLUSTER * cloud.n_points / (self._wanted() or 3))
            k = min(k, max(_FEWEST_NEIGHBORS, fitting))
        return neighbor_graph(cloud, k, sharpness=_SHARPNESS)

    def _cluster(self, main: Array, wanted: int | None, robust: bool) -> Array:
        """Labels for the ``main`` nodes. Sets ``eigenvalues_`` and ``clarity_``."""
        graph = self.graph_.subgraph(main)
        n, pieces = len(graph), graph.n_components
        if pieces > _MANY_PIECES and pieces >= (wanted or 0):
            self.eigenvalues_, self.clarity_ = np.zeros(pieces), float(wanted != 1)
            return grouped(self.cloud_, self.graph_, main, wanted or pieces)
        most = max(pieces, wanted or min(pieces + _COUNTS_TRIED - 1, n // _SMALLEST))
        m = max(most + (spare_vectors(most) if wanted else 1), self.n_components or 0)
        tol = _TOL if robust else None
        if self.eigen_tol != "auto":
            tol = check_number("eigen_tol", self.eigen_tol)
        self.eigenvalues_, vectors = graph.spectrum(
            min(m, n), "random_walk", solver=self.eigen_solver, tol=tol, random_state=self.seed_
        )
        vectors /= np.abs(vectors).max(axis=0).max()
        judge = self._judge(Sweep(graph, vectors), main)
        if wanted is None:
            k, clarity = choose_count(judge, self.eigenvalues_, range(max(2, pieces), most + 1))
            k = max(k, pieces)
        else:
            k = wanted
            clarity = judge.clarity(most)[0] if k > 1 and most <= n // 2 else 0.0
        # However small, pieces with no edge between them are no accident.
        self.clarity_ = max(clarity, WEAK) if 1 < k <= pieces else clarity
        if k <= pieces:
            return grouped(self.cloud_, self.graph_, main, k)
        rounding = k, self.assign_labels, self.n_init, self.seed_
        if robust and self.n_components is None:
            return best_partition(graph, vectors[:, : max(k + spare_vectors(k), 0)], *rounding)
        used = self.n_components if self.assign_labels == "kmeans" else None
        return assign(vectors[:, : used or k], *rounding)

    def _judge(self, sweep: Sweep, main: Array) -> Judge:
        cloud, k = self.cloud_, (self.n_neighbors or _NEIGHBORS) - 1
        from_rows = self.affinity in ("auto", "nearest_neighbors") and self.gamma is None
        searchable = isinstance(cloud, Cloud) and not isinstance(cloud.space, ListedSpace)
        halved = cloud if from_rows and searchable and len(main) >= 8 else None
        # A half has half the points in each cluster, but keeps enough neighbours not to crumble.
        k = max(2, min(k, 10, len(main) // 8))
        connect = partial(neighbor_graph, k=k, sharpness=2.0)
        return Judge(sweep, halved, main, connect, k, self.seed_)


_NAMES = (*AFFINITIES, *(name for name in kernel_metrics() if name not in AFFINITIES))
