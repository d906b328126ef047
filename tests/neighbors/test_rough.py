import numpy as np
from scipy.spatial.distance import cdist

import beltrami as bt
from beltrami.neighbors.rough import rough_squares


def test_rough_squares_are_proportional_to_the_true_ones_far_from_the_origin():
    X = 1e6 + np.random.default_rng(0).normal(size=(200, 40))
    cloud = bt.find_neighbors(X, 5).cloud
    points, targets = np.arange(150), np.arange(150, 200)
    true = cdist(X[cloud.first[points]], X[cloud.first[targets]], "sqeuclidean")
    rough = rough_squares(cloud, targets)(points)
    np.testing.assert_allclose(rough / rough.mean(), true / true.mean(), rtol=1e-5)
