"""Sets side by side the maps of a graph's pieces, each solved on its own."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from beltrami.graph.adjacency import members
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.solvers.gram import gram_projection

# Each piece keeps clear a ball this much wider than itself, so that gaps are plain to see.
_CLEARANCE = 1.25
# A piece that keeps its size gets at least this share of the largest one's radius to itself.
_LEAST_ROOM = 0.03
# Placing is quadratic in the pieces. Those past this many, the smallest, go on a grid at the side.
_MOST_PLACED = 1000
# Points of a piece among which a central one is sought.
_CANDIDATES = 16


def arrange(
    cloud: Points, piece_of_point: Array, coordinates: Array, rescale: bool = True
) -> Array:
    """Move each piece, and scale it evenly, so that its area follows its size and none overlap.

    Pieces are numbered by size, and the largest keeps its scale. Each of the others lies beside
    the piece nearest to it in the data, in the direction that the data gives. The gaps are not to
    scale, so a far piece does not flatten the rest. Without ``rescale``, pieces are only moved.
    """
    sizes, dimensions = np.bincount(piece_of_point), coordinates.shape[1]
    if len(sizes) == 1:
        return coordinates
    low, high = np.full((2, len(sizes), dimensions), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, piece_of_point, coordinates)
    np.maximum.at(high, piece_of_point, coordinates)
    centred = coordinates - ((low + high) / 2)[piece_of_point]
    extents = np.zeros(len(sizes))
    np.maximum.at(extents, piece_of_point, np.linalg.norm(centred, axis=1))
    radii = (extents[0] or 1.0) * (sizes / sizes[0]) ** (1 / min(dimensions, 2))
    radii = radii if rescale else np.maximum(extents, _LEAST_ROOM * (extents.max() or 1.0))
    scales = np.divide(radii, extents, out=np.ones(len(sizes)), where=rescale & (extents > 0))

    room, count = _CLEARANCE * radii, min(len(sizes), _MOST_PLACED)
    centres = _pack(_separations(cloud, piece_of_point, count), room[:count], dimensions)
    if count < len(sizes):
        edge = np.max(centres[:, 0] + room[:count])
        centres = np.vstack([centres, _grid(room[count:], edge, dimensions)])
    return np.asarray(centred * scales[piece_of_point, None] + centres[piece_of_point])


def _separations(cloud: Points, piece_of_point: Array, count: int) -> Array:
    """Distances between the pieces' central points, the largest being 1; also 1 where unknown."""
    if not cloud.has_distances:
        return 1 - np.eye(count)
    central = np.empty(count, np.int32)
    for piece, points in enumerate(members(piece_of_point)[:count]):
        few = points[:: 1 + len(points) // _CANDIDATES]
        sizeable = 100 * len(points) > cloud.n_points
        central[piece] = few[cloud.between(few, few).sum(axis=1).argmin() if sizeable else 0]
    distances = cloud.between(central, central)
    largest = np.max(distances, where=np.isfinite(distances), initial=0) or 1.0
    return np.asarray(np.minimum(np.maximum(distances, distances.T) / largest, 1))


def _pack(separations: Array, radii: Array, dimensions: int) -> Array:
    """Centres of balls that do not overlap, added along the spanning tree of ``separations``."""
    count = len(radii)
    guide = np.zeros((count, dimensions))
    if separations[separations > 0].min(initial=1) < 1:  # Classical scaling gives the directions.
        products = -0.5 * separations**2
        guide = gram_projection(products, np.ones(count), dimensions)(products)
        order, anchors = breadth_first_order(minimum_spanning_tree(separations + 1), 0, False)
    else:
        order, anchors = np.arange(count), np.zeros(count, int)
    centres = np.zeros((count, dimensions))
    for step, piece in enumerate(order[1:], start=1):
        anchor, placed = anchors[piece], order[:step]
        direction = guide[piece] - guide[anchor]
        if not np.linalg.norm(direction) > 1e-9:  # The golden angle spreads them evenly.
            turn = (step - 1) * np.pi * (3 - np.sqrt(5))
            direction[:2] = [np.cos(turn), np.sin(turn)][:dimensions]
        direction /= np.linalg.norm(direction)
        offsets, reach = centres[placed] - centres[anchor], radii[placed] + radii[piece]
        centres[piece] = centres[anchor] + first_free(offsets, reach, direction) * direction
    return centres


def first_free(centres: Array, radii: Array, direction: Array) -> float:
    """How far a ray from the origin must go to be outside all the balls."""
    along = centres @ direction
    half_chords = radii**2 - (np.sum(centres**2, axis=1) - along**2)
    along, half_chords = along[half_chords > 0], np.sqrt(half_chords[half_chords > 0])
    free = 0.0
    for enters, leaves in sorted(zip(along - half_chords, along + half_chords, strict=True)):
        if enters < free:
            free = max(free, leaves)
    return free


def _grid(radii: Array, edge: float, dimensions: int) -> Array:
    height = 1 if dimensions == 1 else int(np.ceil(np.sqrt(len(radii))))
    across, up = np.divmod(np.arange(len(radii)), height)
    centres = np.zeros((len(radii), dimensions))
    cells = np.column_stack([across + 0.5, up - height / 2]) * 2 * radii.max()
    centres[:, :2] = (cells + np.array([edge, 0]))[:, :dimensions]
    return centres
