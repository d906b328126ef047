import numpy as np
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score as ari

import beltrami as bt


def test_long_gaussians_are_followed_through_their_crossings():
    rng, line = np.random.default_rng(0), np.arange(900) % 3
    along = np.column_stack([np.cos(line), np.sin(line)]) * rng.normal(size=(900, 1))
    X = along + 0.5 * np.eye(3, 2)[line] + rng.normal(0, 0.02, (900, 2))
    assert ari(line, bt.ClusterTree(3).fit_predict(X)) > 0.85  # The best rule errs in 3%.


def test_a_dense_cluster_is_told_from_the_sparse_one_around_it():
    y = np.arange(600) % 2
    X = np.random.default_rng(0).normal(size=(600, 2)) * np.where(y, 0.05, 1)[:, None]
    assert ari(y, bt.ClusterTree(2).fit_predict(X)) > 0.9  # The best rule errs in 1% of the rows.


def test_curves_are_not_given_up_for_gaussians_that_fit_better():
    X, y = make_moons(300, noise=0.1, random_state=0)
    assert ari(y, bt.ClusterTree(2).fit_predict(X)) > 0.95


def test_the_count_that_was_found_gives_the_clusters_that_were_found():
    X = np.random.default_rng(0).normal(size=(600, 8)) + 1.2 * (np.arange(600) % 2)[:, None]
    assert bt.ClusterTree().fit_predict(X).tolist() == bt.ClusterTree(2).fit_predict(X).tolist()
