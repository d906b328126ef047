"""The cells of a feature as numbers, and the rows that have any."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.table import Table


def measurements(table: Table, name: str, rows: Array, ignorable: bool = True) -> Array:
    """A whole column as numbers, with NaN for gaps. Anything else in ``rows`` is an error."""
    read = table.numbers[name]
    instead = f", or pass {option('ignore', name)}" if ignorable else ""
    words = read.words[np.isin(read.words, rows)] if len(read.words) else read.words
    if len(words):
        raise ValueError(
            f"{table.cell(name, int(words[0]))} is not a number. Correct it, name it with "
            f"{option('missing')} if it means no value{instead}."
        )
    if read.doubt is not None:
        raise ValueError(
            f"{table.cell(name, read.doubt)} could have decimals or thousands. "
            f"Name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
        )
    if read.values.dtype.kind == "f" and (infinite := np.isinf(read.values[rows])).any():
        row = int(rows[infinite.argmax()])
        raise ValueError(f"{table.cell(name, row)} is infinite. Correct it or empty it{instead}.")
    return read.values


def measured_rows(table: Table, columns: list[Array], rows: Array) -> tuple[Array, list[str]]:
    """Those of ``rows`` with at least one measurement, and notes on the rows left without."""
    notes = []
    if len(rows) < table.n_rows:
        what = counted(table.n_rows - len(rows), "row")
        notes.append(f"Empty results for {what} of totals or averages ({table.place(len(rows))}).")
    empty = rows
    for column in columns:
        empty = empty[np.isnan(column[empty])] if len(empty) else empty
    if len(empty) == len(rows):
        raise ValueError(f"No row of {table.name} has a measurement.")
    if len(empty):
        notes.append(
            f"Empty results for {counted(len(empty), 'row')} with no measurements "
            f"({'first at ' if len(empty) > 1 else ''}{table.place(int(empty[0]))})."
        )
    return np.delete(rows, empty), notes
