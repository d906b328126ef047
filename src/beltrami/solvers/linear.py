"""Linear systems with a symmetric positive semi-definite matrix."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import warn
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import run_tiles, threads
from beltrami.solvers.multilevel import Level, hierarchy
from beltrami.solvers.polynomial import chebyshev
from beltrami.solvers.products import Operator, add_columns, as_block, block_like, column_dots
from beltrami.solvers.structure import Structure, reciprocal, reordered

# Products per step of conjugate gradients, enough to outweigh the step's other passes.
_DEGREE = 6
# Steps with the polynomial before multigrid takes over: by then its set-up would have been repaid.
_TRIAL_STEPS = 60
# Steps before giving up, far more than a system with a solution takes.
_STEPS = 1000
# Added to coarse matrices, so that rounding errors along a null vector are not blown up.
_SHIFT = 1e-11
# Jacobi steps at the end. They settle rows too light for the residual's norm to notice.
_FINAL_SWEEPS = 4
# Right-hand sides solved together. More leave the cache.
_PANEL = 16


def solve_positive(matrix: Sparse | Array, rhs: Array, *, tol: float = 1e-8) -> Array:
    """Solve A x = rhs by preconditioned conjugate gradients; ``rhs`` is a vector or has several.

    A may be singular, like a Laplacian, if each right-hand side is orthogonal to its null space
    (sums to zero in each piece). The part of x in that space is then arbitrary. Each residual ends
    below ``tol`` times its right-hand side, with rows weighted by 1 / Σⱼ|aᵢⱼ|, or we warn.

    >>> solve_positive(np.array([[2.0, -1], [-1, 2]]), np.array([1.0, 1])).round(6)
    array([1., 1.])
    """
    return PositiveSystem(matrix).solve(rhs, tol)[0]


class PositiveSystem:
    """A matrix with what ``solve_positive`` learns of it, kept for further right-hand sides.

    ``of_mesh`` says that it is a mesh's Laplacian, which suits multigrid despite negative weights.
    """

    def __init__(self, matrix: Sparse | Array, of_mesh: bool = False) -> None:
        self._matrix, self._of_mesh = matrix, of_mesh

    @cached_property
    def _ordered(self) -> tuple[Operator, Array, Structure]:
        """The matrix and its row sizes, in the structure's better order if it has one."""
        operator = Operator.of(self._matrix)
        structure = Structure.of(operator)
        if (order := structure.better_order) is None:
            return operator, structure.absolute, structure
        return reordered(operator, order), structure.absolute[order], structure

    @cached_property
    def _multigrid(self) -> Level:
        return hierarchy(*self._ordered[:2], _SHIFT)

    def solve(self, rhs: Array, tol: float, max_steps: int = _STEPS) -> tuple[Array, int]:
        """The solution, and the number of steps that it took."""
        if (shape := self._matrix.shape) != (len(rhs), len(rhs)):
            raise ValueError(f"Cannot solve a system of shape {shape} for {len(rhs)} rows.")
        if not np.isfinite(rhs).all():
            raise ValueError("The right-hand side holds NaN or infinity.")
        if rhs.size == 0:
            return np.zeros(rhs.shape), 0
        with threads():
            order = self._ordered[2].better_order
            rows = slice(None) if order is None else order
            columns = rhs.reshape(len(rhs), -1)[rows]
            solution = np.empty(columns.shape)
            solution[rows], error, steps = self._by_panels(columns, tol, max_steps)
        if not error <= tol:
            warn(
                f"A linear system did not converge in {steps} steps: its relative residual is "
                f"{error:.2g}, and {tol:.2g} was wanted. Use more neighbours, a wider kernel or "
                "more regularisation, or raise max_iter if you lowered it."
            )
        return solution.reshape(rhs.shape), steps

    def _by_panels(self, columns: Array, tol: float, max_steps: int) -> tuple[Array, float, int]:
        """The solutions, the largest relative residual and the most steps."""
        operator, absolute, structure = self._ordered
        weights, diagonal = reciprocal(absolute), reciprocal(operator.rows().diagonal())
        # In these units the squares below stay near one, whatever the scale of the input.
        units = np.abs(columns).max(axis=0) / np.sqrt(absolute.max() or 1.0)
        units[units == 0] = 1
        # A polynomial preconditions any matrix. A Laplacian goes on to multigrid if that is slow,
        # and straight there if its graph is many hops across.
        laplacian = structure.like_laplacian or self._of_mesh
        polynomial = partial(chebyshev, operator, weights, _DEGREE)
        trial = min(_TRIAL_STEPS, max_steps) if laplacian else max_steps
        needs_multigrid = laplacian and structure.thin
        solution, errors, most_steps = np.empty(columns.shape), [], 0
        for start in range(0, len(units), _PANEL):
            panel = slice(start, start + _PANEL)
            target = as_block(columns[:, panel] / units[panel])
            x, scratch = block_like(target), block_like(target)
            x.fill(0)
            iterate = partial(_conjugate_gradients, operator, weights, target, x, scratch, tol)
            error, steps = (np.inf, 0) if needs_multigrid else iterate(polynomial, trial)
            if laplacian:
                if not error <= tol:
                    error, more = iterate(self._multigrid.cycle, max_steps - steps)
                    needs_multigrid, steps = True, steps + more
                for _ in range(_FINAL_SWEEPS):
                    operator.relax(x, target, diagonal, scratch)
                    x, scratch = scratch, x
            solution[:, panel] = x[:, : len(units[panel])] * units[panel]
            errors.append(error)
            most_steps = max(most_steps, steps)
        return solution, float(np.max(errors)), most_steps


def _conjugate_gradients(
    operator: Operator,
    weights: Array,
    target: Array,
    x: Array,
    image: Array,
    tol: float,
    precondition: Callable[[Array, Array, Array], None],
    max_steps: int,
) -> tuple[float, int]:
    """Improve each column of ``x`` in place; return the largest relative residual and the steps."""
    (n, width), ones, tile = x.shape, np.ones(len(x)), operator.tile

    def dots(left: Array, right: Array, scale: Array = ones) -> Array:
        """Each column's inner product with its match."""
        parts = run_tiles(lambda a, b: column_dots(left[a:b], scale[a:b], right[a:b]), n, tile)
        return np.asarray(sum(parts))

    def add(factors: Array, block: Array, out: Array) -> None:
        """out += block · factors, with a factor for each column."""
        run_tiles(lambda a, b: add_columns(block[a:b], ones[a:b], factors, out[a:b]), n, tile)

    residual, direction, previous = (block_like(x) for _ in range(3))
    operator.relax(x, target, ones, residual, keep=0)
    initial, energy = dots(target, target, weights), np.zeros(width)
    initial[initial == 0] = 1
    with progress("Solving") as advance:
        for step in range(max_steps + 1):
            errors = np.sqrt(dots(residual, residual, weights) / initial)
            active = errors > tol
            # An error that grows this much means that the system has no solution.
            if step == max_steps or not active.any() or errors.max() > 1e8:
                break
            precondition(residual, direction, image)
            energy, before = dots(residual, direction), energy
            if step:
                add(_ratio(energy, before, active), previous, direction)
            length = _ratio(energy, dots(direction, operator.times(direction, image)), active)
            add(length, direction, x)
            add(-length, image, residual)
            direction, previous = previous, direction
            advance()
    return float(errors.max()), step


def _ratio(top: Array, bottom: Array, active: Array) -> Array:
    """top / bottom, and zero for columns that have converged, which then stay as they are."""
    return np.divide(top, bottom, out=np.zeros(len(top)), where=active & (bottom > 0))
