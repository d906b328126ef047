"""Class mass normalisation: turns scores into decisions without one class swallowing another.

With few labels, each class's score is mostly a constant, and the class with the highest constant
wins everywhere (Nadler, Srebro and Zhou, 2009). The remedy is to scale and shift the scores. No one
rule suits all data, so a few are tried, and the one whose classes cut the graph best is kept.

``counts`` holds the labelled mass of each class at each node, and ``mass`` each node's whole mass.
"""

import numpy as np
from scipy.special import softmax

from beltrami.graph.cuts import best_threshold, normalized_cut
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel

# Offsets that depend on each other settle within this many rounds.
_ROUNDS = 8
# Classes have their sizes once none is off by this share of the rows.
_SIZE_ERROR = 1e-3
# A boundary moves to a neck only if that cuts less than this share, since low cuts occur by chance.
_FAR_LOWER = 0.5
#: Boundaries are moved one by one among this many classes. With more, no one matters much.
SWEPT_CLASSES = 8
# A typical member of a class is given e⁴ ≈ 55 times the share of all other classes together.
_CONTRAST = 4.0


def normalisation(
    graph: Graph, mass: Array, scores: Array, counts: Array, sweep: bool = True
) -> tuple[Array, Array]:
    """A factor and an offset for each class, for the new scores: factor · score − offset.

    The factor is 1, or evens out the classes' labelled masses. The offset is 0; or the mean score,
    which suits classes of like size; or the mean outside the class, which suits unequal ones.
    ``sweep`` then tries to move each boundary to a neck.
    """
    free, k = ~counts.any(axis=1), scores.shape[1]
    rules = [(np.ones(k), np.zeros(k))]
    if k == 1 or free.sum() < k:
        return rules[0]
    labelled, scalings = counts.sum(axis=0), [np.ones(k)]
    if np.ptp(labelled) > 0:
        scalings.append(labelled.mean() / labelled)
    for factors in scalings:
        unknown = factors * scores[free]
        rules.append((factors, mass[free] @ unknown / mass[free].sum()))
        rules.append((factors, mean_outside(unknown, mass[free])))
    given = counts.argmax(axis=1)

    def cut(rule: tuple[Array, Array]) -> float:
        labels = (rule[0] * scores - rule[1]).argmax(axis=1)
        return normalized_cut(graph, np.where(free, labels, given), k)

    factors, offsets = best = min(rules, key=cut)
    if k > SWEPT_CLASSES or not sweep:
        return best
    levelled = np.ascontiguousarray(factors * scores - offsets)
    swept = factors, offsets + _necks(graph, levelled, np.where(free, -1, given))
    return swept if cut(swept) < _FAR_LOWER * cut(best) else best


def _necks(graph: Graph, scores: Array, given: Array) -> Array:
    """Offsets that move each class's boundary in turn to the narrowest place between the labels."""
    k = scores.shape[1]
    offsets = np.zeros(k)
    for own in range(1 if k == 2 else k):  # Two classes share their one boundary.
        held = np.where(given == own, np.inf, -np.inf)
        offsets[own] = best_threshold(graph, np.where(given < 0, _lead(scores, offsets, own), held))
    return offsets


@kernel
def _lead(scores: Array, offsets: Array, own: int) -> Array:
    """The largest offset with which the class ``own`` would win each node."""
    leads = np.empty(len(scores))
    for node in range(len(scores)):
        rival = -np.inf
        for other in range(len(offsets)):
            rival = max(rival, -np.inf if other == own else scores[node, other] - offsets[other])
        leads[node] = scores[node, own] - rival
    return leads


def _to_sizes(scores: Array, mass: Array, sizes: Array) -> Array:
    """Offsets that give the classes about these shares of the mass."""
    k = scores.shape[1]
    offsets = np.zeros(k)
    for _ in range(_ROUNDS):
        for own in range(1 if k == 2 else k):
            leads = _lead(scores, offsets, own)
            order = np.argsort(leads)
            # The boundary lies between two nodes, so that neither is a tie.
            below = np.cumsum(mass[order]) - mass[order] / 2
            offsets[own] = np.interp((1 - sizes[own]) * mass.sum(), below, leads[order])
        found = np.bincount((scores - offsets).argmax(axis=1), mass, k) / mass.sum()
        if k == 2 or np.abs(found - sizes).max() < _SIZE_ERROR:
            break
    return offsets


def mean_outside(scores: Array, mass: Array) -> Array:
    """Each class's mean score at the nodes that, with these means as offsets, go to the others."""
    (n, k), totals = scores.shape, mass @ scores
    offsets = totals / mass.sum()
    for _ in range(_ROUNDS):
        labels = (scores - offsets).argmax(axis=1)
        inside = np.bincount(labels, mass * scores[np.arange(n), labels], k)
        sizes = np.bincount(labels, mass, k)
        outside = sizes.sum() - sizes
        np.divide(totals - inside, outside, out=offsets, where=outside > 0)
    return np.asarray(offsets)


def sharpness(scores: Array, mass: Array) -> float:
    """The factor that gives a typical row's best score its usual lead in ``shares``."""
    k = scores.shape[1]
    lead = np.average(scores.max(axis=1) - scores.mean(axis=1), weights=mass) * k / max(1, k - 1)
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


def decided(
    graph: Graph,
    mass: Array,
    scores: Array,
    counts: Array,
    normalise: bool = True,
    guide: Array | None = None,
) -> Array:
    """Scores as class shares. Each piece chooses among the classes labelled in it.

    ``guide`` holds another method's shares. The classes are then given the sizes that it found.
    """
    distributions = np.zeros(scores.shape)
    for nodes in graph.pieces():
        present = np.flatnonzero(counts[nodes].any(axis=0))
        cells = np.ix_(nodes, present)
        if len(present) == 1:
            distributions[cells] = 1
        elif len(present):
            own, piece = scores[cells], graph.subgraph(nodes)
            if normalise:
                factors, offsets = normalisation(
                    piece, mass[nodes], own, counts[cells], guide is None
                )
                own = factors * own - offsets
            free = ~counts[nodes].any(axis=1)
            if guide is not None and free.sum() >= len(present):
                weights = mass[nodes][free]
                sizes = np.bincount(guide[cells][free].argmax(axis=1), weights, len(present))
                own = own - _to_sizes(np.ascontiguousarray(own[free]), weights, sizes / sizes.sum())
            distributions[cells] = shares(sharpness(own, mass[nodes]) * own)
    return distributions
