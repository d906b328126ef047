"""Which of a table's columns depend on each other, by the shuffled null in closed form.

Each column is cut into bins of equal counts. Shuffling leaves the G statistic of two columns' bins
with a χ² distribution, so no sample has to be drawn.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, xlogy

from beltrami.base.null import FALSE_ALARMS, Provenance, draw_rows
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Rows that are tested: enough to see a correlation of 0.15.
_ROWS = 4000
# Bins of a column, at most: enough to see a ring.
_BINS = 8
# Rows to expect in each pair of bins, for χ² to hold.
_EXPECTED = 10
# Wider tables have too many pairs of columns to be quick.
_MOST_COLUMNS = 100


def related_columns(cloud: Points, provenance: Provenance, seed: int) -> list[Array] | None:
    """The features of each group of two or more related columns. None if that cannot be told."""
    if not provenance.has_columns(cloud):
        return None
    blocks = provenance.blocks(cloud.width)
    if len(blocks) > _MOST_COLUMNS:
        return None
    points = draw_rows(cloud, _ROWS, seed)
    rows, m = cloud.coordinates(points), len(blocks)
    bins = int(np.clip(np.sqrt(len(rows) / _EXPECTED), 2, _BINS))
    marks, rng = np.zeros((len(rows), m, bins)), np.random.default_rng(seed)
    for j, block in enumerate(blocks):
        # A random mixture of its features tells the values of a category apart.
        values = np.sum(rows[:, block] * rng.uniform(1, 2, len(block)), axis=1)
        ranks = np.searchsorted(np.sort(values), values)
        marks[np.arange(len(rows)), j, ranks * bins // len(rows)] = 1
        if provenance.gaps is not None:
            marks[provenance.gaps[cloud.first[points], block[0]], j] = 0
    flat = marks.reshape(len(rows), -1)
    counts = (flat.T @ flat).reshape(m, bins, m, bins).transpose(0, 2, 1, 3)
    related = _p_values(counts) < FALSE_ALARMS / max(m * (m - 1) / 2, 1)
    count, group = connected_components(related, directed=False)
    members = [np.flatnonzero(group == number) for number in range(count)]
    return [np.concatenate([blocks[j] for j in some]) for some in members if len(some) > 1]


def _p_values(counts: Array) -> Array:
    """The G-test of independence in each table of counts, which are the last two axes."""
    left, right, total = counts.sum(axis=-1), counts.sum(axis=-2), counts.sum(axis=(-2, -1))
    half = xlogy(counts, counts).sum(axis=(-2, -1)) + xlogy(total, total)
    half -= xlogy(left, left).sum(axis=-1) + xlogy(right, right).sum(axis=-1)
    freedom = (np.count_nonzero(left, axis=-1) - 1) * (np.count_nonzero(right, axis=-1) - 1)
    return np.asarray(chdtrc(np.maximum(freedom, 1), 2 * np.maximum(half, 0)))
