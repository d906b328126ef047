import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import semi_supervised
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.metrics.pairwise import laplacian_kernel

import beltrami as bt
from tests.semisupervised.labels import accuracy, few, only

METHODS = [bt.LabelPropagation, bt.LabelSpreading, bt.PoissonLearning]
each = pytest.mark.parametrize("method", METHODS)


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1]).tocsr()


@each
def test_digits_from_three_labels_a_class(method, digits):
    X, y = digits
    assert min(accuracy(method(), X, y, few(y, 3, seed)) for seed in range(3)) >= 0.88


@each
@pytest.mark.parametrize(("noise", "least"), [(0.05, 1), (0.1, 0.95)])
def test_two_moons_from_one_label_each(method, noise, least):
    X, y = make_moons(300, noise=noise, random_state=1)
    assert np.mean([accuracy(method(), X, y, few(y, 1, seed)) for seed in range(4)]) >= least


@each
def test_cora_from_its_graph_alone(method, cora):
    graph, data = cora
    with pytest.warns(bt.BeltramiWarning, match="158 of 2,708 rows"):
        model = method().fit(graph, only(data["y"], data["train"]))
    assert np.mean((model.transduction_ == data["y"])[data["test"]]) >= 0.65


@each
@pytest.mark.parametrize("n_labels", [(2, 2), (40, 2), (2, 20)])
def test_neither_of_two_unequal_classes_swallows_the_other(method, n_labels):
    X, y = make_blobs([1000, 60], centers=6 * np.eye(8)[:2] / 2**0.5, random_state=0)
    rows = np.concatenate([np.flatnonzero(y == c)[:n] for c, n in enumerate(n_labels)])
    found = method().fit(X, only(y, rows)).transduction_
    assert min(np.mean(found[y == c] == c) for c in (0, 1)) >= 0.95


@pytest.mark.parametrize("method", [*METHODS, bt.LapRLSClassifier, bt.LapSVM])
def test_a_piece_with_no_label_takes_the_nearest_at_low_confidence(method):
    X, y = make_blobs([60, 60, 40], centers=[[0, 0], [100, 0], [150, 0]], random_state=0)
    shown = np.where(y == 2, np.nan, few(y, 2))
    with pytest.warns(bt.BeltramiWarning, match="40 of 160 rows .* the nearest label"):
        model = method().fit(X, shown)
    assert_array_equal(model.transduction_, np.minimum(y, 1))
    assert model.confidence_[y == 2].max() < 0.1 < model.confidence_[y < 2].min()
    assert_array_equal(model.predict(X[y == 2] + 0.01), 1)
    assert model.predict_proba(X[y == 2] + 0.01).max() < 0.6


@each
def test_with_only_a_graph_such_a_piece_takes_the_class_prior(method):
    graph = bt.Graph(sp.block_diag([path(6), path(3), [[0]]]))
    with pytest.warns(bt.BeltramiWarning, match="4 of 10 rows .* the class prior"):
        model = method().fit(graph, [0, -1, -1, 1, 1, 1, -1, -1, -1, -1])
    assert_allclose(model.label_distributions_[6:], [[0.25, 0.75]] * 4, atol=1e-3)
    assert model.confidence_[6:].max() < 0.1


def test_the_harmonic_solution_on_a_path_is_a_straight_line():
    model = bt.LabelPropagation("precomputed").fit(path(11), [0, *[-1] * 9, 1])
    assert_allclose(model.label_distributions_[:, 1], np.linspace(0, 1, 11), atol=1e-7)


def test_poisson_learning_decides_as_the_pseudoinverse_does():
    X, y = make_blobs(120, centers=3, cluster_std=3, random_state=0)
    graph, shown = bt.build_graph(X), only(y, np.arange(10))
    sources = np.zeros((120, 3))
    sources[:10] = np.eye(3)[y[:10]] - np.eye(3)[y[:10]].mean(axis=0)
    u = np.linalg.pinv(graph.laplacian().toarray()) @ sources
    u -= np.average(u, axis=0, weights=graph.degrees)
    found = bt.PoissonLearning(robust=False).fit(graph, shown).transduction_
    assert_array_equal(found, np.r_[y[:10], u.argmax(axis=1)[10:]])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("LabelPropagation", {}),
        ("LabelSpreading", {}),
        ("LabelSpreading", {"alpha": 0.9}),
        ("LabelPropagation", {"kernel": laplacian_kernel}),
    ],
)
def test_a_kernel_agrees_with_scikit_learn(name, arguments):
    X, y = make_classification(150, 5, random_state=0)
    y[::3] = -1
    ours, peer = (
        getattr(module, name)(gamma=0.3, tol=1e-10, max_iter=5000, **arguments).fit(
            X[:120], y[:120]
        )
        for module in (bt, semi_supervised)
    )
    assert_allclose(ours.label_distributions_, peer.label_distributions_, atol=1e-6)
    assert_allclose(ours.predict_proba(X[120:]), peer.predict_proba(X[120:]), atol=1e-6)


@each
@pytest.mark.filterwarnings("ignore:.*no label reaches")
def test_too_few_steps_are_warned_of(method, digits):
    X, y = digits
    assert 2 < method().fit(X, few(y, 3)).n_iter_ < 100
    with pytest.warns(bt.BeltramiWarning, match="did not converge in 2 steps"):
        assert method(max_iter=2).fit(X, few(y, 3)).n_iter_ == 2


def test_labels_that_fade_below_the_solvers_error_still_decide():
    model = bt.LabelSpreading("precomputed", alpha=0.2).fit(path(200), [0, *[-1] * 198, 1])
    assert_array_equal(model.transduction_, np.arange(200) >= 100)


@each
@pytest.mark.parametrize("unknown", [None, np.nan, "", "-1"])
def test_unknown_text_is_never_a_class(method, unknown):
    X, y = make_blobs(60, centers=[[0, 0], [20, 0]], shuffle=False, random_state=0)
    model = method().fit(X, ["cat", *[unknown] * 58, "dog"])
    assert_array_equal(model.classes_, ["cat", "dog"])
    assert_array_equal(model.transduction_, np.array(["cat", "dog"])[y])


def test_minus_one_and_one_are_classes_except_where_scikit_learn_says_otherwise():
    X, y = make_blobs(40, centers=2, cluster_std=5, random_state=0)
    assert_array_equal(bt.LabelSpreading().fit(X, 2 * y - 1).classes_, [1])
    with pytest.warns(bt.BeltramiWarning, match="both are taken as classes"):
        assert_array_equal(bt.PoissonLearning().fit(X, 2 * y - 1).classes_, [-1, 1])


@each
def test_copies_pool_their_labels(method):
    X = np.r_[np.arange(20.0), 0, 0, 0][:, None]
    model = method().fit(X, [1, *[-1] * 18, 1, 0, 0, -1])
    assert_array_equal(model.transduction_[[0, 20, 21, 22, 19]], [0, 0, 0, 0, 1])


def test_spreading_can_overrule_a_label_and_the_others_keep_it():
    X, y = make_blobs(200, centers=[[0, 0], [8, 0]], random_state=0)
    wrong = np.where(np.arange(200) == 0, 1 - y, y)
    assert [m().fit(X, wrong).transduction_[0] == y[0] for m in METHODS] == [False, True, False]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (bt.LabelPropagation(), [-1] * 4, "No row has a label"),
        (bt.LabelPropagation(), [0, 1], "4 rows but 2 labels"),
        (bt.LabelPropagation("sigmoid"), [0, 1, 0, 1], "kernel must be one of"),
        (bt.LabelSpreading(alpha=1), [0, 1, 0, 1], "alpha must be below 1"),
        (bt.PoissonLearning(), [0.5, 1, 0, 1], "use a regressor"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.arange(4.0)[:, None], y)


@each
def test_a_negative_weight_is_named(method):
    with pytest.raises(ValueError, match="row 0, column 1 is -1"):
        method("precomputed").fit(-path(4), [0, -1, -1, 1])


@pytest.mark.parametrize("method", [bt.LabelSpreading, bt.PoissonLearning])
@pytest.mark.parametrize("n_labels", [(20, 20), (80, 20)])
def test_classes_of_80_and_20_percent_are_found_as_well_as_by_propagation(method, n_labels, digits):
    moons = make_moons((1200, 300), noise=0.2, random_state=3)
    for X, y in moons, (digits[0], np.isin(digits[1], [5, 9]).astype(int)):
        rng = np.random.default_rng(0)
        draws = [
            [rng.choice(np.flatnonzero(y == c), n, replace=False) for c, n in enumerate(n_labels)]
            for _ in range(3)
        ]
        ours, harmonic = (
            1 - np.mean([accuracy(each(), X, y, only(y, np.hstack(d))) for d in draws])
            for each in (method, bt.LabelPropagation)
        )
        assert ours < 1.25 * harmonic + 0.005
