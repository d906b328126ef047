"""The angle along a loop."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

import beltrami as bt
from beltrami.diagnostics.shape.tour import tour_angles
from beltrami.neighbors.points import Points
from benchmarks.suites import curves
from tests.data import shared_arrays
from tests.diagnostics.shapes import blob, torus
from tests.geometry.surfaces import angles, degrees_off, klein_bottle, noisy, trefoil


def circle(angle):
    return np.column_stack([np.cos(angle), np.sin(angle)])


@pytest.mark.parametrize(("n", "noise", "seed"), [(600, 0.05, 1), (2000, 0.1, 2), (8000, 0.08, 3)])
def test_a_noisy_trefoil(n, noise, seed):
    X, t = trefoil(n, seed)
    found = bt.circular_coordinates(noisy(X, noise))
    assert found.shape == (n, 1)
    assert ((found >= 0) & (found < 2 * np.pi)).all()
    assert degrees_off(found[:, 0], t) < 10


@pytest.mark.parametrize(("n", "noise"), [(1000, 0), (3000, 0.08)])
def test_the_angle_follows_length_and_not_density(n, noise):
    t = np.random.default_rng(4).vonmises(0, 1, n)
    assert degrees_off(bt.circular_coordinates(noisy(circle(t), noise))[:, 0], t) < 6


def test_a_torus_has_two_angles():
    u, v = angles(2500, 5)
    flat = bt.circular_coordinates(np.hstack([circle(u), circle(v)]))
    round_ = bt.circular_coordinates(torus(2500, 5))
    for found in flat, round_:
        assert found.shape[1] == 2
        for truth in u, v:
            assert min(degrees_off(column, truth) for column in found.T) < 6


def test_a_thin_torus_gets_the_larger_sample_that_its_small_loop_needs():
    u, v = angles(12_000, 1)
    found = bt.circular_coordinates(np.c_[(3.5 + np.cos(v))[:, None] * circle(u), np.sin(v)])
    for truth in u, v:
        assert min(degrees_off(column, truth) for column in found.T) < 8


def test_a_klein_bottle_has_only_one():
    found = bt.circular_coordinates(klein_bottle(3000, 6))
    assert found.shape[1] == 1
    assert degrees_off(found[:, 0], angles(3000, 6)[0]) < 10


def test_an_angle_is_nan_off_its_piece():
    t = angles(900, 7)[0]
    X = np.vstack([0.2 * blob(600, 2) + 20, circle(t[:500]), circle(t[500:]) + 9])
    found = bt.circular_coordinates(X, n_jobs=1)
    assert_array_equal(np.isfinite(found), np.repeat([[0, 0], [1, 0], [0, 1]], [600, 500, 400], 0))
    assert degrees_off(found[1100:, 1], t[500:]) < 10
    assert_array_equal(bt.circular_coordinates(bt.find_neighbors(X, 5), n_jobs=3), found)


def test_the_poses_of_objects_on_a_turntable():
    coil, order = shared_arrays("coil20"), np.random.default_rng(0).permutation(72)
    right = 0
    for thing in range(1, 21):
        with warnings.catch_warnings(action="ignore", category=bt.BeltramiWarning):
            found = bt.circular_coordinates(coil["X"][coil["y"] == thing][order])
        right += found.shape[1] == 1 and degrees_off(found[:, 0], order * np.pi / 36) < 15
    assert right >= 15


def test_other_closed_curves_in_steps_do_as_well():
    sets = [curves.curve(kind, seed) for kind in curves.KINDS for seed in range(100, 108)]
    assert np.mean([curves.is_right(*one) for one in sets]) >= 15 / 20


def test_a_curve_that_nearly_repeats_is_followed_all_the_way():
    t = np.random.default_rng(0).permutation(90) * 2 * np.pi / 90
    X = np.hstack([circle(2 * t), 0.12 * circle(t)])
    assert degrees_off(bt.circular_coordinates(X)[:, 0], t) < 1


@pytest.mark.parametrize(
    "X", [blob(300, 2), blob(60, 8), circle(np.linspace(0, 4, 80)), blob(80, 9).cumsum(axis=0)]
)
def test_without_a_loop_there_is_no_angle(X):
    with pytest.warns(bt.BeltramiWarning, match="no sure loop"):
        assert bt.circular_coordinates(X).shape == (len(X), 0)


def open_steps(kind, n):
    """Rows that can be visited in even steps, and have no loop."""
    t = np.linspace(0, 1, n)
    return {
        "moving spot": noisy(np.exp(-((n * (t[:, None] - t)) ** 2) / 20), 0.05),
        "drifting series": lfilter([1], [1, -0.8], blob(n, 200), axis=0),
        "hairpin": np.column_stack([np.abs(t - 0.5) * n, 2.8 * t]),
        "spiral": circle(12 * t) * (1 + t[:, None]),
        "ladder": np.mgrid[: n // 2, :2].reshape(2, -1).T * [1, 1.5],
        "lattice": np.mgrid[: n // 8, :8].reshape(2, -1).T * [1, 1.2],
    }[kind]


@pytest.mark.parametrize("n", [48, 64, 144])
@pytest.mark.parametrize(
    "kind", ["moving spot", "drifting series", "hairpin", "spiral", "ladder", "lattice"]
)
def test_a_tour_does_not_close_what_is_open(kind, n):
    cloud = Points.of(open_steps(kind, n), 2, "euclidean", 0)
    assert tour_angles(cloud, np.arange(cloud.n_points)) is None


@pytest.mark.parametrize("n", [1500, 7000])
def test_a_loop_in_two_columns_of_many(n):
    t = angles(n, 8)[0]
    X = np.hstack([blob(n, 3), noisy(circle(t), 0.05), blob(n, 2, seed=1)])
    assert degrees_off(bt.circular_coordinates(X)[:, 0], t) < 10


def test_a_short_loop_is_found_beside_a_long_one():
    t = angles(1500, 9)[0]
    X = np.vstack([5 * circle(t[:1250]), circle(t[1250:]) + np.array([6, 0])])
    found = bt.circular_coordinates(noisy(X, 0.02))
    assert found.shape[1] == 2
    for rows in slice(1250), slice(1250, None):
        assert min(degrees_off(column, t[rows]) for column in found[rows].T) < 15


@pytest.mark.parametrize(("n", "noise", "seed"), [(250, 0, 0), (250, 0.1, 3), (3000, 0.2, 0)])
def test_a_trefoil_whose_strands_touch_gets_a_warning(n, noise, seed):
    with pytest.warns(bt.BeltramiWarning, match="may mislead.*unclear"):
        bt.circular_coordinates(noisy(trefoil(n, seed)[0], noise, seed))


@pytest.mark.parametrize("noise", [0, 0.06])
def test_a_true_crossing_leaves_two_clear_loops(noise):
    t = angles(1500, 0)[0]
    shape = bt.topology(noisy(np.column_stack([np.sin(t), np.sin(2 * t) / 2]), noise))
    assert (shape.betti, shape.clear) == ((1, 2, 0), True)
