"""The repulsion of t-SNE and SNE: the logarithms of the sums that normalise Q."""

import math
from dataclasses import dataclass

import numpy as np

from beltrami.layout.objective import Pending, Term
from beltrami.layout.terms.fields import Field, FieldSum
from beltrami.runtime.arrays import Array

# The floor on SNE's Zᵢ in an approximate sum, which cannot resolve less beside the point's own 1.
_LEAST_APPROXIMATE = 0.1
# The floor in the exact sum, where 1 / Zᵢ only has to stay inside float32.
_LEAST_EXACT = 1e-18


@dataclass(eq=False)
class JointRepulsion(Term):
    """log Z, where Z = Σᵢⱼ wᵢⱼ and wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²), over ``n`` points.

    The gradient is −4 Σⱼ wᵢⱼ² (yᵢ − yⱼ) / Z. ``method`` and ``angle`` choose how it is summed.
    In the first ``n_rough`` steps, the sum may blur the push of the nearest points.
    """

    n: int
    method: str = "auto"
    angle: float = 0.7
    n_rough: int = 0

    def __post_init__(self) -> None:
        self.sums = FieldSum(self.n, True, self.method, self.angle)
        self._ones = np.ones(self.n, np.float32)

    def value(self, positions: Array) -> float:
        potential, _ = self.sums.prepare(positions, self._ones)()
        return math.log(potential.sum(dtype=np.float64))

    def gradient(self, positions: Array, step: int) -> Pending:
        jobs, field = self.sums.in_jobs(positions, self._ones, step <= self.n_rough)

        def finish() -> Array:
            potential, push = field()
            push *= -4 / float(potential.sum())
            return push

        return Pending(jobs, finish)


@dataclass(eq=False)
class ConditionalRepulsion(Term):
    """Σᵢ mᵢ log Zᵢ, where Zᵢ = Σⱼ wᵢⱼ and wᵢⱼ = exp(−‖yᵢ − yⱼ‖²).

    ``totals`` holds mᵢ = Σⱼ p(j|i): 1, or 0 for a point with no known neighbour. The gradient is
    −2 Σⱼ (mᵢ / Zᵢ + mⱼ / Zⱼ) wᵢⱼ (yᵢ − yⱼ).
    """

    totals: Array
    method: str = "auto"
    angle: float = 0.7

    def __post_init__(self) -> None:
        self.sums = FieldSum(len(self.totals), False, self.method, self.angle)
        self._ones = np.ones(len(self.totals), np.float32)
        self._least = _LEAST_EXACT if self.sums.exact else _LEAST_APPROXIMATE

    def value(self, positions: Array) -> float:
        potential, _ = self.sums.prepare(positions, self._ones)()
        log_z = np.log(np.maximum(potential, self._least), dtype=np.float64)
        return float((self.totals * log_z).sum())

    def gradient(self, positions: Array, step: int) -> Pending:
        jobs, field = self.sums.in_jobs(positions, self._ones)
        return Pending(jobs, lambda: self._from_field(positions, field))

    def _from_field(self, positions: Array, field: Field) -> Array:
        # The first sum gives each Zᵢ. The second needs them as its charges.
        potential, own_push = field()
        shares = self.totals / np.maximum(potential, self._least)
        _, others_push = self.sums.prepare(positions, shares)()
        return np.asarray(-2 * (shares[:, None] * own_push + others_push))
