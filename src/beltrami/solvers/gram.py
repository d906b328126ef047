"""Coordinates from dot products: the step that classical MDS, Isomap and kernel PCA end in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import sum_tiles
from beltrami.solvers.eigen import fix_signs, largest_eigenpairs

# An eigenvalue below this share of the largest is rounding error, and its axis is left at zero.
_RANK = 1e-12


@dataclass(frozen=True, eq=False)
class Projection:
    """Coordinates (row − mean) @ axes, with a sum of squares of ``values[j]`` along axis j.

    A row holds a point's dot products with the landmarks, or its own features. Where ``values`` is
    not positive, the axis is zero.
    """

    _saved: ClassVar[saved.Fields] = {
        "mean": saved.Numbers("inputs"),
        "axes": saved.Numbers("inputs", "outputs"),
        "values": saved.Numbers("outputs"),
    }

    mean: Array
    axes: Array
    values: Array

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.mean) @ self.axes)

    def signed_like(
        self, positions: Array, among: Array | slice = slice(None)
    ) -> tuple[Self, Array]:
        """This map and its ``positions``, turned so that each axis' largest entry is positive.

        Only the rows ``among`` are looked at.
        """
        some = positions[among]
        signs = np.where((fix_signs(some) == some).all(axis=0), 1.0, -1.0)
        return replace(self, axes=self.axes * signs), positions * signs


def double_centred(gram: Array, weights: Array | None = None) -> Array:
    """H K Hᵀ for a matrix or a stack of them: the dot products about the weighted centroid."""
    weights = np.ones(gram.shape[-1]) if weights is None else weights
    shares = weights / weights.sum()
    centred = gram - (shares @ gram)[..., None, :]
    centred -= (centred @ shares)[..., None]
    return np.asarray(centred)


def implied_gram(lengths: Array) -> Array:
    """−½ H D² H for a matrix of lengths or a stack of them, each averaged with its transpose."""
    squares = np.square(lengths, dtype=np.float64)
    return double_centred((squares + squares.mT) / -4)


def weighted_gram(gram: Array, weights: Array) -> Array:
    """√w H K Hᵀ √w, whose spectrum is that of centred rows of which each counts w times."""
    centred, root = double_centred(gram, weights), np.sqrt(weights)
    centred *= root
    centred *= root[:, None]
    return centred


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
    shares = weights / weights.sum()
    values, vectors = _leading(weighted_gram(gram, weights), d, solver, seed)
    axes = np.sqrt(weights)[:, None] * vectors / np.sqrt(np.where(values > 0, values, 1))
    return Projection(shares @ gram, axes - np.outer(shares, axes.sum(axis=0)), values)


def moments(rows: Callable[[Array], Array], weights: Array, tile: int) -> tuple[Array, Array]:
    """The weighted mean of ``rows(points)`` over all points, and Σ w (row − mean)(row − mean)ᵀ."""
    n = len(weights)
    # Any centre near the mean keeps the digits that a far origin would cost.
    centre = np.median(rows(np.arange(0, n, 1 + n // 32)), axis=0).astype(np.float64)

    def sums(start: int, stop: int) -> Array:
        """The scatter about that centre, and in one more row the sum."""
        root = np.sqrt(weights[start:stop])
        block = rows(np.arange(start, stop)) - centre
        block *= root[:, None]
        return np.vstack([block.T @ block, root @ block])

    total = sum_tiles(sums, n, tile, "Measuring the spread")
    shift = total[-1] / weights.sum()
    return centre + shift, total[:-1] - weights.sum() * np.outer(shift, shift)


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
