"""Groups of nodes that hold together: modularity's local moves, and a walk that smooths them."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.graph.cuts import csr_arrays, link_sums
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import checkpoint, run_tiles

# Sweeps of local moves. Later ones move under one node in twenty.
_SWEEPS = 3
# The share of its edges that a small community keeps inside, which sets its size at a resolution.
_INSIDE = 0.4
# So many communities are joined into a hierarchy in no time.
_FEW = 1000
# Each pass of Louvain's method lowers the resolution this many times, until it is the one wanted.
# Going down by steps keeps early mistakes small.
_COARSER = 3.0
# Steps of the walk: enough to cross a neighbourhood, and too few to cross a cluster.
_STEPS = 4
# Nodes in a tile.
_TILE = 8192


def renumbered(labels: Array) -> Array:
    """The same groups, numbered from 0 without holes."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


def linked(count: int, a: Array, b: Array) -> Array:
    """The group of each of ``count`` nodes, when each of ``a`` is joined to its ``b``."""
    links = sp.csr_array((np.ones(len(a)), (a, b)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def joined_in_pairs(labels: Array, a: Array, b: Array) -> Array:
    """Join each pair in turn, unless one of the two has been joined already."""
    cluster, taken = np.arange(labels.max() + 1), set[int]()
    for one, other in zip(a.tolist(), b.tolist(), strict=True):
        if one not in taken and other not in taken:
            cluster[other] = one
            taken |= {one, other}
    return renumbered(cluster[labels])


def contracted(graph: Graph, labels: Array) -> Graph:
    """The graph between the groups. The edges inside a group become its loop."""
    a, b, weights, _ = link_sums(graph, labels)
    return Graph.trusted(sp.csr_array((weights, (a, b)), (labels.max() + 1,) * 2))


def small_communities(graph: Graph, count: float) -> Array:
    """About ``count`` communities, by Louvain's method (Blondel et al., 2008)."""
    resolution = _INSIDE * count
    labels = moved(graph, np.arange(len(graph)), resolution)
    coarse = contracted(graph, labels)
    groups = moved(coarse, np.arange(len(coarse)), resolution)
    # In many dimensions a community keeps fewer of its edges, and so stays too small.
    while groups.max() > max(count, _FEW) and resolution > 1:
        resolution /= _COARSER
        coarse, labels = contracted(coarse, groups), groups[labels]
        groups = moved(coarse, np.arange(len(coarse)), resolution)
    return moved(graph, groups[labels], resolution)


def communities(graph: Graph, labels: Array) -> Array:
    """The groups of ``labels``, joined into communities of the greatest modularity."""
    coarse, resolution = contracted(graph, labels), labels.max() / _COARSER**2
    while True:
        resolution = max(resolution / _COARSER, 1.0)
        groups = moved(coarse, np.arange(len(coarse)), resolution)
        if resolution == 1 and groups.max() + 1 == len(coarse):
            return moved(graph, labels, resolution)
        coarse, labels = contracted(coarse, groups), groups[labels]


def moved(graph: Graph, labels: Array, resolution: float) -> Array:
    """Move each node to the group that most raises the modularity at this resolution."""
    labels, degrees = labels.astype(np.int64), graph.degrees
    volumes, arrays = np.bincount(labels, degrees), csr_arrays(graph)
    penalty = resolution / (degrees.sum() or 1.0)
    for _ in range(_SWEEPS):
        _move(*arrays, degrees, penalty, labels, volumes, np.zeros(len(volumes)))
        checkpoint()
    return renumbered(labels)


@kernel
def _move(
    indptr: Array,
    indices: Array,
    weights: Array,
    degrees: Array,
    penalty: float,
    labels: Array,
    volumes: Array,
    pull: Array,
) -> None:
    for i in range(len(labels)):
        for at in range(indptr[i], indptr[i + 1]):
            if indices[at] != i:
                pull[labels[indices[at]]] += weights[at]
        best = labels[i]
        volumes[best] -= degrees[i]
        most = pull[best] - penalty * degrees[i] * volumes[best]
        for at in range(indptr[i], indptr[i + 1]):
            group = labels[indices[at]]
            gain = pull[group] - penalty * degrees[i] * volumes[group]
            if pull[group] > 0 and gain > most:
                best, most = group, gain
            pull[group] = 0
        labels[i] = best
        volumes[best] += degrees[i]


def smoothed(graph: Graph, labels: Array) -> Array:
    """Give each node the group that a short walk from it most likely stays in."""
    return renumbered(_walk(graph, labels, True)[0])


def staying(graph: Graph, labels: Array) -> Array:
    """The chance that a short walk from each node never leaves the node's group."""
    return _walk(graph, labels, False)[1]


def _walk(graph: Graph, labels: Array, may_move: bool) -> tuple[Array, Array]:
    arrays, count = csr_arrays(graph), int(labels.max()) + 1

    def step(labels: Array, chances: Array) -> tuple[Array, Array]:
        after = labels.copy(), chances.copy()
        given = *arrays, graph.degrees, labels, chances, may_move, *after
        run_tiles(
            lambda start, stop: _step(*given, np.zeros(count), start, stop), len(graph), _TILE
        )
        return after

    state = labels.astype(np.int32), np.ones(len(graph), np.float32)
    for _ in range(_STEPS):
        state = step(*state)
    return state


@kernel
def _step(
    indptr: Array,
    indices: Array,
    weights: Array,
    degrees: Array,
    labels: Array,
    chances: Array,
    may_move: bool,
    new_labels: Array,
    new_chances: Array,
    pull: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        own = others = 0.0
        for at in range(indptr[i], indptr[i + 1]):
            share = weights[at] * chances[indices[at]]
            inside = labels[indices[at]] == labels[i]
            own += share if inside else 0.0
            others += 0.0 if inside else share
        if may_move and others > own:
            for at in range(indptr[i], indptr[i + 1]):
                pull[labels[indices[at]]] += weights[at] * chances[indices[at]]
            for at in range(indptr[i], indptr[i + 1]):
                group = labels[indices[at]]
                if pull[group] > own:
                    own, new_labels[i] = pull[group], group
                pull[group] = 0
        if degrees[i] > 0:
            new_chances[i] = own / degrees[i]
