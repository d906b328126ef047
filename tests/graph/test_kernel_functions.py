import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import pairwise_kernels

from beltrami.graph.kernels import Kernel, Nystrom
from beltrami.neighbors.neighbors import as_cloud

X = np.random.default_rng(0).normal(size=(80, 3))


@pytest.mark.parametrize("name", ["linear", "rbf", "laplacian", "poly", "sigmoid", "cosine"])
@pytest.mark.parametrize("sparse", [False, True])
def test_kernels_match_scikit_learn(name, sparse):
    rows = sp.csr_array(np.pad(X, ((0, 0), (0, 5000)))) if sparse else X
    cloud = as_cloud(rows[:60], 3)
    kernel = Kernel.of(cloud, name, gamma=0.3, degree=2, coef0=0.5)
    expected = pairwise_kernels(X, X[:60], name, filter_params=True, gamma=0.3, degree=2, coef0=0.5)
    np.testing.assert_allclose(kernel.among(cloud, cloud.inverse), expected[:60], atol=1e-12)
    np.testing.assert_allclose(kernel.matrix(cloud, cloud.inverse, rows), expected, atol=1e-12)


def test_the_default_bandwidth_is_the_median_distance():
    gamma = Kernel.of(as_cloud(X * 1e20, 3), "rbf").gamma
    assert gamma == pytest.approx(1 / np.median(pdist(X * 1e20) ** 2), rel=1e-9, abs=0)


def test_nystrom_features_reproduce_the_kernel_at_the_landmarks():
    cloud = as_cloud(X, 3)
    kernel, landmarks = Kernel.of(cloud, "rbf"), np.arange(0, 80, 4)
    features = Nystrom.of(cloud, kernel, landmarks).features(cloud)
    np.testing.assert_allclose(
        features @ features[landmarks].T, kernel.matrix(cloud, landmarks), atol=1e-9
    )


def test_a_kernel_that_overflows_is_an_error():
    cloud = as_cloud(X * 1e60, 3)
    with pytest.raises(ValueError, match="Rescale"):
        Kernel.of(cloud, "poly").among(cloud, np.arange(5))
