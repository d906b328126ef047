"""How well a map keeps the data's neighbourhoods and distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.base.memo import remembered
from beltrami.diagnostics.maps.checks import map_of_points
from beltrami.diagnostics.maps.ranks import Ranks
from beltrami.diagnostics.maps.reference_paths import reference_paths
from beltrami.diagnostics.rank_scores import rank_scores
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import kernel
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, run_together, threads

# Pairs behind each correlation, which add about 0.005 to its error.
_PAIRS = 50_000
# Pairs kept for plotting.
_SHEPARD_PAIRS = 2000
# Paths start from as many points as these many visits of nodes allow.
_PATH_NODES = 600_000
# The fewest and the most points that they start from.
_SOURCES = (24, 300)
# R_NX is smooth in log K, so it is measured at sizes this far apart.
_SIZE_STEP = 1.25
# Rows at one place on the map are moved by this share, so that chance orders them.
_JITTER = 1e-13


@dataclass(frozen=True, repr=False)
class Quality:
    """Scores of a map. Each is 1 at best.

    Attributes:
        trustworthiness: Whether neighbours on the map are near in the data; 0.5 by chance.
        continuity: Whether neighbours in the data are near on the map; 0.5 by chance.
        neighbor_recall: The share of each row's neighbours that stay its neighbours, on average.
        distance_correlation: Spearman's correlation of distances in the data and on the map.
        geodesic_correlation: The same for distances along the manifold, within its pieces.
        rnx_area: The area under ``rnx`` against log K: 0 by chance.
        per_point: (n,) the share of each row's neighbours that stay its neighbours.
        rnx: (m, 2) neighbourhood sizes K, and R_NX(K): the share of the K nearest that are kept,
            rescaled so that chance gives 0.
        shepard: (m, 2) the distance in the data and on the map, for a sample of pairs.
        n_neighbors: The size of a neighbourhood: the one asked for, or under half the rows.
        n_samples: How many distinct rows the ranks were taken from.
    """

    trustworthiness: float
    continuity: float
    neighbor_recall: float
    distance_correlation: float
    geodesic_correlation: float
    rnx_area: float
    per_point: Array
    rnx: Array
    shepard: Array
    n_neighbors: int
    n_samples: int

    @property
    def scores(self) -> dict[str, float]:
        """The six single numbers, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}

    def __repr__(self) -> str:
        lines = [f"  {name:<22}{value:6.3f}" for name, value in self.scores.items()]
        return "\n".join([f"Quality at {self.n_neighbors} neighbours (1 is best)", *lines])


@dataclass(frozen=True)
class _Pairs:
    """Pairs of points at a finite distance, which is known."""

    left: Array
    right: Array
    distances: Array
    scores: Array

    @classmethod
    def of(cls, sources: Array, targets: Array, distances: Array, seed: int) -> Self:
        """A sample of the cells of ``distances``, from ``sources[i]`` to ``targets[i, j]``."""
        i, j = np.divmod(sample(distances.size, _PAIRS, seed), distances.shape[1])
        usable = np.isfinite(distances[i, j]) & (sources[i] != targets[i, j])
        i, j = i[usable], j[usable]
        return cls(sources[i], targets[i, j], distances[i, j], rank_scores(distances[i, j]))

    def on_map(self, Y: Array) -> Array:
        return np.asarray(np.linalg.norm(Y[self.left] - Y[self.right], axis=1))

    def correlation(self, Y: Array) -> float:
        return float(np.clip(self.scores @ rank_scores(self.on_map(Y)), -1, 1))


def _data_side(cloud: Points, n_samples: int | None, seed: int) -> tuple[Ranks, _Pairs, _Pairs]:
    """All that does not depend on the map: ranks, straight distances, and path lengths."""
    ranks = Ranks.of(cloud, n_samples, seed)
    sources = ranks.reference[: np.clip(_PATH_NODES // cloud.n_points, *_SOURCES)]
    paths = reference_paths(cloud, sources, seed)
    everyone = np.broadcast_to(np.arange(cloud.n_points), paths.shape)
    straight, geodesic = run_together(
        lambda: _Pairs.of(ranks.anchors, ranks.reference[ranks.order], ranks.distances, seed),
        lambda: _Pairs.of(sources, everyone, paths, seed),
    )
    return ranks, straight, geodesic


def _untied(Y: Array, seed: int) -> Array:
    """The map in units of its own size, with no two points at one place."""
    Y = Y - np.median(Y[sample(len(Y), _SHEPARD_PAIRS, seed)], axis=0)
    Y /= np.abs(Y).max() or 1.0
    noise = np.random.default_rng(seed).uniform(-_JITTER, _JITTER, Y.shape)
    return np.asarray(Y + noise * (np.abs(Y).max(axis=1, keepdims=True) + _JITTER))


def _map_neighbors(cloud: Points, Y: Array, k: int, seed: int) -> Array:
    """Each point's nearest on the map. Ties go to the earliest row, as in the data."""
    by_row = np.argsort(cloud.first).astype(np.int32)
    drawn = Points.of(Y[by_row], k, "euclidean", seed)
    near = np.empty((len(Y), k), np.int32)
    point = by_row[drawn.first]
    found = point[drawn.indices]
    # Rounding can leave a few points at one place; they then share a list.
    near[by_row] = found[drawn.inverse][:, np.minimum(np.arange(k), found.shape[1] - 1)]
    return near


@kernel
def _find(lists: Array, others: Array, places: Array) -> None:
    """Where each entry of ``lists[i]`` stands in ``others[i]``; past the end if it is absent."""
    k = lists.shape[1]
    for i in range(len(lists)):
        for slot in range(k):
            place = k
            for other in range(k):
                place = min(place, other if others[i, other] == lists[i, slot] else k)
            places[i, slot] = place


def _places(lists: Array, others: Array) -> Array:
    places = np.empty(lists.shape, np.int32)
    run_tiles(lambda a, b: _find(lists[a:b], others[a:b], places[a:b]), len(lists), 4096)
    return places


def _rank_score(ranks: Array, strangers: Array, n: int, k: int) -> float:
    """1 − 2/(k(2n − 3k − 1)) times the mean over rows of Σ(rank − k) over false neighbours."""
    excess = np.sum(np.maximum(ranks - k, 0) * strangers) / len(ranks)
    return float(1 - 2 * excess / (k * max(2 * n - 3 * k - 1, 1)))


def _rnx(sizes: Array, shares: Array, n: int) -> tuple[Array, float]:
    """The curve R_NX(K) = ((n − 1)·share − K)/(n − 1 − K), and its mean with weights 1/K."""
    curve = ((n - 1) * shares - sizes) / (n - 1 - sizes)
    every = np.arange(1, n - 1)
    area = np.average(np.interp(np.log(every), np.log(sizes), curve), weights=1 / every)
    return np.column_stack([sizes, curve]), float(area)


def quality(
    X: Data,
    Y: Data,
    n_neighbors: int = 15,
    *,
    n_samples: int | None = None,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Quality:
    """Score the map ``Y`` of the data ``X``.

    With r(i, j) the rank of j by distance from i in the data, trustworthiness is
    1 − 2/(nk(2n − 3k − 1)) · Σᵢ Σⱼ max(r(i, j) − k, 0), over each row's k nearest j on the map.
    Continuity swaps the data and the map. Equal rows count once. The work on the data is kept
    with a ``Neighbors``, so further maps cost little.

    Args:
        X: Rows, or a ``Neighbors``.
        Y: The map: one place for each row.
        n_neighbors: The size of a neighbourhood.
        n_samples: How many rows to take ranks from. By default all of up to 2,500, else 1,000.
            ``neighbor_recall`` and ``per_point`` always use every row.
        metric: The data's metric, as in ``find_neighbors``. The map's is Euclidean.
        random_state: Seeds the samples.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(100, 2))
        >>> scores = quality(X, 5 * X[:, ::-1])
        >>> scores.trustworthiness, scores.neighbor_recall
        (1.0, 1.0)
    """
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    if n_samples is not None:
        check_count("n_samples", n_samples)
    with threads(n_jobs):
        cloud = as_cloud(X, max(k, FEW), metric, seed)
        n, places = cloud.n_points, map_of_points(cloud, Y)
        if n < 3:
            raise ValueError("Any map of two distinct rows is perfect. Give at least three.")
        k, untied = min(k, (n - 1) // 2), _untied(places, seed)
        ranks, straight, geodesic = remembered(_data_side, cloud, n_samples, seed)
        anchors = ranks.anchors

        near, distances = cloud.nearest(k)
        listed = np.isfinite(distances)
        near = np.where(listed, near, np.int32(-1))
        near_on_map = _map_neighbors(cloud, untied, k, seed)
        stays_at = _places(near, near_on_map)
        kept = stays_at < k
        intruders = _places(near_on_map[anchors], near[anchors]) == k
        data_ranks = ranks.in_data(cloud.pair_distances(anchors, near_on_map[anchors]))

        # The lists give the shares kept up to size k, and the sample gives the rest.
        sizes = np.unique(np.rint(_SIZE_STEP ** np.arange(3, 64)).astype(np.int64))
        sizes = sizes[(sizes * ranks.scale > k) & (sizes < ranks.order.shape[1])]
        map_ranks, wide = ranks.on_map(untied, near[anchors], sizes)
        enters = np.bincount(np.maximum(stays_at, np.arange(k)).ravel(), minlength=k)[:k]
        small = np.arange(1, k + 1)
        shares = np.append(np.cumsum(enters) / (n * small), wide)
        rnx, area = _rnx(np.append(small, sizes * ranks.scale), shares, n)

        per_point = kept.sum(axis=1) / np.maximum(listed.sum(axis=1), 1)
        correlations = run_together(
            lambda: straight.correlation(places), lambda: geodesic.correlation(places)
        )
        shown = sample(len(straight.distances), _SHEPARD_PAIRS, seed)
        return Quality(
            trustworthiness=_rank_score(data_ranks, intruders, n, k),
            continuity=_rank_score(map_ranks, (listed & ~kept)[anchors], n, k),
            neighbor_recall=float(per_point.mean()),
            distance_correlation=correlations[0],
            geodesic_correlation=correlations[1],
            rnx_area=area,
            per_point=per_point[cloud.inverse],
            rnx=rnx,
            shepard=np.column_stack([straight.distances, straight.on_map(places)])[shown],
            n_neighbors=k,
            n_samples=len(anchors),
        )
