"""Ordinary inputs that are easy to get wrong, for every estimator."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.base import is_regressor
from sklearn.metrics import adjusted_rand_score

from tests.base.estimators import (
    each,
    fit,
    fitted,
    is_euclidean,
    is_local,
    is_local_map,
    is_map,
    on_roll,
    roll,
    score,
    takes_distances,
)

# An outlier or a piece may have no label, and is then rightly warned of.
may_warn = pytest.mark.filterwarnings("ignore:.*label.*:beltrami.BeltramiWarning")


@each()
def test_identical_rows_are_refused_as_such(estimator):
    with pytest.raises(ValueError, match="All rows are equal"):
        fit(estimator, np.ones((100, 3)), np.arange(100.0))


@each()
def test_copies_share_one_result_and_do_no_harm(estimator):
    X, arc = roll()
    rows = np.r_[np.arange(1000), np.full(40, 5)]
    model = fit(estimator, X[rows], arc[rows])
    assert (fitted(model)[1000:] == fitted(model)[5]).all()
    assert not is_local(estimator) or score(model) > score(on_roll(estimator)) - 0.08


@each(is_local_map)
def test_copies_do_not_use_up_a_neighbourhood(estimator):
    X, arc = roll()
    rows = np.r_[np.arange(1000), np.arange(1000), np.full(40, 5)]
    assert score(fit(estimator, X[rows], arc[rows])) > score(on_roll(estimator)) - 0.01


@may_warn
@each()
def test_one_far_row_leaves_the_rest_in_shape(estimator):
    X, arc = roll()
    model = fit(estimator, np.vstack([X, [1000, 1000, 1000]]), np.append(arc, arc[0]))
    result = fitted(model)
    assert np.isfinite(result).all()
    if is_local(estimator):
        assert score(model) > score(on_roll(estimator)) - 0.03
    if is_local_map(estimator):
        assert (np.ptp(result[:1000], axis=0) > 0.2 * np.ptp(result, axis=0)).all()


@each(is_euclidean)
@pytest.mark.parametrize(("factor", "shift"), [(1, 1e8), (1e20, 0), (1e-20, 0)])
def test_units_and_origin_do_not_matter(estimator, factor, shift):
    X, arc = roll()
    model = fit(estimator, X * factor + shift, arc)
    assert score(model) == pytest.approx(score(on_roll(estimator)), abs=0.02)


@may_warn
@each(is_euclidean)
def test_distant_blobs_stay_apart_and_keep_their_spread(estimator):
    blob = np.repeat(np.arange(3), 150)
    X = np.random.default_rng(0).normal(size=(450, 4)) + 1000 * np.eye(4)[blob]
    model = fit(estimator, X, blob.astype(float))
    result = fitted(model)
    assert np.isfinite(result).all()
    if is_regressor(model):
        assert np.abs(result[:, 0] - blob).max() < 0.2
    elif not is_map(model):
        assert adjusted_rand_score(blob, result[:, 0]) == 1
    elif is_local(model):
        assert adjusted_rand_score(blob, model.component_labels_) == 1
        groups = [result[blob == i] for i in range(3)]
        for group in groups:
            assert group.std(axis=0).min() > 0.01 * np.ptp(result, axis=0).max()
        for one, other in itertools.combinations(groups, 2):
            assert cdist(one, other).min() > np.quantile(pdist(one), 0.02)


@each()
@pytest.mark.parametrize("n", [3, 8])
def test_a_handful_of_rows_works_with_the_neighbours_there_are(estimator, n):
    X, arc = roll()
    result = fitted(fit(estimator, X[:n], arc[:n]))
    assert len(result) == n
    assert np.isfinite(result).all()
    assert result.std() > 0


@each()
def test_one_row_is_refused(estimator):
    X, arc = roll()
    with pytest.raises(ValueError, match="1 sample"):
        fit(estimator, X[:1], arc[:1])


@each()
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_the_first_bad_cell_is_named(estimator, value):
    X, arc = roll()
    X = X.copy()
    X[[17, 40], [2, 0]] = value
    with pytest.raises(ValueError, match="Row 17, column 2"):
        fit(estimator, X, arc)


@each(takes_distances)
def test_rows_that_a_metric_cannot_measure_are_named(estimator):
    X, arc = roll(60)
    zero_row = X * (np.arange(60) != 9)[:, None]
    for metric in "cosine", "correlation":
        with pytest.raises(ValueError, match="Row 9 "):
            fit(estimator, zero_row, arc, metric=metric)
    with pytest.raises(ValueError, match="radians"):
        fit(estimator, 5 * X[:, :2], arc, metric="haversine")


@each(takes_distances)
def test_bad_distances_are_refused_with_the_reason(estimator):
    X, arc = roll(60)
    D = cdist(X, X)
    for matrix, reason in (-D, "negative"), (D[:, 1:], "square"), (D + np.triu(D), "symmetric"):
        with pytest.raises(ValueError, match=reason):
            fit(estimator, matrix, arc, metric="precomputed")


@each(lambda estimator: is_local_map(estimator) and takes_distances(estimator))
def test_a_sparse_neighbour_matrix_is_accepted_with_or_without_its_diagonal(estimator):
    from sklearn.neighbors import kneighbors_graph

    X, arc = roll()
    bare, full = (
        fit(estimator, matrix, arc, metric="precomputed")
        for matrix in (
            kneighbors_graph(X, 40, mode="distance"),
            kneighbors_graph(X, 41, mode="distance", include_self=True),
        )
    )
    assert_array_equal(fitted(bare), fitted(full))
    assert score(bare) > score(on_roll(estimator)) - 0.05


@each(lambda e: is_map(e) and "metric" in e.get_params())
@pytest.mark.parametrize(
    "metric",
    ["cosine", "manhattan", "jaccard", "haversine", "fisher_rao", lambda a, b: np.abs(a - b).max()],
    ids=lambda metric: metric if isinstance(metric, str) else "callable",
)
def test_every_kind_of_metric_gives_a_map(estimator, metric):
    X = np.random.default_rng(0).uniform(size=(70, 2 if metric == "haversine" else 12))
    X = X > 0.5 if metric == "jaccard" else X
    model = fit(estimator, X[:60], np.arange(60.0), metric=metric)
    assert np.isfinite(model.transform(X[60:])).all()
    assert (fitted(model).std(axis=0) > 0).all()
