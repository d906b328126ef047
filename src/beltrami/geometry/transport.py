"""Semi-discrete optimal transport from normal noise to sites of equal mass.

Brenier's potential is maxᵢ(x·yᵢ + hᵢ): noise x goes to the site yᵢ that attains it, and the heights
h give each site's cell its share. The maximum is softened over about the width of a cell (entropic
transport), so that Sinkhorn's iteration finds the heights however unevenly the sites lie.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats.qmc import Sobol

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Evenly spread noise that the cells are measured with: 32 points for each of 256 sites.
_NOISE = 2**13
# The softening, halved in turn. The root of the last is the spacing of 256 sites on a unit disc.
_SOFTNESS = 0.5 ** np.arange(7)
# Each cell has its share of that noise to within this, which is less than the noise's own error.
_TOLERANCE = 0.01
# Sinkhorn's steps at each softness, at most. Some tens are usual.
_STEPS = 500
# Weights are at least e to this power, since denormal numbers are slow.
_FAINTEST = -40.0


def _weights(scores: Array, softness: float) -> Array:
    """exp(scores / softness), against the greatest in each row."""
    exponents = (scores - scores.max(axis=1, keepdims=True)) / softness
    return np.asarray(np.exp(np.maximum(exponents, _FAINTEST), dtype=np.float32))


@dataclass(frozen=True, eq=False)
class Transport:
    """``sites`` (m, d) are centred, with a mean square length of 1."""

    _saved: ClassVar[saved.Fields] = {
        "sites": saved.Numbers("sites", "noise"),
        "heights": saved.Numbers("sites"),
    }

    sites: Array
    heights: Array

    @classmethod
    def to(cls, sites: Array, seed: int) -> Self:
        """The transport with the least mean squared distance; units and origin do not change it."""
        sites = sites - sites.mean(axis=0)
        sites /= np.sqrt(np.mean(np.sum(sites**2, axis=1))) or 1.0
        uniform = Sobol(sites.shape[1], seed=seed).random(_NOISE)
        scores = ndtri(np.clip(uniform, 1e-9, 1 - 1e-9)) @ sites.T
        heights = -np.sum(sites**2, axis=1) / 2  # Each cell starts as the nearest to its site.
        for softness in _SOFTNESS.tolist():
            weights, factors = _weights(scores + heights, softness), np.ones(len(sites), np.float32)
            for _ in range(_STEPS):
                shares = factors * (1 / (weights @ factors) @ weights) * (len(sites) / _NOISE)
                factors /= shares
                if np.abs(shares - 1).max() < _TOLERANCE:
                    break
            heights += softness * np.log(factors)
        return cls(sites, heights)

    def places(self, noise: Array, uniform: Array) -> Array:
        """The number of the site that each row of noise goes to, plus an even share of 1.

        ``uniform`` draws settle that share, and the choice where cells overlap.
        """

        def carry(start: int, stop: int) -> Array:
            scores = np.einsum("ij,kj->ik", noise[start:stop], self.sites) + self.heights
            weights = _weights(scores, _SOFTNESS[-1])
            ends, rows = np.cumsum(weights, axis=1, dtype=np.float64), np.arange(stop - start)
            drawn = uniform[start:stop] * ends[:, -1]
            site = np.sum(ends < drawn[:, None], axis=1)
            return np.asarray(site + 1 - (ends[rows, site] - drawn) / weights[rows, site])

        return np.concatenate(run_tiles(carry, len(noise), 512))
