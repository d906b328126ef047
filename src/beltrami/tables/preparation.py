"""A table together with its features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from beltrami.neighbors.input.sources import gathered, release, scratch
from beltrami.runtime.arrays import Array, Sparse
from beltrami.tables.table import Table
from beltrami.tables.windows import read_times

if TYPE_CHECKING:
    from beltrami.tables.schema import Schema


@dataclass(frozen=True)
class Prepared:
    """A table and its features.

    A *source* is one thing that the table says about a row: a measurement, a category, a place or
    a vector. It may become several columns of ``X``, which then belong together. A null model
    shuffles them together, and a finding names ``source_names[sources[j]]`` and takes no evidence
    from ``gaps``. ``separate_columns`` says whether the sources can be shuffled at all.

    Attributes:
        table: Every input row, with its cells as they came.
        X: The features of the rows that have any.
        rows: The position in ``table`` of each row of ``X``.
        schema: What was done, for printing, and for replaying on new rows.
        notes: One line for each decision, with the flag that changes it.
        gaps: (rows of ``X``, sources): true where ``X`` holds an estimate. None if it never does.
        unseen: How many of each row's categories are new to the schema. None if none are.
        twins: Many equal rows with a gap get different estimates, since a pile of them would be
            found as a cluster. This then holds each row's first equal.
        n_unsampled: How many rows have features, but are not in ``X``, which is a sample.
    """

    table: Table
    X: Array | Sparse
    rows: Array
    schema: "Schema"
    notes: list[str] = field(default_factory=list)
    gaps: Array | None = None
    unseen: Array | None = None
    twins: Array | None = None
    n_unsampled: int = 0

    @property
    def preparation(self) -> "Schema":
        """Another name for ``schema``."""
        return self.schema

    @cached_property
    def roles(self) -> dict[str, str]:
        """For each of the table's columns, "feature", or else its role in the schema."""
        features, known = set(map(self.table.match, self.schema.features)), self.schema.roles
        return {
            name: "feature" if name in features else known.get(name, "set aside")
            for name in self.table.columns
        }

    @property
    def carried(self) -> list[str]:
        """The columns that are not features. Output tables keep them all."""
        return [name for name, role in self.roles.items() if role != "feature"]

    @property
    def shown(self) -> list[str]:
        """The carried columns that a report may show: those that were not ignored."""
        return [name for name in self.carried if name in self.schema.roles]

    @property
    def metric(self) -> str | None:
        """``precomputed`` if ``X`` holds distances; None if it holds coordinates."""
        return "precomputed" if self.schema.geometry == "distances" else None

    @cached_property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of ``X``; None for a plain array."""
        names, window = self.schema.encoding.feature_names, self.schema.window
        if names is None or window == 1:
            return names
        return [
            f"{name}[t-{lag}]" if lag else name for lag in range(window)[::-1] for name in names
        ]

    @cached_property
    def source_names(self) -> list[str]:
        """The user's name for each source."""
        return self.schema.encoding.sources[0]

    @cached_property
    def sources(self) -> Array:
        """For each column of ``X``, the position of its source in ``source_names``."""
        return np.tile(self.schema.encoding.sources[1], self.schema.window)

    @property
    def separate_columns(self) -> bool:
        """Whether the sources are a table's separate columns, each on a scale of its own.

        Otherwise they are one geometry: an array, pixels, vectors, places, windows or one family.
        """
        return self.schema.geometry == "columns" and self.schema.window == 1

    @cached_property
    def times(self) -> Array | None:
        """The time of each row of ``X``, if a column has it; for dates, days since 1970."""
        name = self.schema.time and self.table.match(self.schema.time)
        return read_times(self.table, name, self.rows) if name else None

    @property
    def original_names(self) -> list[str] | None:
        """The names of the columns of ``original()``; None for a plain array."""
        return self.schema.encoding.original_names

    def original(self, estimates: bool = True) -> Array | Sparse:
        """What each row of ``X`` was made of, in the input's own units.

        A category has a column of 0 and 1 for each value. Without ``estimates``, gaps are NaN.
        """
        return self.schema.encoding.original(self.table, self.rows, estimates)

    def with_unseen(self, novelty: Array) -> Array:
        """Novelty that is at least 1, plus 1 for each category that the schema does not know."""
        if self.unseen is None:
            return novelty
        return np.where(self.unseen > 0, np.maximum(novelty, 1) + self.unseen, novelty)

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
            values = read.values.astype(float) if numeric else self.table.labels(name)
            frame[name] = values[self.rows]
        return pd.DataFrame(frame, index=pd.RangeIndex(len(self.rows)))

    def alike(self, values: Any) -> Any:
        """Results for the rows of ``X``, in which equal rows have that of the first."""
        return values if self.twins is None else values[self.twins]

    def piled(self) -> "Prepared":
        """With the same estimates for equal rows, so that no row depends on the others."""
        return replace(self, X=self.alike(self.X), twins=None)

    def at(self, sample: Array) -> "Prepared":
        """Just these rows of ``X``, which are in order. There must be no ``twins``."""
        gaps = None if self.gaps is None else self.gaps[sample]
        X, rows, rest = gathered(self.X, sample), self.rows[sample], len(self.rows) - len(sample)
        return Prepared(self.table, X, rows, self.schema, self.notes, gaps, n_unsampled=rest)

    def spread(self, values: Array) -> Array:
        """Results for the rows of ``X``, put at the table's rows, with NaN for the others."""
        if len(self.rows) == self.table.n_rows:
            return values
        result = scratch((self.table.n_rows, *values.shape[1:]), float)
        result[:] = np.nan
        result[self.rows] = values
        release(result)
        return result
