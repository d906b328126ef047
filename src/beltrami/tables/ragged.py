"""Rows of a text file that have more or fewer cells than its header."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, as_text, empty_text
from beltrami.formats.contents import Cells, Grid, usual_width
from beltrami.formats.limits import Refusal
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.header import Layout
from beltrami.tables.notation import cell_kind

# An id such as #12 starts no comment.
_COMMENT = r"^ *(#+( |$)|[-=+]{3,} *$)"


def rectangle(grid: Grid, layout: Layout) -> tuple[Cells, Layout]:
    """The rows below the header, all of its width.

    A row may end early only where no number can have slipped sideways. Short lines of words at
    the end are footnotes.
    """
    body = [row for line, row in grid.head.items() if line >= layout.start]
    layout = _fitted_header(grid, layout, body)
    width = len(layout.headings) if layout.headings else usual_width(body)[0]
    cells = _without_comments(grid.cells_from(layout.start), width)
    columns, lines, widths = cells.columns, cells.lines, cells.widths
    assert widths is not None
    if np.all(widths == width):
        return replace(cells, columns=columns[:width]), layout
    numeric = [j for row in body[:20] for j, cell in enumerate(row) if cell_kind(cell) == "number"]
    least = min(width, max(numeric, default=0) + 1)
    rows = np.arange(len(lines))
    filled = np.delete(rows, blank_rows(columns, rows))
    short = filled[widths[filled] < least]
    long = np.setdiff1d(filled[widths[filled] > width], blank_rows(columns[width:], filled))
    # In a table of words a row may have any length, so a footnote shows only below full rows.
    full = np.all(np.isin(widths[filled], [1, width])) and width > 2
    last_whole = filled[widths[filled] >= max(least, 2 * full)].max(initial=-1)
    footnotes = filled[filled > last_whole]
    for column in columns[:least]:
        if any(cell_kind(cell) == "number" for cell in column.take(footnotes).to_pylist()):
            footnotes = footnotes[:0]
    if len(faults := np.union1d(np.setdiff1d(short, footnotes), long)):
        line, found = lines[faults[0]], counted(int(widths[faults[0]]), "cell")
        raise Refusal(
            f"{grid.name}, line {line}: {found} where the table has {width}. "
            f"Correct the line, or pass {option('sep')} or {option('header')}."
        )
    n, notes = len(lines), cells.notes
    if len(footnotes):
        n = footnotes[0]
        notes = [*notes, f"Skipped {counted(len(footnotes), 'line')} of text below the table."]
    columns = [column[:n] for column in columns[:width]] + [empty_text(n)] * (width - len(columns))
    return Cells(columns, lines[:n], notes=notes), layout


def _without_comments(cells: Cells, width: int) -> Cells:
    """Without the lines that start with #, or rule off the header, if no whole row starts so."""
    assert cells.widths is not None
    if np.all(cells.widths == width):
        return cells
    odd = np.flatnonzero(as_array(pc.match_substring_regex(as_text(cells.columns[0]), _COMMENT)))
    if not len(odd) or np.any(cells.widths[odd] == width):
        return cells
    kept = np.delete(np.arange(len(cells.lines)), odd)
    notes = [*cells.notes, f"Skipped {counted(len(odd), 'line')} of comments between the rows."]
    columns = [column.take(kept) for column in cells.columns]
    return Cells(columns, cells.lines[kept], cells.widths[kept], notes)


def blank_rows(columns: list[Column], rows: Array) -> Array:
    """Those of ``rows`` that are blank in all of ``columns``."""
    for column in columns:
        if not len(rows):
            break
        rows = rows[as_array(pc.equal(pc.utf8_trim_whitespace(as_text(column.take(rows))), ""))]
    return rows


def _fitted_header(grid: Grid, layout: Layout, body: list[list[str]]) -> Layout:
    """Mend the headers that programs write one name too long or too short."""
    headings, width = layout.headings, usual_width(body)[0]
    if headings is None:
        if grid.sep == "," and width == 2 and len(next(iter(grid.head.values()))) == 1:
            _refuse_decimal_commas(body, grid.name)
        return layout
    if grid.sep == " " and headings[0] == "#" and len(headings) > width:
        headings = headings[1:]  # As numpy.savetxt writes it.
    if width != len(headings) + 1 or not all(row[-1].strip() for row in body):
        return replace(layout, headings=headings)
    if len(headings) == 1:
        _refuse_decimal_commas(body, grid.name)
    # R leaves the column of row names out of the header. Such names are never repeated.
    names = {row[0] for row in body}
    if len(names) < len(body) or all(re.fullmatch(r"-?\d+\.\d+", name) for name in names):
        return replace(layout, headings=headings)
    note = "The header is one name short, so the first column holds the rows' names."
    return Layout(["", *headings], layout.start, [*layout.notes, note])


def _refuse_decimal_commas(body: list[list[str]], name: str) -> None:
    if all(cell.strip("-").isdigit() for row in body for cell in row):
        raise Refusal(
            f"{name} could hold two columns, or one with decimal commas. "
            f"Pass {option('header', 0)} after removing its first line, or {option('sep', ';')}."
        )
