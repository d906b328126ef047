"""The cells below a header made into a table, without the lines that are not rows."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from beltrami.formats.header import HEAD_ROWS, Layout
from beltrami.formats.notation import cell_kind
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted, listing
from beltrami.tables.numbers import Column, as_array, is_text
from beltrami.tables.table import Table, as_text, unique_names


def assemble(name: str, columns: list[Column], lines: Array, layout: Layout, **more: Any) -> Table:
    """Name the columns, and leave out blank rows, footnotes, and empty margins."""
    notes = list(layout.notes)
    blank = _blank_rows(columns, np.arange(len(lines)))
    keep = np.ones(len(lines), bool)
    keep[blank] = False
    filled = np.flatnonzero(keep)
    if len(filled) and (inside := int((blank < filled[-1]).sum())):
        notes.append(f"Skipped {counted(inside, 'blank line')} between the rows.")
    headings = [*(layout.headings or []), *[""] * len(columns)][: len(columns)]
    used = [
        j
        for j, column in enumerate(columns)
        if headings[j].strip()
        or len(_blank_rows([column], filled[:HEAD_ROWS])) < 1
        or len(_blank_rows([column], filled)) < len(filled)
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
        name,
        dict(zip(names, columns, strict=True)),
        headings=headings if layout.headings else names,
        lines=lines,
        notes=notes,
        **more,
    )


def _blank_rows(columns: list[Column], rows: Array) -> Array:
    """Those of ``rows`` that are blank in all of ``columns``."""
    for column in columns:
        if not len(rows):
            break
        rows = rows[as_array(pc.equal(pc.utf8_trim_whitespace(as_text(column.take(rows))), ""))]
    return rows


def _header_rows(columns: list[Column], headings: list[str]) -> Array:
    """The rows that repeat the header, as where files were joined end to end."""
    words = [j for j, heading in enumerate(headings) if cell_kind(heading) == "word"]
    if not words or not is_text(columns[words[-1]]):
        return np.empty(0, np.intp)
    rows = np.flatnonzero(as_array(pc.equal(as_text(columns[words[-1]]), headings[words[-1]])))
    for column, heading in zip(columns, headings, strict=True):
        if len(rows):
            rows = rows[
                as_array(pc.equal(pc.utf8_ltrim(as_text(column.take(rows)), "\ufeff"), heading))
            ]
    return rows


def _footnotes(columns: list[Column], rows: Array) -> Array:
    """The last rows, if they hold only words, and those under a first column of numbers."""
    if len(columns) < 3 or not len(rows):
        return rows[:0]
    tail = rows[-HEAD_ROWS:]
    kinds = np.array([cell_kind(cell) for cell in as_text(columns[0].take(tail)).to_pylist()])
    lone = np.isin(tail, _blank_rows(columns[1:], tail)) & (kinds == "word")
    body = len(tail) - int(np.argmin(lone[::-1]))
    numeric = (kinds[:body] == "number").any() and not (kinds[:body] == "word").any()
    return tail[body:] if numeric else rows[:0]
