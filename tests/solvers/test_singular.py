import numpy as np
import pytest

from beltrami.graph.patches import misfit_matrix
from beltrami.neighbors.neighbors import as_cloud
from beltrami.runtime.threads import threads
from beltrami.solvers.eigen import smallest_eigenpairs
from beltrami.solvers.singular import normal_eigenpairs
from tests.data import swiss_roll


@pytest.mark.parametrize(
    "X",
    [swiss_roll(500)[0], np.random.default_rng(0).normal(size=(500, 50))],
    ids=["sparse factors", "dense factors"],
)
def test_the_pairs_are_those_of_a_dense_singular_value_decomposition(X):
    cloud = as_cloud(X, 10)
    matrix = misfit_matrix(cloud, cloud.nearest(10))
    values, vectors = normal_eigenpairs(matrix, 4, 1e-8, 0)
    _, singular, right = np.linalg.svd(matrix.toarray())
    np.testing.assert_allclose(values, singular[-2:-6:-1] ** 2, rtol=1e-5)
    np.testing.assert_allclose(np.abs(right[-2:-6:-1] @ vectors), np.eye(4), atol=1e-5)


def test_many_pairs_of_a_nearly_full_matrix_are_right_on_any_number_of_threads():
    cloud = as_cloud(np.random.default_rng(0).normal(size=(1000, 100)), 40)
    misfit = misfit_matrix(cloud, cloud.nearest(40))
    matrix, found = (misfit.T @ misfit).tocsr(), []
    for n_jobs in 1, 3:
        with threads(n_jobs):
            found.append(smallest_eigenpairs(matrix, 36, null=np.ones(1000)))
    np.testing.assert_allclose(found[0][0], np.linalg.eigvalsh(matrix.toarray())[1:37], rtol=1e-7)
    np.testing.assert_array_equal(found[0][1], found[1][1])
