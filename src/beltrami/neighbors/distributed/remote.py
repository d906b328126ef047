"""The search on a Dask cluster. The wide rows and the inverted lists stay on the workers.

Each block of rows is sketched where it is, and every worker gets all the lists. The points are
then shortlisted a part at a time, and only the rows on a part's shortlists travel to the worker
that ranks them. The client holds a few numbers for each row, and the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from beltrami.neighbors.distributed import tasks
from beltrami.neighbors.distributed.cluster import Blocks, Cluster, Future, block_height
from beltrami.neighbors.distributed.spread import on_blocks, on_points, shell
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.input.sources import joined
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import IndexedSearch, InvertedFile
from beltrami.neighbors.search.inverted_lists import TILE, Probes
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.planner import build_index
from beltrami.neighbors.search.probes import shortlists_of
from beltrami.neighbors.search.retries import Ranked, with_retries
from beltrami.neighbors.search.runner import Runner
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array, Data

# New rows come in no order, so each names rows that no other does. A part of them is this many
# times smaller than a block, so that the rows that it names take about as much memory.
_SCATTERED = 16


@dataclass(frozen=True)
class _ClusterRunner(Runner):
    """Runs each step as a task, and leaves its result on the workers."""

    cluster: Cluster

    def put(self, value: Any) -> Future:
        return self.cluster.put(value)

    def fetch(self, held: Future) -> Any:
        return held.result()

    def submit(self, job: Callable[..., Any], *held: Future) -> Future:
        return self.cluster.submit(job, *held)

    def on_blocks(self, space: DenseSpace, job: Callable[..., Any], *held: Future) -> list[Future]:
        return on_blocks(space, job, *held)[1]

    def nearest_among(self, space: DenseSpace, points: Array, k: int, candidates: Array) -> Array:
        """Searching every block where it is costs less than gathering the candidates' rows."""
        return self.true_neighbors(space, points, k)

    def true_neighbors(self, space: DenseSpace, points: Array, k: int) -> Array:
        return _exactly(space, points, k, on_points(space, points, tasks.read))[0]


def _exactly(space: DenseSpace, own: Array, k: int, queries: Future) -> tasks.Found:
    """Search each block where it is, and merge. One more is asked for, as it may be ``own``."""
    nearest = Nearest(own, k, space.origin)
    points, parts = on_blocks(space, partial(tasks.search_exactly, k + 1), queries)
    while parts:  # Each result is let go once it is merged.
        found, raw = parts.pop().result()
        nearest.offer(points.pop()[found], raw)
    return nearest.points, nearest.raw


@dataclass(frozen=True, eq=False, repr=False)
class RemoteSearch(IndexedSearch):
    """A search of ``Blocks`` of rows. Its sketch and lists, if it has them, are futures."""

    @classmethod
    def of(cls, space: DenseSpace, k: int, method: str, seed: int) -> IndexedSearch:
        if method == "tree":
            raise ValueError("method='tree' runs on one machine. Use method='auto' with Dask.")
        space = space.select(np.argsort(space.where))  # The blocks' results then come in order.
        return build_index(cls, space, k, method, seed) or cls(space, seed, None, None, None)

    @staticmethod
    def runner(space: Space) -> Runner:
        return _ClusterRunner(space.rows.cluster)

    def exact(self) -> ExactSearch:
        return replace(self, probes=None)

    @property
    def cluster(self) -> Cluster:
        rows: Blocks = self.space.rows
        return rows.cluster

    def for_storage(self) -> ExactSearch:
        """The same search on this machine. A file must hold the rows, so they come in blocks."""
        rows = self.space.rows
        if rows.file is None:
            parts = (rows.on_block(index, np.asarray).result() for index in range(len(rows)))
            space = replace(self.space, rows=joined(parts, rows.shape, rows.dtype))
        else:
            space = replace(self.space, rows=rows.file.open())
        if self.probes is None:
            return ExactSearch(space)
        return InvertedFile(
            space, self.seed, self.sketch.result(), self.lists.result(), self.probes
        )

    def __reduce__(self) -> Any:
        local = self.for_storage()
        return type(local), tuple(vars(local).values())

    def projected(self, centre: Array, axes: Array) -> Array:
        out = np.empty((len(self.space), axes.shape[1]))
        found = on_blocks(self.space, tasks.project, self.cluster.put((centre, axes)))
        for points, part in zip(*found, strict=True):
            out[points] = part.result()
        return out

    def all_nearest(self, k: int) -> tasks.Found:
        def find(points: range) -> tasks.Found:
            own = np.array(points, np.int32)

            def again(some: Array, probes: Probes, k: int) -> Ranked:
                job = partial(shortlists_of, own[some], probes, tile=TILE)
                return self._ranked(own[some], k, self.cluster.submit(job, self.lists))

            def exactly(some: Array) -> tasks.Found:
                queries = on_points(self.space, own[some], tasks.read)
                return _exactly(self.space, own[some], k, queries)

            return self._search(own, k, again, exactly)

        height = min(self.space.rows.height, rows_per_tile(k, 2**21))
        return self._in_parts(find, len(self.space), k, height)

    def query_spread(self, matrix: Data, k: int) -> tasks.Found:
        """The ``k`` nearest points to each row of a matrix that ``as_spreadable`` gave."""
        height = block_height(matrix)
        height = min(height, max(self.space.rows.height // _SCATTERED, TILE))
        new = Blocks.of(self.cluster, matrix, height)

        def find(rows: range) -> tasks.Found:
            own, job = np.full(len(rows), -1, np.int32), partial(tasks.prepare, shell(self.space))
            queries = new.on_block(rows.start // height, partial(job, rows.start))

            def rows_at(some: Array) -> Future:
                whole = len(some) == len(own)
                return queries if whole else self.cluster.submit(itemgetter(some), queries)

            def again(some: Array, probes: Probes, k: int) -> Ranked:
                job, rows = partial(tasks.shortlist_rows, probes), rows_at(some)
                shortlists = self.cluster.submit(job, self.sketch, self.lists, rows)
                return self._ranked(own[some], k, shortlists, rows)

            def exactly(some: Array) -> tasks.Found:
                return _exactly(self.space, own[some], k, rows_at(some))

            return self._search(own, k, again, exactly)

        return self._in_parts(find, new.shape[0], k, height)

    def _search(
        self,
        own: Array,
        k: int,
        attempt: Callable[[Array, Probes, int], Ranked],
        exactly: Callable[[Array], tasks.Found],
    ) -> tasks.Found:
        """One part of the queries. Each function takes the places of some of them in it."""
        if self.probes is None:
            return exactly(np.arange(len(own)))
        return with_retries(own, k, self.probes, len(self.space), attempt, exactly)

    def _in_parts(
        self, find: Callable[[range], tasks.Found], n: int, k: int, height: int
    ) -> tasks.Found:
        indices, distances = np.empty((n, k), np.int32), np.empty((n, k))

        def steps(part: int) -> None:
            rows = slice(part * height, (part + 1) * height)
            indices[rows], distances[rows] = self.finished(*find(range(n)[rows]))

        self.cluster.drive(steps, -(-n // height) if k else 0, "Finding neighbours", self.lists)
        return indices, distances

    def _ranked(self, own: Array, k: int, shortlists: Future, *queries: Future) -> Ranked:
        needed = self.cluster.submit(partial(tasks.needed, own, len(self.space)), shortlists)
        points, job = needed.result(), partial(tasks.rank, own, k)
        results = on_points(self.space, points, job, needed, shortlists, *queries).result()
        found, raw, late = map(np.array, results)  # What Dask delivers may be read-only.
        return found, raw, late


def query_on(cluster: Cluster, search: ExactSearch, matrix: Data, k: int) -> tasks.Found:
    """The ``k`` nearest points to each new row, after a search that ran on one machine."""
    new, sent = Blocks.of(cluster, matrix, block_height(matrix)), cluster.put(search)
    indices, distances = np.empty((new.shape[0], k), np.int32), np.empty((new.shape[0], k))

    def steps(index: int) -> None:
        rows = slice(index * new.height, (index + 1) * new.height)
        found = new.on_block(index, partial(tasks.query, k, rows.start), sent)
        indices[rows], distances[rows] = found.result()

    cluster.drive(steps, len(new), "Finding neighbours", sent)
    return indices, distances
