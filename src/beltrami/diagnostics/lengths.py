"""Distances as lengths, and the flat geometry of small patches under any metric."""

import numpy as np

from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.listed import ListedSpace
from beltrami.runtime.arrays import Array

_SQUARED = ("cosine", "correlation")
# A raw distance small enough that every metric's formula is linear in its root.
_SMALL = 1e-12


def as_lengths(cloud: Cloud, distances: Array) -> Array:
    """Distances that add up along a path, as dimensions and geodesics need.

    Cosine and correlation distances are half the square of a length: the chord between directions.
    """
    return np.sqrt(2 * distances) if cloud.metric in _SQUARED else distances


def from_length(cloud: Cloud, length: float) -> float:
    """The inverse of ``as_lengths``."""
    return length**2 / 2 if cloud.metric in _SQUARED else length


def nearest_lengths(cloud: Cloud, k: int) -> tuple[Array, Array]:
    """Each point's ``k`` nearest others, and the lengths to them."""
    indices, distances = cloud.nearest(k)
    return indices, as_lengths(cloud, distances)


def is_flat(cloud: Cloud) -> bool:
    """Whether lengths are, up to a factor, Euclidean ones between dense coordinates."""
    return isinstance(cloud.space, DenseSpace) and not cloud.space.absolute


def patch_offsets(cloud: Cloud, patches: Array) -> Array:
    """(p, m, columns): where the points of each patch lie from its mean. The cloud must be flat."""
    space = cloud.space
    offsets: Array = space.take(patches.ravel()).reshape(*patches.shape, -1)
    offsets -= offsets.mean(axis=1, keepdims=True)
    if space.rule.change is not None:
        offsets *= as_lengths(cloud, space.rule.finish(np.array(_SMALL))) / np.sqrt(_SMALL)
    return offsets


def patch_grams(cloud: Cloud, patches: Array) -> Array:
    """(p, m, m): the inner products of each patch's points about their mean.

    Without flat coordinates they come from the lengths within the patch, as in classical MDS.
    """
    if is_flat(cloud):
        offsets = patch_offsets(cloud, patches)
        return np.asarray(offsets @ offsets.mT)
    space = cloud.space
    if isinstance(space, ListedSpace):
        lengths = _listed_within(space, patches)
    else:
        raw = np.array([space.measure(space.take(patch), patch) for patch in patches])
        lengths = as_lengths(cloud, space.rule.finish(raw))
    grams = (lengths**2 + lengths.mT**2) / -4
    grams -= grams.mean(axis=1, keepdims=True)
    return np.asarray(grams - grams.mean(axis=2, keepdims=True))


def _listed_within(space: ListedSpace, patches: Array) -> Array:
    """Listed distances within each patch, and for other pairs the shortest chain of them there."""
    at = space.where[patches]
    rows, columns = np.broadcast_arrays(at[:, :, None], at[:, None, :])
    lengths = space.symmetric[rows.ravel(), columns.ravel()].reshape(rows.shape)
    longest = lengths.max(axis=(1, 2), keepdims=True)
    lengths = np.where((lengths == 0) & (rows != columns), 2 * longest, lengths)
    for via in range(patches.shape[1]):
        np.minimum(lengths, lengths[:, :, via, None] + lengths[:, None, via, :], out=lengths)
    return np.asarray(lengths)
