"""Tables out as CSV or TSV."""

import gzip
import re
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.atomic import atomic
from beltrami.runtime.threads import run_tiles
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table, as_text

# Text is joined in blocks of about this many cells.
_BLOCK_CELLS = 1 << 20
_FORMULA = r"^\s*([=@].|[+-].*[(|!])"


def write_delimited(headings: list[str], columns: list[Column], path: Path, suffix: str) -> None:
    sep = "\t" if "tsv" in suffix else ","
    if str(path) == "-":
        _write_rows(headings, columns, sys.stdout.buffer, sep)
        sys.stdout.buffer.flush()
        return
    with atomic(path) as temporary, temporary.open("wb") as file:
        if suffix.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                _write_rows(headings, columns, packed, sep)
        else:
            _write_rows(headings, columns, file, sep)


def _write_rows(
    headings: list[str], columns: list[Column], stream: IO[bytes] | gzip.GzipFile, sep: str
) -> None:
    """Arrow's own writer quotes every cell of text, which would make numbers look like text."""
    special = [sep, '"', "\r", "\n"]

    def quoted(column: Column) -> Column:
        cells = as_text(column)
        text = b"" if pa.types.is_primitive(column.type) else bytes(_bytes(cells))
        if not any(character.encode() in text for character in special):
            return cells
        needed = pc.match_substring_regex(cells, f"[{''.join(special)}]")
        doubled = pc.replace_substring(cells, '"', '""')
        return pc.if_else(needed, pc.binary_join_element_wise('"', doubled, '"', ""), cells)

    def lines(block: list[Column]) -> Any:
        rows = pc.binary_join_element_wise(*map(quoted, block), sep)
        return _bytes(pc.binary_join_element_wise(rows, "\n", ""))

    stream.write((sep.join(quoted(pa.array(headings, pa.string())).to_pylist()) + "\n").encode())
    n, tile = len(columns[0]), max(1, _BLOCK_CELLS // len(columns))
    for first in range(0, n, 8 * tile):
        part = [column[first : first + 8 * tile] for column in columns]
        blocks = run_tiles(lambda a, b: lines([c[a:b] for c in part]), len(part[0]), tile)  # noqa: B023
        stream.writelines(blocks)


def _bytes(cells: Column) -> Any:
    """The cells' text end to end, which is how Arrow stores it."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    _, offsets, text = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return memoryview(text or b"")[start:stop]


def formula_notes(table: Table) -> list[str]:
    """CSV cannot mark a cell as text, and the cell must be written as it came."""
    advice = "would be a formula if a spreadsheet opened this CSV. In an .xlsx file it stays text."
    for name, read in table.numbers.items():
        if re.match(_FORMULA, name):
            return [f"The column name {name[:60]!r} {advice}"]
        if len(read.words):
            words = as_text(table.columns[name].take(read.words))
            row = pc.index(pc.match_substring_regex(words, _FORMULA), True).as_py()
            if row >= 0:
                return [f"{table.cell(name, int(read.words[row]))} {advice}"]
    return []
