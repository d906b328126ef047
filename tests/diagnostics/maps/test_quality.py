import gc
import weakref

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

import beltrami as bt
from beltrami.diagnostics.maps.ranks import Ranks
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob


def all_ranks(X):
    return squareform(pdist(X)).argsort(axis=1).argsort(axis=1)


@pytest.mark.parametrize("k", [1, 5, 15, 60])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_trustworthiness_equals_scikit_learns(k, metric):
    X = blob(300, 20)
    expected = trustworthiness(X, X[:, :2], n_neighbors=k, metric=metric)
    assert bt.quality(X, X[:, :2], k, metric=metric).trustworthiness == pytest.approx(
        expected, 1e-9
    )


def test_tied_distances_share_their_rank():
    X = load_digits().data[:800]
    Y = X @ blob(64, 2)
    expected = trustworthiness(X, Y, n_neighbors=15)
    assert bt.quality(X, Y).trustworthiness == pytest.approx(expected, abs=1e-4)


def test_the_other_scores_equal_their_definitions():
    n, X = 200, blob(200, 5)
    Y = X[:, :2]
    result, ranks = bt.quality(X, Y, 10), np.maximum(all_ranks(X), all_ranks(Y))
    assert result.continuity == pytest.approx(trustworthiness(Y, X, n_neighbors=10), 1e-9)
    np.testing.assert_allclose(result.per_point, (np.sum(ranks <= 10, axis=1) - 1) / 10)
    assert result.neighbor_recall == pytest.approx(result.per_point.mean())
    assert result.distance_correlation == pytest.approx(spearmanr(pdist(X), pdist(Y))[0], 1e-6)
    sizes = np.arange(1, n - 1)
    shares = np.array([(np.sum(ranks <= size) - n) / (n * size) for size in sizes])
    curve = ((n - 1) * shares - sizes) / (n - 1 - sizes)
    np.testing.assert_allclose(result.rnx[:, 1], curve[result.rnx[:, 0].astype(int) - 1])
    assert result.rnx_area == pytest.approx(np.average(curve, weights=1 / sizes), abs=0.003)
    true_pairs = np.column_stack([pdist(X), pdist(Y)])
    for pair in result.shepard[::100]:
        assert np.abs(true_pairs - pair).sum(axis=1).min() < 1e-9


def test_a_sample_gives_the_scores_of_the_whole(monkeypatch):
    X = blob(3000, 6)
    whole = bt.quality(X, X[:, :2], n_samples=3000)
    monkeypatch.setattr("beltrami.diagnostics.maps.ranks._REFERENCE", 1000)
    sampled = bt.quality(X, X[:, :2])
    assert (whole.n_samples, sampled.n_samples) == (3000, 1000)
    # A correlation over 1,000 points has a standard error of about 0.015.
    assert sampled.scores == pytest.approx(whole.scores, abs=0.04)
    assert sampled.rnx_area == pytest.approx(whole.rnx_area, abs=0.01)
    assert sampled.trustworthiness == pytest.approx(whole.trustworthiness, abs=0.005)
    np.testing.assert_array_equal(sampled.per_point, whole.per_point)


def test_only_the_geodesic_correlation_prefers_an_unrolled_roll():
    X, flat = swiss_roll(1500)
    unrolled, end_on = bt.quality(X, flat), bt.quality(X, X[:, [0, 2]])
    assert unrolled.geodesic_correlation > 0.99 > 0.6 > end_on.geodesic_correlation
    assert end_on.distance_correlation > unrolled.distance_correlation


@pytest.mark.parametrize("Y", [np.zeros((600, 2)), blob(600, 2, seed=1)], ids=["point", "noise"])
def test_a_map_without_information_scores_chance(Y):
    # The rows are in order along the data, so ties broken by row would look like skill.
    result = bt.quality(np.sort(blob(600, 1), axis=0), Y)
    chance = dict.fromkeys(result.scores, 0) | {"trustworthiness": 0.5, "continuity": 0.5}
    assert result.scores == pytest.approx(chance, abs=0.05)


def test_a_lattice_is_a_perfect_map_of_itself():
    X = np.indices((20, 20)).reshape(2, -1).T
    result = bt.quality(X, X)
    assert (result.trustworthiness, result.continuity, result.neighbor_recall) == (1, 1, 1)


def test_the_data_is_ranked_once_for_many_maps_and_freed_with_its_neighbours(monkeypatch):
    made, rank = [], Ranks.of
    monkeypatch.setattr(Ranks, "of", lambda *given: made.append(rank(*given)) or made[-1])
    X = blob(100, 3)
    neighbors = bt.find_neighbors(X)
    for axis in range(3):
        bt.quality(neighbors, X[:, axis])
    assert len(made) == 1
    ranks = weakref.ref(made.pop())
    del neighbors
    gc.collect()
    assert ranks() is None


def test_a_bad_map_is_named():
    X = blob(50, 3)
    with pytest.raises(ValueError, match="map has 49 rows and the data has 50"):
        bt.quality(X, X[1:])
    with pytest.raises(ValueError, match=r"The map cannot be used\. Row 7, column 0 is NaN"):
        bt.quality(X, np.where(np.arange(50) == 7, np.nan, X[:, 0]))


@pytest.mark.parametrize("n", [300, 600])
def test_the_flat_coordinates_of_a_sparse_roll_keep_its_geodesics(n):
    assert bt.quality(*swiss_roll(n)).geodesic_correlation > 0.98
