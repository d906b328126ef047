"""What the approximate searches of dense and of sparse rows share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.runner import Runner
from beltrami.neighbors.search.validation import Validation
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array

#: An approximate search is worth its errors if it takes at most this share of an exact one's work.
WORTHWHILE = 0.6
#: A retry takes this many times the effort, so that all earlier tries cost less than it.
RETRY = 4


def until_sure(attempt: Callable[[Array, int], Array], least: Array, most: float) -> Array:
    """Try each query with ever more effort; return those that only an exact search can settle.

    ``attempt(queries, times)`` searches with that many times the tuned effort, and flags the
    queries in doubt. Query i starts at ``least[i]`` times or more. No retry goes beyond ``most``.
    """
    unsure, times = np.ones(len(least), bool), 1
    while unsure.any() and times <= max(most, 1):
        if len(queries := np.flatnonzero(unsure & (least <= times))):
            unsure[queries] = attempt(queries, times)
        times *= RETRY
    return np.flatnonzero(unsure)


@dataclass(frozen=True, eq=False, repr=False)
class ApproximateSearch(ExactSearch, ABC):
    """A search whose effort is tuned on the validation queries that ``seed`` draws."""

    seed: int

    @staticmethod
    def runner(space: Space) -> Runner:
        """Where the steps that read all of ``space`` run."""
        return Runner()

    @property
    @abstractmethod
    def tuned_k(self) -> float:
        """The most neighbours that the effort is good for."""

    @abstractmethod
    def tuned_for(self, k: int) -> ExactSearch | None:
        """The same index with the effort for more neighbours; None if no effort will do."""

    def exact(self) -> ExactSearch:
        """A search of the same points without the index."""
        return ExactSearch(self.space)

    @cached_property
    def _by_k(self) -> dict[int, ExactSearch]:
        """A small query must not pay for the tuning twice."""
        return {}

    def fit_for(self, k: int) -> ExactSearch:
        if k <= self.tuned_k:
            return self
        if k not in self._by_k:
            self._by_k[k] = self.tuned_for(k) or self.exact()
        return self._by_k[k]

    def recall(self, indices: Array) -> float:
        if np.isinf(self.tuned_k) or not indices.size:
            return 1.0
        space = self.space
        known = Validation.held_out(self.runner(space), space, indices.shape[1], self.seed)
        return known.recall(space, space.between_pairs(known.points, indices[known.points]))
