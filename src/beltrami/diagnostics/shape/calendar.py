"""Whether dated rows repeat by the day, the week or the year.

Rows are averaged within each part of each cycle, such as each hour of each day, and a moving
average over one cycle takes out the trend. If what is left has no cycle, each day could start at
any hour. So the null shifts each day round by a random number of hours, keeping its ups and downs.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.ndimage import uniform_filter1d

from beltrami.runtime.arrays import Array

# Each cycle's length in days, and its parts.
_CYCLES = {"daily": (1.0, 24), "weekly": (7.0, 7), "yearly": (365.2425, 12)}
# The null's draws. To beat them all has a chance of 1 in 500, for each of the three cycles.
_DRAWS = 499
# The most turns of a cycle that are compared: the fullest. More would add time, and little power.
_TURNS = 100
# The principal components that are compared.
_COMPONENTS = 10
# A cycle is worth telling if it explains this share of some column's variance.
_WORTH = 0.05


@dataclass(frozen=True)
class Cycle:
    """``explained`` is the share of each column's variance that the cycle's parts account for."""

    name: str
    explained: Array


def calendar_cycles(X: Array, days: Array, seed: int) -> list[Cycle]:
    """The cycles of rows ``X`` at these ``days`` since 1970, the shortest first."""
    X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    found = []
    for name, (length, n_parts) in _CYCLES.items():
        # A time on the hour must not be rounded into the hour before.
        cell = np.floor(days / length * n_parts + 1e-6).astype(np.int64)
        cell -= cell.min() // n_parts * n_parts
        means, counts = _means(X, cell % n_parts, n_parts)
        explained = counts @ means**2 / len(X)
        if explained.max() >= _WORTH and _recurs(_by_turn(X, cell, n_parts), seed):
            found.append(Cycle(name, explained))
    return found


def _means(X: Array, group: Array, n_groups: int) -> tuple[Array, Array]:
    """The mean of each group's rows, or 0 if it has none; and their number."""
    members = sp.csr_array((np.ones(len(X)), (group, np.arange(len(X)))), (n_groups, len(X)))
    counts = np.bincount(group, minlength=n_groups)
    return members @ X / counts.clip(1)[:, None], counts


def _by_turn(X: Array, cell: Array, n_parts: int) -> Array:
    """(turns, parts, components): the means without their trend, and 0 where there are no rows."""
    turns, turn = np.unique(cell // n_parts, return_inverse=True)
    axes = np.linalg.eigh(X.T @ X)[1][:, -_COMPONENTS:]
    means, counts = _means(X @ axes, turn * n_parts + cell % n_parts, len(turns) * n_parts)
    seen = (counts > 0).astype(float)[:, None]
    sums, weights = (uniform_filter1d(a, n_parts, axis=0, mode="constant") for a in (means, seen))
    left = (seen * (means - sums / weights.clip(1e-9))).reshape(len(turns), n_parts, -1)
    seen = seen.reshape(len(turns), n_parts)
    fullest = np.argsort(-seen.sum(axis=1), kind="stable")[:_TURNS]
    # Parts that hardly any turn has, such as the night in a shop's records, are no part of it.
    usual = seen[fullest].sum(axis=0) >= seen[fullest].sum(axis=0).max() / 4
    return np.asarray(left[fullest][:, usual])


def _recurs(by_turn: Array, seed: int) -> bool:
    """Whether the turns agree more as they are than after any of the null's shifts."""
    n_turns, n_parts = by_turn.shape[:2]
    shifts = np.random.default_rng(seed).integers(n_parts, size=(_DRAWS, n_turns, 1))
    turns, parts = np.arange(n_turns)[:, None], np.arange(n_parts)
    null = max(np.sum(by_turn[turns, (parts + by) % n_parts].sum(axis=0) ** 2) for by in shifts)
    return bool(np.sum(by_turn.sum(axis=0) ** 2) > (1 + 1e-9) * null)
