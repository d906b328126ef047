"""The one loop that moves points down an objective, on the CPU or on a PyTorch device."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from beltrami.layout.objective import Objective, Term
from beltrami.layout.optimizers import Optimizer
from beltrami.layout.schedules import Restarts
from beltrami.layout.stopping import CHECK_EVERY, Stop
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import torch_device
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import checkpoint

#: Called with the number of steps done and the positions; a true result stops the descent.
Callback: TypeAlias = Callable[[int, Array], object]

# Steps between the terms' chances to adapt to the map. Each may wait for a device.
_REFRESH_EVERY = 25


@dataclass(frozen=True)
class Descent:
    """Where a descent ended."""

    positions: Array
    value: float
    n_steps: int
    #: Whether it ended because the objective had stopped falling.
    converged: bool


def descend(
    terms: Sequence[Term],
    start: Array,
    optimizer: Optimizer,
    n_steps: int,
    *,
    label: str,
    stop: Stop | None = None,
    restarts: Restarts | None = None,
    moving: Array | None = None,
    callback: Callback | None = None,
    verbose: bool = False,
) -> Descent:
    """Take up to ``n_steps`` down the sum of ``terms``, from the (n, d) positions ``start``.

    At each of the ``restarts`` the positions are changed, and the optimiser forgets its past.
    ``moving`` says of each point whether it may move; by default all may.
    ``label`` names the work in the progress bar, and in the lines that ``verbose`` prints.
    """
    objective = _on_backend(terms)
    if moving is not None:
        objective.moving = objective.load(np.broadcast_to(moving[:, None], start.shape), np.float32)
    optimizer.start(objective, start)
    step, converged = 0, False
    with progress(label, n_steps) as advance:
        for step in range(1, n_steps + 1):
            if restarts and step in restarts:
                optimizer.start(objective, restarts[step](objective.read(optimizer.positions)))
            moved = optimizer.step(step)
            advance()
            checkpoint()
            if callback and callback(step, objective.read(optimizer.positions)):
                break
            if step % _REFRESH_EVERY == 0:
                objective.refresh(optimizer.positions)
            if verbose and step % CHECK_EVERY == 0:
                print(f"[{label}] Iteration {step} of {n_steps}{_error_text(optimizer)}")
            converged = not moved or (stop is not None and stop(step, optimizer))
            if converged:
                break
    if verbose and converged:
        print(f"[{label}] The error has stopped falling.")
    return Descent(objective.read(optimizer.positions), optimizer.value(), step, converged)


def _on_backend(terms: Sequence[Term]) -> Objective:
    """On the PyTorch device if one is active and every term has a twin there; else on the CPU."""
    device = torch_device()
    if device is not None:
        from beltrami.layout.torch.objective import TWINS, DeviceObjective

        if all(type(term) in TWINS for term in terms):
            return DeviceObjective(terms, device)
    return Objective(terms)


def _error_text(optimizer: Optimizer) -> str:
    value = optimizer.value()
    if math.isnan(value):
        return ""
    return f": error = {value:.7f}, slope {optimizer.gradient_norm():.3g}"


def check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of (step, positions), not {callback!r}.")


def on_rows(callback: Callback | None, inverse: Array, unit: float = 1.0) -> Callback | None:
    """A callback for points that passes on the positions of their rows."""
    if callback is None:
        return None
    return lambda step, positions: callback(step, unit * positions[inverse])
