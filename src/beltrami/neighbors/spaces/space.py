"""What every kind of input becomes: points, and a way to measure distances to them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.metrics import Metric, MetricLike, rule_of
from beltrami.neighbors.search.nearest import Nearest
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import checkpoint

# Points measured at a time: with a tile of queries, a block that stays in the cache.
BLOCK = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Space(ABC):
    """The distinct rows of the input, called points.

    Point p is stored at ``rows[where[p]]`` and first came as the caller's row ``origin[p]``.
    Queries are a block of rows in the form that ``take`` and ``prepare`` return. All distances
    here are raw: ``rule.finish`` turns them into the metric's.
    """

    metric: MetricLike
    n_columns: int
    rows: Data
    where: Array
    origin: Array

    def __len__(self) -> int:
        return len(self.where)

    @property
    def rule(self) -> Metric:
        return rule_of(self.metric)

    @property
    def tile(self) -> int:
        """How many queries to work on at a time."""
        return min(512, rows_per_tile(self.rows.shape[1], 2**21))

    def select(self, points: Array) -> Self:
        """These points alone, in this order."""
        return replace(self, where=self.where[points], origin=self.origin[points])

    def compact(self) -> Self:
        """The same points in storage of their own, in order, safe from changes to the input."""
        return replace(self, rows=self.rows[self.where], where=np.arange(len(self), dtype=np.int32))

    def take(self, points: Array) -> Data:
        """These points as queries."""
        return self.rows[self.where[points]]

    def projected(self, points: Array, centre: Array, axes: Array) -> Array:
        """(x − centre) @ axes for each of these points."""
        rows = self.take(points)
        return np.asarray(
            rows @ axes - centre @ axes if sp.issparse(rows) else (rows - centre) @ axes
        )

    @abstractmethod
    def prepare(self, matrix: Data, offset: int) -> Data:
        """New rows as queries. ``offset`` numbers the first row in errors."""

    @abstractmethod
    def measure(self, queries: Data, points: Array) -> Array:
        """The distance from every query to every one of ``points``."""

    @abstractmethod
    def pairs(self, queries: Data, candidates: Array) -> Array:
        """The distance from query i to each point in ``candidates[i]``."""

    def between_pairs(self, points: Array, candidates: Array) -> Array:
        """The distance from ``points[i]`` to each point in ``candidates[i]``."""
        return self.pairs(self.take(points), candidates)

    def offer(self, queries: Data, start: int, stop: int, nearest: Nearest) -> None:
        """Offer the points from ``start`` to ``stop`` to each query's list."""
        for low in range(start, stop, BLOCK):
            points = np.arange(low, min(low + BLOCK, stop), dtype=np.int32)
            nearest.offer(points, self.measure(queries, points))
            checkpoint()
