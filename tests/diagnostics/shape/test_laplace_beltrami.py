import numpy as np
import pytest

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob, sphere


def test_an_unevenly_sampled_sphere():
    X = sphere(60_000)
    X = X[3 * np.random.default_rng(1).random(len(X)) < 2 + X[:, 2]][:25_000]
    values, vectors = bt.laplace_beltrami(2 * X, 16)
    degree = np.repeat(np.arange(4), [1, 3, 5, 7])
    np.testing.assert_allclose(values, degree * (degree + 1) / 4, rtol=0.04, atol=1e-9)
    np.testing.assert_allclose(vectors[:, 0], 1)
    # The next three are √3 times the coordinates, turned somehow.
    turn, residual = np.linalg.lstsq(X, vectors[:, 1:4])[:2]
    np.testing.assert_allclose(turn.T @ turn, 3 * np.eye(3), atol=0.1)
    assert np.all(residual / len(X) < 0.01)


def test_the_roll_has_the_spectrum_of_its_flat_rectangle():
    X, flat = swiss_roll(3000)
    values, _ = bt.laplace_beltrami(X, 4)
    np.testing.assert_allclose(values, (np.arange(4) * np.pi / np.ptp(flat[:, 0])) ** 2, 0.08)


def test_a_regular_grid_on_a_flat_torus():
    u, v = np.indices((60, 60)).reshape(2, -1) * np.pi / 30
    values, _ = bt.laplace_beltrami(
        np.column_stack([np.cos(u), np.sin(u), np.cos(v), np.sin(v)]), 9
    )
    np.testing.assert_allclose(values, [0, 1, 1, 1, 1, 2, 2, 2, 2], rtol=0.02)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_outside_the_sample_are_interpolated(metric):
    X = sphere(6000, 1)
    values, vectors = bt.laplace_beltrami(X, 3, n_samples=1500, metric=metric)
    np.testing.assert_allclose(values, [0, 1, 1], atol=0.05)
    fitted = X @ np.linalg.lstsq(X, vectors[:, 1:])[0]
    assert np.abs(fitted - vectors[:, 1:]).max() < 0.1


def test_each_piece_adds_a_zero_and_a_stray_row_adds_nothing():
    X = np.vstack([sphere(1000, 1), 2 * sphere(2000, 1, seed=1) + 10, [[500, 500]]])
    values, vectors = bt.laplace_beltrami(X, 4)
    np.testing.assert_allclose(values, [0, 0, 0.25, 0.25], rtol=0.05)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize("d", [10, 50])
def test_too_few_rows_for_the_dimension_is_a_warning(d):
    with pytest.warns(bt.BeltramiWarning, match="Give more rows"):
        bt.laplace_beltrami(blob(400, d), 4)


def test_a_bandwidth_that_joins_nothing_is_refused():
    with pytest.raises(ValueError, match="raise sigma"):
        bt.laplace_beltrami(sphere(200), 4, sigma=1e-6)


def test_a_sparse_roll_has_the_spectrum_of_its_flat_strip():
    X, flat = swiss_roll(700)
    expected = (np.pi * np.arange(1, 4) / np.ptp(flat[:, 0])) ** 2
    np.testing.assert_allclose(bt.laplace_beltrami(X, 4).values[1:], expected, rtol=0.1)
