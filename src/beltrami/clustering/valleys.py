"""Clusters of any shape in few dimensions: basins of the density, joined unless a dip parts them.

Basins are taken from the highest pass down (Chazal et al., 2013). So when a low pass is tested, the
clusters on both sides of it have grown whole, and all their rows bear witness.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.clustering.communities import renumbered, smoothed
from beltrami.clustering.dips import dip, profile
from beltrami.clustering.terrain import FEWEST, Terrain
from beltrami.graph.adjacency import members
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import checkpoint
from beltrami.solvers.dijkstra import InwardSearch

# The widest gap that chance leaves among n rows has an evidence of about log n. A boundary needs
# this much more, which fewer than one sample in fifty reach.
_BEYOND_CHANCE = 4.0
#: Evidence within this factor of that bar leaves a doubt, which other knowledge may settle.
DOUBT = 2.0
# On the way down, a pass with less evidence than this is crossed at once.
_FAINT = 1.0
# A boundary winds through the gaps of chance, which are this many spacings wide on either side.
_CORRIDOR = 0.375
# A row is spread over this many spacings, or the distance to the next row, so grids leave no gaps.
_GRAIN = 0.5
# The larger cluster is measured on up to this many times the points of the smaller.
_DEEPEST = 4
# The variance of counts among the most even rows, as a share of that among random ones.
_MOST_EVEN = 0.2
# With more points than this, basins would be too many, and the terrain's leaves stand in for them.
_MANY = 20_000


@dataclass(frozen=True)
class Valleys:
    """Basins, and the order in which they join: ``joins[t]`` is the one kept and the one absorbed.

    ``evidence[t]`` is that of the dip between them, and ``bar`` what a real boundary needs.
    """

    graph: Graph
    basins: Array
    joins: Array
    evidence: Array
    bar: float

    @classmethod
    def of(cls, terrain: Terrain) -> Self:
        clusters = _Clusters(terrain)
        clusters.join_by(clusters.descent, lambda a, b: clusters.evidence(a, b) < _FAINT)
        basins = clusters.labels.copy()
        joins = np.array(clusters.join_by(clusters.evidence, lambda a, b: True)).reshape(-1, 3)
        bar = np.log(terrain.mass.sum()) + _BEYOND_CHANCE / terrain.dimension**2
        return cls(terrain.graph, basins, joins[:, 1:].astype(np.int64), joins[:, 0], float(bar))

    @property
    def count(self) -> int:
        """The count with the widest step from the evidence of its boundaries to that of the next.

        The step must reach near the bar, and some boundary must be above it.
        """
        evidence = np.r_[np.maximum.accumulate(self.evidence)[::-1], 0]
        if evidence[0] <= self.bar:
            return 1
        kept, dropped = evidence[:-1], np.maximum(evidence[1:], _FAINT)
        is_near = (kept > self.bar / DOUBT) & (dropped < self.bar * DOUBT)
        return 2 + int(np.argmax(is_near * kept / dropped))

    def cut(self, count: int) -> Array:
        """Each point's cluster among ``count``, or among all if there are fewer."""
        cluster = np.arange(self.basins.max() + 1)
        for kept, absorbed in self.joins[: max(len(self.joins) + 1 - count, 0)][::-1]:
            cluster[absorbed] = cluster[kept]
        return smoothed(self.graph, renumbered(cluster[self.basins]))


class _Clusters:
    """Clusters as they grow. ``borders[a][b]`` lists the edges between two of them."""

    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.dispersion = terrain, max(terrain.unevenness**2, _MOST_EVEN)
        lengths, heights = terrain.connected_lengths, _heights(terrain)
        self.grain = float(np.clip(np.median(terrain.lists[1][:, 0] / terrain.spacing), _GRAIN, 1))
        self.search = InwardSearch(lengths)
        basins = terrain.leaves if len(heights) > _MANY else _basins(terrain, heights)
        self.labels = basins.astype(np.int64)
        self.sizes, self.totals = np.bincount(self.labels), np.bincount(self.labels, heights)
        self.parts = [[points] for points in members(self.labels)]

        edges = lengths.tocoo()
        across = np.flatnonzero(self.labels[edges.row] < self.labels[edges.col])
        self.ends = np.array([edges.row[across], edges.col[across]])
        self.lengths = edges.data[across]
        # A pass is as low as its lower end, or as a place whose spacing is the length of its edge.
        self.passes = np.minimum(heights[self.ends].min(axis=0), -np.log(self.lengths))
        count = len(self.sizes)
        pairs = np.array([count, 1]) @ self.labels[self.ends]
        order = np.argsort(pairs, kind="stable")
        pairs, starts = np.unique(pairs[order], return_index=True)
        self.borders: list[dict[int, Array]] = [{} for _ in range(count)]
        for pair, border in zip(pairs.tolist(), np.split(order, starts[1:]), strict=False):
            a, b = divmod(pair, count)
            self.borders[a][b] = self.borders[b][a] = border

    def descent(self, a: int, b: int) -> float:
        """How far the highest pass between two clusters lies below the denser one."""
        denser = max(self.totals[a] / self.sizes[a], self.totals[b] / self.sizes[b])
        return float(denser - self.passes[self.borders[a][b]].max())

    def evidence(self, a: int, b: int) -> float:
        """The evidence of a dip between two clusters."""
        border, terrain = self.borders[a][b], self.terrain
        ends, lengths = self.ends[:, border], self.lengths[border]
        most = _DEEPEST * min(self.sizes[a], self.sizes[b]) + len(border)
        # Each edge is turned so that its first end is in ``a``.
        ends = np.where(self.labels[ends[0]] == a, ends, ends[::-1])
        sides = [self.search.nearest(self.labels, seeds, lengths, most) for seeds in ends]
        spacings = [float(np.median(terrain.spacing[points])) for points, _ in sides]
        corridor = _CORRIDOR * sum(spacings)
        gap = max(lengths.min() - 2 * corridor, 0.0)
        left, right = (
            profile(depths - gap - corridor, terrain.smooth_mass[points], self.grain * spacing)
            for (points, depths), spacing in zip(sides, spacings, strict=True)
        )
        return float(dip(left, right, gap)) / self.dispersion

    def join_by(
        self, cost: Callable[[int, int], float], may_join: Callable[[int, int], bool]
    ) -> list[tuple[float, int, int]]:
        """Join pairs, the cheapest first. Returns each cost, cluster kept and cluster absorbed."""

        def entry(a: int, b: int) -> tuple[float, int, int, int, int]:
            return cost(a, b), a, b, len(self.borders[a][b]), self.sizes[a] + self.sizes[b]

        queue = [entry(a, b) for a, others in enumerate(self.borders) for b in others if a < b]
        heapq.heapify(queue)
        joins = []
        while queue:
            price, a, b, n_edges, size = heapq.heappop(queue)
            if len(self.borders[a].get(b, ())) != n_edges:
                continue
            if size != self.sizes[a] + self.sizes[b] and (anew := entry(a, b))[0] > price:
                heapq.heappush(queue, anew)
            elif may_join(a, b):
                kept, absorbed = (a, b) if self.sizes[a] >= self.sizes[b] else (b, a)
                joins.append((price, kept, absorbed))
                for other in self._absorb(kept, absorbed):
                    heapq.heappush(queue, entry(kept, other))
                checkpoint()
        return joins

    def _absorb(self, kept: int, absorbed: int) -> list[int]:
        """Join two clusters, and return those whose border with the ``kept`` one has changed."""
        self.labels[np.concatenate(self.parts[absorbed])] = kept
        self.parts[kept] += self.parts[absorbed]
        self.sizes[kept] += self.sizes[absorbed]
        self.totals[kept] += self.totals[absorbed]
        changed, self.borders[absorbed] = self.borders[absorbed], {}
        del changed[kept], self.borders[kept][absorbed]
        for other, border in changed.items():
            del self.borders[other][absorbed]
            both = np.concatenate([self.borders[kept].get(other, border[:0]), border])
            self.borders[kept][other] = self.borders[other][kept] = both
        return list(changed)


def _heights(terrain: Terrain) -> Array:
    """The density at each point, as −log of a spacing, averaged with that of its neighbours."""
    graph, own = terrain.graph, -terrain.sparseness(terrain.dimension) / terrain.dimension
    return np.asarray((own + graph.adjacency @ own / np.maximum(graph.degrees, 1e-300)) / 2)


def _basins(terrain: Terrain, heights: Array) -> Array:
    """Each point's summit, by steepest ascent among its nearest few neighbours."""
    near, lengths = (each[:, :FEWEST] for each in terrain.lists)
    points = np.arange(len(heights))
    slopes = (heights[near] - heights[:, None]) / np.maximum(lengths, 1e-100)
    above = np.where(slopes.max(axis=1) > 0, near[points, slopes.argmax(axis=1)], points)
    while (above[above] != above).any():
        above = above[above]
    return renumbered(above)
