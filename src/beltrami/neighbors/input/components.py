"""The principal components of sparse rows, which counts and texts both end in."""

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.blas import serial_blas
from beltrami.solvers.principal import principal_axes

#: The axes are found on this many rows: hundreds for a type of cell that is one in a hundred.
SAMPLE = 20_000
# Further axes that make the wanted ones converge, as Halko et al. (2011) advise.
_SPARE_AXES = 10
# Rounds of subspace iteration, after which the leading axes no longer move.
_ROUNDS = 4
# An axis of a small table rests on at least this many rows.
_ROWS_PER_AXIS = 5


def leading_axes(rows: Sparse, most: int) -> tuple[Array, Array]:
    """The leading axes of sparse rows, and the mean row's place on them."""
    count = min(most, rows.shape[1], max(2, rows.shape[0] // _ROWS_PER_AXIS))
    with serial_blas():
        axes = principal_axes(rows, count + _SPARE_AXES, _ROUNDS, seed=0)[0][:, :count]
        axes = np.ascontiguousarray(axes, np.float32)
        return axes, np.asarray(rows.mean(axis=0)) @ axes


def component_names(axes: Array) -> list[str]:
    return [f"component {j + 1}" for j in range(axes.shape[1])]


def with_data(rows: Sparse, data: Array) -> Sparse:
    return sp.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)
