"""The way back from a kernel's principal components to rows. Bakır, Weston and Schölkopf, 2004."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beltrami.embedding.distance.principal import EXACT_UP_TO
from beltrami.graph.kernels import Kernel, Nystrom
from beltrami.graph.landmarks import landmark_count, weighted_points
from beltrami.neighbors.points import Cloud
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.storable import storable
from beltrami.runtime.threads import run_tiles

_LANDMARKS = 500
# The default penalty, as a share of a row's kernel with itself: it barely smooths, but steadies.
_PENALTY = 1e-3
# Sums over rows are kept in this many parts, each added up a block of rows at a time.
_PARTS, _BLOCK = 8, 1024


@storable
@dataclass(frozen=True, eq=False)
class Preimage:
    """x ≈ mean + φ(y) B, where φ are Nyström's features of the map and B is fitted by ridge."""

    anchors: Cloud
    nystrom: Nystrom
    coefficients: Array
    mean: Array

    @classmethod
    def of(
        cls,
        cloud: Cloud,
        positions: Array,
        kernel: tuple[Any, Any, Any, Any, Any],
        alpha: float | None,
        n_landmarks: int | str | None,
        seed: int,
    ) -> Self:
        """``kernel`` holds the arguments of ``Kernel.of``, from its name to its ``params``."""
        n, counts = cloud.n_points, cloud.counts
        m = landmark_count(n_landmarks, n, EXACT_UP_TO, max(_LANDMARKS, 2 * positions.shape[1]))
        anchors = Cloud.of(positions[weighted_points(counts, m, seed)[0]], 1, "euclidean", seed)
        nystrom = Nystrom.of(
            anchors, Kernel.of(anchors, *kernel, seed), np.arange(anchors.n_points)
        )
        sums = run_tiles(lambda a, b: counts[a:b] @ cloud.coordinates(np.arange(a, b)), n, _BLOCK)
        mean, rank = np.sum(sums, axis=0) / cloud.n_rows, nystrom.basis.shape[1]

        def part(low: int, high: int) -> Array:
            total = np.zeros((rank, rank + len(mean)))

            def add(start: int, stop: int) -> None:
                points = np.arange(low + start, low + stop)
                features = nystrom.features(anchors, positions[points])
                weighted = features.T * counts[points]
                total[:, :rank] += weighted @ features
                total[:, rank:] += weighted @ cloud.coordinates(points)
                total[:, rank:] -= np.outer(weighted.sum(axis=1), mean)

            run_tiles(add, high - low, _BLOCK)
            return total

        total = np.sum(run_tiles(part, n, max(_BLOCK, -(-n // _PARTS))), axis=0)
        normal, right = total[:, :rank], total[:, rank:]
        penalty = _PENALTY * np.trace(normal) / cloud.n_rows if alpha is None else alpha
        return cls(anchors, nystrom, np.linalg.solve(normal + penalty * np.eye(rank), right), mean)

    def __call__(self, coordinates: Data) -> Array:
        return np.asarray(
            self.nystrom.features(self.anchors, coordinates, self.coefficients) + self.mean
        )
