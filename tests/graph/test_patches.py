import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph
from sklearn.neighbors import kneighbors_graph

from beltrami.graph.patches import lle_matrix
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.spaces.completion import listed_within
from tests.data import swiss_roll


def by_row(cloud, matrix):
    return matrix.toarray()[np.ix_(cloud.inverse, cloud.inverse)]


@pytest.mark.parametrize("form", ["rows", "distances", "wide sparse", "function"])
def test_lle_matrix_matches_scikit_learn(form):
    X = swiss_roll(60)[0]
    data, metric = {
        "rows": (X, "euclidean"),
        "distances": (cdist(X, X), "precomputed"),
        "wide sparse": (sp.csr_array(np.pad(X, ((0, 0), (0, 5000)))), "euclidean"),
        "function": (X, lambda a, b: np.linalg.norm(a - b)),
    }[form]
    cloud = as_cloud(data, 7, metric)
    rebuilt = np.eye(60) - barycenter_kneighbors_graph(X, 7, reg=1e-3).toarray()
    np.testing.assert_allclose(by_row(cloud, lle_matrix(cloud, 7)), rebuilt.T @ rebuilt, atol=1e-9)


def test_unlisted_distances_in_a_patch_are_recovered():
    X = swiss_roll(1000)[0]
    cloud = as_cloud(kneighbors_graph(X, 15, mode="distance"), 12, "precomputed")
    indices, distances = (part[:200] for part in cloud.nearest(12))
    rows = X[cloud.first][np.column_stack([np.arange(200), indices])]
    true = np.linalg.norm(rows[:, :, None] - rows[:, None], axis=3)
    misses = np.abs(listed_within(cloud, indices, distances) - true).max(axis=(1, 2))
    assert np.quantile(misses / true.max(axis=(1, 2)), 0.9) < 0.02
