"""Choosing rows to label, and finding wrong labels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import beltrami as bt
from beltrami.semisupervised.suspect import LOOKS_WRONG
from tests.data import swiss_roll
from tests.semisupervised.labels import accuracy, few, only


def test_suggested_labels_teach_more_than_random_ones(digits):
    X, y = digits
    model = bt.LabelPropagation()
    drawn = [np.random.default_rng(seed).choice(len(y), 30, replace=False) for seed in range(3)]
    by_chance = np.mean([accuracy(model, X, y, only(y, rows)) for rows in drawn])
    assert accuracy(model, X, y, only(y, bt.suggest_labels(X, 30))) > max(0.92, by_chance + 0.03)


def test_each_blob_gets_a_suggestion_largest_first_unless_it_has_a_label():
    X, y = make_blobs([400, 200, 100, 20], centers=50 * np.eye(4), random_state=0)
    assert_array_equal(y[bt.suggest_labels(X, 4)], [0, 1, 2, 3])
    shown = np.where(y % 2, np.nan, few(y, 1))
    for known in shown, shown + 0.5, [None if np.isnan(v) else f"class {v}" for v in shown]:
        assert_array_equal(y[bt.suggest_labels(X, 2, known)], [1, 3])


@pytest.mark.parametrize("n", [1, 7, 39, 40, 500])
def test_suggestions_are_different_unlabelled_rows(n):
    X = np.tile(np.random.default_rng(0).normal(size=(50, 2)), (2, 1))
    rows = bt.suggest_labels(X, n, only(np.arange(100) % 2, np.arange(50, 60)))
    assert len(set(rows % 50)) == len(rows) == min(n, 40)
    assert (rows % 50 >= 10).all()


def test_suggestions_from_a_graph_are_not_spent_on_its_crumbs(cora):
    graph, _ = cora
    assert np.mean(graph.component_labels[bt.suggest_labels(graph, 40)] == 0) > 0.8


@pytest.mark.parametrize("share", [1, 0.3])
def test_flipped_labels_are_the_top_suspects(share, digits):
    X, y = digits
    rng = np.random.default_rng(0)
    known = rng.random(len(y)) < share
    flipped = known & (rng.random(len(y)) < 0.05)
    given = np.where(flipped, (y + rng.integers(1, 10, len(y))) % 10, y)
    scores = bt.suspect_labels(X, only(given, known))
    assert flipped[np.argsort(-scores)[: flipped.sum()]].mean() >= 0.85
    assert flipped[scores > LOOKS_WRONG].mean() >= 0.85
    assert not scores[~known].any()


@pytest.mark.parametrize("each", [1, 3])
def test_few_right_labels_raise_no_alarm(each, digits):
    X, y = digits
    assert bt.suspect_labels(X, few(y, each)).max() <= LOOKS_WRONG


def test_a_copy_that_disagrees_with_the_others_is_suspect():
    X, y = np.r_[np.arange(40.0), 5, 5, 5][:, None], np.r_[np.arange(40) // 20, 0, 0, 1]
    scores = bt.suspect_labels(X, y)
    assert_array_equal(np.flatnonzero(scores > LOOKS_WRONG), [42])
    assert scores[5] == scores[40] == scores[41]


def test_a_wrong_number_is_found():
    X, flat = swiss_roll(800)
    values = flat[:, 0].copy()
    values[[3, 500]] += 60
    assert set(np.argsort(-bt.suspect_labels(X, values))[:2]) == {3, 500}
    assert bt.suspect_labels(X, values.round(), kind="numbers")[[3, 500]].min() > LOOKS_WRONG
    assert not bt.suspect_labels(X, np.full(800, 0.5)).any()
