"""Arrow columns, which hold every table in memory: conversions to and from them, and names."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.neighbors.input.parquet import is_vector
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import from_tensor

#: An Arrow array, chunked or not. Arrow ships no types.
Column: TypeAlias = Any
#: What Arrow raises on Python values that have no one type.
NO_TYPE = (pa.ArrowException, OverflowError, TypeError, ValueError)


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def as_array(column: Column) -> Array:
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def as_column(values: Any) -> Column:
    """Values as an Arrow column. Where they have no one type, each becomes its text."""
    with suppress(*NO_TYPE):
        return pa.array(values, from_pandas=True)
    import pandas as pd

    absent = pd.isna(pd.Series(values, dtype=object)).tolist()
    cells = [None if gap else _flat(cell) for cell, gap in zip(values, absent, strict=True)]
    if all(cell is None or isinstance(cell, np.ndarray) for cell in cells):
        with suppress(*NO_TYPE):
            return pa.array(cells)
    # An array's own text leaves out digits, and the middle of a long one.
    cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    return pa.array([None if cell is None else str(cell) for cell in cells])


def _flat(cell: Any) -> Any:
    """An array, a tensor or a Series as one list of numbers; anything else as it is."""
    return np.ravel(from_tensor(cell)) if getattr(cell, "ndim", 0) else cell


def spread_column(values: Any, rows: Array, n_rows: int) -> Column:
    """A column that has ``values`` at ``rows``, which are in order, and is empty elsewhere."""
    if len(rows) == n_rows:
        return as_column(values)
    source = np.full(n_rows, -1, np.min_scalar_type(-n_rows))
    source[rows] = np.arange(len(rows))
    return as_column(values).take(pa.array(source, mask=source < 0))


def as_category(column: Column) -> Column:
    """Numbers that name rows or groups, and so are never a feature."""
    plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column.dictionary_encode() if plain else column


def as_text(column: Column) -> Column:
    """Any column as text, with "" where there is no value."""
    if pa.types.is_dictionary(column.type):
        parts = getattr(column, "chunks", [column])
        column = pa.chunked_array([p.dictionary_decode() for p in parts], column.type.value_type)
    kind = column.type
    if getattr(kind, "extension_name", "").startswith("pandas."):  # Periods and intervals.
        cells = pa.table({"cells": column}).to_pandas()["cells"]
        column = pa.array(list(map(str, cells)), pa.string(), mask=cells.isna().to_numpy())
        kind = column.type
    if pa.types.is_floating(kind):
        column = pc.cast(column, pa.float32()) if kind == pa.float16() else column
        column = pc.if_else(pc.is_nan(column), None, column)
    if (pa.types.is_primitive(kind) and not pa.types.is_temporal(kind)) or is_text(column):
        column = pc.cast(column, pa.string())
    elif is_vector(kind):
        column = _vectors_as_text(column)
    else:
        spelled = as_json if pa.types.is_nested(kind) else str
        column = pa.array([cell if cell is None else spelled(cell) for cell in column.to_pylist()])
    return pc.fill_null(pc.cast(column, pa.string()), "")


def _vectors_as_text(column: Column) -> Column:
    """Lists of numbers as in JSON, each number with the fewest digits that give it back."""
    parts = []
    for lists in getattr(column, "chunks", [column]):
        lengths = as_array(pc.list_value_length(lists).fill_null(0))
        numbers = pc.replace_substring_regex(as_text(lists.flatten()), "^$", "null")
        ends = pa.array([0, *lengths.cumsum()], pa.int32())
        spelled = pa.ListArray.from_arrays(ends, numbers, mask=lists.is_null())
        parts.append(pc.binary_join_element_wise("[", pc.binary_join(spelled, ", "), "]", ""))
    return pa.chunked_array(parts, pa.string())


def as_json(value: Any) -> str:
    """What JSON has no type for, such as a date, becomes its text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def empty_text(n_rows: int) -> Column:
    return pa.repeat("", n_rows)


def unique_names(headings: Sequence[str]) -> list[str]:
    """Names for columns: a blank heading becomes column_N, and a repeat gets _2, _3 and so on."""
    wanted = [heading.strip() or f"column_{j + 1}" for j, heading in enumerate(headings)]
    taken, repeats = set(wanted), dict[str, int]()
    names = []
    for name in wanted:
        unique = name
        while name in repeats and unique in taken:
            repeats[name] += 1
            unique = f"{name}_{repeats[name]}"
        repeats.setdefault(name, 1)
        taken.add(unique)
        names.append(unique)
    return names
