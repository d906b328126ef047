"""Where the steps that build an index run. This is one machine; a cluster overrides each method."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from beltrami.neighbors.search.exact import true_neighbors
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

#: A value where the steps run: here the value itself, and on a cluster a future.
Held: TypeAlias = Any
# Queries that are ranked at a time: few, so that every thread gets some.
_TILE = 64


class Runner:
    """Runs each step at once, in this process."""

    #: Whether the points will be searched by the index's own steps, so that linking them can pay.
    may_link = True

    def put(self, value: Any) -> Held:
        """Hand ``value`` to the steps."""
        return value

    def fetch(self, held: Held) -> Any:
        """Wait for a step's result, and bring it here."""
        return held

    def submit(self, job: Callable[..., Any], *held: Held) -> Held:
        """``job(*held)``. Bind other arguments with ``partial``."""
        return job(*held)

    def on_blocks(self, space: DenseSpace, job: Callable[..., Any], *held: Held) -> list[Held]:
        """``job(block, *held)`` for each block of rows that ``space`` is stored in."""
        return [job(space, *held)]

    def nearest_among(self, space: DenseSpace, points: Array, k: int, candidates: Array) -> Array:
        """The ``k`` nearest to a few ``points``, which are believed to be among ``candidates``."""

        def rank(start: int, stop: int) -> Array:
            own, listed = points[start:stop], candidates[start:stop]
            raw = space.pairs(space.read(own), listed)
            return Nearest(own, k, space.origin).offer(listed, raw).points

        return np.concatenate(run_tiles(rank, len(points), _TILE))

    def true_neighbors(self, space: Any, points: Array, k: int) -> Array:
        """The ``k`` nearest to a few ``points``, by exact search."""
        return true_neighbors(space, points, k)
