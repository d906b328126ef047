"""The test of whether a group differs from the rest, in a share or in a number.

A difference counts if it is neither chance nor negligible. It is no chance if it is significant
at 5%, with Bonferroni's correction for all that was compared with it. It is not negligible if it
is at least a fifth of a standard deviation, which is Cohen's (1988) small effect.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, rel_entr

from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.runtime.arrays import Array, Sparse

# The chance that a group which is like the rest is said to differ, in one family of comparisons.
_LEVEL = 0.05
# Cohen's small effect, in standard deviations.
_SMALL = 0.2


def _counts(effect: Array, z: Array, n_compared: int) -> Array:
    critical = -ndtri(_LEVEL / 2 / max(n_compared, 1))
    return np.asarray((np.abs(effect) >= _SMALL) & (np.abs(z) >= critical))


def numbers_differ(auc: Array, n_in: Array, n_out: Array, n_compared: int) -> Array:
    """Mann and Whitney's test. The effect is the gap in mean rank, in standard deviations."""
    effect = np.sqrt(12) * (auc - 0.5)
    return _counts(effect, effect * np.sqrt(n_in * n_out / (n_in + n_out + 1)), n_compared)


def _shares_differ(
    inside: Array, outside: Array, n_in: Array, n_out: Array, n_compared: int
) -> Array:
    """The G-test, which holds for rare words too (Dunning, 1993). The effect is Cohen's h."""
    pooled = (n_in * inside + n_out * outside) / (n_in + n_out)

    def divergence(share: Array) -> Array:
        return np.asarray(rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))

    g = 2 * (n_in * divergence(inside) + n_out * divergence(outside))
    effect = 2 * (np.arcsin(np.sqrt(inside)) - np.arcsin(np.sqrt(outside)))
    return _counts(effect, np.sqrt(g.clip(0)), n_compared)


@dataclass(frozen=True)
class Shares:
    """For pairs of a ``group`` and a ``value``: the share of rows that have it, here and elsewhere.

    ``captured`` is the share of all the rows with the value that are in the group.
    """

    group: Array
    value: Array
    inside: Array
    outside: Array
    captured: Array


def commoner(has: Sparse, known: Array, grouping: Grouping, n_compared: int) -> Shares:
    """The values that are more common in a group than in the rest.

    ``has`` is (rows, values), and 1 where a row has a value. Only ``known`` rows are counted.
    """
    sizes, each = np.bincount(grouping.codes[known], minlength=len(grouping.each)), grouping.each
    cells = (grouping.members @ has).tocoo()
    compared = (cells.row < grouping.n_groups) & (sizes[cells.row] < sizes.sum())
    group, value, count = cells.row[compared], cells.col[compared], cells.data[compared]
    here, everywhere = count * each[group], (each[grouping.codes] @ has)[value]
    inside = count / sizes[group]
    outside = ((everywhere - here) / (sizes @ each - (sizes * each)[group])).clip(0, 1)
    differ = _shares_differ(inside, outside, sizes[group], sizes.sum() - sizes[group], n_compared)
    kept = differ & (inside > outside)
    return Shares(*(one[kept] for one in (group, value, inside, outside, here / everywhere)))
