"""The schedules of the descents: when to exaggerate, how far to step and when to stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from beltrami.layout.optimizers import Adam, Momentum
from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress

#: Called with the number of steps done and the positions; a true result stops the descent.
Watcher: TypeAlias = Callable[[int, Array], object]

# Higher than the classic 0.5 and 0.8: the same divergence is reached in fewer steps.
_EARLY_MOMENTUM, _LATE_MOMENTUM = 0.8, 0.85
# The exaggerated phase takes a quarter of the steps, up to van der Maaten's 250.
_EARLY_SHARE, _MOST_EARLY_STEPS = 4, 250
# Exaggeration can squeeze a tight group into one float32 point, which no force could then part.
_JITTER = 1e-4
_CHECK_EVERY = 50
# Adam's first stride at learning rate 1, in the units of a map whose neighbours are about 1 apart.
_STRIDE = 0.5


class Divergence(Protocol):
    def value(self, positions: Array) -> float: ...

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array: ...


@dataclass(frozen=True)
class Schedule:
    """Descent with momentum: first with the attraction exaggerated, then on the true divergence."""

    n_steps: int
    exaggeration: float
    early_rate: float
    late_rate: float
    patience: int
    least_gradient: float

    def descend(
        self, divergence: Divergence, positions: Array, seed: int, watch: Watcher, label: str
    ) -> int:
        """Move ``positions`` in place; return the number of steps taken."""
        n_early = min(self.n_steps // _EARLY_SHARE, _MOST_EARLY_STEPS)
        optimizer = Momentum(positions, _EARLY_MOMENTUM)
        best, best_step = np.inf, 0
        with progress(label, self.n_steps) as advance:
            for step in range(1, self.n_steps + 1):
                early = step <= n_early
                if step == n_early + 1 and n_early:
                    jitter = np.random.default_rng(seed).standard_normal(positions.shape)
                    positions += _JITTER * jitter
                    optimizer = Momentum(positions, _LATE_MOMENTUM)
                gradient = divergence.gradient(positions, self.exaggeration if early else 1.0)
                optimizer.step(gradient, self.early_rate if early else self.late_rate)
                advance()
                if watch(step, positions):
                    return step
                if not early and (step - n_early) % _CHECK_EVERY == 0:
                    best, best_step = min((best, best_step), (divergence.value(positions), step))
                    stalled = step - best_step > self.patience
                    if stalled or np.linalg.norm(gradient) < self.least_gradient:
                        return step
        return self.n_steps


def anneal(
    gradient: Callable[[Array], Array], positions: Array, n_steps: int, rate: float, watch: Watcher
) -> None:
    """Follow a noisy gradient in place, with strides that shrink to nothing.

    They shrink quadratically: the many short last steps are what sorts out each neighbourhood.
    """
    optimizer = Adam(positions)
    with progress("UMAP", n_steps) as advance:
        for step in range(n_steps):
            optimizer.step(gradient(positions), _STRIDE * rate * (1 - step / n_steps) ** 2)
            advance()
            if watch(step + 1, positions):
                return
