"""How many points LLE solves for, and how its map is extended from those to the rest."""

import numpy as np

from beltrami.graph.adjacency import by_size
from beltrami.graph.landmarks import nearest_among, random_points
from beltrami.graph.patches import rebuilt_from
from beltrami.neighbors.lengths import FEW, is_curve, is_surface, local_dimension
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Factorising takes a few seconds for this many points of up to three dimensions.
_LANDMARKS = 20_000
# It takes as long for this many of a surface in the standard method, which factorises only I − W.
_OF_SURFACE = 200_000
# And for this many of more dimensions, whose factors are nearly dense.
_OF_MANY_DIMENSIONS = 6000
# An estimate of the dimension below this stands for three.
_THREE = 3.25
# Noise hides the sheet where a patch has this many more dimensions than the map.
_HIDDEN = 0.6
# The coarsest sample that is searched for the shape under the noise.
_COARSEST = 2000


def most_factorised(cloud: Points, method: str) -> int:
    """How many points of this data can be solved for by a factorisation."""
    if method == "standard" and (is_surface(cloud) or is_curve(cloud)):
        return _OF_SURFACE
    return _LANDMARKS if local_dimension(cloud) < _THREE else _OF_MANY_DIMENSIONS


def affordable_landmarks(cloud: Points, method: str) -> int:
    """All the points, if they can be solved for, and otherwise the size of a sample that can."""
    most = most_factorised(cloud, method)
    return cloud.n_points if cloud.n_points <= most else min(most, _LANDMARKS)


def count_under_noise(cloud: Points, most: int, d: int, seed: int) -> int:
    """The size of the densest sample in which a sheet of ``d`` dimensions shows through the noise.

    A thinner sample has wider patches. If none shows the sheet, there is none, and it is ``most``.
    """
    if local_dimension(cloud) - d < _HIDDEN:
        return most
    # The coarsest sample is the last hope, so a sheet need show only half as clearly in it.
    size, densest, allowed = _COARSEST, most, 2 * _HIDDEN
    while size < most:
        thinned = cloud.subset(random_points(np.arange(cloud.n_points), size, seed), FEW, seed)
        if local_dimension(thinned) - d > allowed:
            break
        size, densest, allowed = 2 * size, size, _HIDDEN
    return densest


def extended(
    cloud: Points, points: Array, solved: Array, pieces: Array, k: int, reg: float, seed: int
) -> tuple[Array, Array]:
    """Coordinates and pieces for all points, each rebuilt from ``k`` of the solved ``points``."""
    positions = np.empty((cloud.n_points, solved.shape[1]))
    piece = np.full(cloud.n_points, -1, np.int32)
    positions[points], piece[points] = solved, pieces
    others = np.flatnonzero(piece < 0)
    if not len(others):
        return positions, by_size(piece)
    nearest, solved_piece = nearest_among(cloud, points, min(k, len(points)), seed), piece.copy()

    def place(start: int, stop: int) -> None:
        at = others[start:stop]
        indices, distances = nearest(at)
        piece[at] = solved_piece[indices[:, 0]]
        distances = np.where(solved_piece[indices] == piece[at, None], distances, np.inf)
        queries = cloud.as_queries(at) if cloud.has_coordinates else at
        positions[at] = rebuilt_from(cloud, queries, indices, distances, positions, reg)

    run_tiles(place, len(others), cloud.tile, "Placing rows")
    return positions, by_size(piece)
