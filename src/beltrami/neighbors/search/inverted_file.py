"""Approximate search of wide rows in an inverted file.

A coarse quantiser (k-means) sorts the points' sketches into lists, one for each centroid. A query
probes the lists whose centroids are nearly as close as the nearest, keeps a shortlist of the best
sketches there, and ranks it by exact distance. Where that would take most of the lists, it probes
a few and walks on from there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.input.intake import narrowest
from beltrami.neighbors.search.approximate import ApproximateSearch
from beltrami.neighbors.search.exact import ExactSearch, Tiles, joined_tiles
from beltrami.neighbors.search.inverted_lists import TILE, Coded, InvertedLists, Probes, coded
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.probes import tune
from beltrami.neighbors.search.quantizer import CoarseQuantizer, training_sample
from beltrami.neighbors.search.retries import Ranked, late_neighbors, with_retries
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array

# The cells of new rows that are sorted at a time: 64 MB.
_SORTED_CELLS = 2**23
# The neighbours that are listed at a time: 24 MB.
_LISTED_CELLS = 2**21
# A tile of retries, or of new rows to sketch: few, so that every thread gets some.
_FEW = 256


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
class IndexedSearch(ApproximateSearch):
    """An inverted file's parts and their tuning, here or on a cluster. Exact without ``probes``."""

    space: DenseSpace
    sketch: Held
    lists: Held
    probes: Probes | None

    @property
    def tuned_k(self) -> float:
        return self.probes.k if self.probes else np.inf

    def tuned_for(self, k: int) -> ExactSearch | None:
        tuned = tune(self.runner(self.space), self.space, self.lists, k, self.seed)
        return replace(self, probes=tuned[0]) if tuned else None


@dataclass(frozen=True, eq=False, repr=False)
class InvertedFile(IndexedSearch):
    """An inverted file in this process."""

    sketch: Sketch
    lists: InvertedLists
    probes: Probes

    @property
    def tile(self) -> int:
        return min(TILE, rows_per_tile(self.space.rows.shape[1], 2**22))

    def lists_of(self, points: Array, k: int) -> tuple[Array, Array]:
        if not self.probes.beam:  # Retries then probe the lists that their tile has just read.
            return super().lists_of(points, k)
        most = rows_per_tile(k, _LISTED_CELLS)  # Its few retries share their reading of the lists.
        return self._in_tiles(
            len(points), k, lambda a, b: self.nearest_to_points(points[a:b], k), most
        )

    def query(self, n: int, queries: Tiles, k: int) -> tuple[Array, Array]:
        def find(start: int, stop: int) -> Nearest:
            own = np.full(stop - start, -1)
            return self._search_rows(lambda a, b: queries(start + a, start + b), own, k)

        most = min(rows_per_tile(self.space.rows.shape[1], _SORTED_CELLS), _LISTED_CELLS // k)
        return self._in_tiles(n, k, find, max(most, 1))

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        return self._search_rows(lambda a, b: queries[a:b], own, k)

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        return self._search(
            points,
            k,
            lambda some: self.space.read(points[some]),
            lambda some, probes: self.lists.for_points(points[some], probes),
        )

    def _search_rows(self, queries: Tiles, own: Array, k: int) -> Nearest:
        """The rows are sorted by list first. A tile then reads few lists, in half the time."""

        def sketched(start: int, stop: int) -> tuple[Array, Array, Array]:
            rows = queries(start, stop)
            sketches = self.sketch.of_queries(rows)
            return narrowest(rows), sketches, self.lists.quantizer.assign(sketches)

        rows, sketches, lists = joined_tiles(sketched, len(own), _FEW)
        order = np.argsort(lists, kind="stable")
        found = self._search(
            own[order],
            k,
            lambda some: rows[order[some]],
            lambda some, probes: self.lists.for_new_rows(sketches[order[some]], probes),
        )
        back = np.argsort(order)
        found.own, found.points, found.raw = found.own[back], found.points[back], found.raw[back]
        return found

    def _search(
        self,
        own: Array,
        k: int,
        rows: Callable[[Array], Array],
        shortlists: Callable[[Array, Probes], Array],
    ) -> Nearest:
        """Both functions take the places of some of the queries."""

        def attempt(some: Array, probes: Probes, k: int) -> Ranked:
            def rank(start: int, stop: int) -> Ranked:
                part = some[start:stop]
                return ranked(self.space, rows(part), own[part], k, shortlists(part, probes))

            tile = self.tile if probes is self.probes else min(self.tile, _FEW)
            points, raw, late = joined_tiles(rank, len(some), tile)
            return points, raw, late

        def exactly(some: Array) -> tuple[Array, Array]:
            def search(start: int, stop: int) -> tuple[Array, Array]:
                part = some[start:stop]
                found = self.exact().nearest(rows(part).astype(np.float64), own[part], k)
                return found.points, found.raw

            points, raw = joined_tiles(search, len(some), self.space.tile)
            return points, raw

        nearest = Nearest(own, k, self.space.origin)
        nearest.points, nearest.raw = with_retries(
            own, k, self.probes, len(self.space), attempt, exactly
        )
        return nearest


def ranked(space: DenseSpace, queries: Array, own: Array, k: int, shortlists: Array) -> Ranked:
    """The ``k`` nearest in each query's shortlist, by exact distance."""
    raw = space.pairs(queries, shortlists)
    nearest = Nearest(own, k, space.origin).offer(shortlists, raw)
    return nearest.points, nearest.raw, late_neighbors(raw, nearest.raw)
