"""Which rows are odd, and which column makes them so."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.lengths import nearest_lengths
from beltrami.neighbors.checks import rows_per_tile
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.kernels import kernel
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads

#: Rows that score more are odd. Under 1% of a Gaussian cloud's do, in two or more columns.
ODD = 3.0
# A cell this many standard deviations from its neighbours' scores 1, so 5 of them make a row odd.
_USUAL_CELL = 5 / ODD
# Cells of the sample that gives each column's spread.
_SPREAD_CELLS = 2_000_000
# Under these metrics the coordinates are not the caller's columns.
_NO_COLUMNS = ("haversine", "wasserstein", "precomputed")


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


def _isolation(indices: Array, lengths: Array) -> Array:
    """Each point's mean distance to its neighbours, over the usual one.

    The usual one is the geometric mean of its neighbours' and the median. The first alone would
    flag ordinary rows beside a tight clump, and the second a whole sparse cluster.
    """
    listed = np.isfinite(lengths)
    counts = np.maximum(listed.sum(axis=1), 1)
    reach = np.where(listed, lengths, 0).sum(axis=1) / counts
    usual = np.median(reach[reach > 0]) if reach.any() else 1.0
    around = np.sum(reach[indices] * listed, axis=1) / counts
    reach, around = reach / usual, np.where(around > 0, around / usual, 1)
    return np.where(listed[:, 0], reach / np.sqrt(around), 2 * ODD)


def _column_weights(cloud: Cloud, seed: int) -> Array:
    """One over each column's standard deviation.

    A column that is mostly one value, such as a border pixel, has next to none. It is given the
    median of the others, so that any other value in it is not an event.
    """
    width = cloud.space.rows.shape[1]
    rows = cloud.coordinates(sample(cloud.n_points, max(500, _SPREAD_CELLS // width), seed))
    if sp.issparse(rows):
        spread = np.sqrt(np.maximum(rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2, 0))
        steady = (rows != 0).mean(axis=0) < 0.25
        floor = np.sqrt(np.mean(rows.data**2)) / 2 if rows.nnz else 1.0
    else:
        rows = rows - rows[0]
        spread = rows.std(axis=0)
        steady = np.equal(*np.quantile(rows[:: 1 + len(rows) // 500], [0.25, 0.75], axis=0))
        floor = np.median(spread[~steady]) if not steady.all() else np.ptp(rows, axis=0).max() / 2
    return np.asarray(1 / np.where(steady, np.maximum(spread, floor or 1.0), spread))


@kernel
def _gaps(rows: Array, at: Array, weights: Array, out: Array) -> None:
    """``weights`` times the difference between row ``at[i, 0]`` and the mean of the others."""
    k = at.shape[1] - 1
    for i in range(len(at)):
        own, gap = rows[at[i, 0]], out[i]
        for column in range(len(gap)):
            gap[column] = k * np.float64(own[column])
        for slot in range(1, k + 1):
            other = rows[at[i, slot]]
            for column in range(len(gap)):
                gap[column] -= other[column]
        for column in range(len(gap)):
            gap[column] *= weights[column] / k


def _worst_cells(cloud: Cloud, indices: Array, seed: int) -> tuple[Array, Array]:
    """Each point's column that differs most from its neighbours' mean, and by how much."""
    space, weights, k = cloud.space, _column_weights(cloud, seed), indices.shape[1]
    columns, deviations = np.empty(cloud.n_points, np.int64), np.empty(cloud.n_points)

    def blame(start: int, stop: int) -> None:
        patches = np.column_stack([np.arange(start, stop), indices[start:stop]])
        if isinstance(space, DenseSpace):
            gaps = np.empty((stop - start, len(weights)))
            _gaps(*space.locate(patches), weights, gaps)
        else:
            mix = sp.kron(sp.eye_array(stop - start), [[1] + [-1 / k] * k], format="csr")
            gaps = mix @ space.take(patches.ravel()) @ sp.diags_array(weights)
        columns[start:stop] = abs(gaps).argmax(axis=1)
        deviations[start:stop] = gaps[np.arange(stop - start), columns[start:stop]]

    run_tiles(blame, cloud.n_points, np.clip(rows_per_tile(len(weights), 2**17), 128, 4096))
    return columns, deviations


def outliers(
    X: Data,
    n_neighbors: int = 15,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Outliers:
    """Score how odd each row is, in the data's own space: a map pulls outliers into its clusters.

    The score is the larger of two. One is the row's mean distance to its neighbours, over the
    usual such distance. The other is the largest gap between one of its cells and its neighbours'
    mean, in units of 5/3 of the column's standard deviation, which finds a wrong cell even in a
    column of small numbers. Equal rows count once, so copies of an odd row do not hide it.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: How many rows each is compared with. A larger group of odd rows is a cluster.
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
        cloud = as_cloud(X, k, metric, seed)
        indices, lengths = nearest_lengths(cloud, k)
        score = _isolation(indices, lengths)
        columns, deviations = np.full(cloud.n_points, -1), np.zeros(cloud.n_points)
        if cloud.metric not in _NO_COLUMNS:
            columns, deviations = _worst_cells(cloud, indices, seed)
            names = X.columns if isinstance(X, Neighbors) else getattr(X, "columns", None)
            if names is not None:
                columns = np.fromiter(names, object)[columns]
    score = np.maximum(score, np.abs(deviations) / _USUAL_CELL)[cloud.inverse]
    odd = np.flatnonzero(score > ODD)
    odd = odd[np.argsort(-score[odd], kind="stable")]
    return Outliers(score, columns[cloud.inverse], deviations[cloud.inverse], odd)
