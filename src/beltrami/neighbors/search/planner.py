"""Chooses the search that suits the data."""

from collections.abc import Iterator

from beltrami.neighbors.input.intake import FEW_COLUMNS
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import CellSearch, tabulate
from beltrami.neighbors.search.kd_tree import TreeSearch
from beltrami.neighbors.search.probes import Effort, Truth
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.space import Space

METHODS = ("auto", "exact", "tree", "approximate")

# Multiply-adds that an exact search gets through in about a fifth of a second.
_QUICK = 2e10
# Sketches to try, as (share of variance missed, most axes). Images and cells need only the first.
_SKETCHES = ((0.07, 159), (0.02, 479), (0.0, 1024))


def _exact_cost(space: DenseSpace) -> float:
    """The work for one query, in multiply-adds of a matrix product."""
    return float(len(space) * (space.rows.shape[1] + 16) * (8 if space.absolute else 1))


def sketches_to_try(space: DenseSpace, k: int, method: str, seed: int) -> Iterator[Sketch]:
    """Ever wider sketches; none where the search is to be exact."""
    slow = len(space) * _exact_cost(space) > _QUICK
    if len(space) > 8 * (k + 3) and (method == "approximate" or (method == "auto" and slow)):
        width = 0
        for missed, most in _SKETCHES:
            sketch = Sketch.of(space, missed, most, seed)
            if sketch.axes.shape[1] > width:
                width = sketch.axes.shape[1]
                yield sketch


def is_worthwhile(space: DenseSpace, sketch: Sketch, effort: Effort, method: str) -> bool:
    """Whether an approximate search saves enough to be worth its errors."""
    # A coded axis costs half a multiply-add of a matrix product, and an exact column about eight.
    cost = effort.scored * (sketch.axes.shape[1] / 2 + 8) + effort.listed * 8 * space.rows.shape[1]
    return method == "approximate" or cost < 0.6 * _exact_cost(space)


def choose_search(space: Space, k: int, method: str, seed: int) -> ExactSearch:
    """A search for ``k`` neighbours, holding the points in the order that suits it."""
    if not isinstance(space, DenseSpace):
        if method in ("tree", "approximate"):
            raise ValueError(f"method={method!r} needs dense rows of numbers. Use method='auto'.")
        return ExactSearch(space.compact())
    # With more columns, a tree visits most of its leaves on data that fills them.
    if method == "tree" or (method == "auto" and space.rows.shape[1] <= FEW_COLUMNS):
        return TreeSearch.of(space)
    truth = None
    for sketch in sketches_to_try(space, k, method, seed):
        truth = truth or Truth.of(space, k, seed)
        table, order = tabulate(space, sketch, seed)
        if effort := Effort.of(table, truth.renumbered(order)):
            if not is_worthwhile(space, sketch, effort, method):
                break
            return CellSearch(space.select(order).compact(), sketch, table, effort, seed)
    return ExactSearch(space.compact())
