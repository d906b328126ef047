"""Novelty for a linear map, from a summary that holds none of the rows.

The rows are taken to be normal along the map's axes, with even noise off their span (Tipping and
Bishop, 1999), and a row is measured by its Mahalanobis distance under that model. In many columns
the noise would drown a far place on the map, so the distance within the span has a limit too.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data

#: Fitted rows that the summary is made from: 60 of them lie beyond the limit.
SAMPLE = 4000
# This share of the fitted rows is within the limit, as for models that keep them.
_INSIDE = 0.985
# The limit within the span is this many times as wide, so that it adds few rows of its own.
_WIDER = 1.5
# A spread below this share of the largest is rounding. A residual from a difference of squares
# is good to about 1e-8.
_FLAT = 1e-6


def projected(rows: Data, mean: Array, axes: Array) -> Array:
    """(rows − mean) Aᵀ without BLAS, whose rounding would make a result depend on its batch."""
    if sp.issparse(rows):
        return np.asarray(rows @ axes.T - axes @ mean)
    return np.asarray(np.einsum("ij,kj->ik", np.subtract(rows, mean, order="C"), axes))


@dataclass(frozen=True, eq=False)
class Subspace:
    """The span of a map's axes, and how far the fitted rows reach within it and off it.

    Attributes:
        basis: (d, columns) orthonormal directions, along which the rows are uncorrelated.
        spreads: (d,) the rows' standard deviation along each.
        noise: The same off the span, in each direction.
        limits: The distances within the span and in all that score 1.
        n_rows: How many rows set those.
    """

    _saved: ClassVar[saved.Fields] = {
        "basis": saved.Numbers("d", "width"),
        "spreads": saved.Numbers("d"),
        "noise": saved.POSITIVE,
        "limits": saved.Numbers(2),
        "n_rows": saved.WHOLE,
    }

    basis: Array
    spreads: Array
    noise: float
    limits: Array
    n_rows: int

    @classmethod
    def of(cls, tiles: list[Data], n_rows: int, mean: Array, axes: Array) -> Self:
        """``tiles`` hold a sample of the ``n_rows`` that the axes were fitted to."""
        basis = np.linalg.qr(axes.T)[0].T
        inside = np.vstack([projected(rows, mean, basis) for rows in tiles])
        variances, turn = np.linalg.eigh(inside.T @ inside / len(inside))
        size = np.sqrt(np.concatenate([_squared_lengths(rows, mean) for rows in tiles]).mean())
        spreads = np.sqrt(np.maximum(variances, (_FLAT * size) ** 2))
        summary = cls(turn.T @ basis, spreads, 1.0, np.ones(2), len(inside))
        within, off = np.hstack([summary._distances(rows, mean) for rows in tiles])
        # A fitted row draws the span towards itself. As in regression, dividing by 1 − leverage
        # gives the distances that it would have as a new row, which matters for few or wide rows.
        within, off = np.array([within, off]) / np.maximum(1 - (1 + within**2) / n_rows, 1 / n_rows)
        noise = max(np.sqrt(np.mean(off**2) / max(len(mean) - len(basis), 1)), _FLAT * size)
        limits = np.quantile([within, np.hypot(within, off / noise)], _INSIDE, 1, method="higher")
        return replace(summary, noise=float(noise), limits=np.maximum(limits, 1) * [_WIDER, 1])

    def novelty(self, rows: Data, mean: Array) -> Array:
        within, off = self._distances(rows, mean)
        in_all = np.hypot(within, off / self.noise)
        return np.asarray(np.maximum(within / self.limits[0], in_all / self.limits[1]))

    def _distances(self, rows: Data, mean: Array) -> Array:
        """(2, rows): within the span, and off it."""
        inside = projected(rows, mean, self.basis)
        off = _squared_lengths(rows, mean) - np.square(inside).sum(axis=1)
        return np.sqrt([np.square(inside / self.spreads).sum(axis=1), np.maximum(off, 0)])


def _squared_lengths(rows: Data, mean: Array) -> Array:
    if sp.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1) - 2 * (rows @ mean) + mean @ mean)
    return np.asarray(np.square(np.subtract(rows, mean, order="C")).sum(axis=1))
