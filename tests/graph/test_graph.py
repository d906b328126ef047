import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components, laplacian

import beltrami as bt

KINDS = ["unnormalized", "symmetric", "random_walk"]


def cycle(n):
    return np.roll(np.eye(n), 1, axis=1) + np.roll(np.eye(n), -1, axis=1)


def random_weights(n, density, seed=0):
    upper = sp.triu(sp.random_array((n, n), density=density, rng=np.random.default_rng(seed)), 1)
    return (upper + upper.T).toarray()


@pytest.mark.parametrize("solver", ["auto", "dense", "lanczos", "lobpcg", "multilevel"])
def test_a_cycle_has_each_double_eigenvalue_twice(solver):
    expected = np.sort(2 - 2 * np.cos(2 * np.pi * np.arange(200) / 200))[:9]
    assert_allclose(bt.Graph(cycle(200)).spectrum(9, solver=solver)[0], expected, atol=1e-10)


def test_spectra_of_the_complete_graph_and_the_star():
    star = np.zeros((6, 6))
    star[0, 1:] = star[1:, 0] = 1
    assert_allclose(bt.Graph(1 - np.eye(5)).spectrum(5)[0], [0, 5, 5, 5, 5], atol=1e-12)
    assert_allclose(bt.Graph(star).spectrum(6)[0], [0, 1, 1, 1, 1, 6], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_the_spectrum_of_a_graph_in_pieces_is_the_true_one(kind):
    weights = random_weights(120, 0.02)
    graph, count = bt.Graph(weights), connected_components(weights)[0]
    values, vectors = graph.spectrum(40, kind)
    assert 3 < count == graph.n_components == np.sum(values == 0)
    true = np.linalg.eigvalsh(laplacian(weights, normed=kind != "unnormalized"))
    assert_allclose(values, true[:40], atol=1e-10)
    assert_allclose(graph.laplacian(kind) @ vectors, vectors * values, atol=1e-9)
    mass = np.where((graph.degrees > 0) & (kind == "random_walk"), graph.degrees, 1)
    assert_allclose(vectors.T * mass @ vectors, np.eye(40), atol=1e-9)
    assert_array_equal(graph.spectrum(2, kind)[0], [0, 0])


def test_the_three_laplacians_follow_their_formulas_with_loops():
    weights = random_weights(30, 0.5) + np.eye(30)
    graph, degrees = bt.Graph(weights), weights.sum(axis=1)
    plain = np.diag(degrees) - weights
    assert_allclose(graph.degrees, degrees)
    assert_allclose(graph.laplacian().toarray(), plain)
    assert_allclose(graph.laplacian("random_walk").toarray(), plain / degrees[:, None])
    assert_allclose(
        graph.laplacian("symmetric").toarray(), plain / np.outer(degrees, degrees) ** 0.5
    )


def test_dirichlet_energy_is_half_the_weighted_squared_differences():
    weights, f = random_weights(40, 0.3), np.random.default_rng(1).normal(size=(40, 2))
    graph = bt.Graph(weights)
    expected = np.einsum("ij,ijc->c", weights, (f[:, None] - f) ** 2) / 2
    assert_allclose(graph.dirichlet_energy(f), expected)
    assert graph.dirichlet_energy(f[:, 0] + 1e8) == pytest.approx(
        f[:, 0] @ graph.laplacian() @ f[:, 0]
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("t", [0, 0.01, 3, 500])
def test_diffusion_is_the_matrix_exponential(kind, t):
    graph, f = bt.Graph(random_weights(50, 0.08)), np.random.default_rng(1).normal(size=(50, 3))
    expected = scipy.linalg.expm(-t * graph.laplacian(kind).toarray()) @ f
    assert_allclose(graph.diffuse(f, t, kind), expected, atol=1e-10)
    assert_allclose(graph.diffuse(f[:, 0], t, kind), expected[:, 0], atol=1e-10)


def test_the_fiedler_vector_of_a_path_is_half_a_cosine():
    path = np.eye(50, k=1) + np.eye(50, k=-1)
    expected = np.cos(np.pi * (np.arange(50) + 0.5) / 50) / 5
    assert abs(bt.Graph(path).fiedler_vector() @ expected) == pytest.approx(1)


def test_the_fiedler_vector_of_two_pieces_parts_them():
    vector = bt.Graph(scipy.linalg.block_diag(cycle(5), cycle(3))).fiedler_vector()
    assert_array_equal(np.sign(vector), [-1] * 5 + [1] * 3)
    assert vector.sum() == pytest.approx(0)


def test_a_stored_zero_weight_is_no_edge_and_the_input_is_kept():
    given = sp.csr_array(([0.0, 0.0], ([0, 1], [1, 0])), shape=(2, 2))
    assert bt.Graph(given).n_components == 2
    assert given.nnz == 2


def test_bad_weights_are_named():
    weights = cycle(6)
    weights[2, 3] = weights[3, 2] = -0.5
    with pytest.raises(ValueError, match=r"row 2, column 3 is -0\.5"):
        bt.Graph(sp.csr_array(weights))
    with pytest.raises(ValueError, match="square"):
        bt.Graph(np.ones((2, 3)))
    with pytest.raises(ValueError, match="only 6 eigenvalues"):
        bt.Graph(cycle(6)).spectrum(7)
    with pytest.raises(ValueError, match="each of the 6 nodes"):
        bt.Graph(cycle(6)).diffuse(np.ones(5), 1)
    with pytest.raises(ValueError, match="steps"):
        bt.Graph(cycle(6)).diffuse(np.ones(6), 1e15)


def test_one_way_edges_are_averaged_with_a_warning():
    with pytest.warns(bt.BeltramiWarning, match="not symmetric"):
        graph = bt.Graph([[0, 2], [0, 0]])
    assert_array_equal(graph.adjacency.toarray(), [[0, 1], [1, 0]])
