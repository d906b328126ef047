"""A table of raw counts, as of genes, as its principal components."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from beltrami.neighbors.input.components import component_names
from beltrami.neighbors.input.counts import CountAxes
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.table import Table


@dataclass(frozen=True)
class Counts:
    """The block ``counts``, projected on ``components``."""

    _saved: ClassVar[saved.Fields] = {
        "counts": saved.Part(Matrix),
        "components": saved.Part(CountAxes),
    }

    counts: Matrix
    components: CountAxes

    @property
    def columns(self) -> list[str]:
        return self.counts.columns

    @property
    def feature_names(self) -> list[str]:
        return component_names(self.components.axes)

    @property
    def original_names(self) -> list[str] | None:
        return self.counts.feature_names

    @property
    def sources(self) -> tuple[list[str], Array]:
        return ["the counts"], np.zeros(len(self.feature_names), int)

    def describe(self) -> dict[str, str]:
        n_variable, n_axes = self.components.axes.shape
        return {
            f"{self.counts.n_features:,} columns": "scaled to equal totals, logarithm, "
            f"{n_axes} principal components of the {n_variable:,} most variable"
        }

    def encode(self, table: Table, rows: Array) -> Encoded:
        X, filled = self.components.project(self.counts.gathered(table, rows), table.name)
        return Encoded(X[filled], rows[filled])

    def original(self, table: Table, rows: Array, estimates: bool) -> Array | Sparse:
        return self.counts.original(table, rows, estimates)
