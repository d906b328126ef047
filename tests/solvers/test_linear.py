import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve

from beltrami.runtime.errors import BeltramiWarning
from beltrami.runtime.threads import threads
from beltrami.solvers.linear import solve_positive
from tests.solvers.matrices import cycle, grid, laplacian, neighbor_weights, patch_matrix


def random(*shape):
    return np.random.default_rng(0).random(shape)


@pytest.mark.parametrize(
    "make",
    [
        lambda: cycle(3000)[0][1:, 1:],
        lambda: grid(50, 2)[0][5:, 5:],
        lambda: laplacian(neighbor_weights(random(500, 10)))[10:, 10:],
        lambda: laplacian(neighbor_weights(random(3000, 2), sigma=0.015))[10:, 10:],
        lambda: patch_matrix(random(500, 2)) + 1e-4 * sp.eye_array(500),
        lambda: sp.diags_array(1 + random(500)),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-150])
def test_solutions_match_a_direct_solver(make, scale):
    matrix = sp.csr_array(make())
    rhs = matrix @ random(matrix.shape[0], 10) * np.r_[0, 1e100, np.ones(8)]
    truth = spsolve(matrix.tocsc(), rhs)
    solution = solve_positive(scale * matrix, scale * rhs, tol=1e-12)
    assert (np.abs(solution - truth).max(axis=0) <= 1e-5 * np.abs(truth).max(axis=0)).all()


@pytest.mark.parametrize("large", [cycle(2000)[0], grid(8, 3)[0]])
def test_a_singular_system_in_pieces_is_solved(large):
    matrix = sp.block_diag([large, *[cycle(3)[0]] * 300, sp.csr_array((5, 5))], format="csr")
    rhs = matrix @ random(matrix.shape[0])
    solution = solve_positive(matrix, rhs, tol=1e-10)
    np.testing.assert_allclose(matrix @ solution, rhs, atol=1e-8)
    assert np.abs(solution).max() < 10


def test_a_row_of_tiny_degree_takes_its_neighbours_value():
    weights = sp.lil_array(sp.block_diag([neighbor_weights(random(400, 5)), [[0]]]))
    weights[400, 9] = weights[9, 400] = 1e-60
    matrix = laplacian(weights)
    solution = solve_positive(matrix[2:, 2:], -matrix[2:, :2] @ np.array([0.0, 1]))
    assert solution[-1] == pytest.approx(solution[7], abs=1e-7)


@pytest.mark.parametrize("shape", [(30, 2), (6, 4)])
def test_more_right_hand_sides_than_are_solved_together(shape):
    matrix = sp.csc_array(grid(*shape)[0][1:, 1:])
    rhs = random(matrix.shape[0], 37) * 10.0 ** np.arange(37)
    np.testing.assert_allclose(solve_positive(matrix, rhs, tol=1e-10), spsolve(matrix, rhs), 1e-6)


def test_dense_matrices_work():
    matrix = random(40, 40) @ random(40, 40).T + np.eye(40)
    np.testing.assert_allclose(matrix @ solve_positive(matrix, random(40)), random(40), atol=1e-6)


def test_a_system_with_no_solution_is_reported():
    with pytest.warns(BeltramiWarning, match="did not converge"):
        solve_positive(cycle(100)[0], np.ones(100))


@pytest.mark.parametrize("columns", [1, 2])
def test_a_large_system_of_few_columns_is_solved_in_narrow_blocks(monkeypatch, columns):
    monkeypatch.setattr("beltrami.solvers.products._NARROW_FROM", 1000)
    matrix, rhs = grid(50, 2)[0][1:, 1:], random(2499, columns)
    np.testing.assert_allclose(matrix @ solve_positive(matrix, rhs, tol=1e-10), rhs, atol=1e-7)


def test_bits_do_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr("beltrami.solvers.products._TILE_ENTRIES", 5000)
    matrix, results = grid(50, 2)[0][1:, 1:], []
    for n_jobs in (1, 3):
        with threads(n_jobs):
            results.append(solve_positive(matrix, random(2499, 3)))
    np.testing.assert_array_equal(*results)
