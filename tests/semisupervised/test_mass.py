"""Copies and weights count as they would in the graph between all the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import beltrami as bt
from beltrami.graph.build import on_rows
from beltrami.graph.weights import neighbor_graph
from beltrami.semisupervised.penalties import energies, penalty_factors, penalty_graph
from beltrami.semisupervised.propagator import SHARPNESS

LEARNERS = (
    bt.LabelPropagation,
    bt.LabelSpreading,
    bt.PoissonLearning,
    bt.LapRLSClassifier,
    bt.LapSVM,
)


def with_copies():
    rng = np.random.default_rng(0)
    inverse = np.arange(60).repeat(rng.integers(1, 5, 60))
    return rng.normal(size=(60, 2))[inverse], np.where(inverse < 9, inverse % 3, -1)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [(bt.LabelPropagation, {}), (bt.LabelSpreading, {"alpha": 0.9}), (bt.PoissonLearning, {})],
)
def test_labels_spread_as_on_the_graph_of_all_rows(method, arguments):
    X, y = with_copies()
    model = method(robust=False, **arguments).fit(X, y)
    whole = method(robust=False, **arguments).fit(bt.Graph(model.affinity_matrix_), y)
    assert_allclose(model.label_distributions_, whole.label_distributions_, atol=1e-4)


@pytest.mark.parametrize("kind", ["unnormalized", "symmetric", "random_walk"])
def test_the_penalty_is_that_of_the_graph_of_all_rows(kind):
    cloud = bt.find_neighbors(with_copies()[0], 5).cloud
    f = np.random.default_rng(1).normal(size=(60, 1))
    factors = penalty_factors(cloud, penalty_graph(cloud, "laplacian", 5), "laplacian", 5, kind)
    whole = bt.Graph(
        on_rows(neighbor_graph(cloud, 5, sharpness=SHARPNESS).adjacency, cloud.inverse)
    )
    L, degrees = whole.laplacian(kind).toarray(), whole.degrees
    M = {
        "unnormalized": L @ L / degrees.mean() ** 2,
        "symmetric": L @ L,
        "random_walk": np.diag(degrees / degrees.mean()) @ L @ L,
    }[kind]
    assert_allclose(energies(f, *factors, 2), f[cloud.inverse].T @ M @ f[cloud.inverse])


@pytest.mark.parametrize("method", LEARNERS)
def test_the_boundary_in_whole_numbers_lies_in_the_valley(method):
    truth = np.arange(2000) % 2
    X = (np.random.default_rng(0).normal(size=(2000, 2)) + np.outer(truth, [6, 0])).round()
    y = np.full(2000, -1)
    y[(X[:, 0] == -1).argmax()], y[(X[:, 0] == 5).argmax()] = 0, 1
    assert np.mean(method().fit(X, y).transduction_ == truth) > 0.98


@pytest.mark.parametrize("method", LEARNERS)
def test_a_label_of_weight_zero_is_no_class(method):
    X, y = with_copies()
    model = method().fit(X, y, sample_weight=y != 2)
    assert list(model.classes_) == [0, 1]
    assert len(model.transduction_) == len(X)


def test_suggested_rows_lie_where_the_copies_are():
    line = np.arange(100.0)
    X = np.r_[line, line[:30].repeat(50)][:, None]
    assert (X[bt.suggest_labels(X, 4)] < 30).sum() >= 3
