"""The ways to the smallest eigenpairs of a sparse matrix, and the order in which to try them.

A route improves a block of vectors in place, and returns the values and the residual that
``lobpcg`` measured. If that is too large, the next route takes over.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import torch_device
from beltrami.solvers.direct import factorize
from beltrami.solvers.lanczos import lanczos
from beltrami.solvers.lobpcg import Pencil, Preconditioner, lobpcg
from beltrami.solvers.multilevel import Level, hierarchy
from beltrami.solvers.polynomial import REACH, chebyshev
from beltrami.solvers.products import empty_block, multiply
from beltrami.solvers.structure import Structure, reciprocal

Route = Callable[[Array], tuple[Array, float]]

# Added to a singular matrix, times its row sizes, before it is inverted: just above rounding.
_SHIFT = 2.0**-48
# Beyond this separator a factorisation takes minutes.
_AFFORDABLE_SEPARATOR = 6000
# Below this one it takes less time than iterating.
_CHEAP_SEPARATOR = 150
# The factors hold about ten times the matrix's entries; this many keeps them near 3 GB.
_AFFORDABLE_ENTRIES = 25_000_000
# A factorisation costs about separator³, and a long trial of the polynomial this for each entry.
_COSTLY_FILL = 5000
# Dense factors cost rows³, and in those units that trial costs this for each entry and vector.
_COSTLY_VECTOR = 10_000
# Beyond this many rows a block outgrows the cache, and the polynomial's many products cost more.
_LARGE = 100_000
# Multigrid is then a third quicker at 15 to 19 hops across the graph, and a little slower at 9.
_HOPS_IF_LARGE = 12
# Steps of LOBPCG before a route is given up: several times what a suitable one needs.
_STEPS = 150
# Steps in a trial of the polynomial, which yields early since another route can take over.
_TRIAL_STEPS = 25
# Steps of Lanczos's method, which are cheaper than LOBPCG's and gain less.
_LANCZOS_STEPS = 500
# The polynomial's highest degree in a trial. A graph that needs more suits multigrid better.
_TRIAL_DEGREE = 40
# Its highest degree where multigrid cannot help, which bounds the time of a step.
_MAX_DEGREE = 200
# The rest of a step costs as much as a product with this many entries in each row.
_BREAK_EVEN = 150


@dataclass(frozen=True)
class Problem:
    """The ``k`` smallest eigenpairs of a pencil, and the routes to them."""

    pencil: Pencil
    structure: Structure
    k: int
    tol: float
    rng: np.random.Generator

    @property
    def can_factorize(self) -> bool:
        small = len(self.pencil.operator.data) <= _AFFORDABLE_ENTRIES
        return small and self.structure.separator <= _AFFORDABLE_SEPARATOR

    def routes(self, solver: str) -> list[Route]:
        """The routes to try in turn: the named or best suited first, then the surest."""
        like_laplacian = self.structure.like_laplacian
        routes: list[Route] = []
        if solver == "auto":
            if like_laplacian and torch_device() is not None:
                routes.append(self.on_device)
            if (route := self._best_suited()) is not None:
                routes.append(route)
        elif solver == "lanczos":
            routes.append(self.shift_invert if self.can_factorize else self.plain_lanczos)
        elif solver == "lobpcg" and like_laplacian:
            routes.append(self.polynomial_trial)
        if solver == "multilevel" or like_laplacian:
            routes.append(self.multilevel)
        routes.append(self.shift_invert if self.can_factorize else self.polynomial)
        return list(dict.fromkeys(routes))

    def _best_suited(self) -> Route | None:
        """A route that is likely to be quicker on this matrix than the sure ones."""
        structure, n_entries = self.structure, len(self.pencil.operator.data)
        fills_in = structure.separator**3 > _COSTLY_FILL * n_entries
        many = len(self.pencil.mass) ** 3 < _COSTLY_VECTOR * n_entries * self.k
        if structure.suits_dense_factors and many and not structure.like_laplacian:
            return self.shift_invert
        if self.can_factorize and fills_in and not structure.like_laplacian:
            return self.long_polynomial_trial
        if self.can_factorize and structure.separator <= _CHEAP_SEPARATOR:
            return self.shift_invert
        wide = len(self.pencil.mass) > _LARGE and structure.hops > _HOPS_IF_LARGE
        if structure.like_laplacian and not (structure.thin or wide):
            return self.polynomial_trial
        return None

    def on_device(self, x: Array) -> tuple[Array, float]:
        """Iterate with PyTorch, on a block twice as wide; then check the residuals here."""
        from beltrami.solvers.torch_chebyshev import smallest_eigenvectors

        pencil, root = self.pencil, np.sqrt(self.pencil.mass)[:, None]
        scale = sp.diags_array(1 / root[:, 0])
        matrix, excluded = scale @ pencil.operator.rows() @ scale, root * pencil.excluded
        start = self.rng.standard_normal((len(x), 2 * x.shape[1]))
        found = smallest_eigenvectors(
            matrix, pencil.bound, excluded, start, self.k, self.tol / 2, torch_device()
        )
        if found is None:
            return np.empty(0), np.inf
        x[:] = found[:, : x.shape[1]] / root
        return self._refine(x, self._chebyshev(_TRIAL_DEGREE), 0)

    def shift_invert(self, x: Array) -> tuple[Array, float]:
        """Lanczos on the inverse, whose largest eigenvalues stand well apart."""
        pencil = self.pencil
        sizes = np.where(pencil.absolute > 0, pencil.absolute, pencil.typical * pencil.mass)
        shifted = pencil.operator.rows() + sp.diags_array(_SHIFT * sizes)
        inverse = factorize(shifted, self.structure.suits_dense_factors)
        root = np.sqrt(pencil.mass)[:, None]
        self._lanczos(lambda u: root * inverse(root * u), x)
        return self._refine(x, lambda rhs, out, *_: np.copyto(out, inverse(rhs)), _STEPS)

    def plain_lanczos(self, x: Array) -> tuple[Array, float]:
        """Lanczos on the matrix itself, turned over so that its smallest values are largest."""
        matrix, root = self.pencil.operator.rows(), np.sqrt(self.pencil.mass)[:, None]
        self._lanczos(lambda u: self.pencil.bound * u - multiply(matrix, u / root) / root, x)
        return self._refine(x, self._chebyshev(_TRIAL_DEGREE), _TRIAL_STEPS)

    def polynomial_trial(self, x: Array) -> tuple[Array, float]:
        """Quick where the graph is a few hops wide and has no weak cut."""
        self._randomize(x, self.pencil.mass)
        return self._refine(x, self._chebyshev(_TRIAL_DEGREE), _TRIAL_STEPS)

    def long_polynomial_trial(self, x: Array) -> tuple[Array, float]:
        """For LLE's matrices on data of many dimensions, whose factors would be nearly dense."""
        self._randomize(x, self.pencil.mass)
        return self._refine(x, self._chebyshev(_MAX_DEGREE), _TRIAL_STEPS)

    def polynomial(self, x: Array) -> tuple[Array, float]:
        """The last resort: any matrix, in no more memory than a few blocks."""
        self._randomize(x, self.pencil.mass)
        return self._refine(x, self._chebyshev(_MAX_DEGREE), _STEPS)

    def multilevel(self, x: Array) -> tuple[Array, float]:
        """Start from the eigenvectors of a coarse graph, and precondition with multigrid."""
        pencil = self.pencil
        smooth = pencil.null if pencil.null is not None and pencil.null.min() > 0 else None
        n_loose = 2 * x.shape[1]
        finest = hierarchy(pencil.operator, pencil.absolute, _SHIFT, pencil.mass, smooth, n_loose)
        self._start_from_below(finest, x, deflate=smooth is not None)
        return self._refine(x, _cycle(finest), _STEPS)

    def _start_from_below(self, level: Level, x: Array, deflate: bool) -> None:
        """Fill ``x`` by interpolating the next level's eigenvectors, or at random on the last."""
        below = level.coarser
        if below is None or level.interpolation is None or len(below.mass) < 4 * x.shape[1]:
            self._randomize(x, level.mass)
            return
        coarse = empty_block(len(below.mass), x.shape[1])
        self._start_from_below(below, coarse, deflate)
        null = np.ones(len(coarse)) if deflate else None
        pencil = Pencil(below.operator, below.absolute, below.mass, null)
        # These are only a start, so they are found roughly.
        lobpcg(pencil, coarse, x.shape[1] - 1, _cycle(below), tol=0.2, max_steps=10)
        level.interpolation.times(coarse, x)
        # Interpolation leaves creases, which smoothing irons out for less than a full step.
        zeros, scratch = np.zeros(x.shape), empty_block(*x.shape)
        level.smooth(x, zeros, scratch)
        level.smooth(x, zeros, scratch)

    def _randomize(self, x: Array, mass: Array) -> None:
        self.rng.standard_normal(out=x)
        x /= np.sqrt(mass)[:, None]

    def _refine(self, x: Array, precondition: Preconditioner, steps: int) -> tuple[Array, float]:
        return lobpcg(self.pencil, x, self.k, precondition, self.tol, steps)

    def _chebyshev(self, max_degree: int) -> Preconditioner:
        pencil, weights = self.pencil, reciprocal(self.pencil.absolute)
        # Below this degree, the polynomial would cost less than the rest of the step.
        least = 1 + _BREAK_EVEN * len(weights) // (len(weights) + len(pencil.operator.data))

        def precondition(rhs: Array, out: Array, scratch: Array, values: Array) -> None:
            # The block takes care of the spectrum below its last value; invert what lies above.
            low = max(values[-1] / pencil.typical, (REACH / max_degree) ** 2)
            degree = least + int(REACH / low**0.5)
            chebyshev(pencil.operator, weights, degree, rhs, out, scratch)

        return precondition

    def _lanczos(self, apply: Callable[[Array], Array], x: Array) -> None:
        """Fill ``x`` from the largest eigenvectors u = √mass · v of a symmetric operator."""
        root = np.sqrt(self.pencil.mass)[:, None]
        excluded = root * self.pencil.excluded

        def deflated(u: Array) -> Array:
            return np.asarray(u - excluded @ (excluded.T @ u))

        start = deflated(self.rng.standard_normal((len(x), self.k + 1)))
        found = lanczos(
            lambda u: deflated(apply(deflated(u))),
            start,
            self.k,
            self.tol,
            _LANCZOS_STEPS,
            self.rng,
        )[1]
        self._randomize(x, self.pencil.mass)
        x[:, : self.k + 1] = found / root


def _cycle(level: Level) -> Preconditioner:
    return lambda rhs, out, scratch, _: level.cycle(rhs, out, scratch)
