"""Persistent loops and voids of one connected piece, from path lengths between its landmarks."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.shape.rips import rips
from beltrami.graph.paths.edges import listed_lengths
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.solvers.dijkstra import Edges, farthest_cells, shortest_paths

# Enough landmarks to resolve a torus.
_LANDMARKS = 400
# No more are added once they cover the piece to this share of its width...
_OF_WIDTH = 1 / 150
# ...or to this share of a neighbourhood's radius, below which the graph knows nothing.
_OF_NEIGHBORHOOD = 1 / 4
# Triangles that ripser gets through in about a fifth of a second.
_TRIANGLES = 200_000
# Voids are born by about 4 covering radii and are followed to this many, which bounds the work.
_HORIZON = 6.5
# The wall of a void has no gaps left at this many covering radii: the width of a landmark's cell.
_WALL_CLOSES = 2.0
# A neighbourhood is at most this share of a small piece, or it would reach across any loop.
_SHARE = 1 / 12
# It still has this many points, or its radius would be mostly chance.
_FEWEST_NEIGHBORS = 5


@dataclass(frozen=True)
class Cover:
    """Each point's landmark, the paths between landmarks, and the loops' lives in those units."""

    cell: Array
    paths: Array
    loops: Array


@dataclass(frozen=True)
class Persistence:
    """Where pieces, loops and voids are born and die, and how long each lives against the noise.

    ``resolution`` is the landmarks' covering radius, or a neighbourhood's radius if that is more.
    """

    diagrams: list[Array]
    strengths: list[Array]
    resolution: float
    diameter: float
    cover: Cover


def _path_graph(indices: Array, lengths: Array) -> tuple[Sparse, Array, float]:
    """The neighbour graph and the radii of its neighbourhoods, in units of the usual radius.

    An edge that is x times longer than the neighbourhood at either end counts as x² times longer
    still. A cut across a fold then costs about as much as the way round, and closes no loop.
    """
    own = lengths[:, : max(int(_SHARE * len(lengths)), _FEWEST_NEIGHBORS)]
    radii = np.max(own, axis=1, initial=0, where=np.isfinite(own))
    usual = float(np.median(radii[radii > 0])) if radii.any() else 1.0
    radii[radii == 0] = usual
    excess = np.clip(lengths / np.minimum(radii[:, None], radii[indices]), 1, 1e3)
    return (
        listed_lengths(indices, np.maximum(lengths / usual, 1e-9) * excess**2),
        radii / usual,
        usual,
    )


@kernel
def _cross_cells(edges: Edges, cell: Array, nearest: Array, steps: Array) -> None:
    """Lower ``steps`` between landmarks to the paths through each edge that joins their cells."""
    starts, others, lengths = edges
    for point in range(len(cell)):
        for edge in range(starts[point], starts[point + 1]):
            cells = cell[point], cell[others[edge]]
            through = nearest[point] + lengths[edge] + nearest[others[edge]]
            if cells[0] != cells[1] and through < steps[cells]:
                steps[cells] = through


def _landmark_paths(graph: Sparse, most: float, seed: int) -> tuple[Array, Array, Array, Array]:
    """Farthest-point landmarks, the paths between them, the covering radius after each, and cells.

    A point's cell is its nearest landmark. Paths run from landmark to landmark across the
    edges that join their cells, which costs a few searches of the graph instead of one for each.
    """
    first = int(np.random.default_rng(seed).integers(graph.shape[0]))
    nearest = shortest_paths(graph, np.array([first]))[0]
    fine = max(_OF_NEIGHBORHOOD, 2 * _OF_WIDTH * float(np.median(nearest)))
    landmarks, radii, cell = farthest_cells(graph, first, nearest, int(np.ceil(most)), fine)
    steps = np.full((len(radii), len(radii)), np.inf)
    _cross_cells((graph.indptr, graph.indices, graph.data), cell, nearest, steps)
    steps[np.isinf(steps)] = 0
    paths = shortest_paths(sp.csr_array(steps), np.arange(len(radii)))
    return landmarks, np.minimum(paths, paths.T), radii, cell


def _triangles(paths: Array, scale: float) -> float:
    joined = (paths <= scale).astype(np.float32)
    return float(np.sum(joined @ joined * joined, dtype=np.float64)) / 6


def _voids(paths: Array, radii: Array, share: float) -> tuple[Array, Array]:
    """The voids among as many landmarks as keep the complex small, and their strengths."""
    from ripser import ripser

    m = len(paths)
    while _triangles(paths[:m, :m], _HORIZON * radii[m - 1]) > _TRIANGLES * share**0.5:
        m = int(0.9 * m)
    horizon = _HORIZON * radii[m - 1]
    voids = ripser(paths[:m, :m], 2, horizon, distance_matrix=True)["dgms"][2]
    voids = np.minimum(voids, horizon)
    births, deaths = voids.T / radii[m - 1]
    strengths = deaths - births
    # When a narrow neck fills in, it pinches a second void off the first. That one is born late,
    # so the delay counts against every void but the strongest.
    delays = np.maximum(births - _WALL_CLOSES, 0) * (strengths < strengths.max(initial=0))
    return voids, np.maximum(strengths - delays, 0)


def persistence(
    indices: Array, lengths: Array, share: float, seed: int, with_voids: bool = True
) -> Persistence:
    """Vietoris–Rips persistence of a connected piece, given as lists of neighbours.

    The search for voids, which cannot be interrupted, takes about half a second at most. A piece
    that is a small ``share`` of the data gets fewer landmarks.
    """
    graph, spacing, unit = _path_graph(indices, lengths)
    landmarks, paths, radii, cell = _landmark_paths(graph, _LANDMARKS * share**0.25, seed)
    radii, found = np.maximum(radii, 1), rips(paths)
    pieces, loops = found.pieces, found.loops
    voids, of_voids = _voids(paths, radii, share) if with_voids else (np.empty((0, 2)), np.empty(0))
    # A loop among sparse points, or born across a wide gap, is held to that coarser resolution.
    fillers = landmarks[found.edges[found.spans[:, 1]]]
    local = np.maximum(spacing[fillers].min(axis=1), loops[:, 0] / 2)
    strengths = [
        np.diff(pieces)[:, 0] / radii[-1],
        np.diff(loops)[:, 0] / np.maximum(radii[-1], local),
        of_voids,
    ]
    diagrams = [diagram * unit for diagram in (pieces, loops, voids)]
    resolution, diameter = float(radii[-1] * unit), float(paths.max() * unit)
    return Persistence(diagrams, strengths, resolution, diameter, Cover(cell, paths, loops))
