"""JSON Lines: an object on each line, whose keys are the columns. A list of objects is read too."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from beltrami.formats import limits, text
from beltrami.formats.columns import NO_TYPE, Column, as_json, unique_names
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_frame
from beltrami.formats.limits import Refusal

# Arrow parses this many bytes at a time. It must be more than the longest line.
_BLOCK_BYTES = 1 << 24
# The rows that are Python objects at a time while they are written.
_BATCH_ROWS = 4096
_NOT_LINES = (
    "Beltrami reads an object for each row, one on each line or all in a list. For other JSON, "
    "save the table as Parquet, as in pandas.read_json(...).to_parquet(...)."
)


def recognises(data: bytes) -> bool:
    """Whether text starts as JSON does: with an object, or a list of them."""
    return bool(re.match(rb'\s*+(?:\[\s*+)?\{\s*+"[^"\r\n]*+"\s*+:', data))


def parse(data: bytes, name: str) -> Contents:
    """A field of a nested object is the column ``outer.inner``."""
    several = re.match(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\S", data)
    if not several and (rows := _of_one_document(data, name)) is not None:
        arrow = _as_table(rows, name)
    else:
        try:
            arrow = _with_arrow(data)
        except pa.ArrowInvalid:  # Arrow takes no column of mixed types, and names no line.
            arrow = _as_table(_line_by_line(data, name), name)
    flat = arrow
    while any(pa.types.is_struct(kind) for kind in flat.schema.types):
        flat = flat.flatten()
    return replace(from_frame(flat, name), original=lambda: [arrow])


def _of_one_document(data: bytes, name: str) -> list[Any] | None:
    """The rows of a list of objects, or one row on one line; None if the text is not one value."""
    try:
        whole = json.loads(data)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and re.match(rb"\s*+\[\s*+\{", data):
            raise _not_json(name, error.lineno, error) from None
        return None
    # A web service puts its rows under one key, beside details such as their count.
    inner = whole.values() if isinstance(whole, dict) and ".jsonl" not in name else [whole]
    lists = [v for v in inner if isinstance(v, list) and all(isinstance(row, dict) for row in v)]
    if len(lists := [rows for rows in lists if len(rows) > 1 or rows is whole]) == 1:
        return lists[0]
    one_line = isinstance(whole, dict) and len(text.numbered_lines(data)) == 1
    if one_line and not all(isinstance(value, dict | list) for value in whole.values()):
        return [whole]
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


def _line_by_line(data: bytes, name: str) -> list[Any]:
    rows = []
    for number, line in text.numbered_lines(data):
        try:
            rows.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            raise _not_json(name, number, error) from None
        if not isinstance(rows[-1], dict):
            raise Refusal(f"{name}, line {number} is not an object. {_NOT_LINES}")
    return rows


def _not_json(name: str, line: int, error: Exception) -> Refusal:
    fault = getattr(error, "msg", "it cannot be read")
    return Refusal(f"{name}, line {line} is not JSON ({fault}). {_NOT_LINES}")


def _as_table(rows: list[Any], name: str) -> Any:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    limits.check_width(name, len(keys))
    with limits.reading(name, "JSON Lines"):
        return pa.table({key: _column([row.get(key) for row in rows]) for key in keys})


def _column(values: list[Any]) -> Column:
    """Values of several types become text, in which lists and objects are still JSON."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 or kinds <= {int, float}:
        with suppress(*NO_TYPE):
            return pa.array(values)
    cells = (v if v is None or isinstance(v, str) else as_json(v) for v in values)
    # Text that was cut within an emoji ends in half of one, which stays an escape.
    return pa.array([c and c.encode("utf-8", "backslashreplace") for c in cells], pa.string())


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
