"""Sources that may be larger than memory: Zarr, HDF5 and Parquet, read a block at a time.

Their rows are unpacked into a temporary file and mapped, so the rest of the work sees what it
sees for an .npy file.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from beltrami.formats import limits
from beltrami.formats.frames import as_column
from beltrami.formats.limits import Refusal
from beltrami.neighbors.input import parquet
from beltrami.neighbors.input.sources import from_chunks
from beltrami.runtime.devices import require
from beltrami.runtime.wording import listing
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table, unique_names

# A Parquet file with more numeric cells than this, a gigabyte of them as float64, is read as an
# array: judging each column on its own would hold them all in memory.
_TABLE_CELLS = 2**27


def read_stored(path: Path, use: str | None) -> Table:
    """A Zarr folder or an HDF5 file. ``use``, ``X`` or the only matrix holds the features.

    Arrays beside it that have one value for each row are carried.
    """
    if path.suffix.lower() == ".zarr":
        zarr = require("zarr", "Reading Zarr", "zarr")
        with limits.reading(path.name, "a Zarr store"):
            try:
                root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
            except FileNotFoundError:
                raise ValueError("it holds no array or group") from None
            members = [("X", root)] if hasattr(root, "shape") else root.members(max_depth=None)
            return _from_arrays({k: v for k, v in members if hasattr(v, "shape")}, use, path.name)
    h5py = require("h5py", "Reading HDF5", "hdf5")
    with limits.reading(path.name, "an HDF5 file"), h5py.File(path, "r") as file:
        return _from_arrays(dict(_datasets(file)), use, path.name)


def _datasets(file: Any) -> Iterator[tuple[str, Any]]:
    """The file's own datasets. One whose values are in another file could disclose that file."""
    keys: list[str] = []
    file.visit(keys.append)
    for key in keys:
        item = file[key]
        if getattr(item, "shape", None) and not (item.external or item.is_virtual):
            yield key, item


def _from_arrays(arrays: dict[str, Any], use: str | None, name: str) -> Table:
    matrices = sorted(
        key
        for key, array in arrays.items()
        if array.ndim > 1 and array.size > array.shape[0] and array.dtype.kind in "biuf"
    )
    key = use.strip("/") if use else "X" if len(matrices) != 1 else matrices[0]
    if not matrices:
        raise Refusal(f"{name} has no matrix of numbers; its arrays are {listing(sorted(arrays))}.")
    if key not in matrices:
        raise Refusal(f"{name} has no matrix {key!r}. Choose among {listing(matrices)} with --use.")
    source, folder = arrays[key], key.rpartition("/")[0]
    notes = [f"The features are the array {key!r} (--use)."] if len(arrays) > 1 else []
    if source.ndim > 2:
        notes.append(f"Each {' × '.join(map(str, source.shape[1:]))} block is one row.")
    columns = {
        other.rpartition("/")[2]: _column(array, name)
        for other, array in sorted(arrays.items())
        if array.shape == source.shape[:1] and other.rpartition("/")[0] == folder
    }
    return Table(name, columns, from_chunks(source), matrix_key=key, notes=notes)


def _column(array: Any, name: str) -> Column:
    limits.check_size(name, array.size * array.dtype.itemsize, limits.MAX_BINARY_BYTES)
    values = np.asarray(array[:])
    if values.dtype.kind in "biuf":
        return as_column(values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = values.tolist()
    return as_column([c.decode("utf-8", "replace") if isinstance(c, bytes) else c for c in cells])


def parquet_in_blocks(path: Path, use: str | None = None) -> Table | None:
    """A Parquet file of vectors, or a very large one, as an array; None for an ordinary table.

    The features are the column of lists (``use``, if there are several), or else all the columns
    of the file's commonest type of number. The other columns are carried.
    """
    import pyarrow.parquet

    with limits.reading(path.name, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        kinds, n = parquet.data_columns(file), file.metadata.num_rows
        vectors = [name for name in kinds if parquet.is_vector(kinds[name])]
        numbers = [name for name in kinds if parquet.is_number(kinds[name])]
        if (use is not None and use not in vectors) or (use is None and len(vectors) > 1):
            raise Refusal(
                f"--use must name a column of lists of numbers in {path.name}; "
                f"it has {listing(vectors)}."
            )
        if vectors and (use or parquet.first_length(file, vectors[0]) > len(numbers)):
            names, headings = [use or vectors[0]], None
            note = f"The features are the lists in {names[0]!r} (--use)."
        elif n * len(numbers) > _TABLE_CELLS:
            types = [kinds[name] for name in numbers]
            usual = max(dict.fromkeys(types), key=types.count)
            names = headings = [name for name in numbers if kinds[name] == usual]
            note = f"Read in blocks, as an array: the features are all {usual} columns."
        else:
            return None
        try:
            matrix = parquet.from_parquet(file, names)
        except parquet.BadRows as error:
            raise Refusal(f"{path.name}: {error}") from None
        others = [name for name in file.schema_arrow.names if name not in {*names, *vectors}]
        limits.check_size(path.name, 8 * n * len(others), limits.MAX_BINARY_BYTES)
        carried = file.read(others)
        carried.validate(full=True)
    columns = dict(zip(unique_names(carried.column_names), carried.columns, strict=True))
    return Table(path.name, columns, matrix, matrix_names=headings, notes=[note])
