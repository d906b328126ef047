"""DataFrames in memory: pandas, Polars and Arrow, and what pandas notes in an Arrow table."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.columns import NO_TYPE, Column, as_category, as_column, unique_names
from beltrami.formats.contents import Contents

# Spark reads only the columns that it finds under this key, so it would not see new ones.
_SPARK_COLUMNS = b"org.apache.spark.sql.parquet.row.metadata"


def frame_columns(frame: Any) -> tuple[list[str], list[Column]]:
    """The headings and columns of a pandas DataFrame. An index that says something comes first."""
    import pandas as pd

    headings, columns = [], []
    if not (frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame)))):
        for level, heading in enumerate(frame.index.names):
            headings.append("index" if heading is None else str(heading))
            column = as_column(frame.index.get_level_values(level))
            columns.append(as_category(column))
    for heading, values in frame.items():
        headings.append(" ".join(map(str, heading)) if isinstance(heading, tuple) else str(heading))
        sparse = isinstance(values.dtype, pd.SparseDtype)
        columns.append(as_column(values.sparse.to_dense() if sparse else values))
    return headings, columns


def from_frame(frame: Any, name: str) -> Contents:
    """A pandas or Polars DataFrame, or an Arrow table."""
    limits.check_width(name, len(frame.columns))
    if not hasattr(frame, "iloc"):
        return from_arrow(frame.to_arrow() if hasattr(frame, "to_arrow") else frame, name)
    contents = from_columns(*frame_columns(frame), name)

    def original() -> list[Any]:
        try:
            return [pa.Table.from_pandas(frame)]
        except NO_TYPE:
            return [pa.table(contents.columns)]  # Mixed cells have no type, and go out as text.

    return replace(contents, original=original)


def from_arrow(arrow: Any, name: str) -> Contents:
    """Arrow stores a pandas index or categorical of numbers as plain numbers, a range as none."""
    limits.check_width(name, arrow.num_columns)
    arrow.validate(full=True)
    about = arrow.schema.pandas_metadata or {}
    coded = [c["field_name"] for c in about.get("columns", []) if c["pandas_type"] == "categorical"]
    coded += about.get("index_columns", [])
    ranges = range_index(arrow.schema, len(arrow))
    columns = [as_category(pa.array(rows)) for rows in ranges.values()]
    for heading, column in zip(arrow.column_names, arrow.columns, strict=True):
        columns.append(as_category(column) if heading in coded else column)
    contents = from_columns([*ranges, *arrow.column_names], columns, name)
    repeated = len(set(arrow.column_names)) < arrow.num_columns  # Few programs read such a file.
    return replace(contents, original=None if repeated else lambda: [arrow])


def from_columns(headings: list[str], columns: list[Column], name: str) -> Contents:
    # Few of Arrow's functions take the layout in which Polars keeps text.
    columns = [c.cast(pa.large_string()) if c.type == pa.string_view() else c for c in columns]
    named = dict(zip(unique_names(headings), columns, strict=True))
    return Contents(name, named, headings=headings)


def range_index(schema: Any, n_rows: int) -> dict[str, range]:
    """A pandas index that is stored as its first and last number, if it says something."""
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, dict):
            rows = range(level["start"], level["stop"], level["step"])
            if len(rows) == n_rows and (level["name"] or rows != range(n_rows)):
                return {str(level["name"] or "index"): rows}
    return {}


def open_to_columns(arrow: Any) -> Any:
    """The table with all its metadata but what would keep a reader from seeing new columns."""
    metadata = dict(arrow.schema.metadata or {})
    metadata.pop(_SPARK_COLUMNS, None)
    about = arrow.schema.pandas_metadata or {}
    # pandas would fail to turn a new heading into a number, a date or a tuple like the others.
    if [level["pandas_type"] for level in about.get("column_indexes", [])] not in (
        [],
        ["unicode"],
        ["object"],
    ):
        metadata[b"pandas"] = json.dumps(about | {"column_indexes": []}).encode()
    return arrow.replace_schema_metadata(metadata or None)
