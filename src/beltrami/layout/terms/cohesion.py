"""Keeps a group in one piece while another term stretches it.

t-SNE's pull on an edge weakens beyond length one, so under tension a group cracks into islands
and sheds single points. A second, wider kernel on the same edges pulls harder as a crack opens.
"""

import math
from dataclasses import dataclass

from beltrami.layout.objective import Pending, Positions, Scalar, Term

#: The pull grows up to edges of this length. Longer ones join different groups, and weaken again.
WIDTH = 10.0
# Added to the stretch, so that a map that is still small is not crushed.
_LEAST_STRETCH = 2.0


@dataclass(eq=False)
class Cohesion(Term):
    """log(c + T), for the stretch T = Σ pᵢⱼ s² log(1 + ‖yᵢ − yⱼ‖² / s²) / Σ pᵢⱼ at the width s.

    ``pull`` is a heavy ``Attraction`` without entropy. The term is weighed by its ``total`` Σ pᵢⱼ,
    which is 1 for a whole graph. The logarithm measures an edge against the usual one: where most
    edges are long, as in many dimensions, a long edge is no crack and pulls little. T changes
    slowly, and is measured at each ``refresh``.
    """

    pull: Term
    total: float

    def value(self, positions: Positions) -> float:
        return self.total * math.log(self._stretch(positions))

    def refresh(self, positions: Positions) -> None:
        self._factor = WIDTH / self._stretch(positions)

    def gradient(self, positions: Positions, step: int) -> Positions | Pending:
        wide = self.pull.gradient(positions / WIDTH, step)
        if isinstance(wide, Pending):
            return Pending(wide.jobs, lambda: wide.finish() * self._factor)
        return wide * self._factor

    def _stretch(self, positions: Positions) -> Scalar:
        return _LEAST_STRETCH + WIDTH**2 * self.pull.value(positions / WIDTH) / (self.total or 1.0)
