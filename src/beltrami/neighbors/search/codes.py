"""The sketches of all points, coded and stored cell by cell. It knows nothing of the wide rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from beltrami.neighbors.search.quantizer import Partition, aligned
from beltrami.neighbors.search.shortlist import encode, lowest_scores
from beltrami.runtime.arrays import Array
from beltrami.runtime.simd.panels import LANES, UNIT
from beltrami.runtime.threads import run_tiles

#: Some points' cells, and the directions and lengths of their offsets from those cells' centres.
Coded = tuple[Array, Array, Array]

# Neighbours share about this much of what the sketch misses, so a query's is scaled by it. Above
# one half, a row that the sketch misses wholly is nearer to its like than to ordinary rows.
_SHARED = 0.55
# A query visits its home, then the cells within this share of its reach, then the rest: the first
# ones set a tight limit for the others.
_INNER = 0.3
# A query that is still short of points at this reach is so isolated that it visits every cell.
_FURTHEST = 8


def coded(sketches: Array, partition: Partition) -> Coded:
    cells = partition.homes(sketches)
    codes = np.zeros((len(sketches), sketches.shape[1] + sketches.shape[1] % 2), np.int16)
    lengths = np.empty(len(sketches), np.float32)
    encode(sketches, partition.centres, cells, codes, lengths)
    return cells, codes.view(np.int32), lengths


@dataclass(frozen=True, eq=False, repr=False)
class CellTable:
    """Cell c holds the points from ``starts[c]`` to ``starts[c + 1]``, in panels of its own.

    ``codes`` is (panel, pair of axes, lane) and ``lengths`` is (panel, lane).
    """

    partition: Partition
    starts: Array
    codes: Array
    lengths: Array

    @classmethod
    def of(cls, partition: Partition, parts: list[Coded]) -> tuple[Self, Array]:
        """The table of all the ``parts``' points, and the order in which it stores them."""
        cells = np.concatenate([part[0] for part in parts])
        sizes = np.bincount(cells, minlength=len(partition))
        order = np.sort(cells.astype(np.int64) << 32 | np.arange(len(cells))).astype(np.int32)
        n_panels = int(np.sum(-(-sizes // LANES)))
        table = cls(
            partition,
            np.concatenate([[0], np.cumsum(sizes)]),
            aligned((n_panels, parts[0][1].shape[1], LANES), np.int32),
            np.full((n_panels, LANES), np.inf, np.float32),
        )
        points = np.empty_like(order)
        points[order] = np.arange(len(order))
        points_of = np.split(points, np.cumsum([len(part[0]) for part in parts])[:-1])

        def fill(index: int, _: int) -> None:
            cells, codes, lengths = parts[index]
            panels, lanes = table._places(points_of[index], cells)
            table.codes[panels, :, lanes], table.lengths[panels, lanes] = codes, lengths

        run_tiles(fill, len(parts), 1)
        return table, order

    def __post_init__(self) -> None:
        if self.codes.ctypes.data % 64:  # As after unpickling.
            codes = aligned(self.codes.shape, np.int32)
            codes[...] = self.codes
            object.__setattr__(self, "codes", codes)

    def __reduce__(self) -> Any:
        return type(self), (self.partition, self.starts, self.codes, self.lengths)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def _first_panels(self) -> Array:
        return np.concatenate([[0], np.cumsum(-(-np.diff(self.starts) // LANES))])

    def _places(self, points: Array, cells: Array) -> tuple[Array, Array]:
        panels, lanes = np.divmod(points - self.starts[cells], LANES)
        return self._first_panels[cells] + panels, lanes

    def cells(self, points: Array) -> Array:
        return np.searchsorted(self.starts, points, side="right") - 1

    def coded(self, points: Array) -> Coded:
        """These points' cells and codes, out of the panels."""
        cells = self.cells(points)
        panels, lanes = self._places(points, cells)
        return (
            cells,
            np.ascontiguousarray(self.codes[panels, :, lanes]),
            self.lengths[panels, lanes],
        )

    def sketches(self, points: Array) -> Array:
        """The sketches of these points, decoded."""
        cells, codes, lengths = self.coded(points)
        sketches = self.partition.centres[cells]
        sketches += codes.view(np.int16)[:, : sketches.shape[1]] * (lengths[:, None] / UNIT)
        return np.asarray(sketches)

    @staticmethod
    def as_queries(sketches: Array, shared: float = _SHARED) -> Array:
        """Sketches changed so that their squared distance to a point's is its score."""
        queries = np.array(sketches, np.float32)
        queries[:, -1] *= shared
        return queries

    def shortlists(self, queries: Array, reach: float, size: int) -> Array:
        """The ``size`` lowest-scoring points in the cells within each query's ``reach``.

        A query with fewer than that in reach looks further.
        """
        visitors, cells, remoteness = self.partition.visits(queries, reach)
        turns = (remoteness >= 0).astype(np.int64) + (remoteness > _INNER * reach)
        keys = turns << 60 | cells.astype(np.int64) << 32 | visitors
        keys.sort()
        cells = (keys >> 32 & 2**28 - 1).astype(np.int32)
        arrays = self.partition.centres, self.codes, self.lengths, self.starts, self._first_panels
        lists = lowest_scores(queries, keys.astype(np.int32), cells, arrays, size)
        short = lists[:, -1] < 0
        if short.any() and reach < np.inf:
            further = 2 * reach + 0.5 if reach < _FURTHEST else np.inf
            lists[short] = self.shortlists(queries[short], further, size)
        return lists

    def candidates(self, sketches: Array, reach: float, size: int) -> Array:
        """Shortlists for new rows. One that copies a point finds it, whatever the sketch misses."""
        lists = self.shortlists(self.as_queries(sketches), reach, size)
        twins = self.shortlists(self.as_queries(sketches, 1.0), 0.0, 1)
        twins[(lists == twins).any(axis=1)] = -1
        return np.hstack([lists, twins])
