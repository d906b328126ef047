"""Rows that stay on disk: memory maps, and arrays and files that are read in blocks."""

import mmap
import shutil
import tempfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import from_tensor
from beltrami.runtime.progress import progress

#: About this many bytes are read at a time. An array no larger is simply kept in memory.
BLOCK_BYTES = 2**24


def is_mapped(X: Data) -> bool:
    """Whether ``X`` is a view of a file mapped into memory, and large enough to leave there."""
    base = X
    while isinstance(base, np.ndarray):
        base = base.base
    return isinstance(base, mmap.mmap) and X.nbytes > BLOCK_BYTES


def release(X: Data) -> None:
    """Hand a mapped file's pages back to the system's cache, or they count as this process's."""
    while isinstance(getattr(X, "base", None), np.ndarray):
        X = X.base
    # The changes to a map of mode "c" are in its pages alone.
    is_file = isinstance(X, np.memmap) and isinstance(X.base, mmap.mmap)
    if is_file and X.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        pages: Any = X.base
        pages.madvise(mmap.MADV_DONTNEED)


def gathered(X: Data, rows: Array) -> Data:
    """``X[rows]`` for rows in order, without keeping a mapped file in memory on the way."""
    if not is_mapped(X):
        return X[rows]
    found = np.empty((len(rows), *X.shape[1:]), X.dtype)
    height = max(1, BLOCK_BYTES // X[:1].nbytes)
    bounds = np.searchsorted(rows, np.arange(height, len(X), height))
    for part, some in zip(np.split(found, bounds), np.split(rows, bounds), strict=True):
        part[:] = X[some]
        release(X)
    return found


def scratch(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array to fill, kept in a nameless temporary file that ends with it."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= BLOCK_BYTES:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    free = shutil.disk_usage(folder).free
    if size > free:  # Writing to a map on a full disk would kill the process.
        raise MemoryError(
            f"Unpacking these rows needs {size / 1e9:,.1f} GB of disk, and {folder} has "
            f"{free / 1e9:,.1f} GB free. Set TMPDIR to a larger disk, or use an .npy file."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def joined(blocks: Iterable[Array], shape: tuple[int, int], dtype: Any) -> Array:
    """Blocks of rows, one after another in a ``scratch`` array."""
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"The rows hold {np.dtype(dtype).name} values; real numbers are needed.")
    rows, start = scratch(shape, np.dtype(dtype).newbyteorder("=")), 0
    with progress("Reading rows") as advance:
        for block in blocks:
            rows[start : start + len(block)] = block.reshape(len(block), shape[1])
            start += len(block)
            release(rows)
            advance()
    if start != len(rows):
        raise ValueError(f"The source holds {start:,} rows, not the {len(rows):,} that it states.")
    return rows


def from_chunks(X: Data) -> Array:
    """A Zarr, HDF5 or Dask array as rows. Each chunk is unpacked once."""
    n, width = int(X.shape[0]), int(np.prod(X.shape[1:]))
    height = X.chunks[0] if X.chunks else 1
    if isinstance(height, tuple):  # Dask lists the size of every chunk.
        height = max(height)
    step = max(1, BLOCK_BYTES // max(1, height * width * X.dtype.itemsize)) * max(1, height)
    return joined((np.asarray(X[a : a + step]) for a in range(0, n, step)), (n, width), X.dtype)


def check_sized(X: Data) -> None:
    if np.isnan(X.shape).any():
        raise ValueError("The Dask array's size is unknown. Call its compute_chunk_sizes() first.")


def features_key(annotated: Any) -> str:
    """Where an AnnData has its features: its principal components if it has any, else ``X``."""
    return "X_pca" if "X_pca" in annotated.obsm else "X"


def in_memory(matrix: Data) -> Data:
    """A sparse matrix of an AnnData that was opened with ``backed`` is read whole."""
    return matrix.to_memory() if hasattr(matrix, "to_memory") else matrix


def annotated_matrix(data: Any, key: str) -> Data:
    """An AnnData's ``X``, or its ``obsm[key]``."""
    matrix = data.X if key == "X" else data.obsm.get(key)
    if matrix is None:
        raise ValueError(f"The AnnData has no {key!r}. Pass the matrix to be used.")
    return in_memory(matrix)


def unwrapped(X: Data) -> Data:
    """The matrix of an AnnData; anything else as it is."""
    return annotated_matrix(X, features_key(X)) if hasattr(X, "obsm") else X


def opened(X: Data) -> Data:
    """``X`` on the host. If it can only be read in blocks, its rows in a ``scratch`` array."""
    X = unwrapped(X)
    if hasattr(X, "iter_batches") and hasattr(X, "schema_arrow"):
        from beltrami.neighbors.input.parquet import Batches, from_batches

        return from_batches(Batches.of(X))
    if hasattr(X, "chunks") and hasattr(X, "dtype") and len(X.shape) == 2:
        check_sized(X)
        return from_chunks(X)
    return from_tensor(X)
