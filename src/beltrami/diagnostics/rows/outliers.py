"""Which rows are odd, and which column makes them so."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.graph.lumping import multiplicity
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud
from beltrami.neighbors.patches import gaps_from_neighbors
from beltrami.neighbors.points import Points
from beltrami.neighbors.weightless import nearest_with_mass
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads

#: Rows that score more are odd. Under 1% of a Gaussian cloud's do, in two or more columns.
ODD = 3.0
# A cell this many standard deviations from its neighbours' scores 1, so 5 of them make a row odd.
_USUAL_CELL = 5 / ODD
# Cells of the sample that gives each column's spread.
_SPREAD_CELLS = 2_000_000
# A value is a column's habit, and no event, if more than this many rows go as far.
_RARE = 3
# It then counts as this many standard deviations.
_RARE_CELL = 3.0


@dataclass(frozen=True, repr=False)
class Outliers:
    """How odd each row is.

    Attributes:
        score: (n,) about 1 for an ordinary row, and above 3 for an odd one.
        column: (n,) the column most to blame: its name in a DataFrame, else its position. It is −1
            where there are only distances, and under ``haversine`` and ``wasserstein``.
        deviation: (n,) how far that cell lies above its neighbours' mean, in standard deviations of
            the column; negative if below.
        odd: The numbers of the rows that score above 3, the oddest first.
    """

    score: Array
    column: Array
    deviation: Array
    odd: Array

    def __repr__(self) -> str:
        lines = [f"Outliers: {len(self.odd):,} of {len(self.score):,} rows score above {ODD:g}"]
        for row in self.odd[:5]:
            line = f"  row {row}: score {self.score[row]:.1f}"
            if gap := self.deviation[row]:
                side = "above" if gap > 0 else "below"
                name = self.column[row : row + 1].tolist()[0]
                line += f", column {name!r} is {abs(gap):.1f} sd {side} its neighbours'"
            lines.append(line)
        return "\n".join(lines)


def _median(values: Array, mass: Array) -> float:
    """The median of the rows, where each of ``values`` stands for ``mass`` of them."""
    if (mass == mass[0]).all():
        return float(np.median(values))
    return float(np.quantile(values, 0.5, weights=mass, method="inverted_cdf"))


def _isolation(indices: Array, lengths: Array, mass: Array) -> Array:
    """Each point's mean distance to its neighbours, over the usual one.

    The usual one is the geometric mean of its neighbours' and the median. The first alone would
    flag ordinary rows beside a tight clump, and the second a whole sparse cluster.
    """
    listed = np.isfinite(lengths)
    counts = np.maximum(listed.sum(axis=1), 1)
    reach = np.where(listed, lengths, 0).sum(axis=1) / counts
    counted = (reach > 0) & (mass > 0)
    usual = _median(reach[counted], mass[counted]) if counted.any() else 1.0
    around = np.sum(reach[indices] * listed, axis=1) / counts
    reach, around = reach / usual, np.where(around > 0, around / usual, 1)
    return np.where(listed[:, 0], reach / np.sqrt(around), 2 * ODD)


def _column_units(cloud: Points, indices: Array, seed: int) -> tuple[Array, Array, Array]:
    """What counts as one standard deviation of each column: surely, and at least, up and down.

    A column that is mostly one value, such as a border pixel, has next to none, and its rare other
    values are no events. So its sure unit is the other columns', and its least unit on each side
    is one that covers the values that it takes now and then.
    """
    size = max(500, _SPREAD_CELLS // cloud.width)
    points = np.flatnonzero(cloud.mass)
    points = points[sample(len(points), size, seed)]
    rows, shares = cloud.coordinates(points), cloud.mass[points] / cloud.mass[points].sum()
    if sp.issparse(rows):
        spread = np.sqrt(np.maximum(shares @ rows.power(2) - (shares @ rows) ** 2, 0))
        usual = np.sqrt(np.mean(rows.data**2)) / 2 if rows.nnz else 1.0
        units = np.where((rows != 0).mean(axis=0) < 0.25, np.maximum(spread, usual), spread)
        return units, units, units
    rows = rows - rows[0]
    spread = np.sqrt(shares @ np.square(rows - shares @ rows))
    steady = np.equal(*np.quantile(rows[:: 1 + len(rows) // 500], [0.25, 0.75], axis=0))
    usual = np.median(spread[~steady]) if not steady.all() else np.ptp(rows, axis=0).max() / 2
    widest = np.where(steady, np.maximum(spread, usual or 1.0), spread)
    if not steady.any():
        return widest, widest, widest
    # A rare value that the sample missed leaves no trace in it, so its column keeps the wide unit.
    least = np.where(spread > 0, spread, widest)
    gaps = gaps_from_neighbors(cloud, np.column_stack([points, indices[points]]))
    rare = min(_RARE, len(gaps) - 1)
    low, high = np.partition(gaps, [rare, -1 - rare], axis=0)[[rare, -1 - rare]] / _RARE_CELL
    return widest, np.clip(high, least, widest), np.clip(-low, least, widest)


def _muted(deviations: Array) -> Array:
    """The same up to ``_RARE_CELL``, then levelling off short of what makes a row odd."""
    room = 0.99 * ODD * _USUAL_CELL - _RARE_CELL
    beyond = np.maximum(deviations - _RARE_CELL, 0)
    return np.asarray(deviations - beyond + room * beyond / (room + beyond))


def _worst_cells(cloud: Points, indices: Array, seed: int) -> tuple[Array, Array]:
    """Each point's column that differs most from its neighbours' mean, and by how much."""
    sure, up, down = _column_units(cloud, indices, seed)
    columns, deviations = np.empty(cloud.n_points, np.int64), np.empty(cloud.n_points)

    steady = np.flatnonzero(np.minimum(up, down) < sure)

    def blame(start: int, stop: int) -> None:
        gaps = gaps_from_neighbors(
            cloud, np.column_stack([np.arange(start, stop), indices[start:stop]])
        )
        if sp.issparse(gaps):
            gaps.data /= sure[gaps.indices]
        else:
            rare = gaps[:, steady]
            faint = _muted(np.maximum(rare / up[steady], -rare / down[steady]))
            gaps /= sure
            gaps[:, steady] = np.copysign(np.maximum(abs(gaps[:, steady]), faint), rare)
        columns[start:stop] = abs(gaps).argmax(axis=1)
        deviations[start:stop] = gaps[np.arange(stop - start), columns[start:stop]]

    run_tiles(blame, cloud.n_points, np.clip(rows_per_tile(len(up), 2**17), 128, 4096))
    return columns, deviations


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

    The score is the larger of two. One is the row's mean distance to its neighbours, over the
    usual such distance. The other is the largest gap between one of its cells and its neighbours'
    mean, in units of 5/3 of the column's standard deviation, which finds a wrong cell even in a
    column of small numbers. A row's own copies are its nearest rows, so each takes a share
    1 / ``n_neighbors`` off the part of its score above 1.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: How many rows each is compared with. A larger group of odd rows is a cluster.
        sample_weight: How many rows each stands for. One of weight 0 is scored, but is compared
            with by no other.
        metric: As in ``find_neighbors``.
        random_state: Seeds the search and the sample behind the standard deviations.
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
        indices, distances = nearest_with_mass(cloud, k, seed)
        score = _isolation(indices, as_lengths(cloud, distances), cloud.mass)
        columns, deviations = np.full(cloud.n_points, -1), np.zeros(cloud.n_points)
        if cloud.rule.keeps_columns:
            columns, deviations = _worst_cells(cloud, indices, seed)
            names = X.columns if isinstance(X, Neighbors) else getattr(X, "columns", None)
            if names is not None:
                columns = np.fromiter(names, object)[columns]
    score = np.maximum(score, np.abs(deviations) / _USUAL_CELL)
    share_of_copies = np.clip((multiplicity(cloud) - 1) / k, 0, 1)
    score = (score - share_of_copies * np.maximum(score - 1, 0))[cloud.inverse]
    odd = np.flatnonzero(score > ODD)
    odd = odd[np.argsort(-score[odd], kind="stable")]
    return Outliers(score, columns[cloud.inverse], deviations[cloud.inverse], odd)
