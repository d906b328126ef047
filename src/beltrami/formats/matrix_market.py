"""Matrix Market files."""

import io
import re

import scipy.io
import scipy.sparse

from beltrami.formats import limits
from beltrami.formats.arrays import from_array
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal

# Bytes for an entry while it is read and sorted into rows: twice its value and two places.
_ENTRY_BYTES = 32
# The banner, the comments and the line of sizes.
_HEAD = re.compile(rb"(?>[ \t]*+(?:%[^\n]*+)?\n)*+[^\n]*+\n?")
_IN_WHOLE_NUMBERS = b"0123456789+- \t\n"
_IN_NUMBERS = _IN_WHOLE_NUMBERS + b".eE"


def recognises(data: bytes) -> bool:
    return bool(re.match(rb"\s*+%%MatrixMarket\s", data, re.IGNORECASE))


def parse(data: bytes, name: str) -> Contents:
    """The matrix as it is written, dense or sparse."""
    # SciPy's parser ends a line only at a line feed, and its last line needs one too.
    data = re.sub(rb"\r\n?", b"\n", data.strip()) + b"\n"
    data = _with_plain_numbers(data, name)
    with limits.reading(name, "a Matrix Market file"):
        rows, columns, entries = scipy.io.mminfo(io.BytesIO(data))[:3]
        if not (rows and columns):  # SciPy would divide by zero, and end the process.
            raise Refusal(f"{name} holds an empty matrix.")
        size = _ENTRY_BYTES * entries + 8 * max(rows, columns)
        limits.check_size(name, size, limits.MAX_BINARY_BYTES)
        matrix = scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    return from_array(matrix, name)


def _with_plain_numbers(data: bytes, name: str) -> bytes:
    """SciPy ends a number at the first character that it does not expect, so 1,5 would be 1."""
    head = _HEAD.match(data)
    assert head is not None
    entries = data[head.end() :]
    others = entries.translate(None, _IN_WHOLE_NUMBERS)
    if stray := others.translate(None, _IN_NUMBERS)[:1]:
        line = data.count(b"\n", 0, data.index(stray, head.end())) + 1
        raise Refusal(
            f"{name}, line {line} holds more than finite numbers with decimal points, so it is "
            "not an entry of a Matrix Market file. Correct the line."
        )
    # Programs write 1e+05 in a matrix that they declare to hold integers.
    return re.sub(rb"(?i)\A([^\n]*)integer", rb"\1real", head[0]) + entries if others else data
