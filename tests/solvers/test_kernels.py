"""Each kernel against its twin in NumPy or SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, shortest_path

from beltrami.solvers.aggregation import aggregate, coarsen
from beltrami.solvers.multilevel import hierarchy
from beltrami.solvers.polynomial import REACH, chebyshev
from beltrami.solvers.products import Operator, add_columns, column_dots, multiply
from beltrami.solvers.structure import Structure, row_sizes
from tests.solvers.matrices import grid, laplacian, neighbor_weights

rng = np.random.default_rng(0)
WEIGHTS = neighbor_weights(rng.random((800, 2)), sigma=0.03)
MATRIX = laplacian(WEIGHTS)
OPERATOR = Operator.of(MATRIX)


@pytest.mark.parametrize("shape", [(800,), (800, 0), (800, 3), (800, 8), (800, 17)])
@pytest.mark.parametrize("form", [sp.csr_array, sp.coo_matrix, lambda m: m.toarray()])
def test_multiply_is_the_matrix_product(shape, form):
    matrix, dense = MATRIX[:300], rng.random(shape, np.float32)
    np.testing.assert_allclose(multiply(form(matrix), dense), matrix @ dense, atol=1e-13)


def test_relax_is_its_formula():
    (x, rhs, out), weights = rng.random((3, 800, 16)), rng.random(800)
    expected = 2 * weights[:, None] * (rhs - MATRIX @ x) + 3 * x - 4 * out
    OPERATOR.relax(x, rhs, weights, out, 2, 3, -4)
    np.testing.assert_allclose(out, expected, atol=1e-13)


def test_steps_on_columns_are_their_formulas():
    (left, right), weights, factors = rng.random((2, 50, 16)), rng.random(50), rng.random(16)
    np.testing.assert_allclose(column_dots(left, weights, right), weights @ (left * right))
    expected = right + weights[:, None] * left * factors
    add_columns(left, weights, factors, right)
    np.testing.assert_allclose(right, expected)


def test_structure_agrees_with_scipy():
    structure = Structure.of(OPERATOR)
    hops = shortest_path(WEIGHTS, unweighted=True, indices=0).astype(int)
    np.testing.assert_allclose(structure.absolute, abs(MATRIX).sum(axis=1))
    assert structure.separator == np.bincount(hops).max()
    assert structure.like_laplacian
    assert not Structure.of(Operator.of(WEIGHTS)).like_laplacian


def test_groups_are_connected_and_cover_every_linked_row():
    matrix = sp.block_diag([MATRIX, [[1]]], format="csr")
    group = aggregate(Operator.of(matrix), np.array([5]))
    assert group[-1] == -1
    assert group[:-1].min() == 0
    inside = WEIGHTS * (group[:-1, None] == group[:-1])
    inside.eliminate_zeros()
    assert connected_components(inside)[0] == group.max() + 1 < 400


def test_the_coarse_matrix_is_the_galerkin_product(monkeypatch):
    monkeypatch.setattr("beltrami.solvers.products._TILE_ENTRIES", 500)
    group = aggregate(OPERATOR, np.empty(0, int))
    spread, coarse = coarsen(OPERATOR, 1 / row_sizes(OPERATOR), group, np.ones(800))
    np.testing.assert_allclose(spread.sum(axis=1), 1)
    np.testing.assert_allclose(coarse.toarray(), (spread.T @ MATRIX @ spread).toarray(), atol=1e-13)


def test_a_cycle_is_symmetric_and_nearly_inverts_the_matrix():
    matrix = grid(21, 2)[0][1:, 1:]
    operator, inverse = Operator.of(matrix), np.empty((440, 440))
    hierarchy(operator, row_sizes(operator), 0.0).cycle(np.eye(440), inverse)
    np.testing.assert_allclose(inverse, inverse.T, atol=1e-12)
    spectrum = np.linalg.eigvals(inverse @ matrix.toarray()).real
    assert 0.3 < spectrum.min() < spectrum.max() < 1 + 1e-9


@pytest.mark.parametrize("degree", [4, 7])
def test_the_polynomials_error_is_chebyshevs(degree):
    values, low = np.linspace(0, 1, 16), (REACH / degree) ** 2
    out, scratch = np.empty((2, 16, 16))
    chebyshev(Operator.of(np.diag(values)), np.ones(16), degree, np.eye(16), out, scratch)
    curve = np.polynomial.Chebyshev.basis(degree, [low, 1])
    np.testing.assert_allclose(1 - values * out.diagonal(), curve(values) / curve(0), atol=1e-12)
