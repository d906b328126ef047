"""Clusters that touch or cross, in few dimensions: the components of a Gaussian mixture.

A mixture finds a shallow valley far better than a graph does. But it also tiles any other shape,
and then each further component gains nearly as much as the last. So its components count only if
the likelihood has an elbow at their number, and if they share few rows.
"""

from dataclasses import replace

import numpy as np

from beltrami.clustering.communities import linked, renumbered
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import SAMPLE, Mixture
from beltrami.clustering.terrain import AXES, FEWEST, HELD, Terrain
from beltrami.graph.adjacency import members
from beltrami.runtime.arrays import Array

# The clusters share the mixture's sample, but each has this many points, if it is so large.
_SAMPLE_EACH = 500
# The last component gains this many times as much as the next ones. Tiles of even shapes reach 3.
_ELBOW = 3.2
# No tiles have reached this, however long: those of a zigzag have 26.
_SHARP = 40.0
# Components are round up to this ratio of length to thickness, which chance gives to small ones.
_ROUND = 1.25
# A line has no thickness. Its tiles gain as much as those of a curve that are this long.
_LINE = 1.7
# Where further parameters gain more than this each, the rows are no mixture of Gaussians.
_MISFIT = 3.0
# A peak has this many rows at least: a few rows of a tail would pass for one.
_FEWEST_ROWS = 20
# A component is background if its height is under this share of the tallest.
_FAINT = 1 / 40
# What a needless parameter adds to the log likelihood, on average (Wilks).
_CHANCE = 0.5
# Tiles of an even spread share about 0.11 of their rows. Peaks that share more than this need a
# sharper elbow: five times as sharp at that share.
_SHARED = 0.075
# Components that share this much are the core and the tail of one peak.
_ONE_PEAK = 0.16


def split_at_peaks(terrain: Terrain, labels: Array) -> Array:
    """``labels``, with each cluster divided among its peaks."""
    if not terrain.cloud.has_distances or terrain.dimension > 2 * AXES:
        return labels
    labels, count = labels.astype(np.int64), labels.max() + 1
    for points in members(labels):
        if terrain.mass[points].sum() >= 2 * _FEWEST_ROWS and len(points) >= FEWEST:
            peaks = _peaks(terrain, points)
            if peaks is not None:
                labels[points], count = count + peaks, count + peaks.max() + 1
    return renumbered(labels)


def _peaks(terrain: Terrain, points: Array) -> Array | None:
    some = drawn_evenly(len(points), max(SAMPLE * len(points) // len(terrain.mass), _SAMPLE_EACH))
    drawn, mass = terrain.coordinates[points[some]], terrain.smooth_mass[points[some]]
    centre = drawn.mean(axis=0)
    variances, axes = np.linalg.eigh((drawn - centre).T @ (drawn - centre) / len(some))
    if not variances[-AXES:].sum() > HELD * variances.sum():
        return None
    # An axis without spread would only add parameters.
    axes = axes[:, -AXES:][:, variances[-AXES:] > 1e-9 * variances.sum()]
    rows = (terrain.coordinates[points] - centre) @ axes / np.sqrt(variances.sum())
    found = _best_mixture(rows[some], mass, terrain.seed)
    if found is None:
        return None
    mixture, elbow = found
    shares = mixture.memberships(rows[some]).astype(np.float64)
    masses, shared = shares @ mass + 1e-9, (shares * mass) @ shares.T + 1e-30
    overlaps = shared / np.minimum.outer(masses, masses)
    peak = linked(len(overlaps), *np.nonzero(overlaps > _ONE_PEAK))
    if not peak.any():
        return None
    apart = peak[:, None] != peak
    overlap = np.average(overlaps[apart], weights=shared[apart])
    # Tiles of a curve or a sheet gain the more, the longer they are.
    lengths = _lengths(mixture, (shared * apart).argmax(axis=1))
    length = np.exp(np.average(np.log(lengths), weights=masses))
    needed = _ELBOW * (max(length / _ROUND, 1) * max(overlap / _SHARED, 1)) ** 4
    return renumbered(peak[mixture.assign(rows)[0]]) if elbow > min(needed, _SHARP) else None


def _best_mixture(rows: Array, mass: Array, seed: int) -> tuple[Mixture, float] | None:
    """The mixture that BIC prefers, if it has several components and fits, and its elbow."""
    start = Mixture.ample(rows, mass, seed)
    # One Gaussian, which is the commonest case, needs no search.
    if _gain(Mixture.fit(rows, mass, np.zeros(len(mass), int), start.grain), start) < _CHANCE:
        return None
    path = list(start.reductions(rows, mass))[::-1]
    best = int(np.argmax([mixture.information for mixture in path]))
    more = path[min(best + max(2, len(path[best]) // 3), len(path) - 1)]
    further = max(_gain(path[best], more), _CHANCE)
    if best == 0 or further > _MISFIT:
        return None
    elbow = _gain(path[best - 1], path[best]) / further
    return _without_background(path[best].refitted(rows, mass)), elbow


def _without_background(mixture: Mixture) -> Mixture:
    """The mixture less its faint components, which only cover the rows that are strewn about."""
    masses = mixture.moments[:, 0]
    heights = masses / np.sqrt(np.linalg.det(mixture.shapes[1]))
    is_peak = (heights >= _FAINT * heights.max()) & (masses >= _FEWEST_ROWS)
    is_peak[masses.argmax()] |= not is_peak.any()
    return replace(mixture, moments=mixture.moments[is_peak])


def _gain(fewer: Mixture, more: Mixture) -> float:
    """What each further parameter adds to the log likelihood."""
    added = max(more.moments.size - fewer.moments.size, 1)
    return (more.log_likelihood - fewer.log_likelihood) / added


def _lengths(mixture: Mixture, partner: Array) -> Array:
    """How much longer than thin each component and its ``partner`` both are, across their boundary.

    That is along Fisher's discriminant. Tiles meet end to end, and peaks also side by side.
    """
    centres, covariances = mixture.shapes
    if centres.shape[1] == 1:
        return np.full(len(centres), _LINE)
    steps = (centres[partner] - centres)[..., None]
    across = np.linalg.solve(covariances + covariances[partner], steps)[..., 0]
    stretch = covariances / np.linalg.eigvalsh(covariances)[:, :1, None]
    own, other = (np.einsum("ki,kij,kj->k", across, s, across) for s in (stretch, stretch[partner]))
    squares = np.maximum(np.sum(across**2, axis=1), 1e-300)
    return np.asarray(np.sqrt(np.maximum(np.minimum(own, other) / squares, 1)))
