"""Which rows are odd, and which column makes them so."""

from dataclasses import dataclass, replace

import numpy as np

from beltrami.base.null import Null, Provenance, draw_rows
from beltrami.diagnostics.rows.blame import worst_cells
from beltrami.diagnostics.rows.remoteness import Scales, largest_group, remoteness
from beltrami.diagnostics.rows.wild_cells import Fences
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud
from beltrami.neighbors.patches import gaps_from_neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads

#: Rows that score more are odd. An isolated one is this many times as far out as those around it.
ODD = 3.0
# Cells of the sample that each column's tail is fitted to.
_TAIL_CELLS = 1_000_000


@dataclass(frozen=True, repr=False)
class Outliers:
    """How odd each row is.

    Attributes:
        score: (n,) about 1 for an ordinary row, and above 3 for an odd one.
        column: (n,) the column most to blame: its name in a DataFrame, else its position. It is −1
            where there are only distances, and under ``haversine`` and ``wasserstein``.
        deviation: (n,) how far that cell lies above its neighbours' mean, in standard deviations of
            the column; negative if below. Where they share a wild value, above the median instead.
        odd: The numbers of the rows that score above 3, the oddest first.
    """

    score: Array
    column: Array
    deviation: Array
    odd: Array

    @property
    def ranking(self) -> Array:
        """The numbers of all the rows, the oddest first."""
        return np.argsort(-self.score, kind="stable")

    def __repr__(self) -> str:
        lines = [f"Outliers: {len(self.odd):,} of {len(self.score):,} rows score above {ODD:g}"]
        for row in self.ranking[:5]:
            line = f"  row {row}: score {self.score[row]:.1f}"
            if gap := self.deviation[row]:
                side = "above" if gap > 0 else "below"
                name = self.column[row : row + 1].tolist()[0]
                line += f", column {name!r} is {abs(gap):.1f} sd {side} its neighbours'"
            lines.append(line)
        return "\n".join(lines)


@dataclass(frozen=True)
class _Wild:
    """A wild point's wildest cell: its column, wildness, and offset in standard deviations."""

    column: Array
    wildness: Array
    deviation: Array


def _observed(cloud: Points, points: Array, provenance: Provenance) -> Array:
    """The coordinates of these points, with NaN for what was filled in."""
    rows: Array = cloud.coordinates(points)
    if provenance.gaps is not None:
        rows[provenance.gaps[cloud.first[points]]] = np.nan
    return rows


def _wild_cells(cloud: Points, provenance: Provenance, seed: int) -> _Wild:
    n = cloud.n_points
    wild = _Wild(np.zeros(n, np.int64), np.zeros(n), np.zeros(n))
    if not provenance.has_columns(cloud):
        return wild
    drawn = draw_rows(cloud, max(500, _TAIL_CELLS // cloud.width), seed)
    fences = Fences.of(_observed(cloud, drawn, provenance), drawn, largest_group(len(drawn)))
    spread = cloud.coordinates(drawn).std(axis=0)
    spread[spread == 0] = 1

    def judge(start: int, stop: int) -> None:
        rows = _observed(cloud, np.arange(start, stop), provenance)
        if fences.wildness(np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])).max() <= 1:
            return  # As nearly always, and much quicker to tell from the extremes.
        wildness = fences.wildness(rows)
        column = wild.column[start:stop] = wildness.argmax(axis=1)
        cells = np.arange(stop - start), column
        wild.wildness[start:stop] = wildness[cells]
        wild.deviation[start:stop] = (rows[cells] - fences.median[column]) / spread[column]

    run_tiles(judge, n, rows_per_tile(cloud.width, 2**17))
    return wild


def _observed_share(cloud: Points, indices: Array, provenance: Provenance) -> Array:
    """How much of each point's offset from its neighbours lies in cells that were not gaps."""
    share = np.ones(cloud.n_points)
    if provenance.gaps is None or not provenance.has_columns(cloud):
        return share
    gaps = provenance.gaps
    filled = np.flatnonzero(np.asarray(gaps.any(axis=1))[cloud.first])

    def measure(start: int, stop: int) -> None:
        points = filled[start:stop]
        squares = gaps_from_neighbors(cloud, np.column_stack([points, indices[points]])) ** 2
        known = squares.sum(axis=1, where=~gaps[cloud.first[points]])
        share[points] = np.sqrt(known / np.maximum(squares.sum(axis=1), np.finfo(float).tiny))

    run_tiles(measure, len(filled), rows_per_tile(cloud.width, 2**17))
    return share


def _in_a_tail(cloud: Points, suspects: Array, others: Array) -> Array:
    """Which of the ``suspects`` have a value outside the range of the ``others``."""
    rows, usual = cloud.coordinates(suspects), cloud.coordinates(others)
    return np.asarray(((rows < usual.min(axis=0)) | (rows > usual.max(axis=0))).any(axis=1))


def _beats_null(
    cloud: Points, isolation: Array, tame: Array, provenance: Provenance, k: int, seed: int
) -> Array:
    """Which points are more isolated than any is by chance. Only ``tame`` ones shape the null."""
    isolated = tame & (isolation > ODD)
    suspects = np.flatnonzero(isolated)
    if not len(suspects):
        return isolated

    def strongest(sample: Points) -> float:
        return float(Scales.of(sample, k, seed).isolation().max(initial=1))

    strengths, null = isolation[suspects], Null.at_full_size(cloud, provenance, seed)
    ordinary = null.points[(tame & ~isolated)[null.points]]
    if provenance.has_columns(cloud) and len(ordinary) > k:
        # Isolation depends on the number of rows, so it is measured again among those of the null.
        if len(null.points) < cloud.n_rows:
            points, counts = np.unique(np.append(ordinary, suspects), return_counts=True)
            fewer = cloud.subset(points, k, seed).weighted(counts * (cloud.mass[points] > 0))
            again = Scales.of(fewer, k, seed).isolation()[fewer.inverse]
            strengths = again[np.searchsorted(points, suspects)]
        # The null keeps the columns' tails. A value that lies alone between two clusters is none.
        tails = suspects[_in_a_tail(cloud, suspects, ordinary) & (cloud.mass[suspects] > 0)]
        null = Null(
            cloud, np.append(ordinary, tails[np.argsort(cloud.first[tails])]), provenance, seed
        )
    isolated[suspects] = strengths > null.bar(strengths, strongest, k)
    return np.asarray(isolated)


def find_outliers(cloud: Points, k: int, provenance: Provenance, seed: int) -> Outliers:
    """``outliers``, of rows whose preparation is known. Columns are given by position."""
    provenance = provenance.shuffling_coordinates(cloud)
    scales = Scales.of(cloud, k, seed)
    columns, deviations = np.full(cloud.n_points, -1), np.zeros(cloud.n_points)
    if cloud.rule.keeps_columns:
        columns, deviations = worst_cells(cloud, scales.indices, provenance.gaps, seed)
    observed = _observed_share(cloud, scales.indices, provenance)
    remote = remoteness(scales, np.abs(deviations), provenance, seed)
    remote = np.minimum(remote, 1 + (remote - 1) * observed)

    wild, isolation = _wild_cells(cloud, provenance, seed), scales.isolation() * observed
    is_wild = wild.wildness > 1
    shared = is_wild & (is_wild[scales.indices].any(axis=1) | (columns != wild.column))
    columns[shared], deviations[shared] = wild.column[shared], wild.deviation[shared]
    is_isolated = _beats_null(cloud, isolation, ~is_wild, provenance, k, seed)
    is_isolated[is_isolated] = scales.against_peers(np.flatnonzero(is_isolated)) > ODD
    is_odd = is_wild | is_isolated

    # Other rows keep their order below the threshold, and a remoteness of 1 still scores 1.
    score = ODD * remote / (remote + ODD - 1)
    score = np.where(
        is_odd, np.maximum(isolation, ODD * is_wild * wild.wildness), np.minimum(score, ODD)
    )
    score = score[cloud.inverse]
    odd = np.flatnonzero(score > ODD)
    odd = odd[np.argsort(-score[odd], kind="stable")]
    return Outliers(score, columns[cloud.inverse], deviations[cloud.inverse], odd)


def outliers(
    X: Data,
    n_neighbors: int = 15,
    *,
    sample_weight: Data = None,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Outliers:
    """Score how odd each row is, in the data's own space: a map pulls outliers into its clusters.

    Every row is ranked, by how remote it is at several scales. A row is odd, and scores above 3, if
    it or its small group lies far from the rows around it, and farther than any does in the same
    table with its columns shuffled; or if it has a value beyond the end of its column's own tail.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: How many rows each is compared with at the finest scale. A row with as many
            copies is not odd, unless it has a wild value.
        sample_weight: How many rows each stands for. One of weight 0 is scored, but is compared
            with by no other.
        metric: As in ``find_neighbors``.
        random_state: Seeds the search, the samples and the shuffling.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 4))
        >>> X[17, 2] += 12
        >>> result = outliers(X)
        >>> int(result.odd[0]), int(result.column[17])
        (17, 2)
    """
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    with threads(n_jobs):
        cloud = as_cloud(X, k, metric, seed).weighted(sample_weight)
        found = find_outliers(cloud, k, Provenance(), seed)
    names = X.columns if isinstance(X, Neighbors) else getattr(X, "columns", None)
    if names is None or not cloud.rule.keeps_columns:
        return found
    return replace(found, column=np.fromiter(names, object)[found.column])
