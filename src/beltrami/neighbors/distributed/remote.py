"""The search on a Dask cluster. The wide rows and the cell table stay on the workers.

Each block of rows is sketched where it is, and every worker gets the whole table. The points are
then shortlisted a part at a time, and only the rows that a part's lists name travel to the worker
that ranks them. The client holds a few numbers for each row, and the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from beltrami.neighbors.distributed import tasks
from beltrami.neighbors.distributed.cluster import Blocks, Cluster, Future, block_height
from beltrami.neighbors.distributed.spread import on_blocks, on_points, shell
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.input.sources import joined
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import CellSearch, codes_of, sketches_of
from beltrami.neighbors.search.planner import is_worthwhile, sketches_to_try
from beltrami.neighbors.search.probes import Effort, Truth, witnesses
from beltrami.neighbors.search.quantizer import founders
from beltrami.neighbors.search.scan import Nearest
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array, Data

# New rows come in no order, so each names rows that no other does: their parts are this much
# smaller than a block, and at least this many rows.
_SCATTERED, _FEWEST_NEW = 16, 1024


@dataclass(frozen=True, eq=False, repr=False)
class RemoteSearch(ExactSearch):
    """Exact without an ``effort``; else ``sketch`` and ``table`` are those of a ``CellSearch``."""

    space: DenseSpace
    seed: int
    sketch: Future = None
    table: Future = None
    effort: Effort | None = None

    @classmethod
    def of(cls, space: DenseSpace, k: int, method: str, seed: int) -> Self:
        if method == "tree":
            raise ValueError("method='tree' runs on one machine. Use method='auto' with Dask.")
        space = space.select(np.argsort(space.where))  # The blocks' results then come in order.
        exact, cluster, truth = cls(space, seed), space.rows.cluster, None
        for sketch in sketches_to_try(space, k, method, seed):
            sent = cluster.put(sketch)
            _, some = on_blocks(space.select(founders(len(space), seed)), sketches_of, sent)
            partition = cluster.submit(partial(tasks.cut_into_cells, len(space), seed), *some)
            _, codes = on_blocks(space, codes_of, sent, partition)
            both = cluster.submit(tasks.tabulate, partition, *codes)
            table, order = (cluster.submit(partial(tasks.item, i), both) for i in (0, 1))
            del some, codes, both  # The workers may then let them go.
            truth = truth or exact._truth(k)  # This fills the time that k-means leaves idle.
            order = order.result()
            effort = cluster.submit(partial(tasks.tune, truth.renumbered(order)), table).result()
            if effort:
                if not is_worthwhile(space, sketch, effort, method):
                    break
                return cls(space.select(order), seed, sent, table, effort)
        return exact

    @property
    def cluster(self) -> Cluster:
        rows: Blocks = self.space.rows
        return rows.cluster

    @property
    def recall(self) -> float:
        return self.effort.recall if self.effort else 1.0

    def for_storage(self) -> ExactSearch:
        """The same search on this machine. A file must hold the rows, so they come in blocks."""
        rows = self.space.rows
        if rows.file is None:
            parts = (rows.on_block(index, np.asarray).result() for index in range(len(rows)))
            space = replace(self.space, rows=joined(parts, rows.shape, rows.dtype))
        else:
            space = replace(self.space, rows=rows.file.open())
        if self.effort is None:
            return ExactSearch(space)
        return CellSearch(space, self.sketch.result(), self.table.result(), self.effort, self.seed)

    def __reduce__(self) -> Any:
        local = self.for_storage()
        return type(local), tuple(vars(local).values())

    @cached_property
    def _efforts(self) -> dict[int, Effort | None]:
        return {}

    def fit_for(self, k: int) -> Self:
        if self.effort is None or k <= self.effort.k:
            return self
        if k not in self._efforts:
            tuned = self.cluster.submit(partial(tasks.tune, self._truth(k)), self.table)
            self._efforts[k] = tuned.result()
        return replace(self, effort=self._efforts[k])

    def projected(self, centre: Array, axes: Array) -> Array:
        out = np.empty((len(self.space), axes.shape[1]))
        found = on_blocks(self.space, tasks.project, self.cluster.put((centre, axes)))
        for points, part in zip(*found, strict=True):
            out[points] = part.result()
        return out

    def all_nearest(self, k: int) -> tuple[Array, Array]:
        def find(points: range) -> tuple[Array, Array]:
            own = np.array(points, np.int32)
            if self.effort is None:
                return self._exactly(own, k, on_points(self.space, own, tasks.read))
            job = partial(tasks.shortlist_points, self.effort, points)
            return self._ranked(own, k, self.cluster.submit(job, self.table))

        height = min(self.space.rows.height, rows_per_tile(k, 2**21))
        return self._in_parts(find, len(self.space), k, height)

    def query_spread(self, matrix: Data, k: int) -> tuple[Array, Array]:
        """The ``k`` nearest points to each row of a matrix that ``as_spreadable`` gave."""
        height = block_height(matrix)
        height = min(height, max(self.space.rows.height // _SCATTERED, _FEWEST_NEW))
        new = Blocks.of(self.cluster, matrix, height)

        def find(rows: range) -> tuple[Array, Array]:
            own, job = np.full(len(rows), -1, np.int32), partial(tasks.prepare, shell(self.space))
            queries = new.on_block(rows.start // height, partial(job, rows.start))
            if self.effort is None:
                return self._exactly(own, k, queries)
            job = partial(tasks.shortlist_rows, self.effort)
            lists = self.cluster.submit(job, self.sketch, self.table, queries)
            return self._ranked(own, k, lists, queries)

        return self._in_parts(find, new.shape[0], k, height)

    def _in_parts(
        self, find: Callable[[range], tuple[Array, Array]], n: int, k: int, height: int
    ) -> tuple[Array, Array]:
        indices, distances = np.empty((n, k), np.int32), np.empty((n, k))

        def steps(part: int) -> None:
            rows = slice(part * height, (part + 1) * height)
            indices[rows], distances[rows] = self.finished(*find(range(n)[rows]))

        self.cluster.drive(steps, -(-n // height) if k else 0, "Finding neighbours", self.table)
        return indices, distances

    def _truth(self, k: int) -> Truth:
        points = witnesses(len(self.space), self.seed)
        return Truth(points, self._exactly(points, k, on_points(self.space, points, tasks.read))[0])

    def _exactly(self, own: Array, k: int, queries: Future) -> tuple[Array, Array]:
        nearest = Nearest(own, k, self.space.origin)
        points, parts = on_blocks(self.space, partial(tasks.search_exactly, k + 1), queries)
        while parts:  # Each result is let go once it is merged.
            found, raw = parts.pop().result()
            nearest.offer(points.pop()[found], raw)
        return nearest.points, nearest.raw

    def _ranked(self, own: Array, k: int, lists: Future, *queries: Future) -> tuple[Array, Array]:
        needed = self.cluster.submit(partial(tasks.needed, own, len(self.space)), lists)
        points, job = needed.result(), partial(tasks.rank, own, k)
        found, raw = on_points(self.space, points, job, needed, lists, *queries).result()
        return found, raw


def query_on(cluster: Cluster, search: ExactSearch, matrix: Data, k: int) -> tuple[Array, Array]:
    """The ``k`` nearest points to each new row, after a search that ran on one machine."""
    new, sent = Blocks.of(cluster, matrix, block_height(matrix)), cluster.put(search)
    indices, distances = np.empty((new.shape[0], k), np.int32), np.empty((new.shape[0], k))

    def steps(index: int) -> None:
        rows = slice(index * new.height, (index + 1) * new.height)
        found = new.on_block(index, partial(tasks.query, k, rows.start), sent)
        indices[rows], distances[rows] = found.result()

    cluster.drive(steps, len(new), "Finding neighbours", sent)
    return indices, distances
