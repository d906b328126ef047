"""Solvers that finish in one long call: dense eigenvectors and sparse factorisations."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

import numpy as np
from scipy.sparse.linalg import splu

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import run_tiles

Result = TypeVar("Result")

# Right-hand sides that SuperLU takes at once. Its solves are bound by memory, not arithmetic.
_COLUMNS = 2


def interruptible(work: Callable[[], Result], label: str) -> Result:
    """Run ``work`` on a thread of its own, which Ctrl-C abandons instead of waiting for it."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    with progress(label) as advance:
        while not wait([outcome], timeout=0.2).done:
            advance()
    return outcome.result()


def all_eigenpairs(matrix: Sparse | Array) -> tuple[Array, Array]:
    """Every eigenpair of a symmetric matrix, ascending."""
    n = matrix.shape[0]
    require_memory(
        5 * 8 * n**2,
        f"A dense eigendecomposition of {n:,} rows",
        "Ask for fewer eigenvectors, with eigen_solver='auto'.",
    )
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    values, vectors = interruptible(lambda: np.linalg.eigh(dense), "Finding eigenvectors")
    return values, vectors


def factorize(matrix: Sparse) -> Callable[[Array], Array]:
    """A function that applies the inverse of a sparse positive definite matrix to columns."""
    # Such a matrix needs no pivoting, so the ordering that limits fill is kept as it is.
    options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0}
    factors = interruptible(
        lambda: splu(matrix.T.tocsc(), **options, options={"SymmetricMode": True}), "Factorising"
    )
    return lambda rhs: np.hstack(
        run_tiles(lambda a, b: factors.solve(rhs[:, a:b]), rhs.shape[1], _COLUMNS)
    )
