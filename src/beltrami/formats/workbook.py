"""Spreadsheets."""

import datetime
import io
import re
import tempfile
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats import limits
from beltrami.formats.columns import Column, as_text, empty_text
from beltrami.formats.contents import HEAD_ROWS, Cells, Contents, Grid, count_figures
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing

# Excel's limit on the rows of a sheet, the header included.
_SHEET_ROWS = 1_048_576
# Excel's limit on the columns of a sheet.
_SHEET_COLUMNS = 16_384
# Excel's limit on the text of a cell.
_CELL_CHARACTERS = 32_767
# The reader fills the whole rectangle in use, at about this many bytes a cell.
_CELL_BYTES = 40
# A sheet has no infinity and keeps 15 digits; numbers past these are written as text.
_LARGEST = {float: np.inf, int: 10**15}


def read(path: Path, how: Options) -> Grid:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with limits.reading(path.name, "a workbook"):
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            wanted = shown or names
            if how.sheet is not None:
                wanted = [_find_sheet(names, how.sheet, path.name)]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in wanted
            }
    chosen = _data_sheet(sheets, path.name)
    rows = sheets[chosen]

    def cells_from(start: int) -> Cells:
        columns = [_column(cells) for cells in zip(*rows[start - 1 :], strict=True)]
        return Cells(columns, np.arange(start, len(rows) + 1))

    texts = ((line, list(map(_text, row))) for line, row in enumerate(rows, 1))
    filled = ((line, row) for line, row in texts if "".join(row).strip())
    head = dict(islice(filled, HEAD_ROWS + (how.header or 0)))
    notes = [f"Read the sheet {chosen!r} (--sheet)."] if len(names) > 1 and not how.sheet else []
    return Grid(path.name, head, cells_from, notes=notes)


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        limits.check_archive(path.name, archive, limits.MAX_TEXT_BYTES)
        for member in archive.namelist():
            with archive.open(member) as part:  # A sheet starts with its range, as in A1:XFD9.
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', part.read(4096))
            if corner:
                # Column letters are digits in base 26, with A (code 65) as 1.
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
    raise Refusal(f"{option('sheet')}: {name} has no sheet {sheet!r}. It has {listing(names, 12)}.")


def _data_sheet(sheets: dict[str, list[list[Any]]], name: str) -> str:
    """The one sheet with a table of numbers. Notes and small summaries have far fewer."""
    counts = {}
    for sheet, rows in sheets.items():
        # Count in the top left corner, and scale up to the sheet's height.
        corner = [_text(cell) for row in rows[:50] for cell in row[:200]]
        counts[sheet] = count_figures(corner) * max(1, len(rows) / 50)
    tables = [sheet for sheet, count in counts.items() if count > max(counts.values()) / 10]
    if len(tables) > 1:
        raise Refusal(
            f"{name} has tables on the sheets {listing(tables)}. Pick one with {option('sheet')}."
        )
    return tables[0] if tables else next(iter(sheets))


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
    if {datetime.date, datetime.datetime} <= kinds:  # The reader takes midnight for a bare date.
        return _column(tuple(map(_with_time, cells)))
    if len(kinds) == 1:
        return pa.array(values)
    return pa.array(list(map(_text, cells)), pa.string())


def _with_time(cell: Any) -> Any:
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell


def check_cells(columns: dict[str, Column]) -> None:
    """Refuse text that is longer than a cell can hold."""
    for name, column in columns.items():
        cells = empty_text(1) if pa.types.is_primitive(column.type) else as_text(column)
        if max(len(name), pc.max(pc.utf8_length(cells)).as_py() or 0) > _CELL_CHARACTERS:
            raise Refusal(
                f"Column {name[:60]!r} has a cell longer than the {_CELL_CHARACTERS:,} characters "
                "that a sheet allows. Write CSV or Parquet."
            )


def check_fits(n_rows: int, n_columns: int) -> None:
    if n_rows >= _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
        raise Refusal(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
            "Write CSV or Parquet."
        )


def write(contents: Contents, path: Path) -> None:
    """Numbers, dates and flags keep their types. Text is text, even if it looks like a formula."""
    import xlsxwriter

    check_cells(contents.columns)
    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    headings, columns = contents.headings or list(contents.columns), contents.columns.values()
    # XlsxWriter leaves its working files behind after a failure, so they get a folder of ours.
    # It zips into memory, since a zip file that fails half-way fails again when it is collected.
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
        xlsxwriter.Workbook(packed, options | {"tmpdir": folder}) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        formats = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
            datetime.timedelta: book.add_format({"num_format": "[h]:mm:ss"}),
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
                elif (text := str(cell)).startswith("<r>") and text.endswith("</r>"):
                    # XlsxWriter would take this for its own markup; in two runs it is escaped.
                    sheet.write_rich_string(i, j, text[:1], text[1:2], text[2:])
                else:
                    sheet.write_string(i, j, text)
    path.write_bytes(packed.getbuffer())


def _cells(column: Column) -> list[Any]:
    if column.type == pa.float32():  # By way of text, so that 0.1 does not become 0.10000000149.
        return [float(cell) if cell else None for cell in as_text(column).to_pylist()]
    if pa.types.is_nested(column.type) and not pa.types.is_union(column.type):
        column = as_text(column)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    cells: list[Any] = column.to_pylist()
    return cells
