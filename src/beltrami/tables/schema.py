"""A role for each column and an encoder for each feature, kept so that new rows get the same."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted
from beltrami.tables.choices import Role
from beltrami.tables.encoders.by_column import ByColumn
from beltrami.tables.encoders.counts import Counts
from beltrami.tables.encoders.matrix import Matrix, mirrored
from beltrami.tables.encoders.protocol import Encoding, Geometry
from beltrami.tables.encoders.words import Words
from beltrami.tables.preparation import Prepared
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table
from beltrami.tables.turning import turned
from beltrami.tables.windows import read_times, windowed

# The lines that a printed schema has room for. Beyond them, like columns share a line.
_LINES = 60


@dataclass(frozen=True, repr=False)
class Schema:
    """How a table's columns become features. Print it to see each column's role.

    Attributes:
        encoding: The steps from the columns to the features.
        geometry: ``columns`` for a table's separate columns. Otherwise the features are one
            ``family``, ``array``, ``vectors``, ``place``, ``counts``, ``distances`` or ``text``.
        roles: What each column is. Those that were ignored are absent.
        time, window, turned: As the options ``time``, ``window`` and ``rows_are`` set them.
        missing, decimal_commas, matrix_key: How the file was read.
        axes: What identifies the axes of features from an AnnData's ``obsm``.
        n_fitted, gap_shares: How many rows were fitted, and in what share each source was a gap.
    """

    _saved: ClassVar[saved.Fields] = {
        "encoding": saved.OneOf(columns=ByColumn, matrix=Matrix, counts=Counts, words=Words),
        "geometry": saved.TEXT,
        "roles": saved.Value(dict),
        "time": saved.Maybe(saved.TEXT),
        "window": saved.Size("window"),
        "turned": saved.FLAG,
        "missing": saved.Several(saved.TEXT),
        "decimal_commas": saved.FLAG,
        "matrix_key": saved.Maybe(saved.TEXT),
        "axes": saved.Maybe(saved.TEXT),
        "n_fitted": saved.Maybe(saved.WHOLE),
        "gap_shares": saved.Maybe(saved.Several(saved.NUMBER)),
    }

    encoding: Encoding
    geometry: Geometry = "array"
    roles: dict[str, Role] = field(default_factory=dict)
    time: str | None = None
    window: int = 1
    turned: bool = False
    missing: tuple[str, ...] = ()
    decimal_commas: bool = False
    matrix_key: str | None = None
    axes: str | None = None
    n_fitted: int | None = None
    gap_shares: tuple[float, ...] | None = None

    @cached_property
    def features(self) -> list[str]:
        """The table's columns that the features come from."""
        return self.encoding.columns

    def apply(self, table: Table) -> Prepared:
        """Prepare the rows of ``table``, matching its columns by name."""
        if self.decimal_commas and not table.commas_likely:
            table = replace(table, commas_likely=True)
        table = turned(table) if self.turned else table
        return self.prepared(table, body_rows(table)).piled()

    def prepared(self, table: Table, body: Array) -> Prepared:
        """``apply`` for a table that is turned already, whose ``body`` rows are not totals."""
        encoded, notes = self.encoding.encode(table, body), list(table.notes)
        if not len(encoded.rows):
            raise ValueError(f"No row of {table.name} has a measurement.")
        notes += _left_empty(table, range(table.n_rows), body, "of totals or averages")
        lacking = _LACKING.get(self.geometry, "measurements")
        notes += _left_empty(table, body, encoded.rows, f"with no {lacking}")
        if self.window > 1:
            times = encoded.rows
            if self.time is not None:
                times = read_times(table, table.require([self.time])[0], encoded.rows)
            if encoded.twins is not None:  # The rows around them keep such points apart.
                encoded = replace(encoded, X=encoded.X[encoded.twins], twins=None)
            encoded = windowed(encoded, np.argsort(times, kind="stable"), self.window)
        notes += encoded.notes
        X = mirrored(encoded.X) if self.geometry == "distances" else encoded.X
        rows, gaps = encoded.rows, encoded.gaps
        return Prepared(table, X, rows, self, notes, gaps, encoded.unseen, encoded.twins)

    def __repr__(self) -> str:
        done = self.encoding.describe()
        own = {name: how for name, how in done.items() if name not in self.roles}
        lines: list[tuple[str, str, str]] = [(name, self.geometry, own[name]) for name in own]
        features = set(self.features)
        lines += [
            (name, role, done.get(name, "carried"))
            for name, role in self.roles.items()
            if name in done or name not in features
        ]
        if len(lines) > _LINES:
            lines = _merged(lines)
        lines.insert(0, ("Column", "Role", "Treatment"))
        left, middle = (max(len(line[j]) for line in lines) for j in range(2))
        return "\n".join(f"{name:{left}}  {role:{middle}}  {how}" for name, role, how in lines)


_LACKING = {"place": "position", "vectors": "vector", "counts": "counts", "text": "common words"}


def _left_empty(table: Table, rows: Array | range, kept: Array, why: str) -> list[str]:
    """A note on those of ``rows`` that are not ``kept``."""
    if len(kept) == len(rows):
        return []
    lost = np.setdiff1d(rows, kept, assume_unique=True)
    where = f"{'first at ' if len(lost) > 1 else ''}{table.place(int(lost[0]))}"
    return [f"Empty results for {counted(len(lost), 'row')} {why} ({where})."]


def _merged(lines: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    groups: dict[tuple[str, str], list[str]] = {}
    for name, role, how in lines:
        groups.setdefault((role, how), []).append(name)
    return [
        (f"{names[0]} and {len(names) - 1:,} more" if names[1:] else names[0], role, how)
        for (role, how), names in groups.items()
    ]
