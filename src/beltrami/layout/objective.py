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

    The objective multiplies the gradient by ``weight(step)``, and lets one gradient serve for
    ``lifetime(step)`` steps, which suits a force that changes slowly. The term ignores both.
    """

    weight: Schedule = field(default=constant(1.0), kw_only=True)
    lifetime: Schedule = field(default=constant(1), kw_only=True)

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
        #: Ones for the points that may move, and zeros for those that are held. None holds none.
        self.moving: Positions | None = None
        # For the terms whose gradients last: the step of the latest one, and that gradient.
        self._kept: dict[Term, tuple[int, Positions]] = {}

    def forget(self) -> None:
        """Drop the gradients that were kept, since the points have jumped."""
        self._kept.clear()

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
        due = [term for term, _ in active if self._is_due(term, step)]
        fresh = _finished([term.gradient(positions, step) for term in due])
        parts = dict(zip(due, fresh, strict=True))
        weighted: list[Positions] = []
        for term, weight in active:
            if term in parts and term.lifetime(step) > 1:
                self._kept[term] = step, parts.pop(term)
            if term in parts:
                part = parts[term]
                if weight != 1:
                    part *= weight
            else:  # The sum is written over its first part, so that must be no kept one.
                part = self._kept[term][1]
                part = part if weight == 1 and weighted else part * weight
            weighted.append(part)
        return self._sum(weighted)

    def _is_due(self, term: Term, step: int) -> bool:
        return term not in self._kept or not 0 < step - self._kept[term][0] < term.lifetime(step)

    def value_and_gradient(self, positions: Positions, step: int) -> tuple[float, Positions]:
        """The weighted sum and its gradient."""
        weights = [term.weight(step) for term in self.terms]
        both = [term.value_and_gradient(positions, step) for term in self.terms]
        total = sum(weight * value for weight, (value, _) in zip(weights, both, strict=True))
        for weight, (_, gradient) in zip(weights, both, strict=True):
            gradient *= weight
        return total, self._sum([gradient for _, gradient in both])

    def _sum(self, parts: list[Positions]) -> Positions:
        """The sum on the points that may move, written over the first part."""
        total = parts[0]
        for part in parts[1:]:
            total += part
        if self.moving is not None:
            total *= self.moving
        return total


def _finished(parts: list[Positions | Pending]) -> list[Positions]:
    """The gradients, with all pending jobs run together."""
    pending = [part.jobs for part in parts if isinstance(part, Pending)]
    # A term with few jobs has long ones. They start first, and the short ones fill the gaps.
    if jobs := [job for own in sorted(pending, key=len) for job in own]:
        run_together(*jobs)
    return [part.finish() if isinstance(part, Pending) else part for part in parts]
