"""Finds the links that a walk follows: each point's nearest in a few lists.

A text may be near some rows by its subject and near others by its form, and its list is about only
one of those. So for this search each point is also put in a second list, the one that best explains
what the first leaves over (after Sun et al., 2023). That finds as much as thrice the probing.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from beltrami.neighbors.search.inverted_lists import TILE, Coded, InvertedLists, coded
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.walk import NEAREST, both_ways, first_different
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Points that one step links: a few seconds' work, so that a cluster's workers share it.
_AT_ONCE = 2**18
# A shortlist for links has this many places, since a quarter of them repeat a point.
_LISTED = NEAREST * 4 // 3


@dataclass(frozen=True, eq=False, repr=False)
class Directions:
    """Compares sketches with the directions of the centroids, which evens out the lists' sizes."""

    quantizer: CoarseQuantizer

    @cached_property
    def _units(self) -> Array:
        centroids = self.quantizer.centroids[:, : self.quantizer.n_axes]
        return np.asarray(centroids / (np.linalg.norm(centroids, axis=1, keepdims=True) + 1e-30))

    @cached_property
    def _cosines(self) -> Array:
        return np.asarray(self._units @ self._units.T)

    def along(self, sketches: Array) -> Array:
        """How far each sketch extends in each direction."""
        return np.asarray(sketches[:, : self.quantizer.n_axes] @ self._units.T)

    def second_lists(self, along: Array, own: Array) -> Array:
        """The direction in which each sketch extends furthest, once that of its ``own`` is gone."""
        rows, left = np.arange(len(own)), self._cosines[own]
        left *= -along[rows, own, None]
        left += along
        left[rows, own] = -np.inf
        return np.asarray(left.argmax(axis=1), np.int32)


@dataclass(frozen=True, eq=False, repr=False)
class _Spilled:
    """``lists`` that hold each point twice, the point of each entry, and each point's probes."""

    lists: InvertedLists
    points: Array
    probed: Array

    @classmethod
    def of(cls, n_probes: int, lists: InvertedLists) -> Self:
        directions, n = Directions(lists.quantizer), len(lists)
        probed = np.empty((n, n_probes), np.int32)

        def spill(start: int, stop: int) -> tuple[Coded, Coded]:
            points = np.arange(start, stop)
            sketches, first = lists.sketches(points), lists.coded(points)
            along = directions.along(sketches)
            probed[start:stop] = _furthest(along, n_probes)
            second = directions.second_lists(along, first[0])
            return first, coded(sketches, lists.quantizer, second)

        firsts, seconds = zip(*run_tiles(spill, n, TILE), strict=True)
        twice, order = InvertedLists.of(lists.quantizer, [*firsts, *seconds])
        return cls(twice, order % np.int32(n), probed)


def _furthest(along: Array, count: int) -> Array:
    """The places of each row's ``count`` largest values, in order.

    Integers are quicker to select than an argsort is. The places replace the values' last bits.
    """
    mask = (1 << along.shape[1].bit_length()) - 1
    keys = -(along.view(np.int32) & ~mask).clip(0) | np.arange(along.shape[1], dtype=np.int32)
    keys.partition(count - 1, axis=1)
    return np.asarray(np.sort(keys[:, :count], axis=1) & mask)


def _roughly_nearest(points: Array, lists: InvertedLists, spilled: _Spilled) -> Array:
    def search(start: int, stop: int) -> Array:
        some, n_probes = points[start:stop], spilled.probed.shape[1]
        query, rank = np.divmod(np.arange(len(some) * n_probes), n_probes)
        probes = query, spilled.probed[some].ravel(), np.minimum(rank, 1) + (rank > n_probes // 4)
        found = spilled.lists.scan(lists.as_queries(lists.sketches(some)), *probes, _LISTED)
        return first_different(
            np.where(found < 0, some[:, None], spilled.points[found]), len(lists)
        )

    return np.concatenate(run_tiles(search, len(points), 2 * TILE, "Linking rows"))


def _with_links(reach: float, lists: InvertedLists, *nearest: Array) -> InvertedLists:
    return lists.with_links(reach, both_ways(np.concatenate(nearest)))


def link_lists(runner: Runner, lists: Held, n: int, n_probes: int, reach: float) -> Held:
    """The ``lists`` of ``n`` points, with links. New rows will start from those in ``reach``."""
    spilled = runner.submit(partial(_Spilled.of, n_probes), lists)
    nearest = [
        runner.submit(partial(_roughly_nearest, part), lists, spilled)
        for part in np.array_split(np.arange(n, dtype=np.int32), -(-n // _AT_ONCE))
    ]
    del spilled
    return runner.submit(partial(_with_links, reach), lists, *nearest)
