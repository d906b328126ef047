"""Carries values from a sample of the points to all of them, along the neighbour graph."""

import numpy as np

from beltrami.base.memo import remembered
from beltrami.graph.paths.edges import edge_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles

# Enough neighbours to average over, and no more than any usual search has found.
_NEIGHBORS = 10
# Rounds of averaging that smooth the seams between layers. Many would leave the sample as spikes.
_SWEEPS = 2


@kernel
def _sum_around(starts: Array, others: Array, values: Array, points: Array, sums: Array) -> None:
    for i in range(len(points)):
        point = np.uint32(points[i])  # Unsigned indices spare Numba's test for negative ones.
        for column in range(values.shape[1]):
            total = values[point, column]
            for edge in range(np.uint64(starts[point]), np.uint64(starts[points[i] + 1])):
                total += values[np.uint32(others[edge]), column]
            sums[i, column] = total


def _links(cloud: Points) -> tuple[Array, Array]:
    graph = edge_lengths(cloud, _NEIGHBORS)
    return graph.indptr, graph.indices


def _average(links: tuple[Array, Array], known: Array, points: Array) -> None:
    """Give each of these points the mean of the known values at it and its neighbours.

    The last column of ``known`` is 1 where there is a value, and elsewhere all are 0.
    """

    def mean(start: int, stop: int) -> Array:
        sums = np.empty((stop - start, known.shape[1]))
        _sum_around(*links, known, points[start:stop], sums)
        return np.asarray(sums / np.maximum(sums[:, -1:], 1))

    known[points] = np.concatenate(run_tiles(mean, len(points), 4096))


def spread(cloud: Points, points: Array, values: Array) -> Array:
    """(n_points, m) from the (len(points), m) ``values``, which stay as they are.

    Outward from the sample, layer by layer, each point takes the mean of its known neighbours.
    """
    known = np.zeros((cloud.n_points, values.shape[1] + 1))
    known[points, :-1], known[points, -1] = values, 1
    rest = others = np.flatnonzero(known[:, -1] == 0)
    if not len(rest):
        return known[:, :-1]
    links = remembered(_links, cloud)
    while len(rest):
        _average(links, known, rest)
        if not known[rest, -1].any():  # A piece with no point of the sample copies the nearest one.
            some = rest[:: 1 + len(rest) // 256]
            known[some] = known[points[cloud.between(some, points).argmin(axis=1)]]
        rest = rest[known[rest, -1] < 0.5]
    for _ in range(_SWEEPS):
        _average(links, known, others)
    return known[:, :-1]
