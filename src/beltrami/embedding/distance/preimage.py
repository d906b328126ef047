"""The way back from a kernel's principal components to rows. Bakır, Weston and Schölkopf, 2004."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from beltrami.embedding.distance.principal import EXACT_UP_TO
from beltrami.graph.kernels import Kernel, Nystrom
from beltrami.graph.landmarks import landmark_count, weighted_points
from beltrami.neighbors.points import Points
from beltrami.neighbors.storage import SavedPoints
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import sum_tiles

_LANDMARKS = 500
# The default penalty, as a share of a row's kernel with itself: it barely smooths, but steadies.
_PENALTY = 1e-3
# Rows whose features are held at a time.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Preimage:
    """x ≈ mean + φ(y) B, where φ are Nyström's features of the map and B is fitted by ridge."""

    _saved: ClassVar[saved.Fields] = {
        "anchors": SavedPoints(),
        "nystrom": saved.Part(Nystrom),
        "coefficients": saved.Numbers("features", "width"),
        "mean": saved.Numbers("width"),
    }

    anchors: Points
    nystrom: Nystrom
    coefficients: Array
    mean: Array

    @classmethod
    def of(
        cls,
        cloud: Points,
        positions: Array,
        kernel: tuple[Any, Any, Any, Any, Any],
        alpha: float | None,
        n_landmarks: int | str | None,
        seed: int,
    ) -> Self:
        """``kernel`` holds the arguments of ``Kernel.of``, from its name to its ``params``."""
        n, mass = cloud.n_points, cloud.mass
        usual = max(_LANDMARKS, 2 * positions.shape[1])
        m = landmark_count(n_landmarks, int(np.count_nonzero(mass)), EXACT_UP_TO, usual)
        anchors = Points.of(positions[weighted_points(mass, m, seed)[0]], 1, "euclidean", seed)
        nystrom = Nystrom.of(
            anchors, Kernel.of(anchors, *kernel, seed), np.arange(anchors.n_points)
        )
        mean, rank = cloud.weighted_sum(mass) / mass.sum(), nystrom.basis.shape[1]

        def normal_equations(start: int, stop: int) -> Array:
            features = nystrom.features(anchors, positions[start:stop])
            weighted = features.T * mass[start:stop]
            right = weighted @ cloud.coordinates(np.arange(start, stop))
            return np.hstack([weighted @ features, right - np.outer(weighted.sum(axis=1), mean)])

        total = sum_tiles(normal_equations, n, _BLOCK)
        normal, right = total[:, :rank], total[:, rank:]
        penalty = _PENALTY * np.trace(normal) / mass.sum() if alpha is None else alpha
        return cls(anchors, nystrom, np.linalg.solve(normal + penalty * np.eye(rank), right), mean)

    def __call__(self, coordinates: Data) -> Array:
        return np.asarray(
            self.nystrom.features(self.anchors, coordinates, self.coefficients) + self.mean
        )
