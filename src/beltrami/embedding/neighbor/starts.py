"""Where the points of a neighbour embedding start, which decides the map's large shapes."""

from typing import TypeAlias

import numpy as np

from beltrami.base.pieces import arrange, first_free
from beltrami.base.principal_components import principal_components
from beltrami.graph.graph import Graph
from beltrami.layout.edges import Edges
from beltrami.layout.smoothing import smoothed
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import from_tensor
from beltrami.runtime.errors import check_choice

#: The name of a start, or a position for each row.
Init: TypeAlias = str | Data

STARTS = ("auto", "pca", "spectral", "tswspectral", "random")
# Parts points that a start puts in one place, and fills the axes that flat data leaves empty.
_JITTER = 1e-3
# Eigenvectors are only a start here, so a loose residual will do.
_SPECTRAL_TOLERANCE = 1e-2
# The radius of a ball with the room of all the pieces, in standard deviations of the projection.
_ROOM = 1.6
# The furthest that a piece starts from the largest, in that unit, so as not to flatten the rest.
_FURTHEST = 4.0
# Pieces past this many are crumbs, whose places in the projection are not worth the time.
_MOST_PIECES = 1000
# A start this small lets t-SNE's early phase, not its first repulsion, set the large shapes.
_SMALL_SPREAD = 1e-4


def check_init(init: Init, metric: object) -> None:
    """Refuse a name that is no start, before the search."""
    if isinstance(init, str):
        check_choice("init", init, STARTS)
        if init == "pca" and metric == "precomputed":
            raise ValueError(
                'The parameter init="pca" cannot be used with metric="precomputed". '
                'Use init="auto", which needs only distances.'
            )


def given_start(cloud: Points, init: Data, d: int) -> Array:
    """The caller's positions for rows, as positions for points."""
    positions = np.asarray(from_tensor(init), np.float64)
    if positions.shape != (cloud.n_rows, d) or not (np.abs(positions) < 1e15).all():
        raise ValueError(
            f"init must be one of {', '.join(map(repr, STARTS))}, or an array of shape "
            f"{(cloud.n_rows, d)} with finite values under 1e15; its shape is {positions.shape}."
        )
    return np.asarray(positions[cloud.first])


def small_start(
    init: Init, cloud: Points, graph: Sparse, edges: Edges, pieces: Array, d: int, seed: int
) -> Array:
    """The named start, shrunk almost to a point. The caller's own positions keep their size."""
    if not isinstance(init, str):
        return given_start(cloud, init, d)
    return _SMALL_SPREAD * unit_start(init, cloud, graph, edges, pieces, d, seed)


def unit_start(
    init: Init, cloud: Points, graph: Sparse, edges: Edges, pieces: Array, d: int, seed: int
) -> Array:
    """Positions with mean 0 and variance 1. ``edges`` and ``pieces`` are those of ``graph``."""
    noise = np.random.default_rng(seed).standard_normal((cloud.n_points, d))
    name = init if isinstance(init, str) else "given"
    if name == "random":
        return _standardized(noise)
    if name.endswith("spectral"):
        shapes = _standardized(_eigenvectors(graph, d, seed), pieces) + _JITTER * noise
        return _standardized(arrange(cloud, pieces, shapes))
    plain = given_start(cloud, init, d) if name == "given" else principal_components(cloud, d, seed)
    projection = _standardized(_standardized(plain) + _JITTER * noise)
    if name != "auto":
        return projection
    shapes = _standardized(_standardized(plain, pieces) + _JITTER * noise, pieces)
    shapes = _standardized(smoothed(edges, shapes), pieces)
    if 0 < pieces.max() < _MOST_PIECES:
        return _standardized(_set_apart(shapes, projection, pieces))
    return _standardized(arrange(cloud, pieces, shapes))


def _set_apart(shapes: Array, projection: Array, pieces: Array) -> Array:
    """Each piece at its mean in the projection, or as much further out as it needs to be clear."""
    sizes, extents = np.bincount(pieces), np.full(pieces.max() + 1, _JITTER)
    np.maximum.at(extents, pieces, np.linalg.norm(shapes, axis=1))
    radii = _ROOM * (sizes / len(pieces)) ** (1 / min(shapes.shape[1], 2))
    centres = _means(projection, pieces)
    centres = centres - centres[0]
    for piece in range(1, len(sizes)):
        distance = np.linalg.norm(centres[piece])
        outward = centres[piece] / distance
        home = min(distance, _FURTHEST) * outward
        further = first_free(centres[:piece] - home, radii[:piece] + radii[piece], outward)
        centres[piece] = home + further * outward
    return np.asarray(shapes * (radii / extents)[pieces, None] + centres[pieces])


def _means(positions: Array, pieces: Array) -> Array:
    return np.column_stack([np.bincount(pieces, x) / np.bincount(pieces) for x in positions.T])


def _standardized(positions: Array, pieces: Array | None = None) -> Array:
    """Centred and evenly scaled to a variance of 1, in each piece."""
    pieces = np.zeros(len(positions), np.intp) if pieces is None else pieces
    sizes, centred = np.bincount(pieces), positions - _means(positions, pieces)[pieces]
    variances = np.bincount(pieces, np.einsum("ij,ij->i", centred, centred)) / sizes
    spreads = np.sqrt(variances / positions.shape[1])
    return np.asarray(centred / np.where(spreads > 0, spreads, 1)[pieces, None])


def _eigenvectors(adjacency: Sparse, d: int, seed: int) -> Array:
    """Laplacian eigenmaps of each piece that has enough points."""
    graph = Graph.trusted(adjacency.astype(np.float64))
    positions = np.zeros((len(graph), d))
    for nodes in graph.pieces():
        if len(nodes) > d + 1:
            positions[nodes] = graph.subgraph(nodes).spectrum(
                d + 1, "random_walk", tol=_SPECTRAL_TOLERANCE, random_state=seed
            )[1][:, 1:]
    return positions
