"""How clear a graph's clusters are, and how many there are.

A partition is good if few nodes lie between its clusters, and if two separate halves of the data
both find it again. Structureless data does fairly well on both counts, so only the excess over a
Gaussian of the same covariance is evidence.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.learning.partitions import Sweep
from beltrami.neighbors.cloud import Cloud
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

#: Clarity from which clusters are clear, and below which there are none.
CLEAR, WEAK = 0.5, 0.15
# With this share of nodes in doubt, nothing separates the clusters; a Gaussian cut in two has it.
_ALL_DOUBT = 0.21
# An even strip has cos x as its eigenvector, so 13.6% of it is in doubt; it is perfectly stable.
_STRIP = 1 - 0.136 / _ALL_DOUBT
# Splitting off less than this share of the nodes finds a clump, not the structure of the data.
_CLUMP = 0.05
# Points in a half at most, and the fewest of a cluster's points that can be found again in one.
_HALF, _FINDABLE = 2500, 6
# The Gaussian's rows and axes at most, and the counts tried on it: it does worse at any higher.
_NULL_ROWS, _NULL_AXES, _NULL_COUNTS = 300, 50, (2, 3)
# Rounding needs only rough eigenvectors.
_TOL = 1e-2


def verdict(clarity: float) -> str:
    """The clarity in a word."""
    return "clear" if clarity >= CLEAR else "weak" if clarity >= WEAK else "none"


def agreement(a: Array, b: Array) -> float:
    """The adjusted Rand index of two labellings (Hubert and Arabie, 1985)."""
    width = int(b.max()) + 1
    both, in_a, in_b = (
        float(np.sum(counts * (counts - 1.0)))
        for counts in (np.bincount(a * width + b), np.bincount(a), np.bincount(b))
    )
    chance = in_a * in_b / (len(a) * (len(a) - 1))
    room = (in_a + in_b) / 2 - chance
    return (both - chance) / room if room > 0 else 0.0


@dataclass(frozen=True)
class Judge:
    """Scores partitions of a sweep's graph, whose nodes are the ``points`` of ``cloud``.

    ``connect`` makes the same kind of graph on another cloud. Without a cloud, the data cannot be
    halved, so the weights are shaken instead.
    """

    sweep: Sweep
    cloud: Cloud | None
    points: Array
    connect: Callable[[Cloud], Graph]
    n_neighbors: int
    seed: int

    def clarity(self, k: int) -> tuple[float, Array]:
        """From 0, no better than structureless data, to 1; and the partition that was judged."""
        quality, labels = self._quality(k, _STRIP)
        if quality <= _STRIP:
            return 0.0, labels
        outside_largest = 1 - np.bincount(labels).max() / len(labels)
        excess = max(quality - self._null, 0) / (1 - self._null)
        return excess * min(1.0, float(outside_largest) / _CLUMP), labels

    def _quality(self, k: int, bar: float) -> tuple[float, Array]:
        """Separation times stability. What cannot pass the ``bar`` is not tested for stability."""
        labels, centres, narrowing = self.sweep.labels(k)
        separation = 1 - narrowing * self.sweep.doubt(centres) / _ALL_DOUBT
        if separation <= bar or len(np.unique(labels)) < k:
            return 0.0, labels
        found = []
        for nodes, sweep in self._replicas:
            sizes = np.bincount(labels[nodes], minlength=k)
            rare = (sizes < _FINDABLE) & (sizes < _CLUMP * len(nodes))
            count = min(max(2, k - int(rare.sum())), sweep.vectors.shape[1])
            found.append(agreement(labels[nodes], sweep.labels(count)[0]))
        return separation * float(np.mean(found)), labels

    @cached_property
    def _replicas(self) -> list[tuple[Array, Sweep]]:
        """Two other versions of the graph, each with the nodes of ours that it stands on."""
        graph, rng = self.sweep.graph, np.random.default_rng(self.seed)
        if self.cloud is None:
            shaken = (rng.gamma(4, size=len(graph)) for _ in range(2))
            graphs = [Graph.trusted(scaled(graph.adjacency, s, s)) for s in shaken]
            return [(np.arange(len(graph)), self._swept(each)) for each in graphs]
        order = np.argsort(self.cloud.first[self.points])
        drawn, replicas = order[rng.permutation(len(graph))[: 2 * _HALF]], []
        for nodes in drawn[::2], drawn[1::2]:
            half = self.cloud.subset(self.points[nodes], self.n_neighbors, self.seed)
            replicas.append((nodes[half.first], self._swept(self.connect(half))))
        return replicas

    def _swept(self, graph: Graph, m: int | None = None) -> Sweep:
        m = min(m or self.sweep.vectors.shape[1], len(graph))
        return Sweep(graph, graph.spectrum(m, "random_walk", tol=_TOL, random_state=self.seed)[1])

    @cached_property
    def _null(self) -> float:
        """The best quality that structureless data reaches."""
        if self.cloud is None:
            return _STRIP
        n, rng = min(len(self.points), _NULL_ROWS), np.random.default_rng(self.seed)
        spreads, best = _spreads(self.cloud, self.seed), _STRIP
        rows = spreads * rng.standard_normal((n, len(spreads)))
        cloud = Cloud.of(rows, self.n_neighbors, "euclidean", self.seed)
        sweep = self._swept(self.connect(cloud), max(_NULL_COUNTS))
        judge = Judge(sweep, cloud, np.arange(n), self.connect, self.n_neighbors, self.seed)
        for k in _NULL_COUNTS:
            best = max(best, judge._quality(k, best)[0])
        # One draw of a few rows can be lucky, and then would hide even the plainest clusters.
        return min(best, (1 + _STRIP) / 2)


def _spreads(cloud: Cloud, seed: int) -> Array:
    """Relative standard deviations along the principal axes, from distances under any metric."""
    points = np.argsort(cloud.first)[sample(cloud.n_points, _NULL_ROWS, seed)]
    distances = cloud.between(points, points)
    largest = distances.max(where=np.isfinite(distances), initial=cloud.spacing)
    squares = np.minimum(distances / largest, 1) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    return np.sqrt(np.maximum(np.linalg.eigvalsh(-squares)[-_NULL_AXES:], 0))


def choose_count(judge: Judge, values: Array, counts: Sequence[int]) -> tuple[int, float]:
    """The number of clusters and their clarity.

    It is the count with the most clarity times eigengap, or a larger one that is still clear.
    """
    clarities = {k: judge.clarity(k)[0] for k in counts}
    passed = [k for k in counts if clarities[k] >= WEAK]
    if not passed:
        return 1, max(clarities.values(), default=0.0)
    best = max(passed, key=lambda k: clarities[k] * (values[k] - values[k - 1]))
    best = max([best, *(k for k in passed if clarities[k] >= CLEAR)])
    return best, clarities[best]
