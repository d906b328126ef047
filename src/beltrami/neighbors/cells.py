"""Approximate search of wide rows, cell by cell.

The points' sketches are cut into k-means cells and stored by cell. A query probes the cells whose
centres are nearly as close as its own. One matrix product scores a cell against all the queries
of a tile that probe it, and each query's shortlist is then ranked by exact distance. How far to
probe and how long a list to keep are read off a sample whose true neighbours are known.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beltrami.neighbors.checks import rows_per_tile
from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.exact import ExactSearch
from beltrami.neighbors.partition import cut_into_cells
from beltrami.neighbors.scan import Nearest
from beltrami.neighbors.shortlist import LANES, Shortlists
from beltrami.neighbors.sketch import Sketch
from beltrami.runtime.arrays import Array
from beltrami.runtime.kernels import kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.storable import storable
from beltrami.runtime.threads import checkpoint, run_tiles

# Cells are cut on this many leading axes; further ones hardly move their borders.
_CELL_AXES = 48
# There are √n cells, or more where that would put over this many points in each.
_CELL_SIZE = 512
# Neighbours share part of what the sketch misses. This weight gave the shortest lists on images.
_MISSED_WEIGHT = 0.45
# The shares of true neighbours that may be lost to unprobed cells and to the shortlist's end.
_LOST_TO_CELLS, _LOST_TO_LIST = 0.005, 0.003
# Rows whose true neighbours are found. Recall is then known to about 0.002.
_WITNESSES = 256
# Scores computed at a time: half of a core's cache.
_SCORES = 2**17


@kernel
def _visiting_rows(sketches: Array, visitors: Array, centre: Array, out: Array) -> None:
    """Rows (−2q, 1, |q|²) with q measured from ``centre``: against the table, these give scores."""
    width = sketches.shape[1]
    for line in range(len(visitors)):
        i = visitors[line]
        for axis in range(width):
            out[line, axis] = -2 * sketches[i, axis]
        for axis in range(len(centre)):
            out[line, axis] = -2 * (sketches[i, axis] - centre[axis])
        total = out.dtype.type(0)
        for axis in range(width):
            total += out[line, axis] * out[line, axis]
        out[line, width], out[line, width + 1] = 1, total / 4


@dataclass(frozen=True)
class Truth:
    """Some points, and their true nearest neighbours."""

    points: Array
    neighbors: Array

    @classmethod
    def of(cls, space: DenseSpace, k: int, seed: int) -> Self:
        points = sample(len(space), _WITNESSES, seed).astype(np.int32)
        queries = space.take(points)

        def scan(start: int, stop: int) -> Nearest:
            nearest = Nearest(points, k, space.origin)
            space.offer(queries, start, stop, nearest)
            return nearest

        nearest, other = run_tiles(scan, len(space), (len(space) + 1) // 2)
        return cls(points, nearest.offer(other.points, other.raw).points)

    def renumbered(self, order: Array) -> "Truth":
        """The same, after the points were put in ``order``."""
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        return Truth(place[self.points], place[self.neighbors])


@storable
@dataclass(frozen=True, eq=False, repr=False)
class CellSearch(ExactSearch):
    """Cell c holds the points from ``starts[c]`` to ``starts[c + 1]``.

    A row of ``table`` is (x, |x|² + missed, 1), where x is the point's sketch less its cell's
    centre: measuring from there keeps float32 precise. ``spreads`` is each cell's mean squared
    radius. A search for up to ``k`` neighbours probes to ``reach`` and ranks ``listed`` points.
    """

    space: DenseSpace
    sketch: Sketch
    centres: Array
    spreads: Array
    starts: Array
    table: Array
    seed: int
    k: int = 0
    reach: float = 0.0
    listed: int = 0
    measured_recall: float = 0.0

    @classmethod
    def of(cls, space: DenseSpace, sketch: Sketch, seed: int) -> tuple[Self, Array]:
        """The search, not yet tuned, and the order in which it stores the points."""
        sketches = sketch.of_points(space)
        n_cells = max(int(np.sqrt(len(space))), len(space) // _CELL_SIZE)
        centres, cells = cut_into_cells(sketches[:, :-1][:, :_CELL_AXES], n_cells, seed)
        order = np.argsort(cells, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(cells))])
        table = np.ones((len(space), sketches.shape[1] + 1), np.float32)
        spreads = np.empty(len(centres), np.float32)

        def fill(low: int, high: int) -> None:
            for cell in range(low, high):
                members = slice(starts[cell], starts[cell + 1])
                rows = sketches[order[members]]
                near = rows[:, : centres.shape[1]]
                near -= centres[cell]
                spreads[cell] = np.einsum("ij,ij->", near, near) / len(rows)
                rows[:, -1] *= _MISSED_WEIGHT
                rows[:, -1] += np.einsum("ij,ij->i", rows[:, :-1], rows[:, :-1])
                table[members, :-1] = rows

        run_tiles(fill, len(centres), 32)
        stored = space.select(order).compact()
        return cls(stored, sketch, centres, spreads, starts, table, seed), order

    @property
    def tile(self) -> int:
        # Many queries a tile make each cell's product a tall one.
        return min(2048, rows_per_tile(self.space.rows.shape[1], 2**22))

    @property
    def recall(self) -> float:
        return self.measured_recall

    def fit_for(self, k: int) -> ExactSearch:
        if k <= self.k:
            return self
        tuned = self.tuned(Truth.of(self.space, k, self.seed))
        return tuned[0] if tuned else ExactSearch(self.space)

    def tuned(self, truth: Truth) -> tuple[Self, float] | None:
        """This search with the least effort that finds ``truth``, and its cost against exact search.

        None if no shortlist of a sensible length holds the true neighbours.
        """
        k, sketches = truth.neighbors.shape[1], self._sketches(truth.points)
        remoteness = self._remoteness(sketches)
        needed = np.take_along_axis(remoteness, self._cells(truth.neighbors), axis=1)
        reach = max(float(np.quantile(needed, 1 - _LOST_TO_CELLS)), 0.05)
        longest = min(12 * k + 200, len(self.space))
        lists = replace(self, reach=reach, listed=longest)._shortlists(sketches)
        ranks = np.array(
            [
                np.pad(np.flatnonzero(np.isin(found, true)), (0, k), constant_values=longest)[:k]
                for found, true in zip(lists, truth.neighbors, strict=True)
            ]
        )
        kept = min((needed <= reach).mean(), 1 - _LOST_TO_CELLS) - _LOST_TO_LIST
        listed = max(int(np.quantile(ranks, kept, method="higher")) + 1, k + 3)
        if listed > longest:
            return None
        scored = float(((remoteness <= reach) @ np.diff(self.starts)).mean())
        # In multiply-adds of a matrix product: a score's scan costs about 16, an exact column 8.
        width = self.space.rows.shape[1]
        cost = scored * (self.table.shape[1] + 16) + listed * 8 * width
        exact = len(self.space) * (width + 16) * (8 if self.space.absolute else 1)
        recall = float((ranks < listed).mean())
        return replace(self, k=k, reach=reach, listed=listed, measured_recall=recall), cost / exact

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        return self._ranked(queries, own, k, self._shortlists(self.sketch.of_queries(queries)))

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        lists = self._shortlists(self._sketches(points))
        return self._ranked(self.space.take(points), points, k, lists)

    def _cells(self, points: Array) -> Array:
        return np.searchsorted(self.starts, points, side="right") - 1

    def _sketches(self, points: Array) -> Array:
        sketches = self.table[points, :-2]
        sketches[:, : self.centres.shape[1]] += self.centres[self._cells(points)]
        return np.asarray(sketches)

    def _remoteness(self, sketches: Array) -> Array:
        """(d² − d₀²) / (d₀² + spread₀) for each query and cell; 0 is the nearest cell."""
        near, centres = sketches[:, : self.centres.shape[1]], self.centres.astype(sketches.dtype)
        gaps = near @ (-2 * centres.T)
        gaps += np.einsum("ij,ij->i", centres, centres)
        home = gaps.argmin(axis=1)
        gaps -= gaps[np.arange(len(gaps)), home][:, None]
        offsets = near - centres[home]
        gaps /= (np.einsum("ij,ij->i", offsets, offsets) + self.spreads[home] + 1e-20)[:, None]
        return np.asarray(gaps)

    def _shortlists(self, sketches: Array) -> Array:
        """The lowest-scoring points in each query's probed cells, scored in the sketches' type."""
        remoteness = self._remoteness(sketches)
        probed = np.flatnonzero((remoteness <= self.reach).T)
        cells, queries = np.divmod(probed, len(sketches))
        bounds = np.searchsorted(cells, np.arange(len(self.centres) + 1))
        # The cells most wanted go first: they set tight limits for the others.
        closeness = np.bincount(cells, 1 / (0.05 + remoteness[queries, cells]), len(self.centres))
        lists = Shortlists(len(sketches), self.listed)
        block = np.empty(max(_SCORES, np.diff(self.starts).max()) + LANES, np.float32)
        for cell in np.argsort(-closeness)[: np.count_nonzero(closeness)]:
            first, stop = self.starts[cell : cell + 2].tolist()
            members = self.table[first:stop].T
            visitors = queries[bounds[cell] : bounds[cell + 1]]
            left = np.empty((len(visitors), len(members)), sketches.dtype)
            _visiting_rows(sketches, visitors, self.centres[cell], left)
            step = rows_per_tile(stop - first, _SCORES)
            for low in range(0, len(visitors), step):
                part = visitors[low : low + step]
                scores = block[: len(part) * (stop - first)].reshape(len(part), -1)
                np.matmul(left[low : low + step], members, out=scores, casting="same_kind")
                lists.collect(block, part, first, stop - first)
            checkpoint()
        return lists.close()

    def _ranked(self, queries: Array, own: Array, k: int, lists: Array) -> Nearest:
        nearest = Nearest(own, k, self.space.origin).offer(lists, self.space.pairs(queries, lists))
        short = np.flatnonzero(np.isinf(nearest.raw[:, -1]))
        if len(short):
            found = super().nearest(queries[short], own[short], k)
            nearest.points[short], nearest.raw[short] = found.points, found.raw
        return nearest
