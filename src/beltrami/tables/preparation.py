"""The steps from a table to features, kept so that new rows get the same treatment."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from beltrami.formats.columns import as_text
from beltrami.neighbors.input.sources import is_mapped, scratch
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import option
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles
from beltrami.runtime.wording import counted, listing
from beltrami.tables.measurements import measured_rows, measurements
from beltrami.tables.numbers import Numbers
from beltrami.tables.roles import Role, saved_index
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table

# Rows prepared at a time: enough to hide the cost of a call for each column.
_TILE = 2048


@dataclass(frozen=True)
class Preparation:
    """Feature j is (x − center[j]) / scale[j], with x = fill[j] where its cell is missing.

    ``names`` is None for a plain array, ``fill`` for any array, and ``center`` and ``scale`` for
    features that are used as they are. ``matrix_key``, ``missing`` and ``decimal_commas`` are how
    the file was read, and ``units`` holds the unit of each column whose cells name one. ``axes``
    identifies the axes of features from an AnnData's ``obsm``.
    """

    _saved: ClassVar[saved.Fields] = {
        "n_features": saved.Size("features"),
        "names": saved.Maybe(saved.Value(list)),
        "fill": saved.Maybe(saved.Numbers("features")),
        "center": saved.Maybe(saved.Numbers("features")),
        "scale": saved.Maybe(saved.Numbers("features")),
        "matrix_key": saved.Maybe(saved.TEXT),
        "missing": saved.Several(saved.TEXT),
        "units": saved.Maybe(saved.Value(dict)),
        "decimal_commas": saved.FLAG,
        "axes": saved.Maybe(saved.TEXT),
    }

    n_features: int
    names: list[str] | None = None
    fill: Array | None = None
    center: Array | None = None
    scale: Array | None = None
    matrix_key: str | None = None
    missing: tuple[str, ...] = ()
    units: dict[str, str] | None = None
    decimal_commas: bool = False
    axes: str | None = None

    def apply(self, table: Table) -> "Prepared":
        """Prepare the rows of ``table``, matching its columns by name."""
        roles: dict[str, Role] = dict.fromkeys(table.columns, "set aside")
        if table.matrix is not None:
            X = self._from_matrix(table.matrix, self._order(table))
            return Prepared(table, X, np.arange(table.n_rows), self, roles, list(table.notes))
        if self.decimal_commas and not table.commas_likely:
            table = replace(table, commas_likely=True)
        names = self._find(table)
        roles.update(dict.fromkeys(names, "feature"))
        rows = body_rows(table)
        columns = [measurements(table, name, rows, ignorable=False) for name in names]
        rows, notes = measured_rows(table, columns, rows)
        gaps = {
            n: int(np.isnan(c[rows]).sum())
            for n, c in zip(names, columns, strict=True)
            if c.dtype.kind == "f"
        }
        if gappy := [name for name, count in gaps.items() if count]:
            if self.fill is None:
                row = rows[np.isnan(table.numbers[gappy[0]].values[rows])][0]
                raise ValueError(
                    f"{table.cell(gappy[0], row)} is missing, and a model fitted on an array has "
                    "no median to put there. Fill the cell."
                )
            notes.append(
                f"Filled {counted(sum(gaps.values()), 'missing cell')} with the column's median: "
                f"{listing(gappy)} (--ignore)."
            )
        X = self._stack(columns, rows)
        return Prepared(table, X, rows, self, roles, [*table.notes, *notes])

    def _find(self, table: Table) -> list[str]:
        if self.names is None:
            numeric = [n for n, read in table.numbers.items() if read.count > len(read.words)]
            index = saved_index(table)
            names = [name for name in numeric if name not in index]
            if len(names) != self.n_features:
                raise ValueError(
                    f"The model was fitted on an array of {counted(self.n_features, 'column')}, "
                    f"and {table.name} has {len(names)} with numbers. Give it just those columns."
                )
            return names
        found = [table.match(name) for name in self.names]
        self._require([n for n, match in zip(self.names, found, strict=True) if not match], table)
        names = [name for name in found if name]
        for fitted, name in zip(self.names, names, strict=True):
            if self.units is not None:
                _check_unit(name, table.numbers[name], self.units.get(fitted, ""))
        return names

    def _require(self, absent: list[str], table: Table) -> None:
        if absent:
            raise ValueError(
                f"{table.name} lacks {counted(len(absent), 'column')} that the model was fitted "
                f"on: {listing(absent)}."
            )

    def _order(self, table: Table) -> list[int] | None:
        """Where the features are among a matrix's columns; None if they are all, in order."""
        matrix: Any = table.matrix
        if self.names and table.matrix_names and self.names != table.matrix_names:
            position = {name: j for j, name in enumerate(table.matrix_names)}
            self._require([name for name in self.names if name not in position], table)
            return [position[name] for name in self.names]
        if matrix.shape[1] != self.n_features:
            raise ValueError(
                f"The model was fitted on {counted(self.n_features, 'column')}, and {table.name} "
                f"has {matrix.shape[1]:,}."
            )
        return None

    def _from_matrix(self, matrix: Any, order: list[int] | None) -> Array | Sparse:
        """Rows that are on disk stay there, in a temporary file if they have to change."""

        def changed(rows: Any) -> Any:
            return self._scaled(rows if order is None else rows[:, order])

        if not is_mapped(matrix) or (order is None and self.scale is None):
            return changed(matrix)
        X = scratch((len(matrix), self.n_features), np.result_type(matrix.dtype, np.float32))

        def work(start: int, stop: int) -> None:
            X[start:stop] = changed(matrix[start:stop])

        run_tiles(work, len(matrix), _TILE)
        return X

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

    def _stack(self, columns: list[Array], rows: Array) -> Array:
        """Single precision where that loses nothing, as with pixels."""
        exact = self.scale is None and all(np.can_cast(c.dtype, np.float32) for c in columns)
        dtype = np.dtype(np.float32 if exact else np.float64)
        size = dtype.itemsize * len(rows) * len(columns)
        require_memory(size, "The table of features", f"Use fewer rows or {option('columns')}.")
        X = np.empty((len(rows), len(columns)), dtype)
        if len(rows) < len(columns[0]):
            columns = [column[rows] for column in columns]

        def work(start: int, stop: int) -> None:
            block = np.array([column[start:stop] for column in columns]).T
            if self.fill is not None and block.dtype.kind == "f":
                block = np.where(np.isnan(block), self.fill, block)
            X[start:stop] = self._scaled(block)

        run_tiles(work, len(rows), _TILE)
        return X


@dataclass(frozen=True)
class Prepared:
    """A table and its features.

    A *source* is one thing that the table says about a row: a measurement, a category, a place or
    a vector. It may become several columns of ``X``, which then belong together. A null model
    shuffles them together, and a finding names ``source_names[sources[j]]``, gives its value with
    ``quote``, and takes no evidence from ``gaps``. ``separate_columns`` says whether the sources
    can be shuffled at all.

    Attributes:
        table: Every input row, with its cells as they came.
        X: The features of the rows that have measurements.
        rows: The position in ``table`` of each row of ``X``.
        preparation: What was done, for replaying on new rows.
        roles: What each of the table's columns is; all but "feature" are carried along.
        notes: One line for each decision, with the flag that changes it.
    """

    table: Table
    X: Array | Sparse
    rows: Array
    preparation: Preparation
    roles: dict[str, Role]
    notes: list[str] = field(default_factory=list)

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of ``X``; None for a plain array."""
        return self.preparation.names

    @property
    def source_names(self) -> list[str]:
        """The user's name for each source."""
        return self.feature_names or [f"column {j}" for j in range(self.X.shape[1])]

    @property
    def sources(self) -> Array:
        """For each column of ``X``, the position of its source in ``source_names``."""
        return np.arange(self.X.shape[1])

    @property
    def gaps(self) -> Array | None:
        """(rows of ``X``, sources): true where ``X`` holds an estimate. None if it never does."""
        if self.table.matrix is not None:
            return None
        columns = (self.table.numbers[name].values[self.rows] for name in self.source_names)
        gaps = np.column_stack([np.isnan(column) for column in columns])
        return gaps if gaps.any() else None

    @property
    def separate_columns(self) -> bool:
        """Whether the sources are a table's separate columns, each on a scale of its own.

        Otherwise they are one geometry: an array, pixels, vectors, places or one family.
        """
        return self.table.matrix is None and self.preparation.center is not None

    def quote(self, row: int, source: int) -> str | None:
        """A source's value in a row of ``X``, as the table has it; None for a gap."""
        at = int(self.rows[row])
        if self.table.matrix is not None:
            return f"{self.table.matrix[at, source]:g}"
        name = self.source_names[source]
        if np.isnan(self.table.numbers[name].values[at]):
            return None
        return str(as_text(self.table.columns[name][at : at + 1])[0].as_py()).strip()

    @property
    def carried(self) -> list[str]:
        return [name for name, role in self.roles.items() if role != "feature"]

    def original(self) -> Array | Sparse:
        """``X`` in the input's own units."""
        if self.preparation.scale is None:
            return self.X
        return replace(self.preparation, center=None, scale=None).apply(self.table).X

    def carried_frame(self) -> Any:
        """The carried columns at the rows of ``X``, as a pandas DataFrame for colouring.

        Columns of plain numbers are floats, with NaN for gaps. All others, ids and class codes
        among them, are str, with "" for gaps.
        """
        import pandas as pd

        frame = {}
        for name in self.carried:
            read = self.table.numbers[name]
            plain = read.form == "number" and read.count and not len(read.words)
            numeric = plain and self.roles[name] not in ("id", "class")
            frame[name] = (read.values.astype(float) if numeric else self.table.labels(name))[
                self.rows
            ]
        return pd.DataFrame(frame, index=pd.RangeIndex(len(self.rows)))

    def spread(self, values: Array) -> Array:
        """Results for the rows of ``X``, put at the table's rows, with NaN for the others."""
        if len(self.rows) == self.table.n_rows:
            return values
        result = np.full((self.table.n_rows, *values.shape[1:]), np.nan)
        result[self.rows] = values
        return result


def _check_unit(name: str, read: Numbers, fitted: str) -> None:
    """A bare number is taken to be in the other's unit, unless that is %: is 0.5 half, or 0.5%?"""
    differ = read.unit != fitted and np.any(np.abs(read.values) > 0)
    if differ and ((read.unit and fitted) or "%" in (read.unit, fitted)):
        raise ValueError(
            f"Column {name!r} is in {read.unit or 'plain numbers'}, and the model was fitted on "
            f"{fitted or 'plain numbers'}. Convert it."
        )
