"""Raw counts, as of genes, freed of each row's depth."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.tables.encoders.components import SAMPLE, component_names, leading_axes, with_data
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.table import Table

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


@dataclass(frozen=True)
class Counts:
    """Raw counts, as single-cell studies prepare them.

    Each row is scaled to the same total, ``depth``, and x becomes log(1 + x). The columns that
    vary most for their mean are standardised, cut at ``caps``, and projected on ``axes``.
    """

    _saved: ClassVar[saved.Fields] = {
        "counts": saved.Part(Matrix),
        "depth": saved.POSITIVE,
        "variable": saved.Integers("variable"),
        "scales": saved.Numbers("variable"),
        "caps": saved.Numbers("variable"),
        "axes": saved.Numbers("variable", "axes"),
        "origin": saved.Numbers("axes"),
    }

    counts: Matrix
    depth: float
    variable: Array
    scales: Array
    caps: Array
    axes: Array
    origin: Array

    @classmethod
    def of(cls, counts: Matrix, matrix: Any) -> "Counts":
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
        return cls(counts, depth, variable, scales, caps, axes, origin)

    @property
    def columns(self) -> list[str]:
        return self.counts.columns

    @property
    def feature_names(self) -> list[str]:
        return component_names(self.axes)

    @property
    def original_names(self) -> list[str] | None:
        return self.counts.feature_names

    @property
    def sources(self) -> tuple[list[str], Array]:
        return ["the counts"], np.zeros(self.axes.shape[1], int)

    def describe(self) -> dict[str, str]:
        return {
            f"{self.counts.n_features:,} columns": "scaled to equal totals, logarithm, "
            f"{self.axes.shape[1]} principal components of the {len(self.variable):,} most variable"
        }

    def encode(self, table: Table, rows: Array) -> Encoded:
        matrix = self.counts.gathered(table, rows)

        def work(start: int, stop: int) -> tuple[Array, Array]:
            block = sp.csr_array(matrix[start:stop], dtype=float)
            if not np.all(block.data >= 0):
                raise ValueError(
                    f"The model was fitted on counts, and {table.name} holds numbers that are "
                    "negative or missing. Give the raw counts."
                )
            logs = _at_depth(block, self.depth)[:, self.variable].log1p()
            X = _standardised(logs, self.scales, self.caps) @ self.axes - self.origin
            return X.astype(np.float32), block.sum(axis=1) > 0

        X, filled = map(np.concatenate, zip(*run_tiles(work, len(rows), _TILE), strict=True))
        return Encoded(X[filled], rows[filled])

    def original(self, table: Table, rows: Array, estimates: bool) -> Array | Sparse:
        return self.counts.original(table, rows, estimates)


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
