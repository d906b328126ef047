"""The banded solver, by its residual."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import laplacian

from beltrami.solvers.banded import solve_narrow


@pytest.mark.parametrize(("n", "reach"), [(5, 1), (500, 4), (3000, 1500)])
def test_it_solves_a_ring_and_a_lone_node(n, reach):
    rng = np.random.default_rng(0)
    left = np.arange(n).repeat(4)
    right = (left + np.tile([1, *rng.integers(1, reach + 1, 3)], n)) % n
    right[3::4] = (left[3::4] + rng.integers(1, reach + 1, n)) % n
    graph = sp.csr_array((rng.uniform(0.1, 1, 4 * n), (left, right)), (n + 1, n + 1))
    matrix = sp.csr_array(laplacian(graph + graph.T))
    rhs = matrix @ rng.normal(size=n + 1)
    np.testing.assert_allclose(matrix @ solve_narrow(matrix, rhs, 1e-9), rhs, atol=1e-6)
