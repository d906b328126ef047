import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import beltrami as bt
from beltrami.diagnostics.shape.dimension_bias import angle_dimension, sphere_dimension
from tests.data import shared_arrays, swiss_roll
from tests.diagnostics.shapes import blob, red_wine, sphere, standardized


@pytest.mark.parametrize("d", range(1, 8))
def test_spheres(d):
    result = bt.intrinsic_dimension(sphere(10_000, d))
    assert result.clear
    assert result.by_method == pytest.approx(dict.fromkeys(["mle", "twonn", "local_pca"], d), 0.1)
    assert result.interval[0] <= result.dimension <= result.interval[1]
    assert result.dimension == pytest.approx(d, 0.1)
    assert result.coordinates == (d, d + 1)


def cube(n, d):
    return np.random.default_rng(0).random((n, d))


def flat_torus(n, d):
    angles = 2 * np.pi * cube(n, d)
    return np.hstack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize(
    ("shape", "d"),
    [(sphere, 10), (sphere, 20), (cube, 24), (cube, 60), (blob, 15), (flat_torus, 4)],
)
def test_many_dimensions_do_not_run_low_and_the_interval_holds_them(shape, d):
    # Spare columns, so that their number does not give the answer away.
    result = bt.intrinsic_dimension(np.pad(shape(2500, d), ((0, 0), (0, d))))
    assert result.dimension == pytest.approx(d, 0.06)
    # A bell curve has a trend across the scales, as if it hid thin directions, which adds room.
    room = 1.5 if shape is blob else 1.3
    assert 0.75 * d < result.interval[0] <= d <= result.interval[1] < room * d


def test_distances_alone_are_corrected_as_rows_are():
    X = np.pad(cube(1000, 20), ((0, 0), (0, 20)))
    given = bt.intrinsic_dimension(cdist(X, X), metric="precomputed")
    assert given.dimension == pytest.approx(20, 0.06)
    assert bt.intrinsic_dimension(X, metric="manhattan").dimension == pytest.approx(20, 0.2)


@pytest.mark.parametrize(("n", "d"), [(200, 8), (1000, 30)])
def test_the_closed_form_undoes_the_bias_on_a_sampled_sphere(n, d):
    near = [np.sort(cdist(X, X), axis=1)[:, 1:11] for X in (sphere(n, d, s) for s in range(5))]
    estimate = 1 / np.mean([np.log(each[:, -1:] / each[:, :-1]) for each in near])
    assert estimate < 0.95 * d
    assert sphere_dimension(estimate, n, 10) == pytest.approx(d, 0.03)


def test_angles_count_more_dimensions_than_a_patch_has_points():
    patches = blob(500 * 12, 40).reshape(500, 12, 40)
    patches -= patches.mean(axis=1, keepdims=True)
    assert angle_dimension(patches @ patches.mT) == pytest.approx(40, 0.04)


def test_noise_is_left_behind_at_coarser_scales():
    X = np.pad(swiss_roll(20_000)[0], ((0, 0), (0, 27))) + 0.05 * blob(20_000, 30)
    result = bt.intrinsic_dimension(X)
    assert result.clear
    assert 1.7 <= result.dimension <= 2.6 < 4 < result.by_scale[0]
    assert result.coordinates == (2, 5)
    assert "Noise" in result.description


def test_slight_noise_leaves_the_truth_in_the_interval():
    result = bt.intrinsic_dimension(swiss_roll(1500, noise=0.3)[0])
    assert result.interval[0] < 2 < result.dimension < 2.3


def test_noise_that_fills_the_space_is_not_taken_for_a_sure_dimension():
    X = np.pad(sphere(10_000, 1), ((0, 0), (0, 1))) + 0.01 * blob(10_000, 3, seed=1)
    assert bt.intrinsic_dimension(X).dimension == pytest.approx(1, abs=0.2)
    noisier = bt.intrinsic_dimension(X + 0.05 * blob(10_000, 3, seed=2))
    assert not noisier.clear
    assert noisier.interval[0] < 1.5


def test_the_finest_scale_is_levina_and_bickels_estimate():
    X = blob(300, 4)
    near = np.sort(cdist(X, X), axis=1)[:, 1:11]
    expected = 1 / np.log(near[:, -1:] / near[:, :-1]).mean()
    assert bt.intrinsic_dimension(X).by_scale[0] == pytest.approx(expected, 0.01)


def test_each_row_gets_the_dimension_of_its_own_part():
    line = np.pad(np.random.default_rng(0).random((500, 1)), ((0, 0), (0, 3))) + 10
    per_point = bt.intrinsic_dimension(np.vstack([line, sphere(1500, 3)])).per_point
    assert np.median(per_point[:500]) == pytest.approx(1, 0.1)
    assert np.median(per_point[500:]) == pytest.approx(3, 0.1)


def test_near_copies_and_lattices_do_not_mislead():
    X = sphere(2000)
    twins = np.vstack([X, X[:200] + 1e-9])
    lattice = np.indices((50, 50)).reshape(2, -1).T @ np.eye(2, 5)
    for rows in twins, lattice:
        assert bt.intrinsic_dimension(rows).dimension == pytest.approx(2, 0.15)


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_other_metrics_count_the_same_freedoms(metric):
    result = bt.intrinsic_dimension(sphere(2000, 3), metric=metric)
    assert result.dimension == pytest.approx(3, 0.1)


@pytest.mark.parametrize("X", [blob(30, 2), blob(500, 50), load_digits().data])
def test_too_few_rows_or_no_plateau_is_unclear(X):
    result = bt.intrinsic_dimension(X)
    assert not result.clear
    assert result.description.startswith("unclear")


def test_faces():
    assert 3 <= bt.intrinsic_dimension(shared_arrays("isomap_faces_32")["X"]).dimension <= 4.5


def test_red_wine_with_its_repeated_rows():
    result = bt.intrinsic_dimension(standardized(red_wine()))
    assert 4 < result.dimension < 9
    assert np.all((result.per_point > 1) & (result.per_point <= 11))
