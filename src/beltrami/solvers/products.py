"""Products of a sparse matrix with a block of vectors, on all cores.

Blocks are stored row by row, in widths that are multiples of ``LANES``, or narrow. One entry of
the matrix then costs one cache line and one vector instruction for eight columns.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse, aligned_empty
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.simd.doubles import WIDTH, add_scaled, lanes_of, load, store, zeros
from beltrami.runtime.threads import run_tiles

#: Columns that one vector instruction handles.
LANES = WIDTH
# The width of a narrow block, which moves a quarter of the bytes.
_NARROW = 2
# From this many rows a full block leaves the cache, and the kernels are worth compiling again.
_NARROW_FROM = 100_000
# Entries in a tile: a third of a millisecond, which hides the cost of handing it to a thread.
_TILE_ENTRIES = 250_000

#: An ``Operator`` as kernels take it: indptr, indices, data and diagonal.
Parts = tuple[Array, Array, Array, Array]
Lanes = tuple[int, ...]


@inline
def _row_times(parts: Parts, row: int, x: Array, column: int, lanes: Lanes) -> Any:
    """(A x)[row, column : column + len(lanes)]."""
    indptr, indices, data, diagonal = parts
    total = zeros(lanes)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        total = add_scaled(total, data[entry], load(x, indices[entry], column, lanes))
    if len(diagonal):
        return add_scaled(
            add_scaled(zeros(lanes), diagonal[row], load(x, row, column, lanes)), -1.0, total
        )
    return total


@kernel
def _product(parts: Parts, x: Array, lanes: Lanes, add: bool, out: Array, start: int) -> None:
    for row in range(len(out)):
        for column in range(0, x.shape[1], len(lanes)):
            total = _row_times(parts, start + row, x, column, lanes)
            if add:
                total = add_scaled(total, 1.0, load(out, row, column, lanes))
            store(out, row, column, total)


@kernel
def _relax(
    parts: Parts,
    x: Array,
    lanes: Lanes,
    rhs: Array,
    weights: Array,
    factors: tuple[float, float, float],
    out: Array,
    start: int,
    stop: int,
) -> None:
    step, keep, previous = factors
    for row in range(start, stop):
        weight = step * weights[row]
        for column in range(0, x.shape[1], len(lanes)):
            total = _row_times(parts, row, x, column, lanes)
            total = add_scaled(
                zeros(lanes), weight, add_scaled(load(rhs, row, column, lanes), -1.0, total)
            )
            total = add_scaled(total, keep, load(x, row, column, lanes))
            if previous != 0:
                total = add_scaled(total, previous, load(out, row, column, lanes))
            store(out, row, column, total)


@kernel
def _add_dots(left: Array, lanes: Lanes, weights: Array, right: Array, out: Array) -> None:
    for row in range(len(left)):
        for column in range(0, left.shape[1], len(lanes)):
            weighted = add_scaled(zeros(lanes), weights[row], load(right, row, column, lanes))
            total = add_scaled(
                load(out, 0, column, lanes), load(left, row, column, lanes), weighted
            )
            store(out, 0, column, total)


def column_dots(left: Array, weights: Array, right: Array) -> Array:
    """The diagonal of leftᵀ diag(weights) right, for two blocks. NumPy is slow at short rows."""
    dots = np.zeros((1, left.shape[1]))
    _add_dots(left, lanes_of(left), weights, right, dots)
    return dots.ravel()


@kernel
def _add_columns(block: Array, lanes: Lanes, weights: Array, factors: Array, out: Array) -> None:
    for row in range(len(block)):
        for column in range(0, block.shape[1], len(lanes)):
            weighted = add_scaled(zeros(lanes), weights[row], load(block, row, column, lanes))
            total = add_scaled(
                load(out, row, column, lanes), load(factors, 0, column, lanes), weighted
            )
            store(out, row, column, total)


def add_columns(block: Array, weights: Array, factors: Array, out: Array) -> None:
    """out += diag(weights) block diag(factors)."""
    _add_columns(block, lanes_of(block), weights, factors[None], out)


@dataclass(frozen=True)
class Operator:
    """A CSR matrix in the types that the kernels take. Its methods work on blocks.

    With a ``diagonal``, it stands for that diagonal less the stored matrix, so that a Laplacian
    shares the memory of its graph.
    """

    indptr: Array
    indices: Array
    data: Array
    n_columns: int
    diagonal: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def laplacian(cls, weights: Sparse) -> "Operator":
        """D − W, for weights without loops."""
        return replace(cls.of(weights), diagonal=weights @ np.ones(weights.shape[1]))

    @classmethod
    def of(cls, matrix: "Sparse | Array | Operator") -> "Operator":
        """Wrap a sparse or dense matrix, without a copy where its types allow."""
        if isinstance(matrix, Operator):
            return matrix
        n_rows, n_columns = matrix.shape
        if sp.issparse(matrix):
            rows = sp.csr_array(matrix)
            indptr, indices, data = rows.indptr, rows.indices, rows.data
        else:
            indptr, data = np.arange(n_rows + 1) * n_columns, np.ravel(matrix)
            indices = np.tile(np.arange(n_columns, dtype=np.int32), n_rows)
        return cls(
            np.require(indptr, np.int64, ["C", "W"]),
            np.require(indices, np.int32, ["C", "W"]),
            np.require(data, np.float64, ["C", "W"]),
            n_columns,
        )

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_columns

    @property
    def sign(self) -> float:
        """The sign with which the stored entries count."""
        return -1.0 if len(self.diagonal) else 1.0

    @property
    def parts(self) -> Parts:
        return self.indptr, self.indices, self.data, self.diagonal

    @property
    def tile(self) -> int:
        """The number of rows in a tile."""
        return 1 + _TILE_ENTRIES * len(self) // (len(self.data) + 4 * len(self) + 1)

    def rows(self, start: int = 0, stop: int | None = None) -> Sparse:
        """These rows as a SciPy matrix. It may share our memory, so it must not be changed."""
        bounds = self.indptr[start : None if stop is None else stop + 1]
        entries = slice(bounds[0], bounds[-1])
        indptr = (bounds - bounds[0]).astype(np.int32 if bounds[-1] < 2**31 else np.int64)
        shape = len(bounds) - 1, self.n_columns
        data, indices = self.data[entries], self.indices[entries]
        if len(self.diagonal):
            indices = np.insert(indices, indptr[:-1], start + np.arange(shape[0]))
            data = np.insert(-data, indptr[:-1], self.diagonal[start:stop])
            indptr = indptr + np.arange(len(indptr), dtype=indptr.dtype)
        return sp.csr_array((data, indices, indptr), shape)

    def rows_times(self, x: Array, start: int, stop: int, out: Array) -> Array:
        """Write A[start:stop] x to ``out``, on this thread."""
        _product(self.parts, x, lanes_of(x), False, out[: stop - start], start)
        return out

    def times(self, x: Array, out: Array | None = None, *, add: bool = False) -> Array:
        """A x, written or added to ``out``."""
        result = block_like(x, len(self)) if out is None else out

        def work(start: int, stop: int) -> None:
            _product(self.parts, x, lanes_of(x), add, result[start:stop], start)

        run_tiles(work, len(self), self.tile)
        return result

    def relax(
        self,
        x: Array,
        rhs: Array,
        weights: Array,
        out: Array,
        step: float = 1.0,
        keep: float = 1.0,
        previous: float = 0.0,
    ) -> None:
        """out ← step · diag(weights)(rhs − A x) + keep · x + previous · out, in one pass."""
        arrays = self.parts, x, lanes_of(x), rhs, weights
        factors = float(step), float(keep), float(previous)
        run_tiles(lambda a, b: _relax(*arrays, factors, out, a, b), len(self), self.tile)


def empty_block(n: int, columns: int) -> Array:
    """Room for ``columns`` vectors, widened to whole lanes, each lane in one cache line."""
    return aligned_empty((n, -(-columns // LANES) * LANES), np.float64)


def block_like(block: Array, n: int | None = None) -> Array:
    """Room for another block as wide, with ``n`` rows or as many."""
    return aligned_empty((len(block) if n is None else n, block.shape[1]), np.float64)


def as_block(vectors: Array) -> Array:
    """A copy of the columns of ``vectors`` as a block, padded with zeros."""
    n, width = vectors.shape
    narrow = width <= _NARROW and n >= _NARROW_FROM
    block = aligned_empty((n, _NARROW), np.float64) if narrow else empty_block(n, width)
    block[:, :width], block[:, width:] = vectors, 0
    return block


def multiply(matrix: Sparse | Array, dense: Array) -> Array:
    """``matrix @ dense`` in float64 on all cores. ``dense`` is a vector or has one per column."""
    if len(dense) != matrix.shape[1]:
        raise ValueError(f"Cannot multiply shapes {matrix.shape} and {dense.shape}.")
    if not sp.issparse(matrix):
        tile = max(64, _TILE_ENTRIES // max(1, len(dense)))
        return np.concatenate(run_tiles(lambda a, b: matrix[a:b] @ dense, len(matrix), tile))
    columns = dense[:, None] if dense.ndim == 1 else dense
    product = Operator.of(matrix).times(as_block(columns))[:, : columns.shape[1]]
    return np.ascontiguousarray(product[:, 0] if dense.ndim == 1 else product)
