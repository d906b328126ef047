"""What readers return and writers take."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from beltrami.formats.columns import Column
from beltrami.runtime.arrays import Array, Sparse

#: The separator and the header are looked for among this many rows, which outlast any preamble.
HEAD_ROWS = 200

_FIGURE = re.compile(r"[-+−($€£¥₹ ]*[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)?[-)%$€£¥₹ ]*")


@dataclass(frozen=True)
class Contents:
    """Rows whose columns have names, or a matrix with such columns beside it.

    Attributes
    ----------
    name : What to call the source in messages.
    columns : Arrow arrays under unique names. Those of a text file hold its cells' text.
    matrix : The features of an array source, whose ``columns`` are only carried; else None.
    matrix_names : The names of the matrix's columns, where the source has them.
    matrix_key : Where among a file's arrays the matrix was found.
    matrix_column : The column of lists that the matrix was read from.
    block_shape : The shape of each row in an array of pictures or other blocks.
    headings : The column names as the source wrote them, which may be blank or repeated.
    notes : One line for each decision taken in reading.
    annotated : The AnnData that holds the rows.
    row_names : The column that names the rows of a matrix.
    original : Gives a typed source as Arrow tables, some rows at a time, with its own columns,
        types and metadata.
    compression : Under the usual suffix of the source's format, the keywords that pack an output
        as the source was packed.
    """

    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    matrix: Array | Sparse | None = None
    matrix_names: list[str] | None = None
    matrix_key: str | None = None
    block_shape: tuple[int, ...] | None = None
    headings: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    annotated: Any = None
    matrix_column: str | None = None
    row_names: str | None = None
    original: Callable[[], Iterable[Any]] | None = None
    compression: dict[str, dict[str, Any]] = field(default_factory=dict)

    def parts(self) -> Iterable[Any]:
        """The rows as Arrow tables, for a format that has Arrow's types."""
        return self.original() if self.original else [pa.table(self.columns)]


@dataclass(frozen=True)
class Cells:
    """Consecutive rows of a grid, as columns without names.

    ``lines`` holds the line on which each row starts. ``widths`` holds the number of cells that
    each row has in a text file; the columns fill the shorter rows with empty cells.
    """

    columns: list[Column]
    lines: Array
    widths: Array | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Grid:
    """A text file or a sheet, in which titles, a header and the rows have yet to be told apart.

    Attributes
    ----------
    head : The first rows that are not blank, as text, keyed by their line, counting from 1.
    cells_from : Reads all the rows from a given line on.
    sep : The separator of a text file; None for a sheet.
    """

    name: str
    head: dict[int, list[str]]
    cells_from: Callable[[int], Cells]
    sep: str | None = None
    notes: list[str] = field(default_factory=list)


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row (the larger in a tie), and how many rows have it."""
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width], width), default=0)
    return width, counts[width]


def count_figures(cells: Iterable[str]) -> int:
    """How many cells look like numbers. A rough count is enough to pick a separator or a sheet."""
    return sum(_FIGURE.fullmatch(cell.strip()) is not None for cell in cells)
