"""The public neighbour search, in the caller's row order and with copies put back."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed.remote import RemoteSearch
from beltrami.neighbors.metrics import MetricLike, check_metric
from beltrami.neighbors.points import Points
from beltrami.neighbors.storage import SavedPoints
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import using
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads


@dataclass(frozen=True, eq=False, repr=False)
class Neighbors:
    """The result of a neighbour search, which any estimator or diagnostic takes in place of rows.

    A method that needs more neighbours than were found extends the search. The object holds its
    own copy of the distinct rows, unless they are a large memory map or lie on a Dask cluster.

    Attributes:
        indices: (n, k) row numbers, nearest first; of equally near rows, the earliest first. The
            row itself is left out, its copies are not.
        distances: (n, k) distances to those rows.
        recall: The share of true neighbours found, measured on a sample when first read. It is
            1.0 after an exact
            search, and NaN for neighbours found elsewhere.
    """

    _saved: ClassVar[saved.Fields] = {
        "cloud": SavedPoints(),
        "n_neighbors": saved.WHOLE,
        "columns": saved.Maybe(saved.Items("columns")),
    }

    cloud: Points
    n_neighbors: int
    columns: Array | None = None  # The names of a DataFrame's columns.

    @classmethod
    def from_arrays(cls, indices: Data, distances: Data) -> Self:
        """Wrap a search done elsewhere. A row may list itself; an index of −1 means no neighbour.

        Distances that are not listed are taken to be shortest paths along those that are.
        """
        indices, distances = np.asarray(indices), np.asarray(distances, np.float64)
        if indices.ndim != 2 or indices.shape != distances.shape or indices.dtype.kind not in "iu":
            raise ValueError(
                "indices must be whole numbers, and distances must have the same shape (n, k), "
                f"not {indices.dtype} {indices.shape} and {distances.shape}."
            )
        n = len(indices)
        for row, column in np.argwhere((indices < -1) | (indices >= n))[:1]:
            raise ValueError(f"Row {row} lists row {indices[row, column]}, but there are {n} rows.")
        rows, places = np.nonzero((indices >= 0) & (indices != np.arange(n)[:, None]))
        others = indices[rows, places].astype(np.int64)
        once = np.unique(rows * n + others, return_index=True)[1]
        matrix = sp.csr_array((distances[rows, places][once], (rows[once], others[once])), (n, n))
        k = max(1, int(np.median(np.diff(matrix.indptr))))
        with threads():
            return cls(Points.of(matrix, k, "precomputed", 0), k)

    def __len__(self) -> int:
        return self.cloud.n_rows

    def __repr__(self) -> str:
        return (
            f"Neighbors({len(self):,} rows, n_neighbors={self.n_neighbors}, "
            f"metric={self.metric!r}, recall={self.recall:.3f})"
        )

    @property
    def metric(self) -> MetricLike:
        return self.cloud.metric

    @cached_property
    def recall(self) -> float:
        with threads():
            return self.cloud.search.recall(self.cloud.indices)

    @property
    def indices(self) -> Array:
        return self._lists[0]

    @property
    def distances(self) -> Array:
        return self._lists[1]

    def query(
        self, X_new: Data, n_neighbors: int | None = None, *, n_jobs: int | None = None
    ) -> tuple[Array, Array]:
        """The indices and distances of each new row's nearest rows.

        After a search without rows, ``X_new`` holds distances to the rows that were searched.
        """
        k = self.n_neighbors if n_neighbors is None else check_count("n_neighbors", n_neighbors)
        check_columns(self.columns, X_new)
        with threads(n_jobs):
            return self._as_rows(*self.cloud.query(X_new, k), min(k, len(self)))

    def within(self, radius: float, X_new: Data = None, *, n_jobs: int | None = None) -> Sparse:
        """An exact radius search: CSR distances to all rows within ``radius``.

        It has a row for each row of ``X_new``, or else for each row searched, itself left out.
        A copy is a stored zero.
        """
        cloud = self.cloud
        check_columns(self.columns, X_new)
        with threads(n_jobs):
            near = cloud.within(radius, X_new).tocoo()
        rows, points, distances = near.row, near.col, near.data
        if X_new is None:
            own = np.arange(cloud.n_points, dtype=np.int32)
            rows, points = np.append(rows, own), np.append(points, own)
            distances = np.append(distances, np.zeros(len(own)))
        weights = cloud.counts[rows] if X_new is None else 1
        size = float(np.sum(cloud.counts[points] * weights))
        require_memory(24 * size, f"A search to radius {radius:g}", "Use a smaller radius.")
        near = sp.csr_array((distances, (rows, points)), near.shape)[:, cloud.inverse]
        if X_new is not None:
            return near.sorted_indices()
        near = near[cloud.inverse].tocoo()
        apart = near.row != near.col
        return sp.csr_array((near.data[apart], (near.row[apart], near.col[apart])), near.shape)

    @cached_property
    def _by_point(self) -> tuple[Array, Array]:
        """The rows, point by point, and where each point's start."""
        cloud = self.cloud
        rows = np.argsort(cloud.inverse, kind="stable").astype(np.int32)
        return rows, np.cumsum(cloud.counts) - cloud.counts

    def _as_rows(self, points: Array, distances: Array, k: int) -> tuple[Array, Array]:
        """Lists of points as lists of the first ``k`` rows that equal them; −1 where unknown."""
        cloud = self.cloud
        if cloud.n_points == cloud.n_rows:
            rows = cloud.first[points]
        else:
            counts = np.where(np.isinf(distances), k, cloud.counts[points])
            used = np.clip(k - (np.cumsum(counts, axis=1) - counts), 0, counts).ravel()
            copy = np.arange(used.sum()) - np.repeat(np.cumsum(used) - used, used)
            by_point, starts = self._by_point
            rows = by_point.take(np.repeat(starts[points], used) + copy, mode="clip").reshape(-1, k)
            distances = np.repeat(distances, used).reshape(-1, k)
        rows[np.isinf(distances)] = -1
        return rows, distances

    def _with_copies(self, rows: Array, points: Array, distances: Array) -> tuple[Array, Array]:
        """The lists of some ``rows``, from those of their points."""
        # List k + 1 rows, starting with the point's own; each copy drops itself, or else the last.
        k, points = self.n_neighbors, np.column_stack([self.cloud.inverse[rows], points])
        found, distances = self._as_rows(points, np.pad(distances, ((0, 0), (1, 0))), k + 1)
        keep = found != rows[:, None]
        keep[keep.all(axis=1), -1] = False
        return found[keep].reshape(-1, k), distances[keep].reshape(-1, k)

    @cached_property
    def _lists(self) -> tuple[Array, Array]:
        cloud, k = self.cloud, self.n_neighbors
        lists, first, copied = cloud.nearest(k), cloud.first, cloud.counts > 1
        indices, distances = np.empty((len(self), k), np.int32), np.empty((len(self), k))
        n_listed = lists[0].shape[1]

        def fill(start: int, stop: int) -> None:
            own = cloud.inverse[start:stop]
            points, apart = (each.take(own, 0) for each in lists)
            indices[start:stop, :n_listed] = np.where(np.isinf(apart), -1, first.take(points))
            distances[start:stop, :n_listed] = apart
            some = np.flatnonzero(copied[own] | copied.take(points).any(axis=1) | (n_listed < k))
            if len(some):
                rows = start + some
                indices[rows], distances[rows] = self._with_copies(rows, points[some], apart[some])

        run_tiles(fill, len(self), 4096)
        return indices, distances


def column_names(X: Data) -> Array | None:
    """The names of a DataFrame's columns, if they are all text."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def check_columns(expected: Array | None, X_new: Data) -> None:
    """Refuse a DataFrame whose columns are not the ones searched, in the same order."""
    names = column_names(X_new)
    if expected is not None and names is not None and list(names) != list(expected):
        raise ValueError(f"New rows need the columns {list(expected)}, not {list(names)}.")


def find_neighbors(
    X: Data,
    n_neighbors: int = 15,
    *,
    metric: MetricLike = "euclidean",
    method: str = "auto",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    backend: str = "auto",
    device: str | None = None,
) -> Neighbors:
    """Find each row's nearest other rows.

    Args:
        X: Rows, dense or sparse; with ``metric="precomputed"``, a square matrix of distances, in
            which a sparse matrix lists the known ones. A memory map, a Zarr, HDF5 or Dask array
            and a ``pyarrow.parquet.ParquetFile`` are read in blocks.
        n_neighbors: How many to find, or all the other rows if there are fewer.
        metric: ``euclidean``, ``cosine``, ``correlation``, ``manhattan``, ``jaccard``,
            ``haversine``, ``hellinger``, ``fisher_rao``, ``wasserstein``, ``sqeuclidean``,
            ``precomputed``; or, with an exact search only, ``braycurtis``, ``canberra``,
            ``chebyshev``, ``hamming``, ``dice``, ``rogerstanimoto``, ``sokalsneath``, ``yule`` or
            a function of two rows.
        method: ``auto`` takes a KD-tree for few columns, an approximate search for large dense
            or sparse data with structure, and otherwise an exact one. ``exact``, ``tree`` and
            ``approximate`` choose; the last falls back to exact where it cannot reach its recall.
        random_state: Seeds the approximate search.
        n_jobs: The number of threads; all cores by default. It does not change the result.
        backend: ``cpu``, ``dask`` (the current ``dask.distributed`` client's cluster) or ``torch``.
            ``auto`` is ``cpu``, or ``dask`` for a Dask array.
        device: For ``torch``: ``cpu``, ``cuda``, ``cuda:1``…; CUDA where there is one by default.

    Examples:
        >>> nb = find_neighbors([[0.0], [1.0], [3.0]], n_neighbors=1)
        >>> nb.indices.ravel().tolist(), nb.distances.ravel().tolist()
        ([1, 0, 1], [1.0, 1.0, 2.0])
    """
    k = check_count("n_neighbors", n_neighbors)
    with threads(n_jobs), using(backend, device):
        cloud = Points.of(X, k, metric, as_seed(random_state), method)
    found = Neighbors(cloud, min(k, cloud.n_rows - 1), column_names(X))
    if isinstance(cloud.search, RemoteSearch):
        found.recall  # noqa: B018  (measured now, since the cluster may close)
    return found


def as_cloud(X: Data, k: int, metric: MetricLike = "euclidean", seed: int = 0) -> Points:
    """The cloud of a ``Neighbors``, or of a new search of rows for ``k`` neighbours.

    A ``Neighbors`` brings its own metric; naming a different one, other than the default, is an
    error. So are rows that are all equal, which have no shape to study.
    """
    if not isinstance(X, Neighbors):
        cloud = Points.of(X, k, metric, seed)
    elif check_metric(metric) in ("euclidean", X.metric):
        cloud = X.cloud
    else:
        raise ValueError(
            f"These neighbours were found with metric={X.metric!r}, not {metric!r}. "
            "Search again, or leave the metric out."
        )
    if cloud.n_points == 1:
        under = "" if cloud.metric == "euclidean" else f" under metric={cloud.metric!r}"
        raise ValueError(f"All rows are equal{under}, so they have no shape.")
    return cloud
