"""t-distributed stochastic neighbour embedding."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beltrami.embedding.neighbor.starts import Init
from beltrami.embedding.neighbor.stochastic import Perplexity, StochasticEmbedding
from beltrami.graph.affinities import entropy
from beltrami.graph.symmetric import symmetrize
from beltrami.layout.edges import Edges
from beltrami.layout.schedules import Callback
from beltrami.layout.terms.divergences import JointDivergence
from beltrami.layout.terms.repulsion import Repulsion
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState


class TSNE(StochasticEmbedding):
    """A map that keeps each row's neighbours near it, and gives clusters room.

    It minimises KL(P ‖ Q), where pᵢⱼ = (p(j|i) + p(i|j)) / 2n, p(j|i) ∝ exp(−βᵢ dᵢⱼ²) and
    qᵢⱼ ∝ 1 / (1 + ‖yᵢ − yⱼ‖²). Van der Maaten and Hinton, 2008. The sizes of clusters and the
    gaps between them mean little.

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

    _label = "t-SNE"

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
        angle: float = 0.9,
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

    def _affinities(self, indices: Array, conditional: Array) -> Sparse:
        # The total is n, less the points that have no known neighbour.
        return symmetrize(
            indices, conditional, 0.5 / (int(np.count_nonzero(conditional[:, 0])) or 1)
        )

    def _divergence(self, conditional: Array, affinities: Sparse, edges: Edges) -> JointDivergence:
        repulsion = Repulsion(len(conditional), True, self.method, self.angle)
        return JointDivergence(edges, entropy(affinities.data), repulsion)

    def _stable_rate(self, n_points: int) -> float:
        return n_points / 4

    def _metric(self) -> MetricLike:
        return with_params(self.metric, self.metric_params)

    def _start_choice(self) -> Init:
        return self.init if self.initialization is None else self.initialization

    def _lengths(self) -> tuple[int, int]:
        n_early, n_late = super()._lengths()
        if self.early_exaggeration_iter is not None:
            n_early = check_count("early_exaggeration_iter", self.early_exaggeration_iter, least=0)
            n_late = max(0, self.max_iter - n_early)
        return n_early, n_late if self.n_iter is None else check_count("n_iter", self.n_iter, 0)

    def _late_exaggeration(self) -> float:
        if self.exaggeration is None:
            return 1.0
        return check_number("exaggeration", self.exaggeration, strict=True)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the map."""
        return np.asarray(self).shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        check_is_fitted(self)
        return np.array(self.embedding_, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]
