"""How much weight the edges between clusters carry."""

import numpy as np

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.solvers.products import Operator, multiply

# Rounds of polishing at most. It stops sooner once the cut no longer falls.
_POLISHES = 3
# Steps of the random walk in a round: so few move only the rows near a boundary.
_STEPS = 3


def flows(graph: Graph, labels: Array, k: int) -> Array:
    """The (k, k) total weight from each cluster to each. A row sums to its cluster's volume."""
    (a, b, sums), out = link_sums(graph, labels, np.ones((len(labels), 1))), np.zeros((k, k))
    out[a, b] = sums[:, 0]
    return out


def csr_arrays(graph: Graph) -> tuple[Array, Array, Array]:
    """The row starts, columns and weights, in the one form that kernels take."""
    return Operator.of(graph.adjacency).parts[:3]


def link_sums(graph: Graph, labels: Array, values: Array) -> tuple[Array, Array, Array]:
    """The pairs of clusters (a, b) that an edge joins, and Σ wᵢⱼ values[i] over i in a, j in b.

    ``values`` has a row for each node. Unlike ``flows``, this suits any number of clusters.
    """
    sizes, arrays = np.bincount(labels), csr_arrays(graph)
    labels, values = labels.astype(np.int32), np.require(values, np.float64, ["C", "W"])
    nodes = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    most = min(len(sizes) ** 2, graph.adjacency.nnz)
    pairs, sums = np.empty((most, 2), np.int32), np.zeros((most, values.shape[1]))
    found = _add_links(*arrays, labels, nodes, values, np.full(len(sizes), -1), pairs, sums)
    return pairs[:found, 0].copy(), pairs[:found, 1].copy(), sums[:found].copy()


@kernel
def _add_links(
    indptr: Array,
    indices: Array,
    weights: Array,
    labels: Array,
    nodes: Array,
    values: Array,
    slots: Array,
    pairs: Array,
    sums: Array,
) -> int:
    """``nodes`` come cluster by cluster. ``slots[b]`` is the latest pair that ends in b."""
    found = first = 0
    current = -1
    for i in nodes:
        if labels[i] != current:
            current, first = labels[i], found
        for at in range(indptr[i], indptr[i + 1]):
            other = labels[indices[at]]
            if slots[other] < first:
                slots[other], pairs[found, 0], pairs[found, 1] = found, current, other
                found += 1
            for column in range(values.shape[1]):
                sums[slots[other], column] += weights[at] * values[i, column]
    return found


def normalized_cut(graph: Graph, labels: Array, k: int) -> float:
    """Σ cut(A) / volume(A) over the clusters (Shi and Malik, 2000). An empty one counts as 1."""
    a, b, sums = link_sums(graph, labels, np.ones((len(labels), 1)))
    volumes, inside = np.bincount(a, sums[:, 0], k), np.bincount(a, sums[:, 0] * (a == b), k)
    return float(k - np.sum(inside / np.where(volumes > 0, volumes, 1)))


@kernel
def _add_crossings(indptr: Array, indices: Array, weights: Array, ranks: Array, out: Array) -> None:
    for i in range(len(ranks)):
        for at in range(indptr[i], indptr[i + 1]):
            out[ranks[i]] += weights[at] * np.sign(ranks[indices[at]] - ranks[i])


def best_threshold(graph: Graph, values: Array) -> float:
    """The level that parts the nodes by ``values`` with the least normalised cut.

    Infinite values hold their nodes on one side.
    """
    order, changes = np.argsort(values), np.zeros(len(values))
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.arange(len(values))
    _add_crossings(*csr_arrays(graph), ranks, changes)
    volumes, ordered = np.cumsum(graph.degrees[order]), values[order]
    sides = np.maximum(volumes * (volumes[-1] - volumes), 1e-300)
    free = np.isfinite(ordered)
    places = np.flatnonzero(free[:-1] & free[1:] & (ordered[:-1] < ordered[1:]))
    if not len(places):
        return 0.0
    best = places[np.argmin((np.cumsum(changes) / sides)[places])]
    return float(ordered[best] + ordered[best + 1]) / 2


def joining_gains(between: Array) -> Array:
    """From the ``flows``: for a < b, the fall in the normalised cut if they are joined."""
    volumes, inside = np.maximum(between.sum(axis=1), 1e-300), between.diagonal()
    kept = inside / volumes
    joined = (inside[:, None] + inside + 2 * between) / (volumes[:, None] + volumes)
    return np.where(np.tri(len(kept), dtype=bool), -np.inf, 1 + joined - kept[:, None] - kept)


def merges(graph: Graph, labels: Array, m: int) -> dict[int, Array]:
    """Join ``m`` clusters two at a time, always the two that lower the normalised cut most.

    For each count k, the result holds the cluster among k that each of the m falls in.
    """
    between, parent, found = flows(graph, labels, m), np.arange(m), {}
    for k in range(m, 1, -1):
        found[k] = parent
        a, b = divmod(int(joining_gains(between).argmax()), k)
        between[a] += between[b]
        between[:, a] += between[:, b]
        between = np.delete(np.delete(between, b, 0), b, 1)
        parent = np.where(parent == b, a, parent - (parent > b))
    return found


def polished(graph: Graph, labels: Array, k: int) -> tuple[float, Array]:
    """Diffuse the clusters and round them again while that lowers the cut; return it and them."""
    cut, degrees = normalized_cut(graph, labels, k), np.maximum(graph.degrees, 1e-300)[:, None]
    for _ in range(_POLISHES):
        heat = np.eye(k)[labels]
        for _ in range(_STEPS):
            heat = multiply(graph.adjacency, heat) / degrees
        moved = np.where(heat.any(axis=1), heat.argmax(axis=1), labels)
        lower = normalized_cut(graph, moved, k)
        if lower >= cut or len(np.unique(moved)) < k:
            break
        cut, labels = lower, moved
    return cut, labels
