import _thread
import threading
import time

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

from beltrami.runtime.errors import BeltramiWarning
from beltrami.runtime.threads import threads
from beltrami.solvers import eigen, routes
from beltrami.solvers.direct import interruptible
from beltrami.solvers.eigen import fix_signs, largest_eigenpairs, smallest_eigenpairs
from tests.solvers.matrices import (
    complete,
    cycle,
    grid,
    laplacian,
    neighbor_weights,
    patch_matrix,
    star,
)

SOLVERS = ["auto", "dense", "lanczos", "lobpcg", "multilevel"]
ROUTES = ["shift_invert", "plain_lanczos", "polynomial", "multilevel"]
KNOWN = {
    "cycle": lambda: cycle(200),
    "complete": lambda: complete(150),
    "star": lambda: star(400),
    "square": lambda: grid(25, 2),
    "cube": lambda: grid(8, 3),
}


@pytest.fixture(params=ROUTES)
def only_route(request, monkeypatch):
    """One route with nothing to fall back on, so that no other can hide its failure."""
    monkeypatch.setattr(routes.Problem, "routes", lambda self, _: [getattr(self, request.param)])
    monkeypatch.setattr(eigen, "_DENSE_RESCUE", 0)
    return "lanczos"


def assert_eigenpairs(matrix, mass, values, vectors):
    weighted = vectors if mass is None else mass[:, None] * vectors
    np.testing.assert_allclose(vectors.T @ weighted, np.eye(len(values)), atol=1e-9)
    np.testing.assert_allclose(matrix @ vectors, weighted * values, atol=1e-7)


def points(n, dimensions):
    return np.random.default_rng(0).random((n, dimensions))


@pytest.mark.parametrize("solver", [*SOLVERS, "arpack", "amg", None])
def test_every_solver_returns_the_cycles_double_eigenvalues_twice(solver):
    matrix, truth = cycle(200)
    values, vectors = smallest_eigenpairs(matrix, 9, solver=solver)
    np.testing.assert_allclose(values, truth[:9], atol=1e-12)
    assert_eigenpairs(matrix, None, values, vectors)


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("deflate", [0, 1])
def test_each_route_alone_returns_repeated_eigenvalues_in_full(only_route, name, deflate):
    matrix, truth = KNOWN[name]()
    null = np.ones(len(truth)) if deflate else None
    values, vectors = smallest_eigenpairs(matrix, 7, null=null, solver=only_route)
    np.testing.assert_allclose(values, truth[deflate : 7 + deflate], atol=1e-10)
    assert_eigenpairs(matrix, None, values, vectors)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("graph", [complete(5), star(6), cycle(120)])
def test_any_number_of_eigenpairs_can_be_asked_for(solver, graph):
    matrix, truth = graph
    n = len(truth)
    for k in (0, 1, n // 2, n - 1):
        values, _ = smallest_eigenpairs(matrix, k, null=np.ones(n), solver=solver)
        np.testing.assert_allclose(values, truth[1 : k + 1], atol=1e-10)
    np.testing.assert_allclose(smallest_eigenpairs(matrix, n, solver=solver)[0], truth, atol=1e-10)


def test_a_spheres_near_multiples_match_lapack(only_route):
    X = np.random.default_rng(0).normal(size=(600, 3))
    matrix = laplacian(neighbor_weights(X / np.linalg.norm(X, axis=1, keepdims=True), sigma=0.3))
    mass = matrix.diagonal()
    values, vectors = smallest_eigenpairs(matrix, 15, mass=mass, null=np.ones(600))
    truth = scipy.linalg.eigvalsh(matrix.toarray(), np.diag(mass))
    np.testing.assert_allclose(values, truth[1:16], rtol=1e-9)
    assert_eigenpairs(matrix, mass, values, vectors)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("link", [1e-8, 1e-40, 1e-250])
def test_vectors_are_accurate_at_far_outliers(solver, link):
    weights = sp.lil_array(sp.block_diag([neighbor_weights(points(500, 2)), np.zeros((2, 2))]))
    weights[500, 3], weights[500, 7], weights[501, 500] = link, 2 * link, link
    weights = sp.csr_array(weights).maximum(weights.T)
    mass = weights.sum(axis=1)
    values, vectors = smallest_eigenpairs(
        laplacian(weights), 3, mass=mass, null=np.ones(502), solver=solver
    )
    walked = weights @ vectors / mass[:, None]
    np.testing.assert_allclose(walked, vectors * (1 - values), atol=1e-8)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("link", [1e-20, 1e-100, 1e-250])
def test_a_row_with_a_faint_link_and_a_full_mass_is_a_piece_of_its_own(solver, link):
    weights = sp.lil_array(sp.block_diag([-sp.triu(grid(20, 2)[0], 1), np.zeros((2, 2))]))
    weights[3, 400], weights[200, 401] = link, link
    matrix = laplacian(weights + weights.T)
    values, vectors = smallest_eigenpairs(matrix, 4, null=np.ones(402), solver=solver)
    np.testing.assert_allclose(values, [0, 0, *grid(20, 2)[1][1:3]], atol=1e-10)
    assert_eigenpairs(matrix, None, values, vectors)


@pytest.mark.parametrize("solver", SOLVERS)
def test_small_nearly_separate_pieces_are_not_missed(solver):
    weights = sp.lil_array(sp.block_diag([-sp.triu(grid(30, 2)[0], 1), *[[[0, 1], [0, 0]]] * 4]))
    for piece, link in enumerate([1e-30, 1e-9, 1e-4, 1e-2]):
        weights[200 * piece, 900 + 2 * piece] = link
    matrix = laplacian(weights + weights.T)
    values, _ = smallest_eigenpairs(matrix, 5, null=np.ones(908), solver=solver, tol=1e-2)
    truth = np.linalg.eigvalsh(matrix.toarray())[1:6]
    np.testing.assert_allclose(values, truth, rtol=1e-2, atol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("scale", "mass"), [(1e200, 1), (1e-200, 1), (1e-150, 1e-150), (1, 1e90)])
def test_scale_does_not_matter(solver, scale, mass):
    matrix, truth = grid(20, 2)
    values, _ = smallest_eigenpairs(scale * matrix, 4, mass=np.full(400, mass), solver=solver)
    np.testing.assert_allclose(values * mass / scale, truth[:4], atol=1e-12)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_symmetric_laplacian_has_its_own_null_vector(solver):
    weights = neighbor_weights(points(500, 2), sigma=0.05)
    root = np.sqrt(weights.sum(axis=1))
    matrix = np.eye(500) - weights.toarray() / np.outer(root, root)
    values, _ = smallest_eigenpairs(sp.csr_array(matrix), 3, null=root, solver=solver)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[1:4], rtol=1e-8)


@pytest.mark.parametrize("fills_in", [False, True])
def test_patch_matrices_are_solved_with_and_without_a_factorisation(fills_in, monkeypatch):
    if fills_in:
        monkeypatch.setattr(routes, "_AFFORDABLE_SEPARATOR", 0)
    monkeypatch.setattr(eigen, "_DENSE_RESCUE", 0)
    matrix = patch_matrix(points(700, 2))
    values, _ = smallest_eigenpairs(matrix, 3, null=np.ones(700))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix.toarray())[1:4], rtol=1e-7)


def test_a_dense_matrix_gives_the_same_as_a_sparse_one():
    matrix, truth = grid(20, 2)
    np.testing.assert_allclose(smallest_eigenpairs(matrix.toarray(), 4)[0], truth[:4], atol=1e-12)


def test_a_large_shuffled_graph_is_solved_in_its_own_row_order():
    matrix, truth = grid(250, 2)
    order = np.random.default_rng(0).permutation(len(truth))
    matrix = matrix[order][:, order]
    values, vectors = smallest_eigenpairs(matrix, 5, null=np.ones(len(truth)))
    np.testing.assert_allclose(values, truth[1:6], rtol=1e-6)
    assert np.linalg.norm(matrix @ vectors - vectors * values, axis=0).max() <= 1e-4 * values[-1]


@pytest.mark.parametrize("solver", ["lanczos", "lobpcg", "multilevel"])
def test_bits_do_not_depend_on_threads(solver, monkeypatch):
    monkeypatch.setattr("beltrami.solvers.products._TILE_ENTRIES", 5000)
    matrix = laplacian(neighbor_weights(points(2000, 2)))
    results = []
    for n_jobs in (1, 3):
        with threads(n_jobs):
            results.append(smallest_eigenpairs(matrix, 4, solver=solver)[1])
    np.testing.assert_array_equal(*results)


def test_failure_to_converge_is_reported(monkeypatch):
    monkeypatch.setattr(routes, "_STEPS", 1)
    monkeypatch.setattr(routes, "_AFFORDABLE_SEPARATOR", 0)
    with pytest.warns(BeltramiWarning, match="did not converge"):
        smallest_eigenpairs(grid(80, 2)[0], 3)


def test_bad_requests_are_named():
    matrix, _ = cycle(5)
    with pytest.raises(ValueError, match="only 4 eigenpairs"):
        smallest_eigenpairs(matrix, 5, null=np.ones(5))
    with pytest.raises(ValueError, match="eigen_solver must be one of"):
        smallest_eigenpairs(matrix, 2, solver="qr")
    with pytest.raises(ValueError, match="Row 1 has mass 0"):
        smallest_eigenpairs(matrix, 2, mass=np.array([1, 0, 1, 1, 1]))
    with pytest.raises(ValueError, match="Row 0 of the matrix holds NaN"):
        smallest_eigenpairs(matrix * np.nan, 2)
    with pytest.raises(MemoryError, match="dense matrix of 1,000,000 rows"):
        smallest_eigenpairs(sp.eye_array(10**6), 2, solver="dense")


@pytest.mark.parametrize("solver", ["auto", "dense", "arpack"])
@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
@pytest.mark.parametrize("rest", [0, 1])
def test_largest_eigenvalues_are_algebraic_and_repeated_in_full(solver, scale, rest):
    rng = np.random.default_rng(0)
    spectrum = np.r_[5, 5, 5, 3, 0, -9, rest * rng.uniform(-1, 1, 394)]
    basis = np.linalg.qr(rng.normal(size=(400, 400)))[0]
    matrix = basis * spectrum @ basis.T
    values, vectors = largest_eigenpairs(scale * matrix, 5, solver=solver)
    np.testing.assert_allclose(values / scale, np.sort(spectrum)[::-1][:5], atol=1e-9)
    assert_eigenpairs(matrix, None, values / scale, vectors)


def test_the_largest_entry_of_each_vector_becomes_positive():
    np.testing.assert_array_equal(fix_signs(np.array([[1, -3], [-2, 4]])), [[-1, -3], [2, 4]])


def test_ctrl_c_abandons_a_long_call(ctrl_c):
    release, finished = threading.Event(), []

    def work():
        time.sleep(0.05)
        _thread.interrupt_main()
        finished.append(release.wait(30))

    with pytest.raises(KeyboardInterrupt):
        interruptible(work, "Waiting")
    assert not finished
    release.set()
