import numpy as np
import pytest
import scipy.sparse as sp

from beltrami import find_neighbors
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from tests.neighbors import brute

ROWS = brute.clustered(300, 20).astype(np.float64)[[*range(300), 4, 4, 250]]
D = brute.distances(ROWS, ROWS)
INPUTS = {
    "exact": (ROWS, "euclidean", "exact"),
    "tree": (ROWS, "euclidean", "tree"),
    "sparse": (sp.csr_array(np.pad(ROWS, ((0, 0), (0, 5000)))), "euclidean", "auto"),
    "matrix": (D, "precomputed", "auto"),
    "listed": (
        sp.csr_array((D.ravel(), np.indices(D.shape).reshape(2, -1))),
        "precomputed",
        "auto",
    ),
}


@pytest.fixture(params=INPUTS, scope="module")
def case(request):
    X, metric, method = INPUTS[request.param]
    cloud = Points.of(X, 5, metric, 0, method)
    return X, cloud, D[cloud.first][:, cloud.first]


def test_points_are_the_distinct_rows(case):
    _, cloud, _ = case
    assert (cloud.n_points, cloud.n_rows) == (300, 303)
    assert cloud.first[cloud.inverse].tolist() == [*range(300), 4, 4, 250]
    assert cloud.counts[cloud.inverse[[0, 4, 250]]].tolist() == [1, 3, 2]


@pytest.mark.parametrize("k", [3, 5, 40, 299])
def test_a_short_search_is_extended(case, k):
    _, cloud, between = case
    brute.assert_nearest(cloud.nearest(k), between + np.diag(np.full(300, np.inf)))
    assert cloud.edges(k).nnz == 300 * k


def test_distances_between_any_points(case):
    X, cloud, between = case
    some, others = np.arange(0, 300, 10), np.arange(60).reshape(30, 2)
    np.testing.assert_allclose(cloud.between(some), between[some], atol=1e-9)
    np.testing.assert_allclose(cloud.between(some[:2], some), between[some[:2]][:, some], atol=1e-9)
    np.testing.assert_allclose(cloud.pair_distances(some, others), between[some[:, None], others])
    np.testing.assert_allclose(cloud.distances_to(X[:30]), D[:30, cloud.first], atol=1e-9)


def test_a_subset_is_searched_on_its_own(case):
    _, cloud, between = case
    points = np.arange(299, 0, -7)
    part = cloud.subset(points, 4)
    order = points[part.first]
    true = between[order][:, order] + np.diag(np.full(len(order), np.inf))
    brute.assert_nearest(part.nearest(4), true)


def test_coordinates_are_the_rows_as_the_metric_compares_them():
    cloud = as_cloud(ROWS, 5, "cosine")
    directions = ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)
    np.testing.assert_allclose(cloud.coordinates()[cloud.inverse], directions, atol=1e-12)
    np.testing.assert_allclose(cloud.new_coordinates(3 * ROWS), directions, atol=1e-12)
    with pytest.raises(ValueError, match="needs the rows themselves"):
        as_cloud(D, 5, "precomputed").coordinates()


def test_a_search_brings_its_own_metric():
    nb = find_neighbors(ROWS, metric="cosine")
    assert as_cloud(nb, 5) is as_cloud(nb, 5, "cosine") is nb.cloud
    with pytest.raises(ValueError, match="found with metric='cosine'"):
        as_cloud(nb, 5, "manhattan")


def test_equal_rows_have_no_shape():
    with pytest.raises(ValueError, match="All rows are equal"):
        as_cloud(np.ones((100, 4)), 5)


@pytest.mark.parametrize("width", [40, 1024, 1100])
@pytest.mark.parametrize("shift", [0, 0.5, -300])
def test_distances_to_rows_of_bytes_are_exact(width, shift):
    X = 255.0 * (np.random.default_rng(0).random((60, width)) < np.linspace(0, 1, 60)[:, None])
    cloud = Points.of(X, 3, "sqeuclidean", 0)
    expected = np.sum((X[:, None] + shift - X[cloud.first]) ** 2, axis=2)
    np.testing.assert_array_equal(cloud.distances_to(X + shift), expected)
