"""The point cloud that every method works on: the distinct rows, and their neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed.cluster import Blocks, Cluster
from beltrami.neighbors.distributed.remote import RemoteSearch, query_on
from beltrami.neighbors.distributed.spread import as_spreadable, take_in_anywhere
from beltrami.neighbors.input.annotated import AnnotatedFeatures
from beltrami.neighbors.input.checks import as_masses, as_matrix, check_finite, rows_per_tile
from beltrami.neighbors.input.sources import opened
from beltrami.neighbors.metrics import Metric, MetricLike, check_metric
from beltrami.neighbors.search.device import device_runner, on_device
from beltrami.neighbors.search.exact import ExactSearch, Tiles
from beltrami.neighbors.search.nearest import TIE
from beltrami.neighbors.search.planner import METHODS, choose_search
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.given import MatrixSpace
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.neighbors.spaces.space import BLOCK, Space
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import on_dask
from beltrami.runtime.errors import check_choice, check_number
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles, sum_tiles

# Fewer new rows than this are not worth sending the search to a device or a cluster for.
_FEW_ROWS = 256


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """The distinct rows of the input, each with a mass. Neighbours are stored near each other.

    This is all that the layers above know of the data. They ask what can be had from it
    (``has_coordinates``, ``has_distances``, ``knows_all_pairs``) and what the metric is like
    (``rule``), never how it is stored or searched.

    ``inverse[row]`` is the point that a row of the caller's equals, so ``values[inverse]`` spreads
    a result over the rows and ``values[first]`` gathers one. Distances are float64 in the metric's
    units. Unless all pairs are known, a neighbour can be unknown: its distance is then infinite and
    its index means nothing.
    """

    search: ExactSearch
    inverse: Array
    indices: Array
    distances: Array
    #: The caller's ``sample_weight``. None stands for a mass of one in every row.
    row_mass: Array | None = None
    #: How the rows were taken from an AnnData, if they were.
    annotated: AnnotatedFeatures | None = None

    @classmethod
    def of(cls, X: Data, k: int, metric: MetricLike, seed: int, method: str = "auto") -> Self:
        """Check ``X``, set copies aside and find ``k`` neighbours."""
        check_choice("method", method, METHODS)
        metric = check_metric(metric)
        X, annotated = AnnotatedFeatures.take(X, metric)
        space, earliest = take_in_anywhere(X, metric)
        return replace(cls._searched(space, earliest, k, method, seed), annotated=annotated)

    @classmethod
    def _searched(cls, space: Space, earliest: Array, k: int, method: str, seed: int) -> Self:
        k = min(k, len(space) - 1)
        _require_lists(len(space), k)
        search: ExactSearch
        runner = device_runner(space)
        if isinstance(space, DenseSpace) and isinstance(space.rows, Blocks):
            search = RemoteSearch.of(space, k, method, seed)
        else:
            search = choose_search(space, k, method, seed, runner)
        point_of = np.empty(int(space.origin.max()) + 1, np.int32)
        point_of[search.space.origin] = np.arange(len(space))
        return cls(search, point_of[earliest], *on_device(search, runner).all_nearest(k))

    def subset(self, points: Array, k: int, seed: int = 0) -> Self:
        """A new search among these different points alone.

        They are its rows, in this order, and keep their mass.
        """
        space = self.space.select(points)
        found = self._searched(space, space.origin, k, "auto", seed)
        found = replace(found, annotated=self.annotated)
        return found if self.has_unit_mass else replace(found, row_mass=self.mass[points])

    def merged(self, leaders: Array, group: Array, k: int, seed: int = 0) -> Self:
        """The ``leaders`` alone, searched anew, with point p a copy of ``leaders[group[p]]``."""
        fewer = self.subset(leaders, k, seed)
        return replace(fewer, inverse=fewer.inverse[group[self.inverse]], row_mass=self.row_mass)

    def weighted(self, sample_weight: Data) -> Self:
        """The same points with this mass in each row: a weight of 3 acts like three copies."""
        if sample_weight is None:
            return self
        return replace(self, row_mass=as_masses(sample_weight, self.n_rows))

    @property
    def space(self) -> Space:
        return self.search.space

    @property
    def metric(self) -> MetricLike:
        return self.space.metric

    @property
    def rule(self) -> Metric:
        """The metric's properties."""
        return self.space.rule

    @property
    def has_coordinates(self) -> bool:
        """Whether there are rows of numbers, and not just distances or weights."""
        return not isinstance(self.space, MatrixSpace)

    @property
    def has_distances(self) -> bool:
        """False where the caller gave only the weights of a graph."""
        return True

    @property
    def knows_all_pairs(self) -> bool:
        """Whether any distance can be measured at once. If not, it costs a search for a path."""
        return not isinstance(self.space, ListedSpace)

    @property
    def n_columns(self) -> int:
        """The columns of the input, which new rows must have too."""
        return self.space.n_columns

    @property
    def width(self) -> int:
        """The columns of ``coordinates``."""
        return int(self.space.rows.shape[1])

    @property
    def tile(self) -> int:
        """How many queries to work on at a time."""
        return self.space.tile

    @property
    def n_points(self) -> int:
        return len(self.space)

    @property
    def n_rows(self) -> int:
        return len(self.inverse)

    @cached_property
    def first(self) -> Array:
        """The earliest row of each point; a row with mass comes before any without."""
        first = np.empty(self.n_points, np.int32)
        first[self.inverse[::-1]] = np.arange(self.n_rows)[::-1]
        if self.row_mass is not None:
            with_mass = np.flatnonzero(self.row_mass)[::-1]
            first[self.inverse[with_mass]] = with_mass
        return first

    @cached_property
    def counts(self) -> Array:
        """How many rows equal each point."""
        return np.bincount(self.inverse)

    @cached_property
    def mass(self) -> Array:
        """Each point's mass: that of the rows that equal it. Densities and averages count this."""
        return np.bincount(self.inverse, self.row_mass).astype(np.float64)

    @cached_property
    def has_unit_mass(self) -> bool:
        """Whether every point has a mass of one, as without copies and weights."""
        return bool((self.mass == 1).all())

    @cached_property
    def spacing(self) -> float:
        """The typical distance between neighbours: a unit that follows the data's. Never zero."""
        near = self.distances[:, :5]
        near = near[(near > 0) & np.isfinite(near)]
        return float(np.median(near)) if len(near) else 1.0

    @cached_property
    def _longer(self) -> dict[int, tuple[Array, Array]]:
        return {}

    def nearest(self, k: int) -> tuple[Array, Array]:
        """Each point's ``k`` nearest others (all, if there are fewer), and their distances.

        The arrays are C-ordered and may be shared: do not write to them.
        """
        k = min(k, self.n_points - 1)
        if k <= self.indices.shape[1]:
            contiguous = np.ascontiguousarray
            return contiguous(self.indices[:, :k]), contiguous(self.distances[:, :k])
        found = self._longer.get(k)
        if found is None:
            _require_lists(self.n_points, k)
            self._longer.clear()
            found = self._longer[k] = on_device(self.search.fit_for(k)).all_nearest(k)
        return found

    def edges(self, k: int) -> Sparse:
        """CSR distances from each point to its ``k`` nearest, nearest first. Zeros are edges."""
        indices, distances = self.nearest(k)
        known = np.isfinite(distances)
        indptr = np.concatenate([[0], np.cumsum(known.sum(axis=1))])
        indptr = indptr.astype(np.int32 if indptr[-1] < 2**31 else np.int64)
        return sp.csr_array((distances[known], indices[known], indptr), (self.n_points,) * 2)

    def listed_distances(self) -> Sparse:
        """CSR distances between the pairs that are known, where not all are."""
        assert isinstance(self.space, ListedSpace)
        return self.space.within(np.inf)

    def within(self, radius: float, X_new: Data = None) -> Sparse:
        """CSR distances to the points within ``radius``, of each other point or each new row."""
        limit = self.rule.raw(check_number("radius", radius)) * (1 + TIE)
        if X_new is None and isinstance(self.space, ListedSpace):
            return self.space.within(limit)
        n, queries = self.queries(X_new)

        def search(start: int, stop: int) -> Sparse:
            i, points, raw = self.search.within(queries(start, stop), limit)
            keep = (points != start + i) | (X_new is not None)
            cells = i[keep].astype(np.int32), points[keep].astype(np.int32)
            distances = self.rule.finish(raw[keep])
            return sp.csr_array((distances, cells), (stop - start, self.n_points))

        tile = self.space.tile
        if n > 4 * tile:
            each = np.mean([search(i, i + 1).nnz for i in sample(n, 32, 0)])
            require_memory(24 * each * n, f"A search to radius {radius:g}", "Use a smaller radius.")
        return sp.vstack(run_tiles(search, n, tile, "Finding neighbours"), format="csr")

    def new_rows(self, X_new: Data) -> Data:
        """New rows with the columns of the points. Only new cells for an AnnData's change."""
        return X_new if self.annotated is None else self.annotated.of_new(X_new)

    def query(self, X_new: Data, k: int) -> tuple[Array, Array]:
        """Each new row's ``k`` nearest points (all, if there are fewer), and their distances."""
        k, X_new = min(k, self.n_points), self.new_rows(X_new)
        remote = isinstance(self.search, RemoteSearch)
        cluster = (
            Cluster.current() if on_dask(X_new) and isinstance(self.space, DenseSpace) else None
        )
        matrix = self._checked_width(
            as_spreadable(X_new) if remote or cluster else as_matrix(X_new)
        )
        n, dense = matrix.shape[0], not sp.issparse(matrix)
        _require_lists(n, k)
        search = self.search.fit_for(k - 1)  # A point's own list has room for the point itself.
        if isinstance(search, RemoteSearch):
            return search.query_spread(matrix if dense else matrix.toarray(), k)
        if cluster and dense and n >= _FEW_ROWS:
            return query_on(cluster, search, matrix, k)
        search = on_device(search, new_rows=True) if n >= _FEW_ROWS else search
        indices, distances = search.query(*self._tiles(opened(matrix)), k)
        for row in np.flatnonzero(np.isinf(distances[:, 0]))[:1]:
            raise ValueError(f"Row {row} lists no distance to any fitted row. Give at least one.")
        return indices, distances

    def between(self, sources: Array, targets: Array | None = None) -> Array:
        """The distance from each of the points ``sources`` to each of ``targets``, or to all."""
        return self._measure(len(sources), lambda a, b: self.space.take(sources[a:b]), targets)

    def distances_to(self, X_new: Data, targets: Array | None = None) -> Array:
        """The distance from each new row to each of the points ``targets``, or to all."""
        return self._measure(*self.queries(X_new), targets)

    def pair_distances(self, sources: Array, targets: Array) -> Array:
        """The distance from point ``sources[i]`` to ``targets[i]``: one point, or a row of them."""
        candidates = targets.reshape(len(sources), -1)
        out = np.empty(candidates.shape)

        def measure(start: int, stop: int) -> None:
            raw = self.space.between_pairs(sources[start:stop], candidates[start:stop])
            out[start:stop] = self.rule.finish(raw)

        run_tiles(measure, len(sources), self.space.tile)
        return out.reshape(targets.shape)

    def coordinates(self, points: Array | None = None) -> Data:
        """Points as float64 rows (CSR if wide and sparse), changed as the metric compares them.

        Under ``euclidean`` these are the caller's rows; under ``cosine``, their directions.
        """
        self._require_coordinates()
        return self.space.take(np.arange(self.n_points) if points is None else points)

    def weighted_sum(self, weights: Array) -> Array:
        """weights @ ``coordinates()``, without holding the coordinates whole."""
        return sum_tiles(
            lambda a, b: weights[a:b] @ self.coordinates(np.arange(a, b)), self.n_points, self.tile
        )

    def project(self, centre: Array, axes: Array) -> Array:
        """(``coordinates()`` − centre) @ axes, without holding the coordinates whole."""
        self._require_coordinates()
        return self.search.projected(centre, axes)

    def new_coordinates(self, X_new: Data) -> Data:
        """New rows in the form of ``coordinates``."""
        n, queries = self.queries(X_new)
        return queries(0, n)

    def as_queries(self, points: Array) -> Data:
        """These points in the form that ``measure`` takes: coordinates, or rows of distances."""
        return self.space.take(points)

    def measure(self, queries: Data, points: Array) -> Array:
        """The distance from every query to each of ``points``, on this thread."""
        return self.rule.finish(self.space.measure(queries, points))

    def searcher(self, k: int) -> Callable[[Data], tuple[Array, Array]]:
        """A function from a tile of queries to their ``k`` nearest points, and the distances."""
        search = self.search.fit_for(min(k, self.n_points - 1))

        def nearest(queries: Data) -> tuple[Array, Array]:
            found = search.nearest(queries, np.full(queries.shape[0], -1), k)
            return search.finished(found.points, found.raw)

        return nearest

    def queries(self, X_new: Data) -> tuple[int, Tiles]:
        """The number of queries and a source of tiles of them: the new rows, or else the points."""
        if X_new is None:
            return self.n_points, lambda start, stop: self.space.take(np.arange(start, stop))
        return self._tiles(self._checked_width(as_matrix(self.new_rows(X_new))))

    def _require_coordinates(self) -> None:
        if not self.has_coordinates:
            raise ValueError("This needs the rows themselves, not only distances between them.")

    def _checked_width(self, matrix: Data) -> Data:
        if matrix.shape[1] != self.space.n_columns:
            what = "columns" if self.has_coordinates else "distances, one to each fitted row"
            raise ValueError(f"New rows need {self.space.n_columns} {what}, not {matrix.shape[1]}.")
        return matrix

    def _tiles(self, matrix: Data) -> tuple[int, Tiles]:
        check_finite(matrix)
        return matrix.shape[0], lambda start, stop: self.space.prepare(matrix[start:stop], start)

    def _measure(self, n: int, queries: Tiles, targets: Array | None) -> Array:
        points = np.arange(self.n_points) if targets is None else np.asarray(targets)
        what = f"A {n:,} × {len(points):,} matrix of distances"
        require_memory(8 * n * len(points), what, "Use landmarks or fewer rows.")
        out = np.empty((n, len(points)))
        step = max(BLOCK // 4, min(rows_per_tile(self.space.n_columns), rows_per_tile(n, 2**18)))

        def measure(start: int, stop: int) -> None:
            block = queries(start, stop)

            def fill(low: int, high: int) -> None:
                out[start:stop, low:high] = self.measure(block, points[low:high])

            run_tiles(fill, len(points), step)

        run_tiles(measure, n, self.space.tile)
        return out


def _require_lists(n: int, k: int) -> None:
    require_memory(12 * n * k, f"Listing {k:,} neighbours of {n:,} rows", "Use fewer neighbours.")
