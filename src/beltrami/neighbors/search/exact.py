"""Exact search, by measuring every pair. The faster searches override parts of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.neighbors.spaces.space import BLOCK, Space
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import checkpoint, run_tiles, worker_count

#: For each pair found: the query's place in its tile, the point, and their raw distance.
Pairs = tuple[Array, Array, Array]
#: Gives the queries from a start to a stop.
Tiles = Callable[[int, int], Data]

_LABEL = "Finding neighbours"


def joined_tiles(work: Callable[[int, int], tuple[Array, ...]], n: int, tile: int) -> list[Array]:
    """Each of the arrays that ``work`` gives for a tile, over all tiles."""
    return [np.concatenate(parts) for parts in zip(*run_tiles(work, n, tile), strict=True)]


def true_neighbors(space: Space, points: Array, k: int) -> Array:
    """The ``k`` nearest to a few ``points``. The threads share the rows, and not the queries."""
    queries = space.take(points)

    def scan(start: int, stop: int) -> Nearest:
        nearest = Nearest(points, k, space.origin)
        space.offer(queries, start, stop, nearest)
        return nearest

    nearest, *others = run_tiles(scan, len(space), -(-len(space) // worker_count()))
    for other in others:
        nearest.offer(other.points, other.raw)
    return nearest.points


@dataclass(frozen=True, eq=False, repr=False)
class ExactSearch:
    """Answers one tile of queries at a time. ``own`` is the point that each query is, or −1."""

    space: Space

    @property
    def tile(self) -> int:
        return self.space.tile

    def recall(self, indices: Array) -> float:
        """The share of true neighbours in ``indices``, its own lists; NaN where nobody can tell."""
        return np.nan if isinstance(self.space, ListedSpace) else 1.0

    def fit_for(self, k: int) -> "ExactSearch":
        """A search of the same points that is good for ``k`` neighbours."""
        return self

    def nearest(self, queries: Data, own: Array, k: int) -> Nearest:
        nearest = Nearest(own, k, self.space.origin)
        self.space.offer(queries, 0, len(self.space), nearest)
        return nearest

    def within(self, queries: Data, raw_radius: float) -> Pairs:
        found = []
        for start in range(0, len(self.space), BLOCK):
            points = np.arange(start, min(start + BLOCK, len(self.space)))
            raw = self.space.measure(queries, points)
            i, c = np.nonzero(raw <= raw_radius)
            found.append((i, points[c], raw[i, c]))
            checkpoint()
        query, point, raw = map(np.concatenate, zip(*found, strict=True))
        return query, point, raw

    def finished(self, points: Array, raw: Array) -> tuple[Array, Array]:
        """Sorted lists in the metric's units. Ties are sorted by row: even out their rounding."""
        return points, self.space.rule.finish(np.maximum.accumulate(raw, axis=1))

    def all_nearest(self, k: int) -> tuple[Array, Array]:
        """Every point's ``k`` nearest others, and their distances."""
        if isinstance(self.space, ListedSpace):
            return self.space.nearest(k)
        return self.lists_of(np.arange(len(self.space), dtype=np.int32), k)

    def lists_of(self, points: Array, k: int) -> tuple[Array, Array]:
        """The ``k`` nearest others to these ``points``, and their distances."""
        return self._in_tiles(len(points), k, lambda a, b: self.nearest_to_points(points[a:b], k))

    def query(self, n: int, queries: Tiles, k: int) -> tuple[Array, Array]:
        """The ``k`` nearest points to each of ``n`` new rows, and their distances."""
        return self._in_tiles(n, k, lambda a, b: self.nearest(queries(a, b), np.full(b - a, -1), k))

    def _in_tiles(
        self, n: int, k: int, find: Callable[[int, int], Nearest], part: int = 0
    ) -> tuple[Array, Array]:
        """A ``find`` that runs tiles of its own gets one ``part`` of the queries at a time."""
        indices, distances = np.empty((n, k), np.int32), np.empty((n, k))

        def search(start: int, stop: int) -> None:
            found = find(start, stop)
            indices[start:stop], distances[start:stop] = self.finished(found.points, found.raw)

        if not part:
            run_tiles(search, n if k else 0, self.tile, _LABEL)
            return indices, distances
        starts = range(0, n if k else 0, max(part, self.tile))
        with progress(_LABEL, len(starts)) as advance:
            for start in starts:
                search(start, min(start + starts.step, n))
                advance()
        return indices, distances

    def projected(self, centre: Array, axes: Array) -> Array:
        """(x − centre) @ axes for every point x."""

        def project(start: int, stop: int) -> Array:
            return self.space.projected(np.arange(start, stop), centre, axes)

        return np.concatenate(run_tiles(project, len(self.space), self.space.tile))

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        return self.nearest(self.space.take(points), points, k)
