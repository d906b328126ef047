"""Tables as text: commas, semicolons, tabs, bars or spaces between the cells."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from beltrami.formats import limits
from beltrami.formats.assembly import assemble
from beltrami.formats.header import HEAD_ROWS, Layout, find_layout
from beltrami.formats.limits import Refusal
from beltrami.formats.notation import cell_kind
from beltrami.formats.options import Options
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted
from beltrami.tables.numbers import Column, as_array
from beltrami.tables.table import Table

# In a tie the rarer character wins, since commas also occur in numbers and sentences.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# Rows split one by one go to Arrow in blocks of this many cells, which still fit the cache.
_BLOCK_CELLS = 1 << 17


def read_delimited(stream: IO[bytes], name: str, how: Options) -> Table:
    """Read a text table, packed with gzip or not. Every cell stays text."""
    data, sep = _as_utf8(_unpack(stream, name), name, how.encoding), how.sep
    told = re.match(rb'"?sep=([^\w\r\n])"?[,;]*[\r\n]', data)  # Excel's hint on the first line.
    sep = _SEPARATOR_NAMES.get(sep, sep) if sep else told[1].decode("latin-1") if told else None
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise Refusal(f"--sep takes one character, or 'tab' or 'space', not {sep!r}.")
    skip = 1 if told else 0
    sep = sep or _find_separator(data, name)
    head = dict(islice(_rows(data, name, sep, skip + 1), HEAD_ROWS + (how.header or 0)))
    if not head:
        raise Refusal(f"{name} is empty.")
    limits.check_width(name, max(map(len, head.values())))
    layout = find_layout(head, how, "line")
    body = [row for line, row in head.items() if line >= layout.start]
    width = _usual_width(body)[0]
    if (
        layout.headings
        and sep == " "
        and layout.headings[0] == "#"
        and len(layout.headings) > width
    ):
        layout = replace(layout, headings=layout.headings[1:])  # As numpy.savetxt writes it.
    if layout.headings is not None:
        named = len(layout.headings)
        if width == named + 1 and all(row[-1].strip() for row in body):
            layout = _with_row_names(layout, body, name)
        width = len(layout.headings or ())
    elif sep == "," and width == 2 and len(next(iter(head.values()))) == 1:
        _refuse_decimal_commas(body, name)
    split = _split_lines(data, sep, layout.start, width)
    if split is None:
        split, layout = _split_ragged(data, name, sep, layout, width, body)
    return assemble(name, *split, layout, sep=sep, commas_likely=sep == ";")


def _unpack(stream: IO[bytes], name: str) -> bytes:
    data = _read_within_limit(stream, name)
    if not data.startswith(b"\x1f\x8b"):
        return data
    with limits.reading(name, "a gzip file"), gzip.open(io.BytesIO(data)) as packed:
        return _read_within_limit(packed, name)


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(1 << 24):
        data.write(chunk)
        limits.check_size(name, data.tell(), limits.MAX_TEXT_BYTES)
    return data.getvalue()


def _as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    advice = "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise Refusal(f"--encoding: {encoding!r} is not the name of a text encoding.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Refusal(f"{name} is not {encoding or 'UTF-8'} text (line {line}). {advice}") from None
    if b"\0" in data[:4]:
        raise Refusal(f"{name} is not {encoding or 'UTF-8'} text (line 1). {advice}")
    return data


def _rows(data: bytes, name: str, sep: str, start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, from line ``start`` on, each with its line."""

    def lines() -> Iterator[str]:
        rest = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), start - 1, None)
        return (line.strip(" \r\n") + "\n" for line in rest) if sep == " " else rest

    reader, done = csv.reader(lines(), delimiter=sep, skipinitialspace=True), 0
    again, seen = lines(), 0
    try:
        for row in reader:
            end = reader.line_num
            if end > done + 1:  # A stray quote swallows lines; the strict parser notices.
                source, seen = list(islice(again, done - seen, end - seen)), end
                next(csv.reader(source, delimiter=sep, skipinitialspace=True, strict=True))
            if "".join(row).strip():
                yield start + done, row
            done = end
    except csv.Error as error:
        raise Refusal(
            f"{name}, line {start + done}: a cell does not end ({error}). Look for a quotation "
            "mark that is never closed, or pass --sep."
        ) from None


def _find_separator(data: bytes, name: str) -> str:
    """The separator that cuts the most lines into the same number of cells, most being numbers."""

    def merit(sep: str) -> float:
        rows = []
        try:
            for _, row in islice(_rows(data, name, sep), HEAD_ROWS):
                rows.append(row)
        except Refusal:
            pass  # The rows so far are evidence enough, and the real reading reports the fault.
        width, agreeing = _usual_width([row for row in rows if len(row) > 1])
        if width < 2 or agreeing < len(rows) / 4:
            return 0.0
        kinds = [cell_kind(cell) for row in rows[-20:] for cell in row[:50]]
        return agreeing * (0.5 + kinds.count("number") / len(kinds))

    merits = {sep: merit(sep) for sep in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] or not merit(" ") else " "


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row (the larger in a tie), and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def _with_row_names(layout: Layout, body: list[list[str]], name: str) -> Layout:
    """R leaves the column of row names out of the header; such names are never repeated."""
    assert layout.headings is not None
    if len(layout.headings) == 1:
        _refuse_decimal_commas(body, name)
    names = {row[0] for row in body}
    if len(names) < len(body) or all(re.fullmatch(r"-?\d+\.\d+", name) for name in names):
        return layout
    note = "The header is one name short, so the first column holds the rows' names."
    return Layout(["", *layout.headings], layout.start, [*layout.notes, note])


def _refuse_decimal_commas(body: list[list[str]], name: str) -> None:
    if all(cell.strip("-").isdigit() for row in body for cell in row):
        raise Refusal(
            f"{name} could hold two columns, or one with decimal commas. "
            "Pass --header 0 after removing its first line, or --sep ';'."
        )


def _split_lines(
    data: bytes, sep: str, start: int, width: int
) -> tuple[list[Column], Array] | None:
    """Split with Arrow's threaded parser, if every row has ``width`` cells."""
    if sep == " " or not width or (b'"' in data and f'{sep} "'.encode() in data):
        return None
    names = [str(j) for j in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=start - 1, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=sep, ignore_empty_lines=False, newlines_in_values=b'"' in data
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    end = data.count(b"\n") + 1 + (not data.endswith(b"\n"))
    if len(cells) == end - start:
        return cells.columns, np.arange(start, end)
    heights = 1 + sum(as_array(pc.count_substring(column, "\n")) for column in cells.columns)
    if np.sum(heights) != end - start or not _quotes_close(data, sep):
        return None
    return cells.columns, start + np.cumsum(heights) - heights


def _quotes_close(data: bytes, sep: str) -> bool:
    """Whether cells that span lines are meant to. Arrow lets a stray quote swallow rows."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    try:
        deque(csv.reader(text, delimiter=sep, strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _split_ragged(
    data: bytes, name: str, sep: str, layout: Layout, width: int, body: list[list[str]]
) -> tuple[tuple[list[Column], Array], Layout]:
    """Split row by row. A row may end early only where no number can have slipped sideways."""
    numeric = [j for row in body[:20] for j, cell in enumerate(row) if cell_kind(cell) == "number"]
    least = min(width, max(numeric, default=0) + 1)
    chunks: list[list[Column]] = [[] for _ in range(width)]
    lines: list[int] = []
    footnotes: list[tuple[int, list[str]]] = []
    cells: list[str] = []  # End to end: a list for each row would keep the garbage collector busy.

    def flush() -> None:
        block = pa.array(cells, pa.string())
        for j, chunk in enumerate(chunks):
            chunk.append(block.take(np.arange(j, len(block), width)))
        cells.clear()

    for line, row in _rows(data, name, sep, layout.start):
        if footnotes or len(row) != width:
            if len(row) < least and all(cell_kind(cell) != "number" for cell in row):
                footnotes.append((line, row))
                continue
            if footnotes or len(row) < least or "".join(row[width:]).strip():
                line, row = footnotes[0] if footnotes else (line, row)
                raise Refusal(
                    f"{name}, line {line}: {counted(len(row), 'cell')} where the table has "
                    f"{width}. Correct the line, or pass --sep or --header."
                )
            row = row[:width] + [""] * (width - len(row))
        cells += row
        lines.append(line)
        if len(cells) >= _BLOCK_CELLS:
            flush()
    flush()
    if footnotes:
        note = f"Skipped {counted(len(footnotes), 'line')} of text below the table."
        layout = replace(layout, notes=[*layout.notes, note])
    columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return (columns, np.array(lines, np.intp)), layout
