import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_iris, make_blobs, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import beltrami as bt
from beltrami.semisupervised import lapsvm
from beltrami.semisupervised.penalties import geodesic_neighbors, penalty_graph
from beltrami.semisupervised.ridge import LeaveOneOut, Ridge
from tests.data import shared_arrays, swiss_roll
from tests.semisupervised.labels import accuracy, few, only

each = pytest.mark.parametrize("method", [bt.LapRLSClassifier, bt.LapSVM])
PUBLISHED = {"g50c": (17.5, 50, 5, 0.01, 6.0), "uspst": (9.4, 10, 2, 0.1, 15.1)}


@pytest.fixture(scope="module", params=PUBLISHED)
def benchmark(request):
    data = shared_arrays(request.param)
    X, y = bt.find_neighbors(data["X"], 50), np.unique(data["y"], return_inverse=True)[1]

    def error(model):
        return 100 - 100 * np.mean([accuracy(model, X, y, only(y, r)) for r in data["labelled"]])

    return error, PUBLISHED[request.param]


@each
def test_the_graph_gains_two_points_on_the_published_splits(method, benchmark):
    error, _ = benchmark
    assert error(method()) <= error(method(intrinsic=0)) - 2


def test_melacci_and_belkins_errors_are_reproduced(benchmark):
    error, (sigma, k, power, intrinsic, published) = benchmark
    model = bt.LapRLSClassifier(
        gamma=0.5 / sigma**2,
        n_neighbors=k,
        laplacian_power=power,
        ambient=1e-6,
        intrinsic=intrinsic,
    )
    assert error(model) <= published + 1.5


@pytest.mark.parametrize("regularizer", ["laplacian", "lle", "geodesic"])
def test_the_rolls_arc_length_from_twenty_values(regularizer):
    X, flat = swiss_roll(1500)
    arc, shown = flat[:, 0], only(flat[:1200, 0], np.arange(20))
    model = bt.LapRLSRegressor(regularizer=regularizer).fit(X[:1200], shown)
    plain = bt.LapRLSRegressor(intrinsic=0).fit(X[:1200], shown)
    assert r2_score(arc[:1200], model.transduction_) >= 0.9
    assert model.score(X[1200:], arc[1200:]) >= 0.9 > 0.75 > plain.score(X[1200:], arc[1200:])
    assert model.confidence_.mean() > plain.confidence_.mean()


@each
def test_two_moons_from_one_label_each(method):
    X, y = make_moons(300, noise=0.06, random_state=0)
    model = method()
    assert accuracy(model, X, y, few(y, 1)) == 1
    assert model.score(*make_moons(200, noise=0.06, random_state=1)) >= 0.99


@each
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_digits_with_landmarks(method, metric, digits):
    X, y = digits[0].cloud.coordinates()[digits[0].cloud.inverse], digits[1]
    model = method(n_landmarks=250, metric=metric)
    fitted_and_new = [
        (accuracy(model, X[1::2], y[1::2], few(y[1::2], 5, seed)), model.score(X[::2], y[::2]))
        for seed in range(3)
    ]
    assert np.mean(fitted_and_new, axis=0).min() >= 0.9


@each
@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_with_every_row_labelled_new_rows_fare_as_with_an_svm(method, load):
    X, y = load(return_X_y=True)
    ours, peer = (cross_val_score(model, scale(X), y, cv=3).mean() for model in (method(), SVC()))
    assert ours >= peer - 0.03


def test_distances_under_which_a_gaussian_is_no_kernel(digits):
    X, y = digits[0].cloud.coordinates()[digits[0].cloud.inverse][:900], digits[1][:900]
    for rows, metric in (X, "manhattan"), (cdist(X, X, "cityblock"), "precomputed"):
        assert accuracy(bt.LapRLSClassifier(metric=metric), rows, y, few(y, 5)) >= 0.9


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_without_the_graph_it_is_kernel_ridge(kernel):
    X = np.random.default_rng(0).normal(size=(80, 4))
    y = 5 + np.sin(X).sum(axis=1)
    ours = bt.LapRLSRegressor(intrinsic=0, ambient=0.1, kernel=kernel, gamma=0.3)
    ours.fit(X[:60], only(y[:60], np.arange(30)))
    peer = KernelRidge(alpha=0.1, kernel=kernel, gamma=0.3).fit(X[:30], y[:30])
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-6)


def test_without_the_graph_it_is_an_svm():
    X, y = make_moons(200, noise=0.3, random_state=0)
    ours = bt.LapSVM(intrinsic=0, ambient=0.05, gamma=1).fit(X, only(y, np.arange(80)))
    peer = SVC(C=10, gamma=1).fit(X[:80], y[:80])
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=0.02)


def test_the_primal_svm_for_many_labels_agrees_with_the_dual(monkeypatch):
    X, y = make_blobs(300, centers=[[0, 0], [4, 0], [0, 4]], random_state=0)
    dual = bt.LapSVM().fit(X, few(y, 40)).transduction_
    monkeypatch.setattr(lapsvm, "_DUAL_ROWS", 10)
    assert np.mean(bt.LapSVM().fit(X, few(y, 40)).transduction_ == dual) >= 0.97


@pytest.mark.parametrize(
    ("laplacian", "power"), [("unnormalized", 1), ("symmetric", 2), ("random_walk", 3)]
)
def test_the_solution_is_that_of_the_representer_theorem(laplacian, power):
    X = np.random.default_rng(0).normal(size=(50, 4))
    y, known = X[:, 0] ** 2, np.arange(50) < 15
    model = bt.LapRLSRegressor(
        ambient=0.01,
        intrinsic=2,
        laplacian=laplacian,
        laplacian_power=power,
        n_neighbors=6,
        gamma=0.5,
    ).fit(X, only(y, known))
    graph, rows = penalty_graph(model.cloud_, "laplacian", 6), model.cloud_.inverse
    L = graph.laplacian(laplacian).toarray()[rows][:, rows]
    degrees = graph.degrees[rows]
    M = {"unnormalized": 1, "symmetric": degrees.mean(), "random_walk": degrees[:, None]}[laplacian]
    M = M / degrees.mean() * np.linalg.matrix_power(L, power)
    K, J = rbf_kernel(X, gamma=0.5), np.diag(known * 1.0)
    # Setting the derivatives in α and in the intercept to zero.
    system = np.block(
        [[J @ K + 0.01 * np.eye(50) + 2 * M @ K, known[:, None]], [known @ K, known.sum()]]
    )
    *alpha, b = np.linalg.solve(system, np.append(J @ y, known @ y))
    assert_allclose(model.transduction_, K @ alpha + b, atol=1e-6)


@pytest.mark.parametrize("centred", [True, False])
def test_leave_one_out_errors_equal_those_of_refitting(centred):
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(12, 5)), rng.normal(size=(12, 2))
    counts = rng.integers(1, 4, 12).astype(float)
    errors, _ = LeaveOneOut.of(rows, counts, centred).errors(targets, 0.7)
    for i, kept in enumerate(~np.eye(12, dtype=bool)):
        fit = Ridge.of(rows[kept], counts[kept], targets[kept], 0.7, centred)
        assert_allclose(errors[i], targets[i] - rows[i] @ fit.coefficients - fit.intercept)


def test_geodesic_neighbours_are_dijkstras():
    X = np.r_[swiss_roll(200)[0], 1000 + np.random.default_rng(0).normal(size=(6, 3))]
    lengths = kneighbors_graph(X, 4, mode="distance")
    lengths = lengths.maximum(lengths.T).tocsr()
    indices, paths = geodesic_neighbors(lengths, 15)
    exact = dijkstra(lengths)
    assert_allclose(paths, np.sort(exact, axis=1)[:, 1:16])
    assert_array_equal(indices[:200], np.argsort(exact, axis=1)[:200, 1:16])


def test_the_units_of_the_values_do_not_matter():
    X, flat = swiss_roll(400)
    shown = only(flat[:, 0], np.arange(30))
    plain, moved = (bt.LapRLSRegressor().fit(X, y) for y in (shown, 1e6 + 1e3 * shown))
    assert_allclose((moved.transduction_ - 1e6) / 1e3, plain.transduction_, atol=1e-3)
    assert_allclose(moved.confidence_, plain.confidence_, atol=1e-6)


def test_a_piece_with_no_value_takes_the_nearest_at_low_confidence():
    X, blob = make_blobs([50, 50, 40], centers=[[0, 0], [100, 0], [150, 0]], random_state=0)
    with pytest.warns(bt.BeltramiWarning, match="40 of 140 rows"):
        model = bt.LapRLSRegressor().fit(X, np.where(blob == 2, np.nan, few(10 * blob, 4)))
    assert_allclose(model.transduction_, 10 * np.minimum(blob, 1), atol=0.1)
    assert model.confidence_[blob == 2].max() < 0.1 < model.confidence_[blob < 2].min()


@pytest.mark.parametrize("method", [bt.LapRLSClassifier, bt.LapSVM, bt.LapRLSRegressor])
def test_a_single_label_stands_for_all(method):
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert_allclose(method().fit(X, only(np.full(30, 3.0), [0])).transduction_, 3)


@pytest.mark.parametrize(
    ("arguments", "y", "message"),
    [
        ({}, [np.nan] * 3, "No row has a value"),
        ({}, [1, np.inf, 2], "row 1 is infinity"),
        ({}, [1, "heavy", 2], "must be numbers.*heavy"),
        ({"ambient": 0}, [1, 2, 3], "ambient must be a number above 0"),
        ({"regularizer": "tv"}, [1, 2, 3], "regularizer must be one of"),
    ],
)
def test_bad_input_is_named(arguments, y, message):
    with pytest.raises(ValueError, match=message):
        bt.LapRLSRegressor(**arguments).fit(np.eye(3), y)


def test_where_rows_of_weight_zero_stand_changes_nothing():
    X = np.random.default_rng(0).normal(size=(1300, 2))
    y = np.where(np.arange(1300) % 20, np.nan, np.sin(X[:, 0]))
    weights = (np.arange(1300) >= 200) * 1.0
    first = bt.LapRLSRegressor(n_landmarks=50).fit(X, y, weights)
    last = bt.LapRLSRegressor(n_landmarks=50).fit(*(np.roll(a, -200, 0) for a in (X, y, weights)))
    assert last.transduction_ == pytest.approx(np.roll(first.transduction_, -200), abs=1e-8)
