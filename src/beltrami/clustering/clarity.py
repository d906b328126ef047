"""How clear a graph's clusters are, and how many there are.

A partition is good if few nodes lie between its clusters, and if two separate halves of the data
both find it again. Structureless data does fairly well on both counts, so only the excess over a
Gaussian of the same covariance is evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from beltrami.clustering.compactness import relative_squares
from beltrami.clustering.partitions import SHARPNESS, SMALLEST, TOL, Sweep, doubt, entropy
from beltrami.clustering.valleys import by_chance, cluster_graph, on_a_line
from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.solvers.gram import double_centred

#: Clarity from which clusters are clear, and below which there are none.
CLEAR, WEAK = 0.5, 0.2
# With this share of nodes in doubt, nothing separates the clusters; a Gaussian cut in two has it.
_ALL_DOUBT = 0.21
# Splitting off less than this share of the nodes finds a clump, not the structure of the data.
_CLUMP = 0.05
# Points in a half at most, and the fewest of a cluster's points that can be found again in one.
_HALF, _FINDABLE = 2500, 6
# Neighbours in a half: about half as many as in the whole, but enough not to crumble. Their
# weights fall more gently for the same reason.
_HALF_NEIGHBORS, _HALF_SHARPNESS = 10, 2.0
# Gaussian samples have up to this many rows and axes; there are 2 to 8, of this many rows in all.
_NULL_ROWS, _NULL_AXES, _NULL_TOTAL = 300, 50, 900
# The best of so few draws falls short of the best that luck can do.
_MARGIN = 1.3
# They are cut into up to this many clusters, and stand for any larger number too.
_NULL_COUNTS = 12
# A few rows can look perfectly clustered by luck, and must not hide the plainest clusters.
_NULL_MOST = 0.9
# Ratios of the λ after a count to the λ before: for separate groups, and for a real gap.
_SEPARATE, _GAP = 10.0, 1.3
# The clarity that it takes to divide two separate groups further. It rises with each other group,
# which is another chance of a lucky gap and lends its own stability.
_GOOD, _GOOD_EACH, _GOOD_MOST = 0.35, 0.1, 0.8
# Many clusters that all touch give eigenvalues below this, and within this ratio of each other.
_LOW, _FLAT = 0.3, 2.2
# Only so many counts are judged, or beyond that the few with the widest gaps.
_ALL_JUDGED, _WIDEST = 20, 5
# Rows added to those in doubt, for each cluster: among few rows, an empty gap proves little.
_UNSEEN = 0.4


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


@cache
def _strip_quality(k: int) -> float:
    """The quality of ``k`` equal parts of an even strip, whose eigenvectors are cosines.

    This is the best that structureless data does without luck.
    """
    along = (np.arange(50 * k) + 0.5) / (50 * k)
    vectors = np.cos(np.pi * along[:, None] * np.arange(k))
    centres = vectors.reshape(k, 50, k).mean(axis=1)
    return max(0.0, 1 - doubt(vectors, np.ones(len(along)), centres) / _ALL_DOUBT)


@dataclass(frozen=True)
class Judge:
    """Scores partitions of a sweep's graph, whose nodes are the ``points`` of ``cloud``.

    Without a cloud the data cannot be halved or imitated, so the weights are shaken instead.
    """

    sweep: Sweep
    cloud: Points | None
    points: Array
    n_neighbors: int
    seed: int

    def clarity(self, k: int) -> tuple[float, Array]:
        """From 0, no better than structureless data, to 1; and the partition that was judged."""
        quality, labels = self._quality(k)
        if not quality or self.by_chance(labels):
            return 0.0, labels
        null = self._null(k)
        outside_largest = 1 - np.bincount(labels).max() / len(labels)
        excess = max(quality - null, 0) / (1 - null)
        return excess * min(1.0, float(outside_largest) / _CLUMP), labels

    def given_clarity(self, k: int) -> float:
        """The clarity of a count that was asked for: at least weak if half its cuts are real.

        One pair of touching clusters rightly rules a count out of ``auto``, but it does not make
        the other clusters arbitrary.
        """
        clarity = self.clarity(k)[0]
        fewer = range(k - 1, k // 2, -1)[:_ALL_JUDGED]
        if clarity < WEAK and any(self.clarity(count)[0] >= WEAK for count in fewer):
            return WEAK
        return clarity

    def by_chance(self, labels: Array) -> bool:
        """Whether a gap between these clusters is known to be no wider than luck would make it."""
        return self.cloud is not None and by_chance(self.cloud, self.points, labels)

    def hints_at_more(self, values: Array, k: int) -> bool:
        """Whether a low, flat spectrum or crisp partitions near ``k`` suggest a higher count."""
        if values[k] < min(_LOW, _FLAT * values[values > 0].min(initial=np.inf)):
            return True
        return any(self._quality(count)[0] for count in range(max(2, k - 2), k + 1))

    def _quality(self, k: int) -> tuple[float, Array]:
        """Separation times stability, or zero if the separation is no better than a strip's."""
        labels, centres, narrowing = self.sweep.labels(k)
        in_doubt = narrowing * self.sweep.doubt(centres) + _UNSEEN * k / len(labels)
        separation = 1 - in_doubt / _ALL_DOUBT
        if separation <= _strip_quality(k) or not np.bincount(labels, minlength=k).all():
            return 0.0, labels
        changes = []
        for nodes, sweep in self._replicas:
            sizes = np.bincount(labels[nodes], minlength=k)
            rare = (sizes < _FINDABLE) & (sizes < _CLUMP * len(nodes))
            count = min(max(2, k - int(rare.sum())), sweep.vectors.shape[1])
            change = 1 - agreement(labels[nodes], sweep.labels(count)[0])
            # A sample of large data strays more than a true half would, by the root of its
            # shortfall. A narrow cut may be a gap of chance, which no size makes rarer.
            shortfall = min(1.0, 2 * _HALF / len(labels)) if narrowing == 1 else 1.0
            changes.append(change * shortfall**0.5)
        return separation * (1 - float(np.mean(changes))), labels

    @cached_property
    def _replicas(self) -> list[tuple[Array, Sweep]]:
        """Two other versions of the graph, each with the nodes of ours that it stands on."""
        graph, rng = self.sweep.graph, np.random.default_rng(self.seed)
        if self.cloud is None:
            shaken = (rng.gamma(4, size=len(graph)) for _ in range(2))
            graphs = [Graph.trusted(scaled(graph.adjacency, s, s)) for s in shaken]
            return [(np.arange(len(graph)), self._swept(each)) for each in graphs]
        order, k = np.argsort(self.cloud.first[self.points]), min(_HALF_NEIGHBORS, len(graph) // 8)
        drawn, replicas = order[rng.permutation(len(graph))[: 2 * _HALF]], []
        for nodes in drawn[::2], drawn[1::2]:
            half = self.cloud.subset(self.points[nodes], max(2, k), self.seed)
            halved = cluster_graph(half, max(2, k), _HALF_SHARPNESS)
            replicas.append((nodes[half.first], self._swept(halved)))
        return replicas

    def _swept(self, graph: Graph, most: int | None = None) -> Sweep:
        m = min(self.sweep.vectors.shape[1], most or len(graph))
        return Sweep(graph, graph.spectrum(m, "random_walk", tol=TOL, random_state=self.seed)[1])

    def _null(self, k: int) -> float:
        """The best quality that structureless data reaches with about ``k`` clusters."""
        lucky = self._luck[min((k + 1) // 2, _NULL_COUNTS // 2) : 2 * k + 1].max(initial=0)
        return min(_strip_quality(k) + float(lucky), _NULL_MOST)

    @cached_property
    def _luck(self) -> Array:
        """By count, the most by which Gaussian samples of the data's covariance beat a strip."""
        luck = np.zeros(self.sweep.vectors.shape[1] + 1)
        if self.cloud is None or on_a_line(self.cloud):  # There, by_chance rules luck out.
            return luck
        n, rng = min(len(self.points), _NULL_ROWS), np.random.default_rng(self.seed)
        spreads = _spreads(self.cloud, self.seed)
        for _ in range(int(np.clip(_NULL_TOTAL // len(self.points), 2, 8))):
            rows = spreads * rng.standard_normal((n, len(spreads)))
            cloud = Points.of(rows, self.n_neighbors, "euclidean", self.seed)
            graph = neighbor_graph(cloud, self.n_neighbors, sharpness=SHARPNESS)
            judge = Judge(
                self._swept(graph, min(n, _NULL_COUNTS)), cloud, np.arange(n), 0, self.seed
            )
            for k in range(2, min(judge.sweep.vectors.shape[1], n // SMALLEST) + 1):
                luck[k] = max(luck[k], judge._quality(k)[0] - _strip_quality(k))
        # Luck falls with the root of the number of rows.
        return _MARGIN * luck * float(np.sqrt(n / len(self.points)))


def _spreads(cloud: Points, seed: int) -> Array:
    """Relative standard deviations along the principal axes, from distances under any metric."""
    points = np.argsort(cloud.first)[sample(cloud.n_points, _NULL_ROWS, seed)]
    variances = np.linalg.eigvalsh(-double_centred(relative_squares(cloud, points)))[-_NULL_AXES:]
    return np.asarray(np.sqrt(variances[variances > 1e-9 * variances[-1]]))


def choose_count(judge: Judge, values: Array, counts: Sequence[int]) -> tuple[int, float]:
    """The number of clusters and their clarity.

    It is the count with the most clarity × eigengap × entropy. The entropy keeps one outlying group
    from hiding the others. Groups that are all but separate win at once, so a good count that
    divides them further is preferred.
    """
    if len(counts) > _ALL_JUDGED:
        counts = sorted(counts, key=lambda k: values[k - 1] / values[k])[:_WIDEST]
    clarities, merits = {}, {}
    for k in counts:
        clarities[k], labels = judge.clarity(k)
        if clarities[k] >= WEAK:
            merits[k] = clarities[k] * (values[k] - values[k - 1]) * entropy(labels)
    if not merits:
        return 1, max(clarities.values(), default=0.0)
    best = max(merits, key=merits.__getitem__)
    if values[best] > _SEPARATE * values[best - 1]:
        bar = min(_GOOD + _GOOD_EACH * (best - 2), _GOOD_MOST)
        good = [k for k in merits if clarities[k] >= bar and values[k] > _GAP * values[k - 1]]
        best = max((k for k in good if k > best), key=merits.__getitem__, default=best)
    return best, clarities[best]
