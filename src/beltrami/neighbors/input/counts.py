"""Raw counts, as of genes: how they are recognised, and freed of each row's depth."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.components import SAMPLE, leading_axes, with_data
from beltrami.neighbors.input.sources import gathered
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

#: What a matrix holds is judged from about this many cells.
JUDGED_CELLS = 1_000_000
# However wide, from this many rows.
_FEWEST_ROWS = 200
# A table of counts has at least this many columns.
_COUNTED = 50
# The largest count is at least this many times the usual one. Pixels and ratings have no such tail.
_TAIL = 5
# Totals are uneven if their variance is this many times that of Poisson counts.
_UNEVEN = 4
# Rows that are projected at a time.
_TILE = 2048
# The usual count of variable genes, in Seurat and scanpy.
_GENES = 2000
# The usual count of their components.
_GENE_AXES = 30
# Genes of like mean are compared, in this many groups, as in Seurat.
_BINS = 20
# A standardised count is cut at this value, as in Seurat, so that a rare gene makes no odd cell.
_CAP = 10.0


def judged_rows(n_rows: int, n_columns: int) -> Array:
    return sample(n_rows, max(_FEWEST_ROWS, JUDGED_CELLS // n_columns), seed=0)


def are_counts(X: Any) -> bool:
    """Counts of words or genes: many columns of whole numbers, mostly 0 or with a long tail.

    Some are far commoner than most, but none stands apart as an income among answers does.
    """
    cells = X.data if sp.issparse(X) else X[X != 0]
    if X.shape[1] < _COUNTED or not 0 < len(cells) < np.prod(X.shape) or not cells.min() >= 1:
        return False
    sparse = len(cells) < np.prod(X.shape) / 2 and np.mean(cells == 1) < 0.9
    if np.any(cells != np.rint(cells)) or not (sparse or _has_tail(X)):
        return False
    top = np.sort(X.mean(axis=0))[-_COUNTED // 2 :]
    return not np.any((top[1:] > 10 * top[:-1]) & (top[:-1] > 0))


def _has_tail(X: Any) -> bool:
    cells = X.data if sp.issparse(X) else X[X != 0]
    return bool(cells.max() >= _TAIL * np.median(cells))


def are_raw_counts(matrix: Any) -> bool:
    """Whether the rows are counts whose totals differ by more than chance."""
    if matrix.shape[1] < _COUNTED:
        return False
    X = gathered(matrix, judged_rows(*matrix.shape)).astype(float)
    if sp.issparse(X):
        X.eliminate_zeros()
    totals = X.sum(axis=1)
    return are_counts(X) and _has_tail(X) and bool(totals.var() > _UNEVEN * totals.mean())


@dataclass(frozen=True)
class CountAxes:
    """Raw counts, as single-cell studies prepare them.

    Each row is scaled to the same total, ``depth``, and x becomes log(1 + x). The columns that
    vary most for their mean are standardised, cut at ``caps``, and projected on ``axes``.
    """

    _saved: ClassVar[saved.Fields] = {
        "n_genes": saved.Size("genes"),
        "depth": saved.POSITIVE,
        "variable": saved.Integers("variable", below="genes"),
        "scales": saved.Numbers("variable"),
        "caps": saved.Numbers("variable"),
        "axes": saved.Numbers("variable", "axes"),
        "origin": saved.Numbers("axes"),
    }

    n_genes: int
    depth: float
    variable: Array
    scales: Array
    caps: Array
    axes: Array
    origin: Array

    @classmethod
    def of(cls, matrix: Any) -> Self:
        rows = sp.csr_array(matrix[sample(matrix.shape[0], SAMPLE, seed=0)], dtype=float)
        totals = rows.sum(axis=1)
        depth = float(np.median(totals[totals > 0]))
        rows = _at_depth(rows, depth)
        variable = _most_variable(rows)
        rows = rows[:, variable].log1p()
        means, variances = _moments(rows)
        scales = np.sqrt(variances)
        caps = means / scales + _CAP
        axes, origin = leading_axes(_standardised(rows, scales, caps), _GENE_AXES)
        return cls(matrix.shape[1], depth, variable, scales, caps, axes, origin)

    def project(self, matrix: Any, name: str) -> tuple[Array, Array]:
        """Each row's components, and whether it has any counts. ``name`` is the matrix's."""

        def work(start: int, stop: int) -> tuple[Array, Array]:
            block = sp.csr_array(matrix[start:stop], dtype=float)
            if not np.all(block.data >= 0):
                raise ValueError(
                    f"The model was fitted on counts, and {name} holds numbers that are "
                    "negative or missing. Give the raw counts."
                )
            logs = _at_depth(block, self.depth)[:, self.variable].log1p()
            X = _standardised(logs, self.scales, self.caps) @ self.axes - self.origin
            return X.astype(np.float32), block.sum(axis=1) > 0

        X, filled = zip(*run_tiles(work, matrix.shape[0], _TILE), strict=True)
        return np.concatenate(X), np.concatenate(filled)


def _at_depth(rows: Sparse, depth: float) -> Sparse:
    totals = np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return with_data(rows, rows.data * depth / np.where(totals > 0, totals, 1))


def _moments(rows: Sparse) -> tuple[Array, Array]:
    means = rows.mean(axis=0)
    return means, (rows.power(2).mean(axis=0) - means**2).clip(1e-12)


def _standardised(rows: Sparse, scales: Array, caps: Array) -> Sparse:
    """The mean is left in, so that zeros stay zeros."""
    return with_data(rows, np.minimum(rows.data / scales[rows.indices], caps[rows.indices]))


def _most_variable(rows: Sparse) -> Array:
    """The columns whose variance over mean is highest among those of like mean."""
    means, variances = _moments(rows)
    used = np.flatnonzero(means > 0)
    dispersion, level = np.log(variances[used] / means[used]), np.log1p(means[used])
    bins = np.digitize(level, np.linspace(level.min(), level.max(), _BINS + 1)[1:-1])
    sizes = np.bincount(bins).clip(1)
    excess = dispersion - (np.bincount(bins, dispersion) / sizes)[bins]
    spread = np.sqrt(np.bincount(bins, excess**2) / sizes)[bins]
    scores = np.divide(excess, spread, out=np.ones(len(used)), where=spread > 0)
    return np.sort(used[np.argsort(-scores, kind="stable")[:_GENES]])
