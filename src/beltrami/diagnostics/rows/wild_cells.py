"""Values that lie beyond the end of their column's own tail, such as 9999 for a missing age.

A shuffled table keeps them, so their null is the column's tail, carried on. On each side of the
median, the distance from it is taken to be B(exp(gz) − 1)/g for a normal z, as in Tukey's
g-distributions: g is 0 for a bell curve, and σ for a log-normal amount.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import erf, ndtri

from beltrami.runtime.arrays import Array

# A value is wild past this z, as one normal value in 25 million is.
_WILD = 5.5
# The tail is fitted at these places from its end. The last value alone is too unsteady.
_PLACES = np.array([[1], [2], [4], [8]])
# A side with fewer values than this, such as a rare flag's, has no tail to speak of.
_FEWEST = 10


@dataclass(frozen=True)
class Fences:
    """Each column's median, and how far below and above it a value must be to be wild."""

    median: Array
    below: Array
    above: Array

    @classmethod
    def of(cls, rows: Array, most: int) -> Self:
        """More than ``most`` rows are part of their column, however far out. NaN is a gap."""
        parts = np.tile([[0.0], [np.inf], [np.inf]], rows.shape[1])
        is_steady = np.zeros(rows.shape[1], bool)
        for j, column in enumerate(np.sort(rows.T, axis=1)):
            values = column[~np.isnan(column)]
            if len(values):
                median = values[len(values) // 2]
                below, above = median - values[values < median], values[values > median] - median
                parts[:, j] = median, _fence(below[::-1], most), _fence(above, most)
                is_steady[j] = len(below) + len(above) < len(values) / 2
        # A column that is mostly one value, such as a border pixel, says little of its own tail. A
        # wild value in it must be large against the other columns too.
        spreads = np.nan_to_num(rows - parts[0]).std(axis=0)
        parts[1:, is_steady] = np.maximum(parts[1:, is_steady], _WILD * np.median(spreads))
        return cls(*parts)

    def wildness(self, rows: Array) -> Array:
        """Each cell's distance from the median over its fence's: above 1 if wild, 0 for a gap."""
        offsets = rows - self.median
        return np.asarray(np.fmax(np.maximum(offsets / self.above, -offsets / self.below), 0))


def _fence(distances: Array, most: int) -> float:
    """Where the tail of these sorted distances from the median ends.

    Wild values would stretch a fit that included them, and so hide. The tail is therefore fitted
    without the last one, two… ``most`` values, and the fence is the first that those all pass.
    """
    if len(distances) < _FEWEST:
        return np.inf
    kept = np.arange(max(len(distances) - most, _FEWEST), len(distances) + 1)
    # The distances at z and at 2z are in the ratio 1 + exp(gz), which gives g.
    z = -ndtri(_PLACES / (2 * kept)) / 2
    inner, outer = distances[(kept * erf(z / np.sqrt(2))).astype(int)], distances[kept - _PLACES]
    estimates = np.log(np.maximum(outer / inner - 1, np.exp(-z))) / z
    g = np.clip(estimates.mean(axis=0), 1e-6, 20)  # A tail is never lighter than a bell curve's.
    fences = np.mean(outer / np.expm1(2 * g * z), axis=0) * np.expm1(g * _WILD)
    fences += distances[0]  # Counts go up in steps, and one more step is no surprise.
    passed = np.append(distances[kept[:-1]] > fences[:-1], True)
    return float(fences[passed.argmax()])
