"""Directions that sort sketches into overlapping lists, by spherical k-means.

Where the spectrum is flat, all rows are about equally far from the centre, and directions give
lists of a more even size than centroids do. A text may be near some rows by its subject and near
others by its form, and its list is about only one of those. So each point also gets a second list,
the one that best explains what the first leaves over (after Sun et al., 2023). That finds as much
as thrice the probing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from beltrami.neighbors.search.codes import from_zero, query_scales
from beltrami.neighbors.search.quantizer import as_panels, list_means
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.simd.masks import count_lanes, lanes_below, number_lanes
from beltrami.runtime.simd.panels import CODED_GROUP, LANES, coded_distances
from beltrami.runtime.threads import run_tiles

# There are this many times √n directions. With half as many, texts score half as many points again.
_LISTS = 3
# Training points for each direction, and rounds. More of either found hardly more neighbours.
_SAMPLE_PER_LIST, _ROUNDS = 20, 3
#: Sketches at a time, whose extents along all directions stay in the cache.
TILE = 256


@kernel
def _extents(codes: Array, about: Array, panels: Array, scales: Array, out: Array) -> None:
    """With no squares and these ``scales``, a coded distance is just the product."""
    for first in range(0, len(out), CODED_GROUP):
        group, its, lines = codes[first:], about[first:], out[first:]
        for panel in range(len(panels)):
            coded_distances(group, its, panels, scales, panel, lines, panel * LANES)


@inline_borrowing
def _largest(values: Array) -> int:
    """The place of the largest value, or of any if all are negative."""
    # Floats that are not negative are in the order of their bits, whose maximum runs on vectors.
    most, place = np.int32(-(2**31)), np.int32(0)
    for c in range(len(values)):
        most = max(most, np.float32(values[c]).view(np.int32))
    for c in range(len(values)):
        place = max(place, np.int32(c * (np.float32(values[c]).view(np.int32) == most)))
    return int(place)


@kernel
def _two_lists(along: Array, cosines: Array, left: Array, first: Array, second: Array) -> None:
    for i in range(len(along)):
        extents = along[i, : len(cosines)]
        own = first[i] = _largest(extents)
        furthest, shared = extents[own], cosines[own]
        for c in range(len(cosines)):
            left[c] = max(extents[c] - furthest * shared[c], np.float32(0))
        left[own] = -1
        second[i] = _largest(left[: len(cosines)])


@kernel
def _at_least(along: Array, limits: Array, counts: Array, found: Array) -> None:
    count = 0
    for i in range(len(along)):
        before = count
        for start in range(0, along.shape[1], LANES):
            lanes = lanes_below(along, i * along.shape[1] + start, limits[i]) ^ (2**LANES - 1)
            number_lanes(start, lanes, found, count)
            count += count_lanes(lanes)
        counts[i] = count - before


def at_least(along: Array, limits: Array) -> tuple[Array, Array]:
    """In how many directions each sketch extends to its limit, and those of all in a row."""
    counts, found = np.empty(len(along), np.int64), np.empty(along.size + LANES, np.int32)
    _at_least(along, limits, counts, found)
    return counts, found[: counts.sum()].copy()


@dataclass(frozen=True, eq=False, repr=False)
class Directions:
    """Those of the ``centroids``, without their last column, which is not an axis."""

    centroids: Array

    @classmethod
    def of(cls, sketches_of: Callable[[Array], Array], n: int, seed: int) -> Self:
        """For ``n`` points; ``sketches_of(points)`` gives the sketches of some."""
        n_lists = int(_LISTS * np.sqrt(n))
        sketches = sketches_of(sample(n, _SAMPLE_PER_LIST * n_lists, seed))
        directions = cls(sketches[sample(len(sketches), n_lists, seed + 1)])
        coded = from_zero(sketches)
        for _ in range(_ROUNDS):
            directions = cls(list_means(directions._furthest(*coded))[0] @ sketches)
        return directions

    def __reduce__(self) -> Any:
        return type(self), (self.centroids,)  # The panels would lose their alignment.

    @cached_property
    def _units(self) -> Array:
        axes = np.pad(self.centroids[:, :-1], ((0, 0), (0, 1)))
        return np.asarray(axes / (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30))

    @cached_property
    def _cosines(self) -> Array:
        return np.asarray(self._units @ self._units.T)

    @cached_property
    def _panels(self) -> tuple[Array, Array]:
        codes, scales = from_zero(self._units, 4)
        scales *= (-0.5, 0)
        return as_panels(codes.view(np.int32), 0), as_panels(scales, 0)

    def along(self, codes: Array, scales: Array) -> Array:
        """How far each coded sketch extends in each direction, to two digits; −∞ in spares."""
        n, about = len(codes), query_scales(codes, scales * (1, 0))
        if spare := -n % CODED_GROUP:
            codes, about = (np.pad(each, ((0, spare), (0, 0))) for each in (codes, about))
        out = np.empty((len(codes), len(self._panels[0]) * LANES), np.float32)
        _extents(codes, about, *self._panels, out)
        out[:, len(self.centroids) :] = -np.inf
        return out[:n]

    def _furthest(self, codes: Array, scales: Array) -> Array:
        def find(start: int, stop: int) -> Array:
            return np.asarray(self.along(codes[start:stop], scales[start:stop]).argmax(axis=1))

        return np.concatenate(run_tiles(find, len(codes), TILE))

    def lists(self, along: Array) -> tuple[Array, Array]:
        """The direction in which each sketch extends furthest, and the same once that is gone."""
        first, second = np.empty((2, len(along)), np.int32)
        _two_lists(along, self._cosines, np.empty(along.shape[1], np.float32), first, second)
        return first, second
