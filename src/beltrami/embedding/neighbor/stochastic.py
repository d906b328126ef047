"""The base of SNE and t-SNE, which differ only in their divergence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from beltrami.base import novelty
from beltrami.base.embedding import Embedding
from beltrami.embedding.neighbor.starts import Init, check_init, given_start, unit_start
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import conditional_probabilities
from beltrami.layout.edges import Edges
from beltrami.layout.placement import favour_nearest, settle
from beltrami.layout.schedules import Callback, Phase, Schedule, on_rows
from beltrami.layout.terms.repulsion import METHODS
from beltrami.layout.walkers import Divergence, descent
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.memory import require_memory

#: A number, "auto", or several numbers whose probabilities are averaged.
Perplexity: TypeAlias = float | str | Sequence[float]

# Van der Maaten's choices.
_PERPLEXITY, _EARLY_EXAGGERATION = 30.0, 12.0
# Van der Maaten's rule: beyond this many times the perplexity, neighbours have next to no weight.
_REACH = 3
# Half of van der Maaten's 250, because the start is already smooth and the momentum is higher.
_EARLY_STEPS = 125
# A start this small lets the early phase, not the first repulsion, set the large shapes.
_START_SPREAD = 1e-4
# A new row is placed among this many neighbours, with this perplexity: few keep it in its cluster.
_PLACE_NEIGHBORS, _PLACE_PERPLEXITY = 15, 10.0
# Bytes for each neighbour of each point, while its weight is made symmetric and packed.
_BYTES_AN_EDGE = 24


class StochasticEmbedding(Embedding):
    """A method writes ``_affinities``, ``_divergence`` and ``_stable_rate``."""

    _saved: ClassVar[saved.Fields] = {
        "perplexity_": saved.POSITIVE,
        "learning_rate_": saved.NUMBER,
        "kl_divergence_": saved.NUMBER,
        "n_iter_": saved.WHOLE,
    }

    _dtype = np.float32
    _label: ClassVar[str]

    n_components: int
    perplexity: Perplexity
    early_exaggeration: float | str
    learning_rate: float | str
    max_iter: int
    n_iter_without_progress: int
    min_grad_norm: float
    init: Init
    verbose: int
    method: str
    angle: float
    callback: Callback | None

    def _affinities(self, indices: Array, conditional: Array) -> Sparse:
        """The symmetric weights of the attraction, from p(j|i)."""
        raise NotImplementedError

    def _divergence(self, conditional: Array, affinities: Sparse, edges: Edges) -> Divergence:
        raise NotImplementedError

    def _stable_rate(self, n_points: int) -> float:
        """The learning rate that takes a point about to the mean of its neighbours."""
        raise NotImplementedError

    def _metric(self) -> MetricLike:
        return self.metric

    def _start_choice(self) -> Init:
        return self.init

    def _lengths(self) -> tuple[int, int]:
        """The numbers of early and late steps."""
        n_steps = check_count("max_iter", self.max_iter)
        n_early = min(n_steps // 2, _EARLY_STEPS)
        return n_early, n_steps - n_early

    def _late_exaggeration(self) -> float:
        return 1.0

    def _n_search(self) -> int:
        check_count("n_components", self.n_components)
        check_choice("method", self.method, METHODS)
        check_number("angle", self.angle, high=1)
        check_init(self._start_choice(), self.metric)
        if self.method == "barnes_hut" and self.n_components > 3:
            raise ValueError(
                "'n_components' should be at most 3 with method='barnes_hut', whose tree saves "
                "little in more dimensions. Use method='auto'."
            )
        self._schedule(1)
        return math.ceil(_REACH * max(self._perplexities()))

    def _perplexities(self) -> list[float]:
        given: Any = self.perplexity
        if isinstance(given, str) and given == "auto":
            return [_PERPLEXITY]
        several = np.ndim(given) == 1 and len(given) > 0
        return [check_number("perplexity", p, strict=True) for p in (given if several else [given])]

    def _schedule(self, n_points: int) -> Schedule:
        def phase(n_steps: int, exaggeration: float) -> Phase:
            if self.learning_rate == "auto":
                return Phase(n_steps, exaggeration, self._stable_rate(n_points) / exaggeration)
            rate = check_number("learning_rate", self.learning_rate, high=1e15, strict=True)
            return Phase(n_steps, exaggeration, rate)

        (n_early, n_late), late = self._lengths(), self._late_exaggeration()
        early = self.early_exaggeration
        early = max(_EARLY_EXAGGERATION, late) if early == "auto" else early
        return Schedule(
            self._label,
            phase(n_early, check_number("early_exaggeration", early, 1)),
            phase(n_late, late),
            check_count("n_iter_without_progress", self.n_iter_without_progress, least=-1),
            check_number("min_grad_norm", self.min_grad_norm),
            bool(self.verbose),
        )

    def _take_input(self, X: Data) -> tuple[Divergence, Array]:
        """The objective and the start. The large arrays made on the way end with this call."""
        cloud = self._take(X, self._n_search(), self._metric())
        cloud, indices, conditional = self._probabilities(cloud)
        self.cloud_, init, d = cloud, self._start_choice(), self.n_components
        affinities = self._affinities(indices, conditional)
        del indices
        edges, pieces = Edges.pack(affinities), label_components(affinities)
        self.piece_of_point_ = pieces
        if isinstance(init, str):
            start = unit_start(init, cloud, affinities, edges, pieces, d, self.seed_)
            start *= _START_SPREAD
        else:
            start = given_start(cloud, init, d)
        return self._divergence(conditional, affinities, edges), start

    def _embed(self, problem: tuple[Divergence, Array], y: Data) -> Array:
        divergence, start = problem
        schedule, walker = self._schedule(len(start)), descent(divergence)
        callback = on_rows(self.callback, self.cloud_.inverse)
        self.n_iter_ = schedule.run(walker, start, self.seed_, callback) - 1
        self.kl_divergence_, self.learning_rate_ = walker.value(), schedule.early.rate
        return walker.positions()

    def _probabilities(self, cloud: Points) -> tuple[Points, Array, Array]:
        """The cloud without its long lists, each point's neighbours, and their p(j|i).

        The lists would be most of a fit's memory, and of a saved model.
        """
        n, (*smaller, perplexity) = cloud.n_points, sorted(self._perplexities())
        if isinstance(self.perplexity, str):
            perplexity = min(perplexity, max(1, (n - 1) / _REACH))
        elif perplexity >= cloud.n_rows:
            raise ValueError(
                f"perplexity ({self.perplexity}) must be less than n_samples ({cloud.n_rows}). "
                "Lower it, or leave it out."
            )
        self.perplexity_ = perplexity
        if self.method == "exact" and not cloud.knows_all_pairs:
            raise TypeError(
                "method='exact' needs the distance between every pair, and a sparse matrix lists "
                "only some. Pass a dense one, or use method='auto'."
            )
        k = n - 1 if self.method == "exact" else min(n - 1, math.ceil(_REACH * perplexity))
        what = f"Weighing {k:,} neighbours of {n:,} rows"
        require_memory(_BYTES_AN_EDGE * n * k, what, "Use method='auto' and a lower perplexity.")
        indices, distances = cloud.nearest(k)
        kept = cloud.nearest(novelty.NEIGHBORS)
        short = replace(cloud, indices=kept[0], distances=kept[1])
        conditional = conditional_probabilities(distances, perplexity)
        for other in smaller:
            conditional += conditional_probabilities(distances, other)
        conditional /= 1 + len(smaller)
        return short, indices, conditional

    def _n_place(self) -> int:
        return _PLACE_NEIGHBORS

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        weights = conditional_probabilities(distances, min(_PLACE_PERPLEXITY, self.perplexity_))
        return settle(self.positions_, indices, favour_nearest(weights, distances), 1.0, 1.0)
