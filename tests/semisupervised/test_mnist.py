"""All 70,000 digits, on one search."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from tests.data import shared_arrays
from tests.semisupervised.labels import accuracy, few, only


@pytest.fixture(scope="module")
def mnist():
    data = shared_arrays("mnist")
    return bt.find_neighbors(data["X"], 10), data["y"].astype(int)


def test_poisson_learning_from_one_random_label_a_class(mnist):
    X, y = mnist
    assert np.mean([accuracy(bt.PoissonLearning(), X, y, few(y, 1, s)) for s in range(10)]) >= 0.8


def test_fifty_suggested_labels_and_the_most_confident_rows(mnist):
    X, y = mnist
    model = bt.PoissonLearning()
    assert accuracy(model, X, y, only(y, bt.suggest_labels(X, 50))) >= 0.92
    surest = np.argsort(-model.confidence_)[:56_000]
    assert np.mean(model.transduction_[surest] == y[surest]) >= 0.97


def test_the_top_suspects_are_flips(mnist):
    X, y = mnist
    rng = np.random.default_rng(0)
    flipped = rng.random(len(y)) < 0.05
    scores = bt.suspect_labels(X, np.where(flipped, (y + rng.integers(1, 10, len(y))) % 10, y))
    assert flipped[np.argsort(-scores)[: flipped.sum()]].mean() >= 0.85


def test_the_digits_are_seen_as_clusters(mnist):
    X, y = mnist
    model = bt.SpectralClustering().fit(X)
    assert model.verdict_ != "none"
    assert adjusted_rand_score(y, model.labels_) >= 0.4


def test_ten_clusters_are_mostly_the_digits(mnist):
    X, y = mnist
    model = bt.SpectralClustering(10).fit(X)
    assert model.verdict_ in ("clear", "weak")
    assert adjusted_rand_score(y, model.labels_) >= 0.6


def test_a_count_that_must_cut_through_some_digits_is_weak(mnist):
    assert bt.SpectralClustering(14).fit(mnist[0]).verdict_ == "weak"
