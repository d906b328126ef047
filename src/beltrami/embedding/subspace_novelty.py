"""Novelty for a linear map, from a summary that holds none of the rows.

A row is measured as in process control: within the span of the map's axes by its Mahalanobis
distance from the mean (the root of Hotelling's T²), and off that span by its residual. Each is
divided by a limit that few fitted rows exceed, and the larger counts.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data

#: Fitted rows that the summary is made from: 40 of them lie beyond each limit.
SAMPLE = 4000
# This share of the fitted rows is within each limit, so at least 98% are within both.
_INSIDE = 0.99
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
        limits: The distances within the span and off it that score 1.
    """

    _saved: ClassVar[saved.Fields] = {
        "basis": saved.Numbers("d", "width"),
        "spreads": saved.Numbers("d"),
        "limits": saved.Numbers(2),
    }

    basis: Array
    spreads: Array
    limits: Array

    @classmethod
    def of(cls, tiles: list[Data], n_rows: int, mean: Array, axes: Array) -> Self:
        """``tiles`` hold a sample of the ``n_rows`` that the axes were fitted to."""
        basis = np.linalg.qr(axes.T)[0].T
        inside = np.vstack([projected(rows, mean, basis) for rows in tiles])
        variances, turn = np.linalg.eigh(inside.T @ inside / len(inside))
        size = np.sqrt(np.concatenate([_squared_lengths(rows, mean) for rows in tiles]).mean())
        spreads = np.sqrt(np.maximum(variances, (_FLAT * size) ** 2))
        summary = cls(turn.T @ basis, spreads, np.ones(2))
        within, off = np.hstack([summary._distances(rows, mean) for rows in tiles])
        # A fitted row draws the span towards itself. As in regression, dividing its residual by
        # 1 − leverage gives the one that it would have as a new row, which matters for wide data.
        leverage = (1 + within**2) / n_rows
        off /= np.maximum(1 - leverage, 1 / n_rows)
        limits = np.quantile([within, off], _INSIDE, axis=1, method="higher")
        return replace(summary, limits=np.maximum(limits, [1, _FLAT * size]))

    def novelty(self, rows: Data, mean: Array) -> Array:
        return np.asarray((self._distances(rows, mean) / self.limits[:, None]).max(axis=0))

    def _distances(self, rows: Data, mean: Array) -> Array:
        """(2, rows): within the span, and off it."""
        inside = projected(rows, mean, self.basis)
        off = _squared_lengths(rows, mean) - np.square(inside).sum(axis=1)
        return np.sqrt([np.square(inside / self.spreads).sum(axis=1), np.maximum(off, 0)])


def _squared_lengths(rows: Data, mean: Array) -> Array:
    if sp.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1) - 2 * (rows @ mean) + mean @ mean)
    return np.asarray(np.square(np.subtract(rows, mean, order="C")).sum(axis=1))
