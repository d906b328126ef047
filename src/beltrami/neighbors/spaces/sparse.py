"""Points that are sparse rows. They are never made dense.

Text and counts have a few columns that most rows use, and many that few do. The first kind go
through a matrix product, and the rest through an index of the queries that use each column.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.copies import hash_sparse_rows
from beltrami.neighbors.metrics import Base, change_rows
from beltrami.neighbors.search.nearest import TIE, Nearest
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import CACHE_LINE, Array, Data, Sparse
from beltrami.runtime.compilation import inline, inline_borrowing, kernel
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.threads import checkpoint

Parts = tuple[Array, Array, Array]

# The values of `Base`, as constants that compile into the kernels.
ABSOLUTE, _JACCARD = int(Base.ABSOLUTE), int(Base.JACCARD)
_CENTRED_SQUARES, _CUMULATIVE = int(Base.CENTRED_SQUARES), int(Base.CUMULATIVE)
# A distance this small against the rows' lengths has lost digits, and is measured again.
_CANCELLED = 1e-4
# A column that more than this share of the queries use is quicker in the matrix product.
_COMMON = 0.15
# Pairs measured at a time: their distances stay in the cache.
_PAIRS = 2**16
# Distances compared with their limits at a time, on vectors. Most runs hold no candidate.
_RUN = 64
# Rows are asked for this many candidates early, which hides the wait for memory.
_AHEAD = 2


@inline
def shared_part(x: float, y: float, base: int) -> float:
    """What two rows' values in one column take off the sum of the rows' sizes."""
    return abs(x) + abs(y) - abs(x - y) if base == ABSOLUTE else (x + x) * y


@inline_borrowing
def _size_and_sum(rows: Parts, j: int, base: int) -> tuple[float, float]:
    """Row j's raw distance from zero, before any centring or division, and its sum."""
    size, total = 0.0, 0.0
    for b in range(np.uint64(rows[0][j]), np.uint64(rows[0][j + 1])):
        y = np.float64(rows[2][b])
        size += abs(y) if base == ABSOLUTE else y * y
        total += y
    return size, total


@kernel
def _sizes_and_sums(rows: Parts, base: int, out: Array) -> None:
    for j in range(len(out)):
        out[j, 0], out[j, 1] = _size_and_sum(rows, j, base)


@inline
def raw_distance(shared: float, sizes: float, sums_apart: float, base: int, width: int) -> float:
    """From two rows' total ``shared_part``, and their ``sizes_and_sums`` added and subtracted."""
    raw = sizes - shared
    if base == _JACCARD:
        return raw / max((sizes + raw) / 2, 1.0)
    return raw - sums_apart**2 / width if base == _CENTRED_SQUARES else raw


@inline
def _merge(left: Parts, i: int, right: Parts, j: int, base: int, width: int) -> float:
    """The raw distance between two rows, by walking their columns together."""
    a, a_stop, b, b_stop = left[0][i], left[0][i + 1], right[0][j], right[0][j + 1]
    total, running, union, previous = 0.0, 0.0, 0, 0
    while a < a_stop or b < b_stop:
        a_column = left[1][a] if a < a_stop else width
        b_column = right[1][b] if b < b_stop else width
        column = min(a_column, b_column)
        gap = 0.0
        if a_column == column:
            gap += left[2][a]
            a += 1
        if b_column == column:
            gap -= right[2][b]
            b += 1
        if base == _CUMULATIVE:
            total += abs(running) * (column - previous)
        else:
            total += abs(gap) if base == ABSOLUTE else gap * gap
        running, union, previous = running + gap, union + 1, column
    if base == _JACCARD:
        return total / max(union, 1)
    if base == _CENTRED_SQUARES:
        return max(total - running * running / width, 0.0)
    return total


@kernel
def _pairs(left: Parts, right: Parts, at: Array, base: int, dense: Array, out: Array) -> None:
    """``dense`` is a row of zeros, which holds one query at a time."""
    for i in range(at.shape[0]):
        own_size, own_sum = _size_and_sum(left, i, base)
        for a in range(left[0][i], left[0][i + 1]):
            dense[left[1][a]] = left[2][a]
        for c in range(at.shape[1]):
            j, later = at[i, c], at[i, min(c + _AHEAD, at.shape[1] - 1)]
            for b in range(right[0][later], right[0][later + 1], CACHE_LINE // 8):
                prefetch(right[1], b * right[1].itemsize)
                prefetch(right[2], b * right[2].itemsize)
            (size, total), shared = _size_and_sum(right, j, base), 0.0
            for b in range(np.uint64(right[0][j]), np.uint64(right[0][j + 1])):
                shared += shared_part(dense[np.uint32(right[1][b])], right[2][b], base)
            sizes = own_size + size
            out[i, c] = raw_distance(shared, sizes, own_sum - total, base, len(dense))
            if base == _CUMULATIVE or (base != _JACCARD and out[i, c] < _CANCELLED * sizes):
                out[i, c] = _merge(left, i, right, j, base, len(dense))
        for a in range(left[0][i], left[0][i + 1]):
            dense[left[1][a]] = 0


@kernel
def _common_part(rows: Parts, at: Array, line_of: Array, out: Array) -> None:
    """Add to the zeros ``out[c]`` the values of ``rows[at[c]]`` in the common columns."""
    for c in range(len(at)):
        for b in range(rows[0][at[c]], rows[0][at[c] + 1]):
            line = line_of[rows[1][b]]
            if line < 0:
                out[c, -1 - line] = rows[2][b]


@inline
def _add_rare_part(
    rows: Parts, j: int, line_of: Array, index: Parts, base: int, shared: Array
) -> None:
    """Add what row j shares with each query in the other columns."""
    starts, users, values = index
    for b in range(np.uint64(rows[0][j]), np.uint64(rows[0][j + 1])):
        line, y = np.uint32(max(line_of[np.uint32(rows[1][b])], 0)), rows[2][b]
        for a in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            shared[np.uint32(users[a])] += shared_part(values[a], y, base)


@kernel
def _measure(
    left: Parts,
    about: Parts,
    line_of: Array,
    index: Parts,
    right: Parts,
    at: Array,
    base: int,
    out: Array,
    hits: Array,
) -> int:
    """Turn ``out[c, i]`` from the common columns' share into the raw distance to query i.

    Those within the query's limit are listed in ``hits``, by their place in ``out.flat``.
    """
    sizes, sums, limits = about
    n_hits, n, width = 0, len(sizes), len(line_of)
    for c in range(len(at)):
        j, raw = at[c], out[c]
        _add_rare_part(right, j, line_of, index, base, raw)
        size, total = _size_and_sum(right, j, base)
        for i in range(n):
            raw[i] = raw_distance(raw[i], sizes[i] + size, sums[i] - total, base, width)
        slack = 0.0 if base == _JACCARD else _CANCELLED
        for start in range(0, n, _RUN):
            run, near = range(np.uint64(start), np.uint64(min(start + _RUN, n))), 0
            for i in run:
                near += raw[i] <= max(limits[i], slack * (sizes[i] + size))
            if near:
                for i in run:
                    if raw[i] < slack * (sizes[i] + size):
                        raw[i] = _merge(left, int(np.int64(i)), right, j, base, width)
                    if raw[i] <= limits[i]:
                        hits[n_hits] = c * n + np.int64(i)
                        n_hits += 1
    return n_hits


def parts(matrix: Sparse) -> Parts:
    """A CSR matrix as kernels take it."""
    return matrix.indptr, matrix.indices, matrix.data


def tidy(matrix: Data) -> Sparse:
    """Float64 CSR with no stored zeros, and 32-bit indices where they suffice."""
    rows = sp.csr_array(matrix, dtype=np.float64)
    rows.eliminate_zeros()
    rows.sort_indices()
    if max(rows.nnz, *rows.shape) < 2**31:
        rows.indptr, rows.indices = rows.indptr.astype(np.int32), rows.indices.astype(np.int32)
    return rows


@dataclass(frozen=True, eq=False, repr=False)
class SparseSpace(Space):
    """Rows and queries are CSR."""

    @property
    def base(self) -> int:
        return int(self.rule.sparse_base or self.rule.base)

    @property
    def adds_by_column(self) -> bool:
        """Whether a distance follows from the rows' sizes and the columns that both use."""
        return self.base != Base.CUMULATIVE

    @property
    def tile(self) -> int:
        return 1024

    def prepare(self, matrix: Data, offset: int) -> Sparse:
        return tidy(change_rows(self.rule, tidy(matrix), offset))

    def sizes_and_sums(self, rows: Sparse) -> Array:
        """Each row's raw distance from zero before any centring or division, and its sum."""
        out = np.empty((rows.shape[0], 2))
        _sizes_and_sums(parts(rows), self.base, out)
        return out

    def from_zero(self, rows: Sparse) -> Array:
        """The scale of the rows' raw distances, against which their rounding errors are small."""
        sizes = self.sizes_and_sums(rows)[:, 0]
        return np.ones_like(sizes) if self.base == Base.JACCARD else sizes

    @cached_property
    def uses(self) -> Array:
        """How many stored rows use each column, up to the last that any does."""
        return np.bincount(self.rows.indices)

    @cached_property
    def exact_cost(self) -> float:
        """The work of ``offer`` for a typical query, in steps through its index.

        A point costs two, and a common column no more than the rarest that is.
        """
        n, uses = self.rows.shape[0], self.uses
        return float(len(self) * (2 + uses @ np.minimum(uses / n, _COMMON) / n))

    @cached_property
    def _by_hash(self) -> tuple[Array, Array]:
        hashes = hash_sparse_rows(self.rows)[self.where]
        order = np.argsort(hashes, kind="stable")
        return hashes[order], order

    def twins(self, queries: Sparse) -> Array:
        """The point with each query's hash, which is its copy if it has one; or else −1."""
        (hashes, points), asked = self._by_hash, hash_sparse_rows(queries)
        at = np.minimum(np.searchsorted(hashes, asked), len(self) - 1)
        return np.where(hashes[at] == asked, points[at], -1)

    def pairs(self, queries: Sparse, candidates: Array) -> Array:
        out = np.empty(candidates.shape)
        at = np.ascontiguousarray(self.where[candidates])
        _pairs(parts(queries), parts(self.rows), at, self.base, np.zeros(self.n_columns), out)
        return out

    def measure(self, queries: Sparse, points: Array) -> Array:
        n = queries.shape[0]
        if not self.adds_by_column:
            return self.pairs(queries, np.broadcast_to(points, (n, len(points))))
        return _Queries(self, queries).measure(points, np.full(n, -1.0))[0].T

    def offer(self, queries: Sparse, start: int, stop: int, nearest: Nearest) -> None:
        if not self.adds_by_column:
            super().offer(queries, start, stop, nearest)
            return
        n, indexed = queries.shape[0], _Queries(self, queries)
        step = max(1, _PAIRS // max(n, indexed.common.shape[0]))
        for low in range(start, stop, step):
            points = np.arange(low, min(low + step, stop), dtype=np.int32)
            raw, hits = indexed.measure(points, nearest.raw[:, -1] * (1 + 2 * TIE))
            nearest.offer_pairs(hits % n, points[hits // n], raw.ravel()[hits])
            checkpoint()


class _Queries:
    """Queries arranged by column.

    ``line_of[column]`` is −1 − h for the h-th common column, or else its line in ``index``, which
    lists the queries that use it and their values. Line 0 is empty.
    """

    def __init__(self, space: SparseSpace, queries: Sparse) -> None:
        self.space, self.queries, n = space, queries, queries.shape[0]
        users, values = np.repeat(np.arange(n), np.diff(queries.indptr)), queries.data
        columns, lines, uses = np.unique(queries.indices, return_inverse=True, return_counts=True)
        common = (uses > max(_COMMON * n, 8)) & (space.base != Base.ABSOLUTE)
        self.line_of = np.zeros(space.n_columns, np.int32)
        self.line_of[columns] = np.where(
            common, -np.cumsum(common, dtype=np.int32), np.arange(len(columns)) + 1
        )
        by_line = sp.csr_array((values, (lines + 1, users)), (len(columns) + 1, n))
        self.index = parts(tidy(by_line))
        self.common = 2 * by_line[1 + np.flatnonzero(common)].toarray()
        self.sizes, self.sums = np.ascontiguousarray(space.sizes_and_sums(queries).T)

    def measure(self, points: Array, limits: Array) -> tuple[Array, Array]:
        """Raw distances as (point, query), and the flat places of those within ``limits``."""
        rows, at, base = parts(self.space.rows), self.space.where[points], self.space.base
        part = np.zeros((len(points), len(self.common)))
        _common_part(rows, at, self.line_of, part)
        raw, left = part @ self.common, parts(self.queries)
        hits, about = np.empty(raw.size, np.int64), (self.sizes, self.sums, limits)
        n_hits = _measure(left, about, self.line_of, self.index, rows, at, base, raw, hits)
        return raw, hits[:n_hits]
