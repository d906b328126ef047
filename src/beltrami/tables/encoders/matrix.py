"""Features that are one block of numbers: an array's, or those of many columns together."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from beltrami.neighbors.input.checks import first_cell
from beltrami.neighbors.input.pairwise import as_square
from beltrami.neighbors.input.sources import is_mapped, scratch
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import option
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles
from beltrami.runtime.wording import counted
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.rules.vocabulary import saved_index
from beltrami.tables.table import Table, at_rows

# Rows of a file on disk that are changed at a time.
_TILE = 2048
# Cells that are held in double precision at a time, while their spread is measured.
_BLOCK_CELLS = 1_000_000
# The rows and columns that rule out most squares without a pass over them.
_CORNER = 16
#: The columns of an array other than its first, and than its last.
OTHER_COLUMNS = {"first": slice(1, None), "last": slice(None, -1)}


@dataclass(frozen=True)
class Matrix:
    """Feature j is (x − center[j]) / scale[j], or x itself where those are None.

    Attributes:
        names: Those of the columns, by which new rows are matched; None for a plain array.
        numbering: ``first`` or ``last``, if the array has a further column that numbers its rows.
        in_table: Whether ``names`` were columns of a table.
    """

    _saved: ClassVar[saved.Fields] = {
        "n_features": saved.Size("features"),
        "names": saved.Maybe(saved.Several(saved.TEXT)),
        "center": saved.Maybe(saved.Numbers("features")),
        "scale": saved.Maybe(saved.Numbers("features")),
        "numbering": saved.Maybe(saved.TEXT),
        "in_table": saved.FLAG,
    }

    n_features: int
    names: tuple[str, ...] | None = None
    center: Array | None = None
    scale: Array | None = None
    numbering: str | None = None
    in_table: bool = False

    def standardised(self, matrix: Any) -> "Matrix":
        from sklearn.preprocessing import StandardScaler

        n, d = matrix.shape
        dense = not scipy.sparse.issparse(matrix)  # Centring would fill a sparse matrix.
        scaler, step = StandardScaler(with_mean=dense), max(1, _BLOCK_CELLS // d) if dense else n
        for start in range(0, n, step):
            scaler.partial_fit(matrix[start : start + step].astype(float))
        return replace(self, center=scaler.mean_ if dense else None, scale=scaler.scale_)

    @property
    def columns(self) -> list[str]:
        return list(self.names or ()) if self.in_table else []

    @property
    def feature_names(self) -> list[str] | None:
        if self.names is None and self.numbering == "first":
            return [f"column {j + 1}" for j in range(self.n_features)]
        return None if self.names is None else list(self.names)

    @property
    def original_names(self) -> list[str] | None:
        return self.feature_names

    @property
    def sources(self) -> tuple[list[str], Array]:
        names = self.feature_names or [f"column {j}" for j in range(self.n_features)]
        return names, np.arange(self.n_features)

    def describe(self) -> dict[str, str]:
        done = "as they are" if self.scale is None else "standardised"
        return {counted(self.n_features, "column"): done}

    def encode(self, table: Table, rows: Array) -> Encoded:
        """Rows that are on disk stay there, in a temporary file if they have to change."""
        matrix: Any = table.matrix
        if not is_mapped(matrix) or (self.scale is None and self._order(table) is None):
            return Encoded(self._scaled(self.gathered(table, rows)), rows)
        X = scratch((len(matrix), self.n_features), np.result_type(matrix.dtype, np.float32))
        order = self._order(table) or slice(None)

        def work(start: int, stop: int) -> None:
            X[start:stop] = self._scaled(matrix[start:stop][:, order])

        run_tiles(work, len(matrix), _TILE)
        return Encoded(X, rows)

    def original(self, table: Table, rows: Array, estimates: bool) -> Array | Sparse:
        return self.gathered(table, rows)

    def gathered(self, table: Table, rows: Array) -> Any:
        """The block at ``rows``, unscaled: from the table's matrix, or else from its columns."""
        if table.matrix is not None:
            order = self._order(table)
            return at_rows(table.matrix if order is None else table.matrix[:, order], rows)
        lists = [] if self.names else [name for name in table.columns if table.vectors(name)]
        for vectors in filter(None, map(table.vectors, lists)):
            if vectors.width == self.n_features:
                return at_rows(vectors.matrix(self.n_features), rows)
        names = table.require(self.names) if self.names else self._numeric_columns(table)
        columns = [table.measured(name, rows) for name in names]
        dtype = np.result_type(np.float32, *{column.dtype for column in columns})
        block = np.ascontiguousarray(np.array(columns, dtype).T)
        block = mirrored(block) if np.isnan(block).any() else block
        if gap := first_cell(block, np.isnan):
            raise ValueError(
                f"{table.cell(names[gap[1]], rows[gap[0]])} is missing, and a distance or a cell "
                "of an array is never estimated. Fill the cell."
            )
        return block

    def _numeric_columns(self, table: Table) -> list[str]:
        numeric = [name for name, read in table.numbers.items() if read.are_the_rule]
        index = saved_index(table)
        names = [name for name in numeric if name not in index]
        if self.numbering and len(names) == self.n_features + 1:
            return names[OTHER_COLUMNS[self.numbering]]
        if len(names) != self.n_features:
            raise ValueError(
                f"The model was fitted on an array of {counted(self.n_features, 'column')}, "
                f"and {table.name} has {len(names)} with numbers. Give it just those columns."
            )
        return names

    def _order(self, table: Table) -> list[int] | slice | None:
        """Where the features are among a matrix's columns; None if they are all, in order."""
        matrix: Any = table.matrix
        if order := table.matrix_order(self.names):
            return order
        if self.numbering and matrix.shape[1] == self.n_features + 1:
            return OTHER_COLUMNS[self.numbering]
        if matrix.shape[1] != self.n_features:
            raise ValueError(
                f"The model was fitted on {counted(self.n_features, 'column')}, and {table.name} "
                f"has {matrix.shape[1]:,}."
            )
        return None

    def _scaled(self, matrix: Any) -> Array | Sparse:
        if self.scale is None:
            return matrix
        if scipy.sparse.issparse(matrix) and self.center is None:
            return matrix @ scipy.sparse.diags_array(1 / self.scale)
        require_memory(
            8 * np.prod(matrix.shape, dtype=float), "Scaling", f"Pass {option('scale', 'none')}."
        )
        X = (matrix.toarray() if scipy.sparse.issparse(matrix) else matrix).astype(float)
        X -= 0 if self.center is None else self.center
        X /= self.scale
        return X


def mirrored(block: Any) -> Any:
    """A square made whole, if it has one triangle or other blanks, as distances often do."""
    n = block.shape[0]
    square = not scipy.sparse.issparse(block) and block.shape == (n, n) and n > 2
    if not square or np.nan_to_num(block.diagonal()).any():
        return block
    whole = as_square(block)
    if all(_is_one_sided(part) for part in (whole[:_CORNER, :_CORNER], whole)):
        whole = np.fmax(whole, whole.T)  # A triangle whose rows were sorted.
    if first_cell(whole, np.isnan):
        whole = np.where(np.isnan(whole), whole.T, whole)
        np.fill_diagonal(whole, 0)
    return whole


def _is_one_sided(square: Array) -> bool:
    positive = square > 0
    return not (positive & positive.T).any() and not (square < 0).any()
