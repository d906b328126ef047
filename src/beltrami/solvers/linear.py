"""Linear systems with a symmetric positive semi-definite matrix."""

import numpy as np

from beltrami.runtime.arrays import Array, Sparse
from beltrami.solvers.products import multiply


def solve_positive(matrix: Sparse | Array, rhs: Array, *, tol: float = 1e-8) -> Array:
    """Solve A x = rhs for each column of ``rhs`` by preconditioned conjugate gradients."""
    residual = np.array(rhs, dtype=float).reshape(len(rhs), -1)
    diagonal = matrix.diagonal()[:, None]
    weights = np.divide(1, diagonal, out=np.zeros(diagonal.shape), where=diagonal > 0)
    x, direction = np.zeros_like(residual), weights * residual
    size = first = (residual * direction).sum(axis=0)
    while (active := size > tol**2 * first).any():
        image = multiply(matrix, direction)
        step = active * size / np.where(active, (direction * image).sum(axis=0), 1)
        x += step * direction
        residual -= step * image
        size, before = (weights * residual**2).sum(axis=0), size
        direction = weights * residual + active * size / np.where(active, before, 1) * direction
    return x.reshape(rhs.shape)
