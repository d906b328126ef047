"""Clusters of a graph that is in more pieces than are wanted."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.graph.graph import Graph
from beltrami.graph.repair.bridges import bridges
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# A piece below this share of the largest is a crumb, if there are more pieces than clusters.
_CRUMB = 0.02


def main_nodes(graph: Graph, mass: Array, k: int) -> Array:
    """The nodes outside crumbs, when ``k`` clusters are wanted."""
    nodes, sizes = np.bincount(graph.component_labels), np.bincount(graph.component_labels, mass)
    kept = sizes >= _CRUMB * sizes.max()
    if not len(sizes) > k <= nodes[kept].sum():
        kept[:] = True
    return np.flatnonzero(kept[graph.component_labels])


def grouped(cloud: Points, graph: Graph, main: Array, k: int) -> Array:
    """Whole pieces in ``k`` clusters, for the ``main`` nodes; any such grouping cuts nothing.

    The closest pieces are joined first. With no distances, the smallest share the last cluster.
    """
    piece = graph.component_labels
    is_main = np.bincount(piece[main], minlength=graph.n_components) > 0
    count = int(is_main.sum())
    if count == k or not cloud.has_distances:
        return np.asarray(np.minimum(np.cumsum(is_main)[piece[main]] - 1, k - 1))
    groups = DisjointSet(range(graph.n_components))
    a, b, lengths = bridges(cloud, graph.adjacency)
    for edge in np.argsort(lengths, kind="stable"):
        ends = [groups[piece[a[edge]]], groups[piece[b[edge]]]]
        if is_main[ends].all():
            if count == k:
                break
            count -= 1
        groups.merge(*ends)
        is_main[ends] = is_main[ends].any()
    roots = np.array([groups[each] for each in range(graph.n_components)])
    return np.asarray(np.unique(roots[piece[main]], return_inverse=True)[1])


def with_crumbs(cloud: Points, graph: Graph, main: Array, labels: Array) -> Array:
    """Labels for all nodes: each crumb joins the nearest cluster, or else the largest."""
    full, piece = np.full(len(graph), -1), graph.component_labels
    full[main] = labels
    if len(main) == len(graph):
        return full
    first = np.unique(piece, return_index=True)[1]
    crumbs = first[full[first] < 0]
    nearest = nearest_labelled(cloud, crumbs, main, labels)
    full[crumbs] = np.where(
        nearest < 0, np.bincount(labels, cloud.mass[main]).argmax(), full[nearest]
    )
    return np.where(full < 0, full[first][piece], full)
