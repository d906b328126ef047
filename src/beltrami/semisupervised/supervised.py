"""Learners that see only the labelled rows: a forest, and two splines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from beltrami.base.null import draw_rows
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import run_tiles
from beltrami.semisupervised.forest import Forest
from beltrami.semisupervised.spline import fit_spline, spline_scores
from beltrami.semisupervised.weighted_ranks import WeightedRanks

# The forest learns from this many labelled points at most, which takes a fraction of a second.
_FOREST_LABELS = 8192
# A spline's cost is cubic, so it takes this many.
_SPLINE_LABELS = 512
# Rows that values are ranked among, which gives each rank to about 2%.
_RANKED_ROWS = 512


def _thinned(points: Array, counts: Array, most: int) -> tuple[Array, Array]:
    """About ``most`` evenly spaced points, one at least of each class, and counts to match."""
    step = -(-len(counts) // most)
    kept = np.union1d(np.arange(0, len(counts), step), counts.argmax(axis=0))
    totals = counts[kept].sum(axis=0)
    return points[kept], counts[kept] * (counts.sum(axis=0) / step / totals)


@dataclass(frozen=True, eq=False)
class Supervised:
    """The ``spline`` weighs a row's distances to the ``landmarks``.

    There are no ``ranks`` and no ``forest`` where the points have no coordinates.
    """

    _saved: ClassVar[saved.Fields] = {
        "landmarks": saved.Integers("landmarks", below="points"),
        "spline": saved.Numbers("terms", "classes"),
        "ranks": saved.Maybe(saved.Part(WeightedRanks)),
        "forest": saved.Maybe(saved.Part(Forest)),
    }

    landmarks: Array
    spline: Array
    ranks: WeightedRanks | None = None
    forest: Forest | None = None

    @classmethod
    def fitted(cls, cloud: Points, points: Array, counts: Array, seed: int) -> Self:
        """From the labelled ``points``, and the mass of each class at each of them."""
        landmarks, weights = _thinned(points, counts, _SPLINE_LABELS)
        spline = fit_spline(as_lengths(cloud, cloud.between(landmarks, landmarks)), weights)
        if not cloud.has_coordinates:
            return cls(landmarks, spline)
        examples, their_weights = _thinned(points, counts, _FOREST_LABELS)
        forest = Forest.grown(cloud.coordinates(examples), their_weights, seed)
        sample = cloud.coordinates(draw_rows(cloud, _RANKED_ROWS, seed))
        ranks = WeightedRanks.fitted(cloud.coordinates(landmarks), weights, forest.columns, sample)
        return cls(landmarks, spline, ranks, forest)

    @property
    def names(self) -> list[str]:
        """The learners, in the order of their scores."""
        return ["spline", "ranks", "forest"] if self.ranks and self.forest else ["spline"]

    def scores(self, cloud: Points, n: int, queries: Callable[[int, int], Data]) -> Array:
        """(learners, n, classes): each learner's estimate of the chance of each class."""
        out = np.empty((len(self.names), n, self.spline.shape[1]))

        def score(start: int, stop: int) -> None:
            rows = queries(start, stop)
            lengths = as_lengths(cloud, cloud.measure(rows, self.landmarks))
            out[0, start:stop] = spline_scores(self.spline, lengths)
            if self.ranks and self.forest:
                out[1:, start:stop] = self.ranks(rows), self.forest(rows)

        run_tiles(score, n, cloud.tile)
        return out
