"""Eigenpairs of symmetric matrices: one entry point for each end of the spectrum."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number, warn
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import threads
from beltrami.solvers.direct import all_eigenpairs
from beltrami.solvers.lanczos import lanczos
from beltrami.solvers.lobpcg import Pencil
from beltrami.solvers.products import LANES, Operator, empty_block, multiply
from beltrami.solvers.routes import Problem
from beltrami.solvers.structure import Structure, reordered

#: Every name of a solver, scikit-learn's included, and what it means here.
SOLVERS = {
    "auto": "auto",
    "dense": "dense",
    "lanczos": "lanczos",
    "lobpcg": "lobpcg",
    "multilevel": "multilevel",
    "arpack": "lanczos",
    "randomized": "lanczos",
    "amg": "multilevel",
}
# A dense solver is quickest up to this many rows.
_DENSE_ROWS = 300
# It is also quickest for more than this share of all eigenvectors.
_DENSE_SHARE = 1 / 25
# Up to this many rows it is still affordable, when everything else has failed.
_DENSE_RESCUE = 6000
# Default residuals by number of rows: tight where that is cheap, else what a map needs.
_TOLERANCES = ((10_000, 1e-9), (200_000, 1e-4), (np.inf, 1e-2))
# A row with less than this share of the mean mass is too light for a residual to notice.
_LIGHT = 1e-4
# The most such rows that are recomputed, lightest first, which bounds their factorisation.
_MAX_LIGHT = 20_000
# Preconditioners divide by a row's size, which for a far outlier with a loop can be 1e-260 of its
# mass. So a size counts as at least this share of what is typical for that mass: rounding error.
_FAINT = 1e-15


def fix_signs(vectors: Array) -> Array:
    """The columns of ``vectors``, each signed so that its largest entry is positive."""
    return np.asarray(vectors * np.where(-vectors.min(axis=0) > vectors.max(axis=0), -1.0, 1.0))


def smallest_eigenpairs(
    matrix: Sparse | Array | Operator,
    k: int,
    *,
    mass: Array | None = None,
    null: Array | None = None,
    solver: str | None = "auto",
    tol: float | None = None,
    seed: int = 0,
) -> tuple[Array, Array]:
    """The ``k`` smallest eigenpairs of A v = λ diag(mass) v, for positive semi-definite A.

    Values ascend and are repeated as often as they occur; vectors are mass-orthonormal columns.
    ``null`` is a vector known to have A·null = 0, and is left out. Each residual is at most ``tol``
    times the k-th value, or is rounding error. A solver that does not get there hands over to a
    surer one, and a warning says so if none does.

    >>> path = np.array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])
    >>> smallest_eigenpairs(path, 2, null=np.ones(3))[0].round(6)
    array([1., 3.])
    """
    n = matrix.shape[0]
    solver = _check_request(solver, k, n - (null is not None))
    if k == 0:
        return np.empty(0), np.empty((n, 0))
    default = next(residual for rows, residual in _TOLERANCES if n <= rows)
    tol = check_number("tol", tol) if tol else default
    mass = np.ones(n) if mass is None else np.asarray(mass, dtype=float)
    if not (valid := np.isfinite(mass) & (mass > 1e-300 * mass.max())).all():
        row = np.flatnonzero(~valid)[0]
        raise ValueError(f"Row {row} has mass {mass[row]:g}; each must be finite and above zero.")
    with threads():
        operator = Operator.of(matrix)
        structure = Structure.of(operator)
        # The matrix and the mass are scaled to about one, so that squares of them stay in range.
        absolute, unit = structure.absolute, 1.0
        largest = absolute.max() or 1.0
        if not 1e-6 < largest < 1e6:
            unit = largest
            operator, absolute = Operator.of(operator.rows() / unit), absolute / unit
        heaviest = mass.max()
        mass = mass / heaviest
        absolute = np.maximum(absolute, _FAINT * absolute.sum() / mass.sum() * mass)
        null = None if null is None else null / np.abs(null).max()
        if (order := structure.better_order) is not None:
            operator, absolute, mass = reordered(operator, order), absolute[order], mass[order]
            null = None if null is None else null[order]
        pencil = Pencil(operator, absolute, mass, null)
        problem = Problem(pencil, structure, k, tol, np.random.default_rng(seed))
        values, vectors = _solve(problem, solver)
        _recompute_light_rows(pencil, values, vectors, np.sqrt(tol))
    if order is not None:
        vectors = vectors[np.argsort(order)]
    vectors = fix_signs(vectors)
    vectors /= np.sqrt(heaviest)
    return np.maximum(values, 0) * (unit / heaviest), vectors


def largest_eigenpairs(
    matrix: Sparse | Array, k: int, *, solver: str | None = "auto", seed: int = 0
) -> tuple[Array, Array]:
    """The ``k`` largest eigenpairs of any symmetric matrix: values descending, vectors orthonormal.

    >>> largest_eigenpairs(np.diag([1.0, -5, 3]), 2)[0]
    array([3., 1.])
    """
    n = matrix.shape[0]
    solver = _check_request(solver, k, n)
    if k == 0:
        return np.empty(0), np.empty((n, 0))
    rng = np.random.default_rng(seed)
    width = k + 2 + k // 4  # Spare columns speed the k-th vector where the next lies close.
    with threads():
        if not _is_dense_work(solver, n, k, width):
            start = rng.standard_normal((n, width))
            values, vectors, done = lanczos(
                lambda x: multiply(matrix, x), start, k, tol=1e-10, max_steps=300, rng=rng
            )
            if not done and n > _DENSE_RESCUE:
                warn(
                    f"The {k} largest eigenvalues lie too close to the next ones to be told apart, "
                    "so their vectors are approximate. Try a wider kernel, or eigen_solver='dense'."
                )
            if done or n > _DENSE_RESCUE:
                return values[:k], fix_signs(vectors[:, :k])
        values, vectors = all_eigenpairs(matrix)
    return values[::-1][:k], fix_signs(vectors[:, ::-1][:, :k])


def _check_request(solver: str | None, k: int, available: int) -> str:
    if check_count("The number of eigenpairs", k, least=0) > available:
        raise ValueError(f"There are only {available} eigenpairs to find, not {k}. Ask for fewer.")
    return SOLVERS[check_choice("eigen_solver", "auto" if solver is None else solver, SOLVERS)]


def _is_dense_work(solver: str, n: int, k: int, width: int) -> bool:
    """Whether dense is chosen, is quickest, or is needed because a block would fill the space."""
    quickest = solver == "auto" and (n <= _DENSE_ROWS or k > _DENSE_SHARE * n)
    return solver == "dense" or quickest or n < 5 * width


def _solve(problem: Problem, solver: str) -> tuple[Array, Array]:
    pencil, k, n = problem.pencil, problem.k, len(problem.pencil.mass)
    # Spare columns keep the k-th vector's convergence from resting on the gap to the next.
    width = k + 1 + k // LANES
    if not _is_dense_work(solver, n, k, width + LANES):
        require_memory(
            6 * 8 * n * width, f"Finding {k:,} eigenvectors of {n:,} rows", "Ask for fewer."
        )
        block = empty_block(n, width)
        for route in problem.routes(solver):
            values, error = route(block)
            if error <= problem.tol:
                return values[:k], block[:, :k]
        if n > _DENSE_RESCUE:
            warn(
                f"The eigenvectors did not converge: a residual is {error:.2g} of the eigenvalue, "
                f"and {problem.tol:.2g} was wanted. The graph is close to falling into many "
                "pieces; use more neighbours or a wider kernel."
            )
            return values[:k], block[:, :k]
    require_memory(6 * 8 * n**2, f"A dense matrix of {n:,} rows", "Use eigen_solver='auto'.")
    root = np.sqrt(pencil.mass)[:, None]
    excluded = root * pencil.excluded
    # The excluded vector is moved to the top of the spectrum.
    scaled = pencil.operator.rows().toarray() / root / root.T
    values, vectors = all_eigenpairs(scaled + 2 * pencil.bound * excluded @ excluded.T)
    return values[:k], vectors[:, :k] / root


def _recompute_light_rows(pencil: Pencil, values: Array, vectors: Array, noise: float) -> None:
    """Solve the eigenvalue equation anew at rows of tiny mass, such as a far outlier's.

    Solvers control the error in √mass · v, which says nothing about v at such rows. Entries where
    √mass · v is above the ``noise`` are sound, and the others follow from them.
    """
    mass = pencil.mass
    light = np.flatnonzero(mass < _LIGHT * mass.mean())
    if len(light) == 0:
        return
    light = light[np.argsort(mass[light])[:_MAX_LIGHT]]
    walk, root = sp.diags_array(1 / mass[light]) @ pencil.operator.rows()[light], mass**0.5
    for value, vector in zip(values, vectors.T, strict=True):
        unsure = np.abs(vector[light]) * root[light] < noise
        if not unsure.any():
            continue
        rows, equations, known = light[unsure], walk[unsure], vector.copy()
        known[rows] = 0
        system = sp.csc_array(equations[:, rows] - value * sp.eye_array(len(rows)))
        try:
            solved = splu(system).solve(-equations @ known)
        except RuntimeError:  # These rows have the same eigenvalue, so any entries satisfy it.
            continue
        if (np.abs(solved - vector[rows]) * root[rows] < noise).all():
            vector[rows] = solved
