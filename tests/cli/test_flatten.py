"""``beltrami flatten``."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_array_equal

import beltrami as bt
from beltrami.cli import main
from tests.diagnostics.shapes import sphere
from tests.geometry.surfaces import hemisphere, hull, torus_mesh


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(mesh):
    trimesh.Trimesh(mesh.vertices, mesh.faces.copy(), process=False).export("m.ply")
    return "m.ply"


def texture(name):
    lines = Path(name).read_text().splitlines()
    return np.array([line.split()[1:] for line in lines if line.startswith("vt ")], float)


def test_a_disc_keeps_its_vertices_and_gains_conformal_texture_coordinates(capsys):
    assert main(["flatten", written(hemisphere(300)[0])]) == 0
    mesh, places = bt.read_mesh("m-flat.obj"), texture("m-flat.obj")
    assert_array_equal(mesh.vertices, bt.read_mesh("m.ply").vertices)
    assert (places.min(), places.max()) == (0, 1)
    assert np.abs(bt.beltrami_coefficient(mesh, places)).mean() < 0.05
    assert "0 turned over" in capsys.readouterr().err


def test_no_face_of_a_sphere_spans_the_date_line():
    assert main(["flatten", written(hull(sphere(300))), "-o", "out.obj"]) == 0
    loaded = trimesh.load_mesh("out.obj", process=False)
    assert np.sum(np.ptp(loaded.visual.uv[loaded.faces, 0], axis=1) > 0.5) <= 2  # At the poles.


def test_a_refusal_writes_nothing(capsys):
    assert main(["flatten", written(torus_mesh(6)), "-o", "out.obj"]) == 1
    assert main(["flatten", "m.ply", "-o", "out.csv"]) == 1
    said = capsys.readouterr().err
    assert "genus 1" in said
    assert "should end in .obj" in said
    assert [path.name for path in Path().iterdir()] == ["m.ply"]
