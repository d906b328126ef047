"""The table of file formats. A new format is one module, and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from beltrami.formats import (
    arrow_files,
    cell_ranger,
    delimited,
    foreign,
    h5ad,
    hdf5,
    json_lines,
    matrix_market,
    numpy_files,
    parquet,
    text,
    weka,
    word2vec,
    workbook,
    zarr_store,
)
from beltrami.formats.atomic import atomic
from beltrami.formats.columns import Column
from beltrami.formats.contents import Contents, Grid
from beltrami.formats.limits import Refusal
from beltrami.formats.options import STANDARD_STREAM, Options
from beltrami.runtime.errors import option

# The formats of text that is no table of cells. Each module `recognises` its own, and can `parse`.
_OTHER_TEXT = (matrix_market, weka, json_lines, word2vec)
# The bytes of a file that they get to see: enough for a page of comments, or one long vector.
_START_BYTES = 1 << 16


@dataclass(frozen=True)
class Writer:
    """How a format is written.

    Attributes
    ----------
    suffixes : The endings of an output's name that ask for it.
    write : Writes to a path that ends like the output's.
    takes : What ``write`` finds in its ``Contents``: columns as text, columns with types, the
        same or an ``original`` for its ``parts``, only a ``matrix``, or only an ``annotated``.
    check_fits : Given the numbers of rows and columns, refuses what cannot be written.
    check_cells : Refuses columns with a cell that cannot be written.
    """

    suffixes: tuple[str, ...]
    write: Callable[[Contents, Path], None]
    takes: Literal["text", "types", "parts", "matrix", "annotated"]
    check_fits: Callable[[int, int], None] = lambda n_rows, n_columns: None
    check_cells: Callable[[dict[str, Column]], None] = lambda columns: None


@dataclass(frozen=True)
class Format:
    """A file format.

    Attributes
    ----------
    suffixes : The endings of an input's name that stand for it, the usual one first.
    read : Gives named columns or a matrix, or else a grid whose header has yet to be found.
    options : The fields of ``Options`` that ``read`` takes, of those that only some formats do.
    named_arrays : Whether it holds several arrays, so that a model remembers the one it used.
    folder : Whether the path may be a folder.
    """

    suffixes: tuple[str, ...]
    read: Callable[[Path, Options], Contents | Grid]
    options: tuple[str, ...] = ()
    writer: Writer | None = None
    named_arrays: bool = False
    folder: bool = False


def _read_text(path: Path, how: Options) -> Contents | Grid:
    """A table, unless the text starts as another format does and the user has not laid it out."""
    data, name = text.load(path, how), text.name_of(path)
    if how.sep is None and how.header is None:
        for other in _OTHER_TEXT:
            if other.recognises(data):
                contents: Contents = other.parse(data, name)
                return contents
    return delimited.parse(data, name, how)


def _from_text(parse: Callable[[bytes, str], Contents]) -> Callable[[Path, Options], Contents]:
    return lambda path, how: parse(text.load(path, how), path.name)


def _packed_or_not(*suffixes: str) -> tuple[str, ...]:
    return (*suffixes, *(f"{suffix}.gz" for suffix in suffixes))


_TEXT = Format(
    (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xyz", ".gz"),
    _read_text,
    ("sep", "encoding", "header"),
    Writer((".csv", ".csv.gz", ".tsv", ".tsv.gz"), delimited.write, "text"),
)
_PARQUET = Format(
    parquet.SUFFIXES,
    parquet.read,
    ("use",),
    Writer((".parquet",), parquet.write, "parts"),
    folder=True,
)
_MATRIX_MARKET = Format(_packed_or_not(".mtx"), cell_ranger.read_mtx, ("use", "encoding"))
_ZARR = Format((".zarr",), zarr_store.read, ("use", "encoding"), named_arrays=True, folder=True)
FORMATS = (
    _TEXT,
    Format(
        (".xlsx", ".xlsm", ".xls", ".ods"),
        workbook.read,
        ("header", "sheet"),
        Writer((".xlsx",), workbook.write, "types", workbook.check_fits, workbook.check_cells),
    ),
    _PARQUET,
    Format(
        (".feather", ".arrow"),
        arrow_files.read_feather,
        writer=Writer((".feather",), arrow_files.write_feather, "parts"),
    ),
    Format(
        _packed_or_not(".jsonl", ".ndjson", ".json"),
        _from_text(json_lines.parse),
        ("encoding",),
        Writer(_packed_or_not(".jsonl"), json_lines.write, "parts"),
    ),
    Format((".orc",), arrow_files.read_orc),
    Format((".dta",), arrow_files.read_stata),
    Format(_packed_or_not(".arff"), _from_text(weka.parse), ("encoding",)),
    Format(_packed_or_not(".vec", ".w2v"), _from_text(word2vec.parse), ("encoding",)),
    _MATRIX_MARKET,
    Format((".npy",), numpy_files.read_npy, (), Writer((".npy",), numpy_files.write_npy, "matrix")),
    Format((".npz",), numpy_files.read_npz, ("use", "encoding"), named_arrays=True),
    Format(
        (".h5ad",),
        h5ad.read,
        ("use",),
        Writer((".h5ad",), h5ad.write, "annotated", h5ad.check_fits),
        named_arrays=True,
    ),
    Format((".h5", ".hdf5"), hdf5.read, ("use", "encoding"), named_arrays=True),
    _ZARR,
)


def format_of(path: Path) -> Format | None:
    """The format with the longest suffix that ends the name. A name without a suffix is text."""
    if not path.suffix:
        return _TEXT
    known = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}
    endings = [suffix for suffix in known if path.name.lower().endswith(suffix)]
    return known[max(endings, key=len)] if endings else None


def read_file(path: Path, how: Options) -> Contents | Grid:
    if path == STANDARD_STREAM:
        how.check_used("standard input", *_TEXT.options)
        return _TEXT.read(path, how)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_dir():
        path, chosen = _in_folder(path)
    else:
        chosen = _of_file(path, how)
    how.check_used(path.name, *chosen.options)
    return chosen.read(path, how)


def _in_folder(folder: Path) -> tuple[Path, Format]:
    """What to read for a folder, and its format."""
    known = format_of(folder)
    if known and known.folder:
        return folder, known
    if matrix := cell_ranger.matrix_in(folder):
        return matrix, _MATRIX_MARKET
    if any((folder / mark).is_file() for mark in ("zarr.json", ".zgroup", ".zarray")):
        return folder, _ZARR
    if parquet.holds_parts(folder):
        return folder, _PARQUET
    raise IsADirectoryError(f"{folder} is a folder. Give the name of a file in it.")


def _of_file(path: Path, how: Options) -> Format:
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty.")
    known = format_of(path)
    if how.sep is None:  # With it, a table in text may have any name.
        foreign.check_name(path)
    if known is _TEXT and path.suffix.lower() == ".gz":
        inner = format_of(path.with_suffix(""))
        if inner not in (None, _TEXT):
            raise Refusal(f"{path.name} is packed with gzip. Unpack it, and give {path.stem}.")
    if known is None and how.sep is None:
        _check_unknown(path)
    return known or _TEXT


def _check_unknown(path: Path) -> None:
    """Refuse a file with a name that says nothing, unless its text says what it is."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    foreign.check_start(start, path.name)
    if any(other.recognises(start) for other in _OTHER_TEXT):
        return
    usual = ", ".join(entry.suffixes[0] for entry in FORMATS)
    advice = "" if b"\0" in start else f" If {path.name} is a table in text, pass {option('sep')}."
    raise ValueError(f"Cannot read {path.suffix.lower()} files. The formats are {usual}.{advice}")


def writer_for(path: Path) -> Writer:
    """The writer that the name of an output asks for. A name without a suffix is CSV."""
    name = path.name.lower() if path.suffix else ".csv"
    writers = [entry.writer for entry in FORMATS if entry.writer]
    for writer in writers:
        if name.endswith(writer.suffixes):
            return writer
    suffixes = ", ".join(suffix for writer in writers for suffix in writer.suffixes)
    raise ValueError(f"Cannot write {path.name}. End its name in {suffixes}.")


def default_suffix(source: Path | None) -> str:
    """An output keeps its input's format where that has types, which CSV would lose."""
    known = None if source is None else format_of(source)
    if source is not None and source.is_dir() and parquet.holds_parts(source):
        known = _PARQUET
    if known and known.writer and known.writer.takes in ("types", "parts", "annotated"):
        return known.writer.suffixes[0]
    return ".csv"


def write_file(contents: Contents, path: Path) -> None:
    """Write the whole file, or nothing."""
    writer = writer_for(path)
    if path == STANDARD_STREAM:
        writer.write(contents, path)
        return
    with atomic(path) as temporary:
        writer.write(contents, temporary)
