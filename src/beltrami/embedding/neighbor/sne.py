"""Stochastic neighbour embedding, the original with a Gaussian kernel on the map."""

from typing import Any

import numpy as np

from beltrami.embedding.neighbor.starts import Init
from beltrami.embedding.neighbor.stochastic import Perplexity, StochasticEmbedding
from beltrami.graph.affinities import entropy
from beltrami.graph.symmetric import symmetrize
from beltrami.layout.edges import Edges
from beltrami.layout.schedules import Callback
from beltrami.layout.terms.divergences import ConditionalDivergence
from beltrami.layout.terms.repulsion import Repulsion
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.seeds import RandomState


class SNE(StochasticEmbedding):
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

    _label = "SNE"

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

    def _affinities(self, indices: Array, conditional: Array) -> Sparse:
        return symmetrize(indices, conditional, 1.0)

    def _divergence(
        self, conditional: Array, affinities: Sparse, edges: Edges
    ) -> ConditionalDivergence:
        masses = (conditional[:, 0] > 0).astype(np.float32)
        repulsion = Repulsion(len(masses), False, self.method, self.angle)
        return ConditionalDivergence(edges, entropy(conditional), masses, repulsion)

    def _stable_rate(self, n_points: int) -> float:
        # The springs' gradient is 2 Σⱼ (p(j|i) + p(i|j)) (yᵢ − yⱼ), and those weights sum to 2.
        return 1 / 4
