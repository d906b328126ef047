"""An objective is a sum of terms, each with a weight that may change from step to step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from beltrami.layout.schedules import Schedule, constant
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_together

#: (n, d) numbers, a row for each point: a NumPy array, or a tensor on a PyTorch device.
Positions: TypeAlias = Any
#: One number: a float, or on a device a tensor that has not been waited for yet.
Scalar: TypeAlias = Any


@dataclass(slots=True)
class Pending:
    """A gradient whose ``jobs``, each for one thread, must run before ``finish`` gives it.

    The jobs of all terms run side by side, so that a term with a serial part leaves no core idle.
    """

    jobs: Sequence[Callable[[], object]]
    finish: Callable[[], Array]


@dataclass(eq=False)
class Term:
    """One part of an objective. A term writes ``gradient``, and ``value`` if it can be summed.

    The objective multiplies the gradient by ``weight(step)``; the term itself ignores it.
    """

    weight: Schedule = field(default=constant(1.0), kw_only=True)

    def value(self, positions: Positions) -> Scalar:
        """NaN for a term whose gradient is only ever sampled."""
        return math.nan

    def gradient(self, positions: Positions, step: int) -> Positions | Pending:
        """A new array like ``positions``. A term that samples draws its samples from ``step``."""
        raise NotImplementedError

    def value_and_gradient(self, positions: Positions, step: int) -> tuple[float, Positions]:
        """Both, for a line search. A term that gets them from one pass writes this too."""
        return self.value(positions), _finished([self.gradient(positions, step)])[0]

    def refresh(self, positions: Positions) -> None:
        """Adapt to the map, now and then between steps. Here a device may be waited for."""


class Objective:
    """The sum of ``terms``, on the CPU."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms

    def load(self, positions: Array, dtype: type) -> Positions:
        """A copy of the positions in the form that the terms take."""
        return np.array(positions, dtype, order="C")

    def read(self, positions: Positions) -> Array:
        """A float64 copy on the CPU."""
        return np.array(positions, np.float64, order="C")

    def refresh(self, positions: Positions) -> None:
        for term in self.terms:
            term.refresh(positions)

    def value(self, positions: Positions) -> float:
        """The plain sum, with every weight at one: t-SNE's divergence without exaggeration."""
        return float(sum(term.value(positions) for term in self.terms))

    def gradient(self, positions: Positions, step: int) -> Positions:
        """The gradient of the weighted sum. A term is skipped while its weight is zero."""
        active = [(term, weight) for term in self.terms if (weight := term.weight(step))]
        if not active:
            return positions * 0
        parts = _finished([term.gradient(positions, step) for term, _ in active])
        return _weighted_sum(parts, [weight for _, weight in active])

    def value_and_gradient(self, positions: Positions, step: int) -> tuple[float, Positions]:
        """The weighted sum and its gradient."""
        weights = [term.weight(step) for term in self.terms]
        both = [term.value_and_gradient(positions, step) for term in self.terms]
        total = sum(weight * value for weight, (value, _) in zip(weights, both, strict=True))
        return total, _weighted_sum([gradient for _, gradient in both], weights)


def _finished(parts: list[Positions | Pending]) -> list[Positions]:
    """The gradients, with all pending jobs run together."""
    pending = [part.jobs for part in parts if isinstance(part, Pending)]
    if not pending:
        return parts
    # A term with few jobs has long ones. They start first, and the short ones fill the gaps.
    jobs = [job for own in sorted(pending, key=len) for job in own]
    if len(jobs) == 1:
        jobs[0]()  # On a small map, handing a job to the pool costs more than the job.
    elif jobs:
        run_together(*jobs)
    return [part.finish() if isinstance(part, Pending) else part for part in parts]


def _weighted_sum(parts: list[Positions], weights: list[float]) -> Positions:
    """Σ weight · part, written over the parts."""
    for part, weight in zip(parts, weights, strict=True):
        if weight != 1:
            part *= weight
    total = parts[0]
    for part in parts[1:]:
        total += part
    return total
