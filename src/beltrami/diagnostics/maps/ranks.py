"""Ranks of distances in the data and on a map, for a sample of points.

Some points, the anchors, are measured against a larger sample, the reference. A rank among the
reference, times ``scale``, is an unbiased estimate of the rank among all points. On small data
both samples are everything, and the ranks are exact.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

# Up to this many points, ranking every pair takes about a tenth of a second.
_EXACT = 2500
# Beyond it, ranks are taken from this many points, which gives trustworthiness to about 0.002.
_ANCHORS = 1000
# Each of those ranks a sample of this many others, whose error is smaller still.
_REFERENCE = 4000
# Where distances are paths, each anchor costs a search of the whole graph: nodes to visit in all.
_PATH_NODES = 4_000_000
# However large that graph, fewer anchors than this would give too rough a mean.
_FEWEST_ANCHORS = 64
# Distances this close are equal but for rounding.
_TIE = 1e-9
_TILE = 32


def anchor_count(cloud: Points, wanted: int) -> int:
    """How many points can afford to have their distances to all others measured."""
    if not cloud.knows_all_pairs:
        wanted = min(wanted, max(_FEWEST_ANCHORS, _PATH_NODES // cloud.n_points))
    return min(wanted, cloud.n_points)


@inline
def _count_below(ascending: Array, value: float) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _mid_ranks(ascending: Array, values: Array, tie: float, out: Array) -> None:
    """The rank, from 1, of each of ``values[i]`` in ``ascending[i]``; ties share their mean."""
    for i in range(len(values)):
        for c in range(values.shape[1]):
            low = _count_below(ascending[i], values[i, c] * (1 - tie))
            high = _count_below(ascending[i], values[i, c] * (1 + tie))
            out[i, c] = (low + 1 + (len(ascending[i]) if values[i, c] == np.inf else high)) / 2


@kernel
def _squares_in_order(anchors: Array, by_axis: Array, order: Array, out: Array) -> None:
    """The squared distance from anchor i to reference point ``order[i, r]``."""
    squares = np.empty(by_axis.shape[1])
    for i in range(len(anchors)):
        for j in range(len(squares)):
            squares[j] = 0.0
        for axis in range(len(by_axis)):
            here = anchors[i, axis]
            for j in range(len(squares)):
                squares[j] += (by_axis[axis, j] - here) ** 2
        for r in range(order.shape[1]):
            out[i, r] = squares[order[i, r]]


@kernel
def _count_shared(squares: Array, ascending: Array, sizes: Array, shared: Array) -> None:
    """Add, for each size K, how many of the first K ``squares`` are among the K smallest."""
    for i in range(len(squares)):
        for s in range(len(sizes)):
            limit, count = ascending[i, sizes[s] - 1], 0
            for r in range(sizes[s]):
                count += squares[i, r] <= limit
            shared[s] += min(count, sizes[s])


@dataclass(frozen=True)
class Ranks:
    """``order[i]`` lists the reference by distance from anchor i, which is left out of its list.

    The anchors are the first points of the reference, which is in random order.
    """

    reference: Array
    order: Array
    distances: Array
    scale: float

    @classmethod
    def of(cls, cloud: Points, n_samples: int | None, seed: int) -> Self:
        n = cloud.n_points
        count = min(n_samples or anchor_count(cloud, n if n <= _EXACT else _ANCHORS), n)
        reference = np.random.default_rng(seed).choice(n, min(max(count, _REFERENCE), n), False)
        what = f"Ranking distances from {count:,} rows"
        require_memory(20 * count * len(reference), what, "Lower n_samples.")
        measured = cloud.between(reference[:count], reference)
        np.fill_diagonal(measured, -1)
        order = np.empty((count, len(reference) - 1), np.uint32)
        distances = np.empty(order.shape)

        # One sort gives both: a distance's last bits, far below a tie, carry its place.
        places, mask = np.arange(len(reference)), 2 ** len(reference).bit_length() - 1

        def sort(start: int, stop: int) -> None:
            keys = measured[start:stop].view(np.int64) & ~mask | places
            keys.sort(axis=1)
            order[start:stop] = keys[:, 1:] & mask
            distances[start:stop] = (keys[:, 1:] & ~mask).view(np.float64)

        run_tiles(sort, count, _TILE)
        return cls(reference, order, distances, (n - 1) / (len(reference) - 1))

    @property
    def anchors(self) -> Array:
        return self.reference[: len(self.order)]

    def in_data(self, distances: Array) -> Array:
        """The rank among all points of each of ``distances[i]`` from anchor i."""
        ranks = np.empty(distances.shape)
        _mid_ranks(self.distances, distances, _TIE, ranks)
        return self._among_all(ranks)

    def on_map(self, Y: Array, targets: Array, sizes: Array) -> tuple[Array, Array]:
        """The rank on the map of each of ``targets[i]`` from anchor i, and for each size K the
        share of the K nearest of the reference that the data and the map have in common."""
        anchors, by_axis = Y[self.anchors], np.ascontiguousarray(Y[self.reference].T)
        ranks = np.empty(targets.shape)

        def compare(start: int, stop: int) -> Array:
            tile = slice(start, stop)
            squares = np.empty(self.order[tile].shape)
            _squares_in_order(anchors[tile], by_axis, self.order[tile], squares)
            ascending = np.sort(squares, axis=1)
            to_targets = np.sum((Y[targets[tile]] - anchors[tile, None]) ** 2, axis=2)
            _mid_ranks(ascending, to_targets, _TIE, ranks[tile])
            shared = np.zeros(len(sizes), np.int64)
            _count_shared(squares, ascending, sizes, shared)
            return shared

        shared = np.sum(run_tiles(compare, len(anchors), _TILE), axis=0)
        return self._among_all(ranks), shared / (len(anchors) * sizes)

    def _among_all(self, ranks: Array) -> Array:
        return (ranks - 0.5) * self.scale + 0.5
