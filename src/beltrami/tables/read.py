"""One way in for every source of rows."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from beltrami.formats import limits
from beltrami.formats.annotated import from_annotated, read_h5ad
from beltrami.formats.arrays import from_array, read_npy, read_npz
from beltrami.formats.blocks import parquet_in_blocks, read_stored
from beltrami.formats.delimited import read_delimited
from beltrami.formats.frames import from_frame, read_parquet
from beltrami.formats.options import Options
from beltrami.formats.workbook import read_workbook
from beltrami.tables.table import Table

_TEXT = {"", ".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xyz", ".gz"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_STORES = {".zarr", ".h5", ".hdf5"}
#: The formats that hold arrays under names, of which ``use`` picks one.
NAMED_ARRAYS = {".npz", ".h5ad", *_STORES}
_PARQUET = {".parquet", ".pq"}
# The options that each format has a use for.
_FOR_TEXT = ("sep", "encoding", "header")
_TAKES: dict[str, tuple[str, ...]] = {
    ".npy": (),
    **dict.fromkeys(NAMED_ARRAYS | _PARQUET, ("use",)),
    **dict.fromkeys(_WORKBOOKS, ("header", "sheet")),
}


def read_table(source: Any, **options: Any) -> Table:
    """Read a path ("-" is standard input), a DataFrame, an AnnData, an array or a ``Table``.

    The keywords are the fields of ``Options``.
    """
    how = Options(**options)
    if isinstance(source, Table):
        how.check_used(source.name)
        return source
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), how)
    elif hasattr(source, "obsm"):
        how.check_used("an AnnData", "use")
        table = from_annotated(source, "the AnnData", how.use)
    elif hasattr(source, "columns"):
        how.check_used("a DataFrame")
        table = from_frame(source, "the table")
    else:
        how.check_used("an array")
        table = from_array(source, "the array")
    if table.n_rows == 0:
        raise ValueError(f"There are no rows of data in {table.name}.")
    return replace(table, decimal=how.decimal, missing=tuple(how.missing))


def _read_file(path: Path, how: Options) -> Table:
    if str(path) == "-":
        how.check_used("standard input", *_FOR_TEXT)
        return read_delimited(sys.stdin.buffer, "standard input", how)
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    suffix = path.suffix.lower()
    if path.is_dir() and suffix != ".zarr":
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file in it.")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty.")
    how.check_used(path.name, *_TAKES.get(suffix, _FOR_TEXT))
    if suffix in _PARQUET:
        return parquet_in_blocks(path, how.use) or read_parquet(path)
    if suffix in _STORES:
        return read_stored(path, how.use)
    if suffix in _WORKBOOKS:
        return read_workbook(path, how)
    if suffix == ".npy":
        return read_npy(path)
    if suffix == ".npz":
        return read_npz(path, how.use)
    if suffix == ".h5ad":
        return read_h5ad(path, how.use)
    if suffix not in _TEXT and how.sep is None:
        raise ValueError(
            f"Cannot read {suffix} files. The formats are .csv, .tsv, .gz, .xlsx, .parquet, .npy, "
            f".npz, .h5ad, .h5 and .zarr. If {path.name} is a table in text, pass --sep."
        )
    limits.check_size(path.name, path.stat().st_size, limits.MAX_TEXT_BYTES)
    with path.open("rb") as file:
        return read_delimited(file, path.name, how)
