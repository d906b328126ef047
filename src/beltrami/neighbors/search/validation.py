"""Validation queries: points whose true neighbours are known, which tune and judge a search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.search.nearest import TIE
from beltrami.neighbors.search.runner import Runner
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# With this many validation queries, recall is known to about 0.0015.
_QUERIES = 512


def validation_points(n: int, seed: int, size: int = _QUERIES) -> Array:
    """Those of ``n`` points that tune a search."""
    return sample(n, size, seed).astype(np.int32)


def _held_out(n: int, seed: int) -> Array:
    """As many points as tune a search, and none of those unless there are too few."""
    others = np.delete(np.arange(n, dtype=np.int32), validation_points(n, seed))
    others = others if len(others) else np.arange(n, dtype=np.int32)
    return np.asarray(others[sample(len(others), _QUERIES, seed)])


@dataclass(frozen=True)
class Validation:
    """The validation queries, as points, and their true nearest neighbours."""

    points: Array
    neighbors: Array

    @classmethod
    def of(cls, runner: Runner, space: Space, k: int, seed: int, size: int = _QUERIES) -> Self:
        """By exact search."""
        points = validation_points(len(space), seed, size)
        return cls(points, runner.true_neighbors(space, points, k))

    @classmethod
    def held_out(cls, runner: Runner, space: Space, k: int, seed: int) -> Self:
        """The same for points that had no part in the tuning."""
        points = _held_out(len(space), seed)
        return cls(points, runner.true_neighbors(space, points, k))

    def found_in(self, shortlists: Array) -> Array:
        """Flags for the true neighbours in each query's shortlist."""
        offsets = np.arange(len(self.points))[:, None] << 32
        true, asked = np.sort(self.neighbors + offsets, axis=None), shortlists + offsets
        return np.asarray(true.take(np.searchsorted(true, asked), mode="clip") == asked)

    def recall(self, space: Space, raw: Array) -> float:
        """That of lists with these ``raw`` distances. Any of equally near points is right."""
        last = space.between_pairs(self.points, self.neighbors[:, -1:])
        return float(np.mean(raw <= last * (1 + 100 * TIE)))
