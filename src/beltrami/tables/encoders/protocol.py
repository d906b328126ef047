"""What every encoder does."""

from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from beltrami.runtime.arrays import Array, Sparse
from beltrami.tables.table import Table

#: What the features are together: a table's separate columns, or one geometry.
Geometry: TypeAlias = Literal[
    "columns", "family", "array", "vectors", "place", "counts", "distances", "text"
]


@dataclass(frozen=True)
class Encoded:
    """The features ``X`` of those ``rows`` of a table that have any.

    Attributes:
        gaps: (rows, sources): true where ``X`` holds an estimate. None if it never does.
        unseen: For each row, how many of its categories the schema does not know, if any.
        twins: Where equal rows have different estimates, each row's first equal. That one's
            estimates follow from its own cells alone.
    """

    X: Array | Sparse
    rows: Array
    gaps: Array | None = None
    unseen: Array | None = None
    notes: list[str] = field(default_factory=list)
    twins: Array | None = None


class Encoding(Protocol):
    """A way from a table to all its features."""

    @property
    def columns(self) -> list[str]:
        """The table's columns that it reads."""

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the features, if they have any."""

    @property
    def sources(self) -> tuple[list[str], Array]:
        """The user's names for what the features came from, and each feature's place in them."""

    @property
    def original_names(self) -> list[str] | None:
        """The names of the columns of ``original``, if they have any."""

    def encode(self, table: Table, rows: Array) -> Encoded:
        """``rows`` are those that are not totals."""

    def original(self, table: Table, rows: Array, estimates: bool) -> Array | Sparse:
        """What the features were made of, in the table's own units."""

    def describe(self) -> dict[str, str]:
        """What is done to each column, in words."""


class ColumnEncoder(Protocol):
    """A way from one source, such as a measurement or a place, to ``width`` features.

    ``values`` are what ``read`` gives: an entry for each row, in the source's own terms.
    """

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def feature_names(self) -> list[str]: ...

    @property
    def original_names(self) -> list[str]: ...

    def read(self, table: Table, names: list[str], rows: Array) -> Array:
        """``names`` are what this table calls the encoder's ``columns``."""

    def absent(self, values: Array) -> Array:
        """Which rows have a gap."""

    def encode(self, values: Array) -> Array:
        """(rows, width). What it gives for a gap is never used."""

    def draw(self, mean: Array, spread: Array, uniform: Array) -> Array:
        """Values whose features have this mean and spread. All three are (rows, width)."""

    def original(self, values: Array) -> Array:
        """(rows, ``original_names``), with NaN for gaps."""

    def describe(self) -> str: ...
