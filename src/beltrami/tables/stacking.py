"""The rows of two tables as one table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from beltrami.formats.columns import Column, as_text
from beltrami.tables.answers import row_numbers
from beltrami.tables.table import Table


def stacked(first: Table, second: Table, column: str, labels: tuple[str, str]) -> Table:
    """``first``'s rows, then ``second``'s, with a new ``column`` that has a label for each table.

    It has the columns of ``first``. Those that ``second`` lacks are empty in its rows.
    """
    counts = [first.n_rows, second.n_rows]
    columns = {name: _joined(own, second, name) for name, own in first.columns.items()}
    columns[column] = pa.array(labels).take(np.repeat([0, 1], counts))
    return replace(
        first,
        columns=columns,
        matrix=_matrices(first, second),
        headings=first.headings and [*first.headings, column],
        lines=np.concatenate([row_numbers(first), row_numbers(second)]),
        annotated=None,
        original=None,
    )


def _joined(own: Column, second: Table, name: str) -> Column:
    match = second.match(name)
    other = pa.nulls(second.n_rows, own.type) if match is None else second.columns[match]
    if other.type != own.type or pa.types.is_dictionary(own.type):
        own, other = as_text(own), as_text(other)
    return pa.chunked_array([*pa.chunked_array(own).chunks, *pa.chunked_array(other).chunks])


def _matrices(first: Table, second: Table) -> Any:
    upper, lower = first.matrix, second.matrix
    if upper is None and lower is None:
        return None
    if upper is None or lower is None:
        raise ValueError(f"Only one of {first.name} and {second.name} is an array.")
    if order := second.matrix_order(first.matrix_names):
        lower = lower[:, order]
    if upper.shape[1] != lower.shape[1]:
        raise ValueError(
            f"{first.name} has {upper.shape[1]:,} columns, and {second.name} has "
            f"{lower.shape[1]:,}. Give rows of the same kind."
        )
    if sp.issparse(upper) or sp.issparse(lower):
        return sp.vstack([sp.csr_array(upper), sp.csr_array(lower)], format="csr")
    return np.concatenate([upper, lower])
