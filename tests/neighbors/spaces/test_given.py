import numpy as np
import pytest
import scipy.sparse as sp

from beltrami import Neighbors, find_neighbors
from tests.neighbors import brute

X = np.random.default_rng(0).normal(size=(120, 3))
D = brute.distances(X, X)
ORDER = np.argsort(D, axis=1)


def listed(columns, D=D):
    indptr = np.arange(len(columns) + 1) * columns.shape[1]
    lengths = np.take_along_axis(D, columns, 1)
    return sp.csr_matrix((lengths.ravel(), columns.ravel(), indptr), D.shape)


def test_a_dense_matrix_of_distances_is_searched():
    nb = find_neighbors(D, 6, metric="precomputed")
    brute.assert_nearest(nb, brute.to_others(X))
    new = brute.distances(X[:9] + 0.1, X)
    brute.assert_nearest(nb.query(new), new)
    assert nb.within(0.7).nnz == (brute.to_others(X) <= 0.7).sum()


@pytest.mark.parametrize("first", [0, 1], ids=["with diagonal", "without"])
def test_a_sparse_matrix_lists_the_neighbours(first):
    nb = find_neighbors(listed(ORDER[:, first:7]), 6, metric="precomputed")
    brute.assert_nearest(nb, brute.to_others(X))
    assert np.isnan(nb.recall)
    new = brute.distances(X[:9] + 0.1, X)
    brute.assert_nearest(nb.query(listed(np.argsort(new, axis=1)[:, :6], new)), new)


@pytest.mark.parametrize("dense", [False, True])
def test_a_stored_zero_is_an_edge(dense):
    rows = X[[*range(40), 5]]
    matrix = brute.distances(rows, rows)
    matrix = matrix if dense else listed(np.argsort(matrix, axis=1)[:, :8], matrix)
    nb = find_neighbors(matrix, 4, metric="precomputed")
    brute.assert_nearest(nb, brute.to_others(rows))
    assert nb.cloud.n_points == 40


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (D - 0.5, "cannot be negative"),
        (-listed(ORDER[:, 1:5]), "cannot be negative"),
        (D[:, :50], "must be square"),
        (sp.csr_array(D[:, :50]), "must be square"),
        (D + np.triu(D), "must be symmetric"),
    ],
)
def test_what_is_no_matrix_of_distances_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        find_neighbors(matrix, metric="precomputed")


def test_rounding_is_no_asymmetry():
    rounded = D * np.random.default_rng(0).uniform(1, 1 + 1e-6, D.shape)
    brute.assert_nearest(find_neighbors(rounded, metric="precomputed"), brute.to_others(X), 1e-5)


@pytest.mark.parametrize("first", [0, 1], ids=["rows list themselves", "they do not"])
def test_a_search_done_elsewhere_is_kept(first):
    columns = ORDER[:, first:9]
    nb = Neighbors.from_arrays(columns, np.take_along_axis(D, columns, 1).astype(np.float32))
    np.testing.assert_array_equal(nb.indices, ORDER[:, 1:9])


def test_short_lists_are_extended_along_paths_within_their_piece():
    after = np.array([[1], [2], [3], [-1], [5], [4]])
    cloud = Neighbors.from_arrays(after, [[1.0], [2], [4], [np.inf], [1], [1]]).cloud
    distances = cloud.nearest(3)[1][cloud.inverse]
    assert distances[0].tolist() == [1, 3, 7]
    assert distances[3].tolist() == [4, 6, 7]
    assert distances[4].tolist() == [1, np.inf, np.inf]
    assert cloud.edges(3).nnz == 4 * 3 + 2


@pytest.mark.parametrize(
    ("indices", "distances", "message"),
    [
        ([[1], [2]], [[1], [1]], "Row 1 lists row 2"),
        ([[1.0], [0.0]], [[1], [1]], "whole numbers"),
        ([[1], [0]], [[1, 2], [1, 2]], "same shape"),
        ([[1], [0]], [[1], [np.nan]], "NaN"),
        ([[1], [0]], [[1], [-1]], "negative"),
    ],
)
def test_bad_arrays_are_refused(indices, distances, message):
    with pytest.raises(ValueError, match=message):
        Neighbors.from_arrays(indices, distances)
