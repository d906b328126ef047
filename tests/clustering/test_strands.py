import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import beltrami as bt
from beltrami.clustering.strands import strands
from tests.clustering.terrains import terrain_of


def rings(n, count, noise):
    """Unit circles, each of which crosses the next twice, and each row's."""
    rng, ring = np.random.default_rng(0), np.arange(n) % count
    turn = rng.uniform(0, 2 * np.pi, n)
    X = np.column_stack([np.cos(turn) + 1.4 * ring, np.sin(turn)])
    return X + rng.normal(0, noise, X.shape), ring


@pytest.mark.parametrize(("n", "count", "noise"), [(600, 2, 0), (1500, 3, 0.02), (9000, 2, 0.02)])
def test_rings_are_followed_through_their_crossings(n, count, noise):
    X, ring = rings(n, count, noise)
    tree = bt.ClusterTree(count).fit(X)
    assert ari(ring, tree.labels_) > 0.9
    assert tree.verdict_ == "weak"


def test_curves_that_cross_in_space_are_followed():
    rng, curve = np.random.default_rng(0), np.arange(1200) % 2
    t = rng.uniform(-2, 2, 1200)
    X = np.column_stack([t, (1 - 2 * curve) * np.sin(t), t**2 / 4]) + rng.normal(0, 0.01, (1200, 3))
    assert ari(curve, bt.ClusterTree(2).fit_predict(X)) > 0.9


@pytest.mark.parametrize("shape", ["ring", "square"])
def test_one_curve_or_a_sheet_has_no_strands(shape):
    X = rings(800, 1, 0.01)[0] if shape == "ring" else np.random.default_rng(0).random((800, 2))
    assert strands(terrain_of(X)[0], np.arange(800) % 2, 2) is None


def test_a_gap_of_chance_in_one_column_is_no_crossing():
    X = np.random.default_rng(16).normal(size=(900, 1)) + 4 * (np.arange(900) % 3)[:, None]
    assert strands(terrain_of(X)[0], np.arange(900) % 2, 2) is None
