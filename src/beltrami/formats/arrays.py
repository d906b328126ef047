"""Arrays: in memory, as .npy, and as dense or sparse .npz."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.formats import limits
from beltrami.formats.frames import as_column
from beltrami.formats.limits import Refusal
from beltrami.neighbors.input.sources import opened
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.wording import listing
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table


def from_array(data: Data, name: str, columns: dict[str, Column] | None = None) -> Table:
    """Rows of features, which are not copied. ``columns`` are carried with them."""
    matrix = data if scipy.sparse.issparse(data) else np.asarray(opened(data))
    if matrix.dtype.names:
        return Table(name, {key: as_column(matrix[key]) for key in matrix.dtype.names})
    if matrix.dtype.kind not in "biuf":
        raise Refusal(f"{name} holds {matrix.dtype.name} values, and real numbers are needed.")
    if matrix.ndim < 2 or not all(matrix.shape):
        raise Refusal(f"{name} has shape {matrix.shape}, and rows × features are needed.")
    notes = []
    block = tuple(matrix.shape[1:]) if matrix.ndim > 2 else None
    if block:
        notes.append(f"Each {' × '.join(map(str, block))} block is one row.")
        matrix = matrix.reshape(len(matrix), -1)
    if scipy.sparse.issparse(matrix):
        matrix = scipy.sparse.csr_array(matrix)
    return Table(name, columns or {}, matrix, block_shape=block, notes=notes)


def read_npy(path: Path) -> Table:
    """The file is mapped into memory, not read."""
    with limits.reading(path.name, "an .npy file of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    return from_array(array, path.name)


def read_npz(path: Path, use: str | None) -> Table:
    """``use``, ``X`` or the only matrix holds the features; arrays of its length are carried."""
    with (
        limits.reading(path.name, "an .npz file"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file) as archive,
    ):
        assert archive.zip is not None
        limits.check_archive(path.name, archive.zip, limits.MAX_BINARY_BYTES)
        if {"format", "shape", "data"} <= set(archive):
            return from_array(_read_sparse(path), path.name)
        arrays, pickled = {}, []
        for key in archive:
            try:
                arrays[key] = np.asarray(archive[key])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                pickled.append(key)
    key = _features_key(arrays, use, path.name, pickled)
    matrix = arrays.pop(key)
    columns = {
        name: as_column(_native(array.reshape(-1)))
        for name, array in arrays.items()
        if array.ndim and array.size == len(array) and array.shape[:1] == matrix.shape[:1]
    }
    table = from_array(matrix, f"{key!r} in {path.name}", columns)
    notes = [f"The features are the array {key!r} (--use).", *table.notes]
    if unused := [name for name in arrays if name not in columns]:
        notes.append(f"Left out, as not one value for each row: {listing(unused)}.")
    if pickled:
        notes.append(f"Left out, since loading Python objects can run code: {listing(pickled)}.")
    return replace(table, name=path.name, matrix_key=key, notes=notes)


def _read_sparse(path: Path) -> Any:
    matrix = scipy.sparse.load_npz(path)
    limits.check_size(path.name, 8 * max(matrix.shape), limits.MAX_BINARY_BYTES)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _native(array: Array) -> Array:
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _features_key(
    arrays: Mapping[str, Array], use: str | None, name: str, pickled: list[str]
) -> str:
    matrices = [
        key
        for key, array in arrays.items()
        if array.ndim > 1 and array.size > len(array) and array.dtype.kind in "biuf"
    ]
    key = use or ("X" if "X" in [*arrays, *pickled] or len(matrices) != 1 else matrices[0])
    if key in pickled:
        raise Refusal(f"{key!r} in {name} holds Python objects. Save it as an array of numbers.")
    if key in arrays:
        return key
    if not matrices:
        raise Refusal(f"{name} has no matrix of numbers; its arrays are {listing(arrays)}.")
    raise Refusal(f"{name} has no array {key!r}. Choose among {listing(matrices)} with --use.")
