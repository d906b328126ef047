"""A command's outcome as the pandas DataFrame that its Python function returns."""

from typing import Any

import pandas as pd
import pyarrow as pa

from beltrami.tables.write import added_columns, typed_column
from beltrami.workflows.job import Job, Outcome

# pandas would turn whole numbers with gaps into floats, and flags with gaps into objects.
_WITH_GAPS = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in (f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))
}


def as_data_frame(job: Job, outcome: Outcome) -> Any:
    """The input's rows and columns, then the results. The notes are in ``attrs["notes"]``."""
    prepared = outcome.prepared
    # A frame from pandas, or an AnnData's, keeps its own index, headings and types.
    own = getattr(prepared.table.annotated, "obs", job.data)
    same_rows = isinstance(own, pd.DataFrame) and len(own) == prepared.table.n_rows
    if same_rows and not (own is job.data and prepared.table.turned):
        frame = own.copy()
    else:
        columns = {name: _values(typed_column(prepared, name)) for name in prepared.table.columns}
        frame = pd.DataFrame(columns, index=pd.RangeIndex(prepared.table.n_rows))
    added, renamed = added_columns(prepared, outcome.results)
    for name, column in added.items():
        frame[name] = _values(column)
    if outcome.only is not None:
        frame = frame.take(outcome.only)
    frame.attrs["notes"] = list(dict.fromkeys([*job.notes, *renamed]))
    if outcome.names:
        frame.attrs["names"] = {k: name or f"cluster {k}" for k, name in enumerate(outcome.names)}
    return frame


def _values(column: Any) -> Any:
    series = column.to_pandas(types_mapper=_WITH_GAPS.get if column.null_count else None)
    return series.array.copy()  # Arrow's memory is read-only.
