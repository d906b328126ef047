"""Arrays as rows, and the choice among a file's named arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.formats import limits
from beltrami.formats.columns import Column, as_column
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.neighbors.input.sources import from_chunks, opened
from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing


def from_array(data: Data, name: str, columns: dict[str, Column] | None = None) -> Contents:
    """Rows of features, which are not copied. ``columns`` are carried with them."""
    matrix = opened(data)
    matrix = matrix if scipy.sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.dtype.names:
        return Contents(name, {key: as_column(matrix[key]) for key in matrix.dtype.names})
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
    return Contents(name, columns or {}, matrix, block_shape=block, notes=notes)


def from_named(arrays: Mapping[str, Any], name: str, how: Options) -> Contents:
    """The features are the array ``how.use``, else the only matrix, else ``X``.

    Arrays in the same folder that have one value for each row are carried. A matrix that is
    stored in chunks is unpacked into a temporary file and mapped, so it may exceed the memory.
    """
    key = _features_key(arrays, name, how.use)
    matrix, folder = arrays[key], key.rpartition("/")[0]
    columns, unused = {}, []
    for other, array in arrays.items():
        its_folder, _, heading = other.rpartition("/")
        if other == key or its_folder != folder:
            continue
        if array.ndim and array.shape[:1] == matrix.shape[:1] == (array.size,):
            columns[heading] = _column(array, f"{other!r} in {name}", how)
        else:
            unused.append(other)
    if hasattr(matrix, "chunks"):
        matrix = from_chunks(matrix).reshape(matrix.shape) if _is_matrix(matrix) else matrix[...]
    contents = from_array(matrix, f"{key!r} in {name}", columns)
    notes = [f"The features are the array {key!r} (--use)."] if len(arrays) > 1 else []
    notes += contents.notes
    if unused:
        notes.append(f"Left out, as not one value for each row: {listing(unused)}.")
    return replace(contents, name=name, matrix_key=key, notes=notes)


def _is_matrix(array: Any) -> bool:
    return bool(array.ndim > 1 and array.size > array.shape[0] and array.dtype.kind in "biuf")


def _features_key(arrays: Mapping[str, Any], name: str, use: str | None) -> str:
    matrices = [key for key, array in arrays.items() if _is_matrix(array)]
    key = matrices[0] if len(matrices) == 1 else "X"
    if use:
        key = use if use in arrays else use.strip("/")
    if key in arrays:
        return key
    if not matrices:
        raise Refusal(f"{name} has no matrix of numbers; its arrays are {listing(arrays)}.")
    raise Refusal(
        f"{name} has no array {key!r}. Choose among {listing(matrices)} with {option('use')}."
    )


def _column(array: Any, name: str, how: Options) -> Column:
    limits.check_size(name, array.size * array.dtype.itemsize, limits.MAX_BINARY_BYTES)
    values = np.asarray(array[...]).reshape(-1)
    if values.dtype.kind in "biufmM":  # Arrow takes only this machine's byte order.
        return as_column(values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = values.tolist()
    return as_column([how.decode(c, name) if isinstance(c, bytes) else c for c in cells])
