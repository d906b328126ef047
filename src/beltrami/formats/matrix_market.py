"""Matrix Market files."""

import io
import re

import scipy.io
import scipy.sparse

from beltrami.formats import limits
from beltrami.formats.arrays import from_array
from beltrami.formats.contents import Contents

# Bytes for an entry while it is read and sorted into rows: twice its value and two places.
_ENTRY_BYTES = 32


def recognises(data: bytes) -> bool:
    return bool(re.match(rb"\s*+%%MatrixMarket\s", data, re.IGNORECASE))


def parse(data: bytes, name: str) -> Contents:
    """The matrix as it is written, dense or sparse."""
    # SciPy's parser ends a line only at a line feed, and its last line needs one too.
    data = re.sub(rb"\r\n?", b"\n", data.strip()) + b"\n"
    with limits.reading(name, "a Matrix Market file"):
        rows, columns, entries = scipy.io.mminfo(io.BytesIO(data))[:3]
        size = _ENTRY_BYTES * entries + 8 * max(rows, columns)
        limits.check_size(name, size, limits.MAX_BINARY_BYTES)
        matrix = scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    return from_array(matrix, name)
