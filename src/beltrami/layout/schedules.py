"""Numbers that change as a descent goes on: a term's weight, the learning rate, the momentum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from beltrami.runtime.arrays import Array

#: From the number of a step, counted from 1, to the value in that step.
Schedule: TypeAlias = Callable[[int], float]
#: From the number of a step to a change of the positions just before it.
Restarts: TypeAlias = dict[int, Callable[[Array], Array]]

# Late steps over which an early setting fades. Fewer tear thin shapes; more lose large distances.
_FADING_STEPS = 20
# Exaggeration can squeeze a tight group into one float32 point, which no force could then part.
# Noise of this size parts it, and is far less than the distance between neighbours.
_JITTER = 1e-4
# Exaggeration can also shrink a whole map. It is enlarged to this, so that the jitter is harmless.
_LEAST_SPREAD = 100 * _JITTER


def constant(value: float) -> Schedule:
    return lambda step: value


@dataclass(frozen=True)
class TwoPhases:
    """An early phase that finds the large shapes, then a late one that sorts out the rest."""

    n_early: int
    n_late: int
    n_fading: float = _FADING_STEPS

    @property
    def n_steps(self) -> int:
        return self.n_early + self.n_late

    def switching(self, early: float, late: float) -> Schedule:
        """One value in each phase."""
        return lambda step: early if step <= self.n_early else late

    def fading(self, early: float, late: float) -> Schedule:
        """One value in each phase, joined geometrically over the first ``n_fading`` late steps."""

        def value(step: int) -> float:
            if step <= self.n_early:
                return early
            left = max(0, 1 - (step - self.n_early) / self.n_fading) if self.n_early else 0
            return float(early**left * late ** (1 - left))

        return value

    def loosening(self, seed: int) -> Restarts:
        """Between the phases, part the points that exaggeration has squeezed together."""

        def loosened(positions: Array) -> Array:
            centred = positions - positions.mean(axis=0)
            centred *= max(1, _LEAST_SPREAD / (centred.std() or 1))
            noise = np.random.default_rng(seed).normal(0, _JITTER, centred.shape)
            return np.asarray(centred + noise)

        return {self.n_early + 1: loosened} if self.n_early else {}
