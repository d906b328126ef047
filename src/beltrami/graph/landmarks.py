"""A few points that stand for all, so that a method needs only their distances to the rest."""

from collections.abc import Callable

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_count
from beltrami.solvers.dijkstra import lower_paths

# Mass is cut no finer than this, so that slices times landmarks stay inside 64 bits.
_MOST_SLICES = 2**36


def farthest_points(lengths: Sparse, m: int, seed: int) -> tuple[Array, Array]:
    """``m`` points, each the farthest along the graph from those before it (Gonzalez, 1985).

    Every piece gets one before any gets two. Also returns the (m, n) path lengths from them.
    """
    n = lengths.shape[0]
    landmarks, paths = np.empty(min(m, n), np.int64), np.full((min(m, n), n), np.inf)
    nearest = np.full(n, np.inf)
    for i in range(len(landmarks)):
        landmarks[i] = nearest.argmax() if i else np.random.default_rng(seed).integers(n)
        lower_paths(lengths, landmarks[i : i + 1], paths[i : i + 1])
        np.minimum(nearest, paths[i], out=nearest)
        nearest[landmarks[i]] = -1  # Never chosen again, even where all lengths are zero.
    return landmarks, paths


def random_points(among: Array, m: int, seed: int) -> Array:
    """``m`` of the points in ``among``, as dense as the data is; all of them if there are few.

    One is drawn from each of m runs of points. Neighbours are stored together, so this covers the
    data more evenly than independent draws.
    """
    if len(among) <= m:
        return among
    return among[_one_from_each_run(len(among), m, seed)]


def weighted_points(mass: Array, m: int, seed: int) -> tuple[Array, Array]:
    """Up to ``m`` points drawn by their mass, and the mass that each stands for.

    The masses are laid end to end and cut into slices as heavy as the lightest point, which for a
    table with copies are its rows. One slice is drawn from each of m runs, as in ``random_points``.
    A point without mass is never drawn.
    """
    if np.count_nonzero(mass) <= m:
        return np.flatnonzero(mass), mass[mass > 0].astype(np.float64)
    ends = np.cumsum(mass)
    total = float(ends[-1])
    n_slices = round(min(total / float(mass[mass > 0].min()), _MOST_SLICES))
    middles = (_one_from_each_run(n_slices, m, seed) + 0.5) * (total / n_slices)
    points, times = np.unique(np.searchsorted(ends, middles), return_counts=True)
    return points, times * (total / m)


def _one_from_each_run(n: int, m: int, seed: int) -> Array:
    """One number from each of ``m`` equal runs of 0 … n − 1."""
    bounds = np.arange(m + 1) * n // m
    return np.random.default_rng(seed).integers(bounds[:-1], bounds[1:])


def nearest_among(
    cloud: Points, landmarks: Array, k: int, seed: int
) -> Callable[[Array], tuple[Array, Array]]:
    """A function from a tile of points to their ``k`` nearest landmarks, and the distances.

    Where only listed distances are known, it looks through five times k neighbours.
    """
    if not cloud.knows_all_pairs:
        (indices, distances), chosen = cloud.nearest(5 * k), np.zeros(cloud.n_points, bool)
        chosen[landmarks] = True

        def listed(points: Array) -> tuple[Array, Array]:
            apart = np.where(chosen[indices[points]], distances[points], np.inf)
            cells = np.arange(len(points))[:, None], np.argsort(apart, kind="stable")[:, :k]
            near, apart = indices[points][cells], apart[cells]
            return np.where(apart < np.inf, near, landmarks[0]), apart

        return listed
    inner = cloud.subset(landmarks, 1, seed)
    search = inner.searcher(k)

    def searched(points: Array) -> tuple[Array, Array]:
        near, apart = search(cloud.as_queries(points))
        return landmarks[inner.first[near]].astype(np.int32), apart

    return searched


def landmark_count(n_landmarks: int | str | None, n: int, exact_up_to: int, usual: int) -> int:
    """How many of ``n`` points are landmarks: all for ``None``, and for "auto" on small data."""
    if n_landmarks is None:
        return n
    if isinstance(n_landmarks, str) and n_landmarks == "auto":
        return n if n <= exact_up_to else min(n, usual)
    return min(n, check_count('n_landmarks, unless it is "auto" or None,', n_landmarks, least=2))
