"""A table that keeps every cell as it came, and can read any column as numbers or labels."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from beltrami.formats.columns import Column, as_array, as_text
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_arrow
from beltrami.neighbors.input.sources import gathered
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles
from beltrami.runtime.wording import counted, listing
from beltrami.tables import numbers
from beltrami.tables.degrees import read_degrees
from beltrami.tables.levels import Levels, distinct_cells, read_levels
from beltrami.tables.lists import Vectors, read_vectors
from beltrami.tables.numbers import Marks, Numbers

# The cells that a thread reads at a time: enough to hide the cost of handing them over.
_TILE_CELLS = 100_000
#: Bytes for a number in a table: as it came, as a feature, and once more on the way.
CELL_BYTES = 24


@dataclass(frozen=True)
class Table(Contents):
    """The ``Contents`` of a file, a DataFrame or an array, and how its cells are to be read.

    Attributes
    ----------
    lines : The line, or sheet row, of each row.
    sep : The separator of a text file. Other sources have none, and their cells have types.
    decimal, missing : The decimal mark if the user gave it, and further ways to write "no value".
    commas_likely : Whether there is reason outside the cells to expect decimal commas.
    turned : Whether the rows were the source's columns.
    """

    lines: Array | None = None
    sep: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    commas_likely: bool = False
    turned: bool = False

    @property
    def n_rows(self) -> int:
        if self.matrix is not None:
            return int(self.matrix.shape[0])
        return len(next(iter(self.columns.values()), ()))

    def place(self, row: int) -> str:
        """Where a row is, as the user would look for it."""
        if self.lines is None:
            return f"row {row} (counting from 0)"
        return f"{'line' if self.sep else 'row'} {self.lines[row]}"

    def cell(self, name: str, row: int) -> str:
        """The start of a message about one cell."""
        text = as_text(self.columns[name][row : row + 1])[0].as_py()
        return f"Column {name!r}, {self.place(row)}: {text[:60]!r}"

    def match(self, name: str) -> str | None:
        """The column called ``name``, or the only one that differs in case and spacing alone."""
        if name in self.columns:
            return name
        alike = self._by_key.get(_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, flag: str) -> str:
        """The column that the user meant by ``name`` after ``flag``."""
        found = self.match(name)
        if found is not None:
            return found
        close = difflib.get_close_matches(name, list(self.columns), n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It has {listing(self.columns, 12)}."
        raise ValueError(f"{flag}: {self.name} has no column {name!r}. {advice}")

    def select(self, entries: Sequence[str], flag: str) -> list[str]:
        """The columns that ``entries`` name: each a name, names joined by commas, or a pattern
        with ``*``, or a nested object. A column's own name may hold commas and stars."""
        names: list[str] = []
        for entry in entries:
            for part in [entry] if self.match(entry) else map(str.strip, entry.split(",")):
                pattern = part.replace("[", "[[]") + ("" if "*" in part else ".*")
                others = [] if self.match(part) else self.columns
                names += [n for n in others if fnmatchcase(n, pattern)] or [self.find(part, flag)]
        return list(dict.fromkeys(names))

    def require(self, names: Sequence[str]) -> list[str]:
        """What this table calls the columns that a model was fitted on."""
        found = [self.match(name) for name in names]
        self._check_present([n for n, match in zip(names, found, strict=True) if not match])
        return [name for name in found if name]

    def matrix_order(self, names: Sequence[str] | None) -> list[int] | None:
        """Where the matrix has the columns ``names``; None if there is nothing to reorder by."""
        if not names or not self.matrix_names or list(names) == self.matrix_names:
            return None
        position = {name: j for j, name in enumerate(self.matrix_names)}
        self._check_present([name for name in names if name not in position])
        return [position[name] for name in names]

    def _check_present(self, absent: list[str]) -> None:
        if absent:
            raise ValueError(
                f"{self.name} lacks {counted(len(absent), 'column')} that the model was fitted on: "
                f"{listing(absent)}."
            )

    def degrees(self, name: str, sides: str) -> Numbers:
        """A column read as latitudes or as longitudes, whose ``sides`` are "ns" or "ew"."""
        read = self.numbers[name]
        if not len(read.words) and read.unit in ("", "°"):  # In "5 S" it is seconds.
            return read
        filled = ~np.isnan(read.values)
        filled[read.words] = True
        values = np.where(filled, read_degrees(self.columns[name], sides), np.nan)
        return Numbers(values, np.flatnonzero(filled & np.isnan(values)))

    def measured(
        self, name: str, rows: Array, ignorable: bool = False, read: Numbers | None = None
    ) -> Array:
        """A column's numbers at ``rows``, with NaN for gaps. Anything else there is an error."""
        read = read or self.numbers[name]
        instead = f", or pass {option('ignore', name)}" if ignorable else ""
        words = read.words[np.isin(read.words, rows)] if len(read.words) else read.words
        if len(words):
            raise ValueError(
                f"{self.cell(name, int(words[0]))} is not a number. Correct it, name it with "
                f"{option('missing')} if it means no value{instead}."
            )
        if read.doubt is not None:
            raise ValueError(
                f"{self.cell(name, read.doubt)} could have decimals or thousands. "
                f"Name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
            )
        values: Array = at_rows(read.values, rows)
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
            cell = self.cell(name, int(rows[infinite.argmax()]))
            raise ValueError(f"{cell} is infinite. Correct it or empty it{instead}.")
        return values

    def namesakes(self, names: list[str]) -> list[str]:
        """These columns, and the others that the source gives the same heading."""
        heading = dict(zip(self.columns, map(str.strip, self.headings or []), strict=False))
        return [name for name in self.columns if name in names or heading.get(name) in names]

    @property
    def packed_names(self) -> list[str]:
        """The columns of numbers in a large Parquet file that the matrix stands for."""
        return (self.matrix_names or []) if self.original else []

    def unpacked(self) -> "Table":
        """The table with its matrix as the Parquet columns that it was read from."""
        matrix: Any = self.matrix
        if self.matrix_column is not None:
            lists = pa.FixedSizeListArray.from_arrays(matrix.reshape(-1), matrix.shape[1])
            return replace(self, matrix=None, columns=self.columns | {self.matrix_column: lists})
        remedy = "Save just the columns that are features."
        require_memory(CELL_BYTES * matrix.size, f"Reading {self.name} as a table", remedy)
        own = from_arrow(pa.concat_tables(self.parts()), self.name).columns
        return replace(self, matrix=None, matrix_names=None, columns=own | self.columns, notes=[])

    def levels(self, name: str) -> Levels:
        """A column read as categories."""
        if name not in self._levels:
            self._levels[name] = read_levels(self.columns[name], self.missing)
        return self._levels[name]

    def vectors(self, name: str) -> Vectors | None:
        """A column read as lists of numbers; None if it holds something else."""
        if name not in self._vectors:
            self._vectors[name] = read_vectors(self.columns[name])
        return self._vectors[name]

    def text(self, name: str) -> Array:
        """A column's cells as they came, as an object array of str; "" where there is no value."""
        return as_array(as_text(self.columns[name]))

    def labels(self, name: str) -> Array:
        """A column's cells as category names: no padding, and one spelling of each accent."""
        cells, cell_of_row = distinct_cells(self.columns[name])
        names = [unicodedata.normalize("NFC", label.strip()) for label in cells.to_pylist()]
        return np.asarray(np.array(names, object)[cell_of_row])

    @cached_property
    def numbers(self) -> dict[str, Numbers]:
        """Every column read as numbers.

        A column's own cells settle its decimal mark. Where they do not, as with 1,234 and 1.234,
        the rest of the file does.
        """
        names, columns = list(self.columns), list(self.columns.values())

        tile = max(1, _TILE_CELLS // max(self.n_rows, 1))

        def each(step: Any) -> list[Any]:
            parts = run_tiles(lambda a, b: [step(j) for j in range(a, b)], len(names), tile)
            return [result for part in parts for result in part]

        unmarked = each(lambda j: numbers.read_unmarked(columns[j], self.missing))
        marks = each(
            lambda j: Marks() if unmarked[j] or self.decimal else numbers.count_marks(columns[j])
        )
        overall = Marks(*map(sum, zip(*marks, strict=True)))
        read = each(lambda j: unmarked[j] or self._read_marked(columns[j], marks[j], overall))
        return dict(zip(names, map(self._without_sentinels, read), strict=True))

    def _read_marked(self, column: Column, own: Marks, overall: Marks) -> Numbers:
        evidence = own if max(own.point, own.comma) >= max(own.either, 1) else overall
        mark = self.decimal or ("," if evidence.comma > evidence.point else ".")
        read = numbers.read_marked(column, mark, self.missing)
        if own.either and evidence.comma == evidence.point:
            # Points group thousands only where commas are decimal.
            doubt = numbers.first_doubt(column, ".," if self.commas_likely else ",")
            return replace(read, doubt=doubt)
        return read

    def _without_sentinels(self, read: Numbers) -> Numbers:
        codes = [float(code) for code in self.missing if re.fullmatch(r"-?\d+(\.\d+)?", code)]
        if not codes or not (absent := np.isin(read.values, codes)).any():
            return read
        return replace(read, values=np.where(absent, np.nan, read.values))

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        return {}

    @cached_property
    def _vectors(self) -> dict[str, Vectors | None]:
        return {}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.columns:
            groups.setdefault(_key(name), []).append(name)
        return groups


def at_rows(values: Any, rows: Array) -> Any:
    """``values[rows]`` for rows in order, without a copy where those are all the rows."""
    return values if len(rows) == values.shape[0] else gathered(values, rows)


def _key(name: str) -> str:
    """A name without case, spacing, or the apostrophe that keeps it from being a formula."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold().lstrip("'"))
