import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import beltrami as bt
from beltrami.graph.symmetric import symmetrize

X = np.random.default_rng(0).normal(size=(120, 4))
D = cdist(X, X)
RANKS = D.argsort(axis=1).argsort(axis=1)
LISTED = (RANKS > 0) & (RANKS <= 10)
SORTED = np.sort(D, axis=1)


def dense(**arguments):
    return bt.build_graph(X, **arguments).adjacency.toarray()


@pytest.mark.parametrize("mutual", [False, True])
def test_weights_follow_their_formulas(mutual):
    joined = LISTED & LISTED.T if mutual else LISTED | LISTED.T
    expected = {
        "binary": 1.0,
        "heat": np.exp(-(D**2) / np.median(SORTED[:, 10]) ** 2),
        "self_tuning": np.exp(-(D**2) / np.outer(SORTED[:, 7], SORTED[:, 7])),
    }
    for weights, values in expected.items():
        assert_allclose(dense(n_neighbors=10, weights=weights, mutual=mutual), joined * values)
    assert_allclose(
        dense(n_neighbors=10, sigma=0.7, mutual=mutual), joined * np.exp(-(D**2) / 0.49)
    )


def test_adaptive_weights_average_both_ends():
    one_way = LISTED * np.exp(-2 * (D / SORTED[:, [10]]) ** 2)
    assert_allclose(dense(n_neighbors=10, weights="adaptive"), (one_way + one_way.T) / 2)


def test_a_radius_joins_all_close_pairs():
    joined = (D <= 1.2) & (D > 0)
    assert_array_equal(dense(radius=1.2, weights="binary"), joined)
    assert_allclose(dense(radius=1.2, sigma=2), joined * np.exp(-(D**2) / 4))


@pytest.mark.parametrize(
    ("rows", "arguments"),
    [
        (X, {"n_neighbors": 10}),
        (X, {"n_neighbors": 1}),
        (X, {"radius": 1.0}),
        (np.vstack([X, X[:5], X[:1], [1e3, 0, 0, 0]]), {"n_neighbors": 10}),
        (np.random.default_rng(0).normal(size=(500, 200)), {"n_neighbors": 5}),
    ],
)
def test_doubly_stochastic_rows_and_columns_sum_to_one(rows, arguments):
    weights = bt.build_graph(rows, weights="doubly_stochastic", **arguments).adjacency
    assert_allclose([weights.sum(axis=0), weights.sum(axis=1)], 1, atol=1e-9)
    assert abs(weights - weights.T).max() < 1e-15


def test_copies_get_the_same_edges_and_use_up_no_neighbourhood():
    weights = bt.build_graph(np.vstack([X, X[[3] * 20]]), 10).adjacency.toarray()
    assert_allclose(weights[:120, :120], dense(n_neighbors=10))
    assert_array_equal(np.delete(weights[125, :120], 3), np.delete(weights[3, :120], 3))
    assert weights[125, 3] == weights[125, 126] == 1
    assert not weights.diagonal().any()


def test_a_search_gives_its_own_number_of_neighbours():
    assert_array_equal(
        bt.build_graph(bt.find_neighbors(X, 10)).adjacency.toarray(), dense(n_neighbors=10)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_neighbors": 3, "radius": 1}, "not both"),
        ({"weights": "gauss"}, "weights must be one of"),
        ({"weights": "binary", "sigma": 1}, "does not use sigma"),
        ({"sigma": 0}, "sigma must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        bt.build_graph(X, **arguments)


def test_symmetrize_agrees_with_dense_arithmetic():
    indices = D.argsort(axis=1)[:, 1:9]
    weights = np.maximum(np.random.default_rng(0).uniform(-0.2, 1, indices.shape), 0)
    W = np.zeros(D.shape)
    np.put_along_axis(W, indices, weights, axis=1)
    result = symmetrize(indices, weights, 0.5, -0.25, 2)
    assert_allclose(result.toarray(), 0.5 * (W + W.T) - 0.25 * W * W.T + 2 * np.maximum(W, W.T))
    assert result.data.all()
