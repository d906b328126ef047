"""Principal components of the points: under their metric, or in a kernel's feature space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from beltrami.graph.kernels import Kernel, dense, map_queries, whitening
from beltrami.graph.landmarks import landmark_count, weighted_points
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.gram import (
    Projection,
    gram_projection,
    moments,
    scatter_projection,
    weighted_gram,
)

#: A square matrix of this many points or columns takes 32 MB, and a second to decompose.
EXACT_UP_TO = 2000
# Landmarks beyond that. Their matrix takes a fraction of a second to decompose.
_LANDMARKS = 1000
# Nyström's method costs the square of the landmarks for each row, so a kernel takes fewer.
_KERNEL_LANDMARKS = 500
# Landmarks for each dimension of the map, at least, so that they pin every axis down.
_PER_DIMENSION = 4
# Coordinates in a tile when the map's own covariance is summed: they stay in the cache.
_TILE = 2**14
# Points whose whole spectrum tells how far the distances are from Euclidean.
_SPECTRUM_POINTS = 1000


@dataclass(frozen=True, eq=False)
class PrincipalMap:
    """Takes a row to its columns, and those through each of the ``steps``.

    The columns are the ``kernel`` with each landmark, or without one −½ (distance / ``unit``)².
    Without landmarks they are the row itself. An unknown distance counts as ``unknown``.
    """

    _saved: ClassVar[saved.Fields] = {
        "kernel": saved.Maybe(saved.Part(Kernel)),
        "landmarks": saved.Maybe(saved.Integers("m", below="points")),
        "unit": saved.NUMBER,
        "unknown": saved.NUMBER,
        "steps": saved.Several(saved.Part(Projection)),
    }

    kernel: Kernel | None
    landmarks: Array | None
    unit: float = 1.0
    unknown: float = np.inf
    steps: tuple[Projection, ...] = ()

    @classmethod
    def fitted(
        cls,
        cloud: Points,
        kernel: Kernel | None,
        d: int | None,
        n_landmarks: int | str | None,
        solver: str | None = "auto",
        seed: int = 0,
    ) -> tuple[Self, Array]:
        """The map to ``d`` dimensions, or to all, and the points' places. Each counts its mass."""
        mass, n = cloud.mass, int(np.count_nonzero(cloud.mass))
        usual = max(_KERNEL_LANDMARKS if kernel else _LANDMARKS, _PER_DIMENSION * (d or 0))
        m = landmark_count(n_landmarks, n, EXACT_UP_TO, usual)
        what = f"A {m:,} × {m:,} matrix of dot products"
        require_memory(24 * m * m, what, "Use n_landmarks='auto', or fewer landmarks.")

        if kernel is None and cloud.rule.is_euclidean and cloud.n_columns <= min(n, EXACT_UP_TO):
            # Plain PCA, from the covariance of the columns.
            made = cls(None, None)
            columns = made._point_columns(cloud)
            spread = moments(columns, mass, cloud.tile)
            axes = scatter_projection(*spread, d or cloud.n_columns, None, solver, seed)
            return made._finished(cloud, (axes,), _projected(cloud, columns, axes))

        landmarks, weights = weighted_points(mass, m, seed)
        made, gram = cls(kernel, landmarks)._with_gram(cloud)
        d = d or len(landmarks)
        if len(landmarks) == cloud.n_points:
            # The exact method, from the dot products of all pairs.
            axes = gram_projection(gram, weights, d, solver, seed)
            return made._finished(cloud, (axes,), axes(gram))

        columns = made._point_columns(cloud)
        if kernel is not None and m < n:
            # Nyström's method: all the points' features, not just the landmarks', set the axes.
            spread = moments(columns, mass, cloud.tile)
            axes = scatter_projection(*spread, d, whitening(gram), solver, seed)
            return made._finished(cloud, (axes,), _projected(cloud, columns, axes))

        # Landmark scaling (de Silva and Tenenbaum, 2004), turned to the axes of all the points.
        axes = gram_projection(gram, weights, d, solver, seed)
        positions = _projected(cloud, columns, axes)
        if m == n:  # Only points without mass are no landmarks.
            return made._finished(cloud, (axes,), positions)
        turn = scatter_projection(*moments(positions.__getitem__, mass, _TILE), d)
        return made._finished(cloud, (axes, turn), turn(positions))

    def _point_columns(self, cloud: Points) -> Callable[[Array], Array]:
        """A function from points to their columns."""
        if self.landmarks is None or cloud.knows_all_pairs:
            return lambda points: self.columns(cloud, cloud.as_queries(points))
        # Here a row of distances costs a search of the graph, so search from the landmarks only.
        table, change = cloud.between(self.landmarks), self._products
        if self.kernel is not None:
            change = self.kernel.of_distances
        return lambda points: change(table[:, points].T)

    def _with_gram(self, cloud: Points) -> tuple[Self, Array]:
        """This map with its scale set, and the columns of the landmarks."""
        assert self.landmarks is not None
        if self.kernel is not None:
            return self, self.kernel.among(cloud, self.landmarks)
        distances = cloud.between(self.landmarks, self.landmarks)
        largest = float(np.max(distances, where=np.isfinite(distances), initial=0)) or 1.0
        made = replace(self, unit=largest, unknown=2 * largest)
        return made, made._products((distances + distances.T) / 2)

    def _products(self, distances: Array) -> Array:
        return np.asarray(-0.5 * (np.nan_to_num(distances, posinf=self.unknown) / self.unit) ** 2)

    def _finished(
        self, cloud: Points, steps: tuple[Projection, ...], positions: Array
    ) -> tuple[Self, Array]:
        """This map with its steps, and the positions, with each axis' sign fixed."""
        last, positions = steps[-1].signed_like(positions, cloud.mass > 0)
        return replace(self, steps=(*steps[:-1], last)), positions * self.unit

    @property
    def values(self) -> Array:
        """The eigenvalues: the sum of squares along each axis, unless negative."""
        return self.steps[-1].values * self.unit**2

    def leading(self, d: int) -> Self:
        """The map to its first ``d`` axes."""
        last = self.steps[-1]
        cut = replace(last, axes=last.axes[:, :d], values=last.values[:d])
        return replace(self, steps=(*self.steps[:-1], cut))

    def columns(self, cloud: Points, queries: Data) -> Array:
        if self.landmarks is None:
            return dense(queries)
        if self.kernel is not None:
            return self.kernel(cloud, queries, self.landmarks)
        return self._products(cloud.measure(queries, self.landmarks))

    def __call__(self, cloud: Points, X_new: Data) -> Array:
        """The coordinates of new rows."""

        def place(queries: Data) -> Array:
            rows = self.columns(cloud, queries)
            for step in self.steps:
                rows = step(rows)
            return rows * self.unit

        return map_queries(cloud, X_new, place, "Placing rows")


def _projected(cloud: Points, columns: Callable[[Array], Array], projection: Projection) -> Array:
    def place(start: int, stop: int) -> Array:
        return projection(columns(np.arange(start, stop)))

    return np.concatenate(run_tiles(place, cloud.n_points, cloud.tile, "Placing rows"))


def negative_share(cloud: Points, seed: int) -> float:
    """Σ|λ| over the negative eigenvalues of classical scaling, as a share of that over all."""
    if cloud.rule.embeds:
        return 0.0
    points, weights = weighted_points(cloud.mass, _SPECTRUM_POINTS, seed)
    gram = PrincipalMap(None, points)._with_gram(cloud)[1]
    values = np.linalg.eigvalsh(weighted_gram(gram, weights))
    return float(-values[values < 0].sum() / (np.abs(values).sum() or 1.0))
