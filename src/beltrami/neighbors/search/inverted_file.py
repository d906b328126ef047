"""Approximate search of wide rows, cell by cell.

The points' sketches are cut into k-means cells and stored by cell. A query scores the cells whose
centres are nearly as close as its own, and its shortlist is then ranked by exact distance.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.codes import CellTable, Coded, coded
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.probes import Effort, Truth
from beltrami.neighbors.search.quantizer import Partition, founders
from beltrami.neighbors.search.scan import Nearest
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array


def sketches_of(space: DenseSpace, sketch: Sketch) -> Array:
    return np.concatenate(space.in_parts(sketch.of_points))


def codes_of(space: DenseSpace, sketch: Sketch, partition: Partition) -> list[Coded]:
    return space.in_parts(lambda part: coded(sketch.of_points(part), partition), "Sketching rows")


def tabulate(space: DenseSpace, sketch: Sketch, seed: int) -> tuple[CellTable, Array]:
    """The table of the points' sketches, and the order in which it stores them."""
    some = space.select(founders(len(space), seed))
    partition = Partition.of(sketches_of(some, sketch), len(space), seed)
    return CellTable.of(partition, codes_of(space, sketch, partition))


@dataclass(frozen=True, eq=False, repr=False)
class CellSearch(ExactSearch):
    space: DenseSpace
    sketch: Sketch
    table: CellTable
    effort: Effort
    seed: int

    @property
    def tile(self) -> int:
        # Enough queries that several visit each cell, and few enough that their lists stay cached.
        return min(1024, rows_per_tile(self.space.rows.shape[1], 2**22))

    @property
    def recall(self) -> float:
        return self.effort.recall

    @cached_property
    def _efforts(self) -> dict[int, Effort | None]:
        """For longer lists. Tuning reads every row, which a small query must not pay for twice."""
        return {}

    def fit_for(self, k: int) -> ExactSearch:
        if k <= self.effort.k:
            return self
        if k not in self._efforts:
            self._efforts[k] = Effort.of(self.table, Truth.of(self.space, k, self.seed))
        effort = self._efforts[k]
        return replace(self, effort=effort) if effort else ExactSearch(self.space)

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        sketches = self.sketch.of_queries(queries)
        lists = self.table.candidates(sketches, self.effort.reach, self.effort.listed)
        return self.ranked(queries, own, k, lists)

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        queries = self.table.as_queries(self.table.sketches(points))
        lists = self.table.shortlists(queries, self.effort.reach, self.effort.listed)
        return self.ranked(self.space.read(points), points, k, lists)

    def ranked(self, queries: Array, own: Array, k: int, lists: Array) -> Nearest:
        return Nearest(own, k, self.space.origin).offer(lists, self.space.pairs(queries, lists))
