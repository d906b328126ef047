"""Conformal maps of point clouds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob, sphere
from tests.geometry.surfaces import cylinder, in_columns, misfit, mobius, noisy


def cap(n, lowest, seed):
    """Part of a sphere, and its stereographic projection."""
    X = sphere(n, seed=seed)
    X = X[X[:, 2] > lowest]
    return X, X[:, :2] / (1 + X[:, 2:])


@pytest.mark.parametrize(("n", "columns", "hole"), [(1500, 3, True), (1500, 40, False)])
def test_a_roll_unrolls_at_its_own_size(n, columns, hole):
    X, unrolled = swiss_roll(n, seed=3, hole=hole)
    flat = bt.flatten(in_columns(X, columns))
    assert misfit(flat.coordinates, unrolled) < 0.02
    assert flat.coordinates.var(axis=0).sum() == pytest.approx(unrolled.var(axis=0).sum(), 0.03)
    assert np.abs(flat.mu).mean() < 0.01


@pytest.mark.parametrize(("lowest", "noise", "seed"), [(0, 0, 1), (0, 0.02, 2), (-0.5, 0, 3)])
def test_a_cap_gets_its_stereographic_projection(lowest, noise, seed):
    X, plane = cap(3000, lowest, seed)
    flat = bt.flatten(noisy(X, noise))
    assert misfit(flat.coordinates, plane) < 0.08
    assert np.abs(flat.mu).mean() < 0.05


def test_rows_beyond_the_sample_are_placed_too():
    X, unrolled = swiss_roll(22_000)
    assert misfit(bt.flatten(X).coordinates, unrolled) < 0.01


def test_neighbours_distances_and_copies_give_the_same_map():
    X = cap(1000, 0, 0)[0]
    expected = bt.flatten(X, n_jobs=1).coordinates
    assert_array_equal(bt.flatten(bt.find_neighbors(X), n_jobs=3).coordinates, expected)
    assert misfit(bt.flatten(cdist(X, X), metric="precomputed").coordinates, expected) < 0.01
    assert_array_equal(bt.flatten(np.vstack([X, X[:5]])).coordinates[-5:], expected[:5])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (sphere(1000), "closed"),
        (cylinder(1000), "loop"),
        (mobius(1000), "twist"),
        (sphere(1000, 3), "dimension is 3"),
        (blob(300, 30), "unclear"),
        (np.vstack([swiss_roll(900)[0], swiss_roll(900)[0] + 100]), "several pieces"),
    ],
)
def test_unfit_rows_are_refused_with_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        bt.flatten(X)
