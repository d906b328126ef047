"""Distances as lengths, which add up along a path, and what they say about the sampling."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.points import Cloud
from beltrami.runtime.arrays import Array, Data, Sparse

#: Neighbours that show the dimension. Every method that asks for it finds at least this many.
FEW = 10
# The lists of about this many points give a median, or the dimension, to 2%.
_SAMPLE = 2000
# A solid of three dimensions gives 2.8 or more, because of its faces; a grid on a plane, 2.6.
_SURFACE = (1.5, 2.75)


def _is_squared(cloud: Cloud) -> bool:
    return cloud.metric in ("cosine", "correlation") and not isinstance(cloud, _Chords)


def as_lengths(cloud: Cloud, distances: Array) -> Array:
    """Cosine and correlation distances are half the square of a length: the chord, √(2d)."""
    return np.sqrt(2 * distances) if _is_squared(cloud) else distances


def from_length(cloud: Cloud, length: float) -> float:
    """The inverse of ``as_lengths``."""
    return length**2 / 2 if _is_squared(cloud) else length


def nearest_lengths(cloud: Cloud, k: int) -> tuple[Array, Array]:
    """Each point's ``k`` nearest others, and the lengths to them."""
    indices, distances = cloud.nearest(k)
    return indices, as_lengths(cloud, distances)


@dataclass(frozen=True, eq=False, repr=False)
class _Chords(Cloud):
    plain: Cloud

    def nearest(self, k: int) -> tuple[Array, Array]:
        return nearest_lengths(self.plain, k)

    def between(self, sources: Array, targets: Array | None = None) -> Array:
        return as_lengths(self.plain, self.plain.between(sources, targets))

    def pair_distances(self, sources: Array, targets: Array) -> Array:
        return as_lengths(self.plain, self.plain.pair_distances(sources, targets))

    def within(self, radius: float, X_new: Data = None) -> Sparse:
        near = self.plain.within(from_length(self.plain, radius), X_new)
        near.data = as_lengths(self.plain, near.data)
        return near

    def subset(self, points: Array, k: int, seed: int = 0) -> Self:
        return self.over(self.plain.subset(points, k, seed))

    @classmethod
    def over(cls, plain: Cloud) -> Self:
        lengths = as_lengths(plain, plain.distances)
        return cls(plain.search, plain.inverse, plain.indices, lengths, plain)


def in_lengths(cloud: Cloud) -> Cloud:
    """The same cloud, with every distance among its points given as a length."""
    return _Chords.over(cloud) if _is_squared(cloud) else cloud


def sampled_lengths(cloud: Cloud) -> Array:
    """The lengths to the ``FEW`` nearest, from a sample of the points that know them all."""
    distances = cloud.distances if cloud.distances.shape[1] >= FEW else cloud.nearest(FEW)[1]
    distances = distances[:: 1 + cloud.n_points // _SAMPLE, :FEW]
    return as_lengths(cloud, distances[np.isfinite(distances[:, -1]) & (distances[:, 0] > 0)])


def log_ratios(lengths: Array) -> Array:
    """The mean of log(rₖ/rⱼ) over j < k in each row: 1/d, by Levina and Bickel (2004)."""
    return np.asarray(np.log(lengths[:, -1:] / lengths[:, :-1]).mean(axis=1))


def local_dimension(cloud: Cloud) -> float:
    """The dimension at the scale of a neighbourhood, where noise adds to it."""
    lengths = sampled_lengths(cloud)
    return 1 / max(float(log_ratios(lengths).mean()), 1e-3) if lengths[:, 1:].size else 1.0


def is_curve(cloud: Cloud) -> bool:
    """Whether the data has one dimension."""
    return local_dimension(cloud) <= _SURFACE[0]


def is_surface(cloud: Cloud) -> bool:
    """Whether the data has two dimensions, give or take chance and some noise."""
    return _SURFACE[0] < local_dimension(cloud) < _SURFACE[1]
