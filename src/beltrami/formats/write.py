"""Results written beside the rows they belong to."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats import annotated
from beltrami.formats.atomic import atomic
from beltrami.formats.frames import as_column
from beltrami.formats.workbook import SHEET_COLUMNS, SHEET_ROWS, write_workbook
from beltrami.formats.write_text import formula_notes, write_delimited
from beltrami.runtime.arrays import Array
from beltrami.tables import numbers
from beltrami.tables.numbers import Column
from beltrami.tables.preparation import Prepared
from beltrami.tables.table import Table, as_text

_FORMATS = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".xlsx", ".parquet", ".npy", ".h5ad")


@dataclass(frozen=True)
class Results:
    """What a command adds, for the rows of ``Prepared.X``: new columns, and a method's map."""

    columns: dict[str, Any] = field(default_factory=dict)
    coordinates: Array | None = None
    method: str = ""


def output_format(path: Path, table: Table | None = None) -> str:
    """The format that ``path`` asks for; an error if there is none, or ``table`` won't fit it."""
    name = path.name.lower() if path.suffix else ".csv"
    suffix = next((suffix for suffix in _FORMATS if name.endswith(suffix)), None)
    if suffix is None:
        raise ValueError(f"Cannot write {path.name}. End its name in {', '.join(_FORMATS)}.")
    if suffix == ".h5ad":
        annotated.require_anndata()
    fits = table is None or (table.n_rows < SHEET_ROWS and len(table.columns) < SHEET_COLUMNS)
    if suffix == ".xlsx" and not fits:
        raise ValueError(_TOO_LARGE)
    return suffix


_TOO_LARGE = (
    f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. Write CSV or Parquet."
)


def write_results(
    prepared: Prepared, results: Results, path: Path, only: Array | None = None
) -> list[str]:
    """Write every input row, or ``only`` some, with its results; "-" is standard output.

    Returns notes for the user.
    """
    table = prepared.table
    suffix = output_format(path, table)
    as_map = suffix == ".h5ad"
    new, notes = added_columns(prepared, Results(results.columns) if as_map else results)
    if suffix == ".npy":
        _write_npy(prepared, results, path, only)
    elif as_map:
        notes += _write_h5ad(prepared, results, new, path, only)
    else:
        text = "sv" in suffix
        old = [
            _as_written(prepared, n) if text else typed_column(prepared, n) for n in table.columns
        ]
        columns = [c if only is None else c.take(only) for c in [*old, *new.values()]]
        headings = [*(table.headings or table.columns), *new]
        if text:
            write_delimited(headings, columns, path, suffix)
            notes += formula_notes(table)
        elif suffix == ".xlsx":
            if len(columns) > SHEET_COLUMNS:
                raise ValueError(_TOO_LARGE)
            with atomic(path) as temporary:
                write_workbook(headings, columns, temporary)
        else:
            import pyarrow.parquet

            with atomic(path) as temporary:
                pyarrow.parquet.write_table(pa.table(columns, [*table.columns, *new]), temporary)
    return notes


def added_columns(prepared: Prepared, results: Results) -> tuple[dict[str, Column], list[str]]:
    """The results as columns of the whole table, under names that it lacks; and notes on those."""
    taken, added = prepared.table.columns, {}
    if results.coordinates is not None:
        added = {f"dim_{j + 1}": axis for j, axis in enumerate(results.coordinates.T)}
    # The coordinates are renamed together, so that they are never mixed with an earlier map's.
    names = free_names(list(added), taken)
    names += [free_names([name], taken)[0] for name in results.columns]
    wanted = added | results.columns
    notes = [
        f"The input has a column of that name, so ours is {name!r}."
        for name in names
        if name not in wanted
    ]
    return {n: _at_rows(prepared, v) for n, v in zip(names, wanted.values(), strict=True)}, notes


def free_names(names: list[str], taken: Collection[str]) -> list[str]:
    while any(name in taken for name in names):
        names = [f"{name}_beltrami" for name in names]
    return names


def _at_rows(prepared: Prepared, values: Any) -> Column:
    source = np.full(prepared.table.n_rows, -1)
    source[prepared.rows] = np.arange(len(prepared.rows))
    return as_column(values).take(pa.array(source, mask=source < 0))


def _as_written(prepared: Prepared, name: str) -> Column:
    """A column as it came, except that the decimal commas of quantities become points."""
    column, read = prepared.table.columns[name], prepared.table.numbers[name]
    quantity = prepared.roles[name] not in ("id", "date") and read.count > len(read.words)
    if read.mark != "," or not quantity or read.doubt is not None:
        return column
    return pc.if_else(np.isnan(read.values), column, numbers.with_points(column))


def typed_column(prepared: Prepared, name: str) -> Column:
    """Text becomes numbers in features, and elsewhere only if writing them gives the same text."""
    table = prepared.table
    column, read = _as_written(prepared, name), table.numbers[name]
    feature = prepared.roles[name] == "feature"
    if not numbers.is_text(column) or len(read.words) or read.unit or not (feature or table.sep):
        return column
    whole = read.values.dtype.kind != "f"
    typed = pa.array(read.values.astype(np.int64 if whole else float), from_pandas=True)
    # Past 2⁵³ a float drops the last digits of a whole number.
    if feature and (whole or not pc.any(pc.match_substring_regex(column, r"^\W*\d{16}")).as_py()):
        return typed
    same = read.count and pc.all(pc.equal(as_text(typed), as_text(column))).as_py()
    return typed if same else column


def _write_npy(prepared: Prepared, results: Results, path: Path, only: Array | None) -> None:
    """An array has room for the main result only: the map, or else the first new column."""
    if only is not None:
        values = only
    elif results.coordinates is not None:
        values = prepared.spread(results.coordinates)
    else:
        column = _at_rows(prepared, next(iter(results.columns.values())))
        column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        values = numbers.as_array(column)
        if values.dtype == object:
            values = numbers.as_array(as_text(column)).astype(str)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.save(file, values, allow_pickle=False)


def _write_h5ad(
    prepared: Prepared, results: Results, new: dict[str, Column], path: Path, only: Array | None
) -> list[str]:
    table, notes, maps = prepared.table, [], {}
    data = table.annotated
    if data is None:
        features, names = table.matrix, table.matrix_names
        if features is None:
            names = [name for name, role in prepared.roles.items() if role == "feature"]
            features = np.column_stack([table.numbers[name].values for name in names])
        carried = {name: typed_column(prepared, name) for name in prepared.carried}
        data = annotated.new_annotated(features, names, carried)
    if results.coordinates is not None:
        [key] = free_names([f"X_{results.method}"], data.obsm)
        maps[key] = prepared.spread(results.coordinates)
        notes.append(f"The map is obsm[{key!r}]. In scanpy: sc.pl.embedding(adata, {key[2:]!r}).")
    # Clusters and classes must be categories of text, or scanpy colours them as quantities.
    new = {n: c.cast(pa.string()) if pa.types.is_integer(c.type) else c for n, c in new.items()}
    data = annotated.with_results(data, new, maps)
    with atomic(path) as temporary:
        (data if only is None else data[only].copy()).write_h5ad(temporary)
    return notes
