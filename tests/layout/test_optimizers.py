import numpy as np
from scipy.optimize import rosen, rosen_der

from beltrami.layout.descent import descend
from beltrami.layout.lbfgs import LBFGS
from beltrami.layout.objective import Term
from beltrami.layout.optimizers import Adam, Momentum
from beltrami.layout.schedules import constant

GRADIENTS = np.random.default_rng(0).normal(0.5, 1, size=(30, 11, 2)).astype(np.float32)


class Recorded(Term):
    def gradient(self, positions, step):
        return GRADIENTS[step - 1].copy()


def end_of(optimizer):
    return descend([Recorded()], np.zeros((11, 2)), optimizer, 30, label="").positions


def test_momentum_follows_the_rule_with_gains():
    expected, velocity, gains = 0.0, 0.0, 1.0
    for gradient in GRADIENTS:
        gains = np.where(velocity * gradient < 0, gains + 0.2, np.maximum(0.8 * gains, 0.01))
        velocity = np.clip(0.8 * velocity - 0.7 * gains * gradient, -4, 4)
        expected += velocity
    np.testing.assert_allclose(end_of(Momentum(constant(0.7), constant(0.8))), expected, atol=1e-4)


def test_adam_follows_the_published_rule():
    expected, mean, square = 0.0, 0.0, 0.0
    for t, gradient in enumerate(GRADIENTS, 1):
        mean, square = 0.65 * mean + 0.35 * gradient, 0.9 * square + 0.1 * gradient**2
        expected -= 0.1 * mean / (1 - 0.65**t) / np.sqrt(square / (1 - 0.9**t))
    np.testing.assert_allclose(end_of(Adam(constant(0.1))), expected, atol=1e-5)


def test_lbfgs_finds_the_floor_of_rosenbrocks_valley():
    class Valley(Term):
        def value(self, positions):
            return rosen(positions.ravel())

        def gradient(self, positions, step):
            return rosen_der(positions.ravel()).reshape(positions.shape)

    end = descend([Valley()], np.zeros((3, 2)), LBFGS(lambda slope: slope / 100), 100, label="")
    np.testing.assert_allclose(end.positions, 1, atol=1e-6)
