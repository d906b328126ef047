"""Tables whose columns have types: pandas and Polars DataFrames, and Parquet files."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from beltrami.formats import limits
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table, unique_names


def as_column(values: Any) -> Column:
    """Values as an Arrow column. Where they have no one type, each becomes its text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        import pandas as pd

        absent = pd.isna(pd.Series(values, dtype=object)).tolist()
        return pa.array([None if gap else str(v) for v, gap in zip(values, absent, strict=True)])


def frame_columns(frame: Any) -> tuple[list[str], list[Column]]:
    """The headings and columns of a pandas DataFrame. An index that says something comes first."""
    import pandas as pd

    headings, columns = [], []
    if not (frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame)))):
        for level, heading in enumerate(frame.index.names):
            headings.append("index" if heading is None else str(heading))
            column = as_column(frame.index.get_level_values(level))
            columns.append(_as_category(column))
    for heading, values in frame.items():
        headings.append(" ".join(map(str, heading)) if isinstance(heading, tuple) else str(heading))
        sparse = isinstance(values.dtype, pd.SparseDtype)
        columns.append(as_column(values.sparse.to_dense() if sparse else values))
    return headings, columns


def _as_category(column: Column) -> Column:
    """Numbers that name rows or groups, and so are never a feature."""
    plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column.dictionary_encode() if plain else column


def from_frame(frame: Any, name: str) -> Table:
    """A pandas or Polars DataFrame, or an Arrow table."""
    limits.check_width(name, len(frame.columns))
    if hasattr(frame, "iloc"):
        headings, columns = frame_columns(frame)
    else:
        arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
        headings, columns = arrow.column_names, arrow.columns
    columns = [c.cast(pa.large_string()) if c.type == pa.string_view() else c for c in columns]
    return Table(name, dict(zip(unique_names(headings), columns, strict=True)), headings=headings)


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    with limits.reading(path.name, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        stored = sum(about.row_group(g).total_byte_size for g in range(about.num_row_groups))
        # Runs of equal values take no room in the file, so count the cells as well.
        size = max(stored, 4 * about.num_rows * about.num_columns)
        limits.check_size(path.name, size, limits.MAX_BINARY_BYTES)
        arrow = file.read()
        arrow.validate(full=True)
        arrow = _as_pandas_had_it(arrow)
    return from_frame(arrow, path.name)


def _as_pandas_had_it(arrow: Any) -> Any:
    """Parquet stores an index or a categorical of numbers as plain numbers, and a range as none."""
    about = arrow.schema.pandas_metadata or {}
    index = about.get("index_columns", [])
    coded = [c["field_name"] for c in about.get("columns", []) if c["pandas_type"] == "categorical"]
    for j, heading in enumerate(arrow.column_names):
        if heading in index or heading in coded:
            arrow = arrow.set_column(j, heading, _as_category(arrow.column(j)))
    for level in (level for level in index if isinstance(level, dict)):
        rows = range(level["start"], level["stop"], level["step"])
        if len(rows) == len(arrow) and (level["name"] or rows != range(len(rows))):
            arrow = arrow.add_column(0, str(level["name"] or "index"), _as_category(pa.array(rows)))
    return arrow
