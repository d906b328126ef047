"""How far new rows lie from the fitted ones, against the local spacing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import warn
from beltrami.runtime.seeds import sample

#: Neighbours that a spacing is averaged over: enough to steady it, few enough to stay local.
NEIGHBORS = 5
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


def _spacing(distances: Array) -> Array:
    near = distances[..., :NEIGHBORS]
    known = np.isfinite(near)
    return np.asarray(near.sum(axis=-1, where=known) / np.maximum(known.sum(axis=-1), 1))


def _ratio(cloud: Points, indices: Array, distances: Array) -> Array:
    near = np.where(np.isfinite(distances), indices, indices[:, :1])[:, :NEIGHBORS]
    # The median, so that a fitted outlier does not vouch for the space around it.
    theirs = np.median(_spacing(cloud.distances[:, :NEIGHBORS][near]), axis=1)
    own = _spacing(distances)
    return np.asarray(np.divide(own, theirs, out=np.ones(len(own)), where=theirs > 0))


def novelty_scores(cloud: Points, indices: Array, distances: Array) -> Array:
    """A row's mean distance to its neighbours over theirs to their own, scaled so that 1 is rare.

    A row equal to a fitted one is not new, and scores zero.
    """
    points = sample(cloud.n_points, _SAMPLE, 0)
    fitted = _ratio(cloud, cloud.indices[points], cloud.distances[points])
    rare = np.clip(np.quantile(fitted, _INSIDE, method="higher"), _LOWEST, _HIGHEST)
    return np.where(distances[:, 0] > 0, _ratio(cloud, indices, distances) / rare, 0.0)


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
