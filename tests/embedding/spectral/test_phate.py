import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import beltrami as bt
from beltrami.embedding.spectral.phate import entropy_knee


@pytest.mark.parametrize("gamma", [1, 0, -1])
def test_with_room_enough_the_map_has_the_papers_potential_distances(gamma):
    X = np.random.default_rng(0).normal(size=(30, 20))
    distances = cdist(X, X)
    kernel = np.exp(-((distances / np.sort(distances)[:, [5]]) ** 10))
    kernel[kernel < 1e-4] = 0
    kernel += kernel.T
    walk = np.linalg.matrix_power(kernel / kernel.sum(axis=1, keepdims=True), 3)
    potentials = {1: -np.log(walk + 1e-7), 0: 2 * np.sqrt(walk), -1: walk}[gamma]
    Y = bt.PHATE(29, decay=10, t=3, gamma=gamma).fit_transform(X)
    np.testing.assert_allclose(pdist(Y), pdist(potentials), rtol=1e-4)


def test_the_walk_ends_once_the_fast_modes_have_died():
    slow = [1, 0.9999, 0.9999]
    quick, late = (entropy_knee(np.r_[slow, np.full(100, rate)]) for rate in (0.3, 0.8))
    # The hundred fast modes weigh a twentieth of one slow mode after log(2000) / −log(rate) steps.
    assert quick == pytest.approx(6.3, abs=2)
    assert late == pytest.approx(34, abs=5)


@pytest.mark.parametrize("n_landmarks", ["auto", 150])
def test_noisy_branches_are_drawn_apart_and_in_order(n_landmarks):
    rng, branch, along = np.random.default_rng(0), np.arange(600) % 3, np.linspace(0, 10, 600)
    X = along[:, None] * np.eye(30)[branch] + rng.normal(0, 0.3, (600, 30))
    Y = bt.PHATE(n_landmarks=n_landmarks).fit_transform(X)
    radii = np.linalg.norm(Y - Y[:30].mean(axis=0), axis=1)
    for one in range(3):
        assert spearmanr(radii[branch == one], along[branch == one])[0] > 0.95
    outer = slice(200, None)
    nearest = np.argsort(cdist(Y[outer], Y[outer]))[:, 1]
    assert (branch[outer][nearest] == branch[outer]).all()
