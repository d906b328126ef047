"""Mixtures of Gaussians with full covariances, fitted by expectation-maximisation.

A Gaussian's log density is linear in (1, x, xxᵀ), so each half of a step is one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from beltrami.clustering.assignment import indicator
from beltrami.clustering.communities import joined_in_pairs, renumbered
from beltrami.clustering.kmeans import kmeans
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import checkpoint, run_tiles

#: Points that a mixture is fitted on: some dozens to each of a hundred components.
SAMPLE = 4000
# Steps at most. The start is a partition, and so near the end.
_STEPS = 30
# Steps after each reduction, which moves only a few components.
_FEW_STEPS = 6
# A fit ends when a step raises a row's log likelihood by less than this.
_GAIN = 5e-4
# No direction has less than this share of the mean variance, so that flat data has a density.
_FLOOR = 1e-3
# One reduction joins up to this share of the components.
_JOINED = 0.12
# An ample mixture has at most this many components.
_MOST = 100
# Scores in a tile.
_TILE_CELLS = 2**18


@dataclass(frozen=True)
class Mixture:
    """``moments`` has each component's sums of the ``_monomials``, weighted by membership.

    ``grain`` is a variance that every component has at least.
    """

    moments: Array
    log_likelihood: float
    grain: float

    @classmethod
    def fit(
        cls, rows: Array, mass: Array, labels: Array, grain: float = 0.0, steps: int = _STEPS
    ) -> Self:
        """Start from ``labels``."""
        moments = indicator(labels, labels.max() + 1, mass) @ _monomials(rows)
        return cls(moments, -np.inf, grain).refitted(rows, mass, steps)

    @classmethod
    def ample(cls, rows: Array, mass: Array, seed: int) -> Self:
        """A rough mixture of √n components."""
        count = min(int(np.sqrt(mass.sum())), len(rows) // 2, _MOST)
        labels = kmeans(rows, mass, count, seed, n_init=1, max_iter=_FEW_STEPS).labels
        return cls.fit(rows, mass, renumbered(labels), _grain(rows, mass), _FEW_STEPS)

    def __len__(self) -> int:
        return len(self.moments)

    def refitted(self, rows: Array, mass: Array, steps: int = _STEPS) -> Self:
        """The mixture after some steps of expectation-maximisation."""
        terms, mixture = _monomials(rows), replace(self, log_likelihood=-np.inf)
        for _ in range(steps):
            densities, shares = _posterior(mixture.coefficients @ terms.T)
            before, likelihood = mixture.log_likelihood, float(mass @ densities)
            mixture = replace(self, moments=(shares * mass) @ terms, log_likelihood=likelihood)
            if likelihood - before < _GAIN * mass.sum():
                break
            checkpoint()
        return mixture

    def reductions(self, rows: Array, mass: Array, through: int = 1) -> Iterator[Self]:
        """This mixture and ever smaller ones, of which one has ``through`` components.

        That escapes the local optima of a random start. The components that are joined are those
        that lose the least likelihood (Runnalls, 2007).
        """
        mixture = self
        yield mixture
        while len(mixture) > 1:
            a, b = np.triu_indices(len(mixture), 1)
            moments, alone = mixture.moments, mixture._cost(mixture.moments)
            order = np.argsort(mixture._cost(moments[a] + moments[b]) - alone[a] - alone[b])
            most = max(int(_JOINED * len(mixture)), 1)
            most = min(most, len(mixture) - through) if len(mixture) > through else most
            groups = joined_in_pairs(np.arange(len(mixture)), a[order[:most]], b[order[:most]])
            moments = indicator(groups, groups.max() + 1) @ moments
            mixture = replace(self, moments=moments).refitted(rows, mass, _FEW_STEPS)
            yield mixture

    @property
    def information(self) -> float:
        """The log likelihood less the cost of the parameters: −½ the Bayesian criterion."""
        return float(self.log_likelihood - self.moments.size * np.log(self.moments[:, 0].sum()) / 2)

    @cached_property
    def shapes(self) -> tuple[Array, Array]:
        """The centres and the covariances."""
        return self._shapes(self.moments)

    @cached_property
    def coefficients(self) -> Array:
        """A row for each component, which multiplies the ``_monomials`` to give its log density."""
        centres, covariances = self.shapes
        i, j = _pairs(centres.shape[1])
        precisions, masses = np.linalg.inv(covariances), self.moments[:, 0] + 1e-9
        linear = np.einsum("kij,kj->ki", precisions, centres)
        constant = np.log(masses / masses.sum())
        constant -= (np.linalg.slogdet(covariances)[1] + np.sum(linear * centres, axis=1)) / 2
        return np.column_stack([constant, linear, -precisions[:, i, j] * np.where(i == j, 0.5, 1)])

    def memberships(self, rows: Array) -> Array:
        """The (components, rows) chances that a row came from a component."""
        return _posterior(self.coefficients @ _monomials(rows).T)[1]

    def assign(self, rows: Array) -> tuple[Array, Array]:
        """Each row's likeliest component, and the logarithm of the density there."""
        labels, densities = np.empty(len(rows), np.int64), np.empty(len(rows))
        coefficients = self.coefficients

        def tile(start: int, stop: int) -> None:
            scores = coefficients @ _monomials(rows[start:stop]).T
            labels[start:stop], densities[start:stop] = scores.argmax(axis=0), _posterior(scores)[0]

        run_tiles(tile, len(rows), 1 + _TILE_CELLS // max(coefficients.shape))
        return labels, densities

    def _shapes(self, moments: Array) -> tuple[Array, Array]:
        """Each covariance has one more row's worth of the mean variance."""
        # There are (d + 1)(d + 2) / 2 monomials.
        d = int(np.sqrt(2 * moments.shape[1])) - 1
        i, j = _pairs(d)
        masses = moments[:, 0] + 1e-9
        centres = moments[:, 1 : d + 1] / masses[:, None]
        scatter = np.empty((len(masses), d, d))
        scatter[:, i, j] = scatter[:, j, i] = moments[:, d + 1 :]
        scatter -= masses[:, None, None] * centres[:, :, None] * centres[:, None, :]
        own = self.moments
        within = own[:, d + 1 :][:, i == j].sum(axis=1)
        within = within - np.sum(own[:, 1 : d + 1] ** 2, axis=1) / (own[:, 0] + 1e-9)
        variance = max(within.sum() / own[:, 0].sum() / d, 1e-10)
        covariances = (scatter + variance * np.eye(d)) / (masses + 1)[:, None, None]
        return centres, covariances + max(_FLOOR * variance, self.grain) * np.eye(d)

    def _cost(self, moments: Array) -> Array:
        """Minus the log likelihood of each component's own rows, up to a constant."""
        return np.asarray(moments[:, 0] * np.linalg.slogdet(self._shapes(moments)[1])[1] / 2)


def _grain(rows: Array, mass: Array) -> float:
    """Where rows are copies, as after rounding, a variance that blurs one value into the next."""
    if mass.sum() < 2 * len(mass):
        return 0.0
    return float(np.median(KDTree(rows).query(rows, 2)[0][:, 1]) ** 2) / 4


@cache
def _pairs(d: int) -> tuple[Array, ...]:
    return np.triu_indices(d)


def _monomials(rows: Array) -> Array:
    i, j = _pairs(rows.shape[1])
    return np.column_stack([np.ones(len(rows)), rows, rows[:, i] * rows[:, j]])


def _posterior(scores: Array) -> tuple[Array, Array]:
    """From (components, rows) log joint densities: the log densities, and the memberships."""
    top = scores.max(axis=0)
    shares = np.exp(np.maximum(scores - top, -30).astype(np.float32))
    total = shares.sum(axis=0)
    return top + np.log(total), shares / total
