"""Uniform manifold approximation and projection."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.optimize import curve_fit
from sklearn.utils.validation import check_is_fitted

from beltrami.base.peer_arguments import ignoring
from beltrami.embedding.neighbor.growing import GrowingMap
from beltrami.embedding.neighbor.inverse import rows_at
from beltrami.embedding.neighbor.radii import density_targets, local_radii
from beltrami.embedding.neighbor.starts import Init, check_init, unit_start
from beltrami.embedding.neighbor.target_gaps import TARGET_METRICS, target_gaps
from beltrami.graph import build
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import fuzzy_graph, memberships
from beltrami.graph.supervision import supervised
from beltrami.layout.descent import Callback, check_callback, descend, on_rows
from beltrami.layout.edges import Edges
from beltrami.layout.objective import Term
from beltrami.layout.optimizers import Adam
from beltrami.layout.placement import favour_nearest, settle
from beltrami.layout.schedules import Schedule, TwoPhases, constant
from beltrami.layout.terms.attraction import tension
from beltrami.layout.terms.cross_entropy import CrossEntropy
from beltrami.layout.terms.density import DensityCorrelation
from beltrami.neighbors.growth import Growth
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse, count_rows
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState

# The epochs of a large map in one, two, three and more dimensions, where points can pass each other
# ever more freely. umap-learn's 200 add about 0.01 to the share of neighbours kept.
_EPOCHS = (140, 140, 90, 55)
# Small maps get more because they are cheap (umap-learn's default).
_EPOCHS_IF_SMALL = 500
# The most points of a small map (umap-learn's limit).
_SMALL = 10_000
# A start is scaled to edges of this length, as on a finished map.
_START_EDGE = 0.35
# But to at least this standard deviation: a long thin shape with less room is bent out of true.
_LEAST_SPREAD = 4.0
# And to at most this one, from which the steps can still gather a cluster.
_MOST_SPREAD = 7.0
# Adam's first step at learning rate 1, in the units of a map whose neighbours are about 1 apart.
_FIRST_STEP = 0.6
# A fit of fewer epochs than this takes longer steps, up to twice, to cover the same ground.
_UNHURRIED = 200
# The repulsion starts at this share, so that the parts of a cluster can pass through others.
_FIRST_REPULSION = 0.05
# It grows to full strength over this share of the epochs, which leaves most to settle the map.
_WARM_UP = 0.3
# The epochs of an update. New rows start close to their places, and more change no score.
_UPDATE_EPOCHS = 40


class UMAP(GrowingMap):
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
        n_epochs: Passes over the graph; by default 500 up to 10,000 rows. Beyond, it is 140, or 90
            in three or more dimensions. From four, it is 55 with the default start and no densMAP.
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
        densmap: Also keep the density: add −``dens_lambda`` × the correlation between the rows'
            local radii in the data and on the map. Narayan, Berger and Cho, 2021.
        dens_lambda: The weight of that term.
        dens_frac: The last share of the epochs, in which it acts.
        dens_var_shift: Added to the variance of the log radii on the map.
        output_dens: ``fit_transform`` returns (coordinates, ``rad_orig_``, ``rad_emb_``).
        precomputed_knn: The (indices, distances) of a search done elsewhere. The rows are then
            not read, and ``transform`` takes distances to them.
        verbose: Print a line every 50 epochs.
        callback: Called as ``callback(epoch, positions)`` after each epoch. A true result stops
            the fit there.

    Attributes:
        embedding_: (n, d) coordinates.
        graph_: (n, n) CSR memberships between the rows.
        rad_orig_: With ``output_dens``, the log of each row's mean squared distance to its
            neighbours, weighted by their memberships.
        rad_emb_: The same on the map, of the distances themselves, as in umap-learn.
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
        "rad_orig_": saved.Maybe(saved.Numbers("rows")),
        "rad_emb_": saved.Maybe(saved.Numbers("rows")),
    }

    _dtype = np.float32

    @ignoring(
        "low_memory",
        "tqdm_kwds",
        "unique",
        "transform_seed",
        "transform_queue_size",
        "angular_rp_forest",
        "force_approximation_algorithm",
        "nearest_neighbor_backend",
        "compatibility_layout",
        "optimizer",
        "negative_selection_range",
    )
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
        densmap: bool = False,
        dens_lambda: float = 2.0,
        dens_frac: float = 0.3,
        dens_var_shift: float = 0.1,
        output_dens: bool = False,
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
        self.densmap = densmap
        self.dens_lambda = dens_lambda
        self.dens_frac = dens_frac
        self.dens_var_shift = dens_var_shift
        self.output_dens = output_dens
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

    def fit_transform(self, X: Data, y: Data = None, **fit_params: Any) -> Any:
        """Fit, and return the coordinates; with ``output_dens``, the local radii too."""
        Y = np.array(self.fit(X, y, **fit_params).embedding_)
        return (Y, self.rad_orig_, self.rad_emb_) if self.output_dens else Y

    def inverse_transform(self, X: Data) -> Array:
        """A row for each place on the map: a weighted mean of the fitted rows that lie nearest.

        Under ``cosine`` and ``correlation`` it is a mean of the rows' directions.
        """
        with self._running():
            check_is_fitted(self)
            return rows_at(self.cloud_, self.positions_, X)

    def _take_input(self, X: Data) -> Points:
        k, lists = int(self.n_neighbors) - 1, self.precomputed_knn
        if lists is None or lists[0] is None:
            return self._take(X, k, with_params(self.metric, self.metric_kwds))
        found = Neighbors.from_arrays(*lists[:2])
        if len(found) != (n_rows := count_rows(X)):
            raise ValueError(f"precomputed_knn lists {len(found)} rows, but X has {n_rows}.")
        return self._take(found, k, "precomputed")

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        check_count("n_epochs", 0 if self.n_epochs is None else self.n_epochs, least=0)
        check_init(self.init, self.metric)
        check_choice("target_metric", self.target_metric, TARGET_METRICS)
        for name in "learning_rate", "spread":
            check_number(name, getattr(self, name), high=1e6, strict=True)
        for name in "local_connectivity", "repulsion_strength", "negative_sample_rate":
            check_number(name, getattr(self, name))
        for name in "dens_lambda", "dens_var_shift":
            check_number(name, getattr(self, name))
        for name in "set_op_mix_ratio", "target_weight", "dens_frac":
            check_number(name, getattr(self, name), high=1)
        if self.a is None and self.b is None:
            check_number("min_dist", self.min_dist, high=self.spread)
        else:
            check_number("a", self.a, high=1e6, strict=True)
            check_number("b", self.b, high=4, strict=True)
        check_count("n_neighbors", self.n_neighbors, least=2)
        check_callback(self.callback)

    def _embed(self, cloud: Points, y: Data) -> Array:
        # Affinities: the fuzzy union of the memberships, weakened where targets differ.
        indices, distances = cloud.nearest(self.n_neighbors - 1)
        graph = fuzzy_graph(indices, distances, self.local_connectivity, self.set_op_mix_ratio)
        if y is not None:
            gaps = target_gaps(cloud, graph, y, self.target_metric)
            graph = supervised(graph, gaps, self.target_weight)
        edges, pieces = Edges.pack(graph), label_components(graph)
        self.point_graph_, self.piece_of_point_ = graph, pieces

        # Start: by default the principal components, smoothed over the graph.
        start = unit_start(self.init, cloud, graph, edges, pieces, self.n_components, self.seed_)
        start = _start_spread(edges, start) * start

        # Schedule: the repulsion starts weak and grows geometrically.
        n_epochs = self._n_epochs(cloud.n_points)

        def repulsion_share(epoch: int) -> float:
            return float(_FIRST_REPULSION ** max(0, 1 - (epoch - 1) / n_epochs / _WARM_UP))

        self.a_, self.b_ = self._curve()
        callback = on_rows(self.callback, cloud.inverse, self.spread)
        hurry = float(np.clip(_UNHURRIED / max(n_epochs, 1), 1, 2))
        step = _FIRST_STEP * _per_axis(start) * hurry
        return self._descend(edges, start, n_epochs, step, repulsion_share, callback=callback)

    def _descend(
        self,
        edges: Edges,
        start: Array,
        n_epochs: int,
        first_step: float,
        repulsion_share: Schedule,
        **options: Any,
    ) -> Array:
        """Lower the loss, on a map whose unit is the spread. ``options`` go to ``descend``."""
        # Loss: edges attract by −w log ν and sampled pairs repel by −log(1 − ν).
        cloud, graph, unit = self.cloud_, self.point_graph_, float(self.spread)
        a = self.a_ * unit ** (2 * self.b_)
        repulsion = self.negative_sample_rate * self.repulsion_strength
        terms: list[Term] = [
            CrossEntropy(edges, a, self.b_, repulsion, repulsion_share, self.seed_)
        ]
        if self.densmap:
            # The correlation is weighed against the mean of the cross entropy over the edges.
            weight = self.dens_lambda * float(edges.degrees.sum())
            phases = TwoPhases(round((1 - self.dens_frac) * n_epochs), 0)
            radii = density_targets(cloud, graph, self.n_neighbors - 1)
            settings = edges, radii, a, self.b_, self.dens_var_shift
            terms.append(DensityCorrelation(*settings, weight=phases.switching(0, weight)))

        # The steps shrink quadratically: the many short last ones sort out each neighbourhood.
        def rate(epoch: int) -> float:
            return first_step * self.learning_rate * (1 - (epoch - 1) / n_epochs) ** 2

        verbose = bool(self.verbose)
        end = descend(terms, start, Adam(rate), n_epochs, label="UMAP", verbose=verbose, **options)
        # Radii from an earlier fit must cover the rows of an update too.
        if self.output_dens or getattr(self, "rad_orig_", None) is not None:
            self._measure_radii(unit * end.positions)
        return unit * end.positions

    def _measure_radii(self, positions: Array) -> None:
        cloud, k = self.cloud_, self.n_neighbors - 1
        drawn = Points.of(positions, k, "euclidean", self.seed_)
        on_map = local_radii(drawn, fuzzy_graph(*drawn.nearest(k)), k, power=1)
        self.rad_orig_ = local_radii(cloud, self.point_graph_, k, power=2)[cloud.inverse]
        self.rad_emb_ = on_map[drawn.inverse[cloud.inverse]]

    def _n_grow(self) -> int:
        return int(self.n_neighbors) - 1

    def _descend_new(self, growth: Growth, start: Array) -> Array:
        distances = growth.distances[:, : self.n_neighbors - 1]
        u, v = growth.both_directions(memberships(distances, self.local_connectivity))
        mix = self.set_op_mix_ratio
        added = mix * (u + v) + (1 - 2 * mix) * u.multiply(v)
        old = self.point_graph_.tocoo()
        kept = sp.csr_array((old.data, (growth.old[old.row], growth.old[old.col])), added.shape)
        self.point_graph_ = sp.csr_array(kept + added.maximum(added.T), dtype=old.dtype)
        edges, start = Edges.pack(self.point_graph_), start / self.spread
        schedule = _UPDATE_EPOCHS, _FIRST_STEP, constant(1)
        return self._descend(edges, start, *schedule, moving=growth.is_new)

    def _n_epochs(self, n_points: int) -> int:
        if self.n_epochs is not None:
            return int(self.n_epochs)
        if n_points <= _SMALL:
            return _EPOCHS_IF_SMALL
        # The fewest would leave a rough start unsorted, and densMAP's last phase too short.
        quick = isinstance(self.init, str) and self.init == "auto" and not self.densmap
        return _EPOCHS[min(self.n_components, len(_EPOCHS) if quick else 3) - 1]

    def _curve(self) -> tuple[float, float]:
        if self.a is not None and self.b is not None:
            return float(self.a), float(self.b)
        a, b = _fit_curve(self.min_dist / self.spread)
        return a / self.spread ** (2 * b), b

    def _n_place(self) -> int:
        return self.n_neighbors

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        weights = favour_nearest(memberships(distances, self.local_connectivity), distances)
        return settle(self.positions_, indices, weights, self.a_, self.b_)


def _fit_curve(min_dist: float) -> tuple[float, float]:
    """The a and b that bring ν closest to min(1, exp(min_dist − d)), for d up to 3."""
    d = np.linspace(0, 3, 300)[1:]
    wanted = np.exp(np.minimum(min_dist - d, 0))
    a, b = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), d, wanted)[0]
    return float(a), float(b)


def _start_spread(edges: Edges, start: Array) -> float:
    """The factor on a start of variance one that gives its edges about their final length."""
    energy = tension(edges, np.ascontiguousarray(start, np.float32), heavy=False)
    wanted = _START_EDGE * np.sqrt(edges.degrees.sum() / energy) if energy else 0
    return float(np.clip(wanted, _LEAST_SPREAD * _per_axis(start), _MOST_SPREAD))


def _per_axis(positions: Array) -> float:
    """The factor on a length along each axis that keeps the diagonal as long as in the plane."""
    return float(np.sqrt(2 / max(positions.shape[1], 2)))
