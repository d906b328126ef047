"""Non-metric stress, which keeps only the order of the dissimilarities (Kruskal, 1964)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from beltrami.layout.terms.stress import Stress
from beltrami.runtime.arrays import Array

# Points of the monotone curve that are kept to place new rows by: a small file, and no coarser
# than the curve's own steps.
_KNOTS = 1024


@dataclass(eq=False)
class RankStress(Stress):
    """Stress against the monotone function of the dissimilarities that fits the map best.

    It is fitted anew for every map, with a mean square of one. Ties stay tied.
    """

    def __post_init__(self) -> None:
        # Values that differ only by rounding are ties, whatever the units.
        unit = self.pairs.targets.max() or 1.0
        rounded = (self.pairs.targets / unit).astype(np.float32)
        levels, self._level_of_pair = np.unique(rounded, return_inverse=True)
        self._levels = unit * levels.astype(np.float64)
        self._sizes = np.bincount(self._level_of_pair, self.pairs.weights)

    def targets(self, positions: Array) -> Array:
        return np.asarray(self._fitted(positions)[self._level_of_pair])

    def curve(self, positions: Array) -> tuple[Array, Array]:
        """Some dissimilarities in order, and their targets on this map."""
        knots = np.unique(np.linspace(0, len(self._levels) - 1, _KNOTS).astype(int))
        return self._levels[knots], self._fitted(positions)[knots]

    def _fitted(self, positions: Array) -> Array:
        """The target of each distinct dissimilarity."""
        sizes, lengths = self._sizes, self.pairs.lengths(positions)
        means = np.bincount(self._level_of_pair, self.pairs.weights * lengths) / sizes
        fitted = isotonic_regression(means, weights=sizes).x
        return np.asarray(fitted / (np.sqrt(sizes @ fitted**2 / sizes.sum()) or 1.0))
