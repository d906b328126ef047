"""The sketches of all points, coded and stored list by list. It knows nothing of the wide rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from beltrami.neighbors.search.codes import encode, from_zero
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.shortlist import Lists, lowest_scores
from beltrami.neighbors.search.sketch import SHARED
from beltrami.neighbors.search.sketch_graph import SketchGraph
from beltrami.runtime.arrays import CACHE_LINE, Array, aligned_empty
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.panels import LANES
from beltrami.runtime.threads import run_tiles

#: Some points' lists, and the codes and scales of their residuals: their offsets from those lists'
#: centroids. A code is int8, seen as int32 so that four axes move as one.
Coded = tuple[Array, Array, Array]

#: Queries at a time: enough that several probe each list, few enough that shortlists stay cached.
TILE = 1024
# A query that is still short of points at this reach is so isolated that it probes every list.
_FURTHEST = 8


@dataclass(frozen=True)
class Probes:
    """To find ``k`` neighbours, a query probes the lists in ``reach`` and ranks ``listed`` points.

    With a ``beam``, it walks to those points instead. The validation queries found the share
    ``recall``, at the cost of scoring ``scored`` points each.
    """

    k: int
    reach: float
    listed: int
    recall: float = np.nan
    scored: float = np.nan
    beam: int = 0


def coded(sketches: Array, quantizer: CoarseQuantizer) -> Coded:
    """Code each sketch's residual in the nearest list."""
    labels, width = quantizer.assign(sketches), sketches.shape[1]
    codes, scales = encode(sketches, quantizer.centroids, labels, width + -width % 4)
    return labels, codes.view(np.int32), scales


@kernel
def _put_in_panels(rows: Array, panels: Array, lanes: Array, out: Array) -> None:
    """``out[panels, :, lanes] = rows`` without the GIL. The rows may have spare columns."""
    for i in range(len(rows)):
        panel, lane = np.uint64(panels[i]), np.uint64(lanes[i])
        for column in range(out.shape[1]):
            out[panel, column, lane] = rows[i, column]


@kernel
def _add_residuals(
    codes: Array, scales: Array, panels: Array, lanes: Array, words: Array, code: Array, out: Array
) -> None:
    """``words`` and ``code`` are one buffer, as int32 and as int8."""
    for i in range(len(out)):
        for quad in range(len(words)):
            words[quad] = codes[panels[i], quad, lanes[i]]
        step = scales[panels[i], 0, lanes[i]]
        for axis in range(out.shape[1]):
            out[i, axis] += step * np.float32(code[axis])


@dataclass(frozen=True, eq=False, repr=False)
class InvertedLists:
    """List c holds the points from ``starts[c]`` to ``starts[c + 1]``, in panels of its own.

    ``codes`` is (panel, four axes, lane) and ``scales`` is (panel, step or square, lane). The spare
    lanes of a list's last panel have an infinite square.
    """

    quantizer: CoarseQuantizer
    starts: Array
    codes: Array
    scales: Array
    graph: SketchGraph | None = None

    @classmethod
    def of(cls, quantizer: CoarseQuantizer, parts: list[Coded]) -> tuple[Self, Array]:
        """The lists of all the ``parts``' points, and the order in which they store them."""
        labels = np.concatenate([part[0] for part in parts])
        sizes = np.bincount(labels, minlength=len(quantizer))
        # A stable argsort, but quicker: the low half of each key is the point's number.
        order = np.sort(labels.astype(np.int64) << 32 | np.arange(len(labels))).astype(np.int32)
        n_panels = int(np.sum(-(-sizes // LANES)))
        codes = aligned_empty((n_panels, -(-quantizer.centroids.shape[1] // 4), LANES), np.int32)
        scales = np.zeros((n_panels, 2, LANES), np.float32)
        scales[:, 1] = np.inf
        lists = cls(quantizer, np.concatenate([[0], np.cumsum(sizes)]), codes, scales)
        codes[lists._first_panels[1:][sizes > 0] - 1] = 0  # The panels with spare lanes.
        points = np.empty_like(order)
        points[order] = np.arange(len(order))
        points_of = np.split(points, np.cumsum([len(part[0]) for part in parts])[:-1])

        def fill(index: int, _: int) -> None:
            labels, part_codes, part_scales = parts[index]
            panels, lanes = lists._places(points_of[index], labels)
            _put_in_panels(part_codes, panels, lanes, codes)
            scales[panels, :, lanes] = part_scales

        run_tiles(fill, len(parts), 1)
        return lists, order

    def __post_init__(self) -> None:
        if self.codes.ctypes.data % CACHE_LINE:  # As after unpickling.
            codes = aligned_empty(self.codes.shape, np.int32)
            codes[...] = self.codes
            object.__setattr__(self, "codes", codes)

    def __reduce__(self) -> Any:
        return type(self), (self.quantizer, self.starts, self.codes, self.scales, self.graph)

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
        return labels, codes, self.scales[panels, :, lanes]

    def sketches(self, points: Array) -> Array:
        """The sketches of these points, decoded."""
        labels, words = self.list_of(points), np.empty(self.codes.shape[1], np.int32)
        sketches, places = self.quantizer.centroids[labels], self._places(points, labels)
        _add_residuals(self.codes, self.scales, *places, words, words.view(np.int8), sketches)
        return np.asarray(sketches)

    @staticmethod
    def as_queries(sketches: Array, shared: float = SHARED) -> Array:
        """Sketches changed so that their squared distance to a point's is its score."""
        queries = np.array(sketches, np.float32)
        queries[:, -1] *= shared
        return queries

    @property
    def arrays(self) -> Lists:
        """As kernels take them."""
        return self.quantizer.centroids, self.codes, self.scales, self.starts, self._first_panels

    def shortlists(self, queries: Array, reach: float, size: int) -> Array:
        """The ``size`` lowest-scoring points in the lists within each query's ``reach``.

        A query with fewer than that in reach looks further.
        """
        query, probed, remoteness = self.quantizer.probe(queries, reach)
        # Queries that probe one list scan it together. Their own come first, and set a tight limit.
        keys = ((remoteness >= 0).astype(np.int64) << 60) | (probed.astype(np.int64) << 32) | query
        keys.sort()
        query, probed = keys.astype(np.int32), ((keys >> 32) & (2**28 - 1)).astype(np.int32)
        found = lowest_scores(queries, query, probed, self.arrays, size)
        short = found[:, -1] < 0
        if short.any() and reach < np.inf:
            further = 2 * reach + 0.5 if reach < _FURTHEST else np.inf
            found[short] = self.shortlists(queries[short], further, size)
        return found

    def with_links(self, reach: float, links: Array) -> Self:
        """The same lists with a graph to walk on, which new rows enter within ``reach``."""
        graph = SketchGraph.of(reach, links, self.sketches, self.quantizer.centroids.shape[1])
        return replace(self, graph=graph)

    def for_points(self, points: Array, probes: Probes) -> Array:
        """Shortlists for points that the lists hold. One is all −1 if a walk cannot be trusted."""
        if not (probes.beam and (graph := self.graph)):
            queries = self.as_queries(self.sketches(points))
            return self.shortlists(queries, probes.reach, probes.listed)
        found = graph.walk(
            graph.as_queries(points), graph.links[points], probes.listed, probes.beam
        )
        # A small group's links may never leave it, and a row from another source has poor ones.
        found[(found[:, -1] < 0) | graph.is_unlike(points)] = -1
        return found

    def for_new_rows(self, sketches: Array, probes: Probes) -> Array:
        """Shortlists for new rows, with one more place for the point whose sketch is most alike.

        A row that copies a point then finds it, whatever the sketch misses.
        """
        queries = self.as_queries(sketches)
        if probes.beam and self.graph:
            seeds = self.shortlists(queries, self.graph.reach, probes.listed)
            beam = max(probes.beam, probes.k + 1)  # Its seeds are worse than a point's links.
            found = self.graph.walk(from_zero(queries), seeds, probes.listed, beam)
        else:
            found = self.shortlists(queries, probes.reach, probes.listed)
        twins = self.shortlists(self.as_queries(sketches, 1.0), 0.0, 1)
        twins[(found == twins).any(axis=1)] = -1
        return np.hstack([found, twins])
