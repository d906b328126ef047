"""How much weight the edges between clusters carry."""

from typing import NamedTuple

import numpy as np

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.products import Operator, multiply

# Rounds of polishing at most. It stops sooner once the cut no longer falls.
_POLISHES = 3
# Steps of the random walk in a round: so few move only the rows near a boundary.
_STEPS = 3
# Nodes in a tile of clusters, on average.
_TILE = 8192


def flows(graph: Graph, labels: Array, k: int) -> Array:
    """The (k, k) total weight from each cluster to each. A row sums to its cluster's volume."""
    links, out = link_sums(graph, labels), np.zeros((k, k))
    out[links.a, links.b] = links.weights
    return out


def csr_arrays(graph: Graph) -> tuple[Array, Array, Array]:
    """The row starts, columns and weights, in the one form that kernels take."""
    return Operator.of(graph.adjacency).parts[:3]


class Links(NamedTuple):
    """The pairs of clusters (a, b) that an edge joins, and sums over the edges from a to b."""

    a: Array
    b: Array
    weights: Array
    weighted_values: Array


def link_sums(graph: Graph, labels: Array, values: Array | None = None) -> Links:
    """Σ wᵢⱼ and Σ wᵢⱼ values[i] over i in a, j in b. Unlike ``flows``, it suits many clusters."""
    sizes, arrays, labels = np.bincount(labels), csr_arrays(graph), labels.astype(np.uint32)
    values = np.ones(len(labels)) if values is None else values.astype(np.float64)
    nodes = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    starts, counts = np.r_[0, np.cumsum(sizes)], np.diff(arrays[0])

    def tile(first: int, last: int) -> tuple[Array, Array]:
        own = nodes[starts[first] : starts[last]]
        most = min((last - first) * len(sizes), int(counts[own].sum()))
        pairs, sums = np.empty((most, 2), np.int32), np.empty((most, 2))
        found = _add_links(*arrays, labels, own, values, np.full(len(sizes), -1), pairs, sums)
        return pairs[:found].T.copy(), sums[:found].T.copy()

    tiles = run_tiles(tile, len(sizes), 1 + len(sizes) * _TILE // (len(labels) + 1))
    pairs, sums = (np.hstack(each) for each in zip(*tiles, strict=True))
    return Links(*pairs, *sums)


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
            other, weight = labels[indices[at]], weights[at]
            if slots[other] < first:
                slots[other], pairs[found, 0], pairs[found, 1] = found, current, other
                sums[found, 0] = sums[found, 1] = 0
                found += 1
            slot = np.uint64(slots[other])
            sums[slot, 0] += weight
            sums[slot, 1] += weight * values[i]
    return found


def normalized_cut(graph: Graph, labels: Array, k: int) -> float:
    """Σ cut(A) / volume(A) over the clusters (Shi and Malik, 2000). An empty one counts as 1."""
    a, b, weights, _ = link_sums(graph, labels)
    volumes, inside = np.bincount(a, weights, k), np.bincount(a, weights * (a == b), k)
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
