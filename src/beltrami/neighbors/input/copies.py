"""Finds rows that are exact copies of each other."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

#: Gives the rows at some places, in a type that kernels take.
Reader = Callable[[Array | slice], Data]


@inline
def _mix(value: float, column: int) -> np.uint64:
    bits = np.float64(np.float64(value) + 0.0 if value != 0 else 0.0).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * (
        np.uint64(0x9E3779B97F4A7C15) + np.uint64(2 * column)
    )
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.uint64(bits ^ (bits >> np.uint64(32)))


@kernel
def _hash_dense(rows: Array, hashes: Array) -> None:
    for i in range(rows.shape[0]):
        total = np.uint64(0)
        for column in range(rows.shape[1]):
            total += _mix(rows[i, column], column)
        hashes[i] = total


@kernel
def _hash_sparse(indptr: Array, indices: Array, data: Array, hashes: Array) -> None:
    for i in range(len(hashes)):
        total = np.uint64(0)
        for at in range(indptr[i], indptr[i + 1]):
            total += _mix(data[at], indices[at])
        hashes[i] = total


def kernel_ready(block: Array) -> Array:
    """The same numbers in one of the three types that kernels are compiled for."""
    dtype = block.dtype if block.dtype == np.uint8 else np.result_type(block.dtype, np.float32)
    return np.ascontiguousarray(block, dtype if dtype.itemsize <= 8 else np.float64)


def hash_rows(read: Reader, shape: tuple[int, int]) -> Array:
    """A 64-bit number for each dense row that depends only on its values."""
    hashes = np.empty(shape[0], np.uint64)
    run_tiles(
        lambda start, stop: _hash_dense(read(slice(start, stop)), hashes[start:stop]),
        len(hashes),
        rows_per_tile(shape[1]),
    )
    return hashes


def hash_sparse_rows(rows: Sparse) -> Array:
    """The same for the rows of a CSR matrix."""
    hashes = np.empty(rows.shape[0], np.uint64)
    _hash_sparse(rows.indptr, rows.indices, rows.data, hashes)
    return hashes


def earliest_copies(rows: Data, read: Reader | None = None) -> Array:
    """For each row, the earliest row that equals it; as ``read`` gives them, if they are dense."""
    if sp.issparse(rows):
        hashes, width = hash_sparse_rows(rows), rows.nnz // rows.shape[0]
        read = rows.__getitem__
    else:
        read = read or (lambda at: kernel_ready(rows[at]))
        hashes, width = hash_rows(read, rows.shape), rows.shape[1]

    def differ(a: Array, b: Array) -> Array:
        return np.ravel((read(a) != read(b)).sum(axis=1)) > 0

    return earliest_equal(hashes, differ, rows_per_tile(width))


def earliest_equal(hashes: Array, differ: Callable[[Array, Array], Array], tile: int) -> Array:
    """For each item, the earliest with its hash, unless the two ``differ`` after all."""
    if np.diff(np.sort(hashes)).all():  # The usual case, and a plain sort is far quicker.
        return np.arange(len(hashes))
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    earliest = first[group]
    later = np.flatnonzero(earliest != np.arange(len(hashes)))

    def confirm(start: int, stop: int) -> None:
        items = later[start:stop]
        mistaken = items[differ(items, earliest[items])]
        earliest[mistaken] = mistaken

    run_tiles(confirm, len(later), tile)
    return earliest
