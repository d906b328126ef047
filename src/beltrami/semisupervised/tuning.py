"""Chooses the graph and the two weights of manifold regularisation, by leave-one-out error.

The penalty ambient · ‖f‖² + intrinsic · fᵀMf is written as weight · (ratio · ‖f‖² + fᵀMf). Each
ratio costs a factorisation, after which any number of weights are cheap to compare.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.semisupervised.ridge import LeaveOneOut, root_of, whitened

# Values of ambient / intrinsic to compare, from trusting the graph alone to hardly using it.
_RATIOS = (1e-7, 1e-4, 1e-1, 1e2)
# Overall weights to compare, as shares of the labelled rows' largest variance.
_WEIGHTS = np.logspace(-8, 0, 17)
# The middle one, for labels that are too few to validate on.
_USUAL_WEIGHT = 1e-4
# Errors from few labels are noisy: each step away from the graph must gain this many rows' worth.
_HANDICAP = 7


class Penalty(NamedTuple):
    """A graph of ``k`` neighbours, and fᵀMf in the features, with M = Lᵖ for p = ``power``."""

    graph: Graph | None
    k: int
    power: int
    energy: Array


@dataclass(frozen=True)
class Setting:
    """One choice of graph and weights. ``root`` factors the penalty divided by ``weight``."""

    error: float
    noise: float
    graph: Graph | None
    k: int
    power: int
    ratio: float
    weight: float
    root: Array


@dataclass(frozen=True)
class Search:
    """The settings to compare. A weight that is None is open; the others stay as given."""

    ambient: float | None
    intrinsic: float | None
    has_intercept: bool
    #: From the errors and the targets to the loss at each point that was left out.
    losses: Callable[[Array, Array], Array]
    #: False if the labels are too few to compare by. What is open then takes its usual value.
    validate: bool

    def best(
        self, penalties: Iterable[Penalty], features: Array, counts: Array, targets: Array
    ) -> Setting:
        """The setting of least error at labelled points, each of which stands for ``counts``."""
        tried = (
            setting
            for penalty in penalties
            for setting in self._settings(penalty, features, counts, targets)
        )
        return min(tried, key=lambda setting: setting.error)

    def _settings(
        self, penalty: Penalty, features: Array, counts: Array, targets: Array
    ) -> Iterator[Setting]:
        graph, k, power, energy = penalty
        for rank, ratio in enumerate(self._ratios()):
            root, given = root_of(energy, ratio), self._given_weight(ratio)
            if len(features) == 1:
                yield Setting(0, 0, graph, k, power, ratio, given or 1, root)
                continue
            handicap = 1 + rank * _HANDICAP / len(features)
            left_out = LeaveOneOut.of(whitened(features, root), counts, self.has_intercept)
            shares = _WEIGHTS if self.validate else [_USUAL_WEIGHT]
            weights = [given] if given else np.multiply(shares, left_out.values.max() or 1)
            for weight in weights:
                errors, slack = left_out.errors(targets, weight)
                loss = handicap * np.average(self.losses(errors, targets), weights=counts)
                noise = np.mean(counts * slack * errors.T**2)
                yield Setting(loss, noise, graph, k, power, ratio, float(weight), root)

    def _ratios(self) -> tuple[float, ...]:
        if self.intrinsic == 0:
            return (1.0,)
        if self.ambient and self.intrinsic:
            return (self.ambient / self.intrinsic,)
        return _RATIOS if self.validate else _RATIOS[:1]

    def _given_weight(self, ratio: float) -> float | None:
        if self.intrinsic:
            return self.intrinsic
        return self.ambient / ratio if self.ambient else None
