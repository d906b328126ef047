"""Turns smooth class scores into decisions, without letting one class swallow another.

With few labels, each class's score is mostly a constant, and the class with the highest constant
wins everywhere (Nadler, Srebro and Zhou, 2009). The remedy is to level the scores. No one rule
suits all data, so a few are tried, and the one whose classes cut the graph best is kept.
"""

import numpy as np
from scipy.special import softmax

from beltrami.graph.cuts import best_threshold, normalized_cut
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# The levels outside the classes settle within this many rounds.
_ROUNDS = 8
# A boundary moves to a neck only if that cuts less than this share, since low cuts occur by chance.
_FAR_LOWER = 0.5
# Among more classes than this, no one neck could halve the whole cut.
_SWEPT_CLASSES = 8
# A typical member of a class is given e⁴ ≈ 55 times the share of all other classes together.
_CONTRAST = 4.0


def best_levels(graph: Graph, scores: Array, counts: Array) -> tuple[Array, Array]:
    """A factor and a level for each class, for the new scores: factor · score − level.

    The factor is 1, or evens out the numbers of labels, which ``counts`` holds for each node. The
    level is 0; or the mean score, which suits classes of like size; or the mean outside the class,
    which suits unequal ones.
    """
    free, k = ~counts.any(axis=1), scores.shape[1]
    ones, n_labels = np.ones(k), np.count_nonzero(counts, axis=0)
    rules = [(ones, np.zeros(k))]
    if not free.sum() >= k > 1:
        return rules[0]
    for factors in [ones, n_labels.mean() / n_labels][: 1 + (np.ptp(n_labels) > 0)]:
        unknown = factors * scores[free]
        rules += [(factors, unknown.mean(axis=0)), (factors, _mean_outside(unknown))]
    given = counts.argmax(axis=1)

    def cut(rule: tuple[Array, Array]) -> float:
        labels = (rule[0] * scores - rule[1]).argmax(axis=1)
        return normalized_cut(graph, np.where(free, labels, given), k)

    factors, levels = best = min(rules, key=cut)
    if k > _SWEPT_CLASSES:
        return best
    swept = factors, levels + _necks(graph, factors * scores - levels, np.where(free, -1, given))
    return swept if cut(swept) < _FAR_LOWER * cut(best) else best


def _necks(graph: Graph, scores: Array, given: Array) -> Array:
    """Levels that move each class's boundary in turn to the narrowest place between the labels."""
    levels = np.zeros(scores.shape[1])
    for own in range(len(levels) - (len(levels) == 2)):
        others = np.delete(scores - levels, own, axis=1).max(axis=1)
        held = np.where(given == own, np.inf, -np.inf)
        levels[own] = best_threshold(graph, np.where(given < 0, scores[:, own] - others, held))
    return levels


def _mean_outside(scores: Array) -> Array:
    (n, k), totals = scores.shape, scores.sum(axis=0)
    levels = totals / n
    for _ in range(_ROUNDS):
        labels = (scores - levels).argmax(axis=1)
        inside = np.bincount(labels, scores[np.arange(n), labels], k)
        others = n - np.bincount(labels, minlength=k)
        levels = np.where(others > 0, (totals - inside) / np.maximum(others, 1), levels)
    return np.asarray(levels)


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
