"""An angle along each loop (de Silva, Morozov and Vejdemo-Johansson, 2011)."""

import numpy as np
import scipy.sparse as sp

from beltrami.base.null import Provenance
from beltrami.diagnostics.shape.betti import SURE, Topology
from beltrami.diagnostics.shape.persistence import Cover
from beltrami.diagnostics.shape.rips import rips
from beltrami.diagnostics.shape.topology import find_topology
from beltrami.diagnostics.shape.tour import tour_angles
from beltrami.diagnostics.spreading import spread
from beltrami.geometry.mesh import laplacian_of
from beltrami.geometry.signs import pieces_of
from beltrami.graph.landmarks import nearest_among
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.lengths import nearest_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, warn
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads
from beltrami.solvers.banded import solve_narrow

# Points that the loops are sought on. On a surface, a neighbourhood is then as wide as a landmark's
# cell, so more would resolve no smaller loop.
_MOST_POINTS = 4000
# Each other point takes the mean angle of this many of those.
_NEAREST = 3
# Cocycles are found modulo this prime. It is odd, so that a loop has a direction, and large enough
# that their small whole values can be read back.
_PRIME = 47
# Lifetimes modulo 2 and modulo that prime are the same loop's if they agree to this share.
_SAME_LIFE = 0.25
# Edges are used up to this share of the way from a loop's birth to its death.
_ALIVE = 0.5
# The residual that leaves an angle right to well under a degree.
_TOLERANCE = 1e-5
# An angle is reduced by another that it follows by more than this: a half, and a margin for ties.
_REDUCED = 0.51
# This share of the mean slope is added to each, so that a dead end, which has none, keeps a weight.
_LEAST_SLOPE = 0.05
_TURN = 2 * np.pi


def _cocycles(cover: Cover, sure: Array) -> list[tuple[Array, float]]:
    """For each sure loop, the turns made between any two landmarks, and the scale they hold to.

    A loop that exists only modulo 2, like the projective plane's, has no angle and is left out.
    """
    found = rips(cover.paths, _PRIME)
    lives, cocycles = found.loops.copy(), []
    for birth, death in sorted(cover.loops[sure].tolist(), key=lambda life: life[0] - life[1]):
        gaps = np.abs(lives - [birth, death]).sum(axis=1)
        if gaps.min(initial=np.inf) > _SAME_LIFE * (death - birth):
            continue
        same = int(gaps.argmin())
        start, end = lives[same]
        cocycles.append((found.turns(same), start + _ALIVE * (end - start)))
        lives[same] = np.inf
    return cocycles


def _edges(cloud: Points, points: Array, k: int) -> tuple[Array, Array, Array, Array]:
    """The ends, lengths and weights of the edges among ``points``, numbered within them."""
    indices, lengths = (part[points] for part in nearest_lengths(cloud, k))
    number = np.full(cloud.n_points, -1, np.int32)
    number[points] = np.arange(len(points))
    kept = np.isfinite(lengths) & (number[indices] >= 0)
    # With weights of 1/length, the angle on a curve follows its length, and not its density.
    weights = 1 / (1 + lengths[kept] / np.median(lengths[:, 0]))
    return np.nonzero(kept)[0], number[indices[kept]], lengths[kept], weights


def _harmonic(n: int, left: Array, right: Array, weights: Array, turns: Array) -> Array:
    """The angles θ that minimise Σ w (θ_right − θ_left + 2π turns)² over the edges."""
    graph = sp.csr_array((weights, (left, right)), (n, n))
    pull = np.bincount(left, weights * turns, n) - np.bincount(right, weights * turns, n)
    return _TURN * solve_narrow(laplacian_of(graph + graph.T), pull, _TOLERANCE)


def _steps(angles: Array, left: Array, right: Array) -> Array:
    """The change of the angles along each edge, the shorter way round."""
    return np.asarray((angles[right] - angles[left] + np.pi) % _TURN - np.pi)


def _smoothest_basis(angles: Array, left: Array, right: Array) -> Array:
    """Whole combinations of the angles that vary least along the edges, by Gauss's reduction.

    On a torus, u + v and v are angles too; this returns u and v (Scoccola et al., 2023).
    """
    steps = _steps(angles, left, right)
    products, basis = steps.T @ steps, np.eye(angles.shape[1])
    while True:
        gram = basis.T @ products @ basis
        shares = gram / np.diag(gram)[:, None] - np.eye(len(gram))
        other, one = np.unravel_index(np.abs(shares).argmax(), shares.shape)
        if not abs(shares[other, one]) > _REDUCED:
            return np.asarray(angles @ basis)
        basis[:, one] -= np.round(shares[other, one]) * basis[:, other]


def _evened(angle: Array, left: Array, right: Array, lengths: Array, weights: Array) -> Array:
    """A harmonic angle, made to advance with length.

    It is fastest where the data is narrow, as on the inside of a torus, since its flux w∇θ is the
    same through every cross-section. Weights of w|∇θ| therefore make the gradient even.
    """
    n, ends = len(angle), np.append(left, right)
    steps = _steps(angle, left, right)
    rise, run = (np.bincount(ends, np.tile(part**2, 2), n) for part in (steps, lengths))
    slope = np.sqrt(rise / np.where(run > 0, run, 1))
    slope += _LEAST_SLOPE * slope.mean()
    weights = weights * (slope[left] + slope[right]) / slope.mean()
    return angle + _harmonic(n, left, right, weights, steps / _TURN)


def _of_piece(cloud: Points, points: Array, cover: Cover, sure: Array, k: int) -> Array:
    """(len(points), loops) angles on one piece."""
    if sure.sum() <= 1 and (angle := tour_angles(cloud, points)) is not None:
        return angle[:, None]
    if not sure.any():
        return np.empty((len(points), 0))
    edges = left, right, _, weights = _edges(cloud, points, k)
    cells, columns = (cover.cell[left], cover.cell[right]), []
    short = np.ones(len(left), bool)
    for turns, scale in _cocycles(cover, sure):
        near = cover.paths[cells] <= scale
        short &= near
        angle = _harmonic(len(points), left[near], right[near], weights[near], turns[cells][near])
        # A stray whose edges were all too long takes the angle of its neighbours.
        piece = pieces_of(len(points), left[near], right[near])
        main = piece == np.bincount(piece).argmax()
        circle = np.column_stack([np.cos(angle[main]), np.sin(angle[main])])
        x, y = spread(cloud, points[main], circle)[points].T
        columns.append(np.arctan2(y, x))
    if not columns:
        return np.empty((len(points), 0))
    angles = _smoothest_basis(np.column_stack(columns), left, right)
    return np.column_stack([_evened(one, *(part[short] for part in edges)) for one in angles.T])


def from_first_row(angles: Array) -> Array:
    """Angles in [0, 2π) that start at zero and, if the rows are in order of time, go forward."""
    forward = np.where(np.nansum(np.sin(np.diff(angles, axis=0)), axis=0) < 0, -1, 1)
    first = np.take_along_axis(angles, np.isnan(angles).argmin(axis=0)[None], axis=0)
    return np.asarray((forward * (angles - first)) % _TURN % _TURN)


def _of_pieces(cloud: Points, shape: Topology, k: int, seed: int) -> Array:
    """(rows, loops) the angles of the loops that ``shape`` found in this very cloud."""
    cloud = repair(cloud, seed).cloud
    columns, start = [np.empty((cloud.n_rows, 0))], 0
    for number, part in shape.parts.items() or [(0, shape)]:
        sure = shape.features[1][start : start + len(part.diagrams[1])]
        start += len(sure)
        if part.cover is None:
            continue
        rows = np.flatnonzero(shape.piece == number)
        points, point_of_row = np.unique(cloud.inverse[rows], return_inverse=True)
        angles = _of_piece(cloud, points, part.cover, sure, min(k, cloud.n_points // 4))
        columns.append(np.full((cloud.n_rows, angles.shape[1]), np.nan))
        columns[-1][rows] = angles[point_of_row]
    return np.hstack(columns)


def _is_settled(shape: Topology) -> bool:
    """Whether twice the points would have the same loops: they at most double a strength."""
    strengths = shape.strengths[1] / SURE[0]
    return bool(shape.betti[1]) and not np.any((strengths > 1 / 2) & (strengths < 2))


def _of_sample(cloud: Points, k: int, seed: int) -> tuple[Array, Topology]:
    """The angles of all rows, from the loops of a sample; and the topology of that sample."""
    if cloud.n_points <= _MOST_POINTS or not cloud.knows_all_pairs:
        shape = find_topology(cloud, k, Provenance(), seed, loops_only=True)
        return loop_angles(cloud, shape, k, seed), shape
    for size in _MOST_POINTS // 2, _MOST_POINTS:
        points = sample(cloud.n_points, size, seed)
        some = cloud.subset(points, k, seed)
        shape = find_topology(some, k, Provenance(), seed, loops_only=True)
        if _is_settled(shape):
            break
    angles = loop_angles(some, shape, k, seed)
    if shape.columns:  # Neighbours in the other columns say nothing of the angle.
        cloud_of_all = _in_columns(cloud, np.arange(cloud.n_points), shape.columns, 1, seed)
        return _extended(cloud_of_all, points, angles, seed)[cloud.inverse], shape
    return _extended(cloud, cloud.first[points], angles, seed), shape


def _extended(cloud: Points, rows: Array, angles: Array, seed: int) -> Array:
    """Angles for all rows, from those of some. A row is on the piece of the nearest of these."""
    points, once = np.unique(cloud.inverse[rows], return_index=True)
    directions = np.zeros((cloud.n_points, angles.shape[1]), complex)
    directions[points] = np.exp(1j * angles[once])
    nearest = nearest_among(cloud, points, _NEAREST, seed)

    def mean(start: int, stop: int) -> Array:
        near = directions[nearest(np.arange(start, stop))[0]]
        return np.where(np.isnan(near[:, 0]), np.nan, np.angle(np.nansum(near, axis=1)))

    return np.concatenate(run_tiles(mean, cloud.n_points, cloud.tile))[cloud.inverse]


def _in_columns(
    cloud: Points, points: Array, columns: tuple[int, ...], k: int, seed: int
) -> Points:
    """A cloud whose rows are these points, in these columns alone."""
    return Points.of(cloud.coordinates(points)[:, list(columns)], k, cloud.metric, seed)


def loop_angles(
    cloud: Points, shape: Topology, k: int, seed: int, gaps: Array | None = None
) -> Array:
    """(rows, loops) the angles of the sure loops in ``shape``, the topology of this cloud.

    If the loops were found in a few columns, or in the rows without ``gaps``, so are the angles.
    """
    if shape.cover is not None or shape.parts or not shape.betti[1]:
        return from_first_row(_of_pieces(cloud, shape, k, seed))
    columns = shape.columns or tuple(range(cloud.width))
    whole = np.ones(cloud.n_rows, bool) if gaps is None else ~gaps[:, list(columns)].any(axis=1)
    found = _of_sample(_in_columns(cloud, cloud.inverse[whole], columns, k, seed), k, seed)[0]
    angles = np.full((cloud.n_rows, found.shape[1]), np.nan)
    angles[whole] = found
    return from_first_row(angles)


def even_in_time(angles: Array) -> Array:
    """The phase of a signal: its ``angles``, in order of time, made to advance at a steady rate.

    Each becomes the share of the time, over whole cycles, spent at smaller angles (Kralemann et
    al., 2008).
    """
    known = angles[np.isfinite(angles)]
    travelled = np.unwrap(known) - known[0]
    cycles = travelled[-1] // _TURN
    if cycles < 1:
        return angles
    visits = np.sort(known[travelled < cycles * _TURN])
    return np.interp(angles, np.append(visits, _TURN), np.linspace(0, _TURN, len(visits) + 1))


def circular_coordinates(
    X: Data,
    *,
    n_neighbors: int = 15,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """The angle of each row along each loop that ``topology`` is sure of.

    A loop's cocycle counts the turns that a path makes around it. The angle is the smoothest
    function on the neighbour graph that makes those turns, evened so that it advances with length.
    Up to 400 rows that step once around a closed curve, in any order, are followed step by step,
    and each step gets an equal angle.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: The size of a neighbourhood, as in ``topology``.
        metric: As in ``find_neighbors``.
        random_state: Seeds the landmarks, and the sample that large data is searched on.
        n_jobs: The number of threads; all cores by default.

    Returns:
        (n, loops) angles in [0, 2π), which are NaN off the loop's piece. Each is zero at the
        first row of its piece. Without a loop there are no columns, and a warning says why.
        There is also a warning if the count of loops is unclear.

    Examples:
        >>> angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> found = circular_coordinates(np.column_stack([np.cos(angle), np.sin(angle)]))
        >>> np.degrees(found[::25, 0]).round(-1)
        array([  0.,  90., 180., 270.])
    """
    k, seed = check_count("n_neighbors", n_neighbors, least=2), as_seed(random_state)
    with threads(n_jobs):
        # Large data is searched again as a sample, so its own neighbours are not needed.
        is_large = getattr(X, "shape", (0,))[0] > _MOST_POINTS and metric != "precomputed"
        angles, shape = _of_sample(as_cloud(X, 1 if is_large else k, metric, seed), k, seed)
    if not angles.shape[1]:
        doubt = "" if shape.clear else " It is unclear whether there is one: see topology."
        warn(f"There is no sure loop to give an angle along.{doubt}")
    elif not shape.clear and shape.betti[1]:
        warn(f"The angles may mislead, since the data has {shape.description}.")
    return from_first_row(angles)
