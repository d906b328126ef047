"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from beltrami.formats import limits, text
from beltrami.formats.columns import Column, as_column, as_json, unique_names
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_frame
from beltrami.formats.limits import Refusal

# Arrow parses this many bytes at a time. It must be more than the longest line.
_BLOCK_BYTES = 1 << 24
# The rows that are Python objects at a time while they are written.
_BATCH_ROWS = 4096
_NOT_LINES = (
    "Beltrami reads JSON Lines, with one object on each line. For other JSON, save the table as "
    "Parquet, as in pandas.read_json(...).to_parquet(...)."
)


def recognises(data: bytes) -> bool:
    """Whether text starts as JSON does: with an object, or a list of them."""
    return bool(re.match(rb'\s*+(?:\[\s*+)?\{\s*+"[^"\r\n]*+"\s*+:', data))


def parse(data: bytes, name: str) -> Contents:
    """A field of a nested object is the column ``outer.inner``."""
    if not re.match(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\S", data):
        _check_one_row(data, name)
    try:
        arrow = _with_arrow(data)
    except pa.ArrowInvalid:  # Arrow takes no column of mixed types, and names no line.
        arrow = _line_by_line(data, name)
    flat = arrow
    while any(pa.types.is_struct(kind) for kind in flat.schema.types):
        flat = flat.flatten()
    return replace(from_frame(flat, name), original=lambda: [arrow])


def _check_one_row(data: bytes, name: str) -> None:
    """Refuse one JSON document, unless it is a single row with a plain value in it."""
    try:
        whole = json.loads(data)
    except (ValueError, RecursionError):
        return  # The fault is on some line.
    nested = not isinstance(whole, dict) or len(text.numbered_lines(data)) > 1
    if nested or all(isinstance(value, dict | list) for value in whole.values()):
        raise Refusal(f"{name} is one JSON document. {_NOT_LINES}")


def _with_arrow(data: bytes) -> Any:
    import pyarrow.json

    def parsed(schema: Any) -> Any:
        blocks = pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES)
        types = pyarrow.json.ParseOptions(explicit_schema=schema)
        return pyarrow.json.read_json(pa.BufferReader(data), blocks, types)

    arrow = parsed(None)
    # Arrow takes text such as 2024-01-31 for a time, and would write it back with another spelling.
    schema = pa.schema(map(_without_times, arrow.schema))
    arrow = arrow if schema == arrow.schema else parsed(schema)
    arrow.validate(full=True)
    if re.search(rb":\s*+-?\d{19,}+[\s,}]", data) and _has_rounded_keys(arrow):
        raise pa.ArrowInvalid("a whole number is past the range of int64")
    return arrow


def _has_rounded_keys(arrow: Any) -> bool:
    floats = (column for column in arrow.columns if pa.types.is_floating(column.type))
    return any((abs(column.to_numpy()) >= 2**63).any() for column in floats)


def _without_times(field: Any) -> Any:
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_without_times, kind)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_without_times(kind.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(kind) else field


def _line_by_line(data: bytes, name: str) -> Any:
    rows = []
    for number, line in text.numbered_lines(data):
        try:
            rows.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            fault = getattr(error, "msg", "it cannot be read")
            raise Refusal(f"{name}, line {number} is not JSON ({fault}). {_NOT_LINES}") from None
        if not isinstance(rows[-1], dict):
            raise Refusal(f"{name}, line {number} is not an object. {_NOT_LINES}")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    limits.check_width(name, len(keys))
    with limits.reading(name, "JSON Lines"):
        return pa.table({key: _column([row.get(key) for row in rows]) for key in keys})


def _column(values: list[Any]) -> Column:
    """Values of several types become text, in which lists and objects are still JSON."""
    column = as_column(values)
    if column.type != pa.string():
        return column
    return pa.array([v if v is None or isinstance(v, str) else as_json(v) for v in values])


def write(contents: Contents, path: Path) -> None:
    with text.writing(path) as stream:
        for part in contents.parts():
            if len(set(part.column_names)) < part.num_columns:
                part = part.rename_columns(unique_names(part.column_names))
            for batch in part.to_batches(_BATCH_ROWS):
                lines = (as_json(_finite(row)) + "\n" for row in batch.to_pylist())
                stream.write("".join(lines).encode())


def _finite(value: Any) -> Any:
    """JSON has no NaN, which becomes null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return value if value == value else None
