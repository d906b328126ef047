"""Laplace's equation on a graph that is narrow across, such as a curve's or a small surface's."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from beltrami.runtime.arrays import Array, Sparse
from beltrami.solvers.linear import solve_positive

# Cells of a band that LAPACK factorises sooner than multigrid is set up and run: 16 MB.
_CELLS = 2_000_000
# This share is added to the diagonal, which fixes the constant that a Laplacian leaves free.
_SHIFT = 1e-12


def solve_narrow(laplacian: Sparse, rhs: Array, tol: float) -> Array:
    """``solve_positive`` for a CSR Laplacian, by Cholesky's method if it has a narrow band."""
    order = reverse_cuthill_mckee(laplacian, symmetric_mode=True)
    place, entries = np.argsort(order), laplacian.tocoo()
    rows, columns = place[entries.row], place[entries.col]
    width = int(np.max(rows - columns, initial=0)) + 1
    if width * len(rhs) > _CELLS:
        return solve_positive(laplacian, rhs, tol=tol)
    band, lower = np.zeros((width, len(rhs)), order="F"), rows >= columns
    band[(rows - columns)[lower], columns[lower]] = entries.data[lower]
    band[0] += _SHIFT * (band[0].mean() or 1.0)
    return np.asarray(solveh_banded(band, rhs[order], overwrite_ab=True, lower=True)[place])
