"""Tables whose samples are their columns, turned so that each sample is a row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse

from beltrami.formats.columns import unique_names
from beltrami.formats.h5ad import from_annotated
from beltrami.formats.limits import check_width
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing
from beltrami.tables.rules.profile import Profile
from beltrami.tables.rules.roles import roles_of
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table

# The column of a turned table that holds the source's column names.
_SAMPLE = "sample"


def turned(table: Table) -> Table:
    """The source's column names are the first column, and its labels of rows the column names."""
    if table.turned:
        return table
    rows = body_rows(table)
    roles = roles_of({name: Profile(table, name, rows) for name in table.columns})
    if table.matrix is not None:
        labels = list(table.columns)
    else:
        numeric = [name for name in roles if table.numbers[name].count]
        first = [name for name in list(roles)[:1] if roles[name] == "id"]
        labels = [name for name in roles if name not in numeric or name in first]
        labels = labels if numeric else labels[:1]
    names = table.text(labels[0])[rows].tolist() if labels else [""] * len(rows)
    notes = [*table.notes, "Turned the table, so that each of its columns is a row (--rows-are)."]
    if labels[1:]:
        notes.append(f"Left out, as describing the features: {listing(labels[1:])}.")
    if table.matrix is None:
        result = _of_columns(table, [name for name in roles if name not in labels], names, rows)
    else:
        result = _of_matrix(table, names if labels else None)
    return replace(result, notes=notes, turned=True, decimal=table.decimal, missing=table.missing)


def _of_columns(table: Table, samples: list[str], names: list[str], rows: np.ndarray) -> Table:
    if not samples:
        raise ValueError(
            f"{table.name} has no columns to be rows under {option('rows_are', 'features')}."
        )
    check_width(f"{table.name}, once turned,", len(rows))
    reads = [table.numbers[name] for name in samples]
    plain = not any(len(read.words) or read.unit or read.doubt is not None for read in reads)
    cells = [read.values for read in reads] if plain else [table.text(name) for name in samples]
    block = np.ascontiguousarray(np.array(cells).T[rows])
    headings = [_SAMPLE, *names]
    columns = [pa.array(samples), *(pa.array(row, from_pandas=True) for row in block)]
    named = dict(zip(unique_names(headings), columns, strict=True))
    return Table(table.name, named, commas_likely=table.commas_likely)


def _of_matrix(table: Table, names: list[str] | None) -> Table:
    if table.annotated is not None and table.matrix_names:
        return Table(**vars(from_annotated(table.annotated.T, table.name, table.matrix_key)))
    matrix = table.matrix.T  # type: ignore[union-attr]
    matrix = scipy.sparse.csr_array(matrix) if scipy.sparse.issparse(matrix) else matrix
    columns = {_SAMPLE: pa.array(table.matrix_names)} if table.matrix_names else {}
    names = unique_names(names) if names else None
    return Table(table.name, columns, matrix, matrix_names=names, matrix_key=table.matrix_key)
