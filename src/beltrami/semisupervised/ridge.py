"""Ridge regression under a quadratic penalty, and its exact leave-one-out errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles, sum_tiles

# Added to a diagonal, times its sum, so that rounding cannot make the matrix indefinite.
_JITTER = 1e-14
# Rows solved for at a time: enough for BLAS to run at full speed.
_TILE = 2048


def root_of(matrix: Array, shift: float) -> Array:
    """The lower Cholesky factor of ``matrix`` + ``shift`` · I."""
    shifted = matrix + max(shift, _JITTER * matrix.trace(), 1e-300) * np.eye(len(matrix))
    return np.asarray(cholesky(shifted, lower=True, check_finite=False))


def whitened(features: Array, root: Array) -> Array:
    """Features in which the penalty wᵀ(root rootᵀ)w is the plain |w|²."""

    def solve(start: int, stop: int) -> Array:
        rows = features[start:stop].T
        return np.asarray(solve_triangular(root, rows, lower=True, check_finite=False).T)

    return np.concatenate(run_tiles(solve, len(features), _TILE))


@dataclass(frozen=True)
class Ridge:
    """The w that minimises Σ cᵢ |ψᵢw + b − yᵢ|² + λ|w|², for rows that count cᵢ times."""

    coefficients: Array
    intercept: Array
    centre: Array
    root: Array

    @classmethod
    def of(cls, rows: Array, counts: Array, targets: Array, weight: float, centred: bool) -> Self:
        shares = counts / counts.sum() * centred
        centre, mean = shares @ rows, shares @ targets

        def moments(start: int, stop: int) -> Array:
            block = np.hstack([rows[start:stop] - centre, targets[start:stop] - mean])
            block *= np.sqrt(counts[start:stop, None])
            return np.asarray(block.T @ block)

        r, total = rows.shape[1], sum_tiles(moments, len(rows), 4 * _TILE)
        root = root_of(total[:r, :r], weight)
        coefficients = cho_solve((root, True), total[:r, r:], check_finite=False)
        return cls(coefficients, mean - centre @ coefficients, centre, root)

    def leverage(self, rows: Array) -> Array:
        """The variance of the fit at each row, in units of the noise's."""
        return np.asarray(np.square(whitened(rows - self.centre, self.root)).sum(axis=1))


@dataclass(frozen=True)
class LeaveOneOut:
    """One eigendecomposition gives every row's left-out error for any λ (Rifkin, 2007).

    A row that counts c times is scaled by √c, which ``roots`` holds, and is left out whole.
    """

    values: Array
    vectors: Array
    roots: Array

    @classmethod
    def of(cls, rows: Array, counts: Array, centred: bool) -> Self:
        n, roots = len(rows), np.sqrt(counts)[:, None]
        # With an intercept, only the contrasts between rows are left to fit.
        frame = np.linalg.qr(roots, "complete")[0][:, 1:] if centred else np.eye(n)
        contrasts = frame.T @ (roots * rows)
        values, vectors = np.linalg.eigh(contrasts @ contrasts.T)
        return cls(np.maximum(values, 0), frame @ vectors, roots)

    def errors(self, targets: Array, weight: float) -> tuple[Array, Array]:
        """Each target less its prediction from the other rows, and 1 − its leverage."""
        kept = weight / (self.values + weight)
        slack = self.vectors**2 @ kept
        residuals = self.vectors @ (kept[:, None] * (self.vectors.T @ (self.roots * targets)))
        return residuals / (self.roots * slack[:, None]), slack
