"""A short float32 stand-in for wide rows: their leading principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from beltrami.neighbors.checks import rows_per_tile
from beltrami.neighbors.dense import DenseSpace, centred
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.storable import storable
from beltrami.runtime.threads import run_tiles

# Rows that the axes are learned from. More gave no shorter shortlists on images.
_SAMPLE = 3072


def _principal_axes(rows: Array, count: int, seed: int) -> tuple[Array, Array]:
    """About the ``count`` leading axes of centred rows, and the sum of squares along each."""

    def scatter(axes: Array) -> Array:
        parts = run_tiles(lambda a, b: rows[a:b].T @ (rows[a:b] @ axes), len(rows), 512)
        return np.asarray(np.sum(parts, axis=0))

    width = rows.shape[1]
    axes = np.eye(width, dtype=np.float32)
    if count < width:
        # Subspace iteration from random rows, which already lean toward the leading axes.
        axes = rows[np.random.default_rng(seed).choice(len(rows), count)].T
        for _ in range(2):
            axes = scipy.linalg.qr(scatter(axes), mode="economic", check_finite=False)[0]
    squares, turn = np.linalg.eigh(axes.T @ scatter(axes))
    return (axes @ turn)[:, ::-1], squares[::-1]


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Sketch:
    """Row x becomes ((x − centre) · scale) @ axes, and the squared length that the axes miss."""

    centre: Array
    scale: float
    axes: Array

    @classmethod
    def of(cls, space: DenseSpace, missed: float, most: int, seed: int) -> Self:
        """The fewest axes, up to ``most``, that miss at most that share of the variance."""
        points = sample(len(space), _SAMPLE, seed)
        few = space.take(points[:: 1 + len(points) // 128])
        # Medians and trimmed lengths keep a few wild rows from deciding anything.
        lengths = np.linalg.norm(few - np.median(few, axis=0), axis=1)
        usual = few[lengths <= np.quantile(lengths, 0.95)]
        centre, scale = usual.mean(axis=0), 1 / (float(np.median(lengths)) or 1.0)
        rows = centred(*space.locate(points), centre, scale)
        squares = np.maximum(rows[:, -1], 1e-30)
        trimmed = np.minimum(squares, np.quantile(squares, 0.98))
        rows = rows[:, :-1] * np.sqrt(trimmed / squares)[:, None]
        axes, along = _principal_axes(rows, most + most // 8, seed)
        needed = 1 + int(np.searchsorted(np.cumsum(along), (1 - missed) * trimmed.sum()))
        # Axes up to the 64th cost next to nothing beside the scan of the scores.
        return cls(centre, scale, np.ascontiguousarray(axes[:, : min(max(needed, 64), most)]))

    def of_points(self, space: DenseSpace) -> Array:
        """The sketch of every point; the last column is the squared length missed."""
        out = np.empty((len(space), self.axes.shape[1] + 1), np.float32)

        def project(start: int, stop: int) -> None:
            rows = centred(*space.locate(np.arange(start, stop)), self.centre, self.scale)
            kept = np.matmul(rows[:, :-1], self.axes, out=out[start:stop, :-1])
            out[start:stop, -1] = rows[:, -1] - np.einsum("ij,ij->i", kept, kept)

        run_tiles(project, len(space), max(128, rows_per_tile(len(self.centre), 2**18)))
        return out

    def of_queries(self, queries: Array) -> Array:
        """The kept components in float64, so that a query's do not depend on its batch."""
        return np.asarray(np.clip((queries - self.centre) * self.scale, -1e15, 1e15) @ self.axes)
