"""What the workers of a cluster do. Each is a step of the search on part of the rows.

A ``shell`` is a space without its rows, which the worker has.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from beltrami.neighbors.input.checks import check_finite, check_measurable
from beltrami.neighbors.input.copies import hash_rows
from beltrami.neighbors.search.exact import ExactSearch, joined_tiles
from beltrami.neighbors.search.inverted_file import ranked
from beltrami.neighbors.search.inverted_lists import TILE, InvertedLists, Probes
from beltrami.neighbors.search.retries import Ranked
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

#: Each query's nearest points and their raw distances.
Found = tuple[Array, Array]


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


def search_exactly(k: int, space: DenseSpace, queries: Array) -> Found:
    def search(start: int, stop: int) -> Found:
        rows = queries[start:stop].astype(np.float64)
        found = ExactSearch(space).nearest(rows, np.full(len(rows), -1), k)
        return found.points, found.raw

    points, raw = joined_tiles(search, len(queries), space.tile)
    return points, raw


def shortlist_rows(probes: Probes, sketch: Sketch, lists: InvertedLists, queries: Array) -> Array:
    def shortlist(start: int, stop: int) -> Array:
        sketches = sketch.of_queries(queries[start:stop])
        return lists.for_new_rows(sketches, probes)

    return np.concatenate(run_tiles(shortlist, len(queries), TILE))


def needed(own: Array, n: int, shortlists: Array) -> Array:
    """The points whose rows ``rank`` reads, in order."""
    used = np.zeros(n + 1, bool)  # The last place takes each −1.
    used[shortlists], used[own] = True, True
    return np.flatnonzero(used[:-1]).astype(np.int32)


def rank(
    own: Array,
    k: int,
    space: DenseSpace,
    points: Array,
    shortlists: Array,
    queries: Array | None = None,
) -> Ranked:
    """Rank shortlists by exact distance. ``space`` holds the ``needed`` points alone."""
    local = np.full(int(points[-1]) + 2, -1, np.int32)  # The last place keeps −1 as it is.
    local[points] = np.arange(len(points))

    def measure(start: int, stop: int) -> Ranked:
        mine = local[own[start:stop]]
        rows = space.read(mine) if queries is None else queries[start:stop]
        return ranked(space, rows, mine, k, local[shortlists[start:stop]])

    found, raw, late = joined_tiles(measure, len(shortlists), TILE)
    return points[found], raw, late


def query(k: int, offset: int, block: Array, search: ExactSearch) -> Found:
    """New rows against a search that every worker holds whole."""
    check_finite(block, offset)
    return search.query(len(block), lambda a, b: search.space.prepare(block[a:b], offset + a), k)
