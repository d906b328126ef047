"""Word vectors as text: a line with their count and length, then a word and its numbers on each."""

import re

import numpy as np
import pyarrow as pa

from beltrami.formats import text
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted

_COUNTS = re.compile(rb"\s*+(\d{1,12})[ \t]++(\d{1,12})[ \t]*+[\r\n]\s*+([^\r\n]*+)")
# A word and so many numbers, the first with decimals, that they are no table of measurements.
_VECTOR = re.compile(rb"\S++ -?\d++\.\d[-\de]*+(?> [-.\de]++){15,}+ *+[\r\n]")


def recognises(data: bytes) -> bool:
    """Whether two counts are followed by a row of that length. Length 1 is any two columns.

    Without the counts, vectors read well as a table, unless one's word is a quotation mark.
    """
    if found := _COUNTS.match(data):
        return int(found[2]) > 1 and len(found[3].split()) == int(found[2]) + 1
    return bool(_VECTOR.match(data)) and b'\n" ' in data


def parse(data: bytes, name: str) -> Contents:
    """A word is any text without a space. The line of counts may be absent, as in GloVe's files."""
    lines, notes = text.numbered_lines(data), ["Read as word vectors: a word, then its numbers."]
    if lines and re.fullmatch(rb"\d{1,12}\s+\d+", lines[0][1]):
        stated = int(lines.pop(0)[1].split()[0])
        if stated != len(lines):
            found = counted(len(lines), "vector")
            notes.append(f"Read {found}, though the first line of {name} announces {stated:,}.")
    if not lines:
        raise Refusal(f"{name} holds no vectors.")
    pairs = [[*line.split(None, 1), b"?"][:2] for _, line in lines]
    try:
        matrix = _numbers([numbers for _, numbers in pairs])
    except ValueError:
        width = len(pairs[0][1].split())
        number = next(n for (n, _), p in zip(lines, pairs, strict=True) if _length(p[1]) != width)
        raise Refusal(
            f"{name}, line {number} is not a word and {counted(width, 'number')}, with spaces "
            "between them and decimal points. Correct the line."
        ) from None
    words = pa.array([word for word, _ in pairs], pa.string())
    return Contents(name, {"word": words}, matrix, notes=notes)


def _numbers(lines: list[bytes]) -> Array:
    return np.loadtxt(lines, np.float32, comments=None, ndmin=2)


def _length(line: bytes) -> int | None:
    try:
        return int(_numbers([line]).size)
    except ValueError:
        return None
