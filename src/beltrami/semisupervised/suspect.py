"""Finds given labels that the rest of the data contradicts."""

import numpy as np

from beltrami.base.targets import (
    are_measurements,
    label_mass,
    label_shares,
    one_per_row,
    read_labels,
    read_values,
    value_counts,
)
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads
from beltrami.semisupervised.label_propagation import harmonic
from beltrami.semisupervised.propagator import N_NEIGHBORS, points_and_graph
from beltrami.semisupervised.stranded import unreached

#: Above this score a label looks wrong: another class leads it by 80 points in 100, or a value is
#: six typical errors from what its neighbours suggest.
LOOKS_WRONG = 0.9
# Labels are hidden a fifth at a time, which leaves each most of its neighbours.
_FOLDS = 5
# An error of this many typical ones scores a half.
_HALF = 2.0
# The typical error is read at this quantile, not the median: tables have long tails.
_QUANTILE = 0.9
# There a normal error is this many σ.
_NORMAL_QUANTILE = 1.645


def suspect_labels(
    X: Data,
    y: Data,
    *,
    kind: str = "auto",
    n_neighbors: int = N_NEIGHBORS - 1,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """A score from 0 to 1 for each row: high where its label disagrees with its neighbours'.

    Each label is hidden in turn and predicted from the others by the harmonic solution. For
    classes the score is (1 + the best other class's chance − its own) / 2. For numbers it is
    z² / (z² + 4), with z the error in typical errors. Above 0.9 a label looks wrong. Rows with no
    label, or with nothing to check it against, score 0.

    Args:
        X: Rows, a ``Neighbors`` or a ``Graph``.
        y: Classes or numbers. Some may be unknown, as in ``fit``.
        kind: ``classes``, ``numbers``, or ``auto``: numbers if any has a fractional part.
        n_neighbors: Neighbours of each row in the graph.
        metric: As in ``find_neighbors``.
        random_state: Seeds the search, and the order in which labels are hidden.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X, y = np.arange(60.0)[:, None], np.repeat(["low", "high"], 30)
        >>> y[7] = "high"
        >>> np.flatnonzero(suspect_labels(X, y) > 0.9).tolist()
        [7]
    """
    check_choice("kind", kind, ("auto", "classes", "numbers"))
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    with threads(n_jobs):
        cloud, graph = points_and_graph(X, k, metric, seed)
        if kind == "numbers" or (kind == "auto" and are_measurements(one_per_row(y, cloud.n_rows))):
            return _suspect_values(cloud, graph, read_values(y, cloud.n_rows), seed)
        return _suspect_classes(cloud, graph, read_labels(y, cloud.n_rows)[1], seed)


def _held_out(
    graph: Graph, values: Array, known: Array, strata: Array, seed: int
) -> tuple[Array, Array]:
    """Each known node's value as the others predict it, and whether any of them reaches it."""
    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(known))
    nodes = nodes[np.argsort(strata[nodes], kind="stable")]
    predicted, reached = np.zeros(values.shape), np.zeros(len(known), bool)
    for fold in range(min(_FOLDS, len(nodes))):
        hidden, shown = nodes[fold::_FOLDS], known.copy()
        shown[hidden] = False
        predicted[hidden] = harmonic(graph, values, shown)[hidden]
        reached[hidden] = ~unreached(graph, shown)[hidden]
    return predicted, reached


def _suspect_classes(cloud: Points, graph: Graph, codes: Array, seed: int) -> Array:
    rows, scores = np.flatnonzero(codes >= 0), np.zeros(len(codes))
    if codes.max() < 1:
        return scores
    counts = label_mass(cloud, codes, codes.max() + 1).toarray()
    given = label_shares(counts)
    predicted, _ = _held_out(graph, given, counts.any(axis=1), counts.argmax(axis=1), seed)
    # Each copy with another label is as strong evidence as the whole graph.
    points, own = cloud.inverse[rows], (np.arange(len(rows)), codes[rows])
    votes = predicted[points] + counts[points] * (given[points].max(axis=1, keepdims=True) < 1)
    votes[own] -= given[points][own] < 1
    weight, support = votes.sum(axis=1), votes[own].copy()
    votes[own] = 0
    # A class's only label has nothing to agree with.
    checked = (weight > 0.5) & (np.count_nonzero(counts, axis=0) > 1)[codes[rows]]
    lead = (votes.max(axis=1) - support) / np.maximum(weight, 0.5)
    scores[rows] = np.where(checked, np.clip((1 + lead) / 2, 0, 1), 0)
    return scores


def _suspect_values(cloud: Points, graph: Graph, values: Array, seed: int) -> Array:
    counts, means = value_counts(cloud, values)
    centre = np.nanmedian(values)
    predicted, reached = _held_out(graph, means[:, None] - centre, counts > 0, means, seed)
    errors = np.abs(values - centre - predicted[cloud.inverse, 0])
    checked = reached[cloud.inverse] & ~np.isnan(values)
    scores = np.zeros(len(values))
    if checked.any() and (spread := np.abs(values[checked] - centre).max()) > 0:
        typical = max(np.quantile(errors[checked], _QUANTILE) / _NORMAL_QUANTILE, 1e-6 * spread)
        squares = (errors[checked] / typical) ** 2
        scores[checked] = squares / (squares + _HALF**2)
    return scores
