import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

from beltrami import ClassicalMDS
from tests.data import swiss_roll
from tests.embedding.shapes import error

DIGITS = load_digits().data


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
@pytest.mark.parametrize("n", [40, 300])
def test_matches_scikit_learn_and_counts_copies(metric, n):
    X = DIGITS[np.r_[0:n, [5] * 20]]
    X = cdist(X, X) if metric == "precomputed" else X
    ours, theirs = (kind(3, metric=metric).fit(X) for kind in (ClassicalMDS, manifold.ClassicalMDS))
    assert error(theirs.embedding_, ours.embedding_) < 1e-12
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    np.testing.assert_allclose(ours.dissimilarity_matrix_, theirs.dissimilarity_matrix_, atol=1e-9)


def test_distances_round_a_square_report_their_negative_share():
    # −½ H D² H is circulant, with the eigenvalues 2, 2, 0 and −1.
    cycle = [[0, 1, 2, 1], [1, 0, 1, 2], [2, 1, 0, 1], [1, 2, 1, 0]]
    model = ClassicalMDS(4, metric="precomputed").fit(cycle)
    assert model.negative_share_ == pytest.approx(1 / 5)
    np.testing.assert_allclose(model.eigenvalues_, [2, 2, 0, -1])
    np.testing.assert_allclose(np.linalg.norm(model.embedding_, axis=1), 1)
    assert not model.embedding_[:, 2:].any()


def test_distances_that_are_not_listed_are_shortest_paths():
    X, flat = swiss_roll(1500)
    model = ClassicalMDS(metric="precomputed", n_landmarks=50)
    assert error(flat, model.fit_transform(kneighbors_graph(X, 9, mode="distance"))) < 0.005


def test_landmarks_are_exact_on_points_of_the_maps_own_dimension():
    X = np.random.default_rng(0).normal(size=(400, 2)) * [3, 1]
    model = ClassicalMDS(metric="precomputed", n_landmarks=10).fit(cdist(X[:300], X[:300]))
    pca = PCA().fit(X[:300])
    np.testing.assert_allclose(np.abs(model.embedding_), np.abs(pca.transform(X[:300])), atol=1e-9)
    np.testing.assert_allclose(model.eigenvalues_, pca.singular_values_**2)
    assert error(X[300:], model.transform(cdist(X[300:], X[:300]))) < 1e-5
    assert not hasattr(model, "dissimilarity_matrix_")
