"""Poisson learning: labels as sources and sinks."""

import numpy as np

from beltrami.base.targets import label_shares
from beltrami.clustering.assignment import indicator
from beltrami.graph.cuts import normalized_cut
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.semisupervised.class_mass import decided
from beltrami.semisupervised.label_propagation import size_guide
from beltrami.semisupervised.propagator import Propagator


def poisson_sources(graph: Graph, counts: Array) -> Array:
    """y − ȳ for each label, with ȳ the mean in each piece, so that Lu = this is solvable."""
    piece = graph.component_labels
    totals = indicator(piece, graph.n_components) @ counts
    mean = label_shares(totals)
    return np.asarray(counts - counts.sum(axis=1, keepdims=True) * mean[piece])


class PoissonLearning(Propagator):
    """Each label is a source of its class and a sink of the others. For very few labels.

    It solves Lu = y − ȳ, whose right side is zero at unlabelled rows, with Σ dᵢuᵢ = 0 in each piece
    of the graph. Labelled rows keep their labels. Calder, Cook, Thorpe and Slepčev, 2020.

    Args:
        kernel: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are ``rbf``, ``knn``, ``precomputed`` and a function of two sets of
            rows. ``fit`` also takes a ``Graph``.
        gamma: The γ of the kernel exp(−γd²) between all pairs.
        n_neighbors: The size of a neighbourhood, counting the row itself: 11, or 7 for ``knn``.
        robust: Normalise class mass, so that no class swallows another, and fit the strength of
            each source if that cuts the graph better. Naming a ``kernel`` or ``gamma`` also
            turns this off.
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
        >>> bool((PoissonLearning().fit(X, few).transduction_ == y).all())
        True
    """

    _signed = True

    def _propagate(self, graph: Graph, mass: Array, counts: Array) -> Array:
        labels = counts.sum(axis=1, keepdims=True)
        given = label_shares(counts)
        scores = self._solve(graph.laplacian(), poisson_sources(graph, counts))
        piece, degrees = graph.component_labels, graph.degrees[:, None]
        by_piece = indicator(piece, graph.n_components)
        scores -= (by_piece @ (degrees * scores) / np.maximum(by_piece @ degrees, 1e-300))[piece]
        guide = size_guide(graph, mass, counts, self._solve) if self._robust else None
        shares = decided(graph, mass, scores, counts, self._robust, guide)
        shares = np.where(labels > 0, given, shares)
        if guide is None:
            return shares
        # The harmonic solution solves the same equation, with each source as strong as its label
        # needs. Where a class is long or in several places, equal sources cut the graph worse.
        k = counts.shape[1]
        return min(shares, guide, key=lambda each: normalized_cut(graph, each.argmax(axis=1), k))
