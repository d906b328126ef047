"""The conformal map of a point cloud of two dimensions, without a mesh.

A conformal map has the derivative e^(u + iθ) in each tangent chart. The rotations θ are made to
agree between charts as well as curvature allows. What is left over is, by the Cauchy–Riemann
equations, the gradient of u turned a quarter, and that u is constant along the edge: the map of
least area distortion, as for a mesh. The places then follow from their derivative.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path

from beltrami.geometry.charts import Charts
from beltrami.geometry.mesh import laplacian_of
from beltrami.geometry.overlaps import Atlas
from beltrami.graph.adjacency import members
from beltrami.graph.landmarks import farthest_points, nearest_among
from beltrami.graph.patches import REG, rebuilt_from
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.linear import solve_positive

# Points that get a chart, at most. The others are rebuilt from their neighbours among these.
_MOST_POINTS = 20_000
# Points in a patch, at most.
_LARGEST = 256
# Neighbours that a point without a chart is rebuilt from.
_NEIGHBORS = 10
# Far-apart points that the rotations are carried from, besides the middle of those.
_STARTS = 8
# Rounds that fit the derivative to the places, and the places to it. They remove the roughness
# that chance in the sampling leaves.
_ROUNDS = 4
# The steps between neighbours may miss their derivative by this share, in the mean square. Around
# a loop or a closed surface, where no flat map exists, they miss it by about a half.
_MISFIT = 0.2
# The residual of each linear system, far below the error of the charts.
_TOLERANCE = 1e-6


class _Pairs:
    """Neighbouring points, each pair both ways round, and calculus along them.

    A complex step leads from the left point to the right one, in the left chart. A vector in that
    chart is the same as that in the right chart times e^(i turn).
    """

    def __init__(self, n: int, left: Array, right: Array, steps: Array, turns: Array) -> None:
        self.n, self.left, self.right = n, np.append(left, right), np.append(right, left)
        self.steps = np.append(steps, -steps * np.exp(-1j * turns))
        self.turns = np.append(turns, -turns)
        ones, each = np.ones(len(self.left)), np.arange(len(self.left))
        self._sum_at_left = sp.csr_array((ones, (self.left, each)))
        self.graph = sp.csr_array((ones, (self.left.astype(np.int32), self.right.astype(np.int32))))

    def differences(self, values: Array) -> Array:
        return np.asarray(values[self.right] - values[self.left])

    def integral(self, differences: Array) -> Array:
        """The values, with a mean of zero, whose differences are nearest to these."""
        given, reverse = np.split(differences, 2)
        pull = self._sum_at_left @ np.concatenate([reverse - given, given - reverse]) / 2
        values = solve_positive(laplacian_of(self.graph), pull - pull.mean(axis=0), tol=_TOLERANCE)
        return np.asarray(values - values.mean(axis=0))

    def slopes(self, differences: Array) -> tuple[Array, Array]:
        """∂/∂z and ∂/∂z̄ at each point: the best fit of a·step + b·conj(step) to the differences."""
        s = self.steps
        parts = np.abs(s) ** 2, s**2, s.conj() * differences, s * differences
        size, skew, along, against = (self._sum_at_left @ part for part in parts)
        # Half a step's worth of doubt holds b near zero where the steps are few or on a line.
        steadied = size * (1 + 1 / (2 * np.bincount(self.left)))
        room = size * steadied - np.abs(skew) ** 2
        a, b = steadied * along - skew.conj() * against, size * against - skew * along
        return a / room, b / room


def _carried_outward(pairs: _Pairs) -> Array:
    """Rotations that agree between neighbours, but for whole turns.

    From a start, each ring of points takes the mean of what the ring before it implies. Rings that
    close in on themselves leave a whirl, so the smoothest of several starts is kept.
    """
    carry = sp.csr_array((np.exp(-1j * pairs.turns), (pairs.left, pairs.right)))
    ends, paths = farthest_points(pairs.graph, _STARTS, 0)
    starts, tried = np.append(np.sum(paths**2, axis=0).argmin(), ends), []
    for hops in shortest_path(pairs.graph, unweighted=True, indices=starts):
        directions = np.zeros(pairs.n, complex)
        for ring in members(hops.astype(int)):
            directions[ring] = np.exp(1j * np.angle(carry[ring] @ directions))
        tried.append(np.angle(directions))
    return min(tried, key=lambda rotation: float(np.sum(_twists(pairs, rotation) ** 2)))


def _twists(pairs: _Pairs, rotation: Array) -> Array:
    return np.asarray(np.angle(np.exp(1j * (pairs.differences(rotation) - pairs.turns))))


def _integrated(pairs: _Pairs) -> Array:
    """The complex places."""
    rotation = _carried_outward(pairs)
    rotation -= pairs.integral(_twists(pairs, rotation))
    a, b = pairs.slopes(_twists(pairs, rotation))
    log_scale = pairs.integral((1j * (a + b.conj())[pairs.left] * pairs.steps).real)
    derivative = np.exp(log_scale + 1j * rotation)
    for done in range(_ROUNDS):
        midway = (derivative[pairs.left] + derivative[pairs.right] * np.exp(-1j * pairs.turns)) / 2
        wanted = midway * pairs.steps
        x, y = pairs.integral(np.column_stack([wanted.real, wanted.imag])).T
        steps = pairs.differences(x + 1j * y)
        if not done and np.linalg.norm(steps - wanted) > _MISFIT * np.linalg.norm(wanted):
            raise ValueError(
                "The rows do not lie flat: the surface is closed, or has a loop like a cylinder's. "
                "Cut it open, or give a closed surface as a Mesh."
            )
        derivative = pairs.slopes(steps)[0]
    return np.asarray((x + 1j * y) / np.exp(np.log(np.abs(derivative)).mean()))


def _atlas(charts: Charts) -> tuple[Atlas, Array]:
    """The charts of a surface in one piece, and which points are in it."""
    scale = charts.flat_scale(_LARGEST)
    if scale is None:
        raise ValueError(
            "It is unclear whether the rows lie on a surface: they are too few or too noisy, or "
            "have no such shape. See intrinsic_dimension."
        )
    if scale[0] != 2:
        raise ValueError(
            f"The rows' dimension is {scale[0]}, and only a surface, of 2, has a conformal map. "
            "Use Isomap or another map."
        )
    atlas = Atlas.of(charts, *scale)
    main = atlas.main_piece()
    if main is None:
        raise ValueError("The rows lie in several pieces. Flatten each alone.")
    return atlas, main


def conformal_rows(cloud: Points, seed: int) -> tuple[Array, Array]:
    """Each point's complex place, and its Beltrami coefficient in its tangent chart."""
    charts = Charts.of(cloud, _MOST_POINTS, seed)
    atlas, main = _atlas(charts)
    signs = atlas.signs()
    if not signs[main].all():
        raise ValueError(
            "The rows' tangent planes cannot be turned alike: the surface has a twist like a "
            "Möbius band's, or noise joins its folds. Cut it open, or give more rows."
        )
    inside, number = main[atlas.left], np.cumsum(main) - 1
    left, right, steps = atlas.left[inside], atlas.right[inside], atlas.steps[inside]
    (xx, xy), (yx, yy) = atlas.transitions[inside].transpose(1, 2, 0)
    own, theirs = signs[left], signs[right]
    turns = np.arctan2(own * yx - theirs * xy, xx + own * theirs * yy)
    steps = steps[:, 0] + 1j * own * steps[:, 1]
    pairs = _Pairs(int(main.sum()), number[left], number[right], steps, turns)
    found = _integrated(pairs)

    placed, places = charts.among[main], np.zeros(cloud.n_points, complex)
    places[placed] = found
    others, nearest_placed = np.delete(np.arange(cloud.n_points), placed), np.arange(cloud.n_points)
    nearest = nearest_among(cloud, placed, _NEIGHBORS, seed)

    def rebuild(start: int, stop: int) -> None:
        points = others[start:stop]
        indices, distances = nearest(points)
        queries = cloud.as_queries(points)
        rebuilt = rebuilt_from(cloud, queries, indices, distances, places[:, None], REG)
        places[points], nearest_placed[points] = rebuilt[:, 0], indices[:, 0]

    run_tiles(rebuild, len(others), cloud.tile)
    a, b = pairs.slopes(pairs.differences(found))
    return places, (b / a)[np.searchsorted(placed, nearest_placed)]
