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
_LEAP = 2.5
# The usual distance from either end of a step is at least this many times the step. Between
# pictures or series that have nothing in common, chance seldom gives over 1.1.
_NEAR = 1.2
# A hairpin's two arms are this many times as long as they are far apart.
_HAIRPIN = 2.0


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


def _is_curve(lengths: Array) -> bool:
    """Whether points, whose distances are in the order of a tour, lie along it, not beside it."""
    n = len(lengths)
    ahead = (np.argsort(lengths, axis=1, kind="stable")[:, 1:3] - np.arange(n)[:, None]) % n
    return bool(np.isin(ahead, (1, n - 1)).mean() >= _IN_STEP)


def _is_closed(lengths: Array) -> bool:
    """Whether no step of that tour merely joins two ends, as a tour of open curves must."""
    n = len(lengths)
    outward = np.arange(n // 4)[:, None]
    behind, ahead = (np.arange(n) - outward) % n, (np.arange(n) + 1 + outward) % n
    steps = lengths[behind[0], ahead[0]]
    around = np.median([np.roll(steps, shift) for shift in (-2, -1, 1, 2)], axis=0)
    leaps = steps > _LEAP * around
    # In many columns distances level off, so ends need no leap to be as far apart as any points.
    usual = np.median(lengths, axis=1)
    unrelated = np.minimum(usual, usual[ahead[0]]) < _NEAR * steps
    # Curves that run side by side, as in a spiral or a lattice, are joined by a hairpin.
    widths = np.maximum.accumulate(lengths[behind, ahead], axis=0)
    arms = np.minimum(lengths[behind[0], behind], lengths[ahead[0], ahead])
    hairpins = (arms > _HAIRPIN * widths).any(axis=0)
    return not (leaps | unrelated | hairpins).any()


def tour_angles(cloud: Points, points: Array) -> Array | None:
    """An angle that advances equally with each step; None unless the points are such a curve."""
    n = len(points)
    if not (cloud.knows_all_pairs and _FEWEST <= n <= _MOST):
        return None
    lengths = as_lengths(cloud, cloud.between(points, points))
    tour = _uncrossed(lengths, _greedy_tour(lengths))
    in_turn = lengths[np.ix_(tour, tour)]
    return 2 * np.pi * np.argsort(tour) / n if _is_curve(in_turn) and _is_closed(in_turn) else None
