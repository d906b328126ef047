"""The schedules of the descents: when to exaggerate, how far to step and when to stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from beltrami.layout.walkers import Annealing, Descent
from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress

#: Called with the number of steps done and the positions; a true result stops the descent.
Callback: TypeAlias = Callable[[int, Array], object]

# Higher than the classic 0.5 and 0.8: the same divergence is reached in fewer steps.
_EARLY_MOMENTUM, _LATE_MOMENTUM = 0.8, 0.9
# Late steps over which the early settings fade. Fewer tear thin shapes; more lose large distances.
_EASING = 20
# Exaggeration can squeeze a tight group into one float32 point, which no force could then part.
_JITTER = 1e-4
# It can also shrink a whole map, which is then enlarged to this, so that the jitter is harmless.
_LEAST_SPREAD = 1e-2
_CHECK_EVERY = 50
# Adam's first stride at learning rate 1, in the units of a map whose neighbours are about 1 apart.
_STRIDE = 0.6
# The repulsion grows from this share to all of it, geometrically, over this share of the steps.
_FIRST_REPULSION, _RAMP = 0.05, 0.3


def on_rows(callback: Callback | None, inverse: Array, unit: float = 1.0) -> Callback | None:
    """A callback for points that passes on the positions of their rows."""
    if callback is None:
        return None
    if not callable(callback):
        raise ValueError(f"callback must be a function of (step, positions), not {callback!r}.")
    return lambda step, positions: callback(step, unit * positions[inverse])


@dataclass(frozen=True)
class Phase:
    """Steps at one learning rate, with the attraction multiplied by ``exaggeration``."""

    n_steps: int
    exaggeration: float
    rate: float


@dataclass(frozen=True)
class Schedule:
    """An early phase that finds the large shapes, then a late one that sorts out the rest.

    The late one ends early if the divergence has not fallen for ``patience`` steps, or the
    gradient's norm is under ``least_gradient``.
    """

    label: str
    early: Phase
    late: Phase
    patience: int
    least_gradient: float
    verbose: bool = False

    def run(self, descent: Descent, start: Array, seed: int, callback: Callback | None) -> int:
        """Step ``descent`` from ``start``; return the number of steps taken."""
        n_early, n_steps = self.early.n_steps, self.early.n_steps + self.late.n_steps
        best, best_step = np.inf, 0
        descent.start(start)
        with progress(self.label, n_steps) as advance:
            for step in range(1, n_steps + 1):
                if step == n_early + 1:
                    descent.start(_loosened(descent.positions(), seed) if n_early else start)
                descent.step(*self._settings(step))
                advance()
                if callback and callback(step, descent.positions()):
                    return step
                if step % _CHECK_EVERY or not (step > n_early or self.verbose):
                    continue
                value, norm = descent.value(), descent.gradient_norm()
                if self.verbose:
                    print(f"[{self.label}] Iteration {step}: error = {value:.7f}, slope {norm:.3g}")
                # Under exaggeration it is another objective that falls.
                if step > n_early and (value < best or self.late.exaggeration != 1):
                    best, best_step = value, step
                if best_step and (step - best_step > self.patience or norm < self.least_gradient):
                    if self.verbose:
                        print(f"[{self.label}] The error has stopped falling.")
                    return step
        return n_steps

    def _settings(self, step: int) -> tuple[float, float, float]:
        """The exaggeration, the learning rate and the momentum."""
        early, late = self.early, self.late
        if step <= early.n_steps:
            return early.exaggeration, early.rate, _EARLY_MOMENTUM
        left = max(0, 1 - (step - early.n_steps) / _EASING) if early.n_steps else 0
        exaggeration = early.exaggeration**left * late.exaggeration ** (1 - left)
        return exaggeration, early.rate**left * late.rate ** (1 - left), _LATE_MOMENTUM


def _loosened(positions: Array, seed: int) -> Array:
    centred = positions - positions.mean(axis=0)
    centred *= max(1, _LEAST_SPREAD / (centred.std() or 1))
    return np.asarray(centred + np.random.default_rng(seed).normal(0, _JITTER, centred.shape))


def anneal(
    annealing: Annealing, n_steps: int, rate: float, callback: Callback | None, verbose: bool
) -> None:
    """Take strides that shrink to nothing, under a repulsion that starts weak.

    While it is weak, the parts of a cluster can pass through others and join. The strides shrink
    quadratically: the many short last steps are what sorts out each neighbourhood.
    """
    with progress("UMAP", n_steps) as advance:
        for step in range(1, n_steps + 1):
            done = (step - 1) / n_steps
            share = _FIRST_REPULSION ** max(0, 1 - done / _RAMP)
            annealing.step(step, _STRIDE * rate * (1 - done) ** 2, share)
            advance()
            if verbose and step % _CHECK_EVERY == 0:
                print(f"[UMAP] Epoch {step} of {n_steps}")
            if callback and callback(step, annealing.positions()):
                return
