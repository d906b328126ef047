"""A hierarchy of ever coarser graphs, and the multigrid cycle over it."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.aggregation import aggregate, coarsen
from beltrami.solvers.products import Operator, block_like
from beltrami.solvers.structure import reciprocal, row_sizes

# A matrix of at most this many rows is inverted outright, in a few milliseconds.
_COARSEST = 200
# Two Jacobi steps damp the rough part, 0.2 to 1, of a spectrum in [0, 1]. Their lengths are about
# the reciprocals of the Chebyshev nodes of that interval.
_LONG, _SHORT = 3.2, 1.25
# A level with under this share of the entries of the one above is cheap enough to cycle twice.
_CHEAP = 0.5
# A row whose links weigh this little for its mass, against the average, is a nearly separate piece.
_LOOSE = 0.05


@dataclass(frozen=True)
class Level:
    """One graph of the hierarchy, with the way to the next."""

    operator: Operator
    absolute: Array
    mass: Array
    weights: Array
    #: The inverse, on the coarsest level only.
    inverse: Array | None = None
    coarser: "Level | None" = None
    interpolation: Operator | None = None
    restriction: Operator | None = None

    def cycle(self, rhs: Array, out: Array, scratch: Array | None = None) -> None:
        """out ≈ A⁻¹ rhs, by a symmetric positive map: smooth, correct from below, smooth."""
        if self.inverse is not None:
            np.matmul(self.inverse, rhs, out=out)
            return
        x = block_like(rhs) if scratch is None else scratch
        relax, weights = self.operator.relax, self.weights

        def relax_from_zero(start: int, stop: int) -> None:
            np.multiply(rhs[start:stop], _LONG * weights[start:stop, None], out=x[start:stop])

        run_tiles(relax_from_zero, len(x), self.operator.tile)
        relax(x, rhs, weights, out, _SHORT)
        if self.coarser and self.interpolation and self.restriction:
            relax(out, rhs, np.ones(len(x)), x, keep=0)
            cheap = len(self.coarser.operator.data) < _CHEAP * len(self.operator.data)
            change = self.coarser.solve(self.restriction.times(x), twice=cheap)
            self.interpolation.times(change, out, add=True)
        self.smooth(out, rhs, x)

    def smooth(self, x: Array, rhs: Array, scratch: Array) -> None:
        """Damp the rough part of the error in A x = rhs, in place."""
        self.operator.relax(x, rhs, self.weights, scratch, _SHORT)
        self.operator.relax(scratch, rhs, self.weights, x, _LONG)

    def solve(self, rhs: Array, twice: bool) -> Array:
        """A cycle, or two, which keep the errors of many levels from adding up."""
        x, residual, change = (block_like(rhs) for _ in range(3))
        self.cycle(rhs, x)
        if twice and self.inverse is None:
            self.operator.relax(x, rhs, np.ones(len(x)), residual, keep=0)
            self.cycle(residual, change)
            x += change
        return x


def hierarchy(
    operator: Operator,
    absolute: Array,
    shift: float,
    mass: Array | None = None,
    smooth: Array | None = None,
    n_loose: int = 0,
) -> Level:
    """Coarsen until the graph is small. Returns the finest level.

    ``shift`` times the row sizes is added to coarse matrices, so that singular ones can be solved.
    ``smooth`` is the vector that coarse levels represent exactly: ones by default. Up to
    ``n_loose`` nearly separate pieces are never merged with others, since each carries a small
    eigenvalue of its own.
    """
    n, weights = len(operator), reciprocal(absolute)
    mass = absolute if mass is None else mass
    if n <= _COARSEST:
        root = np.sqrt(weights)[:, None]
        values, vectors = np.linalg.eigh(root * operator.rows().toarray() * root.T)
        factor = root * vectors / np.sqrt(np.maximum(values, 0) + max(shift, 1e-15))
        return Level(operator, absolute, mass, weights, factor @ factor.T)
    loose = np.flatnonzero(absolute < _LOOSE * absolute.sum() / (mass.sum() or 1) * mass)
    loose = loose[np.argsort(absolute[loose] / mass[loose])[: min(n_loose, n // 4)]]
    group = aggregate(operator, loose)
    if group.max() < 0:
        return Level(operator, absolute, mass, weights)
    smooth = np.ones(n) if smooth is None else smooth
    interpolation, matrix = coarsen(operator, weights, group, smooth)

    def lumped(values: Array) -> Array:
        """The sum over each group. Rows in none, at −1, fall in the bin that is dropped."""
        return np.bincount(group + 1, values * smooth**2)[1:]

    coarse = Operator.of(matrix + sp.diags_array(shift * lumped(absolute)))
    coarser = hierarchy(coarse, row_sizes(coarse), 0.0, lumped(mass), None, n_loose)
    transfers = Operator.of(interpolation), Operator.of(interpolation.T)
    return Level(operator, absolute, mass, weights, None, coarser, *transfers)
