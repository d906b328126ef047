"""Approximate search of wide rows in an inverted file.

A coarse quantiser (k-means) sorts the points' sketches into lists, one for each centroid. A query
probes the lists whose centroids are nearly as close as the nearest, keeps a shortlist of the best
sketches there, and ranks it by exact distance. Where that would take most of the lists, it probes
a few and walks on from there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.exact import ExactSearch, Tiles
from beltrami.neighbors.search.inverted_lists import TILE, Coded, InvertedLists, Probes, coded
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.probes import held_out, tune
from beltrami.neighbors.search.quantizer import CoarseQuantizer, training_sample
from beltrami.neighbors.search.retries import Ranked, late_neighbors, with_retries
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import run_tiles

# The cells of new rows that are sorted at a time: 64 MB.
_SORTED_CELLS = 2**23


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

    def recall(self, indices: Array) -> float:
        """Measured on points that did not tune the probes."""
        if self.probes is None or not indices.size:
            return 1.0
        runner, k = self.runner(self.space), indices.shape[1]
        points = held_out(len(self.space), self.seed)
        true = runner.true_neighbors(self.space, points, k)
        return float(np.mean((indices[points, :, None] == true[:, None]).any(axis=2)))

    @cached_property
    def _probes_by_k(self) -> dict[int, Probes | None]:
        """A small query must not pay for the tuning twice."""
        return {}

    def fit_for(self, k: int) -> ExactSearch:
        if self.probes is None or k <= self.probes.k:
            return self
        if k not in self._probes_by_k:
            tuned = tune(self.runner(self.space), self.space, self.lists, k, self.seed)
            self._probes_by_k[k] = tuned[0] if tuned else None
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

    def query(self, n: int, queries: Tiles, k: int) -> tuple[Array, Array]:
        """Many rows are sorted by list first. A tile then reads few lists, in half the time."""
        if n <= self.tile:
            return super().query(n, queries, k)
        indices, distances = np.empty((n, k), np.int32), np.empty((n, k))
        step = max(self.tile, rows_per_tile(self.space.rows.shape[1], _SORTED_CELLS))
        with progress("Finding neighbours", -(-n // step)) as advance:
            for start in range(0, n, step):
                rows, order = self._by_list(queries, start, min(start + step, n))
                found = super().query(len(rows), partial(_rows_at, rows, order), k)
                indices[start + order], distances[start + order] = found
                advance()
        return indices, distances

    def _by_list(self, queries: Tiles, start: int, stop: int) -> tuple[Array, Array]:
        """These queries, and their order by the list that each belongs to."""

        def assign(low: int, high: int) -> tuple[Array, Array]:
            rows = queries(start + low, start + high)
            return rows, self.lists.quantizer.assign(self.sketch.of_queries(rows))

        rows, lists = zip(*run_tiles(assign, stop - start, self.tile), strict=True)
        return np.concatenate(rows), np.argsort(np.concatenate(lists), kind="stable")

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        sketches = self.sketch.of_queries(queries)
        return self._search(queries, own, k, sketches, self.lists.for_new_rows)

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        return self._search(self.space.read(points), points, k, points, self.lists.for_points)

    def _search(
        self,
        queries: Array,
        own: Array,
        k: int,
        keys: Array,
        shortlists: Callable[[Array, Probes], Array],
    ) -> Nearest:
        """``keys`` are the queries in the form that ``shortlists`` takes."""

        def attempt(some: Array, probes: Probes) -> Ranked:
            rows = queries if len(some) == len(own) else queries[some]
            return ranked(self.space, rows, own[some], k, shortlists(keys[some], probes))

        def exactly(some: Array) -> tuple[Array, Array]:
            found = self.exact().nearest(queries[some].astype(np.float64), own[some], k)
            return found.points, found.raw

        nearest = Nearest(own, k, self.space.origin)
        nearest.points, nearest.raw = with_retries(
            own, self.probes, len(self.space), attempt, exactly
        )
        return nearest


def _rows_at(rows: Array, order: Array, start: int, stop: int) -> Array:
    return np.asarray(rows[order[start:stop]])


def ranked(space: DenseSpace, queries: Array, own: Array, k: int, shortlists: Array) -> Ranked:
    """The ``k`` nearest in each query's shortlist, by exact distance."""
    raw = space.pairs(queries, shortlists)
    nearest = Nearest(own, k, space.origin).offer(shortlists, raw)
    return nearest.points, nearest.raw, late_neighbors(raw, nearest.raw)
