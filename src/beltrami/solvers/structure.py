"""What one pass over a symmetric matrix says about the solver that suits it."""

from dataclasses import dataclass

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_together
from beltrami.solvers.products import Operator, Parts

# A polynomial needs several products for each hop across the graph, and a multilevel solver
# about a hundred in all. They break even near this many hops.
_THIN = 30
# Rows this far apart do not share the processor's cache.
_CACHED_ROWS = 16_000
# With a separator of this share of the rows, SuperLU is slower than a dense factorisation.
_FILLING = 1 / 2
# Dense factors of this many rows take 0.3 GB and two seconds.
_MOST_DENSE = 6000


@kernel
def _row_sums(parts: Parts, sign: float, absolute: Array) -> bool:
    """Fill in Σⱼ|aᵢⱼ|, and say whether any entry off the diagonal is positive."""
    indptr, indices, data, diagonal = parts
    positive = 0
    for row in range(len(absolute)):
        total = diagonal[row] if len(diagonal) else 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += abs(data[entry])
            positive += (sign * data[entry] > 0) & (indices[entry] != row)
        absolute[row] = total
    return positive > 0


@kernel
def _breadth_first(indptr: Array, indices: Array, order: Array, hops: Array) -> None:
    found = done = 0
    for root in range(len(order)):
        if hops[root] == 0:
            hops[root], order[found] = 1, root
            found += 1
        while done < found:
            row = order[done]
            done += 1
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                other = np.uint32(indices[entry])
                if hops[other] == 0:
                    hops[other], order[found] = hops[row] + 1, other
                    found += 1


def breadth_first(indptr: Array, indices: Array) -> tuple[Array, Array]:
    """The rows as a search of each piece from its first row meets them, and their hops from 1."""
    order, hops = np.zeros((2, len(indptr) - 1), np.int32)
    _breadth_first(indptr.astype(np.int64), np.require(indices, np.int32, ["C", "W"]), order, hops)
    return order, hops


@dataclass(frozen=True)
class Structure:
    """The sizes of a matrix's rows and the shape of its graph."""

    #: Σⱼ|aᵢⱼ|. Divided by these, the matrix has its spectrum in [0, 1].
    absolute: Array
    #: No entry off the diagonal is positive, which is what aggregation relies on.
    like_laplacian: bool
    #: About how many hops it takes to cross the graph.
    hops: int
    #: The most rows at one distance from the first. They cut the graph in two, and a
    #: factorisation fills in about as a dense matrix of that size.
    separator: int
    #: An order that brings linked rows together in memory, if the given one does not.
    better_order: Array | None

    @property
    def thin(self) -> bool:
        """Whether that takes many, as on a manifold of few dimensions."""
        return self.hops > _THIN

    @property
    def suits_dense_factors(self) -> bool:
        """Whether sparse factors would be nearly full, and full ones are affordable."""
        n = len(self.absolute)
        return n <= _MOST_DENSE and self.separator > _FILLING * n

    @classmethod
    def of(cls, operator: Operator) -> "Structure":
        n, indptr, indices = len(operator), operator.indptr, operator.indices
        absolute = np.empty(n)
        positive, (order, hops) = run_together(
            lambda: _row_sums(operator.parts, operator.sign, absolute),
            lambda: breadth_first(indptr, indices),
        )
        if not np.isfinite(absolute).all():
            row = np.flatnonzero(~np.isfinite(absolute))[0]
            raise ValueError(f"Row {row} of the matrix holds NaN or infinity.")
        fronts = np.bincount(hops)
        separator = int(fronts.max())
        # A sample of entries shows how far apart linked rows lie. In breadth-first order, none
        # would be more than two fronts apart.
        entries = np.arange(0, len(indices), 1 + len(indices) // 1000)
        rows = np.searchsorted(indptr, entries, "right") - 1
        far = np.abs(indices[entries] - rows) > max(_CACHED_ROWS, 2 * separator)
        scattered = far.sum() > len(far) / 3
        return cls(absolute, not positive, len(fronts), separator, order if scattered else None)


def row_sizes(operator: Operator) -> Array:
    """Σⱼ|aᵢⱼ| for each row."""
    absolute = np.empty(len(operator))
    _row_sums(operator.parts, operator.sign, absolute)
    return absolute


def reciprocal(sizes: Array) -> Array:
    """1 / sizes, with zero for an empty row."""
    return np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > np.finfo(float).tiny)


def reordered(operator: Operator, order: Array) -> Operator:
    """A[order][:, order]."""
    rows = Operator.of(operator.rows()[order])
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return Operator(rows.indptr, rank[rows.indices], rows.data, len(order))
