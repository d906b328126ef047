"""Labels given in a file of suggested rows, put back at the rows they belong to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.tables.read import read_table
from beltrami.tables.table import Table
from beltrami.tables.write import free_names

#: The columns that ``--suggest`` adds: where each row came from, and room for its label.
ROW, LABEL = "input_row", "label"
# A spreadsheet may round the numbers that it saves, but not by this share.
_ROUNDING = 0.01


def row_numbers(table: Table) -> Array:
    return np.arange(table.n_rows) if table.lines is None else table.lines


def with_answers(table: Table, paths: Sequence[Path], target: str | None) -> tuple[Table, str]:
    """A table of one column, ``target`` with the files' labels filled in, and that column's name.

    A label in a file replaces the table's own, and one in an earlier file.
    """
    name = (table.match(target) or target) if target else free_names([LABEL], table.columns)[0]
    cells = table.text(name).copy() if name in table.columns else np.full(table.n_rows, "", object)
    for answers in map(read_table, paths):
        rows = _rows(table, answers, name)
        column = answers.find(name, option("labels"))
        filled = answers.labels(column) != ""
        if not filled.any():
            raise ValueError(
                f"The column {column!r} of {answers.name} is empty. Fill it in, or name the "
                f"column of labels with {option('target')}."
            )
        cells[rows[filled]] = answers.text(column)[filled]
    return replace(table, columns={name: pa.array(cells, pa.string())}, headings=None), name


def _rows(table: Table, answers: Table, target: str) -> Array:
    """The position in ``table`` of each row of ``answers``."""
    key = answers.find(free_names([ROW], table.columns)[0], option("labels"))
    numbers, wanted = row_numbers(table), answers.numbers[key].values
    rows: Array = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
    if len(absent := np.flatnonzero(numbers[rows] != wanted)):
        raise ValueError(f"{answers.cell(key, absent[0])} is not a row of {table.name}.")
    for name in (n for n in answers.columns if n in table.columns and n != target):
        here, there = answers.numbers[name], table.numbers[name]
        if here.form == there.form == "number":
            ours, theirs = there.values[rows].astype(float), here.values.astype(float)
            room = _ROUNDING * np.nanmax(np.abs(ours), initial=0)
            if len(moved := np.flatnonzero(np.abs(ours - theirs) > room)):
                raise ValueError(
                    f"{answers.cell(name, moved[0])} in {answers.name} differs from "
                    f"{table.place(rows[moved[0]])} of {table.name}. Give the file that the rows "
                    "were suggested from, in its first order."
                )
    return rows
