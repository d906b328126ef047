"""Label spreading: labels that fade with distance, and may be overruled."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.base.affinity import GraphKernel
from beltrami.base.targets import label_shares
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import check_number
from beltrami.runtime.seeds import RandomState
from beltrami.semisupervised.propagator import Propagator, decided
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
        robust: Level the classes' scores so that none swallows another. Naming a ``kernel`` or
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
        tol: float = 1e-8,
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

    def _propagate(self, graph: Graph, counts: Array) -> Array:
        known = counts.sum(axis=1) > 0
        given = label_shares(counts)
        self.alpha_ = self._alpha(float(known.mean()), known.sum() / counts.shape[1])
        # With F = D^½ f the system is (D − αW) f = D^½ Y, and f has the same shares as F.
        degrees = np.where(graph.degrees > 0, graph.degrees, 1)
        matrix = sp.csr_array(sp.diags_array(degrees) - self.alpha_ * graph.adjacency)
        sources, scores = np.sqrt(degrees)[:, None] * given, np.zeros(counts.shape)
        waiting = np.flatnonzero(~unreached(graph, known))
        for _ in range(_ROUNDS):
            rows = matrix[waiting]
            found = np.maximum(self._solve(rows[:, waiting], sources[waiting] - rows @ scores), 0)
            totals = found.sum(axis=1)
            sure = totals > max(_FAINT * totals.max(), 1e-280)
            scores[waiting[sure]], waiting = found[sure], waiting[~sure]
            if sure.all() or not sure.any():
                break
        totals = scores.sum(axis=1, keepdims=True)
        scores /= np.where(totals > 0, totals, 1)
        return decided(graph, scores, counts) * (totals > 0) if self._repairs else scores

    def _alpha(self, labelled: float, per_class: float) -> float:
        if self.alpha is None:
            named = self.kernel != "auto" or self.gamma is not None
            return _PEER_ALPHA if named else 1 - _FADING * labelled * min(1, per_class / _ENOUGH)
        if check_number("alpha", self.alpha, 0, 1, strict=True) == 1:
            raise ValueError("alpha must be below 1, or labels would never fade.")
        return self.alpha
