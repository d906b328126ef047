"""Rows of weight zero, which get a result but have no say in anyone else's."""

from dataclasses import replace

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.neighbors.search.exact import joined_tiles
from beltrami.runtime.arrays import Array


def without_weightless(cloud: Points, seed: int) -> Points:
    """The points that have mass, searched anew. Each other row becomes a copy of the nearest.

    A matrix of distances or weights stays whole, since new rows need a column for each of its rows.
    """
    kept = np.flatnonzero(cloud.mass)
    if not (cloud.has_coordinates and 1 < len(kept) < cloud.n_points):
        return cloud
    kept = kept[np.argsort(cloud.first[kept])]
    weightless = np.flatnonzero(cloud.mass == 0)
    fewer = cloud.subset(kept, cloud.indices.shape[1], seed)
    point = np.empty(cloud.n_points, np.int32)
    point[kept] = fewer.inverse
    point[weightless] = nearest_in(fewer, cloud, weightless, 1)[0][:, 0]
    return replace(fewer, inverse=point[cloud.inverse], row_mass=cloud.row_mass)


def nearest_with_mass(cloud: Points, k: int, seed: int) -> tuple[Array, Array]:
    """``cloud.nearest(k)``, where a point without mass has neighbours but is no one's."""
    kept, weightless = np.flatnonzero(cloud.mass), np.flatnonzero(cloud.mass == 0)
    if len(kept) < 2 or not len(weightless):
        return cloud.nearest(k)
    k = min(k, len(kept) - 1)
    fewer = cloud.subset(kept, k, seed)
    own = kept[fewer.first]
    indices, distances = np.empty((cloud.n_points, k), np.int32), np.empty((cloud.n_points, k))
    indices[own], distances[own] = fewer.nearest(k)
    indices[weightless], distances[weightless] = nearest_in(fewer, cloud, weightless, k)
    return own[indices].astype(np.int32), distances


def nearest_in(fewer: Points, cloud: Points, points: Array, k: int) -> tuple[Array, Array]:
    """The ``k`` nearest in a subset of ``cloud`` to each of the cloud's ``points``."""
    search = fewer.searcher(k)
    indices, distances = joined_tiles(
        lambda a, b: search(cloud.as_queries(points[a:b])), len(points), cloud.tile
    )
    return indices, distances
