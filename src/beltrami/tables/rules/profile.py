"""What the rules ask about one column, each worked out once and only if it is asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beltrami.formats.columns import as_text
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.tables.encoders.category import MOST_LEVELS
from beltrami.tables.levels import FLAG, Levels
from beltrami.tables.notation import MISSING
from beltrami.tables.numbers import Numbers, are_whole, finite
from beltrami.tables.rules.vocabulary import subject_of
from beltrami.tables.table import Table, at_rows

# The cells that show what a column's text is like.
_CELLS = 1000
# Categories repeat: on average each has this many rows.
_REPEATS = 3


@dataclass(frozen=True)
class Profile:
    """The column ``name``, at the ``rows`` that are not totals."""

    table: Table
    name: str
    rows: Array

    @cached_property
    def read(self) -> Numbers:
        return self.table.numbers[self.name]

    @cached_property
    def words(self) -> list[str]:
        """Those of the column's name that say what it holds."""
        return subject_of(self.name)

    @cached_property
    def n_words(self) -> int:
        """How many cells hold something other than a number."""
        words = self.read.words
        whole = len(self.rows) == self.table.n_rows
        return len(words) if whole else int(np.isin(words, self.rows).sum())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether numbers are the rule. There may still be a stray word."""
        return self.read.count > self.n_words

    @cached_property
    def cells(self) -> Array:
        """The numbers, with NaN for gaps and words. No and yes count as 0 and 1."""
        if self.n_words and self.is_flag:
            codes = at_rows(self.table.levels(self.name).codes, self.rows)
            return np.where(codes < 0, np.nan, codes)
        return np.asarray(at_rows(self.read.values, self.rows))

    @cached_property
    def values(self) -> Array:
        return finite(self.cells)

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @cached_property
    def is_whole(self) -> bool:
        """Whether these are bare whole numbers, as codes are. Nobody numbers rows in dollars."""
        numbers = self.is_flag if self.n_words > self.read.count else len(self.values) > 1
        return numbers and not self.read.unit and are_whole(self.values)

    @cached_property
    def distinct(self) -> Array:
        """The different numbers, in order."""
        ordered = np.sort(self.values, kind="stable" if self.values.itemsize <= 2 else None)
        return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])

    @cached_property
    def is_pair(self) -> bool:
        """Whether the numbers take just two values."""
        low, high = self.span
        parts = self.values[:_CELLS], self.values
        return low < high and all(np.all((part == low) | (part == high)) for part in parts)

    @cached_property
    def texts(self) -> list[str]:
        """A sample of the cells that are not numbers or gaps."""
        words = self.read.words
        cells = self.table.columns[self.name].take(words[sample(len(words), _CELLS, seed=0)])
        texts = (cell.strip() for cell in as_text(cells).to_pylist())
        return [text for text in texts if text.lower() not in MISSING]

    @cached_property
    def few_levels(self) -> Levels | None:
        """The column as categories, if it has few enough different values."""
        if self.n_words and len({text.lower() for text in self.texts}) > MOST_LEVELS:
            return None
        if self.read.count and len(np.unique(finite(self.read.values[:_CELLS]))) > MOST_LEVELS:
            return None
        levels = self.table.levels(self.name)
        return levels if len(levels.keys) <= MOST_LEVELS else None

    @cached_property
    def level_counts(self) -> Array:
        """The rows with each of those values; empty if there are too many values."""
        if self.few_levels is None:
            return np.empty(0, int)
        counts = self.few_levels.counts(self.rows)
        return np.asarray(counts[counts > 0])

    @property
    def repeats(self) -> bool:
        """Whether the column has a few values that each come often."""
        counts = self.level_counts
        return 0 < len(counts) < counts.sum() and len(counts) <= max(2, counts.sum() / _REPEATS)

    @cached_property
    def is_flag(self) -> bool:
        """Whether the values are 0 and 1, no and yes, or false and true."""
        if not self.n_words:
            return len(self.values) > 1 and self.span == (0, 1) and self.is_pair
        return self.few_levels is not None and self.few_levels.keys == FLAG

    @property
    def filled_share(self) -> float:
        if self.n_words and len(self.level_counts):
            return float(self.level_counts.sum() / len(self.rows))
        return (self.n_words + len(self.values)) / len(self.rows)
