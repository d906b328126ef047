"""The approximate search of sparse rows keeps the promises of the exact one, at a known recall."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

import beltrami as bt
from beltrami.neighbors.search import planner, sparse_index
from beltrami.neighbors.search.sparse_index import SparseIndex
from tests.neighbors import brute

COUNTS = brute.word_counts(4000)
WEIGHTS = TfidfTransformer().fit(COUNTS)
TEXTS, NEW = sp.csr_array(WEIGHTS.transform(COUNTS)), WEIGHTS.transform(brute.word_counts(200, 1))


def search(X, k=15, metric="cosine", links=False, **options):
    with pytest.MonkeyPatch.context() as patch:
        if links:  # So few rows would be quicker to find by their postings alone.
            patch.setattr(sparse_index, "_LEAST_BUDGET", 200)
            patch.setattr(sparse_index, "_SCORED", 0.5)
        found = bt.find_neighbors(X, k, metric=metric, method="approximate", **options)
    assert isinstance(found.cloud.search, SparseIndex)
    assert found.cloud.search.links.size or not links
    return found


def recall(distances, exact):
    """Any of equally near rows is right."""
    return np.mean(distances <= exact[:, -1:] * (1 + 1e-9) + 1e-12)


@pytest.fixture(scope="module", params=[False, True], ids=["postings", "links"])
def searched(request):
    return search(TEXTS, links=request.param)


def test_recall_is_high_and_known_and_distances_are_exact(searched):
    apart = 1 - (TEXTS[:600] @ TEXTS.T).toarray()
    np.fill_diagonal(apart, np.inf)
    found = searched.distances[:600]
    np.testing.assert_allclose(found, np.take_along_axis(apart, searched.indices[:600], 1))
    assert (np.diff(np.sort(searched.indices), axis=1) > 0).all()
    assert (measured := recall(found, np.sort(apart)[:, :15])) >= 0.97
    assert searched.recall == pytest.approx(measured, abs=0.01)


@pytest.mark.parametrize("k", [1, 15, 60])
def test_new_rows_keep_the_recall_in_any_batch(searched, k):
    indices, distances = searched.query(NEW, k)
    assert recall(distances, np.sort(1 - (NEW @ TEXTS.T).toarray())[:, :k]) >= 0.96
    np.testing.assert_array_equal(searched.query(NEW[7:8], k)[0], indices[7:8])


def test_new_rows_from_another_source_find_theirs(searched):
    longer = sp.csr_array(brute.word_counts(100, 2, length=400)[:, ::-1] > 0, dtype=float)
    lengths = np.sqrt(longer.sum(axis=1))[:, None]
    exact = np.sort(1 - (longer @ TEXTS.T).toarray() / lengths)[:, :15]
    assert recall(searched.query(longer)[1], exact) >= 0.95


def test_an_extended_search_keeps_the_recall(searched):
    cloud = searched.cloud
    exact = np.sort(1 - (TEXTS[cloud.first[::10]] @ TEXTS.T).toarray())[:, 1:41]
    assert recall(cloud.nearest(40)[1][::10], exact) >= 0.97


def test_a_fitted_row_finds_itself(searched):
    np.testing.assert_array_equal(searched.query(TEXTS[:300], 1)[0].ravel(), np.arange(300))


def test_a_fitted_row_finds_itself_however_little_is_read(searched):
    index = searched.cloud.search
    hasty = replace(index, effort=replace(index.effort, budget=1), retries=False)
    points = np.arange(300)
    found = hasty.nearest(index.space.take(points), np.full(300, -1), 3)
    np.testing.assert_array_equal(found.points[:, 0], points)
    assert (np.diff(np.sort(found.points), axis=1) > 0).all()


def test_a_stored_search_answers_alike(searched, tmp_path):
    bt.save(searched, tmp_path / "sparse.bt")
    for copy in bt.load(tmp_path / "sparse.bt"), pickle.loads(pickle.dumps(searched)):
        assert isinstance(copy.cloud.search, SparseIndex)
        np.testing.assert_equal(copy.query(NEW), searched.query(NEW))


def test_any_number_of_threads_gives_the_same():
    one, three = (search(TEXTS, links=True, n_jobs=n) for n in (1, 3))
    np.testing.assert_equal((one.indices, one.distances), (three.indices, three.distances))


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "jaccard", "correlation", "hellinger"]
)
def test_other_metrics_keep_the_recall(metric):
    X = COUNTS[:2000]
    true = np.sort(brute.distances(X[:12].toarray(), X.toarray(), metric))[:, 1:16]
    exact = bt.find_neighbors(X, metric=metric, method="exact").distances
    np.testing.assert_allclose(exact[:12], true, atol=1e-7)
    assert recall(search(X, metric=metric).distances, exact) >= 0.97


def _signed():
    X = TEXTS[:2000].copy()
    X.data *= np.random.default_rng(0).choice([-1, 1], X.nnz)
    return X


def _empty_and_repeated():
    return sp.vstack([COUNTS[:1500], sp.csr_array((300, 5000)), COUNTS[:200]], format="csr")


def _categories():
    rng = np.random.default_rng(0)
    columns = (rng.integers([3, 5, 8, 20, 900], size=(2000, 5)) + 1000 * np.arange(5)).ravel()
    return sp.csr_array((np.ones(10_000), (np.repeat(np.arange(2000), 5), columns)))


@pytest.mark.parametrize(
    "rows",
    [
        _signed,
        _empty_and_repeated,
        _categories,
        lambda: TEXTS[:2000] * 1e-100,
        lambda: sp.hstack([TEXTS[:500], np.full((500, 1), 1e6)], format="csr"),
    ],
    ids=["signed", "empty and repeated", "categories", "tiny", "a huge column"],
)
def test_awkward_rows_keep_the_recall(rows):
    X = rows()
    exact, found = bt.find_neighbors(X, method="exact"), search(X, metric="euclidean")
    assert np.mean(found.distances <= exact.distances[:, -1:] * (1 + 1e-9)) >= 0.97
    empty = sp.csr_array((1, X.shape[1]))
    np.testing.assert_allclose(found.query(empty)[1], exact.query(empty)[1], rtol=1e-4)


@pytest.mark.parametrize("noise", [1e-6, 1e-2, 0.1])
def test_a_rare_group_of_near_copies_finds_its_neighbours(noise):
    group = TEXTS[np.zeros(300, int)]
    group.data *= 1 + np.random.default_rng(0).normal(0, noise, group.nnz)
    found = search(sp.vstack([group, TEXTS[1:]], format="csr"), metric="euclidean", links=True)
    true = np.sort(brute.to_others(group[:, TEXTS[:1].indices].toarray()))[:, :15]
    assert np.mean(found.distances[:300] <= true[:, -1:] * (1 + 1e-6)) >= 0.95


@pytest.mark.parametrize("links", [False, True])
def test_long_texts_among_short_ones_find_their_neighbours(links):
    form_letters = brute.word_counts(1, 3, length=80)[np.zeros(100, int)]
    form_letters += brute.word_counts(100, 4, length=4)
    rare = sp.vstack([form_letters, brute.word_counts(30, 5, length=400)], format="csr")
    X = normalize(sp.vstack([rare, brute.word_counts(8000, length=8)], format="csr"))
    found, true = search(X, links=links), np.sort(1 - (X[:130] @ X.T).toarray())[:, :16]
    for group in slice(100), slice(100, 130):
        assert recall(found.distances[group], true[group]) >= 0.98
        assert recall(found.query(X[group], 16)[1], true[group]) >= 0.98


def test_form_letters_of_usual_length_find_their_neighbours():
    letters = [
        brute.word_counts(1, 3 + i, 10)[np.zeros(300, int)] + brute.word_counts(300, 40 + i, 2)
        for i in range(4)
    ]
    X = sp.csr_array(sp.vstack([*letters, brute.word_counts(30_000, length=10)]) > 0, dtype=float)
    found, sizes = search(X, metric="jaccard"), X.sum(axis=1)
    for group in np.arange(0, 1200, 3).reshape(4, -1):
        shared = (X[group] @ X.T).toarray()
        true = np.sort(1 - shared / (sizes[group, None] + sizes - shared))[:, :16]
        assert recall(found.distances[group], true) >= 0.95


def test_the_search_is_exact_where_an_index_would_save_nothing(monkeypatch):
    monkeypatch.setattr(planner, "_QUICK_SPARSE", 0)
    noise = sp.csr_array(np.random.default_rng(0).random((1500, 200)) < 0.3)
    found = bt.find_neighbors(noise, metric="jaccard")
    assert not isinstance(found.cloud.search, SparseIndex)
    brute.assert_nearest(found, brute.to_others(noise.toarray(), "jaccard"))
