"""Which cells of a column are numbers, which are missing, and which are words."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, is_text
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.tables.levels import distinct_cells
from beltrami.tables.notation import CURRENCIES, EITHER, MISSING, NUMBER, Affixes

# Trying a conversion on this many cells first spares Arrow an error message for every other cell.
_HEAD = 200
# More cells than this with one decimal mark settle it for a column.
_ENOUGH = 20
# A line with a bare number whose point cannot group thousands.
_PLAIN_POINT = re.compile(r"^-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))$", re.ASCII | re.MULTILINE)
# The values that a column's shape is judged from: a hundred lie in each of its last hundredths.
_SAMPLE = 10_000


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers.

    ``values`` is NaN where a cell is missing or a word, and ``words`` lists the rows with words.
    ``form`` tells plain numbers from codes with leading zeros, true/false flags, and columns
    whose own type is a date or something else. ``doubt`` is a row whose number depends on the
    decimal mark, if nothing in the file settles the mark. ``unit`` is the one that the cells
    carry, such as % or kg, and ``ledger`` a row whose minus is written as in (5) or 5-.
    """

    values: Array
    words: Array = field(default_factory=lambda: np.empty(0, np.intp))
    form: Literal["number", "code", "flag", "date", "other"] = "number"
    mark: str = "."
    doubt: int | None = None
    unit: str = ""
    ledger: int | None = None

    @cached_property
    def count(self) -> int:
        """How many cells are numbers."""
        gaps = np.count_nonzero(np.isnan(self.values)) if self.values.dtype.kind == "f" else 0
        return len(self.values) - int(gaps)

    @property
    def are_the_rule(self) -> bool:
        """Whether there are more numbers than words."""
        return self.count > len(self.words)


class Marks(NamedTuple):
    """How many cells are numbers only with a decimal point, only with a comma, or with either."""

    point: int = 0
    comma: int = 0
    either: int = 0


def finite(values: Array) -> Array:
    if values.dtype.kind != "f" or (known := np.isfinite(values)).all():
        return values
    return np.asarray(values[known])


def are_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    parts = values[:_HEAD], values
    return all(
        np.all((part == np.rint(part)) & (np.abs(part) < np.float64(1e300))) for part in parts
    )


def sampled(values: Array) -> Array:
    """Enough of a column's values to judge its shape by, in their order."""
    return values[_sample(len(values))] if len(values) > _SAMPLE else values


@lru_cache(maxsize=8)
def _sample(n: int) -> Array:
    return sample(n, _SAMPLE, seed=0)


def tidy(column: Column) -> Column:
    """Text without padding, in lower case, with full-width digits and odd spaces made plain."""
    column = pc.fill_null(column, "")
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    return pc.utf8_lower(pc.utf8_trim_whitespace(column))


def with_points(column: Column) -> Column:
    """Numbers with decimal commas, rewritten with a decimal point and no groups of thousands."""
    ungrouped = pc.replace_substring_regex(column, r"[.'’\pZ](\d{3})", r"\1")
    return pc.replace_substring(ungrouped, ",", ".")


def count_marks(column: Column) -> Marks:
    """The evidence in a column of text on its decimal mark; its first cells often suffice."""
    # Arrow would compile its patterns again for each of a wide table's columns.
    top = "\n".join(filter(None, column[: 2 * _ENOUGH].to_pylist()))
    if (plain := len(_PLAIN_POINT.findall(top))) > _ENOUGH and "," not in top:
        return Marks(point=plain)
    if not any(
        pc.any(pc.match_substring_regex(c, "[.,．，]")).as_py() for c in (column[:_HEAD], column)
    ):
        return Marks()
    for part in (column[:_HEAD], column):
        tidied = tidy(part)
        cells = tidied.filter(pc.match_substring_regex(tidied, r"[.,]\d|\d[.,]"))
        point, comma, either = (_matches(cells, p) for p in (NUMBER["."], NUMBER[","], EITHER))
        either = either & point & comma
        marks = Marks(int((point & ~either).sum()), int((comma & ~either).sum()), int(either.sum()))
        if max(marks.point, marks.comma) > max(marks.either, _ENOUGH):
            return marks
    if marks.either >= 10 and not marks.point + marks.comma:
        # Beside 987, with no cell such as 1,23 or 0,123, the mark in 1,234 groups thousands.
        hundreds = tidied.filter(_matches(tidied, r"^\D*[1-9]\d\d\D*$"))
        commas = int(_matches(cells.filter(either), ",").sum())
        if len(pc.unique(hundreds)) >= 5 and commas in (0, marks.either):
            return Marks(commas, marks.either - commas)
    return marks


def _matches(cells: Column, pattern: str) -> Array:
    return as_array(pc.match_substring_regex(cells, pattern))


def first_doubt(column: Column, marks: str) -> int | None:
    """The first row like 1,234 or 1.234 that is written with one of ``marks``."""
    pattern = EITHER.replace("[.,]", f"[{marks}]")
    row: int = pc.index(pc.match_substring_regex(tidy(column), pattern), True).as_py()
    return row if row >= 0 else None


def read_unmarked(column: Column, missing: Collection[str] = ()) -> Numbers | None:
    """Read a column to which the decimal mark is irrelevant: typed, whole numbers, or words."""
    kind = column.type
    if is_text(column):
        whole = _try_cast(column, pa.int64())
        if whole is None:
            return _read_words(column, missing)
        whole = _narrow(whole)
        padded = _is_longer_than_its_digits(column, whole) and _has_leading_zero(column)
        return Numbers(whole, form="code" if padded else "number")
    if pa.types.is_boolean(kind):
        return Numbers(as_array(pc.cast(column, pa.float32())), form="flag")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Numbers(as_array(column))
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Numbers(as_array(pc.cast(column, pa.float64())))
    if pa.types.is_duration(kind):
        return Numbers(as_array(column) / np.timedelta64(1, "s"), unit="s")
    filled = np.flatnonzero(as_array(pc.is_valid(column)))
    nothing = np.full(len(column), np.nan, np.float32)
    return Numbers(nothing, filled, "date" if pa.types.is_temporal(kind) else "other")


def _read_words(column: Column, missing: Collection[str]) -> Numbers | None:
    """Read a column of a few words without digits, each word once."""
    head = pc.unique(column[:_HEAD])
    if len(head) > _HEAD // 2 or _matches(head.drop_null(), r"\pN").any():
        return None
    cells, cell_of_row = distinct_cells(column)
    if _matches(cells, r"\pN").any():
        return None
    read = read_marked(cells, ".", missing)
    words = np.flatnonzero(np.isin(np.arange(len(cells)), read.words)[cell_of_row])
    return replace(read, values=read.values.astype(np.float32)[cell_of_row], words=words)


def read_marked(column: Column, mark: str, missing: Collection[str] = ()) -> Numbers:
    """Read a column of text whose decimal mark is ``mark``. ``missing`` adds to ``MISSING``."""
    if mark == "." and not missing and (values := _try_plain(column)) is not None:
        return Numbers(values, form=_form(values, column))
    cells = tidy(column)
    blank = as_array(pc.is_in(cells, pa.array([*MISSING, *missing], cells.type)))
    rows, cells = np.flatnonzero(~blank), cells.filter(~blank)
    values = np.full(len(column), np.nan)
    if len(rows) and pc.all(pc.is_in(cells, pa.array(["false", "true"], cells.type))).as_py():
        values[rows] = as_array(pc.equal(cells, "true"))
        return Numbers(values, form="flag")
    # A point among decimal commas becomes a second point, which no plain number has.
    plain = cells if mark == "." else _replaced(cells, {".": "..", ",": "."})
    if (found := _try_cast(plain, pa.float64())) is not None:
        values[rows] = found
        return Numbers(values, form=_form(found, cells), mark=mark)
    return _read_dressed(values, rows, cells, mark)


def _read_dressed(values: Array, rows: Array, cells: Column, mark: str) -> Numbers:
    """Fill ``values[rows]`` from cells that may have groups, units, ledger signs or words."""
    number = _matches(cells, NUMBER[mark])
    if not number.any():
        return Numbers(values, rows, mark=mark)
    parts = pc.extract_regex(cells.filter(number), NUMBER[mark])
    before, digits, after = (pc.struct_field(parts, j) for j in range(3))
    digits = pc.replace_substring_regex(digits, "[ '’,]" if mark == "." else "[ '’.]", "")
    sizes = as_array(pc.cast(_replaced(digits, {",": ".", "d": "e"}), pa.float64()))
    around = pc.binary_join_element_wise(before, after, pa.scalar("#", before.type))
    distinct = pc.unique(around)
    style = as_array(pc.index_in(around, distinct))
    affixes = [Affixes.of(*both.split("#")) for both in distinct.to_pylist()]
    signs = np.array([each.sign for each in affixes])
    ledger = np.array([each.signs in ("()", "+-") for each in affixes])
    if any(each.signs == "-" for each in affixes):
        signs[ledger] = 0  # Where the minus sign is in use, brackets mean something else.
    unit, agrees = _common_unit(np.array([each.unit for each in affixes])[style], sizes)
    valid = agrees & (signs[style] != 0)
    at = rows[number]
    values[at[valid]] = signs[style[valid]] * sizes[valid]
    first = next(iter(at[valid & ledger[style]].tolist()), None)
    words = rows[np.isnan(values[rows])]
    return Numbers(values, words, _form(sizes, digits), mark, unit=unit, ledger=first)


def _common_unit(units: Array, sizes: Array) -> tuple[str, Array]:
    """A column's unit, and which of its numbers are in it. 45% beside 0.45 is not.

    Zero needs no unit, and accounts often give the currency in only some cells.
    """
    names, counts = np.unique(units, return_counts=True)
    named = [name for name in names if name]
    if len(named) == 1 and named[0] in CURRENCIES:
        return str(named[0]), np.ones(len(units), bool)
    counts[names == ""] -= np.count_nonzero((units == "") & (sizes == 0))
    unit = str(names[counts.argmax()])
    return unit, (units == unit) | (sizes == 0)


def _replaced(cells: Column, changes: dict[str, str]) -> Column:
    for old, new in changes.items():
        cells = pc.replace_substring(cells, old, new)
    return cells


def _form(values: Array, cells: Column) -> Literal["code", "number"]:
    whole = not any(np.any(part > np.floor(part)) for part in (values[:_HEAD], values))
    return "code" if whole and _has_leading_zero(cells) else "number"


def _try_plain(column: Column) -> Array | None:
    """A column of bare numbers and the commonest kinds of gap, which needs no tidying."""
    for part in (column[:_HEAD], column):
        gaps = pc.is_in(part, pa.array(["", "NA", "?"], column.type))
        values = _try_cast(
            pc.if_else(gaps, None, part) if pc.any(gaps).as_py() else part, pa.float64()
        )
        if values is None:
            return None
    return values


def _try_cast(column: Column, kind: Any) -> Array | None:
    try:
        pc.cast(column[:_HEAD], kind)
        return as_array(pc.cast(column, kind))
    except pa.ArrowInvalid:
        return None


def _is_longer_than_its_digits(column: Column, whole: Array) -> bool:
    """A quick test that spares most columns of whole numbers the search for leading zeros."""
    if whole.dtype != np.uint8:
        return True
    digits = len(whole) + np.count_nonzero(whole >= 10) + np.count_nonzero(whole >= 100)
    return bool(pc.sum(pc.binary_length(column)).as_py() != digits)


def _has_leading_zero(column: Column) -> bool:
    suspects = column.filter(pc.and_(pc.starts_with(column, "0"), pc.not_equal(column, "0")))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^0[\dx]")).as_py())


def _narrow(whole: Array) -> Array:
    """Whole numbers in the smallest type that holds them, so that pixels take one byte each."""
    if whole.dtype.kind != "i" or not len(whole):
        return whole
    low, high = whole.min(), whole.max()
    for kind in (np.uint8, np.int16, np.int32):
        if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
            return whole.astype(kind)
    return whole
