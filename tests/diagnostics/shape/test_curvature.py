"""Scalar curvature of rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beltrami as bt
from tests.data import swiss_roll
from tests.diagnostics.shapes import blob, sphere, torus
from tests.geometry.surfaces import angles, in_columns, noisy, torus_mesh, trefoil


@pytest.mark.parametrize(
    ("n", "radius", "noise", "columns"),
    [(400, 1, 0, 3), (1500, 1e-6, 0.01, 3), (2500, 30, 0.03, 3), (800, 2, 0.005, 70)],
)
def test_a_sphere_has_two_over_its_radius_squared(n, radius, noise, columns):
    X = radius * noisy(in_columns(sphere(n, seed=n), columns), noise)
    assert np.median(bt.curvature(X)) == pytest.approx(2 / radius**2, rel=0.08)


@pytest.mark.parametrize(("d", "noise"), [(3, 0), (3, 0.02), (4, 0)])
def test_higher_spheres(d, noise):
    found = bt.curvature(noisy(sphere(1500, d, seed=7), noise))
    assert np.median(found) == pytest.approx(d * (d - 1), rel=0.1)


def test_what_is_only_bent_is_flat():
    # The roll bends at radii from 5, where a sphere would have 0.08.
    assert np.quantile(np.abs(bt.curvature(swiss_roll(1500, seed=4)[0])), 0.9) < 0.002
    assert abs(np.median(bt.curvature(swiss_roll(1500, 0.2, seed=4)[0]))) < 0.002
    assert not bt.curvature(trefoil(300)[0]).any()
    assert_allclose(bt.curvature(blob(300, 2)), 0, atol=1e-4)


@pytest.mark.parametrize(("n", "noise"), [(1200, 0), (3000, 0.04)])
def test_a_torus_follows_its_closed_form(n, noise):
    v = angles(n, 9)[1]
    found = bt.curvature(noisy(torus(n, 9), noise))
    assert np.corrcoef(found, 2 * np.cos(v) / (2 + np.cos(v)))[0, 1] >= 0.95


def test_so_does_a_mesh_of_it():
    mesh = torus_mesh()
    ring = np.hypot(*mesh.vertices[:, :2].T)
    assert_allclose(bt.curvature(mesh), 2 * (ring - 2) / ring, atol=0.03)


def test_distances_along_the_surface_are_enough():
    X = sphere(300)
    arcs = np.arccos(np.clip(X @ X.T, -1, 1)) * (1 - np.eye(300))
    assert np.median(bt.curvature(arcs, metric="precomputed")) == pytest.approx(2, rel=0.08)


def test_threads_neighbours_copies_and_a_far_row_change_nothing():
    X = sphere(600)
    expected = bt.curvature(X, n_jobs=1)
    assert_array_equal(bt.curvature(bt.find_neighbors(X, 4), n_jobs=3), expected)
    assert_array_equal(bt.curvature(np.vstack([X, X[:9]]))[-9:], expected[:9])
    assert_allclose(bt.curvature(np.vstack([X, [50, 50, 50]]))[:-1], 2, rtol=0.08)


@pytest.mark.parametrize("X", [blob(500, 25), sphere(12)])
def test_rows_on_no_clear_manifold_are_refused(X):
    with pytest.raises(ValueError, match="unclear"):
        bt.curvature(X)


def test_pieces_of_different_dimensions_are_refused():
    t = np.linspace(0, 6, 1200)
    ring = np.column_stack([np.cos(t), np.sin(t), 0 * t]) + 5
    with pytest.raises(ValueError, match="different dimensions, 1 and 2"):
        bt.curvature(np.vstack([sphere(600), ring]))
    found = bt.curvature(np.vstack([sphere(600), 2 * sphere(600, seed=1) + 9]))
    assert np.median(found.reshape(2, -1), axis=1) == pytest.approx([2, 0.5], rel=0.08)
