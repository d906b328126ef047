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
_PLACES = np.array([1, 2, 4, 8])[:, None, None]
# A side with fewer values than this, such as a rare flag's, has no tail to speak of.
_FEWEST = 10
# One last value that different rows share is a code, if they are at most this share of all.
_CODED = 0.25


@dataclass(frozen=True)
class Fences:
    """Each column's median, and how far below and above it a value must be to be wild."""

    median: Array
    below: Array
    above: Array

    @classmethod
    def of(cls, rows: Array, points: Array, most: int) -> Self:
        """More than ``most`` rows are part of their column, however far out, unless they share a
        code. NaN is a gap. Equal rows have the same number in ``points``."""
        ordered, known = np.sort(rows.T, axis=1), np.count_nonzero(~np.isnan(rows), axis=0)
        median = np.nan_to_num(ordered[np.arange(len(ordered)), known // 2])
        offsets = ordered - median[:, None]
        offsets[np.isnan(offsets)] = 0
        below, above = (_coded(side, points) for side in (-rows, rows))
        fences = np.array([_fences(-offsets, below, most), _fences(offsets, above, most)])
        # A wide cluster on one side has a few rows on the other. So a distance that more than
        # ``most`` rows have is wild on neither side, unless it is a code's.
        reach = np.minimum(np.sort(offsets, axis=1)[:, [most, -1 - most]].T * [[-1], [1]], fences)
        fences = np.where([below, above], fences, np.maximum(fences, reach[::-1]))
        # A column that is mostly one value, such as a border pixel, says little of its own tail. A
        # wild value in it must be large against the other columns too.
        is_steady = np.count_nonzero(offsets, axis=1) < known / 2
        least = _WILD * np.median(offsets.std(axis=1))
        fences[:, is_steady] = np.maximum(fences[:, is_steady], least)
        return cls(median, *fences)

    def wildness(self, rows: Array) -> Array:
        """Each cell's distance from the median over its fence's: above 1 if wild, 0 for a gap."""
        offsets = rows - self.median
        return np.asarray(np.fmax(np.maximum(offsets / self.above, -offsets / self.below), 0))


def _coded(rows: Array, points: Array) -> Array:
    """For each column, how many further rows have its greatest value, if that may be a code."""
    is_last = rows == np.fmax.reduce(rows)
    copies = is_last.sum(axis=0) - 1
    is_shared = (is_last & (points[:, None] != points[is_last.argmax(axis=0)])).any(axis=0)
    return np.where(is_shared & (copies < _CODED * len(rows)), copies, 0)


def _fences(offsets: Array, coded: Array, most: int) -> Array:
    """Where the tail of the positive values ends, in each row of offsets from a median.

    Wild values would stretch a fit that included them, and so hide. The tail is therefore fitted
    without the last one, two… ``most`` values, and the fence is the first that those all pass.
    The ``coded`` copies of the very last go with it.
    """
    ordered, count = np.sort(offsets, axis=1), np.count_nonzero(offsets > 0, axis=1)
    tails = np.flatnonzero(count >= _FEWEST)
    count = count[tails]

    def distance(place: Array | int) -> Array:
        """The positive value at this place from the smallest, in each tail."""
        return np.asarray(ordered[tails, place - count])

    left_out = np.arange(most, -1, -1)[:, None] + coded[tails]
    left_out[-1] = 0
    kept = np.maximum(count - left_out, _FEWEST)  # (fits, tails)
    # The distances at z and at 2z are in the ratio 1 + exp(gz), which gives g.
    z = -ndtri(_PLACES / (2 * kept)) / 2
    inner, outer = distance((kept * erf(z / np.sqrt(2))).astype(int)), distance(kept - _PLACES)
    estimates = np.log(np.maximum(outer / inner - 1, np.exp(-z))) / z
    g = np.clip(estimates.mean(axis=0), 1e-6, 20)  # A tail is never lighter than a bell curve's.
    fits = np.mean(outer / np.expm1(2 * g * z), axis=0) * np.expm1(g * _WILD)
    fits += distance(0)  # Counts go up in steps, and one more step is no surprise.
    passed = (kept == count) | (distance(np.minimum(kept, count - 1)) > fits)
    fences = np.full(len(offsets), np.inf)
    fences[tails] = fits[passed.argmax(axis=0), np.arange(len(tails))]
    return fences
