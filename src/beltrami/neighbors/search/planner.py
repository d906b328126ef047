"""Chooses the search that suits the data, and builds its index."""

from collections.abc import Iterator

from beltrami.neighbors.input.intake import FEW_COLUMNS
from beltrami.neighbors.search.approximate import WORTHWHILE
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import IndexedSearch, InvertedFile, build_lists
from beltrami.neighbors.search.inverted_lists import Probes
from beltrami.neighbors.search.kd_tree import TreeSearch
from beltrami.neighbors.search.probes import linked, tune
from beltrami.neighbors.search.retries import RANKING_COST
from beltrami.neighbors.search.runner import Runner
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.search.sparse_index import build_sparse_index, can_index
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.neighbors.spaces.sparse import SparseSpace

METHODS = ("auto", "exact", "tree", "approximate")

# Multiply-adds that an exact search gets through in about a fifth of a second.
_QUICK = 2e10
# The same for sparse rows, in about a second on two cores. Sooner, an index would save little.
_QUICK_SPARSE = 2e9
# Sketches to try, as (share of variance missed, most axes). Images and single-cell data need only
# the first.
_SKETCHES = ((0.07, 255), (0.02, 479), (0.0, 1024))


def choose_search(
    space: Space,
    k: int,
    method: str,
    seed: int,
    runner: Runner | None = None,
    *,
    may_link: bool = True,
) -> ExactSearch:
    """A search for ``k`` neighbours, holding the points in the order that suits it.

    Linking is most of the work of searching every point, so forbid it if only a few will be.
    """
    index: ExactSearch | None
    if isinstance(space, SparseSpace) and method != "tree" and can_index(space):
        slow = len(space) * space.exact_cost > _QUICK_SPARSE
        wanted, forced = _wants_index(space, k, method, slow), method == "approximate"
        index = build_sparse_index(space, k, seed, forced, may_link) if wanted else None
        return index or ExactSearch(space.compact())
    if not isinstance(space, DenseSpace):
        if method in ("tree", "approximate"):
            raise ValueError(f"method={method!r} needs dense rows of numbers. Use method='auto'.")
        return ExactSearch(space.compact())
    # With more columns, a tree visits most of its leaves on data that fills them.
    if method == "tree" or (method == "auto" and space.rows.shape[1] <= FEW_COLUMNS):
        return TreeSearch.of(space)
    index = build_index(InvertedFile, space, k, method, seed, runner, may_link=may_link)
    return index or ExactSearch(space.compact())


def build_index(
    kind: type[IndexedSearch],
    space: DenseSpace,
    k: int,
    method: str,
    seed: int,
    runner: Runner | None = None,
    *,
    may_link: bool = True,
) -> IndexedSearch | None:
    """An inverted file on the first sketch that gives the recall; None if exact is better."""
    runner = runner or kind.runner(space)
    for sketch in _sketches_to_try(space, k, method, seed):
        held = runner.put(sketch)
        lists, order = build_lists(runner, space, held, seed)
        ordered = space.select(runner.fetch(order))
        tuned = tune(runner, ordered, lists, k, seed)
        if tuned is None:
            continue
        probes, validation = tuned
        if may_link and runner.may_link:
            lists, probes = linked(runner, lists, len(space), validation, probes, seed)
        if method == "approximate" or is_worthwhile(space, sketch, probes):
            return kind(ordered.compact(), seed, held, lists, probes)
        break  # A wider sketch would cost more still.
    return None


def _wants_index(space: Space, k: int, method: str, slow: bool) -> bool:
    wanted = method == "approximate" or (method == "auto" and slow)
    return wanted and len(space) > 8 * (k + 3)  # Or a shortlist would hold much of the data.


def _sketches_to_try(space: DenseSpace, k: int, method: str, seed: int) -> Iterator[Sketch]:
    """Ever wider sketches; none where the search is to be exact."""
    if not _wants_index(space, k, method, slow=len(space) * _exact_cost(space) > _QUICK):
        return
    width = 0
    for missed, most in _SKETCHES:
        sketch = Sketch.of(space, missed, most, seed)
        if sketch.axes.shape[1] > width:
            width = sketch.axes.shape[1]
            yield sketch


def _exact_cost(space: DenseSpace) -> float:
    """The work for one query, in multiply-adds of a matrix product.

    Sifting a point costs about 16. Manhattan distance is no product, and costs 8 for each column.
    """
    return float(len(space) * (space.rows.shape[1] + 16) * (8 if space.absolute else 1))


def is_worthwhile(space: DenseSpace, sketch: Sketch, probes: Probes) -> bool:
    """Whether an approximate search saves enough to be worth its errors."""
    # In the units of ``_exact_cost``, a coded axis costs a quarter, and sifting a coded point 8.
    scoring = probes.scored * (sketch.axes.shape[1] / 4 + 8)
    ranking = probes.listed * RANKING_COST * space.rows.shape[1]
    return bool(scoring + ranking < WORTHWHILE * _exact_cost(space))
