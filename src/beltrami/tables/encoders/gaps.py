"""Estimates for gaps, drawn from the rows that are most like the row with the gap.

Any single best guess, such as a median or a regression, puts the rows with gaps on a line or a
surface that the data lacks. So each estimate is a random draw from p(gap | the rest of the row),
and rows with gaps are spread as the others are. The distribution is a mixture of many small
Gaussians with independent features, fitted by EM on the cells that have values (Ghahramani and
Jordan, 1994). It holds no row, so a model file can keep it.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.blas import serial_blas
from beltrami.runtime.seeds import scrambled

# The mixture is fitted on about this many cells, which takes a twentieth of a second.
_CELLS = 100_000
# However wide the table, it is fitted on this many rows.
_FEWEST_ROWS = 400
# However narrow, on no more than this: 60 for each group.
_MOST_ROWS = 4000
# Enough groups to follow a curved sheet.
_MOST_GROUPS = 64
# The rows in a group at the start: enough for a mean and a spread.
_GROUP_ROWS = 12
# A group that falls below this many rows is dropped, so that none is a copy of one row.
_SMALLEST = 4
# Steps of EM. The estimates improve little after these.
_STEPS = 15
# The least variance of a group, as a share of the feature's.
_FLOOR = 1e-4
# Features are rounded to this share of a standard deviation before they seed a draw, so that a
# change of units leaves the draw alone.
_GRAIN = 2.0**-24
# So many equal rows with a gap are taken for copies. More are different rows that only the gap
# makes equal, and one estimate for all would pile them up into a false cluster.
_COPIES = 3


def rows_to_fit(width: int) -> int:
    return int(np.clip(_CELLS // width, _FEWEST_ROWS, _MOST_ROWS))


@dataclass(frozen=True)
class Mixture:
    """Groups of similar rows, in features that ``center`` and ``scale`` standardise."""

    _saved: ClassVar[saved.Fields] = {
        "center": saved.Numbers("features"),
        "scale": saved.Numbers("features"),
        "shares": saved.Numbers("groups"),
        "means": saved.Numbers("groups", "features"),
        "variances": saved.Numbers("groups", "features"),
    }

    center: Array
    scale: Array
    shares: Array
    means: Array
    variances: Array

    @classmethod
    def of(cls, X: Array) -> "Mixture":
        """Fit rows whose gaps are NaN."""
        known = ~np.isnan(X)
        counts = np.maximum(known.sum(axis=0), 1)
        unit = np.abs(X).max(axis=0, where=known, initial=0)  # Squares must not overflow.
        unit[unit == 0] = 1
        Z = np.where(known, X / unit, 0)
        center = Z.sum(axis=0) / counts
        Z = (Z - center) * known
        # A constant feature gets so small a scale that its estimates are that constant.
        scale = np.maximum(np.sqrt(np.sum(Z**2, axis=0) / counts), 1e-9)
        Z /= scale
        n_groups = np.clip(len(X) // _GROUP_ROWS, 1, _MOST_GROUPS)
        means = Z[np.random.default_rng(0).choice(len(X), n_groups, replace=False)]
        shares, variances = np.full(n_groups, 1 / n_groups), np.ones_like(means)
        # Groups start tight, each around one row. Wide ones would all drift to the middle.
        variances /= n_groups
        terms = _terms(Z, known)
        with serial_blas():
            for _ in range(_STEPS):
                shares, means, variances = _refit(
                    terms, _membership(terms, shares, means, variances)
                )
        return cls(center * unit, scale * unit, shares, means, variances)

    def seeds(self, X: Array) -> Array:
        """Random bits for each row whose gaps are NaN, from its own values alone."""
        rounded = np.rint(self._standard(X) / _GRAIN).astype(np.int64).view(np.uint64)
        return scrambled(rounded @ (scrambled(np.arange(X.shape[1])) | np.uint64(1)))

    def groups(self, X: Array, seeds: Array) -> Array:
        """A group for each row, drawn by how well it suits the row's values."""
        terms = _terms(self._standard(X), ~np.isnan(X))
        chances = _membership(terms, self.shares, self.means, self.variances)
        groups = np.sum(np.cumsum(chances, axis=1) < _unit_interval(seeds)[:, None], axis=1)
        return np.asarray(groups.clip(max=len(self.shares) - 1))

    def _standard(self, X: Array) -> Array:
        Z: Array = (X - self.center) / self.scale
        return np.asarray(np.nan_to_num(Z.clip(-1e9, 1e9)))

    def draws(self, groups: Array, seeds: Array, features: slice) -> tuple[Array, Array, Array]:
        """The mean and spread of some features in each row's group, and uniform random numbers."""
        center, scale = self.center[features], self.scale[features]
        mean = center + scale * self.means[groups, features]
        spread = scale * np.sqrt(self.variances[groups, features])
        counters = np.arange(features.start, features.stop, dtype=np.uint64)
        return mean, spread, _unit_interval(scrambled(seeds[:, None] + counters))


def without_piles(seeds: Array, gaps: Array) -> tuple[Array, Array]:
    """The seeds, with new ones for all but the first few equal rows; and each row's first equal."""
    keys = seeds + gaps @ scrambled(np.arange(gaps.shape[1]))
    order = np.argsort(keys, kind="stable")
    starts = np.searchsorted(keys[order], keys[order])
    earlier, first = np.empty(len(seeds), np.uint64), np.empty_like(order)
    earlier[order], first[order] = np.arange(len(seeds)) - starts, order[starts]
    return np.where(earlier < _COPIES, seeds, scrambled(seeds ^ scrambled(earlier))), first


def _terms(Z: Array, known: Array) -> Array:
    """1, z and z² side by side, with zeros at the gaps. Both steps of EM are linear in these."""
    return np.hstack([known, Z, Z**2])


def _membership(terms: Array, shares: Array, means: Array, variances: Array) -> Array:
    """(rows, groups): the chance of each group, given the row's known features."""
    weights = np.hstack(
        [means**2 / variances + np.log(variances), -2 * means / variances, 1 / variances]
    )
    logs = np.log(shares) - terms @ weights.T / 2
    logs -= logs.max(axis=1, keepdims=True)
    chances = np.exp(logs.clip(-50))  # Smaller numbers count for nothing, and are slow.
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _refit(terms: Array, membership: Array) -> tuple[Array, Array, Array]:
    """Each group's share, mean and variance. One further row has the groups' common variance."""
    sizes = membership.sum(axis=0)
    kept = sizes >= min(_SMALLEST, sizes.max())
    counts, sums, squares = np.hsplit((membership.T @ terms)[kept], 3)
    means = sums / np.maximum(counts, 1)
    scatter = (squares - means * sums).clip(0)
    common = scatter.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    variances = (scatter + common) / np.maximum(counts, 1)
    return sizes[kept] / sizes[kept].sum(), means, np.maximum(variances, _FLOOR)


def _unit_interval(bits: Array) -> Array:
    """Random bits as numbers strictly between 0 and 1."""
    return np.asarray(((bits >> np.uint64(12)) + 0.5) / 2.0**52)
