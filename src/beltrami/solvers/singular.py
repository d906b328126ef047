"""The smallest eigenpairs of AᵀA, from a factorisation of the square matrix A itself.

AᵀA links neighbours of neighbours, so its factors take three times the time and memory of A's.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.direct import lu_factors
from beltrami.solvers.eigen import fix_signs
from beltrami.solvers.lanczos import lanczos
from beltrami.solvers.products import Operator
from beltrami.solvers.structure import Structure

# Makes A invertible: well above rounding, and far below any singular value but the zero.
_SHIFT = 1e-12
# Sparse factors are found without pivoting, and trusted if a solution misses by less than this.
_STABLE = 1e-11
# The default residual. Each step gains a digit or two, so a tight one costs few.
_TOL = 1e-4
# At that rate, this many steps mean that it has stalled.
_STEPS = 30


def normal_eigenpairs(
    matrix: Sparse, k: int, tol: float | None, seed: int
) -> tuple[Array, Array] | None:
    """The ``k`` smallest after the constant, for an A with a unit diagonal and zero row sums.

    Returns None if k is too many for Lanczos's method, if that stalls, or the factors are unstable.
    """
    n, rng = matrix.shape[0], np.random.default_rng(seed)
    if n < 10 * k:
        return None
    shifted = sp.csc_array(matrix + _SHIFT * sp.eye_array(n))
    dense = Structure.of(Operator.of(sp.csr_array(matrix + matrix.T))).suits_dense_factors
    try:
        factors = lu_factors(shifted, dense)
    except RuntimeError:  # A pivot is exactly zero.
        return None
    probe = rng.standard_normal(n)
    solved = factors.solve(shifted @ probe, "N")
    if not np.linalg.norm(shifted @ (solved - probe)) < _STABLE * np.linalg.norm(probe):
        return None
    # The shifted inverse magnifies A's null vectors, on either side, so each solve leaves them out.
    left = factors.solve(np.ones(n), "T")
    off_left, off_right = _without(left), _without(np.ones(n))

    def inverse(block: Array) -> Array:
        """(AᵀA)⁻¹ = A⁻¹A⁻ᵀ."""
        halfway = off_left(factors.solve(off_right(block), "T"))
        return off_right(factors.solve(halfway, "N"))

    def apply(block: Array) -> Array:
        width = -(-block.shape[1] // 2)  # Two halves: solves are bound by memory, not cores.
        return np.hstack(run_tiles(lambda a, b: inverse(block[:, a:b]), block.shape[1], width))

    start = off_right(rng.standard_normal((n, k)))
    values, vectors, converged = lanczos(apply, start, k, tol or _TOL, _STEPS, rng)
    return (1 / values, fix_signs(vectors)) if converged else None


def _without(vector: Array) -> Callable[[Array], Array]:
    """The projection that removes ``vector`` from columns."""
    unit = vector[:, None] / np.linalg.norm(vector)
    return lambda block: block - unit @ (unit.T @ block)
