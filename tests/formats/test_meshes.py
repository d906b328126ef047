"""Mesh files."""

import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import beltrami as bt
from tests.geometry.surfaces import hemisphere


@pytest.mark.parametrize("kind", ["obj", "ply", "off", "stl"])
def test_each_format_gives_the_same_surface(kind, tmp_path):
    mesh, path = hemisphere(50)[0], tmp_path / f"m.{kind.upper()}"
    trimesh.Trimesh(mesh.vertices, mesh.faces.copy(), process=False).export(path, kind)
    found = bt.read_mesh(path)
    assert (len(found.vertices), found.euler_characteristic) == (50, 1)
    assert_allclose(found.vertices[found.faces], mesh.vertices[mesh.faces], atol=1e-6)


def test_materials_seams_and_quads_leave_the_vertices_as_written(tmp_path):
    vertices = "v 9 9 9\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 0 0\nvt 0 0\nvt 1 1\n"
    faces = "o a\nusemtl a\nf 2/1 3/2 4/1 5/2\no b\nusemtl b\nf 3/1 6/1 4/2\n"
    (tmp_path / "m.obj").write_text("mtllib absent.mtl\n" + vertices + faces)
    mesh = bt.read_mesh(tmp_path / "m.obj")
    assert_array_equal(mesh.vertices[:, 0], [9, 0, 1, 1, 0, 2])
    assert (mesh.face_areas.sum(), mesh.euler_characteristic) == (1.5, 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "1,2", "not a mesh file"),
        ("m.ply", "nonsense", "damaged"),
        ("m.obj", "v 0 0 0\nv 1 0 0\n", "no faces"),
        ("m.obj", "v 0 0 0\nv 1 0 0\nf 1 2 7\n", "damaged|names vertex"),
    ],
)
def test_a_bad_file_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        bt.read_mesh(tmp_path / name)
