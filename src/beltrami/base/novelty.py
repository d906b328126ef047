"""How far new rows lie from the fitted ones, against the local spacing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from beltrami.base.memo import remembered
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.neighbors.weightless import nearest_in
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import warn
from beltrami.runtime.seeds import sample

#: Neighbours that a spacing is averaged over: enough to steady it, few enough to stay local.
NEIGHBORS = 5
#: Neighbours that are found for a new row. The last is past the few fitted rows of a new kind.
SEARCHED = 15
# Spacings that differ by well under a factor of two may do so by chance.
_CHANCE = np.log(2)
# The log ratio of the quartiles of spacings that say nothing of density, as in sentence vectors.
_EVEN = 0.14
# This share of the fitted rows scores at most 1, which leaves room under 5% for sampling error.
_INSIDE = 0.985
# The least ratio that scores 1. On a lattice every fitted ratio is 1, and rounding must not count.
_LOWEST = 1.05
# The greatest, so that data with many outliers of its own does not excuse new ones.
_HIGHEST = 4.0
# Fitted points that this quantile is read from: 60 of them lie above it.
_SAMPLE = 4000
# Fresh rows from the tails of ordinary data stay below this score.
_FAR = 10.0

_collected: ContextVar[list[Array] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class _Usual:
    """The fitted points' median spacing and reach, and a ratio that few of them exceed.

    ``shrinkage`` is the share of a small difference in spacing that is put down to chance.
    """

    spacing: float
    reach: float
    shrinkage: float
    rare: float = 1.0


def _spacing(cloud: Points, distances: Array) -> Array:
    near = as_lengths(cloud, distances[..., :NEIGHBORS])
    known = np.isfinite(near)
    return np.asarray(near.sum(axis=-1, where=known) / np.maximum(known.sum(axis=-1), 1))


def _reach(cloud: Points, distances: Array) -> Array:
    """The length to the last of ``SEARCHED`` neighbours, or of as many as a fitted point has."""
    most = cloud.n_points - 1 if cloud.knows_all_pairs else cloud.indices.shape[1]
    far = as_lengths(cloud, distances[:, : min(SEARCHED, most)])
    return np.asarray(far.max(axis=1, where=np.isfinite(far), initial=0))


def _spacing_around(cloud: Points, indices: Array, distances: Array) -> Array:
    """The neighbours' median spacing. A mean would let a fitted outlier vouch for a new one."""
    near = np.where(np.isfinite(distances), indices, indices[:, :1])[:, :NEIGHBORS]
    return np.asarray(np.median(_spacing(cloud, cloud.distances[:, :NEIGHBORS][near]), axis=1))


def _shrunk(values: Array, target: Array | float, shrinkage: float) -> Array:
    """``values`` moved toward ``target``, unless they differ from it by far more than chance.

    The weight is Welsch's, of the logarithm of their ratio.
    """
    target = np.broadcast_to(target, values.shape)
    positive = (values > 0) & (target > 0)
    gap = np.log(np.divide(target, values, out=np.ones(values.shape), where=positive))
    return np.asarray(values * np.exp(shrinkage * gap * np.exp(-np.square(gap / _CHANCE))))


def _ratio(cloud: Points, usual: _Usual, indices: Array, distances: Array) -> Array:
    """Each row's spacing over the one that its neighbours lead us to expect.

    In many dimensions all spacings are close, and both are mostly chance. A new kind of row also
    lies nearest to the loneliest fitted rows, whose spacing would excuse it. So each is shrunk to a
    steadier figure: the row's to its reach, and the neighbours' to that of all the data.
    """
    expected = _shrunk(_spacing_around(cloud, indices, distances), usual.spacing, usual.shrinkage)
    by_reach = _reach(cloud, distances) * (usual.spacing / usual.reach)
    own = _shrunk(_spacing(cloud, distances), by_reach, usual.shrinkage)
    return np.asarray(np.divide(own, expected, out=np.ones(len(own)), where=expected > 0))


def _fitted_lists(cloud: Points) -> tuple[Array, Array]:
    """The neighbours of a sample of the points, searched again if the fit kept too few."""
    points = sample(cloud.n_points, _SAMPLE, 0)
    k = min(SEARCHED, cloud.n_points - 1)
    if cloud.indices.shape[1] >= k or not cloud.knows_all_pairs:
        return cloud.indices[points], cloud.distances[points]
    indices, distances = nearest_in(cloud, cloud, points, k + 1)
    return indices[:, 1:], distances[:, 1:]  # The nearest is the point itself.


def _calibrate(cloud: Points) -> _Usual:
    indices, distances = _fitted_lists(cloud)
    spacing, reach = np.median([_spacing(cloud, distances), _reach(cloud, distances)], axis=1)
    low, high = np.quantile(_spacing_around(cloud, indices, distances), [0.25, 0.75])
    spread = max(np.log(high / low), _EVEN) if low > 0 else np.inf
    # James and Stein's share of noise in that spread; but never less than half is shrunk away.
    usual = _Usual(spacing, reach or 1.0, shrinkage=(1 + (_EVEN / spread) ** 2) / 2)
    rare = np.quantile(_ratio(cloud, usual, indices, distances), _INSIDE, method="higher")
    return replace(usual, rare=np.clip(rare, _LOWEST, _HIGHEST))


def novelty_scores(cloud: Points, indices: Array, distances: Array) -> Array:
    """How new the rows are that have these ``SEARCHED`` neighbours, scaled so that 1 is rare.

    A row equal to a fitted one is not new, and scores zero.
    """
    usual = remembered(_calibrate, cloud)
    return np.where(distances[:, 0] > 0, _ratio(cloud, usual, indices, distances) / usual.rare, 0.0)


@contextmanager
def collected() -> Iterator[list[Array]]:
    """Gather the scores of the rows placed in the block, in place of warning of far ones."""
    found: list[Array] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def warn_if_far(scores: Array) -> None:
    """One warning for all the rows whose result can only be a guess."""
    if (found := _collected.get()) is not None:
        found.append(scores)
        return
    far = np.flatnonzero(scores > _FAR)
    if len(far):
        warn(
            f"{len(far):,} of {len(scores):,} new rows lie far outside the fitted data (row "
            f"{far[0]} has novelty {scores[far[0]]:.3g}), so their results are guesses. Check "
            "their units, find them with novelty(), or fit again with them included."
        )
