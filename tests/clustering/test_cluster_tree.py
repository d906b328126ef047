from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import beltrami as bt
from tests.data import shared_file

GRID = np.array([[i, j] for i in range(8) for j in range(7)])
SHAPES = {
    "moons": make_moons(600, noise=0.07, random_state=0),
    "circles": make_circles(600, noise=0.05, factor=0.5, random_state=0),
    "unequal": make_blobs([1000, 60], centers=[[0, 0], [6, 0]], random_state=0),
    "touching": make_blobs(2400, centers=5.5 * GRID[:12], random_state=0),
    "wide": make_blobs(600, centers=4.5 * np.eye(30)[:5], random_state=0),
}


def refines(fine, coarse):
    return len(set(zip(fine, coarse, strict=True))) == len(set(fine))


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_clusters_of_each_shape_are_found_and_new_rows_join_them(shape, given):
    X, y = SHAPES[shape]
    tree = bt.ClusterTree(y.max() + 1 if given else "auto").fit(X[50:])
    assert tree.n_clusters_ == y.max() + 1
    assert ari(y, np.r_[tree.predict(X[:50]), tree.labels_]) > 0.95


@pytest.mark.parametrize("n_clusters", ["auto", 7])
def test_cuts_have_their_counts_and_are_nested(n_clusters):
    tree = bt.ClusterTree(n_clusters).fit(load_digits().data[:600])
    counts = [*range(1, 20), 50, 200, 201, 600]
    cuts = [tree.cut(count) for count in counts]
    assert [len(set(cut)) for cut in cuts] == counts
    assert all(refines(fine, coarse) for coarse, fine in pairwise(cuts))
    assert all(refines(fine, coarse) for coarse, fine in pairwise(tree.levels_))
    assert any(np.array_equal(level, tree.labels_) for level in tree.levels_)
    assert all((np.diff(np.bincount(cut)) <= 0).all() for cut in cuts)
    with pytest.raises(ValueError, match="needs as many different rows"):
        tree.cut(601)


@pytest.mark.parametrize("background", [False, True])
def test_rows_without_weight_are_nested_too(background):
    X, weights = SHAPES["wide"][0], np.arange(600) % 2
    tree = bt.ClusterTree(12, background=background).fit(X, sample_weight=weights)
    assert_array_equal(tree.labels_[::2], tree.predict(X[::2]))
    assert all(refines(fine, coarse) for coarse, fine in pairwise(tree.levels_))


def test_groups_of_groups_are_a_coarser_level():
    X, y = make_blobs(
        900, centers=(100 * GRID[:3, None] + 12 * GRID[:3]).reshape(9, 2), random_state=0
    )
    tree = bt.ClusterTree().fit(X)
    assert ari(y, tree.labels_) == ari(y // 3, tree.cut(3)) == 1


@pytest.mark.parametrize("columns", [2, 20])
def test_no_cluster_is_spent_on_a_crumb(columns):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(3000, columns)), 40 + rng.normal(size=(8, columns))])
    for labels in bt.ClusterTree(4).fit_predict(X), bt.ClusterTree().fit(X).cut(4):
        assert np.bincount(labels).min() > 100


def test_background_is_left_out_and_new_rows_can_be_background():
    X, y = make_blobs(900, centers=20 * GRID[[0, 1, 7]], random_state=0)
    noise = np.random.default_rng(0).uniform(-15, 35, (150, 2))
    noise = noise[np.linalg.norm(noise[:, None] - 20 * GRID[[0, 1, 7]], axis=2).min(axis=1) > 5]
    tree = bt.ClusterTree(background=True).fit(np.vstack([X, noise]))
    kept = tree.labels_[:900] >= 0
    assert kept.mean() > 0.9
    assert ari(y[kept], tree.labels_[:900][kept]) == 1
    assert np.mean(tree.labels_[900:] == -1) > 0.95
    assert_array_equal(tree.probabilities_ == 0, tree.labels_ == -1)
    assert_array_equal(tree.cut(6) == -1, tree.labels_ == -1)
    assert_array_equal(tree.predict(np.vstack([X, noise])), tree.labels_)
    assert (tree.predict([[10, 10], [0, 0]]) == -1).tolist() == [True, False]


@pytest.mark.parametrize("count", ["auto", 4])
@pytest.mark.parametrize(("columns", "rows"), [(5, 100), (5, 500), (20, 100), (20, 500)])
def test_even_noise_around_the_clusters_is_background(columns, rows, count):
    rng, y = np.random.default_rng(0), np.arange(1000) % 4
    X = rng.normal(0, 10, (4, columns))[y] + rng.normal(size=(1000, columns))
    X = np.vstack([X, rng.uniform(X.min(axis=0), X.max(axis=0), (rows, columns))])
    tree = bt.ClusterTree(count, background=True).fit(X)
    assert (tree.n_clusters_, tree.verdict_) == (4, "clear")
    assert ari(y, tree.labels_[:1000]) > 0.95
    assert np.mean(tree.labels_[1000:] == -1) > 0.9
    counts = [2, 4, 9, 100, 400]
    cuts = [tree.cut(count)[tree.labels_ >= 0] for count in counts]
    assert [len(set(cut)) for cut in cuts] == counts
    assert all(refines(fine, coarse) for coarse, fine in pairwise(cuts))


@pytest.mark.parametrize("columns", [2, 5, 20])
def test_a_wide_cluster_beside_tight_ones_is_no_background(columns):
    centres = np.zeros((4, columns))
    centres[:, :2] = 30 * GRID[[0, 1, 7, 8]]
    X, y = make_blobs(1000, centers=centres, cluster_std=[1, 1, 1, 4], random_state=0)
    assert ari(y, bt.ClusterTree(background=True).fit_predict(X)) > 0.9


def test_a_sparse_ring_around_a_tight_cluster_is_no_background():
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 2 * np.pi, 500)
    X = rng.normal(0, 0.1, (1000, 2))
    X[500:] = rng.uniform(8, 12, (500, 1)) * np.column_stack([np.cos(turn), np.sin(turn)])
    assert ari(np.arange(1000) // 500, bt.ClusterTree(background=True).fit_predict(X)) > 0.9


def test_probabilities_fall_from_a_clusters_middle_to_its_edge():
    X, y = make_blobs(1000, centers=[[0, 0], [8, 0]], random_state=0)
    firmness = bt.ClusterTree().fit(X).probabilities_
    radius = np.hypot(X[:, 0] - 8 * y, X[:, 1])
    assert 0 <= firmness.min() <= firmness.max() <= 1
    assert firmness[radius < 0.7].mean() > 0.95
    assert firmness[radius > 2.5].mean() < 0.3


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "jaccard"])
def test_sparse_rows_under_other_metrics(metric):
    rng, topic = np.random.default_rng(0), np.arange(240) % 3
    chances = np.where(np.arange(3000) // 100 == topic[:, None], 0.3, 0.002)
    X = sp.csr_array(1.0 * (rng.random((240, 3000)) < chances))
    assert ari(topic, bt.ClusterTree(metric=metric).fit_predict(X)) == 1


def test_topics_of_news():
    news = pd.read_parquet(shared_file("news.parquet"))
    assert ari(news["label"], bt.ClusterTree(4).fit_predict(np.stack(news["vector"]))) >= 0.6


@pytest.mark.parametrize("options", [{}, {"min_df": 2}, {"min_df": 3, "sublinear_tf": True}])
def test_topics_of_news_by_its_words(options):
    news = pd.read_parquet(shared_file("news.parquet"))
    words = TfidfVectorizer(stop_words="english", **options).fit_transform(news["text"])
    neighbors = bt.find_neighbors(words, metric="cosine")
    labels = bt.ClusterTree(4).fit_predict(neighbors)
    assert ari(news["label"], labels) >= 0.4
    assert np.bincount(labels).min() > 100
    assert np.bincount(bt.SpectralClustering(4).fit_predict(neighbors)).min() > 100


def test_topics_of_half_the_news_by_its_words():
    news = pd.read_parquet(shared_file("news.parquet"))[:2000]
    words = TfidfVectorizer(stop_words="english").fit_transform(news["text"])
    assert ari(news["label"], bt.ClusterTree(4, metric="cosine").fit_predict(words)) >= 0.4


def test_an_office_is_occupied_or_not():
    table = pd.read_csv(shared_file("occupancy.txt"))
    labels = bt.ClusterTree(2).fit_predict(scale(table.iloc[:, 1:6]))
    assert ari(table["Occupancy"], labels) >= 0.7


def test_handwritten_digits_are_counted():
    with np.load(shared_file("mnist.npz")) as mnist:
        assert ari(mnist["y"], bt.ClusterTree().fit_predict(mnist["X"])) >= 0.87


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 51}, "as many different rows"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"background": "yes"}, "True or False"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        bt.ClusterTree(**arguments).fit(SHAPES["moons"][0][:50])
