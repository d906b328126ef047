"""Eigenpairs of symmetric matrices."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.threads import threads
from beltrami.solvers.lanczos import lanczos
from beltrami.solvers.products import multiply


def fix_signs(vectors: Array) -> Array:
    """The columns of ``vectors``, each signed so that its largest entry is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.asarray(vectors * np.where(largest < 0, -1.0, 1.0))


def smallest_eigenpairs(
    matrix: Sparse | Array,
    k: int,
    *,
    mass: Array | None = None,
    null: Array | None = None,
    solver: str | None = "auto",
    tol: float | None = None,
    seed: int = 0,
) -> tuple[Array, Array]:
    """The ``k`` smallest eigenpairs of A v = λ diag(mass) v, leaving out ``null``."""
    n = matrix.shape[0]
    root = np.ones(n) if mass is None else np.sqrt(mass)
    scaled = sp.csr_array(sp.diags_array(1 / root) @ matrix @ sp.diags_array(1 / root))
    bound = abs(scaled).sum(axis=1).max() or 1.0
    scaled = scaled / bound
    z = np.zeros((n, 1)) if null is None else (null * root / np.linalg.norm(null * root))[:, None]
    rng = np.random.default_rng(seed)
    with threads():
        if solver == "dense" or n < max(400, 12 * k):
            vectors = np.linalg.eigh(scaled.toarray() + 2 * z @ z.T)[1][:, :k]
        else:
            if n < 5000:
                solve = splu(sp.csc_array(scaled + 1e-9 * sp.eye_array(n))).solve
            else:

                def solve(x: Array) -> Array:
                    return np.asarray(x - multiply(scaled, x))

            def apply(x: Array) -> Array:
                y = solve(x - z @ (z.T @ x))
                return np.asarray(y - z @ (z.T @ y))

            start = rng.standard_normal((n, k + 2))
            vectors = lanczos(apply, start, k, 1e-10 if n < 5000 else 1e-6, 2000, rng)[1][:, :k]
    values = np.maximum(np.einsum("ij,ij->j", vectors, scaled @ vectors), 0)
    return values * bound, fix_signs(vectors / root[:, None])


def largest_eigenpairs(
    matrix: Sparse | Array, k: int, *, solver: str | None = "auto", seed: int = 0
) -> tuple[Array, Array]:
    """The ``k`` largest eigenpairs of a symmetric matrix, in descending order."""
    n = matrix.shape[0]
    rng = np.random.default_rng(seed)
    with threads():
        if solver == "dense" or n < max(200, 12 * k):
            values, vectors = np.linalg.eigh(matrix.toarray() if sp.issparse(matrix) else matrix)
            values, vectors = values[::-1], vectors[:, ::-1]
        else:
            start = rng.standard_normal((n, k + 2))
            values, vectors, _ = lanczos(lambda x: multiply(matrix, x), start, k, 1e-10, 2000, rng)
    return values[:k], fix_signs(vectors[:, :k])
