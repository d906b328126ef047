from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.datasets import make_blobs, make_moons
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

import beltrami as bt
from beltrami.semisupervised.forest import Forest
from beltrami.semisupervised.spline import fit_spline, spline_scores
from beltrami.semisupervised.weighted_ranks import WeightedRanks
from tests.semisupervised.labels import accuracy, few, only


def one_useful_column(n, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 20))
    return X, (X[:, 0] > 0).astype(int)


def test_where_classes_are_no_clusters_it_is_as_good_as_a_forest():
    (X, y), (new, truth) = one_useful_column(600), one_useful_column(600, seed=1)
    shown, model = few(y, 30), bt.FewLabelClassifier()
    known = ~np.isnan(shown)
    forest = RandomForestClassifier(random_state=0).fit(X[known], y[known]).score(new, truth)
    assert accuracy(model, X, y, shown) > forest - 0.04
    assert model.score(new, truth) > forest - 0.04
    assert accuracy(bt.LabelPropagation(), X, y, shown) < forest - 0.15
    assert sum(model.weights_.values()) == pytest.approx(1)


@pytest.mark.parametrize("each", [1, 2, 5])
def test_where_classes_are_clusters_it_is_as_good_as_the_graph(digits, each):
    for X, y in digits, make_moons(400, noise=0.05, random_state=0):
        ours, graph = (
            np.mean([accuracy(method(), X, y, few(y, each, seed)) for seed in range(2)])
            for method in (bt.FewLabelClassifier, bt.LabelPropagation)
        )
        assert ours >= graph - 0.005


def test_confidence_is_the_chance_of_being_right():
    X, y = make_blobs(3000, centers=2 * np.eye(3, 6), random_state=0)
    model = bt.FewLabelClassifier().fit(X, only(y, np.arange(400)))
    right, confidence = (model.transduction_ == y)[400:], model.confidence_[400:]
    assert model.calibrated_
    for third in np.array_split(np.argsort(confidence), 3):
        assert confidence[third].mean() == pytest.approx(right[third].mean(), abs=0.07)
    assert not bt.FewLabelClassifier().fit(X, few(y, 3)).calibrated_


def test_a_piece_with_no_label_is_answered_at_low_confidence():
    X, y = make_blobs([60, 60, 40], centers=[[0, 0], [100, 0], [150, 0]], random_state=0)
    with pytest.warns(bt.BeltramiWarning, match="40 of 160 rows .* supervised"):
        model = bt.FewLabelClassifier().fit(X, np.where(y == 2, np.nan, few(y, 4)))
    assert_array_equal(model.transduction_, np.minimum(y, 1))
    assert model.confidence_[y == 2].max() < 0.1 < model.confidence_[y < 2].min()


def test_a_graph_alone_gives_the_classes_of_propagation():
    X, y = make_blobs(200, centers=3, cluster_std=2, random_state=0)
    graph, shown = bt.build_graph(X), few(y, 4)
    ours = bt.FewLabelClassifier().fit(graph, shown)
    assert_array_equal(ours.transduction_, bt.LabelPropagation().fit(graph, shown).transduction_)


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "jaccard"])
def test_wide_sparse_rows_are_learned_and_saved(metric, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(240) % 2
    topic = rng.random((240, 40)) < np.where(np.arange(40) % 2 == y[:, None], 0.5, 0.1)
    X = sp.hstack([sp.random_array((240, 5000), density=0.002, rng=0), topic], format="csr")
    bt.save(bt.FewLabelClassifier(metric=metric).fit(X[:200], few(y[:200], 8)), tmp_path / "m")
    assert bt.load(tmp_path / "m").score(X[200:], y[200:]) >= 0.95


def test_the_spline_solves_the_bordered_system_of_its_kernel():
    X, y = one_useful_column(50)
    weights, lengths = np.arange(30) % 3 + 1.0, cdist(X, X[:30])
    targets, kernel = np.eye(2)[y[:30]], -lengths / np.sqrt(np.mean(lengths[:30] ** 2))
    system = np.block([[kernel[:30] + np.diag(0.05 / weights), np.ones((30, 1))], [np.ones(30), 0]])
    solution = np.linalg.solve(system, np.vstack([targets, [0, 0]]))
    spline = fit_spline(lengths[:30], weights[:, None] * targets)
    assert_allclose(
        spline_scores(spline, lengths), kernel @ solution[:-1] + solution[-1], atol=1e-8
    )


def test_ranks_are_weighted_by_their_variance_between_the_classes():
    X, y = one_useful_column(128)
    X = X.round(1)  # With ties.
    fit = WeightedRanks.fitted(X[:20], np.eye(2)[y[:20]], np.arange(20), X)
    ranks = rankdata(X, axis=0)[:20]
    expected = np.corrcoef(y[:20], ranks.T)[0, 1:] ** 2
    assert_allclose(fit.weights, expected, atol=1e-12)
    assert_allclose(fit.places, (2 * ranks - 1) * expected, atol=1e-9)


def test_five_labels_a_class_find_a_skewed_column_among_noise():
    def errors(seed):
        X, y = one_useful_column(400, seed)
        X, shown = np.exp(2 * X), few(y, 5, seed)
        known = ~np.isnan(shown)
        forest = ExtraTreesClassifier(30, random_state=0).fit(X[known], y[known])
        return 1 - accuracy(bt.FewLabelClassifier(), X, y, shown), 1 - forest.score(X, y)

    ours, theirs = np.mean([errors(seed) for seed in range(4)], axis=0)
    assert ours < 0.7 * theirs


def test_the_forest_votes_like_scikit_learns():
    (X, y), new = one_useful_column(11), one_useful_column(300, seed=1)[0]
    forest = Forest.grown(X, np.eye(2)[y], 0)
    assert_array_equal(forest(X), np.eye(2)[y])
    peer = ExtraTreesClassifier(random_state=0).fit(X, y).predict_proba(new)
    assert np.abs(forest(new) - peer).mean() < 0.06


@pytest.mark.parametrize("node", [(0, -1), (0, 10**6), (20, 1), (2, 0)])
def test_a_forest_with_a_node_that_leads_nowhere_is_refused(node):
    X, y = one_useful_column(20)
    forest = Forest.grown(X, np.eye(2)[y], 0)
    with pytest.raises(ValueError, match="points outside"):
        replace(forest, nodes=np.vstack([node, forest.nodes[1:]]))
