"""Flat coordinates whose distances are the path lengths of a graph: the mathematics of Isomap."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from beltrami.graph.adjacency import members, scaled
from beltrami.graph.landmarks import landmark_count, random_points
from beltrami.graph.paths.floyd_warshall import floyd_warshall
from beltrami.graph.repair.routing import Routes
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.dijkstra import shortest_paths
from beltrami.solvers.eigen import fix_signs
from beltrami.solvers.gram import Projection, gram_projection

# Every path among this many points takes about a fifth of a second.
_EXACT_UP_TO = 2000
# Beyond that, landmarks get half as many paths. This many still match the exact error on a surface.
_FEWEST_LANDMARKS = 128
# A map of many dimensions gets at least this many for each.
_PER_DIMENSION = 8
# The frame around a piece is this share of its length wider on every side.
_FRAME = 0.5
# Residual variance is measured on the paths from at most this many landmarks.
_FROM = 256
# They lead to at most this many points, which makes half a million pairs.
_TO = 2048
# Path lengths in a tile, which stay in the cache.
_TILE_PATHS = 2**17


def _require_paths(m: int, n: int) -> None:
    """Refuse path lengths from ``m`` landmarks to ``n`` points, if they would not fit."""
    what = f"A {m:,} × {n:,} matrix of path lengths"
    require_memory(4 * m * n + 28 * m * m, what, "Use n_landmarks='auto', or fewer landmarks.")


@dataclass(frozen=True)
class Unrolling:
    """Classical scaling of the landmarks' path lengths, with the other points placed from theirs.

    De Silva and Tenenbaum, 2004. ``paths`` is (landmarks × points), in ``unit``s; ``projection``
    takes −½ of the squares of a column to coordinates in those units.
    """

    positions: Array
    landmarks: Array
    paths: Array
    unit: float
    projection: Projection

    @classmethod
    def of(
        cls,
        lengths: Sparse,
        landmarks: Array,
        d: int,
        seed: int,
        solver: str | None = "auto",
        path_method: str = "auto",
    ) -> Self:
        """Map a connected graph to ``d`` dimensions."""
        m, n = len(landmarks), lengths.shape[0]
        # A power of two changes no digit, and keeps large tables within the range of float32.
        typical = np.median(lengths.data[:: 1 + lengths.nnz // 1000]) if lengths.nnz else 1.0
        unit = float(2.0 ** np.frexp(typical)[1])
        lengths = type(lengths)((lengths.data / unit, lengths.indices, lengths.indptr), (n, n))
        if path_method == "FW":
            _require_paths(n, n)
            paths = floyd_warshall(lengths)[landmarks]
        else:
            paths = shortest_paths(lengths, landmarks, np.float64 if 2 * m > n else np.float32)
        projection = gram_projection(_gram(paths.take(landmarks, 1)), np.ones(m), d, solver, seed)

        def place(start: int, stop: int) -> Array:
            return projection(-0.5 * np.square(paths[:, start:stop].T, dtype=np.float64))

        positions = np.concatenate(run_tiles(place, n, 1 + _TILE_PATHS // m))
        projection, positions = projection.signed_like(positions)
        return cls(positions * unit, landmarks, paths, unit, projection)

    def strain(self) -> float:
        """The Frobenius norm of what the map misses of the landmarks' dot products, over m."""
        m, means = len(self.landmarks), self.projection.mean

        def squares(start: int, stop: int) -> float:
            rows = np.square(self.paths[start:stop].take(self.landmarks, 1), dtype=float) / -2
            rows -= means - means.mean()
            rows -= means[start:stop, None]
            return float(np.vdot(rows, rows))

        whole = sum(run_tiles(squares, m, 1 + _TILE_PATHS // m))
        kept = np.sum(np.maximum(self.projection.values, 0) ** 2)
        return float(np.sqrt(max(whole - kept, 0))) / m * self.unit**2

    def residual_variance(self, among: Array) -> Array:
        """1 − r² between path lengths and distances in the first 1, 2, … coordinates."""
        rows = random_points(np.arange(len(self.landmarks)), _FROM, 0)
        sources, targets = self.landmarks[rows], random_points(among, _TO, 0)
        apart = sources[:, None] != targets
        paths = self.paths[np.ix_(rows, targets)][apart].astype(np.float64)
        squares, residuals = np.zeros(len(paths)), []
        for axis in self.positions.T / self.unit:
            squares += cdist(axis[sources, None], axis[targets, None], "sqeuclidean")[apart]
            residuals.append(unexplained(paths, np.sqrt(squares)))
        return np.array(residuals)


def _gram(paths: Array) -> Array:
    """−½ G², not yet centred. Each path is averaged with the way back, which rounds otherwise."""
    gram = np.empty(paths.shape)

    def fill(start: int, stop: int) -> None:
        rows = np.square(paths[start:stop], out=gram[start:stop], dtype=np.float64)
        rows += np.square(paths[:, start:stop], dtype=np.float64).T
        rows *= -0.25

    run_tiles(fill, len(paths), 1 + _TILE_PATHS // len(paths))
    return gram


def unexplained(a: Array, b: Array) -> float:
    """1 − r² between ``a`` and ``b``."""
    if len(a) == 0 or not np.ptp(a):
        return 0.0
    a, b = a - a.mean(), b - b.mean()
    return max(0.0, float(1 - (a @ b) ** 2 / ((a @ a) * (b @ b) or 1.0)))


def _principal(positions: Array, core: Array) -> Array:
    """``positions``, centred on the ``core`` and turned to its principal axes."""
    centred = positions - positions[core].mean(axis=0)
    inner = centred[core] / (np.abs(centred[core]).max() or 1.0)
    return fix_signs(centred @ np.linalg.eigh(inner.T @ inner)[1][:, ::-1])


def conformal_lengths(lengths: Sparse, spacings: Array) -> Sparse:
    """Each edge over √(MᵢMⱼ), for the ``spacings`` M. De Silva and Tenenbaum, 2003."""
    factors = 1 / np.sqrt(spacings)
    return scaled(lengths, factors, factors)


def placed_by_paths(
    lengths: Sparse,
    landmarks: Array,
    projection: Projection,
    unit: float,
    indices: Array,
    steps: Array,
) -> Array:
    """New rows on an ``Unrolling``: their paths start with ``steps`` to the points ``indices``."""
    sources, local = np.unique(indices, return_inverse=True)
    onward = shortest_paths(lengths, sources)[:, landmarks]

    def place(start: int, stop: int) -> Array:
        paths = np.full((stop - start, len(landmarks)), np.inf)
        for near, step in zip(local[start:stop].T, steps[start:stop].T, strict=True):
            np.minimum(paths, onward[near] + step[:, None], out=paths)
        return projection(-0.5 * (paths / unit) ** 2) * unit

    return np.concatenate(run_tiles(place, len(indices), 64))


def held_in(positions: Array, routes: Routes) -> Array:
    """Draw strays in to the edge of their piece's frame, so that a far one cannot dwarf the map."""
    if routes.core.all():
        return positions
    low, high = np.full((2, routes.piece.max() + 1, positions.shape[1]), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, routes.piece[routes.core], positions[routes.core])
    np.maximum.at(high, routes.piece[routes.core], positions[routes.core])
    margin = _FRAME * (high - low).max(axis=1, keepdims=True)
    return np.asarray(
        np.clip(positions, (low - margin)[routes.piece], (high + margin)[routes.piece])
    )


def path_landmarks(n_landmarks: int | str | None, n: int, d: int) -> int:
    """How many of ``n`` points to measure paths from. Refuses more than fit in memory."""
    usual = max(_FEWEST_LANDMARKS, _PER_DIMENSION * d, _EXACT_UP_TO**2 // (2 * n))
    count = landmark_count(n_landmarks, n, _EXACT_UP_TO, usual)
    _require_paths(count, n)
    return count


def unroll(
    routes: Routes,
    m: int,
    d: int,
    seed: int,
    solver: str | None = "auto",
    path_method: str = "auto",
) -> tuple[Array, Unrolling]:
    """Each piece's map about the origin, from ``m`` landmarks; and the largest one's details."""
    positions = np.empty((len(routes.piece), d))
    for points in reversed(members(routes.piece)):
        core = np.flatnonzero(routes.core[points])
        landmarks = random_points(core, m, seed)
        flat = Unrolling.of(routes.part(points), landmarks, d, seed, solver, path_method)
        if len(landmarks) < len(core):
            flat = replace(flat, positions=_principal(flat.positions, core))
        positions[points] = flat.positions
    return positions, flat
