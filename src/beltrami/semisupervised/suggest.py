"""Chooses the rows that are most worth labelling."""

import numpy as np

from beltrami.base.targets import are_measurements, one_per_row, read_labels, read_values
from beltrami.clustering.assignment import directions
from beltrami.clustering.kmeans import coreset, kmeans, lloyd, nearest, plus_plus
from beltrami.graph.graph import Graph
from beltrami.graph.lumping import multiplicity
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads
from beltrami.semisupervised.propagator import N_NEIGHBORS, points_and_graph

# Eigenvectors: one for each label, but more than this many cost time and told no more in trials.
_VECTORS = 40
# The eigenvectors' relative residual: rough ones are enough to place medoids.
_TOL = 3e-2
# Steps of k-means, which need not converge either.
_STEPS = 30
# Restarts of k-means share about this many centres between them, up to ten restarts.
_RESTART_CENTRES = 300
# Points that k-means sees.
_SAMPLE = 20_000
# Or this many for each new centre, if that is more.
_SAMPLE_EACH = 10


def suggest_labels(
    X: Data,
    n: int,
    y: Data = None,
    *,
    n_neighbors: int = N_NEIGHBORS - 1,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """The numbers of ``n`` rows to label next, the one that stands for the most rows first.

    They are the medoids of k-means clusters in the spectral embedding, so each is typical of a
    region of the graph. There are fewer only if there are fewer different unlabelled rows.

    Args:
        X: Rows, a ``Neighbors`` or a ``Graph``.
        n: How many to choose.
        y: The classes or numbers known so far. Their rows hold their regions, and are not chosen.
        n_neighbors: Neighbours of each row in the graph.
        metric: As in ``find_neighbors``.
        random_state: Seeds the search and k-means.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.concatenate([np.arange(30.0), 100 + np.arange(20.0)])[:, None]
        >>> (suggest_labels(X, 2) >= 30).tolist()
        [False, True]
    """
    n, k = check_count("n", n), check_count("n_neighbors", n_neighbors)
    seed = as_seed(random_state)
    with threads(n_jobs):
        cloud, graph = points_and_graph(X, k, metric, seed)
        known = np.bincount(cloud.inverse, _labelled(y, cloud.n_rows)) > 0
        free = np.flatnonzero(~known)
        if len(free) <= n:
            return np.sort(cloud.first[free]).astype(np.int64)
        mass = multiplicity(cloud)
        rows = _embedding(graph, mass, n + int(known.sum()), seed)
        centres = _centres(rows[free], mass[free], rows[known], n, seed)
        chosen = _medoids(rows[free], mass[free], centres, int(known.sum()), graph.degrees[free])
        return cloud.first[free[chosen]].astype(np.int64)


def _labelled(y: Data, n_rows: int) -> Array:
    if y is None:
        return np.zeros(n_rows, bool)
    if are_measurements(one_per_row(y, n_rows)):
        return np.asarray(~np.isnan(read_values(y, n_rows)))
    return np.asarray(read_labels(y, n_rows)[1] >= 0)


def _embedding(graph: Graph, mass: Array, n_labels: int, seed: int) -> Array:
    """Directions in the first eigenvectors, for the largest pieces; the rest are at the origin."""
    m = min(max(2, n_labels), _VECTORS)
    # Where not every piece can have a label, one too small for a quarter of one gets no vector.
    sizes = np.bincount(graph.component_labels, mass)
    least = 0 if len(sizes) <= n_labels else min(sizes.max(), mass.sum() / (4 * n_labels))
    kept = (sizes >= least)[graph.component_labels]
    part = graph.subgraph(np.flatnonzero(kept))
    m = min(len(part), max(m, min(part.n_components + m // 2, n_labels)))
    rows = np.zeros((len(graph), m))
    rows[kept] = directions(part.spectrum(m, "random_walk", tol=_TOL, random_state=seed)[1])
    return rows


def _centres(rows: Array, mass: Array, taken: Array, n: int, seed: int) -> Array:
    """``taken`` and, after them, ``n`` new centres."""
    rng = np.random.default_rng(seed)
    rows, weights = coreset(rows, mass, max(_SAMPLE, _SAMPLE_EACH * n), rng)
    if not len(taken):
        restarts = int(np.clip(_RESTART_CENTRES // n, 1, 10))
        return kmeans(rows, weights, n, seed, n_init=restarts, max_iter=_STEPS).centres
    start = np.vstack([taken, rows[plus_plus(rows, weights, n, rng, taken)]])
    return lloyd(rows, weights, start, max_iter=_STEPS, n_fixed=len(taken)).centres


def _medoids(rows: Array, mass: Array, centres: Array, n_fixed: int, degrees: Array) -> Array:
    """The row nearest each new centre, heaviest cluster first; others make up for empty ones."""
    labels, gaps = nearest(rows, centres)
    order = np.lexsort((-degrees, gaps.round(12), labels))
    clusters, first = np.unique(labels[order], return_index=True)
    sizes = np.bincount(labels, mass)[clusters]
    new = clusters >= n_fixed
    chosen = order[first[new]][np.argsort(-sizes[new], kind="stable")]
    spare = np.argsort(-gaps, kind="stable")
    return np.concatenate([chosen, spare[~np.isin(spare, chosen)]])[: len(centres) - n_fixed]
