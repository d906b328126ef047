"""DataFrames in memory: pandas, Polars and Arrow."""

from typing import Any

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.columns import Column, as_category, as_column, unique_names
from beltrami.formats.contents import Contents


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
    if hasattr(frame, "iloc"):
        headings, columns = frame_columns(frame)
    else:
        arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
        headings, columns = arrow.column_names, arrow.columns
    columns = [c.cast(pa.large_string()) if c.type == pa.string_view() else c for c in columns]
    return Contents(
        name, dict(zip(unique_names(headings), columns, strict=True)), headings=headings
    )
