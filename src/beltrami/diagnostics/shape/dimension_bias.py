"""Corrects the dimension that neighbours' distances give, which runs low on a finite sample.

In many dimensions even the nearest rows lie a good part of the way across the data, where the count
within r has stopped growing as rᵈ. As in DANCo (Ceruti et al., 2014), the estimate is therefore
compared with what a known shape would give, and the angles between neighbours are heard too.
"""

import numpy as np
from scipy.special import betaincinv, digamma

from beltrami.neighbors.lengths import log_ratios
from beltrami.runtime.arrays import Array

# Dimensions of the spheres that are compared. The bias is smooth, so these interpolate it to 0.1%.
_SPHERES = np.geomspace(0.5, 4096, 60)
# Cubes and balls have up to this share more bias than a sphere, and bell curves as much less.
_OTHER_SHAPES = 0.5


def sphere_dimension(estimate: float, n: int, k: int) -> float:
    """The d for which ``k`` neighbours among ``n`` points on a d-sphere give this ``estimate``.

    A squared chord over 4 has the distribution Beta(d/2, d/2), and the share of the sphere within
    the j-th neighbour has the mean logarithm ψ(j) − ψ(n). Together they give the typical distances.
    """
    shares = np.exp(digamma(np.arange(1, k + 1)) - digamma(n))
    halves = _SPHERES[:, None] / 2
    expected = 1 / log_ratios(np.sqrt(betaincinv(halves, halves, shares)))
    return estimate * float(np.interp(np.log(estimate), np.log(expected), _SPHERES / expected))


def angle_dimension(grams: Array) -> float:
    """(tr Σ)² / tr Σ² for the covariance Σ of patches, given the inner products of their points.

    That is 1 / mean cos² between two chords of a patch: d, however large the patch, if it is flat
    and round. U-centring (Székely and Rizzo, 2014) keeps it free of bias with fewer points than
    dimensions. It is zero if the patches cannot tell.
    """
    m = grams.shape[1]
    squares = np.einsum("pii->pi", grams)
    spread = squares.sum(axis=1) / max(1, m - 1)
    if m < 4 or not (spread > 0).any():
        return 0.0
    squares, grams, spread = squares[spread > 0], grams[spread > 0], spread[spread > 0]
    halves = ((squares[:, :, None] + squares[:, None]) / 2 - grams) / spread[:, None, None]
    sums = halves.sum(axis=2)
    centred = halves - (sums[:, :, None] + sums[:, None]) / (m - 2) + m / (m - 2)
    centred[:, np.arange(m), np.arange(m)] = 0
    mean_square = np.sum(centred**2, axis=(1, 2)).mean() / (m * (m - 3))
    return 1 / max(float(mean_square), 1 / _SPHERES[-1])


def reconciled(estimate: float, on_sphere: float, by_angles: float) -> float:
    """The dimension by angles, held to the range in which the distances' ``estimate`` allows it.

    Edges and uneven density, which change the distances' bias, do not mislead the angles. They are
    not trusted beyond that range, since curvature and noise do.
    """
    leeway = _OTHER_SHAPES * abs(on_sphere - estimate)
    return float(np.clip(by_angles, on_sphere - leeway, on_sphere + leeway))
