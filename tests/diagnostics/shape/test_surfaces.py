"""Orientability, and the names of closed surfaces."""

import numpy as np
import pytest

import beltrami as bt
from beltrami.diagnostics.shape.surfaces import surface_name
from tests.diagnostics.shapes import blob, sphere, torus
from tests.geometry.surfaces import cylinder, klein_bottle, mobius, noisy, projective_plane


@pytest.mark.parametrize(
    ("shape", "orientable", "surface"),
    [
        (sphere, True, "sphere"),
        (torus, True, "torus"),
        (cylinder, True, None),
        (mobius, False, None),
        (klein_bottle, False, "klein bottle"),
        (projective_plane, False, "projective plane"),
    ],
)
def test_each_surface_is_told_from_the_others(shape, orientable, surface):
    found = bt.topology(noisy(shape(3000, seed=11), 0.01))
    assert (found.orientable, found.surface) == (orientable, surface)
    assert (surface or "") in found.description.lower()
    assert ("torus" in found.description) == (surface == "torus")


def test_one_twisted_piece_makes_the_whole_one_sided():
    found = bt.topology(np.vstack([sphere(700), mobius(600) + 10]))
    assert (found.orientable, found.surface) == (False, None)
    assert [part.orientable for part in found.parts.values()] == [True, False]


def test_rows_on_no_manifold_are_unclear():
    found = bt.topology(blob(500, 12))
    assert (found.orientable, found.surface) == (None, None)


def test_names_follow_the_euler_characteristic():
    assert surface_name(4, 1, True) == "surface of genus 2"
    assert surface_name(3, 1, False) == "surface with 3 cross-caps"
    assert surface_name(1, 1, True) is None
    assert surface_name(2, 1, None) is None
