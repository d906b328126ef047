"""Finds the order of rows that step once around a closed curve, like the frames of a rotation.

Such a curve may pass nearer to itself than a neighbourhood is wide, which hides its loop from the
neighbour graph. The shortest tour still follows it (Giesen, 2000).
"""

import numpy as np

from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# A curve needs this many points. With fewer, a random walk could pass for one.
_FEWEST = 36
# With more than this, neighbourhoods are narrow enough for the graph.
_MOST = 400
# This share of the points' two nearest must be the ones before and after them. Random points in a
# square have about 0.7, and fewer in more dimensions.
_IN_STEP = 0.8
# No step may be this many times as long as those around it, or the curve has ends.
_LEAP = 3.0


def _greedy_tour(lengths: Array) -> Array:
    """Join the closest ends of different paths, until there is one."""
    n = len(lengths)
    path_at, remaining = {point: [point] for point in range(n)}, n
    left, right = np.triu_indices(n, 1)
    order = np.argsort(lengths[left, right], kind="stable")
    for a, b in zip(left[order].tolist(), right[order].tolist(), strict=True):
        if a not in path_at or b not in path_at or path_at[a] is path_at[b]:
            continue
        first, second = path_at.pop(a), path_at.pop(b)
        path = first if first[-1] == a else first[::-1]
        path = path + (second if second[0] == b else second[::-1])
        path_at[path[0]] = path_at[path[-1]] = path
        remaining -= 1
        if remaining == 1:
            break
    return np.array(next(iter(path_at.values())))


def _uncrossed(lengths: Array, tour: Array) -> Array:
    """Reverse the stretch that shortens the tour most, while one does (2-opt)."""
    for _ in range(len(tour)):
        following = np.roll(tour, -1)
        steps = lengths[tour, following]
        swapped = lengths[np.ix_(tour, tour)] + lengths[np.ix_(following, following)]
        gains = np.triu(steps[:, None] + steps - swapped, 2)
        i, j = np.unravel_index(gains.argmax(), gains.shape)
        if gains[i, j] <= 1e-9 * steps.mean():
            break
        tour[i + 1 : j + 1] = tour[i + 1 : j + 1][::-1].copy()
    return tour


def tour_angles(cloud: Points, points: Array) -> Array | None:
    """An angle that advances equally with each step; None unless the points are such a curve."""
    n = len(points)
    if not (cloud.knows_all_pairs and _FEWEST <= n <= _MOST):
        return None
    lengths = as_lengths(cloud, cloud.between(points, points))
    tour = _uncrossed(lengths, _greedy_tour(lengths))
    place = np.argsort(tour)
    nearest = np.argsort(lengths, axis=1, kind="stable")[:, 1:3]
    in_step = np.isin((place[nearest] - place[:, None]) % n, (1, n - 1))
    steps = lengths[tour, np.roll(tour, -1)]
    around = np.median([np.roll(steps, shift) for shift in (-2, -1, 1, 2)], axis=0)
    if in_step.mean() < _IN_STEP or (steps > _LEAP * around).any():
        return None
    return 2 * np.pi * place / n
