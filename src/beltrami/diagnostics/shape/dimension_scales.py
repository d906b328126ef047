"""The dimension in ever smaller subsamples, and the scale at which to believe it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from beltrami.diagnostics.shape.dimension_bias import sphere_dimension
from beltrami.geometry.signs import listed_pieces
from beltrami.neighbors.lengths import log_ratios
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

#: Two estimates tell the same story if they are within this ratio.
AGREE = 1.25
# The smallest subsample has this many times n_neighbors, so that neighbourhoods stay local.
_SMALLEST = 4
# Small subsamples are noisy, so each size is drawn up to this many times.
_DRAWS = 6
# The draws of one size hold this many points at most.
_DRAWN = 5000
# Chance and curvature change the estimate by less than this share when the sample halves.
_FLAT = 0.06
# A larger change than this means that noise is being left behind.
_STEEP = 0.12
# A subsample shows a plateau at d only with over 2^(d + this) rows; curvature fakes one in fewer.
_SPARE = 3
# Scales that a trend is fitted to: more would reach beyond its first term.
_TREND = 4
# Anchors whose distances are searched at a time, which then stay in the cache.
_TILE = 50


@dataclass(frozen=True)
class Scale:
    """The estimates from ``size`` rows, whose neighbourhoods have this typical ``radius``."""

    size: int
    radius: float
    mle: float
    twonn: float
    #: ``mle`` without the bias that a sphere would have.
    corrected: float
    #: The relative standard error of ``mle``.
    error: float

    def agrees_with(self, other: float) -> bool:
        """Whether an estimate from fewer of the neighbours is like ``mle``, chance allowed for."""
        return bool(abs(np.log(other / self.mle)) < np.log(AGREE) + 8 * self.error)


def usable_rows(lengths: Array) -> Array:
    """Which rows of ascending neighbour distances are all known, and above zero."""
    return np.asarray((lengths[..., 0] > 0) & np.isfinite(lengths[..., -1]))


def estimate(size: int, lengths: Array, most: int) -> Scale:
    """The estimates, none above ``most``, from rows of ascending neighbour distances."""
    k = lengths.shape[1]
    # log(r₂/r₁) is exponential with rate d. Its median is not misled by a few near-copies.
    twonn = np.log(2) / max(np.median(np.log(lengths[:, 1] / lengths[:, 0])), np.log(2) / most)
    ratios = log_ratios(lengths)
    # Nor is the mean of the ratios, without those six standard deviations above the rest.
    limit = np.median(ratios) * (1 + 6 / np.sqrt(k - 1))
    mle = float(1 / max(ratios[ratios <= limit].mean(), 1 / most))
    corrected = min(sphere_dimension(mle, size, k), most)
    error = (min(size, len(lengths)) * (k - 1)) ** -0.5
    return Scale(size, float(np.median(lengths[:, -1])), mle, float(twonn), corrected, error)


def coarser_scales(cloud: Points, order: Array, lengths: Array, k: int, most: int) -> list[Scale]:
    """Estimates from subsamples of a half, a quarter and so on, until they no longer resolve the
    pieces. ``lengths`` run from the first points of ``order`` to the first of it, self excluded."""
    indices, distances = cloud.nearest(k)
    piece = listed_pieces(indices, np.isfinite(distances))[order[: lengths.shape[1]]]
    sizes = cloud.n_points >> np.arange(1, 32)
    sizes = sizes[(sizes >= _SMALLEST * k) & (sizes <= lengths.shape[1])]

    def nearest(start: int, stop: int, size: int) -> Array:
        """These anchors' lists in each draw of this size; infinite if they leave their piece."""
        drawn = size * min(lengths.shape[1] // size, _DRAWS, max(1, _DRAWN // size))
        rows = lengths[start:stop, :drawn].reshape(-1, size)
        near = np.sort(np.partition(rows, k - 1, axis=1)[:, :k], axis=1)
        if piece.any():
            apart = (piece[start:stop, None] != piece[:drawn]).reshape(-1, size)
            near[(apart & (rows <= near[:, -1:])).any(axis=1)] = np.inf
        return near

    scales = []
    for size in sizes.tolist():
        near = np.concatenate(run_tiles(partial(nearest, size=size), len(lengths), _TILE))
        if (usable := usable_rows(near)).mean() > 0.5:
            scales.append(estimate(size, near[usable], most))
    return scales


def plateau(scales: list[Scale]) -> tuple[int, bool]:
    """The scale to report, and whether the estimate has levelled off there.

    Noise raises the estimate at fine scales, and folds that merge raise it at coarse ones. So the
    scale is the finest at which it has stopped falling, after the last steep fall that does stop.
    """
    values, sizes = np.array([(scale.corrected, scale.size) for scale in scales]).T
    fall = np.diff(np.log(values)) / np.diff(np.log2(sizes))
    chosen, falling = 0, True
    for i, scale in enumerate(scales[:-1]):
        # Amid a steep rise, near-copies of rows still hold the estimate down.
        rising = i > 0 and max(fall[i - 1], fall[i]) < -_STEEP
        flat = fall[i] < _FLAT and fall[i : i + 2].mean() < _FLAT and not rising
        supported = i == 0 or np.log2(scale.size) > scale.mle + _SPARE
        if falling and flat and supported and scale.agrees_with(scale.twonn):
            chosen, falling = i, False
        falling = falling or bool(fall[i] > _STEEP)
    if falling and len(fall) and fall.max() > max(2 * _STEEP, fall[-1] + _FLAT):
        return len(fall), False  # The rows ran out as a long fall was levelling off.
    if falling:
        return next(iter(np.flatnonzero(fall < _STEEP).tolist()), 0), False
    return chosen, True


def is_free_of_noise(nearest: Scale, scales: list[Scale]) -> bool:
    """Whether an estimate from fewer neighbours than the finest scale's can be believed.

    Noise, or the ties of a grid, lift it beyond the trend of the scales in the squared radius.
    """
    finest, coarser = scales[0], scales[:3][-1]
    allowed = 2 * nearest.error
    if coarser.radius > finest.radius:
        step = (1 - (nearest.radius / finest.radius) ** 2) / (
            (coarser.radius / finest.radius) ** 2 - 1
        )
        allowed += step * max(np.log(finest.corrected / coarser.corrected), 0)
    rise = np.log(nearest.corrected / finest.corrected)
    return bool(rise < min(allowed, _STEEP)) and finest.agrees_with(nearest.mle)


def trend_to_zero(scales: list[Scale]) -> float:
    """The factor by which the finest estimate would change if neighbourhoods shrank to points.

    Curvature and uneven density add terms in the squared radius, so this extrapolates in that.
    """
    radii, values = np.array([(scale.radius, scale.corrected) for scale in scales[:_TREND]]).T
    if len(radii) < _TREND or radii[-1] <= radii[0]:
        return 1.0
    slope = np.polyfit((radii / radii[0]) ** 2, np.log(values), 1)[0]
    return float(np.exp(np.clip(-slope, -np.log(AGREE), np.log(AGREE))))
