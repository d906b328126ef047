"""The sketches of all points, coded and stored list by list. It knows nothing of the wide rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.shortlist import encode, lowest_scores
from beltrami.runtime.arrays import CACHE_LINE, Array, aligned_empty
from beltrami.runtime.simd.panels import LANES, UNIT
from beltrami.runtime.threads import run_tiles

#: Some points' lists, and the directions and lengths of their residuals: their offsets from those
#: lists' centroids. A direction is int16, seen as int32 so that two axes move as one.
Coded = tuple[Array, Array, Array]

# Neighbours share about this much of what the sketch misses, so a query's is scaled by it. Above
# one half, a row that the sketch misses wholly is nearer to its like than to ordinary rows.
_SHARED = 0.55
# A query probes its own list, then those within this share of its reach, then the rest: the first
# ones set a tight limit for the others.
_INNER = 0.3
# A query that is still short of points at this reach is so isolated that it probes every list.
_FURTHEST = 8


def coded(sketches: Array, quantizer: CoarseQuantizer) -> Coded:
    """Assign each sketch to a list, and code its residual."""
    labels, (n, width) = quantizer.assign(sketches), sketches.shape
    codes, lengths = np.zeros((n, width + width % 2), np.int16), np.empty(n, np.float32)
    encode(sketches, quantizer.centroids, labels, codes, lengths)
    return labels, codes.view(np.int32), lengths


@dataclass(frozen=True, eq=False, repr=False)
class InvertedLists:
    """List c holds the points from ``starts[c]`` to ``starts[c + 1]``, in panels of its own.

    ``codes`` is (panel, pair of axes, lane) and ``lengths`` is (panel, lane). The spare lanes of a
    list's last panel have an infinite length.
    """

    quantizer: CoarseQuantizer
    starts: Array
    codes: Array
    lengths: Array

    @classmethod
    def of(cls, quantizer: CoarseQuantizer, parts: list[Coded]) -> tuple[Self, Array]:
        """The lists of all the ``parts``' points, and the order in which they store them."""
        labels = np.concatenate([part[0] for part in parts])
        sizes = np.bincount(labels, minlength=len(quantizer))
        # A stable argsort, but quicker: the low half of each key is the point's number.
        order = np.sort(labels.astype(np.int64) << 32 | np.arange(len(labels))).astype(np.int32)
        n_panels = int(np.sum(-(-sizes // LANES)))
        codes = aligned_empty((n_panels, parts[0][1].shape[1], LANES), np.int32)
        lengths = np.full((n_panels, LANES), np.inf, np.float32)
        lists = cls(quantizer, np.concatenate([[0], np.cumsum(sizes)]), codes, lengths)
        codes[lists._first_panels[1:][sizes > 0] - 1] = 0  # The panels with spare lanes.
        points = np.empty_like(order)
        points[order] = np.arange(len(order))
        points_of = np.split(points, np.cumsum([len(part[0]) for part in parts])[:-1])

        def fill(index: int, _: int) -> None:
            labels, part_codes, part_lengths = parts[index]
            panels, lanes = lists._places(points_of[index], labels)
            codes[panels, :, lanes], lengths[panels, lanes] = part_codes, part_lengths

        run_tiles(fill, len(parts), 1)
        return lists, order

    def __post_init__(self) -> None:
        if self.codes.ctypes.data % CACHE_LINE:  # As after unpickling.
            codes = aligned_empty(self.codes.shape, np.int32)
            codes[...] = self.codes
            object.__setattr__(self, "codes", codes)

    def __reduce__(self) -> Any:
        return type(self), (self.quantizer, self.starts, self.codes, self.lengths)

    def __len__(self) -> int:
        """The number of points."""
        return int(self.starts[-1])

    @cached_property
    def _first_panels(self) -> Array:
        return np.concatenate([[0], np.cumsum(-(-np.diff(self.starts) // LANES))])

    def _places(self, points: Array, labels: Array) -> tuple[Array, Array]:
        """The panel and the lane of each point, given its list."""
        panels, lanes = np.divmod(points - self.starts[labels], LANES)
        return self._first_panels[labels] + panels, lanes

    def list_of(self, points: Array) -> Array:
        """The list that holds each point."""
        return np.searchsorted(self.starts, points, side="right") - 1

    def coded(self, points: Array) -> Coded:
        """These points' lists and codes, out of the panels."""
        labels = self.list_of(points)
        panels, lanes = self._places(points, labels)
        codes = np.ascontiguousarray(self.codes[panels, :, lanes])
        return labels, codes, self.lengths[panels, lanes]

    def sketches(self, points: Array) -> Array:
        """The sketches of these points, decoded."""
        labels, codes, lengths = self.coded(points)
        sketches = self.quantizer.centroids[labels]
        sketches += codes.view(np.int16)[:, : sketches.shape[1]] * (lengths[:, None] / UNIT)
        return np.asarray(sketches)

    @staticmethod
    def as_queries(sketches: Array, shared: float = _SHARED) -> Array:
        """Sketches changed so that their squared distance to a point's is its score."""
        queries = np.array(sketches, np.float32)
        queries[:, -1] *= shared
        return queries

    def shortlists(self, queries: Array, reach: float, size: int) -> Array:
        """The ``size`` lowest-scoring points in the lists within each query's ``reach``.

        A query with fewer than that in reach looks further.
        """
        query, probed, remoteness = self.quantizer.probe(queries, reach)
        # Sorted by turn and then by list, queries that probe one list scan it together.
        turn = (remoteness >= 0).astype(np.int64) + (remoteness > _INNER * reach)
        keys = (turn << 60) | (probed.astype(np.int64) << 32) | query
        keys.sort()
        query, probed = keys.astype(np.int32), ((keys >> 32) & (2**28 - 1)).astype(np.int32)
        arrays = self.quantizer.centroids, self.codes, self.lengths, self.starts, self._first_panels
        found = lowest_scores(queries, query, probed, arrays, size)
        short = found[:, -1] < 0
        if short.any() and reach < np.inf:
            further = 2 * reach + 0.5 if reach < _FURTHEST else np.inf
            found[short] = self.shortlists(queries[short], further, size)
        return found

    def for_points(self, points: Array, reach: float, size: int) -> Array:
        """Shortlists for points that the lists hold."""
        return self.shortlists(self.as_queries(self.sketches(points)), reach, size)

    def for_new_rows(self, sketches: Array, reach: float, size: int) -> Array:
        """Shortlists for new rows, with one more place for the point whose sketch is most alike.

        A row that copies a point then finds it, whatever the sketch misses.
        """
        found = self.shortlists(self.as_queries(sketches), reach, size)
        twins = self.shortlists(self.as_queries(sketches, 1.0), 0.0, 1)
        twins[(found == twins).any(axis=1)] = -1
        return np.hstack([found, twins])
