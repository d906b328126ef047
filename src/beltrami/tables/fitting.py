"""The encoders for the chosen features, fitted to a table."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from beltrami.neighbors.input.counts import CountAxes, are_raw_counts
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.threads import run_tiles
from beltrami.runtime.wording import listing
from beltrami.tables.choices import Choices
from beltrami.tables.encoders.by_column import ByColumn
from beltrami.tables.encoders.category import Category
from beltrami.tables.encoders.counts import Counts
from beltrami.tables.encoders.matrix import OTHER_COLUMNS, Matrix, mirrored
from beltrami.tables.encoders.measurement import Measurement
from beltrami.tables.encoders.points import Place, Vector
from beltrami.tables.encoders.protocol import Encoding, Geometry
from beltrami.tables.encoders.words import Words
from beltrami.tables.numbers import are_whole
from beltrami.tables.rules import vocabulary
from beltrami.tables.rules.families import are_distances, cell_sample, mixes_units
from beltrami.tables.rules.patterns import FEW_ROWS, is_sort_key
from beltrami.tables.rules.selection import MEASURED, Candidates
from beltrami.tables.table import Table

# The first rows show that most columns are no numbering, without a pass over a file on disk.
_HEAD = 1000


class Fitted(NamedTuple):
    encoding: Encoding
    geometry: Geometry
    notes: list[str]


def of_matrix(table: Table, choices: Choices, scale: str, metric: object) -> Fitted:
    """An array is used as it is, unless it holds distances, raw counts or its rows' numbers."""
    matrix: Any = table.matrix
    names = None if table.matrix_names is None else tuple(table.matrix_names)
    plain = Matrix(matrix.shape[1], names)
    by_rule = metric is None and scale == "auto"
    if metric == "precomputed" or (by_rule and are_distances(mirrored(matrix))):
        return Fitted(plain, "distances", [])
    notes = []
    if not choices.columns and table.block_shape is None and (end := _numbering(matrix)):
        rest = OTHER_COLUMNS[end]
        plain, matrix = (
            Matrix(matrix.shape[1] - 1, names and names[rest], numbering=end),
            matrix[:, rest],
        )
        notes.append(f"Left out the {end} column, which counts the rows (--columns '*').")
    if scale == "auto" and table.block_shape is None and are_raw_counts(matrix):
        return Fitted(Counts(plain, CountAxes.of(matrix)), "counts", notes)
    if scale == "standard" or (scale == "auto" and table.packed_names and mixes_units(matrix)):
        plain = plain.standardised(matrix)
    return Fitted(plain, "array", notes)


def _numbering(matrix: Any) -> str | None:
    """Which column, the first or the last, numbers the rows."""
    if scipy.sparse.issparse(matrix) or len(matrix) < FEW_ROWS or matrix.shape[1] < 2:
        return None
    for end, j in ("first", 0), ("last", -1):
        head = matrix[:_HEAD, j].astype(float)
        if are_whole(head) and len(np.unique(head)) == len(head):
            values = matrix[:, j].astype(float)
            is_range = np.all(np.diff(np.sort(values)) == 1)
            if is_range or (are_whole(values) and is_sort_key(values, matrix.shape[1])):
                return end
    return None


def of_columns(features: Candidates, scale: str, on_arcs: bool) -> Fitted:
    """``on_arcs`` says that places are for the haversine metric."""
    names, first = list(features.columns), next(iter(features.columns.values()))
    table, rows = first.table, first.rows
    if prose := features.having("prose"):
        if len(prose) < len(names):
            raise ValueError(
                f"{prose[0]!r} is free text, which is a feature only by itself. Name just it with "
                f"{option('columns')}, or leave it out."
            )
        return Fitted(Words.of(table, prose, rows), "text", [])
    family = scale == "auto" and _is_family(features)
    if family and _hold_raw_counts(features):
        counts = Matrix(len(names), tuple(names), in_table=True)
        return Fitted(Counts(counts, CountAxes.of(counts.gathered(table, rows))), "counts", [])
    encoders = _unscaled(features, family, on_arcs)
    values = [encoder.read(table, list(encoder.columns), rows) for encoder in encoders]
    lone = _LONE.get(type(encoders[0])) if len(encoders) == 1 else None
    wild: list[str] = []
    if scale == "standard" or (scale == "auto" and not (family or lone)):
        logged = set(features.having("amount")) if scale == "auto" else set()
        encoders, wild = _standardised(encoders, values, logged)
    note = f"A few extreme values in {listing(wild)} were left out of the scale (--missing)."
    geometry: Geometry = lone or ("family" if family else "columns")
    return Fitted(ByColumn(tuple(encoders)).fitted(values), geometry, [note] if wild else [])


_LONE: dict[type, Geometry] = {Place: "place", Vector: "vectors"}


def _is_family(features: Candidates) -> bool:
    others = set(features.columns) - set(features.family())
    return bool(features.having(*MEASURED)) and others <= set(features.having("constant"))


def _hold_raw_counts(features: Candidates) -> bool:
    columns = features.columns.values()
    filled = all(not c.n_words and len(c.values) == len(c.rows) for c in columns)
    return filled and are_raw_counts(cell_sample([column.cells for column in columns]))


def _unscaled(features: Candidates, family: bool, on_arcs: bool) -> list[Any]:
    latitudes, longitudes = features.having("latitude"), features.having("longitude")
    named = vocabulary.named_places([*latitudes, *longitudes])
    places = dict(named if len(latitudes) > 1 else zip(latitudes, longitudes, strict=True))
    encoders: list[Any] = []
    for name, column in features.columns.items():
        table, role = column.table, features.roles[name]
        if role == "latitude":
            encoders.append(Place.of(table, name, places[name], on_arcs))
        elif role == "vectors":
            encoders.append(_vector(table, name))
        elif role == "category" and not (family and column.is_numeric):
            encoders.append(Category.of(table, name, column.rows))
        elif role != "longitude":
            values = table.measured(name, column.rows, ignorable=True)
            encoders.append(Measurement.as_it_is(name, values, column.read.unit))
    return encoders


def _vector(table: Table, name: str) -> Vector:
    vectors = table.vectors(name)
    if vectors is None or not vectors.width:
        raise ValueError(f"Column {name!r} holds no lists of numbers, so it gives no vectors.")
    return Vector(name, vectors.width)


def _standardised(
    encoders: list[Any], values: list[Array], logged: set[str]
) -> tuple[list[Any], list[str]]:
    """Encoders that each have the same weight, and the columns that have wild values."""

    def one(j: int, _: int) -> tuple[Any, bool]:
        if isinstance(encoders[j], Measurement):
            return encoders[j].standardised(values[j], encoders[j].name in logged)  # type: ignore[no-any-return]
        return encoders[j].standardised(values[j]), False

    found = run_tiles(one, len(encoders), 1)
    return [encoder for encoder, _ in found], [encoder.name for encoder, wild in found if wild]
