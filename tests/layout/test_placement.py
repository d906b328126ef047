import numpy as np
import pytest
from scipy.optimize import minimize

from beltrami.layout.placement import favour_nearest, settle


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.0), (1.58, 0.9), (0.3, 1.4)])
def test_a_row_settles_at_the_minimum_among_most_of_its_neighbours(a, b):
    rng = np.random.default_rng(0)
    positions = np.vstack([[50.0, 50.0], 0.4 * rng.normal(size=(9, 2))])
    weights = np.linspace(1, 0.3, 10)

    def energy(y):
        return weights @ np.log1p(a * ((y - positions) ** 2).sum(axis=1) ** b)

    placed = settle(positions, np.arange(10)[None], weights[None], a, b)
    np.testing.assert_allclose(placed[0], minimize(energy, [0, 0]).x, atol=0.01)


def test_a_row_very_near_a_fitted_one_lands_on_it():
    positions = np.array([[50.0, 50.0], [0, 0], [0, 0.1], [0.1, 0], [7, 7]])
    distances = np.array([[1e-4, 1, 1, 1, np.inf], [0, 1, 1, 1, np.inf]])
    weights = favour_nearest(np.ones((2, 5)), distances)
    placed = settle(positions, np.array([[0, 1, 2, 3, 99]] * 2), weights, 1.0, 1.0)
    np.testing.assert_allclose(placed, 50, atol=1e-6)
