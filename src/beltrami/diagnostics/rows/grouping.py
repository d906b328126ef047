"""Rows in groups, and samples of them in which small groups are still measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse

# A sample keeps this many rows of each group, so that small ones are still measured.
_PER_GROUP = 300


@dataclass(frozen=True)
class Grouping:
    """Each row's group in ``codes``. A row of group g stands for ``each[g]`` rows of the data.

    The last group holds the rows that have none. It may be empty, and is only part of the rest.
    """

    codes: Array
    each: Array

    @classmethod
    def of(cls, labels: Array) -> "Grouping":
        """From labels that count from 0, with −1 for no group."""
        count = int(labels.max()) + 1
        return cls(np.where(labels < 0, count, labels), np.ones(count + 1))

    @property
    def n_groups(self) -> int:
        return len(self.each) - 1

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.each))

    @cached_property
    def members(self) -> Sparse:
        """(groups, rows) of 0 and 1: a product with it sums over each group."""
        n = len(self.codes)
        return sp.csr_array((np.ones(n), (self.codes, np.arange(n))), (len(self.each), n))

    def sample(self, size: int, seed: int) -> tuple[Array, "Grouping"]:
        """About ``size`` rows, in order, and their grouping."""
        n, sizes = len(self.codes), self.sizes
        if n <= size:
            return np.arange(n), self
        fewest = np.clip(4 * size // np.count_nonzero(sizes), 1, _PER_GROUP)
        quotas = np.minimum(sizes, np.maximum(sizes * size // n, fewest))
        shuffled = np.random.default_rng(seed).permutation(n)
        order = shuffled[np.argsort(self.codes[shuffled], kind="stable")]
        place = np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        rows = np.sort(order[place < np.repeat(quotas, sizes)])
        return rows, Grouping(self.codes[rows], self.each * sizes / np.maximum(quotas, 1))
