"""The flat geometry of patches of a few points, under any metric and from any kind of input."""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.metrics import Base
from beltrami.neighbors.points import Points
from beltrami.neighbors.spaces.completion import listed_within, surroundings
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import kernel
from beltrami.solvers.gram import implied_gram

# A raw distance small enough that every metric's formula is linear in its root.
_SMALL = 1e-12


def is_flat(cloud: Points) -> bool:
    """Whether lengths are, up to a factor, Euclidean ones between dense coordinates."""
    return isinstance(cloud.space, DenseSpace) and not cloud.space.absolute


def tile_for(cloud: Points, k: int) -> int:
    """How many patches of ``k`` neighbours to work on at a time."""
    if isinstance(cloud.space, DenseSpace):
        return rows_per_tile(k * max(k, cloud.width), 2**19)
    return cloud.tile


def prepare_patches(cloud: Points, k: int) -> None:
    """Do now, and not in every thread, the search that patches of ``k`` neighbours will need."""
    if not cloud.knows_all_pairs:
        surroundings(cloud, k)


def patch_offsets(cloud: Points, patches: Array) -> Array:
    """(p, m, columns): where the points of each patch lie from its mean. The cloud must be flat."""
    offsets: Array = cloud.as_queries(patches.ravel()).reshape(*patches.shape, -1)
    offsets -= offsets.mean(axis=1, keepdims=True)
    if cloud.rule.change is not None:  # From the changed rows' units to the metric's lengths.
        offsets *= as_lengths(cloud, cloud.rule.finish(np.array(_SMALL))) / np.sqrt(_SMALL)
    return offsets


def patch_grams(cloud: Points, patches: Array) -> Array:
    """(p, m, m): the inner products of each patch's points about their mean.

    Without flat coordinates they come from the lengths within the patch, as in classical MDS.
    """
    if is_flat(cloud):
        offsets = patch_offsets(cloud, patches)
        return np.asarray(offsets @ offsets.mT)
    if not cloud.knows_all_pairs:
        return implied_gram(listed_within(cloud, patches))
    distances = np.array([cloud.measure(cloud.as_queries(patch), patch) for patch in patches])
    return implied_gram(as_lengths(cloud, distances))


def local_grams(cloud: Points, queries: Data, indices: Array, distances: Array) -> Array:
    """(xⱼ − x)·(xₗ − x) over the neighbours j, l of each query x, scaled to a trace of one.

    Under a metric without dot products, these are the nearest that the law of cosines allows.
    """
    if is_flat(cloud):
        offsets = cloud.as_queries(indices.ravel()).reshape(*indices.shape, -1) - queries[:, None]
        grams = offsets @ offsets.mT
    elif cloud.rule.base == Base.SQUARES:  # Raw distances are then squared Euclidean ones.
        radii = cloud.space.pairs(queries, indices)
        grams = _law_of_cosines(radii, _sides(cloud, indices, distances))
    else:
        grams = _law_of_cosines(distances**2, _sides(cloud, indices, distances) ** 2)
        values, vectors = np.linalg.eigh(grams)
        grams = (vectors * np.maximum(values, 0)[:, None]) @ vectors.mT
    traces = np.einsum("ijj->i", grams)
    return np.asarray(grams / np.where(traces > 0, traces, 1)[:, None, None])


def _law_of_cosines(squared_radii: Array, squared_sides: Array) -> Array:
    return np.asarray((squared_radii[:, :, None] + squared_radii[:, None] - squared_sides) / 2)


def _sides(cloud: Points, indices: Array, distances: Array) -> Array:
    """Raw distances between the neighbours of each query."""
    if not cloud.knows_all_pairs:
        return listed_within(cloud, indices, distances)[:, 1:, 1:]
    return np.stack([cloud.space.between_pairs(near, indices) for near in indices.T], axis=1)


def gaps_from_neighbors(cloud: Points, patches: Array) -> Data:
    """The first point of each patch less the mean of the others; sparse if the rows are."""
    space, k = cloud.space, patches.shape[1] - 1
    if isinstance(space, DenseSpace):
        gaps = np.empty((len(patches), space.rows.shape[1]))
        rows, at = space.locate(patches)
        _gaps(
            rows, at, np.empty(rows.shape[1], np.int32 if rows.dtype == np.uint8 else float), gaps
        )
        return gaps
    mix = sp.kron(sp.eye_array(len(patches)), [[1] + [-1 / k] * k], format="csr")
    return sp.csr_array(mix) @ space.take(patches.ravel())


@kernel
def _gaps(rows: Array, at: Array, total: Array, out: Array) -> None:
    k = at.shape[1] - 1
    for i in range(len(at)):
        own, gap = rows[at[i, 0]], out[i]
        for column in range(len(gap)):
            total[column] = k * np.float64(own[column])
        for slot in range(1, k + 1):
            other = rows[at[i, slot]]
            for column in range(len(gap)):
                total[column] -= other[column]
        for column in range(len(gap)):
            gap[column] = total[column] / k
