import numpy as np
import pytest

from beltrami.embedding.local.alignment import alignment_matrix, hessian_estimator
from beltrami.neighbors.neighbors import as_cloud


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
    matrix = alignment_matrix(cloud, cloud.nearest(10), method, 2, reg=1e-9).toarray()
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-9)
    np.testing.assert_allclose(matrix @ np.insert(flat[cloud.first], 0, 1, axis=1), 0, atol=1e-6)
    values = np.linalg.eigvalsh(matrix)
    assert values[0] > -1e-9
    assert values[3] > 1e-5
