"""Spreadsheets."""

import datetime
import re
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.assembly import assemble
from beltrami.formats.header import HEAD_ROWS, find_layout
from beltrami.formats.limits import Refusal
from beltrami.formats.notation import cell_kind
from beltrami.formats.options import Options
from beltrami.runtime.wording import listing
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table, as_text

#: What a sheet can hold, the header included.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# The reader fills the whole rectangle in use, at about this many bytes a cell.
_CELL_BYTES = 40
# A sheet has no infinity and keeps 15 digits; numbers past these are written as text.
_LARGEST = {float: np.inf, int: 10**15}


def read_workbook(path: Path, how: Options) -> Table:
    from python_calamine import CalamineWorkbook

    with limits.reading(path.name, "a workbook"):
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            wanted = names if how.sheet is None else [_find_sheet(names, how.sheet, path.name)]
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in wanted
            }
    chosen = _data_sheet(grids, path.name)
    grid = grids[chosen]
    texts = ((line, list(map(_text, row))) for line, row in enumerate(grid, 1))
    filled = ((line, row) for line, row in texts if any(cell.strip() for cell in row))
    head = dict(islice(filled, HEAD_ROWS + (how.header or 0)))
    if not head:
        raise Refusal(f"{path.name} is empty.")
    layout = find_layout(head, how, "row")
    if len(grids) > 1:
        layout = replace(layout, notes=[f"Read the sheet {chosen!r} (--sheet).", *layout.notes])
    columns = [_column(cells) for cells in zip(*grid[layout.start - 1 :], strict=True)]
    return assemble(path.name, columns, np.arange(layout.start, len(grid) + 1), layout)


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        limits.check_archive(path.name, archive, limits.MAX_TEXT_BYTES)
        for member in archive.namelist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', part.read(4096))
            if corner:
                width = sum(26**i * (letter - 64) for i, letter in enumerate(corner[1][::-1]))
                if _CELL_BYTES * width * int(corner[2]) > limits.MAX_TEXT_BYTES:
                    raise Refusal(
                        f"{path.name} uses cells as far as {(corner[1] + corner[2]).decode()}, and "
                        f"a sheet may span {limits.MAX_TEXT_BYTES // _CELL_BYTES:,} cells. "
                        "Delete stray cells, or save the table as CSV."
                    )


def _find_sheet(names: list[str], sheet: str, name: str) -> str:
    if sheet in names:
        return sheet
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise Refusal(f"--sheet: {name} has no sheet {sheet!r}. It has {listing(names, 12)}.")


def _data_sheet(grids: dict[str, list[list[Any]]], name: str) -> str:
    """The one sheet with a table of numbers. Notes and small summaries have far fewer."""
    counts = {
        sheet: sum(cell_kind(_text(cell)) == "number" for row in grid[:50] for cell in row[:200])
        * max(1, len(grid) / 50)
        for sheet, grid in grids.items()
    }
    tables = [sheet for sheet, count in counts.items() if count > max(counts.values()) / 10]
    if len(tables) > 1:
        raise Refusal(f"{name} has tables on the sheets {listing(tables)}. Pick one with --sheet.")
    return tables[0] if tables else next(iter(grids))


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: tuple[Any, ...]) -> Column:
    """A column keeps its type if it has just one, and is otherwise text."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        whole = all(value is None or (value % 1 == 0 and abs(value) < 2**53) for value in values)
        column = pa.array(values, pa.float64())
        return column.cast(pa.int64()) if whole else column
    if len(kinds) == 1:
        return pa.array(values)
    return pa.array(list(map(_text, cells)), pa.string())


def write_workbook(headings: list[str], columns: list[Column], path: Path) -> None:
    """Numbers, dates and flags keep their types. Text is text, even if it looks like a formula."""
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        formats = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
        }
        cells = [[heading, *_cells(c)] for heading, c in zip(headings, columns, strict=True)]
        for i, row in enumerate(zip(*cells, strict=True)):
            for j, cell in enumerate(row):
                if cell is None or cell == "" or cell != cell:
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(i, j, cell)
                elif type(cell) in _LARGEST and abs(cell) < _LARGEST[type(cell)]:
                    sheet.write_number(i, j, cell)
                elif type(cell) in formats and getattr(cell, "year", 1900) >= 1900:
                    sheet.write_datetime(i, j, cell, formats[type(cell)])
                elif len(text := str(cell)) > CELL_CHARACTERS:
                    raise Refusal(
                        f"Column {headings[j]!r} has a cell longer than the {CELL_CHARACTERS:,} "
                        "characters that a sheet allows. Write CSV or Parquet."
                    )
                elif text.startswith("<r>") and text.endswith("</r>"):
                    # XlsxWriter would take this for its own markup; in two runs it is escaped.
                    sheet.write_rich_string(i, j, text[:1], text[1:2], text[2:])
                else:
                    sheet.write_string(i, j, text)


def _cells(column: Column) -> list[Any]:
    if column.type == pa.float32():  # By way of text, so that 0.1 does not become 0.10000000149.
        return [float(cell) if cell else None for cell in as_text(column).to_pylist()]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    cells: list[Any] = column.to_pylist()
    return cells
