"""Minimises stress by limited-memory BFGS, whose first step is SMACOF's (de Leeuw, 1977)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from beltrami.layout.terms.stress import Pairs
from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress

Objective = Callable[[Array], tuple[float, Array]]
Inverse = Callable[[Array], Array]
#: A step, the change in the gradient, that change under the first inverse, and step · change.
Step = tuple[Array, Array, Array, float]

# Steps remembered, and halvings of a step before only rounding error is taken to be left.
_MEMORY, _HALVINGS = 8, 25
# Progress is averaged over this many steps, since one step of BFGS can be short by chance.
_WINDOW = 4
# In a close fit, progress is judged against this many times the stress that is left, but never
# against less than this share of the whole.
_CLOSE, _CLOSEST = 100.0, 1e-4
# Points that start at one place feel no force between them, so all are shaken by this share.
_SHAKE = 1e-10
# Points of the monotone curve that are kept, to place new rows by.
_KNOTS = 1024


@dataclass(frozen=True)
class Fit:
    """The end of a descent. ``curve`` takes dissimilarities to their targets on the map."""

    positions: Array
    stress: float
    #: Σ w d² on the map.
    spread: float
    steps: int
    converged: bool
    curve: tuple[Array, Array] | None


class Ranks:
    """Targets that keep only the order of the dissimilarities (Kruskal, 1964). Ties stay tied."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        # Values that differ only by rounding are ties, whatever the units.
        unit = pairs.targets.max() or 1.0
        levels, self.level = np.unique(
            (pairs.targets / unit).astype(np.float32), return_inverse=True
        )
        self.levels = unit * levels.astype(np.float64)
        self.sizes = np.bincount(self.level, pairs.weights)
        self.fitted = np.ones(len(self.levels))

    def targets(self, y: Array) -> Array:
        """The monotone targets nearest to the distances of ``y``, with a mean square of one."""
        means = np.bincount(self.level, self.pairs.weights * self.pairs.lengths(y)) / self.sizes
        fitted = isotonic_regression(means, weights=self.sizes).x
        self.fitted = fitted / (np.sqrt(self.sizes @ fitted**2 / self.sizes.sum()) or 1.0)
        return np.asarray(self.fitted[self.level])

    def curve(self) -> tuple[Array, Array]:
        knots = np.unique(np.linspace(0, len(self.levels) - 1, _KNOTS).astype(int))
        return self.levels[knots], self.fitted[knots]


def minimize_stress(pairs: Pairs, start: Array, metric: bool, max_steps: int, eps: float) -> Fit:
    """Descend from the (n, d) ``start`` until a step gains less than ``eps`` of Σ w δ².

    Unless ``metric``, targets are refitted to the order of the dissimilarities at every step.
    """
    y = np.array(start.T, np.float64, order="C")
    ranks = None if metric else Ranks(pairs)
    unit = float(pairs.targets.max(initial=0)) or 1.0
    size = float(np.abs(y - y[:, :1]).max()) or unit
    y += np.random.default_rng(0).normal(0, _SHAKE * size, y.shape)

    def objective(y: Array) -> tuple[float, Array]:
        return pairs.stress(y, ranks.targets(y) if ranks else pairs.targets)

    if ranks:
        y /= np.sqrt(np.average(pairs.lengths(y) ** 2, weights=pairs.weights))
    whole = objective(0 * y)[0] if metric else float(pairs.weights.sum())
    y, steps, converged = _descend(objective, y, pairs.step, max_steps, eps, whole)
    stress = objective(y)[0]
    spread = pairs.stress(y, np.zeros(len(pairs.targets)))[0]
    return Fit(y.T.copy(), stress, spread, steps, converged, ranks.curve() if ranks else None)


def _descend(
    objective: Objective, y: Array, inverse: Inverse, max_steps: int, eps: float, whole: float
) -> tuple[Array, int, bool]:
    """``inverse`` stands for the inverse Hessian until the steps have taught a better one."""
    value, gradient = objective(y)
    plain = inverse(gradient)
    memory: deque[Step] = deque(maxlen=_MEMORY)
    values = deque([value], maxlen=_WINDOW + 1)
    with progress("Lowering stress") as advance:
        for count in range(1, max_steps + 1):
            step = _direction(gradient, plain, memory)
            for _ in range(_HALVINGS):
                trial, turned = objective(y + step)
                if trial <= value + 1e-4 * np.vdot(gradient, step):
                    break
                step /= 2
            else:
                return y, count, True
            change, before, plain = turned - gradient, plain, inverse(turned)
            if (curvature := float(np.vdot(step, change))) > 0:
                memory.append((step, change, plain - before, curvature))
            y, value, gradient = y + step, trial, turned
            values.append(value)
            against = min(whole, _CLOSE * value + _CLOSEST * whole)
            if count >= _WINDOW and values[0] - value <= _WINDOW * eps * against:
                return y, count, True
            advance()
    return y, max_steps, False


def _direction(gradient: Array, plain: Array, memory: deque[Step]) -> Array:
    """−H · gradient, by Nocedal's two loops. ``plain`` is the gradient under the first inverse."""
    rest, step, shares = -gradient, -plain, []
    for moved, change, inverted, curvature in reversed(memory):
        shares.append(np.vdot(moved, rest) / curvature)
        rest -= shares[-1] * change
        step -= shares[-1] * inverted
    if memory:
        _, change, inverted, curvature = memory[-1]
        step *= curvature / np.vdot(change, inverted)
    for (moved, change, _, curvature), share in zip(memory, reversed(shares), strict=True):
        step += (share - np.vdot(change, step) / curvature) * moved
    return step
