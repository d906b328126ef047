"""A grown cloud against a search of all the rows."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from beltrami.neighbors.growth import grown
from beltrami.neighbors.points import Points

ROWS = np.random.default_rng(0).integers(0, 9, (200, 12)).astype(float)
ROWS[150:] += np.random.default_rng(1).uniform(size=(50, 12))  # The old rows are stored as bytes.
ROWS[[20, 160, 171]] = ROWS[[3, 3, 170]]
WIDE = sp.hstack([sp.csr_array(ROWS), sp.csr_array((200, 5000))], format="csr")


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (ROWS, "euclidean"),
        (ROWS[:, :3] + ROWS[:, 3:6] / 10, "manhattan"),
        (ROWS, "cosine"),
        (ROWS / 10, "canberra"),
        (ROWS, lambda a, b: np.abs(a - b).max()),
        (WIDE, "cosine"),
        (WIDE, "jaccard"),
    ],
)
def test_new_points_have_the_neighbours_of_a_whole_search(X, metric):
    old, whole = Points.of(X[:150], 3, metric, 0), Points.of(X, 40, metric, 0)
    growth = grown(old, X[150:], 40, 0)
    cloud = growth.cloud
    assert_array_equal(cloud.first[cloud.inverse], whole.first[whole.inverse])
    assert_array_equal(cloud.first[growth.old], old.first)
    same = whole.inverse[cloud.first]
    assert_allclose(growth.distances, whole.distances[same[growth.new]], atol=1e-9)
    # An old point's list is exact if each of its three nearest lists it in return.
    listed = whole.indices[whole.indices[same, :3]] == same[:, None, None]
    exact = listed.any(axis=2).all(axis=1)
    assert exact.mean() > 0.5
    assert_allclose(cloud.distances[exact], whole.distances[same[exact], :3], atol=1e-9)
    assert_allclose(cloud.pair_distances(np.arange(len(same)), cloud.indices), cloud.distances)


def test_old_rows_keep_their_mass_and_a_new_one_has_one():
    old = Points.of(ROWS[:150], 3, "euclidean", 0).weighted(np.full(150, 2.0))
    cloud = grown(old, ROWS[150:], 5, 0).cloud
    assert_array_equal(cloud.mass[cloud.inverse[[0, 3, 150, 170]]], [2, 5, 1, 2])
