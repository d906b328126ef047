"""How far each point lies from the rest, at the scale of a neighbourhood, a group and the whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from beltrami.base.null import Provenance, draw_rows
from beltrami.graph.lumping import multiplicity
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.patches import is_flat
from beltrami.neighbors.points import Points
from beltrami.neighbors.rough import rough_squares
from beltrami.neighbors.weightless import nearest_with_mass
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Random rows that stand for all at the coarse scales. A group is then ten of them or more.
_LANDMARKS = 512
# Large, wide data gets fewer: as many as take this many products, a fifth of a second's worth...
_PRODUCTS = 5e9
# ...but no fewer than leave two or three in a group.
_FEWEST_LANDMARKS = 128
# Rows are ranked by their distance to this share of the rows, which few groups of anomalies reach.
_SHARE = 1 / 20
# Tables up to this wide get the distances that heed columns. Wider ones would be slow.
_WIDEST = 128
# And those with this many landmarks for each column.
_ROWS_A_COLUMN = 4
# Rows that the covariance is estimated from.
_COVARIANCE_ROWS = 4096
# It is that of this share of them, the most central: Rousseeuw and Van Driessen's (1999) choice.
_CENTRAL = 0.75
# Rounds of choosing them again. The choice has all but settled by then.
_ROUNDS = 4
# Added to the variances, as a share of their mean, so that a constant direction stays finite.
_RIDGE = 0.003
# The weight of the measures at the finest scale, where chance has the longest tails.
_FINE = 0.5
# About this many quartiles above the median double the remoteness. The order is the same.
_DOUBLING = 4.0
# Values that differ by less than this share are equal but for rounding, as on a lattice.
_ROUNDING = 1e-6
# What this share of the rows have in common is not odd.
_MANY = 0.1
# All but that share of an ordinary cloud are less isolated than this.
_USUAL = 1.5
# The isolation of a point that lists no distance at all: enough to be odd.
_UNLISTED = 6.0


def largest_group(n: int) -> int:
    """The most of ``n`` rows that can be odd together. A larger group is a cluster."""
    return min(max(50, n // 50), n // 10)


def _to_landmarks(
    measure: Callable[[Array], Array], landmarks: Array, n: int, ranks: list[int], tile: int
) -> tuple[Array, Array]:
    """For each point and rank, which landmark is that near, and how far. None counts itself."""
    own = np.full(n, -1)
    own[landmarks] = np.arange(len(landmarks))
    ranks = [min(rank, len(landmarks) - 2) for rank in ranks]

    def select(start: int, stop: int) -> tuple[Array, Array]:
        lengths, places = measure(np.arange(start, stop)), own[start:stop]
        lengths[places >= 0, places[places >= 0]] = np.inf
        found = np.sort(lengths, axis=1)[:, ranks]
        return (lengths[:, None] == found[:, :, None]).argmax(axis=2), found

    places, lengths = zip(*run_tiles(select, n, tile), strict=True)
    return landmarks[np.concatenate(places)], np.concatenate(lengths)


@dataclass(frozen=True)
class Scales:
    """Each point's lengths to the others, under the cloud's own metric.

    Attributes:
        landmarks: Random rows, as points. Medians are read from these, and so count mass.
        indices: The nearest points.
        near: The mean length to those. It is 0 if none is known.
        edge: A landmark just beyond the largest group that could be odd.
        group: The length to that one.
        far: The length to a twentieth of the rows.
    """

    cloud: Points
    landmarks: Array
    indices: Array
    near: Array
    edge: Array
    group: Array
    far: Array

    @classmethod
    def of(cls, cloud: Points, k: int, seed: int) -> Self:
        indices, distances = nearest_with_mass(cloud, k, seed)
        lengths = as_lengths(cloud, distances)
        listed = np.isfinite(lengths)
        indices = np.where(listed, indices, np.arange(len(indices), dtype=indices.dtype)[:, None])
        near = lengths.sum(axis=1, where=listed) / np.maximum(listed.sum(axis=1), 1)
        n = round(float(multiplicity(cloud).sum()))
        cells = n * (cloud.width if is_flat(cloud) else 1)
        size = int(np.clip(_PRODUCTS / cells, _FEWEST_LANDMARKS, _LANDMARKS))
        landmarks = draw_rows(cloud, size, seed)
        if not cloud.knows_all_pairs or len(landmarks) < 3:
            return cls(cloud, landmarks, indices, near, np.arange(len(near)), near, near)

        def measure(points: Array) -> Array:
            return as_lengths(cloud, cloud.measure(cloud.as_queries(points), landmarks))

        ranks = [int(len(landmarks) * share) for share in (largest_group(n) / n, _SHARE)]
        # On large, wide data the landmarks are ordered roughly, and only those two are measured.
        if size < _LANDMARKS and is_flat(cloud):
            rough = rough_squares(cloud, landmarks)
            edges = _to_landmarks(rough, landmarks, len(near), ranks, cloud.tile)[0]
            reach = as_lengths(cloud, cloud.pair_distances(np.arange(len(near)), edges))
        else:
            edges, reach = _to_landmarks(measure, landmarks, len(near), ranks, cloud.tile)
        return cls(cloud, landmarks, indices, near, edges[:, 0], *reach.T)

    def isolation(self) -> Array:
        """How many times as far out each point or its group lies as the points around it.

        A row's copies are its nearest rows, so each takes a share off the part above 1.
        """
        alone = self._against(self.near, self.near[self.indices].mean(axis=1))
        # Where most rows have many copies, the reach of a group may be 0 and says nothing.
        together = self._against(self.group, np.maximum(self.group, self.near)[self.edge])
        isolation = np.maximum(alone, together)
        copies = np.clip((multiplicity(self.cloud) - 1) / self.indices.shape[1], 0, 1)
        isolation -= copies * np.maximum(isolation - 1, 0)
        return np.where(self.indices[:, 0] == np.arange(len(copies)), _UNLISTED, isolation)

    def against_peers(self, points: Array) -> Array:
        """The least isolation of each against its peers: the landmarks that have it in reach.

        The rows of a wide cluster may have all their neighbours in a tight one, above all in many
        dimensions. The rest of their own cluster then shows that their spacing is usual there.
        One peer will do if it is ordinary. Else it takes a tenth of the landmarks.
        """
        cloud, least = self.cloud, np.full(len(points), np.inf)
        peers = self.landmarks[(self.near[self.landmarks] > 0) & (self.group[self.landmarks] > 0)]
        if not len(points) or not len(peers) or not cloud.knows_all_pairs:
            return least
        is_ordinary, enough = self.isolation()[peers] <= _USUAL, int(_MANY * len(self.landmarks))

        def compare(start: int, stop: int) -> None:
            some = points[start:stop]
            lengths = as_lengths(cloud, cloud.measure(cloud.as_queries(some), peers))
            ratios = np.maximum(*(own[some, None] / own[peers] for own in (self.near, self.group)))
            ratios[(lengths > _USUAL * self.group[peers]) | (some[:, None] == peers)] = np.inf
            by_many = np.sort(ratios, axis=1)[:, enough:]
            by_one = ratios[:, is_ordinary]
            least[start:stop] = np.hstack([by_many, by_one]).min(axis=1, initial=np.inf)

        run_tiles(compare, len(points), cloud.tile)
        return least

    def _against(self, own: Array, around: Array) -> Array:
        """The ratio of the two, in which a wide cluster is ordinary.

        A tight clump counts as no tighter than the median, or the rows beside it would stand out.
        And a ratio that a tenth of the rows reach is usual, as for a halo around a core.
        """
        around = np.maximum(around, np.median(own[self.landmarks]))
        ratio = np.divide(own, around, out=np.ones(len(own)), where=around > 0)
        return np.asarray(ratio / max(1.0, np.quantile(ratio[self.landmarks], 1 - _MANY) / _USUAL))


def _gower(scales: Scales) -> Array:
    """Gower's (1971) distance to a twentieth of the rows: each column's share of its range, summed.

    It gives a column of small numbers its due, and does not blow up one that is mostly one value.
    """
    cloud, landmarks = scales.cloud, scales.landmarks

    def bounds(start: int, stop: int) -> Array:
        rows = cloud.coordinates(with_mass[start:stop])
        return np.array([rows.min(axis=0), rows.max(axis=0)])

    with_mass = np.flatnonzero(cloud.mass)
    ranges = np.ptp(np.vstack(run_tiles(bounds, len(with_mass), 4096)), axis=0)
    ranges[ranges == 0] = np.inf
    others = cloud.coordinates(landmarks) / ranges

    def measure(points: Array) -> Array:
        return np.asarray(cdist(cloud.coordinates(points) / ranges, others, "cityblock"))

    rank = [int(len(landmarks) * _SHARE)]
    return _to_landmarks(measure, landmarks, cloud.n_points, rank, cloud.tile)[1][:, 0]


def _mahalanobis(scales: Scales, seed: int) -> Array:
    """The distance from the centre of the most central rows, in units of their covariance."""
    cloud = scales.cloud
    points = draw_rows(cloud, _COVARIANCE_ROWS, seed)
    rows, distances = cloud.coordinates(points), scales.far[points]
    units = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
    for _ in range(_ROUNDS):
        central = rows[np.argsort(distances, kind="stable")[: int(_CENTRAL * len(rows))]]
        centre = central.mean(axis=0)
        offsets = (central - centre) / units
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
        ridge = _RIDGE * variances.mean() or 1.0
        whitening = axes / units[:, None] / np.sqrt(np.maximum(variances, 0) + ridge)
        distances = np.linalg.norm((rows - centre) @ whitening, axis=1)

    def measure(start: int, stop: int) -> Array:
        offsets = cloud.coordinates(np.arange(start, stop)) - centre
        return np.asarray(np.linalg.norm(offsets @ whitening, axis=1))

    return np.concatenate(run_tiles(measure, cloud.n_points, 4096))


def _standard(values: Array, landmarks: Array) -> Array:
    """The values from their median, in units of the distance from there to the upper quartile."""
    median, quartile = np.quantile(values[landmarks], [0.5, 0.75])
    least = _ROUNDING * np.abs(values[landmarks]).max() or 1.0
    # Where a quarter of the values are tied, the standard deviation stands in.
    unit = quartile - median if quartile - median > least else values[landmarks].std()
    return np.asarray((values - median) / max(unit, least))


def remoteness(scales: Scales, cells: Array, provenance: Provenance, seed: int) -> Array:
    """A ranking of the points by the measure in which each stands out most; 1 at the median.

    ``cells`` is each point's largest gap from its neighbours in one column.
    """
    cloud, landmarks = scales.cloud, scales.landmarks
    is_table = provenance.has_columns(cloud) and cloud.rule.is_euclidean
    coarse = [scales.far]
    if is_table and cloud.width <= min(_WIDEST, len(landmarks) // _ROWS_A_COLUMN):
        coarse = [_gower(scales), _mahalanobis(scales, seed)]
    measures = [_standard(values, landmarks) for values in coarse]
    measures += [
        _FINE * _standard(values, landmarks) for values in (scales.near, cells) if values.any()
    ]
    worst = np.max(measures, axis=0)
    return np.asarray(np.exp(np.arcsinh((worst - np.median(worst[landmarks])) / _DOUBLING)))
