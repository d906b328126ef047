"""Points that are sparse rows. They are never made dense.

Text and counts have a few columns that most rows use, and many that few do. The first kind go
through a matrix product, and the rest through an index of the queries that use each column.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.metrics import Base, change_rows
from beltrami.neighbors.search.nearest import TIE, Nearest
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import checkpoint

Parts = tuple[Array, Array, Array]

# The values of `Base`, as constants that compile into the kernels.
_ABSOLUTE, _JACCARD = int(Base.ABSOLUTE), int(Base.JACCARD)
_CENTRED_SQUARES, _CUMULATIVE = int(Base.CENTRED_SQUARES), int(Base.CUMULATIVE)
# A distance this small against the rows' lengths has lost digits, and is measured again.
_CANCELLED = 1e-4
# A column that more than this share of the queries use is quicker in the matrix product.
_COMMON = 0.15
# Pairs measured at a time: their distances stay in the cache.
_PAIRS = 2**16
# Distances compared with their limits at a time, on vectors. Most runs hold no candidate.
_RUN = 64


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
            total += abs(gap) if base == _ABSOLUTE else gap * gap
        running, union, previous = running + gap, union + 1, column
    if base == _JACCARD:
        return total / max(union, 1)
    if base == _CENTRED_SQUARES:
        return max(total - running * running / width, 0.0)
    return total


@kernel
def _pairs(left: Parts, right: Parts, at: Array, base: int, width: int, out: Array) -> None:
    for i in range(at.shape[0]):
        for c in range(at.shape[1]):
            out[i, c] = _merge(left, i, right, at[i, c], base, width)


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
) -> tuple[float, float]:
    """Add what row j shares with each query in the other columns; return its size and its sum."""
    starts, users, values = index
    size, total = 0.0, 0.0
    for b in range(np.uint64(rows[0][j]), np.uint64(rows[0][j + 1])):
        line, y = np.uint32(max(line_of[np.uint32(rows[1][b])], 0)), rows[2][b]
        size += abs(y) if base == _ABSOLUTE else y * y
        total += y
        for a in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            x = values[a]
            part = abs(x) + abs(y) - abs(x - y) if base == _ABSOLUTE else 2 * x * y
            shared[np.uint32(users[a])] += part
    return size, total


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
        size, total = _add_rare_part(right, j, line_of, index, base, raw)
        for i in range(n):
            raw[i] = sizes[i] + size - raw[i]
        if base == _JACCARD:
            for i in range(n):
                raw[i] /= max((sizes[i] + size + raw[i]) / 2, 1.0)
        elif base == _CENTRED_SQUARES:
            for i in range(n):
                raw[i] -= (sums[i] - total) ** 2 / width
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


def _parts(matrix: Sparse) -> Parts:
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
    def tile(self) -> int:
        return 1024

    def prepare(self, matrix: Data, offset: int) -> Sparse:
        return tidy(change_rows(self.rule, tidy(matrix), offset))

    def pairs(self, queries: Sparse, candidates: Array) -> Array:
        out = np.empty(candidates.shape)
        at = np.ascontiguousarray(self.where[candidates])
        _pairs(_parts(queries), _parts(self.rows), at, self.base, self.n_columns, out)
        return out

    def measure(self, queries: Sparse, points: Array) -> Array:
        n = queries.shape[0]
        if self.base == Base.CUMULATIVE:
            return self.pairs(queries, np.broadcast_to(points, (n, len(points))))
        return _Queries(self, queries).measure(points, np.full(n, -1.0))[0].T

    def offer(self, queries: Sparse, start: int, stop: int, nearest: Nearest) -> None:
        if self.base == Base.CUMULATIVE:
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
        self.index = _parts(tidy(by_line))
        self.common = 2 * by_line[1 + np.flatnonzero(common)].toarray()
        sizes = np.abs(values) if space.base == Base.ABSOLUTE else values * values
        self.sizes, self.sums = (np.bincount(users, v, n).astype(float) for v in (sizes, values))

    def measure(self, points: Array, limits: Array) -> tuple[Array, Array]:
        """Raw distances as (point, query), and the flat places of those within ``limits``."""
        rows, at, base = _parts(self.space.rows), self.space.where[points], self.space.base
        part = np.zeros((len(points), len(self.common)))
        _common_part(rows, at, self.line_of, part)
        raw, left = part @ self.common, _parts(self.queries)
        hits, about = np.empty(raw.size, np.int64), (self.sizes, self.sums, limits)
        n_hits = _measure(left, about, self.line_of, self.index, rows, at, base, raw, hits)
        return raw, hits[:n_hits]
