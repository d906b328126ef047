"""Mixtures of Gaussians with full covariances, fitted by expectation-maximisation.

A Gaussian's log density is linear in (1, x, xxᵀ), so each half of a step is one matrix product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.clustering.assignment import indicator
from beltrami.clustering.kmeans import kmeans
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import checkpoint, run_tiles

#: A mixture on a few principal axes describes the rows if those hold this share of the variance.
HELD = 0.8
# Steps at most. The start is a partition, and so near the end.
_STEPS = 30
# A fit ends when a step raises a row's log likelihood by less than this.
_GAIN = 5e-4
# No direction has less than this share of the mean variance, so that flat data has a density.
_FLOOR = 1e-3
# Each count that is tried is this many times the last.
_GROWTH = 1.4
# The search ends after this many counts in a row that are no better.
_PATIENCE = 3
# Steps of k-means for a start.
_START_STEPS = 8
# Scores in a tile.
_TILE_CELLS = 2**18


@dataclass(frozen=True)
class Mixture:
    """``coefficients`` has a row for each component, which multiplies the ``_monomials``."""

    coefficients: Array
    log_likelihood: float

    @classmethod
    def fit(cls, rows: Array, mass: Array, labels: Array, grain: float = 0.0) -> Self:
        """Start from ``labels``. ``grain`` is a variance that every component has at least."""
        terms = _monomials(rows)
        moments, before = indicator(labels, labels.max() + 1, mass) @ terms, -np.inf
        for _ in range(_STEPS):
            coefficients = _coefficients(moments, rows.shape[1], grain)
            densities, shares = _posterior(coefficients @ terms.T)
            likelihood = float(mass @ densities)
            if likelihood - before < _GAIN * mass.sum():
                break
            moments, before = (shares * mass) @ terms, likelihood
            checkpoint()
        return cls(coefficients, likelihood)

    @classmethod
    def best(cls, rows: Array, mass: Array, most: int, grain: float, seed: int) -> Self:
        """The mixture of up to ``most`` components with the best Bayesian information criterion."""
        tried: list[tuple[float, Self]] = []
        count = best = 0
        while count < most and len(tried) - best <= _PATIENCE:
            count = min(most, max(count + 1, int(_GROWTH * count)))
            start = kmeans(rows, mass, count, seed, n_init=1, max_iter=_START_STEPS).labels
            fitted = cls.fit(rows, mass, start, grain)
            penalty = fitted.coefficients.size * np.log(mass.sum()) / 2
            tried.append((fitted.log_likelihood - penalty, fitted))
            best = int(np.argmax([score for score, _ in tried]))
        return tried[best][1]

    def assign(self, rows: Array) -> tuple[Array, Array]:
        """Each row's likeliest component, and the logarithm of the density there."""
        labels, densities = np.empty(len(rows), np.int64), np.empty(len(rows))

        def tile(start: int, stop: int) -> None:
            scores = self.coefficients @ _monomials(rows[start:stop]).T
            labels[start:stop], densities[start:stop] = scores.argmax(axis=0), _posterior(scores)[0]

        run_tiles(tile, len(rows), 1 + _TILE_CELLS // max(self.coefficients.shape))
        return labels, densities


def _monomials(rows: Array) -> Array:
    i, j = np.triu_indices(rows.shape[1])
    return np.column_stack([np.ones(len(rows)), rows, rows[:, i] * rows[:, j]])


def _posterior(scores: Array) -> tuple[Array, Array]:
    """From (components, rows) log joint densities: the log densities, and the memberships."""
    top = scores.max(axis=0)
    shares = np.exp(np.maximum(scores - top, -30).astype(np.float32))
    total = shares.sum(axis=0)
    return top + np.log(total), shares / total


def _coefficients(moments: Array, d: int, grain: float) -> Array:
    """The maximisation step. Each covariance has one more row's worth of the mean variance."""
    i, j = np.triu_indices(d)
    masses = moments[:, 0] + 1e-9
    centres = moments[:, 1 : d + 1] / masses[:, None]
    scatter = np.empty((len(masses), d, d))
    scatter[:, i, j] = scatter[:, j, i] = moments[:, d + 1 :]
    scatter -= masses[:, None, None] * centres[:, :, None] * centres[:, None, :]
    variance = max(np.trace(scatter.sum(axis=0)) / masses.sum() / d, 1e-10)
    covariances = (scatter + variance * np.eye(d)) / (masses + 1)[:, None, None]
    covariances += max(_FLOOR * variance, grain) * np.eye(d)
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("kij,kj->ki", precisions, centres)
    constant = np.log(masses / masses.sum())
    constant -= (np.linalg.slogdet(covariances)[1] + np.sum(linear * centres, axis=1)) / 2
    return np.column_stack([constant, linear, -precisions[:, i, j] * np.where(i == j, 0.5, 1)])
