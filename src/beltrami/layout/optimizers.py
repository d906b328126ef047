"""Rules that turn gradients into moves.

A rule is written once, for one coordinate. On the CPU, Numba compiles it into a loop over the
coordinates; on a PyTorch device the same function is given whole tensors.
"""

import math
from typing import Any, ClassVar

import numpy as np
from numba.extending import overload

from beltrami.layout.objective import Objective, Positions
from beltrami.layout.schedules import Schedule
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel

# Added to a coordinate's gain while it keeps its course (van der Maaten's value).
_GAIN_RISE = np.float32(0.2)
# The factor on the gain when it turns back (van der Maaten's value).
_GAIN_FALL = np.float32(0.8)
# No gain falls below this, so that no coordinate freezes (van der Maaten's value).
_LEAST_GAIN = np.float32(0.01)
# No coordinate moves further in a step, so that no point is thrown past its neighbours' reach.
_LONGEST_MOVE = np.float32(4)
# Adam's β₁, the memory of the gradient: under the usual 0.9, because the forces change quickly.
_MEAN_MEMORY = 0.65
# Adam's β₂, the memory of its square: under the usual 0.999 for the same reason.
_SQUARE_MEMORY = 0.9
# Adam's ε, which keeps a coordinate without any force still (Kingma and Ba's value).
_EPSILON = np.float32(1e-8)


class Optimizer:
    """Holds the positions of a descent. A rule writes ``step``, and ``start`` for its memory."""

    dtype: ClassVar[type] = np.float32
    #: The last one that was computed.
    gradient: Positions

    def start(self, objective: Objective, positions: Array) -> None:
        """Begin at a copy of ``positions``, with no memory of earlier steps."""
        self.objective = objective
        self.positions = objective.load(positions, self.dtype)
        objective.forget()
        objective.refresh(self.positions)

    def step(self, number: int) -> bool:
        """Move the positions. False means that no move could lower the objective."""
        raise NotImplementedError

    def value(self) -> float:
        return self.objective.value(self.positions)

    def gradient_norm(self) -> float:
        return math.sqrt(float((self.gradient * self.gradient).sum()))


class Momentum(Optimizer):
    """Descent with momentum. Each coordinate has a gain that grows while it keeps its course."""

    def __init__(self, rate: Schedule, momentum: Schedule) -> None:
        self._rate, self._momentum = rate, momentum

    def start(self, objective: Objective, positions: Array) -> None:
        super().start(objective, positions)
        self._velocity = objective.load(np.zeros(positions.shape), self.dtype)
        self._gains = self._velocity + 1

    def step(self, number: int) -> bool:
        self.gradient = self.objective.gradient(self.positions, number)
        state = self.positions, self._velocity, self._gains
        settings = self._rate(number), self._momentum(number)
        _apply(_momentum_rule, _momentum_loop, state, self.gradient, settings)
        return True


@inline
def _momentum_rule(
    position: Any, velocity: Any, gain: Any, gradient: Any, rate: float, momentum: float
) -> tuple[Any, Any, Any]:
    on_course = velocity * gradient < 0
    fallen = gain * _GAIN_FALL
    gain = _where(on_course, gain + _GAIN_RISE, _where(fallen < _LEAST_GAIN, _LEAST_GAIN, fallen))
    velocity = _clip(momentum * velocity - rate * gain * gradient, _LONGEST_MOVE)
    return position + velocity, velocity, gain


@kernel
def _momentum_loop(
    positions: Array, velocity: Array, gains: Array, gradient: Array, rate: float, momentum: float
) -> None:
    for i in range(len(positions)):
        positions[i], velocity[i], gains[i] = _momentum_rule(
            positions[i], velocity[i], gains[i], gradient[i], rate, momentum
        )


class Adam(Optimizer):
    """Kingma and Ba's rule: the gradient's running mean over its running root mean square.

    A step is about ``rate`` long whatever the gradient's size, which suits a sampled gradient.
    """

    def __init__(self, rate: Schedule) -> None:
        self._rate = rate

    def start(self, objective: Objective, positions: Array) -> None:
        super().start(objective, positions)
        self._mean = objective.load(np.zeros(positions.shape), self.dtype)
        self._square = objective.load(np.zeros(positions.shape), self.dtype)
        self._count = 0

    def step(self, number: int) -> bool:
        self.gradient = self.objective.gradient(self.positions, number)
        self._count += 1
        # Both running means start at zero, and so are too small at first.
        unbiased = math.sqrt(1 - _SQUARE_MEMORY**self._count) / (1 - _MEAN_MEMORY**self._count)
        state = self.positions, self._mean, self._square
        settings = self._rate(number) * unbiased, 1 - _MEAN_MEMORY, 1 - _SQUARE_MEMORY
        _apply(_adam_rule, _adam_loop, state, self.gradient, settings)
        return True


@inline
def _adam_rule(
    position: Any,
    mean: Any,
    square: Any,
    gradient: Any,
    rate: float,
    mean_share: float,
    square_share: float,
) -> tuple[Any, Any, Any]:
    mean = mean + mean_share * (gradient - mean)
    square = square + square_share * (gradient * gradient - square)
    return position - rate * mean / (_sqrt(square) + _EPSILON), mean, square


@kernel
def _adam_loop(
    positions: Array,
    mean: Array,
    square: Array,
    gradient: Array,
    rate: float,
    mean_share: float,
    square_share: float,
) -> None:
    for i in range(len(positions)):
        positions[i], mean[i], square[i] = _adam_rule(
            positions[i], mean[i], square[i], gradient[i], rate, mean_share, square_share
        )


def _apply(
    rule: Any,
    loop: Any,
    state: tuple[Positions, ...],
    gradient: Positions,
    settings: tuple[float, ...],
) -> None:
    """Update ``state`` in place: arrays by the compiled ``loop``, tensors by its ``rule``."""
    if isinstance(gradient, np.ndarray):
        loop(*[array.ravel() for array in (*state, gradient)], *map(np.float32, settings))
    else:
        updates = rule.py_func(*state, gradient, *settings)
        for tensor, updated in zip(state, updates, strict=True):
            tensor.copy_(updated)


# What the rules need beyond arithmetic: for tensors, and then for one number inside Numba.


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    return other.where(~condition, chosen)


def _clip(value: Any, limit: Any) -> Any:
    return value.clip(-limit, limit)


def _sqrt(value: Any) -> Any:
    return value.sqrt()


overload(_where, strict=False)(lambda *_: lambda condition, a, b: a if condition else b)
overload(_clip, strict=False)(lambda *_: lambda value, limit: min(max(value, -limit), limit))
overload(_sqrt, strict=False)(lambda *_: lambda value: np.sqrt(value))
