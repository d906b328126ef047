"""Results written beside the rows they belong to."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats import formulas, frames, h5ad
from beltrami.formats.columns import Column, as_array, as_text, is_text, spread_column
from beltrami.formats.contents import Contents
from beltrami.formats.registry import write_file, writer_for
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.numbers import with_points
from beltrami.tables.preparation import Prepared
from beltrami.tables.table import Table


@dataclass(frozen=True)
class Results:
    """What a command adds, for the rows of ``Prepared.X``: new columns, and a method's map."""

    columns: dict[str, Any] = field(default_factory=dict)
    coordinates: Array | None = None
    method: str = ""


def output_format(path: Path, table: Table | None = None) -> None:
    """Refuse a ``path`` that asks for no format, or for one that ``table`` will not fit."""
    # There is at least one new column.
    shape = (0, 1) if table is None else (table.n_rows, len(table.columns) + 1)
    writer = writer_for(path)
    writer.check_fits(*shape)
    writer.check_cells({} if table is None else table.columns)


def write_results(
    prepared: Prepared,
    results: Results,
    path: Path,
    only: Array | None = None,
    verbatim: bool = False,
) -> list[str]:
    """Write every input row, or ``only`` some, with its results; "-" is standard output.

    Returns notes for the user. With ``verbatim``, a CSV keeps text that would run as a formula.
    """
    table, writer = prepared.table, writer_for(path)
    # An AnnData has its own place for a map.
    as_columns = Results(results.columns) if writer.takes == "annotated" else results
    new, notes = added_columns(prepared, as_columns)
    writer.check_fits(table.n_rows if only is None else len(only), len(table.columns) + len(new))
    if writer.takes == "matrix":
        contents = Contents(path.name, matrix=_main_result(prepared, results, only))
    elif writer.takes == "annotated":
        data, more = _annotated(prepared, results, new)
        contents = Contents(path.name, annotated=data if only is None else data[only].copy())
        notes += more
    elif writer.takes == "parts" and table.original:
        contents = Contents(path.name, original=lambda: _beside_original(table, new, only))
    else:
        converted = {"text": _as_written, "types": _for_sheet}.get(writer.takes, typed_column)
        columns = {name: converted(prepared, name) for name in table.columns} | new
        if only is not None:
            columns = {name: column.take(only) for name, column in columns.items()}
        contents = Contents(path.name, columns, headings=[*(table.headings or table.columns), *new])
        if writer.takes == "text" and not verbatim:
            contents, more = _without_formulas(contents, table)
            notes += more
    write_file(replace(contents, compression=table.compression), path)
    return notes


def _beside_original(table: Table, new: dict[str, Column], only: Array | None) -> Iterator[Any]:
    """The source's own columns and metadata with the ``new`` columns, some rows at a time."""
    start, chosen = 0, dict[int, Any]()
    for part in map(frames.open_to_columns, table.parts()):
        names = free_names(list(new), part.column_names)
        for name, column in zip(names, new.values(), strict=True):
            part = part.append_column(name, column[start : start + len(part)])
        if only is None:
            yield part
        else:  # Arrow can slice every type, but cannot take rows of some.
            here = only[(only >= start) & (only < start + len(part))]
            chosen |= {row: part.slice(row - start, 1) for row in here}
        start += len(part)
    if only is not None:
        rows = pa.concat_tables([chosen[row] for row in only]).combine_chunks()
        for name, index in frames.range_index(rows.schema, start).items():
            rows = rows.add_column(0, name, pa.array(index).take(only))
        yield rows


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
    return spread_column(values, prepared.rows, prepared.table.n_rows)


def _as_written(prepared: Prepared, name: str) -> Column:
    """A column as it came, except that the decimal commas of quantities become points."""
    column, read = prepared.table.columns[name], prepared.table.numbers[name]
    quantity = prepared.roles[name] not in ("id", "date") and read.are_the_rule
    if read.mark != "," or not quantity or read.doubt is not None:
        return column
    return pc.if_else(np.isnan(read.values), column, with_points(column))


def typed_column(prepared: Prepared, name: str) -> Column:
    """Text becomes numbers in features, and elsewhere only if writing them gives the same text."""
    table = prepared.table
    column, read = _as_written(prepared, name), table.numbers[name]
    feature = prepared.roles[name] == "feature" and prepared.schema.roles.get(name) != "category"
    if not is_text(column) or len(read.words) or read.unit or not (feature or table.sep):
        return column
    whole = read.values.dtype.kind != "f"
    typed = pa.array(read.values.astype(np.int64 if whole else float), from_pandas=True)
    # Past 2⁵³ a float drops the last digits of a whole number.
    if feature and (whole or not pc.any(pc.match_substring_regex(column, r"^\W*\d{16}")).as_py()):
        return typed
    same = read.count and pc.all(pc.equal(as_text(typed), as_text(column))).as_py()
    return typed if same else column


def _for_sheet(prepared: Prepared, name: str) -> Column:
    """A sheet's column of numbers and words was read as text, and goes out as both again."""
    table = prepared.table
    column, read = table.columns[name], table.numbers[name]
    if table.lines is not None and not table.sep and is_text(column) and read.count:
        numbers = pa.array(read.values.astype(float), from_pandas=True)
        is_word = as_array(pc.not_equal(as_text(numbers), as_text(column)))
        if np.any(is_word & np.isnan(read.values)):
            return pa.UnionArray.from_sparse(pa.array(is_word.view(np.int8)), [numbers, column])
    return typed_column(prepared, name)


def _main_result(prepared: Prepared, results: Results, only: Array | None) -> Array:
    """An array has room for one result: the chosen rows, the map, or the first new column."""
    if only is not None:
        return only
    if results.coordinates is not None:
        return prepared.spread(results.coordinates)
    column = _at_rows(prepared, next(iter(results.columns.values())))
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    values = as_array(column)
    return as_array(as_text(column)).astype(str) if values.dtype == object else values


def _annotated(
    prepared: Prepared, results: Results, new: dict[str, Column]
) -> tuple[Any, list[str]]:
    """The input AnnData or a new one, with the results in it; and notes."""
    table, notes, maps = prepared.table, [], {}
    data = table.annotated
    if data is None:
        features, names = table.matrix, table.matrix_names
        if features is None:
            features, names = _numbers_of_features(prepared)
        in_matrix = set(names or ()) if table.matrix is None else set()
        carried = {n: typed_column(prepared, n) for n in table.columns if n not in in_matrix}
        data = h5ad.new_annotated(features, names, carried, table.row_names)
    if results.coordinates is not None:
        [key] = free_names([f"X_{results.method}"], data.obsm)
        maps[key] = prepared.spread(results.coordinates)
        notes.append(f"The map is obsm[{key!r}]. In scanpy: sc.pl.embedding(adata, {key[2:]!r}).")
    # Clusters and classes must be categories of text, or scanpy colours them as quantities.
    new = {n: c.cast(pa.string()) if pa.types.is_integer(c.type) else c for n, c in new.items()}
    return h5ad.with_results(data, new, maps), notes


def _without_formulas(contents: Contents, table: Table) -> tuple[Contents, list[str]]:
    """CSV cannot mark a cell as text, except by an apostrophe in front. Also gives a note."""
    headings = pa.array(contents.headings, pa.string())
    count, columns = pc.sum(formulas.are_formulas(headings)).as_py(), dict(contents.columns)
    for name, column in contents.columns.items():
        read = table.numbers.get(name)
        plain = read is not None and not (len(read.words) or read.unit or table.missing)
        if plain or pa.types.is_primitive(column.type):
            continue
        cells = columns[name] = as_text(column)
        if found := pc.sum(formulas.are_formulas(cells)).as_py():
            columns[name], count = formulas.guarded(cells), count + found
    note = (
        f"Put an apostrophe in {counted(count, 'cell')} that a spreadsheet would run as a formula "
        f"({option('verbatim')})."
    )
    safe = replace(contents, columns=columns, headings=formulas.guarded(headings).to_pylist())
    return safe, [note] if count else []


def _numbers_of_features(prepared: Prepared) -> tuple[Array, list[str] | None]:
    """The features that are columns of numbers, as they came; or else those that were made."""
    reads = {
        n: prepared.table.numbers[n] for n, role in prepared.roles.items() if role == "feature"
    }
    if names := [name for name, read in reads.items() if read.are_the_rule]:
        return np.column_stack([reads[name].values for name in names]), names
    return prepared.spread(prepared.X), prepared.feature_names
