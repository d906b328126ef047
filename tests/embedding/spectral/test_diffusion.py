import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import beltrami as bt


@pytest.mark.parametrize(("alpha", "t"), [(0, 1), (0.5, 3), (1, 2)])
def test_distances_between_full_coordinates_are_diffusion_distances(alpha, t):
    X = np.random.default_rng(0).normal(size=(60, 3))
    kernel = np.exp(-cdist(X, X, "sqeuclidean") / 1.5**2)
    weights = kernel / np.outer(kernel.sum(axis=1), kernel.sum(axis=1)) ** alpha
    walk = np.linalg.matrix_power(weights / weights.sum(axis=1, keepdims=True), t)
    expected = pdist(walk / np.sqrt(weights.sum(axis=1) / weights.sum()))
    model = bt.DiffusionMap(59, alpha=alpha, t=t, sigma=1.5, n_neighbors=59, robust=False)
    assert_allclose(pdist(model.fit_transform(X)), expected, atol=1e-9)
    given = bt.DiffusionMap(59, alpha=alpha, t=t, affinity="precomputed")
    assert_allclose(pdist(given.fit_transform(kernel)), expected, atol=1e-9)


def unroundness(Y):
    """The spread of the radii about the best circle's centre, as a share of their mean."""
    centre = np.linalg.lstsq(np.c_[2 * Y, np.ones(len(Y))], np.sum(Y**2, axis=1))[0][:2]
    radii = np.linalg.norm(Y - centre, axis=1)
    return radii.std() / radii.mean()


def test_alpha_one_maps_an_unevenly_sampled_circle_to_a_round_one():
    even = np.random.default_rng(0).uniform(0, 2 * np.pi, 1500)
    angle = even + 0.7 * np.sin(even)
    X = np.c_[np.cos(angle), np.sin(angle)]
    assert unroundness(bt.DiffusionMap(alpha=1).fit_transform(X)) < 0.02
    assert unroundness(bt.DiffusionMap(alpha=0).fit_transform(X)) > 0.08


def test_pseudotime_follows_arc_length_and_is_infinite_off_the_piece():
    rng = np.random.default_rng(0)
    turn = rng.uniform(np.pi, 5 * np.pi, 1500)
    spiral = turn[:, None] * np.c_[np.cos(turn), np.sin(turn)] + rng.normal(0, 0.2, (1500, 2))
    arc = turn * np.hypot(1, turn) + np.arcsinh(turn)
    model = bt.DiffusionMap().fit(np.vstack([spiral, rng.normal(500, 1, (50, 2))]))
    time = model.pseudotime(turn.argmin())
    assert time[turn.argmin()] == 0
    assert np.isinf(time[1500:]).all()
    assert spearmanr(time[:1500], arc)[0] > 0.995
    assert np.corrcoef(time[:1500], arc)[0, 1] > 0.99
    with pytest.raises(ValueError, match="root must be"):
        model.pseudotime(1550)


def test_rows_that_the_plain_kernel_all_but_cuts_off_are_where_the_walk_stays():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(1000, 2)), rng.normal(scale=10, size=(80, 2))])
    model = bt.DiffusionMap(robust=False).fit(X)
    assert_allclose(model.eigenvalues_, 1, atol=1e-12)
    assert np.isfinite(model.embedding_).all()


@pytest.mark.parametrize("root", [0, -1])
def test_a_few_far_rows_do_not_flatten_the_pseudotime_of_the_rest(root):
    line = np.r_[0:300, 304, 310, 317][:, None].astype(float)
    model = bt.DiffusionMap(1, sigma=3, alpha=0, robust=False).fit(line)
    time = model.pseudotime(root % len(line))
    assert time[root] == 0
    assert time.max() == 1
    assert np.ptp(time[:300]) > 0.85
    assert abs(np.corrcoef(time[:300], line[:300, 0])[0, 1]) > 0.99
