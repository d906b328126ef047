import numpy as np
import pytest
from scipy.spatial.distance import cdist

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob, sphere


@pytest.mark.parametrize("width", [3, 30])
def test_the_scaled_flat_roll(width):
    X, flat = swiss_roll(3000)
    result = bt.distortion(np.pad(X, ((0, 0), (0, width - 3))), flat * [3, 0.5])
    assert np.mean(np.abs(result.stretch / [3, 0.5] - 1) < 0.08) > 0.99
    assert np.median(result.angle) == pytest.approx(6, 0.02)


def test_the_stereographic_map_keeps_angles_and_magnifies_by_its_formula():
    X = sphere(20_000)
    X = X[X[:, 2] < 0.3]
    result = bt.distortion(X, X[:, :2] / (1 - X[:, 2:]))
    np.testing.assert_allclose(result.stretch, 1 / (1 - X[:, [2, 2]]), rtol=0.1)
    assert np.quantile(result.angle, 0.9) < 1.03
    assert np.corrcoef(result.area, (1 - X[:, 2]) ** -2)[0, 1] > 0.99


def test_a_projection_stretches_nothing_in_the_directions_it_keeps():
    X = blob(1000, 3)
    np.testing.assert_allclose(bt.distortion(X, X[:, :2]).stretch, 1)


def test_a_curve_has_one_stretch_and_no_angles():
    X = sphere(1000, 1)
    result = bt.distortion(X, 2 * X)
    np.testing.assert_allclose(result.stretch, [[2, 0]] * 1000, atol=1e-9)
    assert (result.dimension, result.angle.max()) == (1, 1)


def test_rows_outside_the_sample_take_their_neighbours_values():
    X = np.random.default_rng(0).random((5000, 2)) + 1
    result = bt.distortion(X, np.column_stack([X[:, 0] ** 2, X[:, 1]]), n_samples=500)
    assert result.n_samples == 500
    np.testing.assert_allclose(result.stretch[:, 0], 2 * X[:, 0], rtol=0.1)


def test_lengths_are_in_the_units_of_the_metric():
    X = np.random.default_rng(0).uniform(-0.05, 0.05, (500, 2))
    given = {
        "haversine": X,
        "precomputed": cdist(X, X),
        "cosine": np.pad(X, ((0, 0), (0, 1)), constant_values=1),
    }
    for metric, rows in given.items():
        np.testing.assert_allclose(bt.distortion(rows, 3 * X, metric=metric).stretch, 3, rtol=0.01)
    found = bt.find_neighbors(X, 30)
    listed = bt.distortion(bt.Neighbors.from_arrays(found.indices, found.distances), 3 * X)
    np.testing.assert_allclose(np.median(listed.stretch, axis=0), 3, rtol=0.02)


def test_a_collapsed_map_is_finite():
    result = bt.distortion(blob(100, 2), np.zeros((100, 2)))
    assert (result.stretch.max(), result.angle.min(), result.area.max()) == (0, 1e6, 0)
