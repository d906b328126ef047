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
from beltrami.runtime.compilation import inline_borrowing, kernel

# Ward's cost is multiplied by this, so that groups without an edge between them join last.
_UNLINKED = 1e100

# The leaves' graph in CSR, each leaf's cluster and the next leaf of that, and zeros to sum cuts in.
_Links = tuple[Array, Array, Array, Array, Array, Array]


@dataclass(frozen=True)
class Hierarchy:
    """Leaves, numbered as they split off: j leaves ``parents[j]`` to make j + 1 clusters."""

    _saved: ClassVar[saved.Fields] = {
        "parents": saved.Integers("leaves", below="leaves"),
        "leaf_of_point": saved.Integers("points", below="leaves"),
    }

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
        joins = np.zeros((m, 2), np.int64)
        groups = (pairs % count).astype(np.int64)
        links = *csr_arrays(graph), np.arange(m), np.full(m, -1), np.zeros(m)
        crumb = CRUMB * float(mass.sum())
        _agglomerate(links, sizes, centres, groups, count, compact, crumb, np.zeros(m), joins)
        number = np.argsort(joins[:, 1])
        return cls(number[joins[:, 0]], number[leaves])

    def __len__(self) -> int:
        return len(self.parents)

    def cut(self, count: int) -> Array:
        """Each point's cluster among ``count``, or its leaf if there are fewer leaves."""
        cluster = np.arange(len(self))
        for leaf in range(count, len(self)):
            cluster[leaf] = cluster[self.parents[leaf]]
        return renumbered(cluster[self.leaf_of_point])

    def cut_among(self, kept: Array, count: int) -> Array:
        """The first level that has the ``kept`` points in ``count`` clusters. The others get 0."""
        # A split counts if both sides hold kept points.
        holds = np.bincount(self.leaf_of_point[kept], minlength=len(self)) > 0
        counts = np.ones(len(self), bool)
        for leaf in range(len(self) - 1, 0, -1):
            counts[leaf] = holds[leaf] and holds[self.parents[leaf]]
            holds[self.parents[leaf]] |= holds[leaf]
        labels = np.zeros(len(kept), np.int64)
        labels[kept] = renumbered(self.cut(np.flatnonzero(counts)[:count][-1] + 1)[kept])
        return labels


def halved(coordinates: Array, labels: Array, count: int) -> Array:
    """``labels``, with the largest halved along its widest axis until there are ``count``."""
    labels = labels.astype(np.int64)
    queue = [(-len(points), int(points[0]), points) for points in members(labels)]
    heapq.heapify(queue)
    while len(queue) < count:
        points = heapq.heappop(queue)[2]
        rows = coordinates[points]
        order = np.argsort(rows[:, rows.var(axis=0).argmax()], kind="stable")
        for half in np.array_split(points[order], 2):
            heapq.heappush(queue, (-len(half), int(half[0]), half))
        labels[half] = len(queue) - 1
    return labels


@inline_borrowing
def _by_links(links: _Links, sizes: Array, groups: Array, a: int) -> tuple[int, float]:
    """The cluster of its group that is closest to ``a`` on the graph, and how far that is."""
    indptr, indices, weights, owner, following, cuts = links
    best, least, leaf = a, np.inf, a
    while leaf >= 0:
        for at in range(indptr[leaf], indptr[leaf + 1]):
            b = owner[indices[at]]
            cuts[b] += weights[at]
        leaf = following[leaf]
    leaf = a
    while leaf >= 0:
        for at in range(indptr[leaf], indptr[leaf + 1]):
            b = owner[indices[at]]
            if cuts[b] > 0 and b != a and groups[b] == groups[a]:
                cost = sizes[a, 1] * sizes[b, 1] / cuts[b]
                if cost < least:
                    best, least = b, cost
            cuts[b] = 0
        leaf = following[leaf]
    return best, least


@inline_borrowing
def _by_ward(
    owner: Array, sizes: Array, centres: Array, groups: Array, compact: bool, a: int
) -> tuple[int, float]:
    """The same in space. Groups of any shape can share a centre, so their spreads count too."""
    best, least = a, np.inf
    for b in range(len(owner)):
        if owner[b] == b and b != a and groups[b] == groups[a]:
            square = 0.0 if compact else sizes[a, 2] / sizes[a, 0] + sizes[b, 2] / sizes[b, 0]
            for axis in range(centres.shape[1]):
                x, y = centres[a, axis], centres[b, axis]
                square += (x - y) * (x - y) if compact else -2 * x * y
            cost = (square if square > 1e-30 else 1e-30) / (1 / sizes[a, 0] + 1 / sizes[b, 0])
            if cost < least:
                best, least = b, cost
    return best, _UNLINKED * least


@kernel
def _agglomerate(
    links: _Links,
    sizes: Array,
    centres: Array,
    groups: Array,
    n_groups: int,
    compact: bool,
    crumb: float,
    bounds: Array,
    joins: Array,
) -> None:
    """Fill ``joins[j]`` with the cluster kept and the one absorbed when j + 1 clusters become j.

    ``sizes`` holds mass, volume and the sum of squares. Joining never brings a cluster closer to a
    third, so an old distance is a lower bound, and is measured again only when it is the least.
    """
    owner, following, m = links[3], links[4], len(groups)
    left = m
    while left > 1:
        if left == n_groups:
            n_groups = 1
            for b in range(m):
                groups[b], bounds[b] = 0, 0.0 if owner[b] == b else np.inf
        a = lightest = -1
        least, least_mass = np.inf, crumb / left
        for b in range(m):
            if bounds[b] < least:
                a, least = b, bounds[b]
            if sizes[b, 0] < least_mass and bounds[b] < np.inf:
                lightest, least_mass = b, sizes[b, 0]
        is_crumb = lightest >= 0
        a = lightest if is_crumb else a
        b, cost = (a, np.inf) if compact else _by_links(links, sizes, groups, a)
        if b == a:
            b, cost = _by_ward(owner, sizes, centres, groups, compact, a)
        if b == a or (cost > bounds[a] and not is_crumb):
            bounds[a] = cost
            continue
        left -= 1
        joins[left, 0], joins[left, 1] = b, a
        share = 0.0 if is_crumb else sizes[a, 0] / (sizes[a, 0] + sizes[b, 0])
        for axis in range(centres.shape[1]):
            centres[b, axis] += share * (centres[a, axis] - centres[b, axis])
        for kind in range(sizes.shape[1]):
            sizes[b, kind] += sizes[a, kind]
        bounds[a], bounds[b] = np.inf, 0.0
        leaf, owner[a] = a, b
        while following[leaf] >= 0:
            leaf = following[leaf]
            owner[leaf] = b
        following[leaf], following[b] = following[b], a
    joins[0, 0] = joins[0, 1] = owner[0]
