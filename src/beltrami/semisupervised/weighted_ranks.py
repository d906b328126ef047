"""A spline on the columns' ranks, in which each column counts as far as it tells the classes apart.

A column's weight is the correlation ratio η² of its ranks: the share of their variance that lies
between the classes. So units, skew, wild values and columns of noise all do little harm.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import kernel
from beltrami.semisupervised.forest import dense_columns
from beltrami.semisupervised.spline import fit_spline, spline_scores

# Values of a column that ranks are counted among, which places a row to within 1%.
_QUANTILES = 128
# The most columns that are kept, those of greatest weight: a bound on the work for each row.
_COLUMNS = 64
# Weights that agree to this many decimals are tied, so that rounding does not choose columns.
_DECIMALS = 9


@kernel
def _count_below(quantiles: Array, rows: Array, out: Array) -> None:
    for j in range(len(quantiles)):
        own = quantiles[j]
        for i in range(len(rows)):
            out[i, j] = np.searchsorted(own, rows[i, j]) + np.searchsorted(own, rows[i, j], "right")


def _ranks(quantiles: Array, rows: Array) -> Array:
    """Twice the number of its column's quantiles below each value, with ties counted as half."""
    out = np.empty(rows.shape)
    _count_below(quantiles, rows, out)
    return out


def _correlation_ratios(values: Array, counts: Array) -> Array:
    mass = counts.sum(axis=1)
    offsets = values - values[0]  # A constant column is then exactly zero.
    offsets -= np.average(offsets, axis=0, weights=mass)
    between, total = (1 / counts.sum(axis=0)) @ (counts.T @ offsets) ** 2, mass @ offsets**2
    return np.asarray(np.divide(between, total, out=np.zeros(len(total)), where=total > 0))


@dataclass(frozen=True, eq=False)
class WeightedRanks:
    """``places`` are the weighted ranks of the labelled rows in these ``columns``."""

    _saved: ClassVar[saved.Fields] = {
        "columns": saved.Integers("ranked"),
        "quantiles": saved.Numbers("ranked", _QUANTILES),
        "weights": saved.Numbers("ranked"),
        "places": saved.Numbers("landmarks", "ranked"),
        "spline": saved.Numbers("terms", "classes"),
    }

    columns: Array
    quantiles: Array
    weights: Array
    places: Array
    spline: Array

    @classmethod
    def fitted(cls, rows: Data, counts: Array, columns: Array, sample: Data) -> Self:
        """From some ``columns`` of the labelled ``rows``, ranked among a ``sample`` of all rows."""
        middles = (2 * np.arange(_QUANTILES) + 1) * sample.shape[0] // (2 * _QUANTILES)
        quantiles = np.sort(dense_columns(sample, columns).T, axis=1).take(middles, axis=1)
        ranks = _ranks(quantiles, dense_columns(rows, columns))
        weights = _correlation_ratios(ranks, counts)
        best = np.sort(np.argsort(-weights.round(_DECIMALS), kind="stable")[:_COLUMNS])
        places = ranks[:, best] * weights[best]
        spline = fit_spline(cdist(places, places), counts)
        return cls(columns[best], quantiles[best], weights[best], places, spline)

    def __call__(self, rows: Data) -> Array:
        """Each row's score for each class."""
        places = _ranks(self.quantiles, dense_columns(rows, self.columns)) * self.weights
        return spline_scores(self.spline, cdist(places, self.places))
