"""How clear a graph's clusters are, and how many there are.

A partition is good if few nodes lie between its clusters, and if two separate halves of the data
both find it again. Structureless data does fairly well on both counts, so only the excess over a
Gaussian of the same covariance is evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from sklearn.metrics import adjusted_rand_score

from beltrami.clustering.compactness import relative_squares
from beltrami.clustering.partitions import SHARPNESS, SMALLEST, TOL, Sweep, doubt, entropy
from beltrami.clustering.valleys import by_chance, cluster_graph, has_mass_valleys, on_a_line
from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.solvers.gram import double_centred

#: The clarity from which clusters are clear.
CLEAR = 0.5
#: The clarity below which there are none.
WEAK = 0.2
# With this share of nodes in doubt, nothing separates the clusters; a Gaussian cut in two has it.
_ALL_DOUBT = 0.21
# Splitting off less than this share of the mass finds a clump, not the structure of the data.
_CLUMP = 0.05
# Points in a half at most.
_HALF = 2500
# The fewest of a cluster's points that can be found again in a half.
_FINDABLE = 6
# Neighbours in a half: about half as many as in the whole, but enough not to crumble.
_HALF_NEIGHBORS = 10
# Their weights fall more gently than in the whole, for the same reason.
_HALF_SHARPNESS = 2.0
# The null model is 2 to 8 Gaussian samples, of this many rows in all.
_NULL_TOTAL = 900
# Each sample has up to this many rows.
_NULL_ROWS = 300
# And up to this many principal axes.
_NULL_AXES = 50
# The best of so few samples falls short of the best that chance can do, by about this factor.
_MARGIN = 1.3
# They are cut into up to this many clusters, and stand for any larger number too.
_NULL_COUNTS = 12
# A few rows can look perfectly clustered by chance, and must not hide the plainest clusters.
_NULL_MOST = 0.9
# The ratio of the λ after a count to the λ before, for groups that are all but separate.
_SEPARATE = 10.0
# The same ratio for a real eigengap.
_GAP = 1.3
# The clarity that it takes to divide two separate groups further.
_GOOD = 0.35
# It rises by this with each other group, which gives chance another try and lends its stability.
_GOOD_EACH = 0.1
# Up to this.
_GOOD_MOST = 0.8
# Many clusters that all touch give eigenvalues below this.
_LOW = 0.3
# And within this ratio of each other.
_FLAT = 2.2
# Up to this many counts are all scored.
_ALL_SCORED = 20
# Of more counts, only this many are: those with the widest eigengaps.
_WIDEST = 5
# Rows added to those in doubt, for each cluster: among few rows, an empty gap proves little.
_UNSEEN = 0.4


def verdict(clarity: float) -> str:
    """The clarity in a word."""
    return "clear" if clarity >= CLEAR else "weak" if clarity >= WEAK else "none"


@cache
def _strip_quality(k: int) -> float:
    """The quality of ``k`` equal parts of an even strip, whose eigenvectors are cosines.

    This is the best that structureless data does without the help of chance.
    """
    along = (np.arange(50 * k) + 0.5) / (50 * k)
    vectors = np.cos(np.pi * along[:, None] * np.arange(k))
    centres = vectors.reshape(k, 50, k).mean(axis=1)
    return max(0.0, 1 - doubt(vectors, np.ones(len(along)), centres) / _ALL_DOUBT)


@dataclass(frozen=True)
class Scorer:
    """Scores partitions of a sweep's graph, whose nodes are the ``points`` of ``cloud``.

    Without a cloud the data cannot be halved or imitated, so the weights are shaken instead.
    """

    sweep: Sweep
    cloud: Points | None
    points: Array
    n_neighbors: int
    seed: int

    def clarity(self, k: int) -> tuple[float, Array]:
        """From 0, no better than structureless data, to 1; and the partition that was scored."""
        quality, labels = self._quality(k)
        if not quality or self.by_chance(labels):
            return 0.0, labels
        null = _strip_quality(k) if self._has_mass_valleys(labels) else self._null(k)
        outside_largest = 1 - np.bincount(labels, self.sweep.mass).max() / self.sweep.mass.sum()
        excess = max(quality - null, 0) / (1 - null)
        return excess * min(1.0, float(outside_largest) / _CLUMP), labels

    def given_clarity(self, k: int) -> float:
        """The clarity of a count that was asked for: at least weak if half its cuts are real.

        One pair of touching clusters rightly rules a count out of ``auto``, but it does not make
        the other clusters arbitrary.
        """
        clarity = self.clarity(k)[0]
        fewer = range(k - 1, k // 2, -1)[:_ALL_SCORED]
        if clarity < WEAK and any(self.clarity(count)[0] >= WEAK for count in fewer):
            return WEAK
        return clarity

    def by_chance(self, labels: Array) -> bool:
        """Whether a gap between these clusters is known to be no wider than chance makes it."""
        if self.cloud is None or self._has_mass_valleys(labels):
            return False
        return by_chance(self.cloud, self.points, labels)

    def _has_mass_valleys(self, labels: Array) -> bool:
        """Whether the numbers of copies alone rule out chance, as in whole-number data."""
        return has_mass_valleys(self.sweep.graph, self.sweep.mass, labels)

    def hints_at_more(self, values: Array, k: int) -> bool:
        """Whether a low, flat spectrum or crisp partitions near ``k`` suggest a higher count."""
        if values[k] < min(_LOW, _FLAT * values[values > 0].min(initial=np.inf)):
            return True
        return any(self._quality(count)[0] for count in range(max(2, k - 2), k + 1))

    def _quality(self, k: int) -> tuple[float, Array]:
        """Separation times stability, or zero if the separation is no better than a strip's."""
        labels, centres, narrowing = self.sweep.labels(k)
        # Halves of the rows would both hold the heavy points, and so find their valleys again.
        # Without such valleys, mass is no evidence: each different row counts once.
        stable = self._has_mass_valleys(labels)
        evidence = self.sweep if stable else self._unweighted
        in_doubt = narrowing * evidence.doubt(centres) + _UNSEEN * k / float(evidence.mass.sum())
        separation = 1 - in_doubt / _ALL_DOUBT
        if separation <= _strip_quality(k) or not np.bincount(labels, minlength=k).all():
            return 0.0, labels
        return separation * (1.0 if stable else self._stability(labels, k, narrowing)), labels

    def _stability(self, labels: Array, k: int, narrowing: float) -> float:
        """The mean adjusted Rand index between ``labels`` and the resampled graphs' clusters."""
        changes = []
        for nodes, sweep in self._resamples:
            sizes = np.bincount(labels[nodes], minlength=k)
            rare = (sizes < _FINDABLE) & (sizes < _CLUMP * len(nodes))
            count = min(max(2, k - int(rare.sum())), sweep.vectors.shape[1])
            change = 1 - adjusted_rand_score(labels[nodes], sweep.labels(count)[0])
            # A sample of large data strays more than a true half would, by the root of its
            # shortfall. A narrow cut may be a gap of chance, which no size makes rarer.
            shortfall = min(1.0, 2 * _HALF / len(labels)) if narrowing == 1 else 1.0
            changes.append(change * shortfall**0.5)
        return 1 - float(np.mean(changes))

    @cached_property
    def _unweighted(self) -> Sweep:
        mass = self.sweep.mass
        return self.sweep if (mass == 1).all() else replace(self.sweep, mass=np.ones(len(mass)))

    @cached_property
    def _resamples(self) -> list[tuple[Array, Sweep]]:
        """Two other versions of the graph, each with the nodes of ours that it stands on."""
        graph, rng = self.sweep.graph, np.random.default_rng(self.seed)
        if self.cloud is None:
            shaken = (rng.gamma(4, size=len(graph)) for _ in range(2))
            graphs = [Graph.trusted(scaled(graph.adjacency, s, s)) for s in shaken]
            return [(np.arange(len(graph)), self._swept(each, self.sweep.mass)) for each in graphs]
        order, k = np.argsort(self.cloud.first[self.points]), min(_HALF_NEIGHBORS, len(graph) // 8)
        drawn, resamples = order[rng.permutation(len(graph))[: 2 * _HALF]], []
        for nodes in drawn[::2], drawn[1::2]:
            half = self.cloud.subset(self.points[nodes], max(2, k), self.seed)
            halved = cluster_graph(half, max(2, k), _HALF_SHARPNESS)
            resamples.append((nodes[half.first], self._swept(halved, np.ones(len(halved)))))
        return resamples

    def _swept(self, graph: Graph, mass: Array, most: int | None = None) -> Sweep:
        m = min(self.sweep.vectors.shape[1], most or len(graph))
        return Sweep(
            graph, mass, graph.spectrum(m, "random_walk", tol=TOL, random_state=self.seed)[1]
        )

    def _null(self, k: int) -> float:
        """The best quality that structureless data reaches with about ``k`` clusters."""
        excess = self._null_excess[min((k + 1) // 2, _NULL_COUNTS // 2) : 2 * k + 1].max(initial=0)
        return min(_strip_quality(k) + float(excess), _NULL_MOST)

    @cached_property
    def _null_excess(self) -> Array:
        """By count, the most by which Gaussian samples of the data's covariance beat a strip."""
        excess = np.zeros(self.sweep.vectors.shape[1] + 1)
        if self.cloud is None or on_a_line(
            self.cloud
        ):  # There, by_chance stands in for the null model.
            return excess
        n, rng = min(len(self.points), _NULL_ROWS), np.random.default_rng(self.seed)
        spreads = _spreads(self.cloud, self.seed)
        for _ in range(int(np.clip(_NULL_TOTAL // len(self.points), 2, 8))):
            rows = spreads * rng.standard_normal((n, len(spreads)))
            cloud = Points.of(rows, self.n_neighbors, "euclidean", self.seed)
            graph = neighbor_graph(cloud, self.n_neighbors, sharpness=SHARPNESS)
            scorer = Scorer(
                self._swept(graph, np.ones(n), min(n, _NULL_COUNTS)),
                cloud,
                np.arange(n),
                0,
                self.seed,
            )
            for k in range(2, min(scorer.sweep.vectors.shape[1], n // SMALLEST) + 1):
                excess[k] = max(excess[k], scorer._quality(k)[0] - _strip_quality(k))
        # The excess falls with the root of the number of rows.
        return _MARGIN * excess * float(np.sqrt(n / len(self.points)))


def _spreads(cloud: Points, seed: int) -> Array:
    """Relative standard deviations along the principal axes, from distances under any metric."""
    points = np.argsort(cloud.first)[sample(cloud.n_points, _NULL_ROWS, seed)]
    variances = np.linalg.eigvalsh(-double_centred(relative_squares(cloud, points)))[-_NULL_AXES:]
    return np.asarray(np.sqrt(variances[variances > 1e-9 * variances[-1]]))


def choose_count(scorer: Scorer, values: Array, counts: Sequence[int]) -> tuple[int, float]:
    """The number of clusters and their clarity.

    It is the count with the most clarity × eigengap × entropy. The entropy keeps one outlying group
    from hiding the others. Groups that are all but separate win at once, so a good count that
    divides them further is preferred.
    """
    if len(counts) > _ALL_SCORED:
        counts = sorted(counts, key=lambda k: values[k - 1] / values[k])[:_WIDEST]
    clarities, merits = {}, {}
    for k in counts:
        clarities[k], labels = scorer.clarity(k)
        if clarities[k] >= WEAK:
            merits[k] = (
                clarities[k] * (values[k] - values[k - 1]) * entropy(labels, scorer.sweep.mass)
            )
    if not merits:
        return 1, max(clarities.values(), default=0.0)
    best = max(merits, key=merits.__getitem__)
    if values[best] > _SEPARATE * values[best - 1]:
        bar = min(_GOOD + _GOOD_EACH * (best - 2), _GOOD_MOST)
        good = [k for k in merits if clarities[k] >= bar and values[k] > _GAP * values[k - 1]]
        best = max((k for k in good if k > best), key=merits.__getitem__, default=best)
    return best, clarities[best]
