"""Which cells of a column are numbers, which are missing, and which are words."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.runtime.arrays import Array

#: An Arrow array, chunked or not. Arrow ships no types.
Column: TypeAlias = Any

#: How people and programs write "no value", in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)
_FLAGS = {"false": 0.0, "true": 1.0}
# Trying a conversion on this many cells first spares Arrow an error message for every other cell.
_HEAD = 200


def _number(mark: str) -> str:
    """The pattern of a number whose decimal mark is ``mark``, with any grouping of thousands."""
    point, group = (r"\.", "[, '’]") if mark == "." else (",", "[. '’]")
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    digits = rf"({whole}({point}\d*)?|{point}\d+)(e[+-]?\d+)?"
    return rf"^([+-]?([$€£¥] ?)?|[$€£¥] ?-)({digits}|inf|infinity)( ?[%$€£¥])?$"


_NUMBER = {mark: _number(mark) for mark in ".,"}
_ANY_NUMBER = re.compile("|".join(_NUMBER.values()), re.ASCII)
_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers.

    ``values`` is NaN where a cell is missing or a word, and ``words`` lists the rows with words.
    ``form`` tells plain numbers from codes with leading zeros, true/false flags, and columns
    whose own type is a date or something else. ``doubt`` is a row whose number depends on the
    decimal mark, if nothing in the file settles the mark.
    """

    values: Array
    words: Array = field(default_factory=lambda: np.empty(0, np.intp))
    form: Literal["number", "code", "flag", "date", "other"] = "number"
    mark: str = "."
    doubt: int | None = None

    @cached_property
    def count(self) -> int:
        """How many cells are numbers."""
        gaps = np.count_nonzero(np.isnan(self.values)) if self.values.dtype.kind == "f" else 0
        return len(self.values) - int(gaps)


class Marks(NamedTuple):
    """How many cells are numbers only with a decimal point, only with a comma, or with either."""

    point: int = 0
    comma: int = 0
    either: int = 0


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def as_array(column: Column) -> Array:
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def cell_kind(cell: str) -> Literal["missing", "number", "word"]:
    """What one cell is, under either decimal mark."""
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    return "missing" if cell in MISSING else "number" if _ANY_NUMBER.match(cell) else "word"


def tidy(column: Column) -> Column:
    """Text without padding, in lower case, with full-width digits and odd spaces made plain."""
    column = pc.fill_null(column, "")
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    return pc.utf8_lower(pc.utf8_trim_whitespace(column))


def plain_text(tidied: Column, mark: str) -> Column:
    """Numbers rewritten with a decimal point and nothing else but digits, sign and exponent."""
    bare = pc.replace_substring_regex(tidied, "[ '’%$€£¥" + (",]" if mark == "." else ".]"), "")
    return pc.replace_substring(bare, ",", ".") if mark == "," else bare


def count_marks(column: Column) -> Marks:
    """The evidence in a column of text on its decimal mark; its first cells often suffice."""
    marks = Marks()
    for cells in (column[:_HEAD], column):
        cells = tidy(cells)
        cells = cells.filter(pc.match_substring_regex(cells, r"\d[.,]|[.,]\d"))
        point, comma, either = (
            as_array(pc.match_substring_regex(cells, pattern))
            for pattern in (_NUMBER["."], _NUMBER[","], _EITHER)
        )
        either = either & point & comma
        marks = Marks(int((point & ~either).sum()), int((comma & ~either).sum()), int(either.sum()))
        if max(marks.point, marks.comma) > max(marks.either, _HEAD // 10):
            break
    return marks


def first_doubt(column: Column, marks: str) -> int | None:
    """The first row like 1,234 or 1.234 that is written with one of ``marks``."""
    pattern = _EITHER.replace("[.,]", f"[{marks}]")
    row: int = pc.index(pc.match_substring_regex(tidy(column), pattern), True).as_py()
    return row if row >= 0 else None


def read_unmarked(column: Column) -> Numbers | None:
    """Read a column to which the decimal mark is irrelevant: typed, or whole numbers as text."""
    kind = column.type
    if is_text(column):
        whole = _try_cast(column, pa.int64())
        if whole is None:
            return None
        return Numbers(_narrow(whole), form="code" if _has_leading_zero(column) else "number")
    if pa.types.is_boolean(kind):
        return Numbers(as_array(pc.cast(column, pa.float32())), form="flag")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Numbers(as_array(column))
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Numbers(as_array(pc.cast(column, pa.float64())))
    filled = np.flatnonzero(as_array(pc.is_valid(column)))
    nothing = np.full(len(column), np.nan, np.float32)
    return Numbers(nothing, filled, "date" if pa.types.is_temporal(kind) else "other")


def read_marked(column: Column, mark: str, missing: Collection[str] = ()) -> Numbers:
    """Read a column of text whose decimal mark is ``mark``. ``missing`` adds to ``MISSING``."""
    values = _try_cast(column, pa.float64()) if mark == "." else None
    if values is not None:
        return Numbers(values)
    cells = tidy(column)
    blank = as_array(pc.is_in(cells, pa.array([*MISSING, *missing], cells.type)))
    flag = as_array(pc.is_in(cells, pa.array(list(_FLAGS), cells.type)))
    if flag.any() and (flag | blank).all():
        return Numbers(np.where(blank, np.nan, as_array(pc.equal(cells, "true"))), form="flag")
    number = as_array(pc.match_substring_regex(cells, _NUMBER[mark])) & ~blank
    plain = plain_text(cells.filter(number), mark)
    values = np.full(len(column), np.nan)
    values[number] = as_array(pc.cast(plain, pa.float64()))
    code = bool(np.all(values[number] == np.rint(values[number]))) and _has_leading_zero(plain)
    return Numbers(values, np.flatnonzero(~number & ~blank), "code" if code else "number", mark)


def _try_cast(column: Column, kind: Any) -> Array | None:
    try:
        pc.cast(column[:_HEAD], kind)
        return as_array(pc.cast(column, kind))
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(column: Column) -> bool:
    longer = column.filter(pc.greater(pc.binary_length(column), 1))
    suspects = longer.filter(pc.starts_with(longer, "0"))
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
