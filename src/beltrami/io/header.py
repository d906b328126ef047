"""Finds the table among the rows of a text file or sheet: titles, header, units and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from beltrami.io.limits import Refusal
from beltrami.io.notation import cell_kind
from beltrami.io.numbers import Column, as_array, is_text
from beltrami.io.table import Table, as_text, counted, listing, unique_names
from beltrami.runtime.arrays import Array

#: The header is looked for among this many rows, and columns are judged from them.
HEAD_ROWS = 200
# In a wide table this many columns, from its two ends, tell a header as well as all of them do.
_HEAD_COLUMNS = 100


@dataclass(frozen=True)
class Layout:
    """The column names (None without a header), the line where data starts, and the notes."""

    headings: list[str] | None
    start: int
    notes: list[str]


def find_layout(rows: dict[int, list[str]], header: int | None, unit: str) -> Layout:
    """Lay out the first ``rows``, keyed by line. ``header`` is the user's word on its line."""
    if header is not None:
        if header and header not in rows:
            raise Refusal(f"--header {header}: that {unit} is blank or past the end.")
        return Layout(rows[header] if header else None, header + 1, [])
    lines = list(rows)
    width = max(map(len, rows.values()))
    shown = [j for j in range(width) if min(j, width - 1 - j) < _HEAD_COLUMNS // 2]
    cells = np.array(
        [[row[j].strip() if j < len(row) else "" for j in shown] for row in rows.values()], object
    )
    kinds = np.array([[cell_kind(cell) for cell in row] for row in cells])
    names, first = _find_header(cells, kinds, lines, unit)
    notes = []
    above = first if names is None else names
    if above:
        notes.append(f"Skipped {counted(above, unit)} above the table (--header).")
    if names is None:
        notes.append("No header: the columns are named column_1 and so on (--header).")
        return Layout(None, lines[first], notes)
    if first > names + 1:
        notes.append(f"Skipped {unit} {lines[names + 1]}, which holds units (--header).")
    return Layout(rows[lines[names]], lines[first - 1] + 1, notes)


def _find_header(cells: Array, kinds: Array, lines: list[int], unit: str) -> tuple[int | None, int]:
    """The positions of the header and of the first row of data."""
    body = slice(len(cells) // 2, None)
    number, word, filled = kinds == "number", kinds == "word", cells != ""
    numeric = number[body].sum(0) > word[body].sum(0)
    n_numbers, n_words = number[:, numeric].sum(1), word[:, numeric].sum(1)
    # Titles and export details fill few cells.
    full = filled.sum(1) > np.median(filled[body].sum(1)) / 2
    if not numeric.any():
        return int(full.argmax()), int(full.argmax()) + 1
    data = int(np.argmax(full & (n_numbers > n_words)))
    named = np.flatnonzero(full[:data] & (n_words[:data] > 0))
    breadth = filled.sum(1)
    if len(named) and breadth[data] < breadth[data + 1 : data + 2].max(initial=0):
        # A narrow table under details such as "Rows, 344": the header is yet to come.
        later = np.flatnonzero((n_words == numeric.sum()) & (breadth > breadth[: data + 1].max()))
        named = later[:1] if len(later) else named
    if not len(named):
        top = int(full.argmax())
        if _are_names(cells[top:][:, numeric], kinds[top:][:, numeric], f"{unit} {lines[top]}"):
            return top, top + 1
        while top and n_numbers[top - 1] and not n_words[top - 1]:
            top -= 1  # A row with many gaps is no title.
        return None, top
    # Group names above the header, and units below it, repeat themselves or leave gaps.
    distinct = [len(set(cells[i][filled[i]])) for i in named]
    best = [int(i) for i, count in zip(named, distinct, strict=True) if count == max(distinct)]
    names = best[-1]
    adjacent = names - 1 in best and lines[names - 1] == lines[names] - 1
    if adjacent and breadth[names - 1] == max(distinct) and _are_units(cells[names]):
        names -= 1
    below = names + 1
    units = (
        below < len(cells) - 1
        and n_numbers[below] == 0
        and n_words[below] > 0
        and _are_units(cells[below][numeric])
        and not any(
            cell and cell in cells[below + 1 :, ~numeric] for cell in cells[below, ~numeric]
        )
    )
    return names, below + bool(units)


def _are_units(cells: Array) -> bool:
    """Whether cells are as short as "mm" and "units", or built like "(g)" and "kg/m3"."""
    return all(len(cell) <= 5 or re.search(r"[(\[/°%^²³]", cell) for cell in cells)


def _are_names(cells: Array, kinds: Array, place: str) -> bool:
    """Whether a first row of numbers is a header: positions, years, wavelengths or times."""
    keep = kinds[0] == "number"
    if keep.sum() < 2 or len(cells) < 2:
        return False
    values = np.array([[_value(cell) for cell in row] for row in cells[:, keep]])
    first, rest = values[0], values[1:]
    if np.isnan(first).all() and np.isfinite(rest).mean() > 0.5:
        return True  # Such as 5%, 50%, 95% above plain numbers.
    if _are_remote(first, rest):
        return True
    steps = np.diff(values)
    rising = np.asarray((steps > 0).all(1) | (steps < 0).all(1))
    if not rising[0] or np.isclose(steps[1:], steps[0]).all(1).mean() > 0.5:
        return False
    foreign = bool(
        np.all(~((rest <= first).any(0) & (rest >= first).any(0)))
        or (np.all(first % 1 == 0) and np.mean(rest % 1 > 0) > 0.5)
    )
    if (kinds[0] == "word").any() or (kinds[0, 0] == "missing" and np.all(steps[0] == 1)):
        return foreign or bool(np.all(steps[0] == 1))
    if len(first) >= 8:  # Eight measurements fall in order by chance once in 20,000 rows.
        return foreign or bool(rising[1:].mean() < 0.1)
    years = np.all((first >= 1900) & (first <= 2100) & (first % 1 == 0))
    if years and np.mean((rest >= 1900) & (rest <= 2100)) < 0.5:
        return True
    positions = np.all(steps[0] == 1) and (first[0] == 0 or (first[0] == 1 and len(first) > 3))
    even = len(first) > 2 and np.allclose(steps[0], steps[0, 0])
    if positions and not foreign and not (rest == first).all(1).any():
        raise Refusal(
            f"The numbers on {place} could be column names or data. Pass --header "
            f"{place.split()[1]} if they are names, or --header 0 if there is no header."
        )
    return foreign and bool(years or positions or even)


def _are_remote(first: Array, rest: Array) -> bool:
    """Whether whole numbers lie, like the codes of samples, nowhere near the values below them."""
    if len(rest) < 10 or np.any(first % 1 != 0) or len(set(first)) < len(first):
        return False
    low, high = np.fmin.reduce(rest, axis=None), np.fmax.reduce(rest, axis=None)
    return bool(np.all(first > high + 10 * (high - low)))


def _value(cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return np.nan
    return value if abs(value) < 1e300 else np.nan


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row (the larger in a tie), and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def assemble(name: str, columns: list[Column], lines: Array, layout: Layout, **more: Any) -> Table:
    """Name the columns, and leave out blank rows, footnotes, and columns with nothing in them."""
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
    columns, headings = [columns[j] for j in used], [headings[j] for j in used]
    if layout.headings and len(again := _header_rows(columns, headings)):
        keep[again] = False
        notes.append(f"Skipped {counted(len(again), 'repeat')} of the header.")
    footnotes = _footnotes(columns, filled)
    if len(footnotes):
        keep[footnotes] = False
        notes.append(f"Skipped {counted(len(footnotes), 'line')} of text below the table.")
    if not keep.all():
        columns, lines = [column.filter(keep) for column in columns], lines[keep]
    names = unique_names(headings)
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
