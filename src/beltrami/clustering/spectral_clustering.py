"""Spectral clustering: the normalised cut."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from beltrami.base.affinity import AFFINITIES, Affinity, AffinityEstimator, GraphKernel
from beltrami.base.estimator import N_MIXED
from beltrami.base.weighting import take_weighted, weightless_rows
from beltrami.clustering.assignment import ASSIGNMENTS, assign, indicator
from beltrami.clustering.clarity import CLEAR, WEAK, Scorer, choose_count, verdict
from beltrami.clustering.compactness import tightened
from beltrami.clustering.kmeans import ranks_by_size
from beltrami.clustering.partitions import (
    SHARPNESS,
    SMALLEST,
    TOL,
    Sweep,
    best_partition,
    spare_vectors,
)
from beltrami.clustering.pieces import grouped, main_nodes, with_crumbs
from beltrami.clustering.valleys import cluster_graph
from beltrami.graph.graph import Graph
from beltrami.graph.lumping import multiplicity, with_mass
from beltrami.neighbors.input.checks import as_masses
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
# Among few rows, "auto" keeps neighbourhoods small enough for this many clusters.
_ROOM_FOR = 3
# Under "auto", neighbourhoods of over this share of the rows bridge curved clusters.
_AUTO_SHARE = 0.1
# But with fewer neighbours than this, gaps of chance hide the real ones.
_AUTO_NEIGHBORS = 13
# A counted cluster averages this many different rows at least: a peak and its two slopes.
_FEWEST_POINTS = 3
# Searched at first, counting the row itself. It is also scikit-learn's default.
_FIRST_NEIGHBORS = 10
# "auto" tries this many counts from the number of pieces on, and the second number if need be.
_COUNTS_TRIED = (20, 63)
# With more pieces than this, the pieces are the clusters and no eigenvector is needed.
_MANY_PIECES = 60


class SpectralClustering(ClusterMixin, AffinityEstimator):
    """Clusters that few edges of the neighbour graph join, whatever their shape.

    It lowers the normalised cut Σ cut(A) / volume(A) by rounding the first eigenvectors of
    Lf = λDf. Shi and Malik, 2000. ``fit`` also takes a ``Graph``.

    Args:
        n_clusters: How many, or ``auto`` to count them. There may be none.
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
        robust: Look in further eigenvectors for a lower cut, and give no cluster to a tiny piece
            when pieces outnumber clusters. Naming an ``affinity`` also turns this off.
        eigen_solver: As in ``SpectralEmbedding``.
        eigen_tol: The residual allowed, as a share of the largest eigenvalue found.
        verbose: Print the number of clusters, their clarity, and how they are rounded.

    Attributes:
        labels_: Each row's cluster. They are numbered by mass, the heaviest first.
        n_clusters_: How many there are. From ``auto``, 1 means no clear clusters.
        clarity_: From 0, no better than structureless data, to 1, wholly separate and stable.
        verdict_: That in a word: ``clear``, ``weak`` or ``none``.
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
            wanted = self._wanted()
            graph = take_weighted(self, self._take_affinity, X, sample_weight)
            cloud = self.cloud_
            if wanted is not None and wanted > len(graph):
                raise ValueError(
                    f"n_clusters={wanted} needs as many different rows, and there are "
                    f"{len(graph)}. Ask for fewer clusters."
                )
            robust = self._robust
            main = np.arange(len(graph))
            if robust or not wanted:
                main = main_nodes(graph, multiplicity(cloud), wanted)
            labels = with_crumbs(cloud, graph, main, self._cluster(main, wanted, robust))
            self.n_clusters_ = len(np.unique(labels))
            rows = labels[cloud.inverse]
            self.labels_ = ranks_by_size(
                rows, as_masses(cloud.row_mass, len(rows)), labels.max() + 1
            )[rows]
            if (weightless := weightless_rows(cloud, X)) is not None:
                self.labels_[cloud.row_mass == 0] = self._voted(*cloud.query(weightless, N_MIXED))
            self.verdict_ = verdict(self.clarity_)
        return self

    def predict(self, X: Data) -> Array:
        """Each new row's cluster, by a weighted vote of the nearest fitted rows."""
        with self._running():
            return self._voted(*self._near(X))

    def _voted(self, near: Array, distances: Array) -> Array:
        mixing = self._mix(near, distances)
        votes = mixing @ indicator(self.labels_[self.cloud_.first], self.n_clusters_).T
        return np.asarray(votes.argmax(axis=1), np.int64)

    def _check_params(self) -> None:
        check_choice("assign_labels", self.assign_labels, ASSIGNMENTS)
        check_count("n_init", self.n_init)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        if self.n_clusters != "auto":
            check_count('n_clusters, unless it is "auto",', self.n_clusters)
        if self.eigen_tol != "auto":
            check_number("eigen_tol", self.eigen_tol)

    def _wanted(self) -> int | None:
        return None if self.n_clusters == "auto" else int(self.n_clusters)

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
            k = _usual_neighbors(cloud, self._wanted())
            self.n_neighbors_ = k + 1
        return cluster_graph(cloud, k, SHARPNESS)

    def _cluster(self, main: Array, wanted: int | None, robust: bool) -> Array:
        """Labels for the ``main`` nodes. Sets ``eigenvalues_`` and ``clarity_``."""
        graph = with_mass(self.graph_, self.cloud_).subgraph(main)
        mass = multiplicity(self.cloud_)[main]
        pieces = graph.n_components
        if pieces > _MANY_PIECES and pieces >= (wanted or 0):
            self.eigenvalues_, self.clarity_ = np.zeros(pieces), float(wanted != 1)
            return grouped(self.cloud_, self.graph_, main, wanted or pieces)
        k, clarity, vectors = self._count(graph, mass, main, wanted, robust)
        # However small, pieces with no edge between them are no accident.
        self.clarity_ = max(clarity, WEAK) if 1 < k <= pieces else clarity
        if self.verbose:
            print(f"Clusters: {k}, with clarity {self.clarity_:.2f}")
            print(f"Computing label assignment using {self.assign_labels}")
        if k <= pieces:
            return grouped(self.cloud_, self.graph_, main, k)
        rounding = k, self.assign_labels, self.n_init, self.seed_
        if robust and self.n_components is None:
            labels = best_partition(graph, mass, vectors[:, : k + spare_vectors(k)], *rounding)
            cloud = self._measured()
            if wanted and cloud is not None:
                return tightened(cloud, main, graph, mass, vectors, labels, k)
            return labels
        used = self.n_components if self.assign_labels == "kmeans" else None
        return assign(vectors[:, : used or k], mass, *rounding)

    def _count(
        self, graph: Graph, mass: Array, main: Array, wanted: int | None, robust: bool
    ) -> tuple[int, float, Array]:
        """The number of clusters, their clarity, and the eigenvectors."""
        n, pieces = len(graph), graph.n_components
        if wanted:
            k = max(wanted, pieces)
            vectors = self._vectors(graph, k + spare_vectors(k), robust)
            scorer = self._scorer(Sweep(graph, mass, vectors), main)
            return wanted, scorer.given_clarity(k) if 1 < wanted <= k <= n // 2 else 0.0, vectors
        best = 1, 0.0
        room = min(n // _FEWEST_POINTS, max(n, int(mass.sum())) // SMALLEST)
        for tried in _COUNTS_TRIED:
            most = max(pieces, min(pieces + tried - 1, room))
            vectors = self._vectors(graph, most + 1, robust)
            scorer = self._scorer(Sweep(graph, mass, vectors), main)
            found = choose_count(scorer, self.eigenvalues_, range(max(2, pieces), most + 1))
            best = found if found[1] > best[1] else best
            settled = (best[1] >= CLEAR and best[0] < most) or most >= room
            if settled or not scorer.hints_at_more(self.eigenvalues_, most):
                break
        if best[0] < pieces and not scorer.by_chance(graph.component_labels):
            return pieces, best[1], vectors
        return *best, vectors

    def _vectors(self, graph: Graph, m: int, robust: bool) -> Array:
        tol = TOL if robust else None
        if self.eigen_tol != "auto":
            tol = float(self.eigen_tol)
        m = min(max(m, self.n_components or 0), len(graph))
        self.eigenvalues_, vectors = graph.spectrum(
            m, "random_walk", solver=self.eigen_solver, tol=tol, random_state=self.seed_
        )
        return np.asarray(vectors / np.abs(vectors).max())

    def _measured(self) -> Points | None:
        """The cloud, if the graph is of its neighbours and any distance in it can be had."""
        cloud = self.cloud_
        from_rows = self.affinity in ("auto", "nearest_neighbors") and self.gamma is None
        if from_rows and cloud.knows_all_pairs:
            return cloud
        return None

    def _scorer(self, sweep: Sweep, main: Array) -> Scorer:
        cloud = self._measured() if len(main) >= 2 * _FEWEST_NEIGHBORS else None
        return Scorer(sweep, cloud, main, max(2, self.n_neighbors_ - 1), self.seed_)


def _usual_neighbors(cloud: Points, n_clusters: int | None) -> int:
    # The mean of log(d_k / d_j) over nearer neighbours is 1 / dimension (Levina and Bickel, 2004).
    distances = cloud.nearest(_NEIGHBORS[0])[1][sample(cloud.n_points, 5000, 0)]
    distances = distances[(distances[:, 0] > 0) & np.isfinite(distances[:, -1])]
    logs = np.log(distances[:, -1:] / distances[:, :-1])
    k = np.clip(_BY_DIMENSION * logs.mean(), *_NEIGHBORS) if logs.size else _NEIGHBORS[1]
    size = cloud.n_points / (n_clusters or _ROOM_FOR)
    if n_clusters:
        k = min(k, max(_NEIGHBORS[0], _USUAL_SHARE * size))
    else:
        k = min(k, max(_AUTO_NEIGHBORS, _AUTO_SHARE * cloud.n_points))
    return int(min(k, max(_FEWEST_NEIGHBORS, _LARGEST_SHARE * size)))
