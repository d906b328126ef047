"""Stochastic neighbour embedding, the original with a Gaussian kernel on the map."""

from typing import Any, ClassVar

import numpy as np

from beltrami.base.embedding import Embedding
from beltrami.embedding.neighbor import tsne
from beltrami.embedding.neighbor.perplexity import (
    PLACE_NEIGHBORS,
    Perplexity,
    neighbor_probabilities,
    neighbors_needed,
    placed_by_probability,
    with_short_lists,
)
from beltrami.embedding.neighbor.starts import Init, small_start
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import entropy
from beltrami.graph.symmetric import symmetrize
from beltrami.layout.descent import Callback, descend, on_rows
from beltrami.layout.edges import Edges
from beltrami.layout.optimizers import Momentum
from beltrami.layout.schedules import TwoPhases
from beltrami.layout.stopping import Plateau
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.terms.repulsion import ConditionalRepulsion
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, count_rows
from beltrami.runtime.seeds import RandomState


class SNE(Embedding):
    """A map on which each row picks about the same neighbours as in the data.

    It minimises Σᵢ KL(Pᵢ ‖ Qᵢ), where p(j|i) ∝ exp(−βᵢ dᵢⱼ²) and q(j|i) ∝ exp(−‖yᵢ − yⱼ‖²).
    Hinton and Roweis, 2002. It tears less than t-SNE does, and leaves clusters touching.

    The arguments and attributes mean what they do in ``TSNE``, but for two: ``kl_divergence_`` is
    the sum over the distinct rows, and the ``auto`` learning rate does not depend on n.

    Examples:
        >>> Y = SNE(n_components=1, perplexity=5).fit_transform(np.arange(30.0)[:, None])
        >>> bool(abs(np.corrcoef(Y[:, 0], np.arange(30))[0, 1]) > 0.99)
        True
    """

    _saved: ClassVar[saved.Fields] = tsne.SHARED_FIELDS

    _dtype = np.float32

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: Perplexity = "auto",
        early_exaggeration: float | str = 12.0,
        learning_rate: float | str = "auto",
        max_iter: int = 400,
        n_iter_without_progress: int = 100,
        min_grad_norm: float = 1e-7,
        init: Init = "auto",
        verbose: int = 0,
        method: str = "auto",
        angle: float = 0.7,
        callback: Callback | None = None,
        metric: MetricLike = "euclidean",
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
        self.callback = callback
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        tsne.check_shared_params(self, self.init)

    def _take_input(self, X: Data) -> Points:
        return self._take(X, neighbors_needed(self.perplexity, count_rows(X)))

    def _embed(self, cloud: Points, y: Data) -> Array:
        # Affinities: a pair's spring is the same from both ends, so P = (p(j|i) + p(i|j)) / 2.
        indices, conditional, self.perplexity_ = neighbor_probabilities(
            cloud, self.perplexity, all_pairs=self.method == "exact"
        )
        cloud = self.cloud_ = with_short_lists(cloud)
        P = symmetrize(indices, conditional, 0.5)
        del indices  # With P and the probabilities, the largest array of a fit.
        edges, pieces = Edges.pack(P), label_components(P)
        self.piece_of_point_ = pieces

        # Start: by default the principal components, smoothed over the graph and made tiny.
        start = small_start(self.init, cloud, P, edges, pieces, self.n_components, self.seed_)

        # Schedule: t-SNE's. A row of P sums to about one, so a rate of 1 / (4 × exaggeration)
        # takes a point about to the mean of its neighbours.
        n_early = min(int(self.max_iter) // 2, tsne.EARLY_STEPS)
        phases = TwoPhases(n_early, int(self.max_iter) - n_early)
        early = tsne.early_exaggeration(self.early_exaggeration, late=1.0)
        rates = tsne.learning_rates(self.learning_rate, 1 / 4, early, late=1.0)
        momentum = phases.switching(tsne.EARLY_MOMENTUM, tsne.LATE_MOMENTUM)

        # Loss: with q(j|i) = wᵢⱼ / Zᵢ, Σᵢ KL(Pᵢ ‖ Qᵢ) = Σ p(j|i) log(p(j|i) / wᵢⱼ) + Σᵢ log Zᵢ.
        has_neighbor = (conditional[:, 0] > 0).astype(np.float32)
        terms = [
            Attraction(edges, entropy(conditional), heavy=False, weight=phases.fading(early, 1.0)),
            ConditionalRepulsion(has_neighbor, self.method, self.angle),
        ]
        del P, conditional
        end = descend(
            terms,
            start,
            Momentum(phases.fading(*rates), momentum),
            phases.n_steps,
            label="SNE",
            stop=Plateau(self.n_iter_without_progress, self.min_grad_norm, n_early, phases.n_steps),
            restarts=phases.loosening(self.seed_),
            callback=on_rows(self.callback, cloud.inverse),
            verbose=bool(self.verbose),
        )
        self.kl_divergence_, self.n_iter_ = end.value, end.n_steps - 1
        self.learning_rate_ = rates[0]
        return end.positions

    def _n_place(self) -> int:
        return PLACE_NEIGHBORS

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        return placed_by_probability(self.positions_, indices, distances, self.perplexity_)
