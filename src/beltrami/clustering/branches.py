"""The arms of a cross or a fork, which meet without a valley between them.

Without its middle, a lump, a ring or a sheet is still in one piece, and a curve is in two. Only a
shape that branches falls into three or more.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from beltrami.clustering.communities import renumbered
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.terrain import NEIGHBORS, Terrain
from beltrami.graph.adjacency import label_components
from beltrami.runtime.arrays import Array
from beltrami.solvers.dijkstra import shortest_paths

# The middle is the point with the shortest paths to so many others, which puts some in every arm.
_SOURCES = 24
# The share of the mass around it that is taken out.
_MIDDLE = 1 / 3
# An arm has this share of the mass outside the middle, and two neighbourhoods, at least.
_LIGHTEST = 0.05


def branches(terrain: Terrain) -> Array | None:
    """Each point's arm, if there are three or more. The middle goes to the nearest."""
    lengths, mass = terrain.connected_lengths, terrain.mass
    sources = drawn_evenly(len(mass), _SOURCES)
    middle = np.argmin(mass[sources] @ shortest_paths(lengths, sources, np.float32))
    order = np.argsort(shortest_paths(lengths, np.array([middle]))[0], kind="stable")
    outer = order[np.cumsum(mass[order]) > _MIDDLE * mass.sum()]
    piece = label_components(lengths[outer][:, outer])
    masses, sizes = np.bincount(piece, mass[outer]), np.bincount(piece)
    is_arm = (masses >= _LIGHTEST * mass.sum()) & (sizes >= 2 * NEIGHBORS)
    if is_arm.sum() < 3:
        return None
    arm = np.zeros(len(mass), np.int64)
    arm[outer] = piece
    nearest = dijkstra(
        lengths, indices=outer[is_arm[piece]], min_only=True, return_predecessors=True
    )[2]
    return renumbered(arm[nearest])
