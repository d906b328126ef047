import numpy as np
import pytest

from beltrami import find_neighbors
from beltrami.neighbors.search.inverted_file import InvertedFile
from beltrami.runtime.seeds import sample
from tests.data import fashion_mnist, shared_arrays
from tests.neighbors import brute


@pytest.mark.parametrize(
    ("load", "least"),
    [(fashion_mnist, 0.985), (lambda: shared_arrays("mnist")["X"], 0.97)],
    ids=["Fashion-MNIST", "MNIST"],
)
def test_recall_on_images_is_high_and_known(load, least):
    X = load()
    nb = find_neighbors(X)
    assert isinstance(nb.cloud.search, InvertedFile)
    recall = brute.recall(X, nb.indices)
    assert recall >= least
    assert nb.recall == pytest.approx(recall, abs=0.02)


@pytest.mark.parametrize("method", ["auto", "approximate"])
def test_recall_on_pure_noise_is_high_and_known(method):
    X = np.random.default_rng(0).normal(size=(9000, 250)).astype(np.float32)
    nb = find_neighbors(X, method=method)
    recall = brute.recall(X, nb.indices)
    assert recall >= 0.97
    assert nb.recall == pytest.approx(recall, abs=0.02)


@pytest.fixture(scope="module")
def searched():
    X = brute.clustered(8000, 100)
    return X, find_neighbors(X, 5, method="approximate")


def test_distances_are_exact_even_where_the_search_is_not(searched):
    X, nb = searched
    true = np.linalg.norm(X[:500, None].astype(np.float64) - X[nb.indices[:500]], axis=2)
    np.testing.assert_allclose(nb.distances[:500], true, rtol=1e-12)
    assert (np.diff(nb.distances, axis=1) >= 0).all()


@pytest.mark.parametrize("k", [1, 5, 90])
def test_queries_for_any_number_keep_their_recall(searched, k):
    X, nb = searched
    new = brute.clustered(400, 100, seed=1)
    assert brute.recall(X, nb.query(new, k)[0], new) >= 0.97


def test_an_extended_search_keeps_its_recall(searched):
    X, nb = searched
    cloud = nb.cloud
    assert brute.recall(X[cloud.first], cloud.nearest(90)[0]) >= 0.97


def test_a_tiny_far_group_fills_its_lists_from_beyond_its_own_list():
    X = brute.clustered(3000)
    X[:4] += 500
    nb = find_neighbors(X, method="approximate")
    assert isinstance(nb.cloud.search, InvertedFile)
    np.testing.assert_allclose(nb.distances[:4], np.sort(brute.distances(X[:4], X))[:, 1:16], 1e-3)


def test_rows_that_differ_only_where_the_sketch_is_blind_find_their_like():
    X = np.pad(brute.clustered(20_000, 200), ((0, 0), (0, 1)))
    rare = np.setdiff1d(np.arange(20_000), sample(20_000, 3072, 0))[:8]
    X[rare, -1] = 300
    nb = find_neighbors(X, 7, method="approximate")
    assert nb.query(X[rare], 1)[0].ravel().tolist() == rare.tolist()
    X[rare, :-1] = X[rare[0], :-1] + 0.01 * np.arange(8)[:, None]
    assert np.isin(find_neighbors(X, 7, method="approximate").indices[rare], rare).all()


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "correlation"])
def test_other_metrics_keep_their_recall(metric):
    X = brute.clustered(4000, 100)
    nb = find_neighbors(X, metric=metric, method="approximate")
    last = np.sort(brute.distances(X[:300], X, metric), axis=1)[:, 15:16]
    recall = (nb.distances[:300] <= last + 1e-7).mean()
    assert recall >= 0.97
    assert nb.recall == pytest.approx(recall, abs=0.02)
