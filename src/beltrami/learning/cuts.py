"""How much weight the edges between clusters carry."""

import numpy as np

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.kernels import kernel
from beltrami.solvers.products import multiply

# Rounds of polishing, and steps of the walk in each: they move only rows near a boundary.
_POLISHES, _STEPS = 3, 3


@kernel
def _add_flows(indptr: Array, indices: Array, weights: Array, labels: Array, out: Array) -> None:
    for i in range(len(labels)):
        for at in range(indptr[i], indptr[i + 1]):
            out[labels[i], labels[indices[at]]] += weights[at]


def flows(graph: Graph, labels: Array, k: int) -> Array:
    """The (k, k) total weight from each cluster to each. A row sums to its cluster's volume."""
    weights, out = graph.adjacency, np.zeros((k, k))
    _add_flows(
        np.require(weights.indptr, np.int64, "CW"),
        np.require(weights.indices, np.int32, "CW"),
        np.require(weights.data, np.float64, "CW"),
        np.require(labels, np.int64, "CW"),
        out,
    )
    return out


def normalized_cut(graph: Graph, labels: Array, k: int) -> float:
    """Σ cut(A) / volume(A) over the clusters (Shi and Malik, 2000). An empty one counts as 1."""
    between = flows(graph, labels, k)
    volumes = between.sum(axis=1)
    return float(k - np.sum(between.diagonal() / np.where(volumes > 0, volumes, 1)))


def merges(graph: Graph, labels: Array, m: int) -> dict[int, Array]:
    """Join ``m`` clusters two at a time, always the two that lower the normalised cut most.

    For each count k, the result holds the cluster among k that each of the m falls in.
    """
    between, parent, found = flows(graph, labels, m), np.arange(m), {}
    for k in range(m, 1, -1):
        found[k] = parent
        volumes, inside = np.maximum(between.sum(axis=1), 1e-300), between.diagonal()
        kept = inside / volumes
        joined = (inside[:, None] + inside + 2 * between) / (volumes[:, None] + volumes)
        gains = np.where(np.tri(k, dtype=bool), -np.inf, joined - kept[:, None] - kept)
        a, b = divmod(int(gains.argmax()), k)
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
