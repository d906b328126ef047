"""Label propagation: the harmonic solution."""

from collections.abc import Callable

import numpy as np

from beltrami.base.targets import label_shares
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array, Sparse
from beltrami.semisupervised.class_mass import SWEPT_CLASSES, decided
from beltrami.semisupervised.propagator import Propagator
from beltrami.semisupervised.stranded import unreached
from beltrami.solvers.linear import solve_positive


def harmonic(
    graph: Graph,
    values: Array,
    known: Array,
    solve: Callable[[Sparse, Array], Array] = solve_positive,
) -> Array:
    """``values`` at the ``known`` nodes, and at every other the weighted mean of its neighbours'.

    A piece with no known node gets zeros.
    """
    extended = np.where(known[:, None], values, 0.0)
    free = np.flatnonzero(~known & ~unreached(graph, known))
    if len(free):
        rows = graph.laplacian()[free]
        extended[free] = solve(rows[:, free], -(rows @ extended))
    return extended


def walk_chances(graph: Graph, counts: Array, solve: Callable[[Sparse, Array], Array]) -> Array:
    """The chance that a walk from each node meets each class first; zeros where it meets none."""
    chances = np.maximum(harmonic(graph, label_shares(counts), counts.sum(axis=1) > 0, solve), 0)
    # The chances sum to one, unless the only ways in are too faint for floating point.
    totals = chances.sum(axis=1, keepdims=True)
    return np.where(totals > 0.5, chances / np.maximum(totals, 1e-300), 0.0)


def normalised_chances(graph: Graph, mass: Array, chances: Array, counts: Array) -> Array:
    """``walk_chances`` with class mass normalised. Labelled nodes keep their labels."""
    settled = (counts.sum(axis=1) > 0) | (chances.sum(axis=1) == 0)
    return np.where(settled[:, None], chances, decided(graph, mass, chances, counts))


def size_guide(
    graph: Graph, mass: Array, counts: Array, solve: Callable[[Sparse, Array], Array]
) -> Array | None:
    """The harmonic solution, for other methods to take the classes' sizes from.

    It fits every label, and so finds unequal sizes where smoother scores cut the graph in half.
    With one label a class it has no such advantage, and the result is None, as with many classes.
    """
    k = counts.shape[1]
    if k > SWEPT_CLASSES or np.count_nonzero(counts) <= k:
        return None
    return normalised_chances(graph, mass, walk_chances(graph, counts, solve), counts)


class LabelPropagation(Propagator):
    """Each row takes the label that a random walk from it is most likely to meet first.

    Those chances are the harmonic function: Lf = 0 at unlabelled rows, and f = y at labelled ones,
    which keep their labels. Zhu, Ghahramani and Lafferty, 2003.

    Args:
        kernel: ``auto`` is a neighbour graph with adaptive weights, or ``rbf`` if ``gamma`` is
            given. The others are ``rbf``, ``knn``, ``precomputed`` and a function of two sets of
            rows. ``fit`` also takes a ``Graph``.
        gamma: The γ of the kernel exp(−γd²) between all pairs.
        n_neighbors: The size of a neighbourhood, counting the row itself: 11, or 7 for ``knn``.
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
        >>> bool((LabelPropagation().fit(X, few).transduction_ == y).all())
        True
    """

    def _propagate(self, graph: Graph, mass: Array, counts: Array) -> Array:
        chances = walk_chances(graph, counts, self._solve)
        return normalised_chances(graph, mass, chances, counts) if self._robust else chances
