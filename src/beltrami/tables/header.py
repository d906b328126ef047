"""Finds the table among the first rows of a text file or sheet: titles, header and units."""

import re
from dataclasses import dataclass

import numpy as np

from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.notation import cell_kind

# In a wide table this many columns, from its two ends, tell a header as well as all of them do.
_HEAD_COLUMNS = 100
# Characters that occur in units, as in (g), kg/m³ and °C.
_UNIT_MARK = re.compile(r"[(\[/°%^²³]")
# The start of a list of numbers. Two would also be a heading, such as the bin (0, 10].
_VECTOR = re.compile(r"[\[{(] *([-+]?[.\d]+(e[-+]?\d+)?[, ]+){2}[-+.\d]")
# A failed or censored reading: <0.5, <LOD, ND, BDL, or a spreadsheet's error.
_NO_READING = re.compile(r"([<>≤≥]=? ?([\d.,]+|LO[DQ])|ND|n\.?d\.?|BDL|#[A-Z/0]+[!?])$")


@dataclass(frozen=True)
class Layout:
    """The column names (None without a header), the line where data starts, and the notes."""

    headings: list[str] | None
    start: int
    notes: list[str]


def find_layout(rows: dict[int, list[str]], how: Options, unit: str) -> Layout:
    """Lay out the first ``rows``, keyed by line. ``unit`` is what to call a line."""
    if (header := how.header) is not None:
        if header and header not in rows:
            raise Refusal(f"{option('header', header)}: that {unit} is blank or past the end.")
        return Layout(rows[header] if header else None, header + 1, [])
    lines = list(rows)
    width = max(map(len, rows.values()))
    shown = [j for j in range(width) if min(j, width - 1 - j) < _HEAD_COLUMNS // 2]
    cells = np.array(
        [[row[j].strip() if j < len(row) else "" for j in shown] for row in rows.values()], object
    )
    missing = {word for word in how.missing if cell_kind(word) == "word"}
    kinds = np.array([[_kind(cell, missing) for cell in row] for row in cells])
    names, first = _find_header(cells, kinds, lines, unit)
    notes = []
    above = first if names is None else names
    if above:
        notes.append(f"Skipped {counted(above, unit)} above the table (--header).")
    if names is None:
        notes.append("No header: the columns are named column_1 and so on (--header).")
        return Layout(None, lines[first], notes)
    if first > names + 1:
        skipped = counted(first - names - 1, unit)
        notes.append(f"Skipped {skipped} of units or descriptions below the header (--header).")
    return Layout(rows[lines[names]], lines[first - 1] + 1, notes)


def _kind(cell: str, missing: set[str]) -> str:
    """A failed or censored reading marks a row of data as well as a number does."""
    if cell.isascii() and cell.removeprefix("-").replace(".", "", 1).isdigit():  # Most cells.
        return "number"
    if _VECTOR.match(cell):
        return "number"
    return "missing" if cell.lower() in missing or _NO_READING.match(cell) else cell_kind(cell)


def _find_header(cells: Array, kinds: Array, lines: list[int], unit: str) -> tuple[int | None, int]:
    """The positions of the header and of the first row of data."""
    body = slice(len(cells) // 2, None)
    number, word, filled = kinds == "number", kinds == "word", cells != ""
    numeric = number[body].sum(0) > word[body].sum(0)
    n_numbers, n_words = number[:, numeric].sum(1), word[:, numeric].sum(1)
    # Titles and export details fill few cells.
    full = filled.sum(1) > np.median(filled[body].sum(1)) / 2
    if not numeric.any():
        top = int(full.argmax())
        return (None, top) if _are_categories(cells[top], cells[top + 1 :]) else (top, top + 1)
    data = int(np.argmax(full & (n_numbers > n_words)))
    named = np.flatnonzero(full[:data] & (n_words[:data] > 0))
    breadth = filled.sum(1)
    if len(named) and breadth[data] < breadth[data + 1 : data + 2].max(initial=0):
        # A narrow table under details such as "Rows, 344": the header is yet to come.
        later = np.flatnonzero((n_words == numeric.sum()) & (breadth > breadth[: data + 1].max()))
        named = later[:1] if len(later) else named
    if not len(named):
        top = int(full.argmax())
        # pandas leaves the heading of its row numbers blank, and they may be the only numbers.
        indexed = not filled[top, 0] and not numeric[1:].any() and word[top, 1:].all()
        if indexed and not _are_categories(cells[top], cells[top + 1 :]):
            return top, top + 1
        if _are_names(cells[top:][:, numeric], kinds[top:][:, numeric], f"{unit} {lines[top]}"):
            return top, top + 1
        while top and n_numbers[top - 1] and not n_words[top - 1]:
            top -= 1  # A row with many gaps is no title.
        return None, top
    # Group names above the header, and units below it, repeat themselves or leave gaps.
    distinct = [len(set(cells[i][filled[i]])) for i in named]
    best = [int(i) for i, count in zip(named, distinct, strict=True) if count == max(distinct)]
    names = best[-1]
    # Of adjacent rows that could be the header, the first is. Over a table of two columns,
    # though, such rows are mostly export details.
    while (
        names - 1 in best
        and lines[names - 1] == lines[names] - 1
        and breadth[names - 1] == max(distinct)
        and (max(distinct) > 2 or _are_units(cells[names]))
    ):
        names -= 1
    if _are_categories(cells[names], cells[names + 1 :]):  # Such as "more" among 2 and 4.
        return None, int(full.argmax())
    first = names + 1
    while first < len(cells) - 1 and _describes(cells[first:], kinds[first], numeric):
        first += 1
    return names, first


def _are_categories(first: Array, rest: Array) -> bool:
    """Whether a first row of words is data: most of them are among the values below them.

    A header also comes again where files were joined, and in a check box that holds its heading.
    """
    # A joined file brings its own byte-order mark.
    others = [row for row in rest if "".join(row).lstrip("\N{BYTE ORDER MARK}") != "".join(first)]
    values = [{row[j] for row in others} - {""} for j in range(len(first))]
    again = [cell in below and len(below) > 1 for cell, below in zip(first, values, strict=True)]
    return 2 * sum(again) > len(again)


def _describes(cells: Array, kinds: Array, numeric: Array) -> bool:
    """Whether the first row holds the columns' units, or a survey's questions, and is no data."""
    row, words = cells[0], cells[0][numeric & (kinds == "word")]
    if not len(words) or (kinds[numeric] == "number").any():
        return False
    if any(cell and cell in cells[1:, ~numeric] for cell in row[~numeric]):
        return False
    if len(words) == numeric.sum() and len(set(words)) > max(1, len(words) / 2):
        return True
    # Beside a name or an id, a word or two may as well be a row's failed readings.
    label = "".join(row[~numeric])
    if label and (len(words) == 1 or re.search(r"\d", label)):
        return any(map(_UNIT_MARK.search, words))
    return _are_units(words)


def _are_units(cells: Array) -> bool:
    """Whether cells are as short as "mm" and "units", or built like "(g)" and "kg/m3"."""
    return all(len(cell) <= 5 or _UNIT_MARK.search(cell) for cell in cells)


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
            f"The numbers on {place} could be column names or data. Pass "
            f"{option('header', int(place.split()[1]))} if they are names, or "
            f"{option('header', 0)} if there is no header."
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
