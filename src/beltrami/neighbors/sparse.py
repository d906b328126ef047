"""Points that are sparse rows. They are never made dense."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.metrics import Base, change_rows
from beltrami.neighbors.space import Space
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.kernels import inline, kernel
from beltrami.runtime.storable import storable

Parts = tuple[Array, Array, Array]

# The values of `Base`, as constants that compile into the kernels.
_SQUARES, _ABSOLUTE, _JACCARD, _CENTRED_SQUARES, _CUMULATIVE = range(5)
# A distance this small against the rows' lengths has lost digits, and is measured again.
_CANCELLED = 1e-4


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
def _measure(
    left: Parts,
    by_column: Parts,
    sizes: Array,
    sums: Array,
    right: Parts,
    at: Array,
    base: int,
    width: int,
    out: Array,
) -> None:
    """Add to the zeros ``out[c, i]`` the raw distance from query i to ``right[at[c]]``.

    Only columns that both rows use are visited, through the queries' index ``by_column``.
    """
    starts, users, values = by_column
    for c in range(len(at)):
        j = at[c]
        size, total = 0.0, 0.0
        for b in range(right[0][j], right[0][j + 1]):
            column, y = right[1][b], right[2][b]
            size += abs(y) if base == _ABSOLUTE else y * y
            total += y
            for a in range(starts[column], starts[column + 1]):
                x = values[a]
                out[c, users[a]] += abs(x) + abs(y) - abs(x - y) if base == _ABSOLUTE else 2 * x * y
        for i in range(len(sizes)):
            both, shared = sizes[i] + size, out[c, i]
            raw = both - shared
            if base == _JACCARD:
                raw /= max(both - shared / 2, 1.0)
            else:
                if base == _CENTRED_SQUARES:
                    raw -= (sums[i] - total) ** 2 / width
                if raw < _CANCELLED * both:
                    raw = _merge(left, i, right, j, base, width)
            out[c, i] = raw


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


@storable
@dataclass(frozen=True, eq=False, repr=False)
class SparseSpace(Space):
    """Rows and queries are CSR."""

    @property
    def base(self) -> int:
        return int(self.rule.sparse_base or self.rule.base)

    @property
    def tile(self) -> int:
        return 256

    def prepare(self, matrix: Data, offset: int) -> Sparse:
        return tidy(change_rows(self.rule, tidy(matrix), offset))

    def pairs(self, queries: Sparse, candidates: Array) -> Array:
        out = np.empty(candidates.shape)
        at = np.ascontiguousarray(self.where[candidates])
        _pairs(_parts(queries), _parts(self.rows), at, self.base, self.n_columns, out)
        return out

    def measure(self, queries: Sparse, points: Array) -> Array:
        n_queries = queries.shape[0]
        if self.base == Base.CUMULATIVE:
            return self.pairs(queries, np.broadcast_to(points, (n_queries, len(points))))
        sizes = (abs(queries) if self.base == Base.ABSOLUTE else queries.power(2)).sum(axis=1)
        out = np.zeros((len(points), n_queries))
        _measure(
            _parts(queries),
            _parts(queries.tocsc()),
            sizes,
            queries.sum(axis=1),
            _parts(self.rows),
            self.where[points],
            self.base,
            self.n_columns,
            out,
        )
        return out.T
