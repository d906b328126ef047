"""Learners that see only the labelled rows: a forest, and two regressions on distances."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from beltrami.base.targets import label_shares
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import run_tiles
from beltrami.semisupervised.forest import Forest

# The ridge of the kernel −d², which gives a linear function, with d² at a mean of one.
_LINEAR_RIDGE = 0.5
# That of the kernel −d, which gives a spline. It needs little, having no overshoot.
_SPLINE_RIDGE = 0.05
# A regression's scores, meant to lie from 0 to 1, go no further beyond, even for a far row.
_OVERSHOOT = 0.5
# An eigenvalue below this share of the largest is rounding error.
_RANK = 1e-9
# The forest learns from this many labelled points at most, which takes a fraction of a second.
_FOREST_LABELS = 8192
# The regressions' cost is cubic, so they take this many.
_RIDGE_LABELS = 512


def _thinned(counts: Array, most: int) -> tuple[Array, Array]:
    """About ``most`` evenly spaced rows, one at least of each class, and counts in proportion."""
    step = -(-len(counts) // most)
    kept = np.union1d(np.arange(0, len(counts), step), counts.argmax(axis=0))
    totals = counts[kept].sum(axis=0)
    return kept, counts[kept] * (counts.sum(axis=0) / step / totals)


def _ridge(kernel: Array, counts: Array, ridge: float) -> Array:
    """Kernel ridge regression of the class shares: coefficients, and last a row of intercepts."""
    weights, targets = counts.sum(axis=1), label_shares(counts)
    shares, root = weights / weights.sum(), np.sqrt(weights)[:, None]
    means, prior = shares @ kernel, shares @ targets
    centred = kernel - means - means[:, None] + shares @ means
    values, vectors = np.linalg.eigh(root * centred * root.T)
    # Under a metric that is not Euclidean some eigenvalues are negative, and those parts go.
    kept = values > _RANK * np.abs(values).max()
    basis = root * vectors[:, kept]
    coefficients = (basis / (values[kept] + ridge)) @ (basis.T @ (targets - prior))
    return np.vstack([coefficients, prior - means @ coefficients])


@dataclass(frozen=True, eq=False)
class Supervised:
    """The regressions weigh a row's distances to the ``landmarks``, measured in ``unit``.

    There is no ``forest`` where the points have no coordinates.
    """

    _saved: ClassVar[saved.Fields] = {
        "forest": saved.Maybe(saved.Part(Forest)),
        "landmarks": saved.Integers("landmarks", below="points"),
        "unit": saved.POSITIVE,
        "linear": saved.Numbers("terms", "classes"),
        "spline": saved.Numbers("terms", "classes"),
    }

    landmarks: Array
    unit: float
    linear: Array
    spline: Array
    forest: Forest | None = None

    @classmethod
    def fitted(cls, cloud: Points, points: Array, counts: Array, seed: int) -> Self:
        """From the labelled ``points``, and the mass of each class at each of them."""
        forest = None
        if cloud.has_coordinates:
            kept, weights = _thinned(counts, _FOREST_LABELS)
            forest = Forest.grown(cloud.coordinates(points[kept]), weights, seed)
        kept, weights = _thinned(counts, _RIDGE_LABELS)
        lengths = as_lengths(cloud, cloud.between(points[kept], points[kept]))
        unit = float(np.sqrt(np.mean(lengths**2))) or 1.0
        linear = _ridge(-((lengths / unit) ** 2), weights, _LINEAR_RIDGE)
        spline = _ridge(-lengths / unit, weights, _SPLINE_RIDGE)
        return cls(points[kept], unit, linear, spline, forest)

    @property
    def names(self) -> list[str]:
        """The learners, in the order of their scores."""
        return ["linear", "spline", "forest"] if self.forest else ["linear", "spline"]

    def scores(self, cloud: Points, n: int, queries: Callable[[int, int], Data]) -> Array:
        """(learners, n, classes): each learner's estimate of the chance of each class."""
        out = np.empty((len(self.names), n, self.linear.shape[1]))

        def score(start: int, stop: int) -> None:
            rows = queries(start, stop)
            lengths = as_lengths(cloud, cloud.measure(rows, self.landmarks)) / self.unit
            linear = self.linear[-1] - lengths**2 @ self.linear[:-1]
            spline = self.spline[-1] - lengths @ self.spline[:-1]
            out[:2, start:stop] = np.clip([linear, spline], -_OVERSHOOT, 1 + _OVERSHOOT)
            if self.forest:
                out[2, start:stop] = self.forest(rows)

        run_tiles(score, n, cloud.tile)
        return out
