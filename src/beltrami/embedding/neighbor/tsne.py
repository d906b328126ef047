"""t-distributed stochastic neighbour embedding."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beltrami.base.peer_arguments import ignoring
from beltrami.embedding.neighbor.growing import GrowingMap
from beltrami.embedding.neighbor.perplexity import (
    MANY,
    PLACE_NEIGHBORS,
    Perplexity,
    joint_probabilities,
    neighbor_probabilities,
    neighbors_needed,
    new_probabilities,
    perplexities,
    placed_by_probability,
    with_short_lists,
)
from beltrami.embedding.neighbor.starts import Init, check_init, small_start
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import entropy
from beltrami.layout.descent import Callback, check_callback, descend, on_rows
from beltrami.layout.edges import Edges
from beltrami.layout.objective import Term
from beltrami.layout.optimizers import Momentum
from beltrami.layout.schedules import Schedule, TwoPhases, constant
from beltrami.layout.stopping import Plateau
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.terms.fields import METHODS
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.neighbors.growth import Growth
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.lengths import local_dimension
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, count_rows
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState

#: The "auto" factor on the attraction in the early phase (van der Maaten's value).
EARLY_EXAGGERATION = 12.0
#: Half of van der Maaten's 250, because the start is already smooth and the momentum is higher.
EARLY_STEPS = 125
#: Above the classic 0.5: the same divergence is reached in fewer steps.
EARLY_MOMENTUM = 0.8
#: Above the classic 0.8, for the same reason.
LATE_MOMENTUM = 0.9
# Sums that serve for several steps hold the gains back. This much momentum makes up for that.
_LATE_MOMENTUM_IF_MANY = 0.93
# Data of fewer dimensions than this keeps most of its closest neighbours on a map.
_ROOMY = 4.0
# The share of its steps that have fresh sums.
_POLISH = 0.3
# The share of a large map's steps with rough sums. The rest put the closest neighbours in order.
_ROUGH = 0.88
#: The default angle of the tree, at which its error is about that of the grid.
ANGLE = 0.9
# An edge is faint if p(j|i) + p(i|j) is under this over the perplexity. Each point has a stronger.
_FAINT = 0.9
# The steps of an update. New rows start close to their places, and more steps change no score.
_UPDATE_STEPS = 60

#: What a model file holds of t-SNE and of SNE.
SHARED_FIELDS: saved.Fields = {
    "perplexity_": saved.POSITIVE,
    "learning_rate_": saved.NUMBER,
    "kl_divergence_": saved.NUMBER,
    "n_iter_": saved.WHOLE,
}


class TSNE(GrowingMap):
    """A map that keeps each row's neighbours near it, and gives clusters room.

    It minimises KL(P ‖ Q) = Σ pᵢⱼ log(pᵢⱼ / qᵢⱼ). In the data, p(j|i) ∝ exp(−βᵢ dᵢⱼ²), with βᵢ
    set so that 2 to the entropy of p(·|i) is the perplexity, and pᵢⱼ = (p(j|i) + p(i|j)) / 2n. On
    the map, qᵢⱼ ∝ 1 / (1 + ‖yᵢ − yⱼ‖²). Van der Maaten and Hinton, 2008. The sizes of clusters
    and the gaps between them mean little.

    As in openTSNE, the fitted estimator can stand for its map: ``np.asarray(model)``,
    ``model[:, 0]``, ``model.shape``.

    Args:
        n_components: The map's dimensions. Beyond 3 the repulsion is slow on large data.
        perplexity: About how many neighbours each row attends to. ``auto`` is 30, or a third of
            the rows if that is less. A list, such as [50, 500], averages their probabilities.
        early_exaggeration: The factor on the attraction in the early phase. ``auto`` is 12, or
            ``exaggeration`` if that is more.
        learning_rate: ``auto`` is n / (4 × the phase's exaggeration).
        max_iter: The steps of both phases together.
        n_iter_without_progress: Stop when the divergence has not fallen for this many steps.
        min_grad_norm: Stop when the gradient is this small.
        init: ``pca``, ``spectral``, ``random`` or an (n, d) array. ``auto`` is the principal
            components smoothed over the graph, with its pieces set apart.
        verbose: Print the divergence every 50 steps.
        method: ``auto`` sums the repulsion exactly up to 4,000 rows, and beyond that on a grid or
            a tree, whichever is cheaper. ``barnes_hut`` never uses the grid. ``exact`` takes all
            pairs in both P and Q, and memory in proportion to n².
        angle: A cell of the tree that looks smaller than this acts as one point.
        exaggeration: The factor on the attraction in the late phase. About 4 gives a map like
            UMAP's.
        early_exaggeration_iter: The steps of the early phase; by default 125, or half of
            ``max_iter`` if that is less.
        n_iter: The steps of the late phase, in place of what ``max_iter`` leaves.
        initialization: openTSNE's name for ``init``.
        callback: Called as ``callback(step, positions)`` after each step. A true result stops
            the fit there.
        metric_params: ``{"p": ...}`` for "minkowski", or keyword arguments for a function.

    Attributes:
        embedding_: (n, d) coordinates.
        kl_divergence_: KL(P ‖ Q) of the map.
        n_iter_: The number of the last step, counted from 0.
        learning_rate_: The learning rate of the early phase.
        perplexity_: The perplexity that was used.

    Examples:
        >>> X = np.r_[0:20, 1000:1020][:, None]
        >>> Y = TSNE(perplexity=5).fit_transform(X)
        >>> bool(np.linalg.norm(Y[10] - Y[11]) < np.linalg.norm(Y[10] - Y[30]))
        True
    """

    _saved: ClassVar[saved.Fields] = SHARED_FIELDS

    _dtype = np.float32

    @ignoring(
        "neighbors",
        "knn_kwargs",
        "negative_gradient_method",
        "theta",
        "n_interpolation_points",
        "min_num_intervals",
        "ints_in_interval",
        "initial_momentum",
        "final_momentum",
        "max_grad_norm",
        "max_step_norm",
    )
    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: Perplexity = "auto",
        early_exaggeration: float | str = 12.0,
        learning_rate: float | str = "auto",
        max_iter: int = 500,
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        init: Init = "auto",
        verbose: int = 0,
        method: str = "auto",
        angle: float = ANGLE,
        exaggeration: float | None = None,
        early_exaggeration_iter: int | None = None,
        n_iter: int | None = None,
        initialization: Init | None = None,
        callback: Callback | None = None,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.early_exaggeration = early_exaggeration
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm
        self.init = init
        self.verbose = verbose
        self.method = method
        self.angle = angle
        self.exaggeration = exaggeration
        self.early_exaggeration_iter = early_exaggeration_iter
        self.n_iter = n_iter
        self.initialization = initialization
        self.callback = callback
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        check_shared_params(self, self._init)
        if self.exaggeration is not None:
            check_number("exaggeration", self.exaggeration, strict=True)
        for name in "early_exaggeration_iter", "n_iter":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least=0)

    def _take_input(self, X: Data) -> Points:
        metric = with_params(self.metric, self.metric_params)
        return self._take(X, neighbors_needed(self.perplexity, count_rows(X)), metric)

    def _embed(self, cloud: Points, y: Data) -> Array:
        # Affinities: p(j|i) over each point's nearest, or over all if "exact".
        indices, conditional, self.perplexity_ = neighbor_probabilities(
            cloud, self.perplexity, all_pairs=self.method == "exact"
        )
        n, phases = cloud.n_points, self._phases()
        large = n >= MANY and self.method != "exact"
        lifetime = repulsion_lifetime(cloud, phases.n_steps) if large else constant(1)
        cloud = self.cloud_ = with_short_lists(cloud)  # The long lists are not needed again.
        P = joint_probabilities(indices, conditional)
        del indices, conditional  # With P, these are the largest arrays of a fit.
        # A large map sets its faint edges apart: they are most of the edges, and little of P.
        faint = _FAINT / (2 * n * self.perplexity_) if large else 0.0
        edges, pieces = Edges.pack(P, low=faint), label_components(P)
        self.piece_of_point_ = pieces

        # Start: by default the principal components, smoothed over the graph and made tiny.
        start = small_start(self._init, cloud, P, edges, pieces, self.n_components, self.seed_)

        # Schedule: the attraction is exaggerated at first, so that clusters form and move freely.
        # A rate of n / (4 × exaggeration) takes a point about to the mean of its neighbours.
        late = float(self.exaggeration or 1)
        early = early_exaggeration(self.early_exaggeration, late)
        rates = learning_rates(self.learning_rate, n / 4, early, late)
        momentum = EARLY_MOMENTUM, late_momentum(n)
        optimizer = Momentum(phases.fading(*rates), phases.switching(*momentum))
        # Under late exaggeration it is not the divergence that falls, so it cannot end the run.
        patience = self.n_iter_without_progress if late == 1 else None

        # Loss: with the heavy-tailed wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²), Z = Σ wᵢⱼ and qᵢⱼ = wᵢⱼ / Z,
        #     KL(P ‖ Q) = Σ pᵢⱼ log(pᵢⱼ / wᵢⱼ) + log Z,
        # an attraction along the edges of P and a repulsion between all pairs. Their gradients add
        # up to the paper's 4 Σⱼ (pᵢⱼ − qᵢⱼ) wᵢⱼ (yᵢ − yⱼ). P's entropy only shifts the value.
        # On a large map, one sum of the repulsion or of the faint edges serves for a few steps.
        exaggeration, n_rough = phases.fading(early, late), rough_steps(n, phases.n_steps)
        terms = [
            Attraction(edges, entropy(P.data), heavy=True, weight=exaggeration),
            JointRepulsion(n, self.method, self.angle, n_rough, lifetime=lifetime),
        ]
        if large:
            rest = Edges.pack(P, high=faint)
            terms.append(Attraction(rest, 0.0, heavy=True, weight=exaggeration, lifetime=lifetime))
        del P

        # Descent: between the phases, a little noise parts points that exaggeration has merged.
        end = descend(
            terms,
            start,
            optimizer,
            phases.n_steps,
            label="t-SNE",
            stop=Plateau(patience, self.min_grad_norm, phases.n_early, phases.n_steps),
            restarts=phases.loosening(self.seed_),
            callback=on_rows(self.callback, cloud.inverse),
            verbose=bool(self.verbose),
        )
        self.kl_divergence_, self.n_iter_ = end.value, end.n_steps - 1
        self.learning_rate_ = rates[0]
        return end.positions

    def _n_grow(self) -> int:
        return neighbors_needed(self.perplexity, self.cloud_.n_rows)

    def _descend_new(self, growth: Growth, start: Array) -> Array:
        edges, late = Edges.pack(new_probabilities(growth, self.perplexity)), self.exaggeration or 1
        n = len(start)
        terms = [
            Attraction(edges, 0.0, heavy=True, weight=constant(late)),
            JointRepulsion(n, self.method, self.angle, lifetime=repulsion_lifetime(growth.cloud)),
        ]
        return descend_new(terms, growth, start, n / 4 / late)

    def _phases(self) -> TwoPhases:
        n_early, n_late = self.early_exaggeration_iter, self.n_iter
        if n_early is None:
            n_early = min(self.max_iter // 2, EARLY_STEPS)
        if n_late is None:
            n_late = max(0, self.max_iter - n_early)
        return TwoPhases(int(n_early), int(n_late))

    @property
    def _init(self) -> Init:
        return self.init if self.initialization is None else self.initialization

    def _n_place(self) -> int:
        return PLACE_NEIGHBORS

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        return placed_by_probability(self.positions_, indices, distances, self.perplexity_)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the map."""
        return np.asarray(self).shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        check_is_fitted(self)
        return np.array(self.embedding_, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]


def repulsion_lifetime(cloud: Points, n_steps: int = 0) -> Schedule:
    """The steps that one sum of the repulsion serves for, in a fit of ``n_steps`` or an update.

    On a small map a point's push is mostly that of a few others, and soon out of date. Beyond three
    steps even a large map overshoots as it unfolds, and tears. Old sums also blur the order of the
    closest neighbours, so a fit that has the room to keep that order ends with fresh ones.
    """
    if cloud.n_points < MANY:
        return constant(2)
    if not n_steps or local_dimension(cloud) >= _ROOMY:
        return constant(3)
    return lambda step: 3 if step <= (1 - _POLISH) * n_steps else 1


def rough_steps(n: int, n_steps: int) -> int:
    """The first steps of a fit, in which a large map needs only a rough sum of the repulsion.

    A smaller map is sparser, and would end at a higher divergence.
    """
    return int(_ROUGH * n_steps) if n >= MANY else 0


def late_momentum(n: int) -> float:
    return _LATE_MOMENTUM_IF_MANY if n >= MANY else LATE_MOMENTUM


def descend_new(terms: Sequence[Term], growth: Growth, start: Array, rate: float) -> Array:
    """A short late phase, in which only the new points of a grown map move."""
    optimizer = Momentum(constant(rate), constant(EARLY_MOMENTUM))
    end = descend(terms, start, optimizer, _UPDATE_STEPS, label="Updating", moving=growth.is_new)
    return end.positions


def early_exaggeration(given: float | str, late: float) -> float:
    return max(EARLY_EXAGGERATION, late) if given == "auto" else float(given)


def learning_rates(
    given: float | str, stable: float, early: float, late: float
) -> tuple[float, float]:
    """The rate of each phase. For "auto" it is ``stable`` over the phase's exaggeration."""
    if given == "auto":
        return stable / early, stable / late
    return float(given), float(given)


def check_shared_params(model: Any, init: Init) -> None:
    """Refuse bad values of the arguments that t-SNE and SNE both have."""
    check_count("n_components", model.n_components)
    check_choice("method", model.method, METHODS)
    check_number("angle", model.angle, high=1)
    check_init(init, model.metric)
    if model.method == "barnes_hut" and model.n_components > 3:
        raise ValueError(
            "'n_components' should be at most 3 with method='barnes_hut', whose tree saves "
            "little in more dimensions. Use method='auto'."
        )
    check_count("max_iter", model.max_iter)
    if model.early_exaggeration != "auto":
        check_number("early_exaggeration", model.early_exaggeration, 1)
    if model.learning_rate != "auto":
        check_number("learning_rate", model.learning_rate, high=1e15, strict=True)
    check_count("n_iter_without_progress", model.n_iter_without_progress, least=-1)
    check_number("min_grad_norm", model.min_grad_norm)
    perplexities(model.perplexity)
    check_callback(model.callback)
