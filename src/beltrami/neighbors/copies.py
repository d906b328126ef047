"""Finds rows that are exact copies of each other."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.checks import rows_per_tile
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.kernels import inline, kernel
from beltrami.runtime.threads import run_tiles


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


def hash_rows(rows: Data) -> Array:
    """A 64-bit number for each row that depends only on its values."""
    hashes = np.empty(rows.shape[0], np.uint64)
    if sp.issparse(rows):
        _hash_sparse(rows.indptr, rows.indices, rows.data, hashes)
    else:
        run_tiles(
            lambda start, stop: _hash_dense(kernel_ready(rows[start:stop]), hashes[start:stop]),
            len(hashes),
            rows_per_tile(rows.shape[1]),
        )
    return hashes


def earliest_copies(rows: Data) -> Array:
    """For each row, the earliest row that equals it."""

    def differ(a: Array, b: Array) -> Array:
        return np.ravel((rows[a] != rows[b]).sum(axis=1)) > 0

    width = rows.nnz // rows.shape[0] if sp.issparse(rows) else rows.shape[1]
    return earliest_equal(hash_rows(rows), differ, rows_per_tile(width))


def earliest_equal(hashes: Array, differ: Callable[[Array, Array], Array], tile: int) -> Array:
    """For each item, the earliest with its hash, unless the two ``differ`` after all."""
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    earliest = first[group]
    later = np.flatnonzero(earliest != np.arange(len(hashes)))

    def confirm(start: int, stop: int) -> None:
        items = later[start:stop]
        mistaken = items[differ(items, earliest[items])]
        earliest[mistaken] = mistaken

    run_tiles(confirm, len(later), tile)
    return earliest
