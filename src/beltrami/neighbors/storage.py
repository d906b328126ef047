"""Points in a model file: their rows, their neighbours, and what the search is rebuilt from."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed.remote import RemoteSearch
from beltrami.neighbors.input.annotated import AnnotatedFeatures
from beltrami.neighbors.input.checks import check_finite, check_not_negative
from beltrami.neighbors.input.intake import has_long_rows
from beltrami.neighbors.metrics import Base, rule_of
from beltrami.neighbors.nodes import Nodes
from beltrami.neighbors.points import Points
from beltrami.neighbors.search.storage import restored_search, stored_search
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.given import MatrixSpace, NamedSpace
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.neighbors.spaces.sparse import SparseSpace
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data

_LISTS: saved.Fields = {
    "distances": saved.Numbers("points", "k"),
    "neighbors": saved.Integers("points", "k", below="points"),
}
_OF_GRAPH = _LISTS | {"fingerprints": saved.Numbers("points"), "peak": saved.NUMBER}
_OF_ROWS = _LISTS | {
    "point_of_row": saved.Integers("rows", below="points"),
    "row_mass": saved.Maybe(saved.Numbers("rows")),
    "annotated": saved.Maybe(saved.Part(AnnotatedFeatures)),
    "first_row": saved.Integers("points", below="rows"),
    "metric": saved.TEXT,
    "n_columns": saved.WHOLE,
    # Point p is ``stored[stored_at[p]]``, as the metric compares it unless the rows are raw.
    "stored": saved.Value(np.ndarray, sp.csr_array),
    "stored_at": saved.Integers("points"),
    "raw_rows": saved.Maybe(saved.FLAG),
    "first_copy": saved.Maybe(saved.ANYTHING),
    "search": saved.ANYTHING,
}


class SavedPoints(saved.Field):
    """``Points``. They set the sizes ``rows``, ``points`` and ``columns`` of the other fields."""

    def store(self, value: Points) -> saved.State:
        state = saved.State(distances=value.distances, neighbors=value.indices)
        if isinstance(value, Nodes):
            return saved.State(state, fingerprints=value.fingerprints, peak=value.space.peak)
        search = value.search
        search = search.for_storage() if isinstance(search, RemoteSearch) else search
        space = search.space
        return saved.State(
            state,
            point_of_row=value.inverse,
            row_mass=value.row_mass,
            annotated=_OF_ROWS["annotated"].store(value.annotated),
            first_row=space.origin,
            metric=space.metric,
            n_columns=space.n_columns,
            stored=space.rows,
            stored_at=space.where,
            raw_rows=space.unchanged if isinstance(space, DenseSpace) else None,
            first_copy=space.earliest if isinstance(space, ListedSpace) else None,
            search=stored_search(search),
        )

    def restore(self, stored: Any, name: str, sizes: saved.Sizes) -> Points:
        of_graph = isinstance(stored, saved.State) and "fingerprints" in stored
        parts = saved.restored_state(_OF_GRAPH if of_graph else _OF_ROWS, stored, name, {})
        lists = _places(parts["neighbors"]), np.ascontiguousarray(parts["distances"], np.float64)
        if not (lists[1] >= 0).all():
            raise ValueError(f"{name} has a distance that is negative or NaN")
        cloud: Points
        if of_graph:
            cloud = Nodes.of_lists(parts["fingerprints"], parts["peak"], *lists)
        else:
            search = restored_search(parts["search"], _space(parts, name), f"{name}.search")
            cloud = Points(
                search, _places(parts["point_of_row"]), *lists, annotated=parts.get("annotated")
            )
            cloud = cloud.weighted(parts.get("row_mass"))
            if not np.bincount(cloud.inverse, minlength=max(cloud.n_points, 1)).all():
                raise ValueError(f"{name} has a point that no row equals")
        sizes.update(rows=cloud.n_rows, points=cloud.n_points, columns=cloud.n_columns)
        return cloud


def _places(indices: Array) -> Array:
    return np.ascontiguousarray(indices, np.int32)


def _space(parts: dict[str, Any], name: str) -> Space:
    """The kind of space follows from the metric and the rows, as it did when they were searched."""
    rule, rows, n_columns = rule_of(parts["metric"]), parts["stored"], int(parts["n_columns"])
    _check_rows(rows, rule.width or n_columns, f"{name}.stored")
    sizes = {"stored rows": rows.shape[0]}
    in_range = saved.Integers("points", below="stored rows")
    where = _places(in_range.restore(parts["stored_at"], f"{name}.stored_at", sizes))
    origin = _places(parts["first_row"])
    if np.bincount(origin).max(initial=0) > 1:
        raise ValueError(f"{name} has two points for one row")
    common = parts["metric"], n_columns, rows, where, origin

    if rule.base == Base.SCIPY:
        return NamedSpace(*common)
    if rule.base == Base.GIVEN:
        check_not_negative(rows, "distances")
        if rows.shape[0] != n_columns:
            raise ValueError(f"{name} has distances that are not square")
        if not sp.issparse(rows):
            return MatrixSpace(*common)
        in_range = saved.Integers("stored rows", below="stored rows")
        earliest = in_range.restore(parts.get("first_copy"), f"{name}.first_copy", sizes)
        return ListedSpace(*common, _places(earliest))
    if sp.issparse(rows) and rule.n_columns is None:
        return SparseSpace(*common)
    raw = bool(parts.get("raw_rows"))
    if sp.issparse(rows) or rule.base == Base.JACCARD or (raw and (rule.width or not rule.change)):
        raise ValueError(f"{name} has rows that metric={parts['metric']!r} does not keep so")
    return DenseSpace(*common, settled=raw or has_long_rows(rows), unchanged=raw)


def _check_rows(rows: Data, width: int, name: str) -> None:
    usable = rows.dtype == np.float64 if sp.issparse(rows) else rows.dtype.kind in "biuf"
    if not (usable and rows.ndim == 2 and rows.shape[0] and 0 < rows.shape[1] == width):
        raise ValueError(f"{name} is not rows of {width} numbers, but {rows.dtype} {rows.shape}")
    check_finite(rows)
