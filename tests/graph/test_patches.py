import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

from beltrami.graph.patches import alignment_matrix, hessian_estimator, lle_matrix
from beltrami.neighbors.neighbors import as_cloud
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


def test_the_hessian_estimator_returns_the_second_derivatives_of_a_quadratic():
    points = np.random.default_rng(0).normal(size=(5, 12, 2))
    u, v = points.T
    values = (3 * u**2 - 2 * u * v + 0.5 * v**2 + 7 * u - v + 4).T
    derivatives = hessian_estimator(points) @ values[:, :, None]
    np.testing.assert_allclose(derivatives[:, :, 0], [[6, -2, 1]] * 5)


@pytest.mark.parametrize("method", ["modified", "hessian", "ltsa"])
def test_on_a_plane_only_affine_functions_have_no_energy(method):
    rng = np.random.default_rng(0)
    flat = rng.uniform(size=(150, 2))
    cloud = as_cloud(flat @ rng.normal(size=(2, 5)), 10)
    matrix = by_row(cloud, alignment_matrix(cloud, cloud.nearest(10), method, 2, reg=1e-9))
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-9)
    np.testing.assert_allclose(matrix @ np.insert(flat, 0, 1, axis=1), 0, atol=1e-6)
    values = np.linalg.eigvalsh(matrix)
    assert values[0] > -1e-9
    assert values[3] > 1e-5
