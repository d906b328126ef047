"""Chooses the search that suits the data."""

from beltrami.neighbors.cells import CellSearch, Truth
from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.exact import ExactSearch
from beltrami.neighbors.sketch import Sketch
from beltrami.neighbors.space import Space
from beltrami.neighbors.tree import TreeSearch
from beltrami.runtime.errors import check_choice

METHODS = ("auto", "exact", "tree", "approximate")

# With more columns, a tree visits most of its leaves on data that fills them.
_TREE_COLUMNS = 8
# Multiply-adds that an exact search gets through in about half a second.
_QUICK = 5e10
# Sketches to try, as (share of variance missed, most axes). Images and cells need only the first.
_SKETCHES = ((0.07, 160), (0.02, 480), (0.0, 1024))
# An approximate search must cost less than this share of an exact one to be worth its errors.
_WORTHWHILE = 0.6


def _cell_search(space: DenseSpace, k: int, seed: int, worthwhile: float) -> CellSearch | None:
    """Widen the sketch until its shortlists hold a sample's true neighbours."""
    truth, width = Truth.of(space, k, seed), 0
    for missed, most in _SKETCHES:
        sketch = Sketch.of(space, missed, most, seed)
        if sketch.axes.shape[1] > width:
            width = sketch.axes.shape[1]
            search, order = CellSearch.of(space, sketch, seed)
            if tuned := search.tuned(truth.renumbered(order)):
                return tuned[0] if tuned[1] < worthwhile else None
    return None


def choose_search(space: Space, k: int, method: str, seed: int) -> ExactSearch:
    """A search for ``k`` neighbours, holding the points in the order that suits it."""
    check_choice("method", method, METHODS)
    if not isinstance(space, DenseSpace):
        if method in ("tree", "approximate"):
            raise ValueError(f"method={method!r} needs dense rows of numbers. Use method='auto'.")
        return ExactSearch(space.compact())
    n, width = len(space), space.rows.shape[1]
    if method == "tree" or (method == "auto" and width <= _TREE_COLUMNS):
        return TreeSearch.of(space)
    slow = n * n * (width + 16) * (8 if space.absolute else 1) > _QUICK
    if n > 8 * (k + 3) and (method == "approximate" or (method == "auto" and slow)):
        worthwhile = _WORTHWHILE if method == "auto" else float("inf")
        if search := _cell_search(space, k, seed, worthwhile):
            return search
    return ExactSearch(space.compact())
