"""Turns smooth class scores into decisions, without letting one class swallow another.

With few labels, each class's score is mostly a constant, and the class with the highest constant
wins everywhere (Nadler, Srebro and Zhou, 2009). The remedy is to subtract a level from each. No one
level suits all data, so three are tried, and the one whose classes cut the graph best is kept.
"""

import numpy as np
from scipy.special import softmax

from beltrami.graph.graph import Graph
from beltrami.learning.cuts import normalized_cut
from beltrami.runtime.arrays import Array

# The levels outside the classes settle within this many rounds.
_ROUNDS = 8
# A typical member of a class is given e⁴ ≈ 55 times the share of all other classes together.
_CONTRAST = 4.0


def best_levels(graph: Graph, scores: Array, counts: Array) -> Array:
    """What to subtract from each class's score: nothing, its mean, or its mean outside the class.

    The mean suits classes of like size, and the mean outside suits unequal ones. ``counts`` holds
    the labels at each node.
    """
    free, k = ~counts.any(axis=1), scores.shape[1]
    if free.sum() < k:
        return np.zeros(k)
    unknown, given = scores[free], counts.argmax(axis=1)
    totals = unknown.sum(axis=0)
    outside = mean = totals / len(unknown)
    for _ in range(_ROUNDS):
        labels = (unknown - outside).argmax(axis=1)
        inside = np.bincount(labels, unknown[np.arange(len(labels)), labels], k)
        others = len(labels) - np.bincount(labels, minlength=k)
        outside = np.where(others > 0, (totals - inside) / np.maximum(others, 1), outside)

    def cut(levels: Array) -> float:
        return normalized_cut(graph, np.where(free, (scores - levels).argmax(axis=1), given), k)

    return min(np.zeros(k), mean, outside, key=cut)


def sharpness(scores: Array) -> float:
    """The factor that gives a typical row's best score its usual lead in ``shares``."""
    k = scores.shape[1]
    lead = np.mean(scores.max(axis=1) - scores.mean(axis=1)) * k / max(1, k - 1)
    return float((_CONTRAST + np.log(max(1, k - 1))) / lead) if lead > 1e-300 else 1.0


def shares(scores: Array) -> Array:
    """Scores as shares that sum to one, in the same order."""
    return np.asarray(softmax(scores, axis=1))


def margins(distributions: Array) -> Array:
    """Each row's largest share less its second largest."""
    if distributions.shape[1] == 1:
        return distributions[:, 0].copy()
    second, first = np.partition(distributions, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)
