import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer, load_digits

import beltrami as bt
from tests.data import shared_arrays, shared_file, swiss_roll
from tests.diagnostics.shapes import blob, penguins, red_wine, sphere, standardized, torus
from tests.embedding.shapes import with_strays


@pytest.mark.parametrize(
    ("X", "betti"),
    [
        pytest.param(sphere(1000, 1), (1, 1, 0), id="circle"),
        pytest.param(sphere(600, 1) + 0.1 * blob(600, 2, 1), (1, 1, 0), id="noisy circle"),
        pytest.param(sphere(2000), (1, 0, 1), id="sphere"),
        pytest.param(torus(3000), (1, 2, 1), id="torus"),
        pytest.param(swiss_roll(1000)[0], (1, 0, 0), id="sparse roll"),
        pytest.param(swiss_roll(5000, noise=0.2)[0], (1, 0, 0), id="roll"),
        pytest.param(swiss_roll(3000, hole=True)[0], (1, 1, 0), id="roll with a hole"),
        *(pytest.param(blob(2000, d), (1, 0, 0), id=f"blob in {d}") for d in (2, 3, 10)),
    ],
)
def test_betti_numbers(X, betti):
    result = bt.topology(X)
    assert result.betti == betti
    assert result.clear
    assert [mask.sum() for mask in result.features] == list(betti)
    assert [len(mask) for mask in result.features] == [len(pairs) for pairs in result.diagrams]


def test_a_loop_dies_at_a_third_of_its_length():
    angle = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    result = bt.topology(5 * np.column_stack([np.cos(angle), np.sin(angle)]))
    assert result.diagrams[1][result.features[1], 1] == pytest.approx([10 * np.pi / 3], 0.02)
    assert "one closed loop" in result.description


def test_each_piece_is_studied_alone():
    ring = 1e-3 * np.pad(sphere(300, 1), ((0, 0), (0, 1)))
    result = bt.topology(np.vstack([ring + 10, sphere(800)]))
    assert result.betti == (2, 1, 1)
    assert [part.betti for part in result.parts.values()] == [(1, 0, 1), (1, 1, 0)]
    np.testing.assert_array_equal(result.piece, np.repeat([1, 0], [300, 800]))


def test_groups_are_studied_alone_and_unlabelled_rows_left_out():
    X = np.vstack([sphere(300, 1), 0.6 * blob(700, 2, 1)])
    result = bt.topology(X, ["ring"] * 300 + ["cloud"] * 600 + [None] * 100)
    assert {name: part.betti for name, part in result.parts.items()} == {
        "cloud": (1, 0, 0),
        "ring": (1, 1, 0),
    }
    np.testing.assert_array_equal(result.piece, np.repeat([1, 0, -1], [300, 600, 100]))


def test_pieces_past_the_largest_thirty_are_counted_but_not_searched():
    result = bt.topology(blob(1000, 2) + 100 * np.repeat(np.arange(40), 25)[:, None])
    assert (result.betti, len(result.parts), result.clear) == ((40, 0, 0), 30, False)


@pytest.mark.parametrize("X", [blob(10, 2), blob(300, 100), torus(1000)])
def test_thin_evidence_is_unclear(X):
    result = bt.topology(X)
    assert not result.clear
    assert "unclear" in result.description


def test_small_random_clouds_show_no_loop():
    assert {bt.topology(blob(80, 2, seed)).betti[1:] for seed in range(20)} == {(0, 0)}


def test_cyclooctane():
    assert bt.topology(shared_arrays("cyclooctane")["X"]).betti == (1, 1, 2)


def test_turning_objects_trace_loops():
    coil = shared_arrays("coil20")
    assert sum(part.betti[1] > 0 for part in bt.topology(coil["X"], coil["y"]).parts.values()) >= 15


@pytest.mark.parametrize(
    "table",
    [
        lambda: load_digits().data,
        lambda: standardized(load_breast_cancer(as_frame=True).data),
        lambda: standardized(penguins().iloc[:, 2:6].dropna()),
        lambda: standardized(red_wine()),
        red_wine,
    ],
)
def test_ordinary_tables_show_no_loop(table):
    assert bt.topology(table()).betti[1:] == (0, 0)


def test_strays_between_the_layers_of_a_roll_close_no_loop():
    assert bt.topology(with_strays(swiss_roll(3000, 0.1, 2)[0], 60, 1)).betti == (1, 0, 0)


@pytest.mark.parametrize("third", [lambda x: np.clip(np.rint(3 + x), 1, 5), np.sign])
@pytest.mark.parametrize("n", [300, 1000])
def test_the_steps_of_a_rating_or_a_coin_make_no_loop(third, n):
    for seed in range(3):
        X = blob(n, 3, seed)
        X[:, 2] = third(X[:, 2])
        assert bt.topology(X / X.std(axis=0)).betti[1:] == (0, 0)


def test_a_ring_in_two_columns_is_found_among_independent_ones():
    X = blob(1000, 8)
    X[:, [2, 5]] = np.sqrt(2) * sphere(1000, 1, 1) + 0.1 * X[:, [2, 5]]
    result = bt.topology(X)
    assert (result.betti, result.columns) == ((1, 1, 0), (2, 5))


def test_a_neck_pinches_off_no_second_void():
    ball = sphere(1500)
    waist = 0.3 + 1.2 * np.abs(ball[:, :1] - 0.3)
    assert bt.topology(np.hstack([2 * ball[:, :1], waist * ball[:, 1:]])).betti == (1, 0, 1)


def test_the_edges_of_a_closed_mesh_enclose_one_void():
    lines = [line.split() for line in shared_file("meshes/spot.obj").read_text().splitlines()]
    vertices = np.array([line[1:4] for line in lines if line[:1] == ["v"]], float)
    corners = [[word.split("/")[0] for word in line[1:]] for line in lines if line[:1] == ["f"]]
    faces = np.array(corners, int) - 1
    ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = sp.csr_array((np.linalg.norm(vertices[ends[0]] - vertices[ends[1]], axis=1), ends))
    assert bt.topology(edges, metric="precomputed").betti == (1, 0, 1)
