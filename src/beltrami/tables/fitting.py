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
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.encoders.measurement import Measurement
from beltrami.tables.encoders.points import Place, Vector
from beltrami.tables.encoders.protocol import Encoding, Geometry
from beltrami.tables.encoders.words import Words
from beltrami.tables.rules import vocabulary
from beltrami.tables.rules.families import are_distances, cell_sample
from beltrami.tables.rules.patterns import FEW_ROWS
from beltrami.tables.rules.selection import MEASURED, Candidates
from beltrami.tables.table import Table


class Fitted(NamedTuple):
    encoding: Encoding
    geometry: Geometry
    notes: list[str]


def of_matrix(table: Table, choices: Choices, scale: str, metric: object) -> Fitted:
    """An array is used as it is, unless it holds distances, raw counts or its rows' numbers."""
    matrix: Any = table.matrix
    names = None if table.matrix_names is None else tuple(table.matrix_names)
    plain = Matrix(matrix.shape[1], names)
    if metric == "precomputed" or (metric is None and scale == "auto" and are_distances(matrix)):
        return Fitted(plain, "distances", [])
    notes = []
    if not choices.columns and table.block_shape is None and _counts_its_rows(matrix):
        plain, matrix = (
            Matrix(matrix.shape[1] - 1, names and names[1:], counter=True),
            matrix[:, 1:],
        )
        notes.append("Left out the first column, which counts the rows (--columns '*').")
    if scale == "auto" and table.block_shape is None and are_raw_counts(matrix):
        return Fitted(Counts(plain, CountAxes.of(matrix)), "counts", notes)
    return Fitted(plain.standardised(matrix) if scale == "standard" else plain, "array", notes)


def _counts_its_rows(matrix: Any) -> bool:
    if scipy.sparse.issparse(matrix) or len(matrix) < FEW_ROWS or matrix.shape[1] < 2:
        return False
    # The first rows settle it for most arrays, without a pass over a file on disk.
    parts = matrix[:FEW_ROWS, 0], matrix[:, 0]
    return all(np.all(np.diff(part.astype(float)) == 1) and part[0] % 1 == 0 for part in parts)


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
            encoders.append(Place(name, places[name], on_arcs))
        elif role == "vectors":
            encoders.append(_vector(table, name))
        elif role == "category" and not (family and column.is_numeric):
            encoders.append(Category.of(table, name))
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
