import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import roc_auc_score

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob, red_wine, standardized


@pytest.mark.parametrize(
    "table",
    [
        lambda: blob(1000, 30),
        lambda: swiss_roll(1000)[0],
        lambda: load_wine().data,
        lambda: standardized(red_wine()),
        red_wine,
        lambda: (digits := load_digits().data)[:, digits.std(axis=0) > 0],
    ],
)
def test_a_cell_moved_eight_deviations_is_found_and_blamed(table):
    X, rng = np.array(table()), np.random.default_rng(0)
    count = max(10, len(X) // 50)
    rows, columns = rng.choice(len(X), count, replace=False), rng.integers(X.shape[1], size=count)
    signs = rng.choice([-1, 1], count)
    X[rows, columns] += 8 * signs * X.std(axis=0)[columns]
    result = bt.outliers(X)
    assert roc_auc_score(np.isin(np.arange(len(X)), rows), result.score) >= 0.95
    assert np.mean((result.column[rows] == columns) & (result.deviation[rows] * signs > 0)) >= 0.9


def test_the_deviation_is_the_gap_to_the_neighbours_mean():
    X = blob(200, 4) * [1, 2, 3, 4]
    gaps = (X - X[cdist(X, X).argsort(axis=1)[:, 1:16]].mean(axis=1)) / X.std(axis=0)
    result = bt.outliers(X)
    np.testing.assert_array_equal(result.column, np.abs(gaps).argmax(axis=1))
    np.testing.assert_allclose(result.deviation, gaps[np.arange(200), result.column])


def test_a_row_off_the_manifold_is_odd_though_no_cell_is():
    x = np.linspace(0, 1, 300)
    X = np.vstack([np.column_stack([x, x]), [[0.3, 0.6]] * 4])
    np.testing.assert_array_equal(bt.outliers(X).odd, np.arange(300, 304))


@pytest.mark.parametrize("d", [2, 5, 50])
def test_few_rows_of_a_gaussian_cloud_are_odd(d):
    result = bt.outliers(blob(2000, d))
    assert len(result.odd) < 20
    assert 0.9 < np.median(result.score) < 1.6


def test_a_rare_value_in_a_steady_column_is_no_event():
    X = np.column_stack([blob(2000, 3), np.arange(2000) == 5, np.zeros(2000)])
    # In its own standard deviations it is 45, and five make a row odd.
    assert 0 < bt.outliers(X).deviation[5] < 5


def test_columns_are_named_as_the_caller_knows_them():
    frame = pd.DataFrame(blob(100, 3), columns=["a", "b", "c"])
    frame.loc[9, "b"] = 30
    for rows in frame, bt.find_neighbors(frame):
        assert bt.outliers(rows).column[9] == "b"
    assert "row 9" in repr(bt.outliers(frame))
    distances = bt.outliers(cdist(frame, frame), metric="precomputed")
    assert (distances.odd[0], distances.column[9]) == (9, -1)


def test_wide_sparse_rows():
    X = sp.random_array((200, 50_000), density=0.001, rng=0).tolil()
    X[33, 40_000] = 50
    result = bt.outliers(X.tocsr())
    assert (result.odd.tolist(), result.column[33]) == ([33], 40_000)


def test_a_row_with_many_copies_is_not_odd_and_weights_act_alike():
    X = np.vstack([np.random.default_rng(0).normal(size=(300, 3)), [30, 0, 0]])
    assert 300 in bt.outliers(X.repeat(np.r_[np.ones(300, int), 2], axis=0)).odd
    weights = np.r_[np.arange(300) % 3, 40]
    copied = bt.outliers(X.repeat(weights, axis=0))
    weighted = bt.outliers(X, sample_weight=weights)
    np.testing.assert_allclose(weighted.score.repeat(weights), copied.score)
    assert 300 not in weighted.odd


def test_weightless_rows_are_scored_and_do_not_hide_each_other():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(300, 3)), rng.normal(30, 1, size=(40, 3))])
    assert (bt.outliers(X, sample_weight=np.arange(340) < 300).score[300:] > 3).all()


def share_odd(X):
    return len(bt.outliers(X).odd) / len(X)


@pytest.mark.parametrize("d", [2, 10])
@pytest.mark.parametrize("apart", [0, 100])
def test_a_wide_cluster_is_not_odd_beside_a_tight_one_or_around_it(d, apart):
    assert share_odd(np.vstack([blob(1500, d), apart + 10 * blob(500, d, 1)])) < 0.01


@pytest.mark.parametrize(("d", "apart", "wider"), [(30, 5, 10), (10, 10, 10), (5, 0, 20)])
def test_nor_are_its_rows_whose_neighbours_are_all_in_the_tight_one(d, apart, wider):
    assert share_odd(np.vstack([blob(1200, d), apart + wider * blob(300, d, 1)])) < 0.01


@pytest.mark.parametrize(("n", "apart", "wider"), [(150, 8, 10), (250, 30, 20)])
def test_nor_in_many_columns_or_where_it_reaches_past_the_tight_one(n, apart, wider):
    assert share_odd(np.vstack([blob(1000 - n, 300), apart + wider * blob(n, 300, 1)])) < 0.01


def test_a_code_below_a_skewed_amount_is_wild_though_the_long_tail_goes_as_far():
    X = 300 * np.exp(blob(1000, 3))
    X[:20, 1] = -999
    assert sorted(bt.outliers(X).odd) == list(range(20))


def test_tails_and_rare_flags_are_not_odd():
    rng = np.random.default_rng(0)
    flags = rng.random((800, 600)) < rng.uniform(0.002, 0.02, 600)
    flags = flags[:, flags.any(axis=0)]
    for X in blob(3000, 1), rng.lognormal(size=(3000, 3)), flags / flags.std(axis=0):
        assert share_odd(X) < 0.001


@pytest.mark.parametrize("count", [1, 15, 30, 70, 140])
@pytest.mark.parametrize("scaled", [False, True])
def test_rows_that_share_a_wild_value_are_all_odd(count, scaled):
    X = 50 + 10 * blob(600, 4)
    X[:count, 2] = 9999
    result = bt.outliers(X / X.std(axis=0) if scaled else X)
    assert sorted(result.odd) == list(range(count))
    assert (result.column[:count] == 2).all()
    share = count / 600
    assert result.deviation[:count] == pytest.approx((share * (1 - share)) ** -0.5, rel=0.02)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_a_group_larger_than_a_neighbourhood_cannot_hide_itself(metric):
    along = np.random.default_rng(0).uniform(size=(1500, 1))
    X = np.vstack([[0.25, 0.75] + 0.005 * blob(25, 2), along + 0.01 * blob(1500, 2)])
    result = bt.outliers(cdist(X, X) if metric == "precomputed" else X, metric=metric)
    assert sorted(result.odd) == list(range(25))


def test_a_lone_row_between_two_clusters_is_odd():
    X = blob(1000, 2)
    X[1:, 0] += np.where(np.arange(999) % 2, 20, -20)
    assert bt.outliers(X).odd.tolist() == [0]


def test_rows_are_ranked_though_none_is_odd():
    X = np.random.default_rng(0).uniform(size=(500, 3))
    X[7] = 1.1
    result = bt.outliers(X)
    assert (len(result.odd), result.ranking[0]) == (0, 7)
    assert "row 7" in repr(result)


def test_ink_in_a_border_pixel_is_not_wild():
    rng = np.random.default_rng(0)
    border = rng.integers(1, 4, 1000) * (rng.random(1000) < 0.1)
    border[:5] = 200
    assert share_odd(np.column_stack([rng.integers(256, size=(1000, 20)), border])) == 0
