"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), held as plain arrays."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

# As in the paper. A share of the votes then has a standard error of at most 0.05.
_TREES = 100
# Trees that a thread grows at a time.
_TREES_A_TILE = 25
# Rows that go down all the trees together: few enough to stay in the cache.
_ROWS_A_BLOCK = 64
# Of wider rows, only this many columns are used, those that vary most: a bound on memory.
_COLUMNS = 2048
# Choosing among cuts overfits a few rows, so a column gets one more for each this many a class.
_ROWS_A_CUT = 6
# The best of this many random cuts is nearly the best of all, as in a random forest.
_CUTS = 6
# A split must beat an earlier one by more than rounding error, so that ties fall the same way.
_TIE = 1 + 1e-9


@inline
def _purity(left: Array, whole: Array) -> float:
    """Σ w²/W over the classes on both sides of a split: the higher, the lower Gini's impurity."""
    left_sum = right_sum = left_squares = right_squares = 0.0
    for c in range(len(whole)):
        left_sum += left[c]
        left_squares += left[c] ** 2
        right_sum += whole[c] - left[c]
        right_squares += (whole[c] - left[c]) ** 2
    return left_squares / max(left_sum, 1e-300) + right_squares / max(right_sum, 1e-300)


@inline
def _best_split(
    examples: tuple[Array, Array, Array],
    rows: Array,
    whole: Array,
    untried: Array,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """The best of a few random cuts in each of √p columns that vary; column −1 if none varies."""
    columns, classes, weights = examples
    best, best_column, best_cut = -1.0, -1, 0.0
    left, tries = np.empty(len(whole)), round(np.sqrt(len(columns)))
    for place in range(len(untried)):
        drawn = place + int(rng.random() * (len(untried) - place))
        column = untried[drawn]
        untried[drawn], untried[place] = untried[place], column
        values, low, high = columns[column], np.inf, -np.inf
        for row in rows:
            low, high = min(low, values[row]), max(high, values[row])
        if low == high:
            continue
        for _ in range(min(1 + len(rows) // (_ROWS_A_CUT * len(whole)), _CUTS)):
            cut = low + rng.random() * (high - low)
            if cut >= high:  # By rounding. Both sides must get a row.
                cut = low
            left[:] = 0
            for row in rows:
                left[classes[row]] += weights[row] * (values[row] <= cut)
            purity = _purity(left, whole)
            if purity > best * _TIE:
                best, best_column, best_cut = purity, column, cut
        tries -= 1
        if tries == 0:
            break
    return best_column, best_cut


@kernel
def _grow(
    examples: tuple[Array, Array, Array], k: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """One tree, grown breadth first until its leaves are pure: its nodes, and their cuts."""
    columns, classes, weights = examples
    rows, untried, whole = np.arange(len(classes)), np.arange(len(columns)), np.empty(k)
    most = 2 * len(rows)
    nodes, cuts = np.zeros((most, 2), np.int32), np.zeros(most)
    starts, stops = np.empty(most, np.int64), np.empty(most, np.int64)
    starts[0], stops[0], node, count = 0, len(rows), 0, 1
    while node < count:
        own = rows[starts[node] : stops[node]]
        whole[:] = 0
        mixed = False
        for row in own:
            whole[classes[row]] += weights[row]
            mixed |= classes[row] != classes[own[0]]
        column, cut = _best_split(examples, own, whole, untried, rng) if mixed else (-1, 0.0)
        if column < 0:
            nodes[node, 0] = whole.argmax()
        else:
            below = 0
            for place in range(len(own)):
                if columns[column, own[place]] <= cut:
                    own[place], own[below] = own[below], own[place]
                    below += 1
            nodes[node, 0], nodes[node, 1], cuts[node] = column, count - node, cut
            starts[count], stops[count] = starts[node], starts[node] + below
            starts[count + 1], stops[count + 1] = stops[count], stops[node]
            count += 2
        node += 1
    return nodes[:count], cuts[:count]


@kernel
def _vote(roots: Array, nodes: Array, cuts: Array, rows: Array, out: Array) -> None:
    for start in range(0, len(rows), _ROWS_A_BLOCK):
        for root in roots:
            for i in range(start, min(start + _ROWS_A_BLOCK, len(rows))):
                node = np.uint64(root)
                while nodes[node, 1]:
                    above = rows[i, np.uint64(nodes[node, 0])] > cuts[node]
                    node += np.uint64(nodes[node, 1] + above)
                out[i, nodes[node, 0]] += 1


def dense_columns(rows: Data, columns: Array) -> Array:
    """These ascending columns of dense or sparse rows, as a kernel takes them."""
    chosen = rows if len(columns) == rows.shape[1] else rows[:, columns]
    return np.require(chosen.toarray() if sp.issparse(chosen) else chosen, np.float64, ["C", "W"])


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all the trees in turn, each tree from its place in ``roots``.

    A node (j, step) asks whether a row's value in ``columns[j]`` is above its cut. If not, the next
    node lies ``step`` further on, and if so, one more. A node (c, 0) is a leaf, and votes for c.
    """

    _saved: ClassVar[saved.Fields] = {
        "n_classes": saved.Size("classes"),
        "columns": saved.Integers("used"),
        "nodes": saved.Integers("nodes", 2),
        "cuts": saved.Numbers("nodes"),
        "roots": saved.Integers("trees", below="nodes"),
    }

    n_classes: int
    columns: Array
    nodes: Array
    cuts: Array
    roots: Array

    def __post_init__(self) -> None:
        """The walk down a tree is compiled, so it must be sure to end at a leaf."""
        asked, steps = self.nodes.astype(np.int64).T
        limits = np.where(steps == 0, self.n_classes, len(self.columns))
        room = len(steps) - 1 - np.arange(len(steps))
        leads_out = (steps < 0) | (steps >= np.maximum(room, 1))
        if leads_out.any() or ((asked < 0) | (asked >= limits)).any():
            raise ValueError("A node of the forest points outside it")

    @classmethod
    def grown(cls, rows: Data, counts: Array, seed: int) -> Self:
        """From dense or sparse ``rows``, and each one's weight in each class."""
        columns = np.arange(rows.shape[1])
        if len(columns) > _COLUMNS:
            variances = (rows * rows).mean(axis=0) - rows.mean(axis=0) ** 2
            columns = np.sort(np.argsort(-variances, kind="stable")[:_COLUMNS])
        at, classes = map(np.ascontiguousarray, np.nonzero(counts))
        examples = dense_columns(rows, columns)[at].T.copy(), classes, counts[at, classes]

        def grow(start: int, stop: int) -> list[tuple[Array, Array]]:
            rng = np.random.default_rng([seed, start])
            return [_grow(examples, counts.shape[1], rng) for _ in range(start, stop)]

        trees = [tree for tile in run_tiles(grow, _TREES, _TREES_A_TILE) for tree in tile]
        nodes, cuts = zip(*trees, strict=True)
        roots = np.cumsum([0, *map(len, cuts[:-1])])
        return cls(counts.shape[1], columns, np.concatenate(nodes), np.concatenate(cuts), roots)

    def __call__(self, rows: Data) -> Array:
        """Each row's share of the votes for each class."""
        votes = np.zeros((rows.shape[0], self.n_classes))
        _vote(self.roots, self.nodes, self.cuts, dense_columns(rows, self.columns), votes)
        return votes / len(self.roots)
