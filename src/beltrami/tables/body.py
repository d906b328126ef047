"""A text file or sheet made into a table, without the lines that are not rows."""

import numpy as np
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, as_text, is_text, unique_names
from beltrami.formats.contents import HEAD_ROWS, Grid
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted, listing
from beltrami.tables.header import find_layout
from beltrami.tables.notation import cell_kind
from beltrami.tables.ragged import blank_rows, rectangle
from beltrami.tables.table import Table


def from_grid(grid: Grid, how: Options) -> Table:
    """Find the header, and leave out blank rows, repeated headers, footnotes and empty margins."""
    if not grid.head:
        raise Refusal(f"{grid.name} is empty.")
    layout = find_layout(grid.head, how, "line" if grid.sep else "row")
    if grid.sep:
        cells, layout = rectangle(grid, layout)
    else:
        cells = grid.cells_from(layout.start)
    columns, lines = cells.columns, cells.lines
    notes = [*grid.notes, *layout.notes, *cells.notes]
    blank = blank_rows(columns, np.arange(len(lines)))
    keep = np.ones(len(lines), bool)
    keep[blank] = False
    filled = np.flatnonzero(keep)
    if len(filled) and (inside := int((blank < filled[-1]).sum())):
        notes.append(f"Skipped {counted(inside, 'blank line')} between the rows.")
    headings = [*(layout.headings or []), *[""] * len(columns)][: len(columns)]
    # A column is in use if it has a name or any cell. Its first cells usually settle that.
    used = [
        j
        for j, column in enumerate(columns)
        if headings[j].strip()
        or len(blank_rows([column], filled[:HEAD_ROWS])) < 1
        or len(blank_rows([column], filled)) < len(filled)
    ]
    # Without a header a column's name is its place, which an empty column must not shift.
    kept = slice(min(used, default=0), max(used, default=-1) + 1)
    columns, headings, names = columns[kept], headings[kept], unique_names(headings)[kept]
    if layout.headings and len(again := _header_rows(columns, headings)):
        keep[again] = False
        notes.append(f"Skipped {counted(len(again), 'repeat')} of the header.")
    footnotes = _footnotes(columns, filled)
    if len(footnotes):
        keep[footnotes] = False
        notes.append(f"Skipped {counted(len(footnotes), 'line')} of text below the table.")
    if not keep.all():
        columns, lines = [column.filter(keep) for column in columns], lines[keep]
    repeats = [n for n, h in zip(names, headings, strict=True) if h.strip() not in ("", n)]
    if repeats:
        notes.append(f"Repeated column names are told apart as {listing(repeats)}.")
    return Table(
        grid.name,
        dict(zip(names, columns, strict=True)),
        headings=headings if layout.headings else names,
        lines=lines,
        notes=notes,
        sep=grid.sep,
        commas_likely=grid.sep == ";",
    )


def _header_rows(columns: list[Column], headings: list[str]) -> Array:
    """The rows that repeat the header, as where files were joined end to end."""
    words = [j for j, heading in enumerate(headings) if cell_kind(heading) == "word"]
    if not words or not is_text(columns[words[-1]]):
        return np.empty(0, np.intp)
    # A joined file brings its own byte-order mark. One column rules out nearly all rows.
    rows = np.arange(len(columns[0]))
    for j in [words[-1], *range(len(columns))]:
        if len(rows):
            cells = columns[j] if len(rows) == len(columns[j]) else columns[j].take(rows)
            cells = pc.utf8_ltrim(as_text(cells), "\N{BYTE ORDER MARK} ")
            rows = rows[as_array(pc.equal(cells, headings[j].lstrip(" ")))]
    return rows


def _footnotes(columns: list[Column], rows: Array) -> Array:
    """The last rows, if they hold only words, and those under a first column of numbers."""
    if len(columns) < 3 or not len(rows):
        return rows[:0]
    tail = rows[-HEAD_ROWS:]
    kinds = np.array([cell_kind(cell) for cell in as_text(columns[0].take(tail)).to_pylist()])
    lone = np.isin(tail, blank_rows(columns[1:], tail)) & (kinds == "word")
    body = len(tail) - int(np.argmin(lone[::-1]))
    numeric = (kinds[:body] == "number").any() and not (kinds[:body] == "word").any()
    return tail[body:] if numeric else rows[:0]
