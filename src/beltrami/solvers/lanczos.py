"""Block Lanczos with thick restarts (Wu and Simon, 2000).

The Krylov space of a single vector holds only one vector of each eigenspace, and residuals do not
show that another is missing. A block of at least ``k`` vectors holds every copy that is wanted.
"""

from collections.abc import Callable

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress
from beltrami.solvers.products import multiply

# Blocks in the basis before a restart. Each costs memory, and a pass to orthogonalise against.
_BLOCKS = 10
# Blocks of the best Ritz vectors that a restart keeps, so that little progress is lost.
_KEPT = 4
# A direction this much shorter than the vector that it came from is rounding error.
_BREAKDOWN = 1e-14


def lanczos(
    apply: Callable[[Array], Array],
    start: Array,
    k: int,
    tol: float,
    max_steps: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, bool]:
    """The largest eigenpairs of the symmetric operator ``apply``, from the columns of ``start``.

    Returns as many values (descending) and vectors as ``start`` has columns, and whether the first
    ``k`` residuals fell below ``tol`` times the k-th value. Needs three rows for each column.
    """
    n, width = start.shape
    capacity = min(_BLOCKS, n // width) * width
    basis = np.empty((capacity, n))
    projected = np.zeros((capacity, capacity))
    basis[:width] = _orthonormal(start, basis[:0], rng)[0].T
    size = width
    with progress("Finding eigenvectors") as advance:
        for _ in range(max_steps):
            # Extend the basis by a block, and find the best vectors in its span.
            last = slice(size - width, size)
            block, along, across = _orthonormal(apply(basis[last].T), basis[:size], rng)
            projected[last, :size] = along.T
            values, ritz = np.linalg.eigh(projected[:size, :size])
            values, ritz = values[::-1], ritz[:, ::-1]
            norm = np.abs(values).max() or 1.0
            # A Ritz vector's residual is the part of its image that left the basis.
            residuals = np.linalg.norm(across @ ritz[last, :k] / norm, axis=0)
            converged = bool(residuals.max() <= tol * abs(values[k - 1]) / norm + _BREAKDOWN)
            leading = ritz[:, :width]
            if converged:
                break
            if size + 2 * width > capacity:  # Restart from the leading Ritz vectors.
                kept = min(_KEPT * width, size - width)
                basis[:kept] = multiply(basis[:size].T, ritz[:, :kept]).T
                projected[:kept, :kept] = np.diag(values[:kept])
                size, leading = kept, np.eye(kept, width)
            basis[size : size + width] = block.T
            size += width
            advance()
    return values[:width], multiply(basis[: len(leading)].T, leading), converged


def _orthonormal(
    block: Array, basis: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Q, C and R with block = basisᵀC + QR, where Q is orthonormal and orthogonal to the basis.

    Where the block adds nothing new, as in an invariant subspace, Q is filled up at random.
    """
    along = basis @ block
    new, lengths, mixing = np.linalg.svd(block - basis.T @ along, full_matrices=False)
    spent = lengths <= _BREAKDOWN * max(lengths[0], np.abs(along).max(initial=0))
    if spent.any():
        fresh = rng.standard_normal((len(block), spent.sum()))
        new[:, spent], lengths[spent] = fresh - basis.T @ (basis @ fresh), 0
    across = lengths[:, None] * mixing
    # One pass leaves rounding errors along the basis; a second removes them.
    again = basis @ new
    new, triangle = np.linalg.qr(new - basis.T @ again)
    return new, along + again @ across, triangle @ across
