import numpy as np
import pytest
from scipy import sparse
from scipy.special import entr
from sklearn.datasets import load_digits
from sklearn.manifold._t_sne import _joint_probabilities_nn
from sklearn.neighbors import NearestNeighbors

from beltrami.graph.affinities import (
    conditional_probabilities,
    fuzzy_graph,
    memberships,
)
from beltrami.graph.symmetric import symmetrize


@pytest.fixture(scope="module")
def digits():
    distances, indices = NearestNeighbors(n_neighbors=90).fit(load_digits().data).kneighbors()
    return indices, distances


def as_matrix(indices, values):
    n, k = indices.shape
    return sparse.csr_array((values.ravel(), indices.ravel(), k * np.arange(n + 1)), shape=(n, n))


@pytest.mark.parametrize("perplexity", [4.5, 30, 85])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_each_row_reaches_its_perplexity(digits, perplexity, unit):
    p = conditional_probabilities(digits[1] * unit, perplexity).astype(float)
    np.testing.assert_allclose(p.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(np.exp(entr(p).sum(axis=1)), perplexity, rtol=1e-4)


def test_perplexity_is_reached_when_the_list_runs_into_a_far_group():
    distances = np.concatenate([np.linspace(1, 2, 40), 1e9 + np.arange(50)])[None]
    for perplexity in 30, 60:
        p = conditional_probabilities(distances, perplexity)
        assert np.exp(entr(p).sum()) == pytest.approx(perplexity, rel=1e-4)


def test_joint_probabilities_agree_with_scikit_learn(digits):
    indices, distances = digits
    ours = symmetrize(indices, conditional_probabilities(distances, 30), 0.5 / len(indices))
    theirs = _joint_probabilities_nn(
        sparse.csr_matrix(as_matrix(indices.copy(), distances**2)), 30, 0
    )
    assert abs(ours - theirs).sum() < 1e-4


def test_ties_zeros_and_unknown_neighbours():
    inf = np.inf
    distances = np.array([[0, 0, 0, 0], [3, 3, 3, 9], [2, inf, inf, inf], [inf, inf, inf, inf]])
    expected = np.array([[1, 1, 1, 1], [1, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    np.testing.assert_allclose(memberships(distances), expected, atol=1e-12)
    shares = expected / np.maximum(expected.sum(axis=1, keepdims=True), 1)
    np.testing.assert_allclose(conditional_probabilities(distances, 2), shares, atol=1e-7)


def test_memberships_sum_to_the_log_of_the_neighbourhood(digits):
    weights = memberships(digits[1][:, :31])
    np.testing.assert_allclose(weights.sum(axis=1), 5, rtol=1e-4)
    assert (weights[:, 0] == 1).all()


def test_fuzzy_graph_agrees_with_umap_learn():
    peer = pytest.importorskip("umap.umap_")
    X = load_digits().data[:400]
    distances, indices = NearestNeighbors(n_neighbors=14).fit(X).kneighbors()
    distances[::7, 0] = 0
    with_self = np.column_stack([np.arange(400), indices]), np.pad(distances, ((0, 0), (1, 0)))
    for connectivity, union_share in (1.0, 1.0), (2.5, 0.3), (0.5, 0.0):
        theirs = peer.fuzzy_simplicial_set(
            X,
            15,
            None,
            "euclidean",
            knn_indices=with_self[0],
            knn_dists=with_self[1],
            local_connectivity=connectivity,
            set_op_mix_ratio=union_share,
        )[0]
        ours = fuzzy_graph(indices, distances, connectivity, union_share)
        assert abs(ours - sparse.csr_array(theirs)).max() < 1e-3
