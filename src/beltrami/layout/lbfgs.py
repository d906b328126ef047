"""Limited-memory BFGS (Nocedal, 1980), for objectives whose value and gradient are exact."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beltrami.layout.objective import Objective
from beltrami.layout.optimizers import Optimizer
from beltrami.runtime.arrays import Array

# Steps remembered. Each costs three arrays of positions; 3 to 20 is usual.
_MEMORY = 8
# Halvings of a step before only rounding error is taken to be left.
_HALVINGS = 25
# Armijo's condition: a step must gain this share of what the slope promised. The usual value.
_LEAST_GAIN = 1e-4


class _Secant(NamedTuple):
    """What one step taught of the curvature."""

    move: Array
    #: The change in the gradient, and that change under the preconditioner.
    change: Array
    preconditioned: Array
    #: move · change
    curvature: float


class LBFGS(Optimizer):
    """``precondition`` stands for the inverse Hessian until the steps have taught a better one.

    It runs on the CPU in float64, and takes the terms' weights to be constant between restarts.
    """

    dtype = np.float64

    def __init__(self, precondition: Callable[[Array], Array]) -> None:
        self._precondition = precondition

    def start(self, objective: Objective, positions: Array) -> None:
        super().start(objective, positions)
        self._memory: deque[_Secant] = deque(maxlen=_MEMORY)
        self._value: float | None = None

    def value(self) -> float:
        return super().value() if self._value is None else self._value

    def step(self, number: int) -> bool:
        if self._value is None:
            self._value, self.gradient = self.objective.value_and_gradient(self.positions, number)
            self._preconditioned = self._precondition(self.gradient)
        move = self._direction()
        for _ in range(_HALVINGS):
            trial = self.positions + move
            value, gradient = self.objective.value_and_gradient(trial, number)
            if value <= self._value + _LEAST_GAIN * np.vdot(self.gradient, move):
                break
            move /= 2
        else:
            return False
        change, preconditioned = gradient - self.gradient, self._precondition(gradient)
        curvature = float(np.vdot(move, change))
        if curvature > 0:
            secant = _Secant(move, change, preconditioned - self._preconditioned, curvature)
            self._memory.append(secant)
        self.positions, self._value = trial, value
        self.gradient, self._preconditioned = gradient, preconditioned
        return True

    def _direction(self) -> Array:
        """−H · gradient, by Nocedal's two loops, without another call of the preconditioner."""
        rest, move, shares = -self.gradient, -self._preconditioned, []
        for secant in reversed(self._memory):
            share = np.vdot(secant.move, rest) / secant.curvature
            rest -= share * secant.change
            move -= share * secant.preconditioned
            shares.append(share)
        if self._memory:
            last = self._memory[-1]
            move *= last.curvature / np.vdot(last.change, last.preconditioned)
        for secant, share in zip(self._memory, reversed(shares), strict=True):
            move += (share - np.vdot(secant.change, move) / secant.curvature) * secant.move
        return move
