"""A mesh's own measurements, and the functions that take one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

import beltrami as bt
from tests.diagnostics.shapes import sphere
from tests.geometry.surfaces import hemisphere, hull, sunflower, torus_mesh

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("mesh", "chi"), [(hull(sphere(200)), 2), (hemisphere(200)[0], 1), (torus_mesh(8), 0)]
)
def test_angle_defects_sum_to_two_pi_chi(mesh, chi):
    assert mesh.euler_characteristic == chi
    assert mesh.angle_defects.sum() == pytest.approx(2 * np.pi * chi, abs=1e-9)
    assert mesh.vertex_areas.sum() == pytest.approx(mesh.face_areas.sum())


def test_the_laplacian_gives_the_dirichlet_energy_of_a_linear_function():
    plane = np.vstack([np.random.default_rng(0).random((50, 2)), [[0, 0], [0, 1], [1, 0], [1, 1]]])
    mesh, f = bt.Mesh(plane, Delaunay(plane).simplices), plane @ [3, 4]
    assert f @ mesh.laplacian() @ f == pytest.approx(25)
    assert_allclose((mesh.laplacian() @ f)[:50], 0, atol=1e-9)


def test_a_sphere_has_its_spectrum_and_curvature():
    unit = hull(sphere(1200))
    mesh = bt.Mesh(np.vstack([2 * unit.vertices, [9, 9, 9]]), unit.faces)
    values, vectors = bt.laplace_beltrami(mesh, 9)
    assert_allclose(4 * values, [0, 2, 2, 2, 6, 6, 6, 6, 6], rtol=0.02, atol=1e-8)
    assert_allclose(vectors[:-1, 0], 1, rtol=1e-5)
    found = bt.curvature(mesh)
    assert np.median(found[:-1]) == pytest.approx(2 / 4, rel=0.05)
    assert np.isnan([found[-1], vectors[-1, 0]]).all()


def test_the_turning_of_the_boundary_is_no_curvature():
    whole = hull(sphere(1200))
    mesh = bt.Mesh(whole.vertices, whole.faces[(whole.vertices[whole.faces, 2] > 0).all(axis=1)])
    assert np.median(bt.curvature(mesh)[mesh.on_boundary]) == pytest.approx(2, rel=0.1)


def test_paths_run_straight_across_faces():
    plane = sunflower(400)
    found = bt.geodesic_distances(bt.Mesh(plane, Delaunay(plane).simplices), [0, -1])
    assert_allclose(found, cdist(plane[[0, -1]], plane), rtol=0.01)
    points = sphere(1500)
    arcs = np.arccos(np.clip(points[:3] @ points.T, -1, 1))
    # Where paths converge again the method is of first order: within an edge, of length 0.1.
    errors = np.abs(bt.geodesic_distances(hull(points), [0, 1, 2]) - arcs)
    assert errors.mean() < 0.02
    assert errors.max() < 0.1


@pytest.mark.parametrize(
    ("vertices", "faces", "message"),
    [
        (TRIANGLE, [[0, 1, 3]], "Face 0 names vertex 3"),
        (TRIANGLE, [[0, 1, 2, 0]], "one triangle a row"),
        (TRIANGLE, [[0.0, 1, 2]], "whole numbers"),
        ([[0, 0], [1, np.nan], [0, 1]], [[0, 1, 2]], "Vertex 1 holds NaN"),
    ],
)
def test_bad_arrays_are_refused(vertices, faces, message):
    with pytest.raises(ValueError, match=message):
        bt.Mesh(vertices, faces)


def test_what_takes_only_rows_asks_for_the_vertices():
    with pytest.raises(TypeError, match=r"Pass mesh\.vertices"):
        bt.topology(bt.Mesh(np.eye(3), [[0, 1, 2]]))
