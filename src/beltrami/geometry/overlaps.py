"""How the tangent charts of neighbours meet, and whether they can all be turned the same way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.geometry.charts import Charts
from beltrami.geometry.signs import consistent_signs, pieces_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles

# Each chart is compared with those of this many of its nearer points, which keeps the graph whole.
_PARTNERS = 12
# Two charts agree if each is this nearly a rigid copy of the other on the points that they share:
# the cosine of 35°. Charts across a fold or a crossing fall short of it.
_AGREEING = 0.82
# Agreeing charts must join this share of the points, or a twist could hide among the others.
_JOINED = 0.95
# Points in one thread's task.
_TILE = 2048


@kernel
def _shared_moments(
    patches: Array,
    places: Array,
    partners: Array,
    work: tuple[Array, Array],
    start: int,
    stop: int,
    out: Array,
) -> None:
    """Sums of products of (1, own place, partner's place) over the points in both patches."""
    size, d, (slot_of, both) = places.shape[1], places.shape[2], work
    for i in range(start, stop):
        for slot in range(size):
            slot_of[patches[i, slot]] = slot
        for p in range(partners.shape[1]):
            j = partners[i, p]
            for theirs in range(size):
                own = slot_of[patches[j, theirs]]
                if own < 0:
                    continue
                for a in range(d):
                    both[1 + a], both[1 + d + a] = places[i, own, a], places[j, theirs, a]
                for a in range(len(both)):
                    for b in range(len(both)):
                        out[i, p, a, b] += both[a] * both[b]
        for slot in range(size):
            slot_of[patches[i, slot]] = -1


@dataclass(frozen=True)
class Atlas:
    """A chart at each point of a sample, and the pairs of them that agree.

    Points are numbered within the sample. ``transitions`` (pairs, d, d) are the covariances of the
    left chart's coordinates with the right one's, and ``steps`` (pairs, d) lead from the left
    point to the right one, in the left chart.
    """

    n_points: int
    left: Array
    right: Array
    steps: Array
    transitions: Array

    @classmethod
    def of(cls, charts: Charts, dimension: int, size: int) -> Self:
        n, d, patches = len(charts.among), dimension, charts.patches(charts.among, size)
        places = charts.tangent_places(patches, d)
        places = np.ascontiguousarray(places - places[:, :1])
        patches = np.searchsorted(charts.among, patches)
        slots = np.linspace(1, max(size // 2, _PARTNERS), _PARTNERS).astype(int)
        partners = np.ascontiguousarray(patches[:, slots])
        unit_places = places / np.median(np.abs(places).max(axis=(1, 2)))
        sums = np.zeros((n, _PARTNERS, 1 + 2 * d, 1 + 2 * d))

        def add_up(start: int, stop: int) -> None:
            work = np.full(n, -1), np.ones(1 + 2 * d)
            _shared_moments(patches, unit_places, partners, work, start, stop, sums)

        run_tiles(add_up, n, _TILE)
        counts, totals = sums[..., :1, :1], sums[..., :1, 1:]
        moments = sums[..., 1:, 1:] - totals.mT @ totals / counts
        across = moments[..., :d, d:]
        # The best rotation or reflection matches this much of the two charts' spread.
        matched = np.linalg.svd(across, compute_uv=False)
        spreads = np.linalg.eigvalsh([moments[..., :d, :d], moments[..., d:, d:]])
        own = spreads.mean(axis=0)[..., ::-1]
        agree = (matched > _AGREEING * own).all(axis=-1) & (counts[..., 0, 0] >= 2 * d + 2)
        left, column = np.nonzero(agree)
        return cls(n, left, partners[agree], places[left, slots[column]], across[agree])

    def main_piece(self) -> Array | None:
        """Whether each point is in the largest piece; None if that is not nearly all of them."""
        piece = pieces_of(self.n_points, self.left, self.right)
        main = piece == np.bincount(piece).argmax()
        return main if main.mean() >= _JOINED else None

    def signs(self, pairs: Array | slice = slice(None)) -> Array:
        """−1 for the charts to mirror, so that these pairs turn alike; 0 where they cannot."""
        opposed = np.linalg.det(self.transitions[pairs]) < 0
        return consistent_signs(self.n_points, self.left[pairs], self.right[pairs], opposed)

    def orientable(self, seed: int) -> bool | None:
        """Whether a frame comes back unmirrored from every round trip (Singer and Wu, 2011).

        One wrong pair can fake a twist, so a real one must show in each half of the pairs.
        """
        main = self.main_piece()
        if main is None:
            return None
        if self.signs()[main].all():
            return True
        half = np.random.default_rng(seed).random(len(self.left)) < 1 / 2
        twisted = [np.mean(self.signs(pairs) == 0) > 1 / 2 for pairs in (half, ~half)]
        return False if all(twisted) else None
