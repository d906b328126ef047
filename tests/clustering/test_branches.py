import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from beltrami.clustering.branches import branches
from tests.clustering.terrains import terrain_of


def star(arms):
    rng, arm = np.random.default_rng(0), np.arange(200 * arms) % arms
    directions = np.column_stack([np.cos(2 * np.pi * arm / arms), np.sin(2 * np.pi * arm / arms)])
    return rng.random((len(arm), 1)) * directions + rng.normal(0, 0.02, (len(arm), 2)), arm


@pytest.mark.parametrize("arms", [3, 4, 6])
def test_the_arms_of_a_star_are_found(arms):
    X, arm = star(arms)
    terrain, rows = terrain_of(X)
    assert ari(arm[rows], branches(terrain)) > 0.85


def test_a_line_a_lump_and_a_ring_have_no_arms():
    lump = np.random.default_rng(0).normal(size=(600, 2))
    for X in star(2)[0], lump, lump / np.hypot(*lump.T)[:, None]:
        assert branches(terrain_of(X)[0]) is None
