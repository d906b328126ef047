"""Tables as text: commas, semicolons, tabs, bars or spaces between the cells."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_text
from beltrami.formats.contents import HEAD_ROWS, Cells, Contents, Grid, count_figures, usual_width
from beltrami.formats.csv_cells import StrayQuote, Text, without_padding
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.formats.text import Stream, writing
from beltrami.runtime.errors import option
from beltrami.runtime.threads import run_tiles

# In a tie the earlier character wins, since commas also occur in numbers and sentences.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# The separator is judged from this many bytes at most, since a few long rows are evidence enough.
_SAMPLE_BYTES = 1 << 20
# Excel's way to name the separator, on the first line.
_SEPARATOR_HINT = re.compile(rb'"?sep=([^\w\r\n])"?[,;]*[\r\n]')
# The end of a cell that was cut within a list of numbers, as in "[0.5".
_CUT_LIST = re.compile(r"[\[{(] *[-+]?[.\d]+(e[-+]?\d+)?$")
# The cells that a thread writes at a time: enough to hide the cost of a call for each column.
_TILE_CELLS = 1 << 20
# The tiles of text that are held in memory before they are written.
_TILES_HELD = 8


def parse(data: bytes, name: str, how: Options) -> Grid:
    """Cut UTF-8 text into rows. Every cell stays text."""
    hint = _SEPARATOR_HINT.match(data)
    if how.sep:
        sep = _SEPARATOR_NAMES.get(how.sep, how.sep)
    else:
        sep = hint[1].decode("latin-1") if hint else _find_separator(data, name)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise Refusal(f"{option('sep')} takes one character, or 'tab' or 'space', not {sep!r}.")
    text = Text(name, without_padding(data, sep), sep).from_line(2 if hint else 1)
    head = text.first_rows(HEAD_ROWS + (how.header or 0)).rows()

    def cells_from(start: int) -> Cells:
        # The row above may span lines, so go on to one that is known to start a row.
        start = min((line for line in head if line >= start), default=start)
        width, _ = usual_width(row for line, row in head.items() if line >= start)
        return text.from_line(start).cells(max(width, 1))

    return Grid(name, head, cells_from, sep)


def _find_separator(data: bytes, name: str) -> str:
    """The separator that cuts the most lines into the same number of cells, most being numbers."""
    data = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    rows = {sep: _first_rows(Text(name, data, sep)) for sep in _SEPARATORS}
    merits = {sep: _merit(rows[sep]) for sep in _SEPARATORS}
    # The commas within a column's cells may be many and regular, but the header lacks them.
    even = [sep for sep in _SEPARATORS if merits[sep] and len(set(map(len, rows[sep]))) == 1]
    if even and rows[","] and len(rows[","][0]) == 1:
        del merits[","]
    best = max(merits, key=merits.__getitem__)
    return " " if not merits[best] and _merit(_first_rows(Text(name, data, " "))) else best


def _first_rows(text: Text) -> list[list[str]]:
    text = text.first_rows(HEAD_ROWS)
    if text.sep.encode() not in text.data:
        return []
    text = replace(text, data=without_padding(text.data, text.sep))
    try:
        return list(text.rows().values())
    except StrayQuote as stray:  # The rows above it are evidence enough.
        return list(replace(text, data=text.data[: stray.position]).rows().values())


def _merit(rows: list[list[str]]) -> float:
    width, agreeing = usual_width(row for row in rows if len(row) > 1)
    if width < 2 or agreeing < len(rows) / 4:
        return 0.0
    cells = [cell for row in rows[-20:] for cell in row[:50]]  # Well below any titles.
    if 2 * sum(any(map(_CUT_LIST.search, row)) for row in rows[-20:]) > len(rows[-20:]):
        return 0.0
    return agreeing * (0.5 + count_figures(cells) / len(cells))


def write(contents: Contents, path: Path) -> None:
    """Write CSV or TSV, packed with gzip if the name asks for it; "-" is standard output."""
    name = path.name.lower()
    sep = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
    with writing(path) as stream:
        _write_rows(contents, stream, sep)


def _write_rows(contents: Contents, stream: Stream, sep: str) -> None:
    """Join the cells with Arrow's string functions.

    Arrow's own writer quotes every cell of text, which here is every number of a text input too.
    The csv module and pandas quote as we do, but take several times as long.
    """
    headings = pa.array(contents.headings or list(contents.columns), pa.string())
    stream.write((sep.join(_quoted(headings, sep).to_pylist()) + "\n").encode())
    columns = list(contents.columns.values())
    tile = max(1, _TILE_CELLS // len(columns))
    for first in range(0, len(columns[0]), _TILES_HELD * tile):
        part = [column[first : first + _TILES_HELD * tile] for column in columns]
        stream.writelines(run_tiles(partial(_lines, part, sep), len(part[0]), tile))


def _lines(columns: list[Column], sep: str, start: int, stop: int) -> memoryview:
    rows = pc.binary_join_element_wise(*(_quoted(c[start:stop], sep) for c in columns), sep)
    return _end_to_end(pc.binary_join_element_wise(rows, "\n", ""))


def _quoted(column: Column, sep: str) -> Column:
    """A column as text, with quotation marks around the cells that need them, by RFC 4180."""
    cells, special = as_text(column), f'{sep}"\r\n'
    # One search through all the text is much quicker than one for each cell.
    text = b"" if pa.types.is_primitive(column.type) else bytes(_end_to_end(cells))
    if not any(character.encode() in text for character in special):
        return cells
    needed = pc.match_substring_regex(cells, f"[{special}]")
    doubled = pc.replace_substring(cells, '"', '""')
    return pc.if_else(needed, pc.binary_join_element_wise('"', doubled, '"', ""), cells)


def _end_to_end(cells: Column) -> memoryview:
    """The cells' text with nothing between them, which is how Arrow stores it."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    _, offsets, text = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return memoryview(text or b"")[start:stop]
