"""The distances within a patch, where the caller listed only those between near neighbours."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.lengths import local_dimension
from beltrami.neighbors.points import Points
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.solvers.gram import implied_gram

# In more dimensions than this, the listed distances no longer hold a patch rigid.
_RIGID = 4
# The estimate may exceed a whole dimension by this much through chance, curvature and slight noise.
_SLACK = 0.6
# Rounds of moving each point of a patch in turn, from a start that is already close.
_SWEEPS = 30
# A move goes this far past the best place (over-relaxation). Any factor below 2 descends.
_OVERSHOOT = 1.6
# One patch in a hundred can fold over and keep its listed lengths, and one is enough to bend a
# map. This many times as many points around it hold it open.
_SURROUNDINGS = 2.5
# Points that no chain within the patch joins count as this many of its longest lengths apart.
_UNJOINED = 3.0


@kernel
def _settle(places: Array, lengths: Array, known: Array) -> None:
    """Lower each patch's stress, by majorisation at one point a time.

    The length of a pair that is not ``known`` is only the least that it may have.
    """
    _, m, d = places.shape
    move = np.empty(d)
    for p in range(len(places)):
        for turn in range(_SWEEPS * m):
            i, count = turn % m, 0
            move[:] = 0
            for j in range(m):
                square = 1e-200
                for axis in range(d):
                    square += (places[p, j, axis] - places[p, i, axis]) ** 2
                if known[p, i, j] or square < lengths[p, i, j] ** 2:
                    pull = 1 - lengths[p, i, j] / math.sqrt(square)
                    for axis in range(d):
                        move[axis] += pull * (places[p, j, axis] - places[p, i, axis])
                    count += 1
            for axis in range(d):
                places[p, i, axis] += _OVERSHOOT * move[axis] / max(count, 1)


@dataclass(frozen=True)
class _Patches:
    """(p, m, m) lengths: which are ``known``, and for the others the most and least they can be."""

    known: Array
    most: Array
    least: Array

    @classmethod
    def of(cls, space: ListedSpace, patches: Array, radii: Array | None = None) -> Self:
        at = space.where[patches]
        rows, columns = np.broadcast_arrays(at[:, :, None], at[:, None, :])
        listed = space.symmetric[rows.ravel(), columns.ravel()].reshape(rows.shape)
        listed = np.where((listed == 0) & (rows != columns), np.inf, listed)
        reach = space.rows[at.ravel()].max(axis=1).toarray().reshape(at.shape)
        if radii is not None:
            listed, reach = (
                np.pad(listed, ((0, 0), (1, 0), (1, 0))),
                np.pad(reach, ((0, 0), (1, 0))),
            )
            listed[:, 0, 1:] = listed[:, 1:, 0] = radii
        known = np.isfinite(listed)
        longest = np.max(listed, axis=(1, 2), where=known, initial=0, keepdims=True)
        chains = np.where(known, listed, _UNJOINED * longest)
        for via in range(chains.shape[1]):
            np.minimum(chains, chains[:, :, via, None] + chains[:, None, via, :], out=chains)
        # A pair that neither end lists lies beyond the reach of both.
        least = np.minimum(chains, np.maximum(reach[:, :, None], reach[:, None]))
        return cls(known, chains, np.where(known, chains, least))

    def scaled(self, d: int) -> Array:
        """Classical scaling of the chains of known lengths."""
        values, vectors = np.linalg.eigh(implied_gram(self.most))
        return np.asarray(vectors[..., -d:] * np.sqrt(np.maximum(values[:, None, -d:], 0)))

    def settled(self, start: Array) -> Array:
        """The places of least stress near ``start``."""
        places, known = start.copy(), self.known & (self.most > 0)
        _settle(places, np.ascontiguousarray(self.least), np.ascontiguousarray(known))
        return places


def _amid_surroundings(cloud: Points, patches: Array, d: int) -> Array:
    """The places of each patch's points, laid out together with those around them."""
    assert isinstance(cloud.space, ListedSpace)
    m = patches.shape[1]
    around, distances = (part[patches[:, 0]] for part in surroundings(cloud, m))
    around = np.where(np.isfinite(distances), around, patches[:, :1])
    inside = (around[:, :, None] == patches[:, None]).any(axis=2)
    outer = np.take_along_axis(around, np.argsort(inside, axis=1, kind="stable"), axis=1)
    wider = _Patches.of(cloud.space, np.hstack([patches, outer[:, : around.shape[1] - m]]))
    return wider.settled(wider.scaled(d))[:, :m]


def surroundings(cloud: Points, m: int) -> tuple[Array, Array]:
    """The neighbours among which a patch of ``m`` points is laid out."""
    return cloud.nearest(int((1 + _SURROUNDINGS) * m))


def listed_within(cloud: Points, patches: Array, radii: Array | None = None) -> Array:
    """(p, m, m) lengths in each patch; with ``radii``, first comes a centre at those distances.

    A chain of listed lengths is too long, and would bend a flat patch. So each patch is laid out
    to fit its listed lengths, and the others are read from that.
    """
    assert isinstance(cloud.space, ListedSpace)
    lengths = _Patches.of(cloud.space, patches, radii)
    d = max(1, math.ceil(local_dimension(cloud) - _SLACK))
    if d > _RIGID or lengths.known.all():
        return lengths.most
    if radii is None:
        start = lengths.scaled(d)
    else:
        start = _amid_surroundings(cloud, patches, d)
        start = np.hstack([start[:, : d + 1].mean(axis=1, keepdims=True), start])
    places = lengths.settled(start)
    direct = np.linalg.norm(places[:, :, None] - places[:, None], axis=3)
    return np.where(lengths.known, lengths.most, np.minimum(direct, lengths.most))
