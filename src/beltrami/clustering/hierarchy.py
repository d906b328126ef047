"""A nested hierarchy over small leaves, joined two at a time.

Leaves A and B are as far apart as vol(A) vol(B) / cut(A, B) (Paris: Bonald et al., 2018), or, where
no edge joins them or compact groups are wanted, as their union raises the sum of squares (Ward).
"""

import heapq
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from beltrami.clustering.assignment import means
from beltrami.clustering.communities import contracted, renumbered
from beltrami.clustering.terrain import CRUMB, Terrain
from beltrami.graph.adjacency import members
from beltrami.graph.cuts import csr_arrays
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel

# Ward's cost is multiplied by this, so that groups without an edge between them join last.
_UNLINKED = 1e100
# The cuts among up to this many leaves are kept in a table, of 144 MB at most, and not summed anew.
_TABLED = 6000


@dataclass(frozen=True)
class Hierarchy:
    """Leaves are numbered as they split off: leaf j leaves ``parents[j]`` to make j + 1 clusters.

    ``heights[j]`` is the resolution of modularity below which it stays joined.
    """

    _saved: ClassVar[saved.Fields] = {
        "heights": saved.Numbers("leaves"),
        "parents": saved.Integers("leaves", below="leaves"),
        "leaf_of_point": saved.Integers("points", below="leaves"),
    }

    heights: Array
    parents: Array
    leaf_of_point: Array

    @classmethod
    def around(cls, terrain: Terrain, labels: Array, compact: bool = False) -> Self:
        """The hierarchy that has ``labels`` as one of its levels."""
        count = int(labels.max()) + 1
        pairs, leaves = np.unique(terrain.leaves * count + labels, return_inverse=True)
        graph, m = contracted(terrain.weighted_graph, leaves), len(pairs)
        rows, mass = terrain.coordinates, terrain.mass
        squares = np.bincount(leaves, mass * np.einsum("ij,ij->i", rows, rows))
        sizes = np.column_stack([np.bincount(leaves, mass), graph.degrees, squares])
        centres = means(rows, mass, leaves, m)
        joins, costs = np.zeros((m, 2), np.int64), np.full(m, np.inf)
        groups = (pairs % count).astype(np.int64)
        table = (graph.adjacency if m <= _TABLED else graph.adjacency[:0, :0]).astype(np.float32)
        _agglomerate(
            *csr_arrays(graph), table.toarray(), sizes, centres, groups, compact, joins, costs
        )
        number = np.argsort(joins[:, 1])
        heights = graph.degrees.sum() / np.maximum(costs, 1e-200)
        return cls(heights, number[joins[:, 0]], number[leaves])

    def __len__(self) -> int:
        return len(self.parents)

    def cut(self, count: int) -> Array:
        """Each point's cluster among ``count``, or its leaf if there are fewer leaves."""
        cluster = np.arange(len(self))
        for leaf in range(count, len(self)):
            cluster[leaf] = cluster[self.parents[leaf]]
        return renumbered(cluster[self.leaf_of_point])


def halved(terrain: Terrain, labels: Array, count: int) -> Array:
    """``labels``, with the largest halved along its widest axis until there are ``count``."""
    labels = labels.astype(np.int64)
    queue = [(-len(points), int(points[0]), points) for points in members(labels)]
    heapq.heapify(queue)
    while len(queue) < count:
        points = heapq.heappop(queue)[2]
        rows = terrain.coordinates[points]
        order = np.argsort(rows[:, rows.var(axis=0).argmax()], kind="stable")
        for half in np.array_split(points[order], 2):
            heapq.heappush(queue, (-len(half), int(half[0]), half))
        labels[half] = len(queue) - 1
    return labels


@inline
def _ward(sizes: Array, centres: Array, compact: bool, a: int, b: int) -> float:
    """Groups of any shape can share a centre, so for them it takes the mean squared distance."""
    if compact:
        square = 0.0
        for axis in range(centres.shape[1]):
            square += (centres[a, axis] - centres[b, axis]) ** 2
    else:
        square = sizes[a, 2] / sizes[a, 0] + sizes[b, 2] / sizes[b, 0]
        for axis in range(centres.shape[1]):
            square -= 2 * centres[a, axis] * centres[b, axis]
    return float(max(square, 1e-30) * sizes[a, 0] * sizes[b, 0] / (sizes[a, 0] + sizes[b, 0]))


@kernel
def _closest(
    links: tuple[Array, Array, Array, Array],
    sizes: Array,
    centres: Array,
    groups: Array,
    compact: bool,
    owner: Array,
    a: int,
) -> tuple[int, float]:
    """The cluster of its group that is closest to ``a``, and how far that is."""
    indptr, indices, weights, table = links
    cuts = np.zeros(len(owner))
    for leaf in range(0 if compact else len(owner)):
        if len(table):
            cuts[leaf] = table[a, leaf] if owner[leaf] == leaf else 0.0
        elif owner[leaf] == a:
            for at in range(indptr[leaf], indptr[leaf + 1]):
                cuts[owner[indices[at]]] += weights[at]
    best, least = a, np.inf
    for b in range(len(owner)):
        if cuts[b] > 0 and b != a and groups[b] == groups[a]:
            cost = sizes[a, 1] * sizes[b, 1] / cuts[b]
            if cost < least:
                best, least = b, cost
    if best == a:
        for b in range(len(owner)):
            if owner[b] == b and b != a and groups[b] == groups[a]:
                cost = _UNLINKED * _ward(sizes, centres, compact, a, b)
                if cost < least:
                    best, least = b, cost
    return best, least


@kernel
def _agglomerate(
    indptr: Array,
    indices: Array,
    weights: Array,
    table: Array,
    sizes: Array,
    centres: Array,
    groups: Array,
    compact: bool,
    joins: Array,
    costs: Array,
) -> None:
    """Fill ``joins[j]`` with the cluster kept and the one absorbed when j + 1 clusters become j.

    ``sizes`` holds mass, volume and the sum of squares. Joining never brings a cluster closer to a
    third, so an old distance is a lower bound, and is measured again only when it is the least.
    """
    m, total = len(groups), sizes[:, 0].sum()
    links, owner, bounds = (indptr, indices, weights, table), np.arange(m), np.zeros(m)
    left, last, n_groups = m, 0.0, groups.max() + 1
    while left > 1:
        if left == n_groups:
            groups[:], n_groups = 0, 1
            for b in range(m):
                bounds[b] = 0.0 if owner[b] == b else np.inf
        a = lightest = int(np.argmin(bounds))
        for b in range(m):
            if sizes[b, 0] < sizes[lightest, 0] and bounds[b] < np.inf:
                lightest = b
        is_crumb = sizes[lightest, 0] < CRUMB * total / left
        if is_crumb:
            a = lightest
        b, cost = _closest(links, sizes, centres, groups, compact, owner, a)
        if b == a or (cost > bounds[a] and not is_crumb):
            bounds[a] = cost
            continue
        left -= 1
        last = last if is_crumb else cost
        joins[left, 0], joins[left, 1], costs[left] = b, a, last
        share = 0.0 if is_crumb else sizes[a, 0] / (sizes[a, 0] + sizes[b, 0])
        for axis in range(centres.shape[1]):
            centres[b, axis] += share * (centres[a, axis] - centres[b, axis])
        for kind in range(sizes.shape[1]):
            sizes[b, kind] += sizes[a, kind]
        for other in range(len(table)):
            table[b, other] += table[a, other]
            table[other, b] = table[b, other]
        bounds[a], bounds[b] = np.inf, 0.0
        for leaf in range(m):
            if owner[leaf] == a:
                owner[leaf] = b
    joins[0, 0] = joins[0, 1] = owner[0]
