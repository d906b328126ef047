"""Approximate search of sparse rows: seeds from their postings, and a walk along links.

Validation queries decide how many postings to read, whether to link the points and how often, and
how wide a beam to keep. Costs are in the units of ``SparseSpace.exact_cost``, about a nanosecond.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beltrami.neighbors.search.approximate import RETRY, WORTHWHILE, ApproximateSearch, until_sure
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.packed_rows import MOST_NUMBERED, Packed, Packing
from beltrami.neighbors.search.postings import Postings
from beltrami.neighbors.search.validation import Validation
from beltrami.neighbors.search.walk import NEAREST, beam_widths, both_ways
from beltrami.neighbors.spaces.sparse import SparseSpace
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.threads import run_tiles

# The share of true neighbours that the search is tuned to find.
_RECALL = 0.98
# The first budget to try: reading fewer postings saves little.
_LEAST_BUDGET = 1000
# Each further budget is this many times the last.
_GROWTH = 1.6
# The cost of reading a posting, and of sifting its point.
_POSTING_COST = 2.5
# The cost of scoring a point, without its entries,
_POINT_COST = 20
# and that of each entry.
_ENTRY_COST = 0.45
# Points that a walk scores for each place in its beam, on texts and on categories.
_SCORED = 15
# A round of links must leave at most this share of the misses, or no more are made.
_PROGRESS = 0.6
# Points that are kept beyond k, for the order of the scores is not quite that of the distances.
_SPARE = 1
# At least this many are kept, or a poor order of the seeds could pass unseen.
_LEAST_KEPT = 12
# The narrowest beam to try, as a share of those kept. The links of the others add little.
_LEAST_BEAM = 0.5
# Seeds for each point that is kept, at least. Their order is rough.
_SEEDS = 3
# A query is in doubt if the front half of its seeds lacks over this share of the best it found.
_LATE = 1 / 6
# The same where it walks, which makes up for worse seeds.
_LATE_WITH_LINKS = 0.4
# A row with over this many times the mean number of entries is long. The tuning saw few such.
_LONG = 2
# An exact search costs a few queries at least this many times as much each as it costs a tile.
_ALONE = 8
# Scores cannot order neighbours that are this close against the size of the rows.
_UNRESOLVED = 1e-3
# Queries at a time: few, so that every thread gets some validation queries.
_TILE = 256


@dataclass(frozen=True)
class Effort:
    """To find ``k`` neighbours, a query reads ``budget`` postings and keeps a beam.

    A point with at least k links starts from those instead. New rows keep the ``new_beam``.
    """

    k: int
    budget: int
    beam: int
    new_beam: int


def _n_kept(k: int) -> int:
    return max(k + _SPARE, _LEAST_KEPT)


def _point_cost(space: SparseSpace) -> float:
    return float(_POINT_COST + _ENTRY_COST * space.rows.nnz / space.rows.shape[0])


def _seeding_cost(budget: int) -> float:
    """Scoring the seeds gets half as much as reading does, which was the best split on texts."""
    return 1.5 * _POSTING_COST * budget


@dataclass(frozen=True, eq=False, repr=False)
class SparseIndex(ApproximateSearch):
    """``links`` has no columns if the postings alone find enough."""

    space: SparseSpace
    postings: Postings
    links: Array
    effort: Effort
    #: Whether a query that is long or in doubt reads more. Tuning does without.
    retries: bool = True

    @classmethod
    def of(cls, space: SparseSpace, links: Array, effort: Effort, seed: int) -> Self:
        return cls(space, seed, Postings.of(Packing.of(space)), links, effort)

    @property
    def tile(self) -> int:
        return 2 * _TILE

    @property
    def tuned_k(self) -> float:
        return self.effort.k

    def tuned_for(self, k: int) -> ExactSearch | None:
        tuner = _Tuner(self, k, forced=False)
        return tuner.with_beams(self, tuner.allowed) if self.links.size else tuner.tuned(self)

    def nearest(self, queries: Sparse, own: Array, k: int) -> Nearest:
        """A row that copies a point finds it, whatever the walk misses."""
        packed = self.postings.packing.packed(queries), np.arange(len(own), dtype=np.int32)
        found = self._candidates(packed, own, queries, self.effort.new_beam)[:, : k + _SPARE]
        twins = self.space.twins(queries)[:, None]
        twins[(found == twins).any(axis=1)] = -1
        return self._ranked(queries, own, k, np.hstack([found, twins]))

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        packed, queries = (self.postings.points, points.astype(np.int32)), self.space.take(points)
        linked = bool(self.links.size) and self.effort.k <= NEAREST
        found = self._candidates(packed, points, queries, self.effort.beam, linked)
        return self._ranked(queries, points, k, found[:, : k + _SPARE])

    def _n_seeds(self, kept: int, budget: int) -> int:
        affordable = int(_seeding_cost(budget) / 3 / _point_cost(self.space))
        return min(max(_SEEDS * kept, affordable), len(self.space))

    def _candidates(
        self,
        packed: tuple[Packed, Array],
        own: Array,
        rows: Sparse,
        beam: int,
        linked: bool = False,
    ) -> Array:
        """The best that each query meets, in order; −1 in a place that it is not sure of.

        A row unlike the validation queries may need more postings than they did. That shows: its
        nearest should crowd at the front of its seeds, and do not. A ``linked`` query first tries
        its links as seeds.
        """
        postings, kept = self.postings, max(_n_kept(self.effort.k), beam)
        found, graph = np.empty((len(own), kept), np.int32), (postings.points, self.links)
        too_late = _LATE_WITH_LINKS if self.links.size else _LATE

        def attempt(some: Array, times: int) -> Array:
            queries, budget = (packed[0], packed[1][some]), times * self.effort.budget
            if linked and times == 1:
                seeds, spent = self.links[own[some]], np.ones(len(some), bool)
            else:
                seeds, spent = postings.seeds(queries, budget, self._n_seeds(kept, budget))
            found[some] = postings.packing.walk(queries, own[some], seeds, graph, kept, beam)
            best, front = found[some, : seeds.shape[1] // _SEEDS], seeds[:, : seeds.shape[1] // 2]
            late = ~(best[:, :, None] == front[:, None]).any(axis=2)
            return np.asarray(self.retries & spent & (late.mean(axis=1) > too_late))

        # On the tuned budget, a long row meets only the short ones at its lists' heads. They are in
        # good order, so nothing would put it in doubt. It reads as far in each list as is typical.
        lengths = np.diff(rows.indptr) * (len(self.space) / self.space.rows.nnz)
        least = np.where(self.retries & (lengths > _LONG), lengths, 1)
        most = _ALONE * self.space.exact_cost / _seeding_cost(self.effort.budget)
        found[until_sure(attempt, least, most)] = -1
        return found

    def _ranked(self, queries: Sparse, own: Array, k: int, found: Array) -> Nearest:
        """The best of what was ``found``, or else of all points if that is short or in doubt."""
        raw = np.where(found < 0, np.inf, self.space.pairs(queries, found))
        nearest = Nearest(own, k, self.space.origin).offer(found, raw)
        last, sizes = nearest.raw[:, -1], self.space.from_zero(queries)
        doubtful = np.flatnonzero(np.isinf(last) | ((last > 0) & (last < _UNRESOLVED * sizes)))
        if len(doubtful):
            exact = self.exact().nearest(queries[doubtful], own[doubtful], k)
            nearest.points[doubtful], nearest.raw[doubtful] = exact.points, exact.raw
        return nearest

    def _seeds_to_link(self, points: Array) -> Array:
        """A point that does not lead its own seeds has not met its like either, and reads more."""
        postings, budget = self.postings, self.effort.budget
        size = self._n_seeds(NEAREST, budget)
        seeds, spent = postings.seeds((postings.points, points), budget, size)
        if (again := spent & (seeds[:, 0] != points)).any():
            queries = postings.points, points[again]
            seeds[again] = postings.seeds(queries, RETRY * budget, size)[0]
        return seeds

    def relinked(self) -> Self:
        """The same with links to each point's nearest, as far as this index finds them."""
        packing, rows = self.postings.packing, self.postings.points
        graph = rows, self.links

        def search(start: int, stop: int) -> Array:
            points = np.arange(start, stop, dtype=np.int32)
            seeds = self.links[points] if self.links.size else self._seeds_to_link(points)
            found = packing.walk((rows, points), points, seeds, graph, NEAREST, NEAREST)
            return np.where(found < 0, points[:, None], found)

        found = run_tiles(search, len(self.space), self.tile, "Linking rows")
        return replace(self, links=both_ways(np.concatenate(found)))


class _Tuner:
    """Finds the least effort that gives the recall."""

    def __init__(self, index: SparseIndex, k: int, forced: bool) -> None:
        space = index.space
        self.k, self.validation = k, Validation.of(index.runner(space), space, k, index.seed)
        self.least_beam = int(_LEAST_BEAM * _n_kept(k))
        #: The cost of one place in a beam.
        self.place = _SCORED * _point_cost(space)
        #: The most that a query may cost.
        self.allowed = WORTHWHILE * space.exact_cost
        if forced:
            self.allowed = max(self.allowed, _seeding_cost(4 * (len(space) + _LEAST_BUDGET)))

    def _recall(self, index: SparseIndex, effort: Effort, new: bool = False) -> float:
        index, space = replace(index, effort=effort, retries=False), index.space

        def search(start: int, stop: int) -> Array:
            own = self.validation.points[start:stop]
            if new:
                return index.nearest(space.take(own), own, self.k).raw
            return index.nearest_to_points(own, self.k).raw

        raw = np.concatenate(run_tiles(search, len(self.validation.points), _TILE))
        return self.validation.recall(space, raw)

    def _beam(self, index: SparseIndex, new: bool, cost: float) -> int | None:
        """The narrowest that gives the recall to points or ``new`` rows, within that ``cost``."""
        for beam in beam_widths(self.least_beam, min(cost / self.place, len(index.space) - 1)):
            if self._recall(index, Effort(self.k, index.effort.budget, beam, beam), new) >= _RECALL:
                return beam
        return None

    def with_beams(self, index: SparseIndex, cost: float) -> SparseIndex | None:
        """A linked index with its beams; None if a point's walk would ``cost`` more."""
        if not (beam := self._beam(index, False, cost)):
            return None
        # No link leads to a new row, so it may need a wider beam, and then more postings too.
        while not (
            new_beam := self._beam(index, True, 2 * max(beam, _n_kept(self.k)) * self.place)
        ):
            budget = RETRY * index.effort.budget
            if _seeding_cost(budget) > RETRY * self.allowed:
                return None
            index = replace(index, effort=replace(index.effort, budget=budget))
        return replace(index, effort=Effort(self.k, index.effort.budget, beam, new_beam))

    def _linked(self, index: SparseIndex, recall: float) -> SparseIndex | None:
        """Each round of links makes the next walk better (Dong, Charikar and Li, 2011)."""
        one_round, least = NEAREST * self.place, _n_kept(self.k) * self.place
        left = self.allowed - _seeding_cost(index.effort.budget)
        while left > least + one_round / 2:
            index = index.relinked()
            if tuned := self.with_beams(index, min(left, 1.5 * least + one_round)):
                return tuned
            before, recall, left = recall, self._recall(index, index.effort), left - one_round
            if 1 - recall > _PROGRESS * (1 - before):
                break
        return None

    def tuned(self, index: SparseIndex, may_link: bool = False) -> SparseIndex | None:
        """Read more and more. Try links once, when reading has come to cost as much as a walk."""
        budget, beam = index.effort.budget, max(_n_kept(self.k), NEAREST)
        while _seeding_cost(budget) <= self.allowed:
            index = replace(index, effort=Effort(self.k, budget, beam, beam))
            recall = self._recall(index, index.effort)
            if recall >= _RECALL:
                return index
            if may_link and _seeding_cost(budget) > NEAREST * self.place:
                if linked := self._linked(index, recall):
                    return linked
                may_link = False
            budget = int(budget * _GROWTH)
        return None


def _like_with_like(space: SparseSpace) -> SparseSpace:
    """The points sorted by their most telling column, so that a tile's walks read the same rows."""
    roots = np.sqrt(space.uses, dtype=np.float32)

    def telling(start: int, stop: int) -> Array:
        rows = space.take(np.arange(start, stop))
        weights = np.abs(rows.data) / np.abs(rows.data).max(initial=1e-300)
        keys = (weights.astype(np.float32) * roots[rows.indices]).view(np.int32).astype(np.int64)
        best = np.maximum.reduceat(np.append(keys << 32 | rows.indices, 0), rows.indptr[:-1])
        return np.asarray(best, np.uint32)

    columns = np.concatenate(run_tiles(telling, len(space), 8 * _TILE))
    return space.select(np.argsort(columns, kind="stable")).compact()


def can_index(space: SparseSpace) -> bool:
    """Whether the metric and the sizes allow an index."""
    return (
        space.adds_by_column and max(len(space), int(np.count_nonzero(space.uses))) < MOST_NUMBERED
    )


def build_sparse_index(
    space: SparseSpace, k: int, seed: int, forced: bool, may_link: bool
) -> SparseIndex | None:
    """None if an exact search is better, or with ``forced``, if nothing else gives the recall."""
    space, unlinked = _like_with_like(space), np.zeros((len(space), 0), np.int32)
    index = SparseIndex.of(space, unlinked, Effort(k, _LEAST_BUDGET, 0, 0), seed)
    return _Tuner(index, k, forced).tuned(index, may_link)
