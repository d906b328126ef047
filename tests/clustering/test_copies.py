import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import beltrami as bt


@pytest.mark.parametrize(("count", "columns"), [(2, 6), (3, 2), (3, 6), (12, 6)])
def test_many_copies_of_a_few_rows_are_clusters(count, columns):
    X = np.random.default_rng(0).normal(size=(count, columns)).repeat(50, axis=0)
    tree = bt.ClusterTree().fit(X)
    assert (tree.verdict_, ari(np.arange(len(X)) // 50, tree.labels_)) == ("clear", 1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(0, 2, (500, 3)),
        lambda rng: rng.integers(1, 6, (500, 1)),
        lambda rng: np.eye(4)[rng.integers(0, 4, 500)],
        lambda rng: rng.poisson(0.1, (5000, 3)),
        lambda rng: rng.normal(0, 0.4, (5000, 2)).round(),
        lambda rng: np.vstack([rng.normal(size=(1000, 6)), np.zeros((1000, 6))]),
    ],
)
def test_copies_of_codes_or_of_a_row_among_the_others_are_no_clusters(draw):
    assert bt.ClusterTree().fit(draw(np.random.default_rng(0))).n_clusters_ == 1


@pytest.mark.parametrize("columns", [2, 20])
@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(("blobs", "copies"), [(1, 1000), (4, 50_000)])
def test_copies_of_a_far_row_are_a_cluster_and_hide_no_other(blobs, copies, given, columns):
    centres = 20 * np.outer(1 + np.arange(blobs), np.ones(columns))
    X, y = make_blobs(1000, centers=centres, random_state=0)
    X, y = np.vstack([X, np.zeros((copies, columns))]), np.r_[y, np.full(copies, blobs)]
    tree = bt.ClusterTree(blobs + 1 if given else "auto").fit(X)
    assert (tree.verdict_, ari(y, tree.labels_)) == ("clear", 1)
