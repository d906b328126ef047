"""Solvers that finish in one long call: dense eigenvectors and sparse factorisations."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import splu

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.blas import serial_blas_on_this_thread
from beltrami.runtime.memory import require_memory
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import checkpoint, run_tiles

Result = TypeVar("Result")

# Right-hand sides that SuperLU takes at once. Its solves are bound by memory, not arithmetic.
_COLUMNS = 2
# The same for dense factors, whose solves reach the speed of matrix products at this width.
_DENSE_COLUMNS = 32


def interruptible(work: Callable[[], Result], label: str) -> Result:
    """Run ``work`` on a thread of its own, which Ctrl-C abandons instead of waiting for it."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            with serial_blas_on_this_thread():
                outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    with progress(label) as advance:
        while not wait([outcome], timeout=0.2).done:
            advance()
            checkpoint()
    return outcome.result()


def all_eigenpairs(matrix: Sparse | Array) -> tuple[Array, Array]:
    """Every eigenpair of a symmetric matrix, ascending."""
    n = matrix.shape[0]
    require_memory(
        5 * 8 * n**2,  # The matrix, LAPACK's copy and its workspace, and the vectors.
        f"A dense eigendecomposition of {n:,} rows",
        "Ask for fewer eigenvectors, with eigen_solver='auto'.",
    )
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    values, vectors = interruptible(lambda: np.linalg.eigh(dense), "Finding eigenvectors")
    return values, vectors


@dataclass(frozen=True)
class Factors:
    """``solve(rhs, "N")`` applies a matrix's inverse, and ``solve(rhs, "T")`` its transpose's."""

    solve: Callable[[Array, str], Array]
    #: Right-hand sides that are worth solving for at once.
    columns: int


def lu_without_pivoting(matrix: Sparse) -> Any:
    """SuperLU's factors of a CSC matrix, in the order that limits fill for a symmetric pattern."""

    def factor() -> Any:
        options = {"SymmetricMode": True}
        return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options)

    return interruptible(factor, "Factorising")


def lu_factors(matrix: Sparse, dense: bool) -> Factors:
    """Of a CSC matrix. Where sparse factors would fill in, ``dense`` ones are much quicker."""
    if not dense:
        return Factors(lu_without_pivoting(matrix).solve, _COLUMNS)
    full = matrix.toarray(order="F")
    lu, pivots = interruptible(lambda: lu_factor(full, True, check_finite=False), "Factorising")

    def solve(rhs: Array, side: str) -> Array:
        # SciPy renumbers the pivots in place during a solve, so threads cannot share them.
        return np.asarray(lu_solve((lu, pivots.copy()), rhs, int(side == "T"), check_finite=False))

    return Factors(solve, _DENSE_COLUMNS)


def factorize(matrix: Sparse, dense: bool = False) -> Callable[[Array], Array]:
    """A function that applies the inverse of a sparse positive definite matrix to columns."""
    factors = lu_factors(matrix.T.tocsc(), dense)  # Such a matrix is stable without pivoting.
    return lambda rhs: np.hstack(
        run_tiles(lambda a, b: factors.solve(rhs[:, a:b], "N"), rhs.shape[1], factors.columns)
    )
