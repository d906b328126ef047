"""Rules that turn a gradient into a move. Each changes ``positions`` in place."""

import math

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel

#: Van der Maaten's rise, fall and floor of a gain.
GAINS = 0.2, 0.8, 0.01
#: No coordinate moves further in a step, so that no point is thrown past its neighbours' reach.
LONGEST_MOVE = 4.0
#: Adam's memories of the gradient and of its square, short because the forces change quickly.
MEMORIES = 0.8, 0.9

_GAIN_RISE, _GAIN_FALL, _LEAST_GAIN, _LONGEST_MOVE = np.array([*GAINS, LONGEST_MOVE], np.float32)


class Momentum:
    """Descent with momentum. Each coordinate has a gain that grows while it keeps its course."""

    def __init__(self, positions: Array) -> None:
        self._flat = positions.reshape(-1)
        self._velocity, self._gains = np.zeros_like(self._flat), np.ones_like(self._flat)

    def step(self, gradient: Array, rate: float, momentum: float) -> None:
        state = self._flat, self._velocity, self._gains
        _momentum_step(*state, gradient.reshape(-1), *np.array([rate, momentum], np.float32))


@kernel
def _momentum_step(
    positions: Array, velocity: Array, gains: Array, gradient: Array, rate: float, momentum: float
) -> None:
    for i in range(len(positions)):
        on_course = velocity[i] * gradient[i] < 0
        gains[i] = gains[i] + _GAIN_RISE if on_course else max(gains[i] * _GAIN_FALL, _LEAST_GAIN)
        move = momentum * velocity[i] - rate * gains[i] * gradient[i]
        velocity[i] = min(max(move, -_LONGEST_MOVE), _LONGEST_MOVE)
        positions[i] += velocity[i]


class Adam:
    """Kingma and Ba's rule: the gradient's running mean over its running root mean square."""

    def __init__(self, positions: Array) -> None:
        self._flat, self._steps = positions.reshape(-1), 0
        self._mean, self._square = np.zeros_like(self._flat), np.zeros_like(self._flat)

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        of_mean, of_square = MEMORIES
        rate *= math.sqrt(1 - of_square**self._steps) / (1 - of_mean**self._steps)
        constants = np.array([rate, 1 - of_mean, 1 - of_square], np.float32)
        _adam_step(self._flat, self._mean, self._square, gradient.reshape(-1), *constants)


@kernel
def _adam_step(
    positions: Array,
    mean: Array,
    square: Array,
    gradient: Array,
    rate: float,
    mean_share: float,
    square_share: float,
) -> None:
    for i in range(len(positions)):
        mean[i] += mean_share * (gradient[i] - mean[i])
        square[i] += square_share * (gradient[i] * gradient[i] - square[i])
        positions[i] -= rate * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
