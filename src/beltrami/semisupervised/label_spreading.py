"""Label spreading: labels that fade with distance, and may be overruled."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.base.affinity import GraphKernel
from beltrami.base.targets import label_shares
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_number
from beltrami.runtime.seeds import RandomState
from beltrami.semisupervised.class_mass import decided
from beltrami.semisupervised.label_propagation import size_guide
from beltrami.semisupervised.propagator import Propagator
from beltrami.semisupervised.stranded import unreached

# By default 1 − α is this times the share of labelled rows: a walk meets several before it ends.
_FADING = 0.2
# With fewer labels a class than this, walks last longer still, to reach its far ends.
_ENOUGH = 5
# scikit-learn's α, for when its kernels are named.
_PEER_ALPHA = 0.2
# Scores below this share of the largest may be the solver's error, so they are solved for again.
_FAINT = 1e-4
# That many times over they reach the end of floating point.
_ROUNDS = 70
# The classes' sizes are √(labels / points) of the harmonic system's right side. They are settled
# once the residual is this share of that.
_SIZES_SETTLE = 0.03


def spread(
    graph: Graph, mass: Array, counts: Array, alpha: float, solve: Callable[[Sparse, Array], Array]
) -> Array:
    """The rows of F = (I − αS)⁻¹Y as shares that sum to one; zeros where no label arrives.

    With F = D^½ f the system is (D − αW) f = D^½ Y, and f has the same shares as F. Scores fade
    exponentially, so those far from every label are solved for again, given the nearer ones.
    """
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)
    matrix = sp.csr_array(sp.diags_array(degrees) - alpha * graph.adjacency)
    # Each labelled copy is a source, and has its share of the node's degree.
    sources, scores = np.sqrt(degrees / mass)[:, None] * counts, np.zeros(counts.shape)
    waiting = np.flatnonzero(~unreached(graph, counts.sum(axis=1) > 0))
    for _ in range(_ROUNDS):
        rows = matrix[waiting]
        found = np.maximum(solve(rows[:, waiting], sources[waiting] - rows @ scores), 0)
        totals = found.sum(axis=1)
        sure = totals > max(_FAINT * totals.max(), 1e-280)
        scores[waiting[sure]], waiting = found[sure], waiting[~sure]
        if sure.all() or not sure.any():
            break
    return label_shares(scores)


class LabelSpreading(Propagator):
    """Labels spread along the graph and fade; enough neighbours can overrule a given one.

    The scores are F = (I − αS)⁻¹Y, with S = D^-½ W D^-½. Zhou et al., 2004.

    Args:
        kernel: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are ``rbf``, ``knn``, ``precomputed`` and a function of two sets of
            rows. ``fit`` also takes a ``Graph``.
        gamma: The γ of the kernel exp(−γd²) between all pairs.
        n_neighbors: The size of a neighbourhood, counting the row itself: 11, or 7 for ``knn``.
        alpha: How far labels spread, between 0 and 1. By default 1 − α is a fifth of the share
            of rows that are labelled, or less with under five labels a class. With a named
            ``kernel`` or ``gamma``, α is 0.2.
        robust: Normalise class mass, so that no class swallows another. Naming a ``kernel`` or
            ``gamma`` also turns this off.
        max_iter: The most steps of conjugate gradients.
        tol: The relative residual at which they stop; at most 1e-6 is used.

    Attributes:
        classes_: The labels seen, sorted.
        transduction_: The class of each fitted row.
        label_distributions_: Each row's share for each class. They are not calibrated.
        confidence_: Each row's largest share less its second: a score for ranking rows.
        n_iter_: The steps taken.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> X, y = make_moons(300, noise=0.05, random_state=0)
        >>> few = [label if row in (0, 2) else None for row, label in enumerate(y)]
        >>> bool((LabelSpreading().fit(X, few).transduction_ == y).all())
        True
    """

    _saved: ClassVar[saved.Fields] = {"alpha_": saved.NUMBER}

    def __init__(
        self,
        kernel: GraphKernel = "auto",
        *,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        robust: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.robust = robust
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        super()._check_params()
        if self.alpha is not None and check_number("alpha", self.alpha, 0, 1, strict=True) == 1:
            raise ValueError("alpha must be below 1, or labels would never fade.")

    def _propagate(self, graph: Graph, mass: Array, counts: Array) -> Array:
        self.alpha_ = self._alpha(counts)
        scores = spread(graph, mass, counts, self.alpha_, self._solve)
        if not self._robust:
            return scores
        rough = _SIZES_SETTLE * float(np.sqrt(counts.any(axis=1).mean()))
        guide = size_guide(graph, mass, counts, partial(self._solve, tol=rough))
        shares = decided(graph, mass, scores, counts, guide=guide)
        return np.where(scores.any(axis=1, keepdims=True), shares, 0)

    def _alpha(self, counts: Array) -> float:
        if self.alpha is not None:
            return self.alpha
        if self.kernel != "auto" or self.gamma is not None:
            return _PEER_ALPHA
        labelled_share = float(counts.sum() / self.cloud_.mass.sum())
        per_class = int(counts.any(axis=1).sum()) / counts.shape[1]
        return float(1 - _FADING * labelled_share * min(1, per_class / _ENOUGH))
