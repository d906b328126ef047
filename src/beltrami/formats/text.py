"""The bytes of a text file or of standard input: unpacked, within the limit, and in UTF-8."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pyarrow as pa

from beltrami.formats import foreign, limits
from beltrami.formats.options import STANDARD_STREAM, Options

Stream: TypeAlias = IO[bytes] | gzip.GzipFile

# The first two bytes of a gzip file, by RFC 1952. Standard input has no name to tell by.
_GZIP_SIGNATURE = b"\x1f\x8b"
# The highest of zlib's quick levels. Its default takes several times as long.
_GZIP_LEVEL = 3
# The size limit is checked after each read of this many bytes.
_READ_BYTES = 1 << 24


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else path.name


def load(path: Path, how: Options) -> bytes:
    """Text in UTF-8, from a file that is packed with gzip or not; "-" is standard input."""
    name = name_of(path)
    data = _unpacked(path, name)
    foreign.check_start(data, name)
    if how.encoding:
        return how.decode(data, name).encode()
    # Arrow checks the bytes in place, where Python would copy them.
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        how.decode(data, name)  # This raises the error that names the line, which Arrow's lacks.
        raise
    return data.removeprefix(codecs.BOM_UTF8)


def numbered_lines(data: bytes) -> list[tuple[int, bytes]]:
    """The lines that are not blank, without padding, and the number of each from 1."""
    lines = enumerate(map(bytes.strip, data.splitlines()), 1)
    return [(number, line) for number, line in lines if line]


@contextmanager
def writing(path: Path) -> Iterator[Stream]:
    """A stream to the file, packed with gzip if the name asks for it; "-" is standard output."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with path.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        # Without a name or a time in it, the same table gives the same bytes.
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
            yield packed


def _unpacked(path: Path, name: str) -> bytes:
    if path == STANDARD_STREAM:
        data = _read_within_limit(sys.stdin.buffer, name)
    else:
        limits.check_size(name, path.stat().st_size, limits.MAX_TEXT_BYTES)
        with path.open("rb") as file:
            data = _read_within_limit(file, name)
    if not data.startswith(_GZIP_SIGNATURE):
        return data
    with limits.reading(name, "a gzip file"), gzip.open(io.BytesIO(data)) as packed:
        return _read_within_limit(packed, name)


def _read_within_limit(stream: Stream, name: str) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(_READ_BYTES):
        data.write(chunk)
        limits.check_size(name, data.tell(), limits.MAX_TEXT_BYTES)
    return data.getvalue()
