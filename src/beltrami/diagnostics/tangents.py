"""The flat geometry of small patches under any metric."""

import numpy as np

from beltrami.graph.completion import centred_grams, listed_within
from beltrami.graph.lengths import as_lengths
from beltrami.neighbors.points import Cloud
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.runtime.arrays import Array

# A raw distance small enough that every metric's formula is linear in its root.
_SMALL = 1e-12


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
        lengths = listed_within(cloud, patches)
    else:
        raw = np.array([space.measure(space.take(patch), patch) for patch in patches])
        lengths = as_lengths(cloud, space.rule.finish(raw))
    return centred_grams(lengths)
