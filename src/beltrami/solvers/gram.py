"""Coordinates from dot products: the step that classical MDS, Isomap and kernel PCA end in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.storable import storable
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.eigen import fix_signs, largest_eigenpairs

# An eigenvalue below this share of the largest is rounding error, and its axis is left at zero.
_RANK = 1e-12
# Sums over rows are kept in this many parts: enough to fill the threads, few enough to hold.
_PARTS = 16


@storable
@dataclass(frozen=True, eq=False)
class Projection:
    """Coordinates (row − mean) @ axes, with a sum of squares of ``values[j]`` along axis j.

    A row holds a point's dot products with the landmarks, or its own features. Where ``values`` is
    not positive, the axis is zero.
    """

    mean: Array
    axes: Array
    values: Array

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean) @ self.axes)

    def signed_like(self, positions: Array) -> tuple[Self, Array]:
        """This map and its ``positions``, turned so that each axis' largest entry is positive."""
        signs = np.where((fix_signs(positions) == positions).all(axis=0), 1.0, -1.0)
        return replace(self, axes=self.axes * signs), positions * signs


def double_centred(gram: Array, weights: Array) -> tuple[Array, Array]:
    """√w (K − means) √w, the dot products about the weighted centroid, and K's column means."""
    shares, root = weights / weights.sum(), np.sqrt(weights)
    mean = shares @ gram
    centred = gram - mean
    centred -= (centred @ shares)[:, None]
    centred *= root
    centred *= root[:, None]
    return centred, mean


def _leading(matrix: Array, d: int, solver: str | None, seed: int) -> tuple[Array, Array]:
    """``d`` eigenpairs, padded with zeros. Those that are rounding error are zero too."""
    unit = np.abs(matrix.diagonal()).max(initial=0) or 1.0
    matrix /= unit
    values, vectors = largest_eigenpairs(matrix, min(d, len(matrix)), solver=solver, seed=seed)
    values = np.where(np.abs(values) > _RANK * np.abs(values).max(initial=0), values, 0) * unit
    spare = d - len(values)
    return np.pad(values, (0, spare)), np.pad(vectors * (values > 0), ((0, 0), (0, spare)))


def gram_projection(
    gram: Array, weights: Array, d: int, solver: str | None = "auto", seed: int = 0
) -> Projection:
    """Principal axes from the dot products among landmarks, of which each counts ``weights`` times.

    With √w K √w v = λv after centring, a row of dot products k maps to (k − mean)·√w v / √λ.
    −½ d² may stand for k: the two differ by terms that centring removes (Torgerson, 1952).
    """
    centred, mean = double_centred(gram, weights)
    values, vectors = _leading(centred, d, solver, seed)
    axes = np.sqrt(weights)[:, None] * vectors / np.sqrt(np.where(values > 0, values, 1))
    return Projection(mean, axes - np.outer(weights / weights.sum(), axes.sum(axis=0)), values)


def moments(rows: Callable[[Array], Array], weights: Array, tile: int) -> tuple[Array, Array]:
    """The weighted mean of ``rows(points)`` over all points, and Σ w (row − mean)(row − mean)ᵀ."""
    n = len(weights)
    # Any centre near the mean keeps the digits that a far origin would cost.
    centre = np.median(rows(np.arange(0, n, 1 + n // 32)), axis=0)

    def part(low: int, high: int) -> tuple[Array, Array]:
        total, scatter = np.zeros(len(centre)), np.zeros((len(centre), len(centre)))

        def add(start: int, stop: int) -> None:
            points = np.arange(low + start, low + stop)
            root = np.sqrt(weights[points])
            block = (rows(points) - centre) * root[:, None]
            total[:] += root @ block
            scatter[:] += block.T @ block

        run_tiles(add, high - low, tile)
        return total, scatter

    parts = run_tiles(part, n, max(tile, -(-n // _PARTS)), "Measuring the spread")
    shift = sum(total for total, _ in parts) / weights.sum()
    return centre + shift, sum(s for _, s in parts) - weights.sum() * np.outer(shift, shift)


def scatter_projection(
    mean: Array,
    scatter: Array,
    d: int,
    basis: Array | None = None,
    solver: str | None = "auto",
    seed: int = 0,
) -> Projection:
    """Principal axes of rows with these ``moments``, or of the features rows @ ``basis``."""
    inner = scatter.copy() if basis is None else basis.T @ scatter @ basis
    values, vectors = _leading((inner + inner.T) / 2, d, solver, seed)
    return Projection(mean, vectors if basis is None else basis @ vectors, np.maximum(values, 0))
