import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from beltrami.clustering.peaks import split_at_peaks
from tests.clustering.terrains import terrain_of


def peaks(X):
    terrain, _ = terrain_of(X)
    return split_at_peaks(terrain, np.zeros(len(X), int))[terrain.cloud.inverse]


def test_gaussians_four_deviations_apart_are_parted_about_as_well_as_can_be():
    X, y = make_blobs(600, centers=[[0, 0], [4, 0], [2, 3.5]], random_state=0)
    assert ari(y, peaks(X)) > 0.85  # The best rule errs in 4% of the rows: 0.88.


def test_two_long_gaussians_that_meet_in_a_t_are_two():
    X = np.random.default_rng(0).normal(size=(2, 200, 2)) * [[[0.35, 2.5]], [[2, 0.35]]]
    X[1, :, 0] += 4
    assert ari(np.arange(400) // 200, peaks(X.reshape(400, 2))) > 0.8


def test_two_long_gaussians_that_meet_end_to_end_at_an_angle_are_two():
    X = np.random.default_rng(0).normal(size=(2, 300, 2)) * [2, 0.25] + [4, 0]
    turn = np.array([[np.cos(2.2), np.sin(2.2)], [-np.sin(2.2), np.cos(2.2)]])
    assert ari(np.arange(600) // 300, peaks(np.vstack([X[0], X[1] @ turn]))) > 0.85


@pytest.mark.parametrize("shape", ["arc", "square", "heavy tail", "line"])
def test_tiles_of_one_shape_are_no_peaks(shape):
    rng = np.random.default_rng(0)
    X = {
        "arc": make_moons((500, 0), noise=0.13, random_state=0)[0],
        "square": rng.random((800, 2)),
        "heavy tail": rng.standard_t(3, (800, 2)),
        "line": rng.random((400, 1)),
    }[shape]
    assert not peaks(X).any()


def test_long_gaussians_that_lie_side_by_side_are_parted():
    y = np.arange(360) % 3
    X = np.random.default_rng(0).normal(size=(360, 2)) * [5, 0.5] + np.outer(y, [2, 2.7])
    assert ari(y, peaks(X)) > 0.95  # The best rule errs in 0.5% of the rows.
