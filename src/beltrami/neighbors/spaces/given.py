"""Points whose distances the caller supplies, as a full matrix or as a function."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.input.pairwise import without_rounding
from beltrami.neighbors.metrics import change_rows
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array, Data


def known_distances(matrix: Data, columns: Array | None = None) -> Array:
    """Distances as a dense block, infinite where a sparse matrix stores none.

    Column c counts as column ``columns[c]``.
    """
    if not sp.issparse(matrix):
        return np.asarray(matrix, np.float64)
    block = np.full(matrix.shape, np.inf)
    cells = matrix.tocoo()
    np.minimum.at(
        block, (cells.row, cells.col if columns is None else columns[cells.col]), cells.data
    )
    return block


@dataclass(frozen=True, eq=False, repr=False)
class MatrixSpace(Space):
    """``rows`` is the caller's square matrix, and a query is a row of distances like its own."""

    def compact(self) -> Self:
        return replace(self, rows=self.rows.copy())

    def take(self, points: Array) -> Array:
        queries = known_distances(super().take(points))
        queries[np.arange(len(points)), self.where[points]] = 0
        return queries

    def prepare(self, matrix: Data, offset: int) -> Array:
        return known_distances(without_rounding(matrix, offset))

    def measure(self, queries: Array, points: Array) -> Array:
        return queries[:, self.where[points]]

    def pairs(self, queries: Array, candidates: Array) -> Array:
        return np.take_along_axis(queries, self.where[candidates], axis=1)

    def between_pairs(self, points: Array, candidates: Array) -> Array:
        if sp.issparse(self.rows):
            return super().between_pairs(points, candidates)
        a, b = self.where[points, None], self.where[candidates]
        both_ways = self.rows[a, b].astype(np.float64) + self.rows[b, a]
        return np.where(a == b, 0.0, both_ways / 2)


@dataclass(frozen=True, eq=False, repr=False)
class FunctionSpace(Space):
    """``metric`` is called on two rows at a time, each a float64 vector."""

    @property
    def tile(self) -> int:
        return 4  # Python calls are slow, and Ctrl-C waits for a tile.

    def take(self, points: Array) -> Array:
        return self.prepare(super().take(points), 0)

    def prepare(self, matrix: Data, offset: int) -> Array:
        return np.array(matrix.toarray() if sp.issparse(matrix) else matrix, np.float64)

    def measure(self, queries: Array, points: Array) -> Array:
        return self.pairs(queries, np.broadcast_to(points, (len(queries), len(points))))

    def pairs(self, queries: Array, candidates: Array) -> Array:
        assert callable(self.metric)
        out = np.empty(candidates.shape)
        for i, query in enumerate(queries):
            for start in range(0, candidates.shape[1], 64):
                rows = self.take(candidates[i, start : start + 64])
                out[i, start : start + 64] = [self.metric(query, row) for row in rows]
        return self._checked(out, candidates)

    def _checked(self, out: Array, points: Array) -> Array:
        for i, c in np.argwhere(~(np.isfinite(out) & (out > -1e-9)))[:1]:
            row = self.origin[np.broadcast_to(points, out.shape)[i, c]]
            raise ValueError(
                f"All distances must be finite and not negative, but the metric given returned "
                f"{out[i, c]} for a distance to row {row}."
            )
        return np.asarray(np.maximum(out, 0))


@dataclass(frozen=True, eq=False, repr=False)
class NamedSpace(FunctionSpace):
    """``metric`` names one of SciPy's distances."""

    @property
    def tile(self) -> int:
        return min(256, rows_per_tile(self.n_columns, 2**17))

    def prepare(self, matrix: Data, offset: int) -> Array:
        return super().prepare(change_rows(self.rule, matrix, offset), offset)

    def measure(self, queries: Array, points: Array) -> Array:
        out, step = np.empty((len(queries), len(points))), rows_per_tile(self.n_columns)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            out[:, part] = cdist(queries, self.take(points[part]), self.metric)
        if self.rule.undefined_at_zero:
            out[np.isnan(out)] = 0
        return self._checked(out, points)

    def pairs(self, queries: Array, candidates: Array) -> Array:
        rows = [self.measure(queries[i : i + 1], points) for i, points in enumerate(candidates)]
        return np.concatenate(rows).reshape(candidates.shape)
