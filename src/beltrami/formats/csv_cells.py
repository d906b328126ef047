"""UTF-8 text cut into cells by Arrow's CSV parser, with the line of each row.

Arrow takes a stray quotation mark for the start of a cell that swallows the rows below it, and
says nothing. So wherever a cell spans lines, its quotation marks are checked here.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from beltrami.formats import limits
from beltrami.formats.columns import Column, as_array, empty_text
from beltrami.formats.contents import Cells, count_figures
from beltrami.formats.limits import Refusal
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted

# Arrow parses this many bytes at a time. It must be more than the longest row.
_BLOCK_BYTES = 1 << 24
# The patterns never backtrack, so they take linear time and no memory. Repeated groups are atomic,
# (?>…), since Python before 3.11.5 mismatches a possessive repeat of any other.
# What follows the opening mark of a quoted cell, in which a mark is written twice.
_INSIDE = rb'[^"]*+(?>""[^"]*+)*+'
# A line with its ending.
_LINE = rb"[^\r\n]*+(?:\r\n?|\n|\Z)"


class StrayQuote(Refusal):
    """A quotation mark that would swallow rows. ``position`` is its place in the text."""

    position: int


@dataclass(frozen=True)
class Text:
    """The lines of ``data`` from position ``start`` on, whose cells are separated by ``sep``."""

    name: str
    data: bytes
    sep: str
    start: int = 0

    def from_line(self, line: int) -> "Text":
        """The text from a line of the file on, counting from 1."""
        start = _match_end(rb"(?>%b){0,%d}+" % (_LINE, line - 1), self.data)
        return replace(self, start=max(start, self.start))

    def first_rows(self, n_rows: int) -> "Text":
        """The text as far as the end of ``n_rows`` rows that are not blank."""
        blank = rb"(?>[ \t%b]*+[\r\n])*+" % self._sep
        row = rb'(?>[^"\r\n]++|%b%b"|")*+(?:[\r\n]|\Z)' % (self._opening, _INSIDE)
        end = _match_end(rb"(?>%b%b){0,%d}+" % (blank, row, n_rows), self.data, self.start)
        return replace(self, data=self.data[:end])

    def rows(self) -> dict[int, list[str]]:
        """The rows of a short text that are not blank, keyed by line."""
        cells, _ = self._split(1)
        assert cells.widths is not None
        text = pa.chunked_array(
            [part for column in cells.columns for part in getattr(column, "chunks", [column])],
            pa.string(),
        )
        block = as_array(pc.ascii_ltrim(text, " ")).reshape(len(cells.columns), -1).T
        rows = {
            line: row[:width].tolist()
            for line, row, width in zip(cells.lines.tolist(), block, cells.widths, strict=True)
        }
        return {line: row for line, row in rows.items() if "".join(row).strip()}

    def cells(self, width: int) -> Cells:
        """Every row. Those with ``width`` cells, which should be most, are the quickest to read."""
        cells, spanning = self._split(width)
        for start, stop in spanning:
            if self._are_lone_marks(start, stop, width):
                raise self._stray(start, "is alone in its cell, and would hide the rows below it")
            if self._holds_rows(start, stop, width):
                raise self._stray(
                    start, f"would hide the rows as far as line {self._line_at(stop)}"
                )
        if spanning:
            first, last = map(self._line_at, spanning[0])
            cells.notes.append(
                f"Read {counted(len(spanning), 'quoted cell')} of several lines "
                f"({'the first on ' if spanning[1:] else ''}lines {first} to {last})."
            )
        return cells

    def _split(self, width: int) -> tuple[Cells, list[tuple[int, int]]]:
        """The rows, and the start and stop in the text of each cell that spans lines."""
        misfits: list[Any] = []
        try:
            columns = self._parse(self.data, self.start, width)
        except Refusal:  # Some row has another width, or a quotation mark is astray.
            spanning = self._spanning_cells()
            # Arrow numbers such rows only when it works on one thread.
            columns = self._parse(self.data, self.start, width, misfits)
        else:
            one_line_each = b'"' not in self.data or len(columns[0]) == self._count_lines()
            spanning = [] if one_line_each else self._spanning_cells()
        lines = self._starting_lines(len(columns[0]) + len(misfits), spanning)
        widths = np.full(len(lines), width)
        if misfits:
            places = np.array([row.number - 1 for row in misfits])
            widths[places] = [row.actual_columns for row in misfits]
            columns = self._merge(columns, misfits, places)
        return Cells(columns, lines, widths), spanning

    def _parse(
        self, data: bytes, start: int, width: int, misfits: list[Any] | None = None
    ) -> list[Column]:
        """The rows of ``width`` cells, as columns of text. The others are added to ``misfits``."""

        def set_aside(row: Any) -> str:
            assert misfits is not None
            misfits.append(row)
            return "skip"

        if start == len(data):
            return [empty_text(0)] * width
        names = [str(j) for j in range(width)]
        with limits.reading(self.name, "a table in text"):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(memoryview(data)[start:]),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=_BLOCK_BYTES, use_threads=misfits is None
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.sep,
                    ignore_empty_lines=False,
                    newlines_in_values=b'"' in data,
                    invalid_row_handler=None if misfits is None else set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        return list(table.columns)

    def _merge(self, columns: list[Column], misfits: list[Any], places: Array) -> list[Column]:
        """Fill all rows to the widest, and put the misfits back at their places."""
        n_fitting = len(columns[0])
        widest = max(len(columns), max(row.actual_columns for row in misfits))
        limits.check_width(self.name, widest)
        # Even an empty cell takes Arrow four bytes.
        limits.check_size(
            self.name, 4 * widest * (n_fitting + len(misfits)), limits.MAX_BINARY_BYTES
        )
        filled = "".join(f"{r.text}{self.sep * (widest - r.actual_columns)}\n" for r in misfits)
        others = self._parse(filled.encode(), 0, widest)
        if not n_fitting:
            return others
        columns += [pa.chunked_array([empty_text(n_fitting)])] * (widest - len(columns))
        fitting = np.delete(np.arange(n_fitting + len(misfits)), places)
        order = pa.array(np.argsort(np.concatenate([fitting, places]), kind="stable"))
        for j, other in enumerate(others):  # In place, so that only one column is held twice.
            columns[j] = pa.chunked_array(columns[j].chunks + other.chunks, pa.string()).take(order)
        return columns

    def _spanning_cells(self) -> list[tuple[int, int]]:
        """The quoted cells with a line break. Each must close, and be the whole of its cell."""
        on_one_line = rb'%b[^"\r\n]*+(?>""[^"\r\n]*+)*+"' % self._opening
        within_a_cell = rb'(?<=[^%b\r\n])"' % self._sep
        harmless = re.compile(rb'(?>[^"]++|%b|%b)*+' % (on_one_line, within_a_cell))
        whole_cell = re.compile(rb'"%b"(?= *(?:[%b\r\n]|\Z))' % (_INSIDE, self._sep))
        spanning, position = [], self.start
        while (start := _match_end(harmless, self.data, position)) < len(self.data):
            cell = whole_cell.match(self.data, start)
            if cell is None:
                raise self._stray(start, "opens a cell that does not end")
            position = cell.end()
            spanning.append((start, position))
        return spanning

    def _are_lone_marks(self, start: int, stop: int, width: int) -> bool:
        """Whether a cell's two marks are each a cell of a complete row, as ditto marks are."""
        sep, lines = self.sep.encode(), self.data[start + 1 : stop - 1].splitlines()
        if self.data[stop - 2] in b"\r\n":
            lines.append(b"")
        after_opening, before_closing = lines[0], lines[-1]
        if after_opening.split(sep)[0].strip() or before_closing.split(sep)[-1].strip():
            return False
        # Together, these two parts of lines then hold the separators of one row.
        return (after_opening + before_closing).count(sep) >= width - 1

    def _holds_rows(self, start: int, stop: int, width: int) -> bool:
        """Whether each line of a cell, with the rest of that line, is a row with a number in it."""
        line_start = (
            self.data.rfind(b"\n" if b"\n" in self.data[start:stop] else b"\r", 0, start) + 1
        )
        lines = self.data[line_start : _match_end(_LINE, self.data, stop)].splitlines()
        rows = (line.decode().replace('"', "").split(self.sep) for line in lines)
        return (
            len(lines) > 2
            and width > 1
            and all(len(row) == width and count_figures(row) for row in rows)
        )

    def _starting_lines(self, n_rows: int, spanning: list[tuple[int, int]]) -> Array:
        """The line on which each row starts. A break within a cell pushes all later rows down."""
        breaks = np.zeros(n_rows + 1, np.intp)
        row, position = 0, self.start
        for start, stop in spanning:
            row += _count_breaks(self.data, position, start)
            breaks[row + 1] += _count_breaks(self.data, start, stop)
            position = stop
        return self._line_at(self.start) + np.arange(n_rows) + np.cumsum(breaks[:-1])

    def _count_lines(self) -> int:
        unended = self.start < len(self.data) and self.data[-1] not in b"\r\n"
        return _count_breaks(self.data, self.start, len(self.data)) + unended

    def _line_at(self, position: int) -> int:
        return 1 + _count_breaks(self.data, 0, position)

    def _stray(self, position: int, fault: str) -> StrayQuote:
        error = StrayQuote(
            f"{self.name}, line {self._line_at(position)}: a quotation mark {fault}. Close it, or "
            f'write a lone mark as """". If the cells were split wrongly, pass {option("sep")}.'
        )
        error.position = position
        return error

    @property
    def _sep(self) -> bytes:
        """The separator, for use in a pattern."""
        return re.escape(self.sep.encode())

    @property
    def _opening(self) -> bytes:
        """The pattern of a quotation mark at the start of a cell. Any other is plain text."""
        return rb'(?<![^%b\r\n])"' % self._sep


def without_padding(data: bytes, sep: str) -> bytes:
    """Remove the spaces before cells where Arrow would misread them.

    Those are the runs of spaces that align columns, and spaces before a quoted cell.
    """
    if sep != " " and not (b'"' in data and f'{sep} "'.encode() in data):
        return data
    changes = {f"{before} ".encode(): before.encode() for before in (sep, "\n", "\r")}
    if sep == " ":
        changes |= {b" \n": b"\n", b" \r": b"\r"}
    # The parts alternate between text outside quoted cells, and a quoted cell.
    quoted = rb'("(?<![^ %b\r\n]")%b")' % (re.escape(sep.encode()), _INSIDE)
    parts = re.split(quoted, data.strip(b" "))
    outside = b"\xff".join(parts[::2])  # UTF-8 never uses this byte.
    for padded, plain in changes.items():
        while padded in outside:
            outside = outside.replace(padded, plain)
    parts[::2] = outside.split(b"\xff")
    return b"".join(parts)


def _match_end(pattern: bytes | re.Pattern[bytes], data: bytes, start: int = 0) -> int:
    """Where a pattern that may match nothing ends."""
    found = re.compile(pattern).match(data, start)
    assert found is not None
    return found.end()


def _count_breaks(data: bytes, start: int, stop: int) -> int:
    """Lines end in a line feed, a carriage return, or both."""
    feeds = data.count(b"\n", start, stop)
    if data.find(b"\r", start, stop) < 0:
        return feeds
    return feeds + data.count(b"\r", start, stop) - data.count(b"\r\n", start, stop)
