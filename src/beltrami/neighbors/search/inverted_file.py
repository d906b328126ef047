"""Approximate search of wide rows in an inverted file.

A coarse quantiser (k-means) sorts the points' sketches into lists, one for each centroid. A query
probes the lists whose centroids are nearly as close as the nearest, keeps a shortlist of the best
sketches there, and ranks it by exact distance.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_lists import Coded, InvertedLists, coded
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.probes import Probes, Validation, tune
from beltrami.neighbors.search.quantizer import CoarseQuantizer, training_sample
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array

#: Queries at a time: enough that several probe each list, few enough that shortlists stay cached.
TILE = 1024


def build_lists(runner: Runner, space: DenseSpace, sketch: Held, seed: int) -> tuple[Held, Held]:
    """The ``InvertedLists`` of the points' sketches, and the order in which they store them."""
    sample = space.select(training_sample(len(space), seed))
    sketches = runner.on_blocks(sample, _sketch, sketch)
    quantizer = runner.submit(partial(_train, len(space), seed), *sketches)
    del sketches  # Only one step's results need be held at a time.
    both = runner.submit(
        _fill_lists, quantizer, *runner.on_blocks(space, _encode, sketch, quantizer)
    )
    return runner.submit(itemgetter(0), both), runner.submit(itemgetter(1), both)


def _sketch(space: DenseSpace, sketch: Sketch) -> Array:
    return np.concatenate(sketch.in_parts(space, np.asarray))


def _train(n: int, seed: int, *blocks: Array) -> CoarseQuantizer:
    return CoarseQuantizer.of(np.concatenate(blocks), n, seed)


def _encode(space: DenseSpace, sketch: Sketch, quantizer: CoarseQuantizer) -> list[Coded]:
    return sketch.in_parts(space, lambda sketches: coded(sketches, quantizer), "Sketching rows")


def _fill_lists(quantizer: CoarseQuantizer, *blocks: list[Coded]) -> tuple[InvertedLists, Array]:
    return InvertedLists.of(quantizer, [part for block in blocks for part in block])


@dataclass(frozen=True, eq=False, repr=False)
class IndexedSearch(ExactSearch):
    """An inverted file's parts and their tuning, here or on a cluster. Exact without ``probes``."""

    space: DenseSpace
    sketch: Held
    lists: Held
    probes: Probes | None
    seed: int

    @staticmethod
    def runner(space: DenseSpace) -> Runner:
        """What holds the index of ``space``."""
        return Runner()

    def exact(self) -> ExactSearch:
        """A search of the same points without the index."""
        return ExactSearch(self.space)

    @property
    def recall(self) -> float:
        return self.probes.recall if self.probes else 1.0

    @cached_property
    def _probes_by_k(self) -> dict[int, Probes | None]:
        """Tuning reads every row, which a small query must not pay for twice."""
        return {}

    def fit_for(self, k: int) -> ExactSearch:
        if self.probes is None or k <= self.probes.k:
            return self
        if k not in self._probes_by_k:
            runner = self.runner(self.space)
            validation = Validation.of(runner, self.space, k, self.seed)
            tuned = runner.submit(partial(tune, validation), self.lists)
            self._probes_by_k[k] = runner.fetch(tuned)
        probes = self._probes_by_k[k]
        return replace(self, probes=probes) if probes else self.exact()


@dataclass(frozen=True, eq=False, repr=False)
class InvertedFile(IndexedSearch):
    """An inverted file in this process."""

    sketch: Sketch
    lists: InvertedLists
    probes: Probes

    @property
    def tile(self) -> int:
        return min(TILE, rows_per_tile(self.space.rows.shape[1], 2**22))

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        sketches = self.sketch.of_queries(queries)
        shortlists = self.lists.for_new_rows(sketches, self.probes.reach, self.probes.listed)
        return ranked(self.space, queries, own, k, shortlists)

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        shortlists = self.lists.for_points(points, self.probes.reach, self.probes.listed)
        return ranked(self.space, self.space.read(points), points, k, shortlists)


def ranked(space: DenseSpace, queries: Array, own: Array, k: int, shortlists: Array) -> Nearest:
    """The ``k`` nearest in each query's shortlist, by exact distance."""
    return Nearest(own, k, space.origin).offer(shortlists, space.pairs(queries, shortlists))
