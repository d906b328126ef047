"""Distances as lengths, which add up along a path, and what they say about the sampling."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse

#: Neighbours that show the dimension. Every method that asks for it finds at least this many.
FEW = 10
# The lists of about this many points give a median, or the dimension, to 2%.
_SAMPLE = 2000
# A solid of three dimensions gives 2.8 or more, because of its faces; a grid on a plane, 2.6.
_SURFACE = (1.5, 2.75)


def _length_factor(cloud: Points) -> float | None:
    """None where the cloud's distances are lengths already."""
    return None if isinstance(cloud, _InLengths) else cloud.rule.length_factor


def as_lengths(cloud: Points, distances: Array) -> Array:
    """Some distances are squares: the length is √d for sqeuclidean, and √(2d) for cosine."""
    factor = _length_factor(cloud)
    return np.sqrt(factor * distances) if factor else distances


def from_length(cloud: Points, length: float) -> float:
    """The inverse of ``as_lengths``."""
    factor = _length_factor(cloud)
    return length**2 / factor if factor else length


def nearest_lengths(cloud: Points, k: int) -> tuple[Array, Array]:
    """Each point's ``k`` nearest others, and the lengths to them."""
    indices, distances = cloud.nearest(k)
    return indices, as_lengths(cloud, distances)


@dataclass(frozen=True, eq=False, repr=False)
class _InLengths(Points):
    """The ``plain`` points, with each distance between them turned into a length."""

    plain: Points = field(kw_only=True)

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
    def over(cls, plain: Points) -> Self:
        lengths = as_lengths(plain, plain.distances)
        lists = plain.indices, lengths
        return cls(
            plain.search, plain.inverse, *lists, plain.row_mass, plain.annotated, plain=plain
        )


def in_lengths(cloud: Points) -> Points:
    """The same cloud, with every distance among its points given as a length."""
    return _InLengths.over(cloud) if _length_factor(cloud) else cloud


def sampled_lengths(cloud: Points) -> Array:
    """The lengths to the ``FEW`` nearest, from a sample of the points that know them all."""
    distances = cloud.distances if cloud.distances.shape[1] >= FEW else cloud.nearest(FEW)[1]
    distances = distances[:: 1 + cloud.n_points // _SAMPLE, :FEW]
    return as_lengths(cloud, distances[np.isfinite(distances[:, -1]) & (distances[:, 0] > 0)])


def log_ratios(lengths: Array) -> Array:
    """The mean of log(rₖ/rⱼ) over j < k in each row: 1/d, by Levina and Bickel (2004)."""
    return np.asarray(np.log(lengths[:, -1:] / lengths[:, :-1]).mean(axis=1))


def local_dimension(cloud: Points) -> float:
    """The dimension at the scale of a neighbourhood, where noise adds to it."""
    lengths = sampled_lengths(cloud)
    return 1 / max(float(log_ratios(lengths).mean()), 1e-3) if lengths[:, 1:].size else 1.0


def is_curve(cloud: Points) -> bool:
    """Whether the data has one dimension."""
    return local_dimension(cloud) <= _SURFACE[0]


def is_surface(cloud: Points) -> bool:
    """Whether the data has two dimensions, give or take chance and some noise."""
    return _SURFACE[0] < local_dimension(cloud) < _SURFACE[1]
