import numpy as np

from beltrami.layout.optimizers import Adam, Momentum

GRADIENTS = np.random.default_rng(0).normal(0.5, 1, size=(30, 11, 2)).astype(np.float32)


def test_momentum_follows_the_rule_with_gains():
    positions = np.zeros((11, 2), np.float32)
    optimizer, expected, velocity, gains = Momentum(positions), 0.0, 0.0, 1.0
    for gradient in GRADIENTS:
        optimizer.step(gradient, 0.7, 0.8)
        gains = np.where(velocity * gradient < 0, gains + 0.2, np.maximum(0.8 * gains, 0.01))
        velocity = np.clip(0.8 * velocity - 0.7 * gains * gradient, -4, 4)
        expected += velocity
    np.testing.assert_allclose(positions, expected, atol=1e-4)


def test_adam_follows_the_published_rule():
    positions = np.zeros((11, 2), np.float32)
    optimizer, expected, mean, square = Adam(positions), 0.0, 0.0, 0.0
    for t, gradient in enumerate(GRADIENTS, 1):
        optimizer.step(gradient, 0.1)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.9 * square + 0.1 * gradient**2
        expected -= 0.1 * mean / (1 - 0.8**t) / np.sqrt(square / (1 - 0.9**t))
    np.testing.assert_allclose(positions, expected, atol=1e-5)
