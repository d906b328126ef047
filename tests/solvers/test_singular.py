import numpy as np

from beltrami.graph.patches import misfit_matrix
from beltrami.neighbors.neighbors import as_cloud
from beltrami.solvers.singular import normal_eigenpairs
from tests.data import swiss_roll


def test_the_pairs_are_those_of_a_dense_singular_value_decomposition():
    cloud = as_cloud(swiss_roll(500)[0], 10)
    matrix = misfit_matrix(cloud, cloud.nearest(10))
    values, vectors = normal_eigenpairs(matrix, 4, 1e-8, 0)
    _, singular, right = np.linalg.svd(matrix.toarray())
    np.testing.assert_allclose(values, singular[-2:-6:-1] ** 2, rtol=1e-5)
    np.testing.assert_allclose(np.abs(right[-2:-6:-1] @ vectors), np.eye(4), atol=1e-5)
