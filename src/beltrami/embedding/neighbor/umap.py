"""Uniform manifold approximation and projection."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beltrami.base.embedding import Embedding
from beltrami.embedding.neighbor.inverse import rows_at
from beltrami.embedding.neighbor.starts import Init, check_init, unit_start
from beltrami.embedding.neighbor.target_gaps import TARGET_METRICS, target_gaps
from beltrami.graph import build
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import fuzzy_graph, memberships
from beltrami.graph.supervision import supervised
from beltrami.layout.edges import Edges
from beltrami.layout.placement import favour_nearest, settle
from beltrami.layout.schedules import Callback, anneal, on_rows
from beltrami.layout.terms.attraction import tension
from beltrami.layout.terms.cross_entropy import CrossEntropy, fit_curve
from beltrami.layout.walkers import annealing
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState

# Small maps get more epochs because they are cheap; beyond the fewer, scores hardly move.
_SMALL, _EPOCHS_IF_SMALL, _EPOCHS = 10_000, 500, 200
# A start is scaled to edges of this length, as on a finished map, but to a standard deviation
# within these bounds. A long thin shape that starts with less room is bent out of true.
_START_EDGE, _START_SPREADS = 0.35, (4.0, 7.0)


class UMAP(Embedding):
    """A map of the neighbour graph, with tight clusters and clear gaps.

    Row i is joined to a neighbour with the membership exp(−(dᵢⱼ − ρᵢ) / σᵢ), and the two
    directions are united as w = u + v − uv. On the map the membership is ν = 1 / (1 + a d²ᵇ).
    Edges attract by −w log ν, and random pairs repel by −log(1 − ν). McInnes, Healy and
    Melville, 2018.

    ``fit(X, y)`` weakens the edges between rows with different targets. Some may be unknown.

    Args:
        n_neighbors: The size of a neighbourhood, the row itself included.
        n_components: The map's dimensions.
        metric_kwds: ``{"p": ...}`` for "minkowski", or keyword arguments for a function.
        n_epochs: Passes over the graph; by default 500 up to 10,000 rows and 200 beyond.
        learning_rate: A factor on the length of the steps.
        init: ``pca``, ``spectral``, ``random`` or an (n, d) array, of which only the shape counts.
            ``auto`` is the principal components smoothed over the graph, with its pieces set
            apart.
        min_dist: The distance on the map under which rows count as equally near.
        spread: The distance on the map over which the membership then decays.
        set_op_mix_ratio: From 1 for the union of the two directions to 0 for their intersection.
        local_connectivity: How many neighbours have full membership.
        repulsion_strength: A factor on the repulsion.
        negative_sample_rate: Repelling pairs for each attracting one. It sets the strength of the
            repulsion, and not the time taken.
        a: With ``b``, the curve itself, in place of ``min_dist`` and ``spread``.
        b: See ``a``.
        target_metric: ``categorical`` for classes, or ``euclidean`` for numbers. ``auto`` takes
            ``y`` as numbers if it has fractions or several columns.
        target_weight: From 0, where the data counts most, to 1, where the targets do.
        precomputed_knn: The (indices, distances) of a search done elsewhere. The rows are then
            not read, and ``transform`` takes distances to them.
        verbose: Print a line every 50 epochs.
        callback: Called as ``callback(epoch, positions)`` after each epoch. A true result stops
            the fit there.

    Attributes:
        embedding_: (n, d) coordinates.
        graph_: (n, n) CSR memberships between the rows.
        a_: With ``b_``, the curve that was used.

    Examples:
        >>> X = np.r_[0:20, 1000:1020][:, None]
        >>> UMAP(n_neighbors=5).fit(X).component_labels_[[0, 19, 20, 39]].tolist()
        [0, 0, 1, 1]
    """

    _saved: ClassVar[saved.Fields] = {
        "a_": saved.POSITIVE,
        "b_": saved.POSITIVE,
        "point_graph_": saved.Edges("points"),
    }

    _dtype = np.float32

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: MetricLike = "euclidean",
        *,
        metric_kwds: dict[str, Any] | None = None,
        n_epochs: int | None = None,
        learning_rate: float = 1.0,
        init: Init = "auto",
        min_dist: float = 0.1,
        spread: float = 1.0,
        set_op_mix_ratio: float = 1.0,
        local_connectivity: float = 1.0,
        repulsion_strength: float = 1.0,
        negative_sample_rate: float = 10,
        a: float | None = None,
        b: float | None = None,
        target_metric: str = "auto",
        target_weight: float = 0.5,
        precomputed_knn: tuple[Any, ...] | None = None,
        verbose: bool = False,
        callback: Callback | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.metric = metric
        self.metric_kwds = metric_kwds
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.init = init
        self.min_dist = min_dist
        self.spread = spread
        self.set_op_mix_ratio = set_op_mix_ratio
        self.local_connectivity = local_connectivity
        self.repulsion_strength = repulsion_strength
        self.negative_sample_rate = negative_sample_rate
        self.a = a
        self.b = b
        self.target_metric = target_metric
        self.target_weight = target_weight
        self.precomputed_knn = precomputed_knn
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    @property
    def graph_(self) -> Sparse:
        check_is_fitted(self)
        return build.on_rows(self.point_graph_, self.cloud_.inverse).astype(np.float32)

    def inverse_transform(self, X: Data) -> Array:
        """A row for each place on the map: a weighted mean of the fitted rows that lie nearest.

        Under ``cosine`` and ``correlation`` it is a mean of the rows' directions.
        """
        with self._running():
            check_is_fitted(self)
            return rows_at(self.cloud_, self.positions_, X)

    def _take_input(self, X: Data) -> Points:
        k, lists = self._n_search(), self.precomputed_knn
        if lists is None or lists[0] is None:
            return self._take(X, k, with_params(self.metric, self.metric_kwds))
        found = Neighbors.from_arrays(*lists[:2])
        if len(found) != (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise ValueError(f"precomputed_knn lists {len(found)} rows, but X has {n_rows}.")
        return self._take(found, k, "precomputed")

    def _n_search(self) -> int:
        check_count("n_components", self.n_components)
        check_count("n_epochs", 0 if self.n_epochs is None else self.n_epochs, least=0)
        check_init(self.init, self.metric)
        check_choice("target_metric", self.target_metric, TARGET_METRICS)
        for name in "learning_rate", "spread":
            check_number(name, getattr(self, name), high=1e6, strict=True)
        for name in "local_connectivity", "repulsion_strength", "negative_sample_rate":
            check_number(name, getattr(self, name))
        for name in "set_op_mix_ratio", "target_weight":
            check_number(name, getattr(self, name), high=1)
        self.a_, self.b_ = self._curve()
        return check_count("n_neighbors", self.n_neighbors, least=2) - 1

    def _curve(self) -> tuple[float, float]:
        if self.a is not None or self.b is not None:
            a = check_number("a", self.a, high=1e6, strict=True)
            return a, check_number("b", self.b, high=4, strict=True)
        share = check_number("min_dist", self.min_dist, high=self.spread) / self.spread
        a, b = fit_curve(share)
        return a / self.spread ** (2 * b), b

    def _embed(self, cloud: Points, y: Data) -> Array:
        d, unit = self.n_components, float(self.spread)
        indices, distances = cloud.nearest(self.n_neighbors - 1)
        graph = fuzzy_graph(indices, distances, self.local_connectivity, self.set_op_mix_ratio)
        if y is not None:
            gaps = target_gaps(cloud, graph, y, self.target_metric)
            graph = supervised(graph, gaps, self.target_weight)
        edges, pieces = Edges.pack(graph), label_components(graph)
        self.point_graph_, self.piece_of_point_ = graph, pieces

        start = unit_start(self.init, cloud, graph, edges, pieces, d, self.seed_)
        repulsion = self.negative_sample_rate * self.repulsion_strength
        a = self.a_ * unit ** (2 * self.b_)  # The layout works in units of the spread.
        objective = CrossEntropy(edges, a, self.b_, repulsion, self.seed_)
        walker = annealing(objective, _start_spread(edges, start) * start)
        n_epochs = self.n_epochs
        if n_epochs is None:
            n_epochs = _EPOCHS_IF_SMALL if cloud.n_points <= _SMALL else _EPOCHS
        callback = on_rows(self.callback, cloud.inverse, unit)
        anneal(walker, n_epochs, self.learning_rate, callback, self.verbose)
        return unit * walker.positions()

    def _n_place(self) -> int:
        return self.n_neighbors

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        weights = favour_nearest(memberships(distances, self.local_connectivity), distances)
        return settle(self.positions_, indices, weights, self.a_, self.b_)


def _start_spread(edges: Edges, start: Array) -> float:
    energy = tension(edges, np.ascontiguousarray(start, np.float32), heavy=False)
    wanted = _START_EDGE * np.sqrt(edges.degrees.sum() / energy) if energy else 0
    return float(np.clip(wanted, *_START_SPREADS))
