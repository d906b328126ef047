"""How far to probe and how long a list to keep, read off a sample whose neighbours are known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.search.codes import CellTable
from beltrami.neighbors.search.scan import Nearest
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles, worker_count

# The shares of true neighbours that may be lost to unprobed cells and to the shortlist's end.
_LOST_TO_CELLS, _LOST_TO_LIST = 0.004, 0.003
# Rows whose true neighbours are found. Recall is then known to about 0.002.
_WITNESSES = 256
# Some cells beyond its home are always in a query's reach, however well the sample fares.
_LEAST_REACH = 0.05


def witnesses(n: int, seed: int) -> Array:
    return sample(n, _WITNESSES, seed).astype(np.int32)


@dataclass(frozen=True)
class Truth:
    """Some points, and their true nearest neighbours."""

    points: Array
    neighbors: Array

    @classmethod
    def of(cls, space: DenseSpace, k: int, seed: int) -> Self:
        points = witnesses(len(space), seed)
        queries = space.take(points)

        def scan(start: int, stop: int) -> Nearest:
            nearest = Nearest(points, k, space.origin)
            space.offer(queries, start, stop, nearest)
            return nearest

        nearest, *others = run_tiles(scan, len(space), -(-len(space) // worker_count()))
        for other in others:
            nearest.offer(other.points, other.raw)
        return cls(points, nearest.points)

    def renumbered(self, order: Array) -> "Truth":
        """The same, after the points were put in ``order``."""
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        return Truth(place[self.points], place[self.neighbors])


@dataclass(frozen=True)
class Effort:
    """To find ``k`` neighbours, a query probes to ``reach`` and ranks ``listed`` points.

    On the sample, that found the share ``recall`` and scored ``scored`` points for each query.
    """

    k: int
    reach: float
    listed: int
    recall: float
    scored: float

    @classmethod
    def of(cls, table: CellTable, truth: Truth) -> Self | None:
        """The least that finds ``truth``; None if no shortlist of a sensible length holds it."""
        n, k = truth.neighbors.shape
        queries = table.as_queries(table.sketches(truth.points))
        visitors, cells, values = table.partition.visits(queries, np.inf)
        remoteness = np.full((n, len(table.partition)), 1e30)
        remoteness[visitors, cells] = np.minimum(values, 1e30)
        needed = np.take_along_axis(remoteness, table.cells(truth.neighbors), axis=1)
        reach = max(float(np.quantile(needed, 1 - _LOST_TO_CELLS)) * 1.0001, _LEAST_REACH)
        longest = min(12 * k + 200, len(table))
        ranks = np.full((n, k), longest)
        for row, found in enumerate(table.shortlists(queries, reach, longest)):
            places = np.flatnonzero(np.isin(found, truth.neighbors[row], kind="sort"))[:k]
            ranks[row, : len(places)] = places
        kept = min((needed <= reach).mean(), 1 - _LOST_TO_CELLS) - _LOST_TO_LIST
        listed = max(int(np.quantile(ranks, kept, method="higher")) + 1, k + 3)
        if listed > longest:
            return None
        scored = float(((remoteness <= reach) @ np.diff(table.starts)).mean())
        return cls(k, reach, listed, float((ranks < listed).mean()), scored)
