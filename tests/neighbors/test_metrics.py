import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import wasserstein_distance

from beltrami import find_neighbors
from tests.neighbors import brute

METRICS = [
    "euclidean",
    "cosine",
    "correlation",
    "manhattan",
    "jaccard",
    "hellinger",
    "fisher_rao",
    "wasserstein",
]


def counts(n, width, seed=0, full=0.6):
    rng = np.random.default_rng(seed)
    X = rng.gamma(2, size=(n, width)) * (rng.random((n, width)) < full)
    X[np.arange(n), rng.integers(width, size=n)] += 1
    return X


def places(n, seed=0):
    return np.random.default_rng(seed).uniform([-1.57, -3.14], [1.57, 3.14], (n, 2))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [6, 40])
def test_dense_rows_agree_with_brute_force(metric, width):
    X, new = counts(300, width), counts(40, width, 1)
    nb = find_neighbors(X, 7, metric=metric)
    brute.assert_nearest(nb, brute.to_others(X, metric))
    brute.assert_nearest(nb.query(new), brute.distances(new, X, metric))
    assert nb.recall == 1


@pytest.mark.parametrize("metric", METRICS)
def test_wide_sparse_rows_agree_with_brute_force(metric):
    X, new = (np.repeat(counts(n, 50, n, 0.2), 100, axis=1) for n in (120, 20))
    for rows in X, new:
        rows[:, np.arange(5000) % 100 > 0] = 0
    nb = find_neighbors(sp.csr_matrix(X), 7, metric=metric)
    brute.assert_nearest(nb, brute.to_others(X, metric))
    for form in np.asarray, sp.csc_array:
        brute.assert_nearest(nb.query(form(new)), brute.distances(new, X, metric))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan"])
def test_sparse_rows_may_be_negative(metric):
    X = np.pad((counts(150, 30, full=0.3) - 2).clip(-1.9) % 3 - 1.1, ((0, 0), (0, 5000)))
    X[np.abs(X) < 1e-9] = 0
    brute.assert_nearest(
        find_neighbors(sp.csr_array(X), 5, metric=metric), brute.to_others(X, metric)
    )


@pytest.mark.parametrize("metric", METRICS)
def test_100_000_columns_are_never_made_dense(metric):
    X = sp.random_array((600, 100_000), density=2e-4, rng=0, format="csr")
    find_neighbors(X[:20], 3, metric=metric).query(X[:2])  # Compilation allocates too.
    tracemalloc.start()
    find_neighbors(X, 5, metric=metric).query(X[:300])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 100_000 * 8 / 20


@pytest.mark.parametrize("metric", [*METRICS, "haversine"])
@pytest.mark.parametrize("width", [6, 40])
def test_a_radius_search_finds_all_rows_within_it(metric, width):
    X = places(200) if metric == "haversine" else counts(200, width)
    nb = find_neighbors(X[:150], 3, metric=metric)
    for new, D in (
        (None, brute.to_others(X[:150], metric)),
        (X[150:], brute.distances(X[150:], X[:150], metric)),
    ):
        radius = np.quantile(D, 0.1) + 1e-6
        near = nb.within(radius, new).tocoo()
        assert near.nnz == np.count_nonzero(radius >= D)
        np.testing.assert_allclose(near.data, D[near.row, near.col], atol=1e-7)


def test_haversine_is_the_angle_on_the_globe():
    X = places(400)
    brute.assert_nearest(find_neighbors(X, 6, metric="haversine"), brute.to_others(X, "haversine"))


def test_haversine_tells_apart_places_a_metre_apart():
    X = np.array([0.9, 0.2]) + 1.6e-7 * np.random.default_rng(0).normal(size=(50, 2))
    nb = find_neighbors(X, 3, metric="haversine")
    brute.assert_nearest(nb, brute.to_others(X, "haversine"), atol=1e-12)


def test_wasserstein_is_scipys():
    X, bins = counts(10, 12), np.arange(12)
    nb = find_neighbors(X, 1, metric="wasserstein")
    true = [wasserstein_distance(bins, bins, X[i], X[j]) for i, j in enumerate(nb.indices[:, 0])]
    np.testing.assert_allclose(nb.distances[:, 0], true)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_callable_is_a_metric(form):
    X, new = counts(60, 5), counts(5, 5, 1)
    nb = find_neighbors(form(X), 4, metric=lambda a, b: np.abs(a - b).max())
    brute.assert_nearest(nb, brute.to_others(X, "chebyshev"))
    brute.assert_nearest(nb.query(new), brute.distances(new, X, "chebyshev"))


@pytest.mark.parametrize(
    "metric", ["braycurtis", "canberra", "chebyshev", "hamming", "sqeuclidean"]
)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scipys_other_names_are_metrics(metric, form):
    X, new = counts(200, 12), counts(5, 12, 1)
    nb = find_neighbors(form(X), 4, metric=metric)
    brute.assert_nearest(nb, brute.to_others(X, metric))
    brute.assert_nearest(nb.query(new), brute.distances(new, X, metric))
    np.testing.assert_allclose(
        nb.cloud.pair_distances(np.arange(200), nb.cloud.indices), nb.cloud.distances
    )


@pytest.mark.parametrize("metric", ["dice", "rogerstanimoto", "sokalsneath", "yule"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_binary_metrics_compare_the_columns_that_are_not_zero(metric, form):
    X, new = counts(200, 20), counts(5, 20, 1)
    X[3] = 0
    nb = find_neighbors(form(X), 4, metric=metric)
    brute.assert_nearest(nb, brute.to_others(X, metric))
    brute.assert_nearest(nb.query(form(new)), brute.distances(new, X, metric))


def test_multiples_of_a_row_are_copies_under_cosine():
    X = counts(50, 20)
    assert find_neighbors(np.vstack([X, 4 * X[:5]]), 3, metric="cosine").cloud.n_points == 50


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("width", [20, 5000])
@pytest.mark.parametrize(
    ("metric", "value", "message"),
    [
        ("cosine", 0, "Row 17 is all zero"),
        ("correlation", 3, "Row 17 is constant"),
        ("hellinger", 0, "Row 17 is all zero"),
        ("wasserstein", -1, "row 17, column 0 is -1"),
    ],
)
def test_a_row_that_the_metric_cannot_measure_is_named(form, width, metric, value, message):
    X = counts(30, width)
    nb = find_neighbors(form(X), 3, metric=metric)
    X[17] = value
    with pytest.raises(ValueError, match=message):
        find_neighbors(form(X), 3, metric=metric)
    with pytest.raises(ValueError, match=message):
        nb.query(form(X))


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        (np.degrees(places(20)), "haversine", "Convert degrees to radians"),
        (counts(20, 3), "haversine", "two columns"),
        (counts(20, 3), "chebyshov", "metric must be one of"),
        (counts(20, 3), lambda a, b: np.nan, "the metric given returned nan"),
    ],
)
def test_a_misused_metric_is_explained(X, metric, message):
    with pytest.raises(ValueError, match=message):
        find_neighbors(X, 3, metric=metric)
