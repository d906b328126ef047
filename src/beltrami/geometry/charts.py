"""Tangent charts: patches of a sample, wide enough to look flat through the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from beltrami.graph.landmarks import nearest_among
from beltrami.graph.patches import ROUNDING
from beltrami.neighbors.lengths import local_dimension
from beltrami.neighbors.patches import is_flat, patch_grams, patch_offsets, tile_for
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

# The smallest patch: with fewer points, chance alone gives gaps between its variances.
_FEWEST = 16
# A tangent space has at least this many times the variance of any other direction. In a round
# patch of the fewest points, chance gives about 2.
_GAP = 5.0
# Patches whose variances give a steady median.
_PROBES = 40
# A patch shows a dimension only with this many points for each.
_POINTS_PER_DIMENSION = 4
# Data fills its columns if its dimension at the finest scale is this share of their rank.
_FILLING = 0.75


@dataclass(frozen=True)
class Charts:
    """Patches of the points ``among``, which are a sample of the cloud's."""

    cloud: Points
    among: Array
    seed: int

    @classmethod
    def of(cls, cloud: Points, most_points: int, seed: int) -> Self:
        if not cloud.knows_all_pairs:
            raise ValueError(
                "Tangent spaces need the rows, or all the distances between them, and only those "
                "of neighbours are known. Pass the rows."
            )
        return cls(cloud, sample(cloud.n_points, most_points, seed), seed)

    def some(self, count: int) -> Array:
        return np.asarray(self.among[sample(len(self.among), count, self.seed)])

    def patches(self, centres: Array, size: int) -> Array:
        """(len(centres), size) the points nearest to each centre, with the centre first."""
        nearest = nearest_among(self.cloud, self.among, size, self.seed)
        found = run_tiles(lambda a, b: nearest(centres[a:b])[0], len(centres), self.cloud.tile)
        return np.concatenate(found)

    def each(self, patches: Array, work: Callable[[Array, Array], Array]) -> Array:
        """``work(places, signs)`` on tiles of patches, joined.

        ``places`` (p, size, r) are coordinates along each patch's principal axes, widest first.
        An axis counts against distances where ``signs`` (p, r) is −1, which happens only if they
        are not Euclidean.
        """
        tile = tile_for(self.cloud, patches.shape[1])
        parts = run_tiles(lambda a, b: work(*self._principal(patches[a:b])), len(patches), tile)
        return np.concatenate(parts)

    def tangent_places(self, patches: Array, dimension: int) -> Array:
        """(p, size, dimension) where each patch's points lie in its tangent space."""
        return self.each(patches, lambda places, _: places[..., :dimension])

    def _principal(self, patches: Array) -> tuple[Array, Array]:
        if is_flat(self.cloud) and self.cloud.width < patches.shape[1]:
            offsets = patch_offsets(self.cloud, patches)
            values, axes = np.linalg.eigh(offsets.mT @ offsets)
            return offsets @ axes[..., ::-1], np.ones(values.shape)
        values, vectors = np.linalg.eigh(patch_grams(self.cloud, patches))
        places = vectors * np.sqrt(np.abs(values))[:, None]
        return places[..., ::-1], np.sign(values[:, ::-1])

    def _variances(self, patches: Array) -> Array:
        """The median variance along each principal axis, as a share of that along the first."""
        squares = self.each(patches, lambda places, signs: signs * np.sum(places**2, axis=1))
        return np.maximum(np.median(squares / squares[:, :1], axis=0), ROUNDING)

    def flat_scale(self, largest: int) -> tuple[int, int] | None:
        """The dimension, and the smallest size of patch that shows it; None if none does.

        Tangent variances grow with a patch and the noise's do not, so a gap opens between them
        (Little, Maggioni and Rosasco, 2017).
        """
        if len(self.among) < _FEWEST:
            return None
        largest = max(min(largest, len(self.among) // 4), _FEWEST)
        # So few probes are not worth building a search for.
        apart = self.cloud.between(self.some(_PROBES), self.among)
        patches = self.among[np.argsort(apart, axis=1, kind="stable")[:, :largest]]
        rank = int(np.sum(self._variances(self.some(2 * largest)[None]) > ROUNDING))
        finest = local_dimension(self.cloud)
        fills = finest > _FILLING * rank
        if fills and rank <= 2:
            return rank, _FEWEST
        size, widest_gap = _FEWEST, 0.0
        while size <= largest:
            # The gap at the rank of the whole data says nothing of a manifold inside it.
            variances = self._variances(patches[:, :size])[:rank]
            gaps = (variances[:-1] / variances[1:])[: size // _POINTS_PER_DIMENSION]
            # Bending opens further gaps, so the spacing of neighbours chooses among them.
            if len(dimensions := 1 + np.flatnonzero(gaps >= _GAP)):
                return int(dimensions[np.abs(dimensions - finest).argmin()]), size
            size, widest_gap = 2 * size, gaps.max(initial=widest_gap)
        size = max(_FEWEST, _POINTS_PER_DIMENSION * rank)
        solid = fills and widest_gap < _GAP / 2 and size <= largest
        return (rank, size) if solid or rank == 1 else None


def powers(dimension: int, degree: int) -> list[tuple[int, ...]]:
    """The monomials up to ``degree``, lowest first, each as the axes that it multiplies."""
    axes = range(dimension)
    return [term for n in range(degree + 1) for term in combinations_with_replacement(axes, n)]


def monomials(places: Array, degree: int) -> Array:
    """Each of the ``powers`` of the last axis of ``places``."""
    columns: dict[tuple[int, ...], Array] = {(): np.ones(places.shape[:-1])}
    for term in powers(places.shape[-1], degree)[1:]:
        columns[term] = columns[term[:-1]] * places[..., term[-1]]
    return np.stack(list(columns.values()), axis=-1)
