import numpy as np
import pytest

import beltrami as bt
from tests.embedding.shapes import explained


@pytest.mark.parametrize(
    "model",
    [
        bt.Isomap(n_landmarks=64),
        bt.SpectralEmbedding(),
        bt.DiffusionMap(),
        bt.LocallyLinearEmbedding(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize(("n", "noise"), [(300, 0), (1000, 0.01), (1000, 0.03)])
def test_a_randomly_sampled_circle_stays_closed(model, n, noise):
    for seed in range(50, 54):
        rng = np.random.default_rng(seed)
        t = np.sort(rng.uniform(0, 2 * np.pi, n))
        Y = model.fit_transform(np.c_[np.cos(t), np.sin(t)] + rng.normal(0, noise, (n, 2)))
        steps = np.linalg.norm(Y - np.roll(Y, 1, axis=0), axis=1)
        assert steps.max() < 0.5 * np.ptp(Y, axis=0).max()


def test_a_noisy_spiral_is_not_taken_for_a_loop():
    rng = np.random.default_rng(0)
    t = rng.uniform(np.pi, 5 * np.pi, (400, 1))
    X = t * np.hstack([np.cos(t), np.sin(t)]) + rng.normal(0, 0.2, (400, 2))
    assert explained(t**2, bt.Isomap(n_components=1).fit_transform(X)) > 0.99
