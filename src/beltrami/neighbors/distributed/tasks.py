"""What the workers of a cluster do. Each is a step of the embedded search on part of the rows.

A ``shell`` is a space without its rows, which the worker has.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from beltrami.neighbors.input.checks import check_finite, check_measurable
from beltrami.neighbors.input.copies import hash_rows
from beltrami.neighbors.search.codes import CellTable, Coded
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.probes import Effort, Truth
from beltrami.neighbors.search.quantizer import Partition
from beltrami.neighbors.search.scan import Nearest
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

#: Each query's nearest points and their raw distances.
Lists = tuple[Array, Array]

# Queries at a time, as in the embedded search.
_TILE = 1024


def in_block(job: Callable[..., Any], shell: DenseSpace, block: Array, *arguments: Any) -> Any:
    return job(replace(shell, rows=block), *arguments)


def in_rows(
    job: Callable[..., Any], shell: DenseSpace, rows: Array, places: Array, *arguments: Any
) -> Any:
    return job(replace(shell, rows=rows, where=places), *arguments)


def inspect(shell: DenseSpace, offset: int, block: Array) -> Array:
    """Check a block that starts at the row ``offset``, and hash its rows."""
    check_finite(block, offset)
    check_measurable(block)
    space = replace(shell, rows=block)
    return hash_rows(lambda at: space.stored(at, offset), block.shape)


def differ(space: DenseSpace) -> Array:
    """Whether each point of the first half differs from its match in the second."""
    a, b = np.split(space.read(np.arange(len(space))), 2)
    return np.asarray((a != b).any(axis=1))


def read(space: DenseSpace) -> Array:
    return space.read(np.arange(len(space)))


def prepare(shell: DenseSpace, offset: int, block: Array) -> Array:
    check_finite(block, offset)
    return shell.prepare(block, offset)


def project(space: DenseSpace, basis: tuple[Array, Array]) -> Array:
    return ExactSearch(space).projected(*basis)


def search_exactly(k: int, space: DenseSpace, queries: Array) -> Lists:
    def search(start: int, stop: int) -> Nearest:
        rows = queries[start:stop].astype(np.float64)
        return ExactSearch(space).nearest(rows, np.full(len(rows), -1), k)

    return _joined(run_tiles(search, len(queries), space.tile))


def cut_into_cells(n: int, seed: int, *sketches: Array) -> Partition:
    return Partition.of(np.concatenate(sketches), n, seed)


def tabulate(partition: Partition, *blocks: list[Coded]) -> tuple[CellTable, Array]:
    return CellTable.of(partition, [part for block in blocks for part in block])


def item(index: int, pair: tuple[Any, ...]) -> Any:
    return pair[index]


def tune(truth: Truth, table: CellTable) -> Effort | None:
    return Effort.of(table, truth)


def shortlist_points(effort: Effort, points: range, table: CellTable) -> Array:
    def shortlist(start: int, stop: int) -> Array:
        queries = table.as_queries(table.sketches(np.array(points[start:stop])))
        return table.shortlists(queries, effort.reach, effort.listed)

    return np.concatenate(run_tiles(shortlist, len(points), _TILE))


def shortlist_rows(effort: Effort, sketch: Sketch, table: CellTable, queries: Array) -> Array:
    def shortlist(start: int, stop: int) -> Array:
        return table.candidates(sketch.of_queries(queries[start:stop]), effort.reach, effort.listed)

    return np.concatenate(run_tiles(shortlist, len(queries), _TILE))


def needed(own: Array, n: int, lists: Array) -> Array:
    """The points whose rows ``rank`` reads, in order."""
    used = np.zeros(n + 1, bool)
    used[lists], used[own] = True, True
    return np.flatnonzero(used[:-1]).astype(np.int32)


def rank(
    own: Array, k: int, space: DenseSpace, points: Array, lists: Array, queries: Array | None = None
) -> Lists:
    """Rank shortlists by exact distance. ``space`` holds the ``needed`` points alone."""
    local = np.full(int(points[-1]) + 2, -1, np.int32)
    local[points] = np.arange(len(points))

    def measure(start: int, stop: int) -> Nearest:
        mine, listed = local[own[start:stop]], local[lists[start:stop]]
        rows = space.read(mine) if queries is None else queries[start:stop]
        return Nearest(mine, k, space.origin).offer(listed, space.pairs(rows, listed))

    found, raw = _joined(run_tiles(measure, len(lists), _TILE))
    return points[found], raw


def query(k: int, offset: int, block: Array, search: ExactSearch) -> Lists:
    """New rows against a search that every worker holds whole."""
    check_finite(block, offset)
    return search.query(len(block), lambda a, b: search.space.prepare(block[a:b], offset + a), k)


def _joined(parts: list[Nearest]) -> Lists:
    return np.concatenate([p.points for p in parts]), np.concatenate([p.raw for p in parts])
