"""What SNE, t-SNE and UMAP do alike."""

import weakref

import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt
from beltrami.neighbors.points import Points
from tests.data import shared_arrays

DIGITS = load_digits().data
FEW = DIGITS[:300]
each = pytest.mark.parametrize("method", [bt.SNE, bt.TSNE, bt.UMAP])


@pytest.mark.parametrize(("method", "least"), [(bt.TSNE, 0.99), (bt.UMAP, 0.985), (bt.SNE, 0.92)])
def test_the_map_of_digits_is_trustworthy(method, least):
    assert trustworthiness(DIGITS, method().fit_transform(DIGITS), n_neighbors=5) >= least


@pytest.fixture(scope="module")
def mnist():
    arrays = shared_arrays("mnist")
    return bt.find_neighbors(arrays["X"][:60_000], 90), arrays["X"][60_000:], arrays["y"]


@pytest.mark.parametrize("method", [bt.TSNE, bt.UMAP])
def test_a_vote_on_the_map_of_mnist_classifies_fitted_and_new_rows(mnist, method):
    neighbors, new, y = mnist
    model = method().fit(neighbors)
    vote = KNeighborsClassifier(15).fit(model.embedding_, y[:60_000])
    assert np.mean(vote.predict(None) == y[:60_000]) >= 0.955
    assert vote.score(model.transform(new), y[60_000:]) >= 0.94
    for digit in range(10):  # A torn digit would have a gap along its long axis.
        own = model.embedding_[y[:60_000] == digit]
        along = np.sort((own - own.mean(axis=0)) @ np.linalg.eigh(np.cov(own.T))[1][:, 1])
        deciles = np.diff(np.quantile(along, np.linspace(0.1, 0.9, 9)))
        assert deciles.max() < 4 * np.median(deciles)


@each
@pytest.mark.parametrize("init", ["pca", "spectral", "random"])
def test_every_start_leads_to_a_good_map(method, init):
    least = 0.93 if method is bt.SNE else 0.98
    assert trustworthiness(FEW, method(init=init).fit_transform(FEW)) > least


@each
def test_more_dimensions_keep_more_neighbours(method):
    one, three = (trustworthiness(FEW, method(n_components=d).fit_transform(FEW)) for d in (1, 3))
    assert 0.8 < one < three
    assert three > 0.98


@each
def test_a_given_start_is_in_the_callers_row_order_and_is_not_changed(method):
    X = np.random.default_rng(0).random((400, 2))
    X[7] = X[3]
    start = X[:, ::-1] * [1, -1]
    start.flags.writeable = False
    Y = method(init=start).fit_transform(X)
    assert min(np.corrcoef(Y[:, axis], start[:, axis])[0, 1] for axis in (0, 1)) > 0.8
    assert procrustes(X, Y)[2] < 0.25


@each
def test_a_start_with_all_rows_in_one_place_does_not_hold_them_there(method):
    assert trustworthiness(FEW, method(init=np.ones((300, 2))).fit_transform(FEW)) > 0.9


@each
def test_a_callback_watches_every_row_and_can_stop_the_fit(method):
    X, seen = np.vstack([FEW, FEW[:5]]), []
    model = method(callback=lambda step, Y: seen.append((step, Y)) or step == 30).fit(X)
    assert [step for step, _ in seen] == list(range(1, 31))
    np.testing.assert_array_equal(seen[-1][1], model.embedding_)
    assert not np.array_equal(seen[0][1], seen[1][1])


@each
def test_watching_does_not_change_the_map(method, capsys):
    watched = method(callback=lambda step, Y: Y.fill(0), verbose=True).fit_transform(FEW)
    assert " 100" in capsys.readouterr().out
    np.testing.assert_array_equal(watched, method().fit_transform(FEW))


@pytest.mark.parametrize("method", [bt.SNE, bt.TSNE])
def test_the_long_lists_of_neighbours_are_freed_before_the_descent(method, monkeypatch):
    lists, alive, nearest = [], [], Points.nearest

    def watched(cloud, k):
        lists.extend([weakref.ref(cloud.distances)] if k == 90 else [])
        return nearest(cloud, k)

    monkeypatch.setattr(Points, "nearest", watched)
    method(max_iter=1, callback=lambda *_: alive.extend(ref() for ref in lists)).fit(FEW)
    assert [array is None for array in alive] == [True]


@each
def test_linked_rings_come_apart(method):
    angle = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    ring = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    small = {"n_neighbors": 10} if method is bt.UMAP else {"perplexity": 8}
    model = method(**small).fit(np.vstack([ring, ring[:, [0, 2, 1]] + [1, 0, 0]]))
    first, second = np.split(model.embedding_, 2)
    assert model.component_labels_[0] != model.component_labels_[-1]
    assert cdist(first, second).min() > 3 * np.median(
        np.linalg.norm(np.diff(first, axis=0), axis=1)
    )


@each
def test_a_row_that_lists_no_neighbour_does_no_harm(method):
    found = bt.find_neighbors(FEW, 90)
    indices = np.where(found.indices == 0, -1, found.indices)
    indices[0] = -1
    Y = method().fit_transform(bt.Neighbors.from_arrays(indices, found.distances))
    assert trustworthiness(FEW[1:], Y[1:]) > 0.93


@each
@pytest.mark.parametrize("n", [2, 3])
def test_the_fewest_rows_get_different_places(method, n):
    Y = method(n_components=3).fit_transform(np.arange(n)[:, None] ** 2)
    assert len(np.unique(Y, axis=0)) == n


@each
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"init": "isomap"}, "init must be one of"),
        ({"init": np.zeros((3, 2))}, r"shape \(300, 2\)"),
        ({"init": np.full((300, 2), np.nan)}, "finite"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"callback": 5}, "callback must be a function"),
        ({"init": "pca", "metric": "precomputed"}, "cannot be used"),
    ],
)
def test_bad_arguments_are_named(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        method(**arguments).fit(FEW)


@pytest.mark.parametrize(("method", "least"), [(bt.TSNE, 0.79), (bt.UMAP, 0.93)])
def test_the_mammoth_keeps_its_large_distances_as_the_peers_do(method, least):
    # openTSNE reaches 0.81 and umap-learn 0.95.
    arrays = shared_arrays("mammoth_50k")
    X = arrays["X"][arrays["y"] >= 0]
    Y = method().fit_transform(X)
    assert spearmanr(pdist(X[::10]), pdist(Y[::10]))[0] > least


@pytest.mark.parametrize(("method", "name"), [(bt.TSNE, "metric_params"), (bt.UMAP, "metric_kwds")])
def test_a_metric_takes_arguments_under_the_peers_name(method, name):
    named = method(metric="minkowski", **{name: {"p": 1}}).fit_transform(FEW)
    np.testing.assert_array_equal(named, method(metric="manhattan").fit_transform(FEW))


@pytest.mark.parametrize("method", [bt.TSNE, bt.FaithfulMap])
def test_a_large_map_of_a_surface_keeps_as_many_neighbours_as_a_small_one(method):
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    small, large = (
        bt.quality(rows, method().fit_transform(rows), 10).neighbor_recall for rows in (X[1:], X)
    )
    assert large > small - 0.02
