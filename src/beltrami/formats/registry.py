"""The table of file formats. A new format is one module, and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from beltrami.formats import delimited, h5ad, hdf5, numpy_files, parquet, workbook, zarr_store
from beltrami.formats.atomic import atomic
from beltrami.formats.contents import Contents, Grid
from beltrami.formats.options import STANDARD_STREAM, Options
from beltrami.runtime.errors import option


@dataclass(frozen=True)
class Writer:
    """How a format is written.

    Attributes
    ----------
    suffixes : The endings of an output's name that ask for it.
    write : Writes to a path that ends like the output's.
    takes : What ``write`` finds in its ``Contents``: columns as text, columns with types, only
        a ``matrix``, or only an ``annotated``.
    check_fits : Given the numbers of rows and columns, refuses what cannot be written.
    """

    suffixes: tuple[str, ...]
    write: Callable[[Contents, Path], None]
    takes: Literal["text", "types", "matrix", "annotated"]
    check_fits: Callable[[int, int], None] = lambda n_rows, n_columns: None


@dataclass(frozen=True)
class Format:
    """A file format.

    Attributes
    ----------
    suffixes : The endings of an input's name that stand for it, the usual one first.
    read : Gives named columns or a matrix, or else a grid whose header has yet to be found.
    options : The fields of ``Options`` that ``read`` takes, of those that only some formats do.
    named_arrays : Whether it holds several arrays, so that a model remembers the one it used.
    folder : Whether the path is a folder.
    """

    suffixes: tuple[str, ...]
    read: Callable[[Path, Options], Contents | Grid]
    options: tuple[str, ...] = ()
    writer: Writer | None = None
    named_arrays: bool = False
    folder: bool = False


_TEXT = Format(
    (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xyz", ".gz"),
    delimited.read,
    ("sep", "encoding", "header"),
    Writer((".csv", ".csv.gz", ".tsv", ".tsv.gz"), delimited.write, "text"),
)
FORMATS = (
    _TEXT,
    Format(
        (".xlsx", ".xlsm", ".xls", ".ods"),
        workbook.read,
        ("header", "sheet"),
        Writer((".xlsx",), workbook.write, "types", workbook.check_fits),
    ),
    Format(
        (".parquet", ".pq"), parquet.read, ("use",), Writer((".parquet",), parquet.write, "types")
    ),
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
    Format((".zarr",), zarr_store.read, ("use", "encoding"), named_arrays=True, folder=True),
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
    known = format_of(path)
    chosen = known or _TEXT
    if path.is_dir() and not chosen.folder:
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file in it.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty.")
    how.check_used(path.name, *chosen.options)
    if known is None and how.sep is None:
        usual = ", ".join(entry.suffixes[0] for entry in FORMATS)
        raise ValueError(
            f"Cannot read {path.suffix.lower()} files. The formats are {usual}. "
            f"If {path.name} is a table in text, pass {option('sep')}."
        )
    return chosen.read(path, how)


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
    known = format_of(source) if source else None
    if known and known.writer and known.writer.takes in ("types", "annotated"):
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
