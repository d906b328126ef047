"""Our persistence of loops, against ripser's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ripser import ripser
from scipy.spatial.distance import pdist, squareform

from beltrami.diagnostics.shape.rips import rips


def distances(kind, m):
    rng = np.random.default_rng(m)
    if kind == "no metric":
        return squareform(rng.random(m * (m - 1) // 2))
    if kind == "projective plane":
        X = rng.normal(size=(m, 3))
        return squareform(np.arccos(np.abs(1 - pdist(X, "cosine"))))
    if kind == "ties":
        return squareform(pdist(np.argwhere(rng.random((m // 8 + 1, 12)) < 0.7), "cityblock"))
    t = rng.uniform(0, 2 * np.pi, (m, 2))
    return squareform(pdist(np.hstack([np.cos(t), np.sin(t)])))


def in_order(diagram):
    return diagram[np.lexsort(diagram.T)]


@pytest.mark.parametrize("prime", [2, 47])
@pytest.mark.parametrize("m", [2, 5, 64, 130])
@pytest.mark.parametrize("kind", ["no metric", "projective plane", "ties", "torus"])
def test_the_diagrams_are_ripsers(kind, m, prime):
    given = distances(kind, m)
    pieces, loops = ripser(given, 1, coeff=prime, distance_matrix=True)["dgms"]
    found = rips(given, prime)
    assert_array_equal(found.pieces, pieces)
    assert_array_equal(in_order(found.loops), in_order(loops))


def test_one_point_is_one_piece():
    found = rips(np.zeros((1, 1)))
    assert (found.pieces.tolist(), found.loops.shape) == ([[0, np.inf]], (0, 2))


def test_turns_sum_to_zero_around_every_triangle_and_to_one_around_the_ring():
    t = np.linspace(0, 2 * np.pi, 70, endpoint=False)
    order = np.random.default_rng(0).permutation(70)
    X = np.column_stack([np.cos(t), np.sin(t)]) + np.random.default_rng(1).normal(0, 0.1, (70, 2))
    given = squareform(pdist(X[order]))
    found = rips(given, 47)
    loop = np.diff(found.loops).argmax()
    turns, joined = found.turns(loop), given < 0.999 * found.loops[loop, 1]
    is_triangle = joined[:, :, None] & joined[None] & joined[:, None]
    assert not (turns[:, :, None] + turns[None] - turns[:, None])[is_triangle].any()
    ring = np.argsort(order)
    assert abs(turns[ring, np.roll(ring, 1)].sum()) == 1
