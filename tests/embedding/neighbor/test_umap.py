import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import beltrami as bt

DIGITS, LABELS = load_digits(return_X_y=True)
FEW = DIGITS[:300]
# A square whose target is a checkerboard: the data alone does not part the classes.
SQUARE = np.random.default_rng(0).random((800, 2))
CHECKS = (SQUARE // 0.25).sum(axis=1).astype(int) % 2


def agreement(Y, y):
    near = KNeighborsClassifier(15).fit(Y, y).kneighbors()[1]
    return np.mean(y[near] == y[:, None])


def nearest_gap(Y):
    return np.median(bt.find_neighbors(Y, 1).distances)


def test_graph_and_curve_agree_with_umap_learn():
    peer = pytest.importorskip("umap.umap_")
    X = FEW + np.random.default_rng(0).normal(0, 0.01, FEW.shape)  # No ties.
    found = bt.find_neighbors(X, 11)
    lists = (
        np.column_stack([np.arange(300), found.indices]),
        np.pad(found.distances, [(0, 0), (1, 0)]),
    )
    theirs = peer.fuzzy_simplicial_set(
        X, 12, None, "euclidean", knn_indices=lists[0], knn_dists=lists[1]
    )[0]
    model = bt.UMAP(12, n_epochs=0, min_dist=0.5, spread=2).fit(X)
    assert abs(model.graph_ - sparse.csr_array(theirs)).max() < 1e-3
    np.testing.assert_allclose([model.a_, model.b_], peer.find_ab_params(2, 0.5), rtol=1e-3)


def test_min_dist_spreads_neighbours_and_spread_sets_the_unit():
    tight, loose = (bt.UMAP(min_dist=gap).fit_transform(FEW) for gap in (0, 0.8))
    assert nearest_gap(loose) > 3 * nearest_gap(tight)
    wide = bt.UMAP(min_dist=80, spread=100).fit_transform(FEW)
    assert nearest_gap(wide) == pytest.approx(100 * nearest_gap(loose), rel=0.1)


def test_a_map_may_have_more_dimensions_than_the_data():
    assert trustworthiness(SQUARE, bt.UMAP(n_components=5).fit_transform(SQUARE)) > 0.995


def test_labels_part_the_classes_and_some_labels_part_them_somewhat():
    some = np.where(np.arange(800) % 3, CHECKS, -1)
    none, part, full = (
        agreement(bt.UMAP().fit_transform(SQUARE, y), CHECKS) for y in (None, some, CHECKS)
    )
    assert none + 0.02 < part < full
    assert full > 0.97


def test_text_labels_with_gaps_are_the_same_as_numbers():
    known = np.arange(300) % 2 == 0
    text = [str(label) if shown else None for label, shown in zip(LABELS[:300], known, strict=True)]
    graphs = [
        bt.UMAP(n_epochs=0).fit(FEW, y).graph_ for y in (text, np.where(known, LABELS[:300], -1))
    ]
    assert (graphs[0] != graphs[1]).nnz == 0


def test_a_numeric_target_orders_the_map():
    X = np.random.default_rng(0).random((800, 5))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1])
    maps = (bt.UMAP(target_weight=0.8).fit_transform(X, target) for target in (None, y))
    plain, guided = (np.var(KNeighborsRegressor().fit(Y, y).predict(None) - y) for Y in maps)
    assert guided < plain / 3


def test_copies_take_their_commonest_class():
    y = np.concatenate([np.zeros(300, int), LABELS[:300], LABELS[:300]])
    model = bt.UMAP(n_epochs=0)
    pooled = model.fit(np.tile(FEW, (3, 1)), y).graph_[:300][:, :300]
    assert abs(pooled - model.fit(FEW, LABELS[:300]).graph_).max() < 1e-6


def test_copies_pool_their_labels():
    X = np.vstack([FEW, FEW])
    late = np.concatenate([np.full(300, -1), LABELS[:300]])
    for metric, y in ("categorical", late), ("euclidean", np.where(late < 0, np.nan, late)):
        model = bt.UMAP(n_epochs=0, target_metric=metric)
        pooled = model.fit(X, y).graph_[:300][:, :300]
        assert abs(pooled - model.fit(FEW, LABELS[:300]).graph_).max() < 1e-6


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_inverse_transform_brings_back_fitted_rows_and_comes_near_new_ones(form):
    model = bt.UMAP().fit(form(DIGITS[:1000]))
    np.testing.assert_allclose(model.inverse_transform(model.embedding_), DIGITS[:1000], atol=1e-9)
    new = DIGITS[1000:]
    error = np.mean((model.inverse_transform(model.transform(new)) - new) ** 2)
    assert error < 0.5 * new.var(axis=0).mean()
    with pytest.raises(ValueError, match="2 dimensions, not 3"):
        model.inverse_transform([[0, 0, 0]])


def test_inverse_transform_needs_rows_to_mix():
    with pytest.raises(ValueError, match="not metric='hellinger'"):
        bt.UMAP(metric="hellinger", n_epochs=0).fit(FEW).inverse_transform([[0, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_neighbors": 1}, "n_neighbors"),
        ({"min_dist": 2}, "min_dist must be a number from 0 up to 1"),
        ({"a": 1.0}, "b must be a number"),
        ({"target_weight": 1.5}, "target_weight"),
        ({"n_epochs": -1}, "n_epochs"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        bt.UMAP(**arguments).fit(FEW)


def test_a_search_done_elsewhere_takes_the_place_of_the_rows():
    X = SQUARE[:300]
    distances, indices = KNeighborsRegressor(15).fit(X, X).kneighbors(X)
    model = bt.UMAP(n_epochs=0, precomputed_knn=(indices, distances, None))
    assert abs(model.fit(0 * X).graph_ - bt.UMAP(n_epochs=0).fit(X).graph_).max() < 1e-4
    with pytest.raises(ValueError, match="lists 300 rows, but X has 800"):
        model.fit(SQUARE)


def test_densmap_gives_a_wide_group_more_room():
    widths = np.repeat([1, 3, 9], 150)
    X = np.random.default_rng(0).normal(size=(450, 5)) * widths[:, None] + 20 * widths[:, None]
    (_, there, plain), (Y, same, dense) = (
        bt.UMAP(densmap=densmap, output_dens=True).fit_transform(X) for densmap in (False, True)
    )
    np.testing.assert_array_equal(there, same)
    # Squared distances grow as the squared widths.
    np.testing.assert_allclose(np.diff(there.reshape(3, 150).mean(axis=1)), np.log(9), atol=0.15)
    assert np.corrcoef(there, plain)[0, 1] < 0.4
    assert np.corrcoef(there, dense)[0, 1] > 0.8
    assert (np.diff(Y.reshape(3, 150, 2).std(axis=1).mean(axis=1)) > 0).all()


@pytest.mark.parametrize(
    ("options", "epochs"), [({}, 55), ({"init": "random"}, 90), ({"densmap": True}, 90)]
)
def test_only_the_plain_map_in_many_dimensions_takes_the_fewest_epochs(options, epochs):
    assert bt.UMAP(n_components=5, **options)._n_epochs(20_000) == epochs
