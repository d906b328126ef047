"""Conformal maps of meshes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist

import beltrami as bt
from beltrami.geometry import mesh_maps
from beltrami.geometry.boundary_first import Dirichlet
from tests.data import shared_file
from tests.diagnostics.shapes import sphere
from tests.geometry.surfaces import grid, hemisphere, hull, misfit, on_sphere, torus_mesh


def signed_sizes(mesh, flat):
    """Areas in the plane, or volumes under the faces on the sphere."""
    corners = flat.coordinates[mesh.faces]
    return np.linalg.det(corners if corners.shape[2] == 3 else corners[:, 1:] - corners[:, :1])


def tube(closed):
    u, v, faces = grid(20, 10, (closed, False))
    u = u * (2 * np.pi if closed else 4)
    return bt.Mesh(np.column_stack([np.cos(u), np.sin(u), v]), faces), np.column_stack([u, v])


def test_a_cylinder_patch_unrolls_at_its_own_size():
    mesh, unrolled = tube(closed=False)
    flat = bt.flatten(mesh)
    assert np.abs(flat.mu).max() < 1e-8
    assert_allclose(pdist(flat.coordinates), pdist(unrolled), rtol=0.003)


@pytest.mark.parametrize("a", [0.25, 1, 3])
def test_a_stretch_has_its_closed_form(a):
    u, v, faces = grid(4, 5)
    mu = bt.beltrami_coefficient(bt.Mesh(np.column_stack([u, v]), faces), np.c_[a * u, v])
    assert_allclose(np.abs(mu), abs(a - 1) / (a + 1), atol=1e-12)
    assert_allclose(mu[::2], (a - 1) / (a + 1), atol=1e-12)  # Their first side runs along x.


@pytest.mark.parametrize("n", [1000, 12_000])
def test_a_hemisphere_gets_its_stereographic_projection(n):
    mesh, plane = hemisphere(n)
    flat = bt.flatten(mesh, n_jobs=1)
    assert misfit(flat.coordinates, plane) < 0.01
    assert (signed_sizes(mesh, flat) > 0).all()
    assert_array_equal(bt.flatten(mesh, n_jobs=3).coordinates, flat.coordinates)


def test_a_large_disc_with_slivers_is_as_conformal_as_its_stereographic_projection():
    plane = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    plane = plane[np.linalg.norm(plane, axis=1) < 1]
    mesh = bt.Mesh(on_sphere(plane), Delaunay(plane).simplices)
    stereographic = np.abs(bt.beltrami_coefficient(mesh, plane))
    assert np.abs(bt.flatten(mesh).mu).mean() < stereographic.mean()


def test_a_long_rippled_strip_is_as_conformal_as_by_a_direct_solver(monkeypatch):
    u, v = (each.ravel() for each in np.mgrid[0:60:1500j, 0:1:20j])
    i = (20 * np.arange(1499)[:, None] + np.arange(19)).ravel()
    faces = np.vstack([i[:, None] + [0, 20, 1], i[:, None] + [1, 20, 21]])
    mesh = bt.Mesh(np.column_stack([u, v, 0.2 * np.sin(u / 0.3) * np.sin(3 * v)]), faces)
    found = np.abs(bt.flatten(mesh).mu).mean()
    monkeypatch.setattr(mesh_maps, "Dirichlet", lambda *given, exact: Dirichlet(*given, True))
    assert found == pytest.approx(np.abs(bt.flatten(mesh).mu).mean(), rel=0.02)


def test_a_sphere_maps_to_itself():
    mesh = hull(sphere(500))
    assert misfit(bt.flatten(mesh).coordinates, mesh.vertices) < 0.02


@pytest.mark.parametrize("seed", [3, 4])
def test_a_large_closed_mesh_shows_no_trace_of_the_pole(seed):
    """The error of linear elements is about an edge's length, which is 0.05."""
    round_ = hull(sphere(11_000, seed=seed))
    error = np.abs(bt.flatten(bt.Mesh(round_.vertices * [3, 1, 1], round_.faces)).mu)
    assert error.mean() < 0.05
    assert error.max() < 0.5


@pytest.mark.parametrize("name", ["hand", "hemisphere", "spot"])
def test_no_face_of_a_real_mesh_is_turned_over(name):
    mesh = bt.read_mesh(shared_file(f"meshes/{name}.obj"))
    assert (signed_sizes(mesh, bt.flatten(mesh)) > 0).all()


@pytest.mark.parametrize("n", [800, 11_000])
def test_no_face_of_a_rough_or_stretched_mesh_is_turned_over(n):
    rng = np.random.default_rng(n)
    plane, round_ = rng.uniform(-1, 1, (n, 2)), hull(sphere(n, seed=1))
    heights = 2 * np.exp(-12 * np.sum(plane**2, axis=1)) + rng.normal(0, n**-0.5, n)
    rough = bt.Mesh(np.column_stack([plane, heights]), Delaunay(plane).simplices)
    for mesh in rough, bt.Mesh(round_.vertices * [4, 1, 0.5], round_.faces):
        assert (signed_sizes(mesh, bt.flatten(mesh)) > 0).all()


def test_units_winding_and_spare_vertices_do_not_matter():
    mesh = hemisphere(200)[0]
    faces = np.where(np.arange(len(mesh.faces))[:, None] % 5, mesh.faces, mesh.faces[:, ::-1])
    flat = bt.flatten(bt.Mesh(1e-9 * np.vstack([[7, 7, 7], mesh.vertices]), faces + 1))
    assert np.isnan(flat.coordinates[0]).all()
    assert_allclose(1e9 * pdist(flat.coordinates[1:]), pdist(bt.flatten(mesh).coordinates), 1e-5)


@pytest.mark.parametrize(
    ("faces", "message"),
    [
        ([[0, 1, 2], [1, 0, 3], [0, 1, 4]], "vertices [01] and [01] is non-manifold: 3 faces"),
        ([[0, 1, 2], [2, 1, 1]], "Face 1 is degenerate"),
        ([[0, 1, 2], [3, 4, 5]], "2 pieces"),
        ([[0, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 0], [4, 0, 1]], "not orientable"),
        ([[0, 1, 2], [2, 1, 3], [2, 3, 4], [4, 3, 5], [4, 5, 0]], "Vertex 0 is non-manifold"),
    ],
)
def test_a_fault_is_named(faces, message):
    with pytest.raises(ValueError, match=message):
        bt.flatten(bt.Mesh(sphere(6), faces))


def test_other_surfaces_are_named():
    with pytest.raises(ValueError, match="genus 1"):
        bt.flatten(torus_mesh(6))
    with pytest.raises(ValueError, match="2 boundary loops"):
        bt.flatten(tube(closed=True)[0])
