"""PCA, ICA and LDA give scikit-learn's maps, on any kind of rows."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import beltrami as bt
from beltrami.embedding.linear import LinearMap

WINE, KINDS = load_wine(return_X_y=True)
WINE = (WINE - WINE.mean(0)) / WINE.std(0)


def assert_same_axes(Y, expected, atol=1e-7):
    np.testing.assert_allclose(Y * np.sign((Y * expected).sum(0)), expected, atol=atol)


FORMS = {
    "rows": np.asarray,
    "sparse": scipy.sparse.csr_array,
    "far from the origin": lambda X: X + 1e6,
    "a search": bt.find_neighbors,
}


@pytest.mark.parametrize("keep_rows", [True, False])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_pca_is_scikit_learns_and_counts_every_copy(form, keep_rows):
    X = np.vstack([WINE, WINE[[0] * 30]])
    Y = LinearMap(3, keep_rows=keep_rows).fit_transform(form(X))
    assert_same_axes(Y, PCA(3).fit_transform(X))


def test_pca_of_many_rows_is_scikit_learns_with_its_signs():
    X = np.random.default_rng(0).normal(size=(40_000, 30)) * np.geomspace(1, 9, 30)
    Y = LinearMap(3, keep_rows=False).fit_transform(X + 1e6)
    np.testing.assert_allclose(Y, PCA(3).fit_transform(X), atol=1e-7)


@pytest.mark.parametrize("column", [0, 12])
def test_pca_keeps_its_later_axes_beside_a_column_of_far_larger_numbers(column):
    X = WINE * np.where(np.arange(13) == column, 1e9, 1)
    # In the limit, the later axes are those of what a regression on that column leaves.
    left = WINE - np.outer(WINE[:, column], WINE[:, column] @ WINE / len(WINE))
    assert_same_axes(LinearMap(3).fit_transform(X)[:, 1:], PCA(2).fit_transform(left), atol=1e-5)


@pytest.mark.parametrize("direction", [[0, 1, 0], [1, 2, 3]])
def test_pca_of_a_line_has_orthonormal_axes(direction):
    axes = LinearMap(3).fit(np.outer(WINE[:, 0], direction)).components_
    np.testing.assert_allclose(axes @ axes.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("unit", [1, 1e-20, 1e20])
def test_lda_is_scikit_learns_on_the_labelled_rows(unit):
    y = np.where(np.arange(len(KINDS)) % 5, KINDS, -1)
    expected = LinearDiscriminantAnalysis().fit(WINE[y >= 0], y[y >= 0]).transform(WINE)
    assert_same_axes(LinearMap(method="lda").fit_transform(unit * WINE, y), expected)


def test_lda_of_two_classes_has_one_axis():
    assert LinearMap(method="lda").fit_transform(WINE, KINDS == 0).shape[1] == 1
    with pytest.raises(ValueError, match="at most 1 dimensions, not 2"):
        LinearMap(2, method="lda").fit(WINE, KINDS == 0)


def test_lda_of_wide_rows_separates_new_ones():
    y = np.arange(260) % 2
    X = np.random.default_rng(0).normal(size=(260, 60)) + 0.6 * y[:, None]
    side = LinearMap(method="lda").fit(X[:60], y[:60]).transform(X[60:])[:, 0] > 0
    assert abs(np.mean(side == y[60:]) - 0.5) > 0.45


def test_ica_unmixes_independent_sources():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.uniform(-1, 1, 2000), rng.laplace(size=2000)])
    Y = LinearMap(method="ica").fit_transform(sources @ rng.normal(size=(2, 5)))
    assert np.abs(np.corrcoef(Y.T, sources.T)[:2, 2:]).max(axis=0).min() > 0.99


def test_ica_refuses_axes_that_would_be_rounding_noise():
    with pytest.raises(ValueError, match="at most 1 dimensions"):
        LinearMap(2, method="ica").fit(np.outer(WINE[:, 0], [1, 2, 3]))


@pytest.mark.parametrize("keep_rows", [True, False])
def test_a_new_row_is_projected_alike_in_any_batch(keep_rows):
    model = LinearMap(keep_rows=keep_rows).fit(WINE[::2])
    Y = model.transform(WINE[1::2])
    assert_same_axes(Y, PCA(2).fit(WINE[::2]).transform(WINE[1::2]))
    np.testing.assert_array_equal(model.transform(WINE[1:2]), Y[:1])


@pytest.mark.parametrize("keep_rows", [True, False])
def test_a_row_off_the_data_is_novel_though_it_lands_on_the_map(keep_rows):
    model = LinearMap(keep_rows=keep_rows).fit(WINE)
    off = WINE[:1] + 20 * PCA().fit(WINE).components_[-1]
    np.testing.assert_allclose(model.transform(off), model.embedding_[:1], atol=1e-9)
    assert model.novelty(off)[0] > 3


def test_a_map_without_its_rows_refuses_other_columns():
    model = LinearMap(keep_rows=False).fit(np.random.default_rng(0).random((20, 3)))
    with pytest.raises(ValueError, match="X has 1 features, but LinearMap is expecting 3"):
        model.transform(np.ones((5, 1)))
    assert model.transform(np.full((5, 3), 0.5)).shape == (5, 2)


@pytest.mark.parametrize("method", ["pca", "ica", "lda"])
@pytest.mark.parametrize("form", [np.asarray, bt.find_neighbors])
def test_a_saved_map_holds_nothing_for_each_row(method, form, tmp_path):
    model = LinearMap(method=method).fit(form(WINE), KINDS)
    bt.save(model, tmp_path / "m.bt")
    with np.load(tmp_path / "m.bt") as members:
        assert max(np.size(members[name]) for name in members) == 2 * WINE.shape[1]
    loaded = bt.load(tmp_path / "m.bt")
    np.testing.assert_array_equal(loaded.transform(WINE), model.embedding_)
    np.testing.assert_array_equal(loaded.novelty(WINE), model.novelty(WINE))


@pytest.mark.parametrize("method", ["pca", "lda"])
@pytest.mark.parametrize(("n", "width"), [(300, 2), (300, 30), (100, 3000)])
def test_few_fresh_rows_are_novel_and_wider_ones_are(method, n, width):
    X = np.random.default_rng(0).normal(size=(n + 1000, width))
    model = LinearMap(method=method).fit(X[:n], np.arange(n) % 3)
    assert np.mean(model.novelty(X[n:]) > 1) <= 0.05
    assert np.mean(model.novelty(20 * X[n:]) > 1) > 0.95


def test_wide_sparse_rows_have_the_novelty_of_dense_ones():
    X = scipy.sparse.random_array((80, 5000), density=0.01, rng=0).tocsr()
    model = LinearMap().fit(X[:60])
    np.testing.assert_allclose(model.novelty(X[60:]), model.novelty(X[60:].toarray()))


@pytest.mark.parametrize("metric", ["cosine", "correlation", "hellinger", "wasserstein", "jaccard"])
def test_new_rows_are_changed_as_the_metric_of_a_search_changed_the_fitted_ones(metric):
    X = np.maximum(WINE + 1, 0)
    model = LinearMap().fit(bt.find_neighbors(X, metric=metric))
    np.testing.assert_allclose(model.transform(X[:9]), model.embedding_[:9], atol=1e-6)
