"""Locally optimal block preconditioned conjugate gradients (Knyazev, 2001).

Each step takes the best vectors X in the span of X, the last step P, and the preconditioned
residuals W. Products with the matrix are formed tile by tile and never stored, which halves the
memory. Every solver's answer passes through here, to have its residuals checked.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.products import Operator, add_columns, column_dots, empty_block

#: Writes about A⁻¹ times its first block to its second. It may overwrite the third, and is told
#: the current eigenvalues.
Preconditioner = Callable[[Array, Array, Array, Array], None]

# A residual of this share of a typical row is rounding error.
_ROUNDING = 2e-15
# One of this share of the largest row is rounding error too, if it has stopped falling.
_STALLED = 1e-12
# A direction with less than this share of its squared length outside the others is dropped.
_DEPENDENT = 1e-9
# Inner products of X and P are carried from step to step until residuals are this small, where
# the errors that build up would show.
_DRIFT = 1e-8
# Nor are they carried past a step that mixes columns with weights this large, whose square
# multiplies their errors.
_CANCELLING = 10.0
# Rows that are mixed at a time: with a block of one lane, they stay in the cache.
_MIXED_ROWS = 4096
# Stands for no inner products carried over.
_NOTHING = np.empty((2, 0, 0))


@dataclass(frozen=True)
class Pencil:
    """The problem A v = λ diag(mass) v, among vectors mass-orthogonal to ``null``."""

    operator: Operator
    #: Σⱼ|aᵢⱼ| for each row.
    absolute: Array
    mass: Array
    null: Array | None

    @cached_property
    def excluded(self) -> Array:
        """``null`` as a column of unit mass-norm; no column if there is none."""
        if self.null is None:
            return np.empty((len(self.mass), 0))
        return np.asarray(self.null / np.sqrt(self.mass @ self.null**2))[:, None].copy()

    @cached_property
    def typical(self) -> float:
        """The size of a typical row, in the units of the eigenvalues."""
        return float(self.absolute.sum() / self.mass.sum()) or 1.0

    @cached_property
    def bound(self) -> float:
        """No eigenvalue is larger than this."""
        return float((self.absolute / self.mass).max()) or 1.0


def lobpcg(
    pencil: Pencil, x: Array, k: int, precondition: Preconditioner, tol: float, max_steps: int
) -> tuple[Array, float]:
    """Turn the block ``x`` into the smallest eigenvectors, in place.

    Returns their values, and the largest of the first ``k`` residuals as a share of the k-th
    value; it is zero when only rounding error is left.
    """
    residual, direction, step, scratch = (empty_block(*x.shape) for _ in range(4))
    values, known = _rayleigh_ritz(pencil, [x], [x], _NOTHING)
    basis, history = [x, direction], []
    with progress("Finding eigenvectors") as advance:
        while True:
            worst = _residuals(pencil, x, values, residual)[:k].max()
            history.append(worst)
            # Stalled: four steps have gained less than a tenth.
            stalled = len(history) > 4 and worst > 0.9 * history[-5]
            if worst <= (_STALLED * pencil.bound if stalled else _ROUNDING * pencil.typical):
                return values, 0.0
            error = worst / max(values[k - 1], _ROUNDING * pencil.typical)
            if error <= tol or len(history) > max_steps:
                return values, error
            precondition(residual, direction, scratch, values)
            known = known if worst > _DRIFT * pencil.bound else _NOTHING
            values, known = _rayleigh_ritz(pencil, basis, [x, step], known)
            basis = [x, step, direction]
            advance()


def _residuals(pencil: Pencil, x: Array, values: Array, out: Array) -> Array:
    """Write A x − M x Λ to ``out`` and return its columns' norms under M⁻¹."""

    def work(start: int, stop: int) -> Array:
        mass = pencil.mass[start:stop]
        tile = pencil.operator.rows_times(x, start, stop, out[start:stop])
        add_columns(x[start:stop], mass, -values, tile)
        return column_dots(tile, 1 / mass, tile)

    return np.asarray(np.sqrt(sum(run_tiles(work, len(x), pencil.operator.tile))))


def _project(pencil: Pencil, basis: list[Array], known: Array) -> tuple[Array, Array, Array]:
    """SᵀAS, SᵀMS and zᵀMS, for the blocks S side by side and the excluded vector z.

    ``known`` holds the leading corner of the first two.
    """
    count, width, excluded = len(basis), basis[0].shape[1], pencil.excluded
    done = known.shape[1]

    def work(start: int, stop: int) -> tuple[Array, Array]:
        mass, ones = pencil.mass[start:stop], np.ones(width)
        grams = np.zeros((2, count, count, width, width))
        overlaps = np.zeros((count, excluded.shape[1], width))
        image = empty_block(stop - start, width)
        for j in range(done // width, count):
            pencil.operator.rows_times(basis[j], start, stop, image)
            weighted = np.zeros(image.shape)
            add_columns(basis[j][start:stop], mass, ones, weighted)
            overlaps[j] = excluded[start:stop].T @ weighted
            for i in range(j + 1):
                left = basis[i][start:stop].T
                grams[:, i, j] = left @ image, left @ weighted
        return grams, overlaps

    # A wide block gets tall tiles, so that their results are smaller than the block itself.
    parts = run_tiles(work, len(basis[0]), max(pencil.operator.tile, 16 * width))
    grams, overlaps = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
    grams = grams.swapaxes(2, 3).reshape(2, count * width, -1)
    grams[:, :done, :done] = known
    stiffness, gram = np.triu(grams) + np.triu(grams, 1).swapaxes(1, 2)
    return stiffness, gram, np.hstack(overlaps)


def _combine(
    pencil: Pencil, basis: list[Array], overlaps: Array, mixings: list[Array], targets: list[Array]
) -> None:
    """Overwrite each target with (S − z · overlaps) times its mixing matrix."""
    mixings = [np.vstack([mixing, -overlaps @ mixing]) for mixing in mixings]

    def work(start: int, stop: int) -> None:
        rows = np.hstack([source[start:stop] for source in (*basis, pencil.excluded)])
        for target, mixing in zip(targets, mixings, strict=True):
            np.matmul(rows, mixing, out=target[start:stop])

    run_tiles(work, len(basis[0]), _MIXED_ROWS)


def _whiten(gram: Array, lengths: Array) -> Array:
    """C with Cᵀ gram C = I, less directions that are tiny against the squared ``lengths``."""
    scale = 1 / np.sqrt(np.where(lengths > 0, lengths, np.inf))[:, None]
    values, vectors = np.linalg.eigh(scale * gram * scale.T)
    kept = values > _DEPENDENT
    return np.asarray(scale * vectors[:, kept] / np.sqrt(values[kept]))


def _rayleigh_ritz(
    pencil: Pencil, basis: list[Array], targets: list[Array], known: Array
) -> tuple[Array, Array]:
    """Put the best vectors in the span of ``basis`` in the first target.

    A second target gets the step just taken, orthonormal to them (Hetmaniuk and Lehoucq, 2006).
    Returns the values, and the targets' inner products for the next call's ``known``.
    """
    width = basis[0].shape[1]
    for attempt in range(2):
        stiffness, gram, overlaps = _project(pencil, basis, known)
        lengths = gram.diagonal().copy()
        gram -= overlaps.T @ overlaps
        # As combinations of the basis: X made orthonormal, and the rest made orthogonal to X.
        identity = np.eye(len(gram))
        old = identity[:, :width] @ _whiten(gram[:width, :width], lengths[:width])
        new = identity[:, width:] - old @ (old.T @ gram[:, width:])
        outside = new.T @ gram @ new
        # A nearly singular preconditioner buries W under multiples of X, where a Gram matrix
        # cannot see it. Subtract those and look again.
        buried = (outside.diagonal() < 1e-6 * lengths[width:])[-width:]
        if attempt == 1 or not buried.any():
            break
        _combine(pencil, basis, overlaps, [new[:, -width:]], basis[-1:])
    frame = np.hstack([old, new @ _whiten(outside, lengths[width:])])
    values, ritz = np.linalg.eigh(frame.T @ stiffness @ frame)
    # The step is taken among the discarded Ritz vectors, which makes it orthogonal to the new X.
    moved = ritz[:, width:] @ np.linalg.qr(ritz[:width, width:].T)[0]
    moved = np.pad(moved, ((0, 0), (0, width - moved.shape[1])))
    mixings = [frame @ ritz[:, :width], frame @ moved][: len(targets)]
    _combine(pencil, basis, overlaps, mixings, targets)
    mixing = np.hstack(mixings)
    if np.abs(mixing * np.sqrt(lengths)[:, None]).max() > _CANCELLING:
        return values[:width], _NOTHING
    return values[:width], mixing.T @ np.stack([stiffness, gram]) @ mixing
