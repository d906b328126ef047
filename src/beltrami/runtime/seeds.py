"""Random numbers that never come from, or disturb, NumPy's global state."""

from typing import TypeAlias

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import check_count

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_seed(random_state: RandomState) -> int:
    """An integer seed. ``None`` asks for a fresh one; a generator is drawn from."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return check_count("random_state", random_state, least=0)


def sample(n: int, size: int, seed: int) -> Array:
    """``size`` different numbers from ``range(n)``, in order; all of them if ``n <= size``."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, size, replace=False))


def scrambled(counters: Array) -> Array:
    """64 random bits for each whole number, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = counters.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
