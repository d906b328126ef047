"""A few points that stand for all, so that a method needs only their distances to the rest."""

from collections.abc import Callable

import numpy as np

from beltrami.graph.paths.dijkstra import lower_paths
from beltrami.neighbors.points import Cloud
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_count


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
    bounds = np.arange(m + 1) * len(among) // m
    return among[np.random.default_rng(seed).integers(bounds[:-1], bounds[1:])]


def weighted_points(counts: Array, m: int, seed: int) -> tuple[Array, Array]:
    """Up to ``m`` points drawn by how many rows equal them, and how many rows each stands for."""
    if len(counts) <= m:
        return np.arange(len(counts)), counts.astype(np.float64)
    drawn = random_points(np.repeat(np.arange(len(counts)), counts), m, seed)
    points, times = np.unique(drawn, return_counts=True)
    return points, times * (counts.sum() / m)


def nearest_among(
    cloud: Cloud, landmarks: Array, k: int, seed: int
) -> Callable[[Array], tuple[Array, Array]]:
    """A function from a tile of points to their ``k`` nearest landmarks, and the distances.

    Where only listed distances are known, it looks through five times k neighbours.
    """
    if isinstance(cloud.space, ListedSpace):
        (indices, distances), chosen = cloud.nearest(5 * k), np.zeros(cloud.n_points, bool)
        chosen[landmarks] = True

        def listed(points: Array) -> tuple[Array, Array]:
            apart = np.where(chosen[indices[points]], distances[points], np.inf)
            cells = np.arange(len(points))[:, None], np.argsort(apart, kind="stable")[:, :k]
            near, apart = indices[points][cells], apart[cells]
            return np.where(apart < np.inf, near, landmarks[0]), apart

        return listed
    inner = cloud.subset(landmarks, 1, seed)
    search = inner.search.fit_for(min(k, len(landmarks) - 1))

    def searched(points: Array) -> tuple[Array, Array]:
        found = search.nearest(cloud.space.take(points), np.full(len(points), -1), k)
        near, apart = search.finished(found.points, found.raw)
        return landmarks[inner.first[near]].astype(np.int32), apart

    return searched


def landmark_count(n_landmarks: int | str | None, n: int, exact_up_to: int, usual: int) -> int:
    """How many of ``n`` points are landmarks: all for ``None``, and for "auto" on small data."""
    if n_landmarks is None:
        return n
    if isinstance(n_landmarks, str) and n_landmarks == "auto":
        return n if n <= exact_up_to else min(n, usual)
    return min(n, check_count('n_landmarks, unless it is "auto" or None,', n_landmarks, least=2))
