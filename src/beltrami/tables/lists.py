"""A column read as vectors: lists of numbers, or such lists written as text."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, is_text
from beltrami.neighbors.input.parquet import is_vector
from beltrami.runtime.arrays import Array

# A number in a list as Python, JSON, NumPy or PostgreSQL writes it, and then the whole list.
_ITEM = r"[-+]?[.\d]+(e[-+]?\d+)?|np\.\w+\([-+.\de]+\)|nan|null"
_ITEMS = rf"\s*({_ITEM})([,\s]+({_ITEM}))"
# Without brackets it takes more numbers than a date, a score or a telephone number has.
_LIST = rf"(?i)^(\s*[\[{{(]{_ITEMS}+,?\s*[\]}})]|{_ITEMS}{{15,}},?)\s*$"
# A long array as NumPy and PyTorch print it, with only its first and last numbers.
_SHORTENED = re.compile(r"(\w+\()?\[+[-+.,\de\s]+\s\.\.\.,?\s[-+.,\de\s]+\]")
# One list within further brackets, as a batch of one, or within array(...) or tensor(...).
_WRAPPED = r"^\s*(?:(?:array|tensor)\(\[*|\[+)(\[[^\[\]]*\])[^\[]*$"
# A column of text holds lists if one of this many filled cells at its top does.
_HEAD = 20


@dataclass(frozen=True)
class Vectors:
    """``lengths`` is 0 for a row without a list. ``numbers`` are all the lists, end to end."""

    lengths: Array
    numbers: Array

    @property
    def width(self) -> int:
        """The commonest length."""
        return int(np.bincount(self.lengths[self.lengths > 0], minlength=1).argmax())

    def matrix(self, width: int) -> Array:
        """A row for each list; NaN where it does not hold ``width`` finite numbers."""
        fits = self.lengths == width
        if fits.all() and np.isfinite(self.numbers).all():
            return self.numbers.reshape(-1, width)
        matrix = np.full((len(fits), width), np.nan, np.result_type(self.numbers, np.float32))
        matrix[fits] = self.numbers[np.repeat(fits, self.lengths)].reshape(-1, width)
        matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
        return matrix


def is_shortened(cell: str) -> bool:
    return _SHORTENED.match(cell) is not None


def read_vectors(column: Column) -> Vectors | None:
    if isinstance(column.type, pa.FixedShapeTensorType):
        column = column.cast(column.type.storage_type)
    elif pa.types.is_list(column.type) and pa.types.is_boolean(column.type.value_type):
        column = column.cast(pa.list_(pa.uint8()))
    top = _first_filled(column) if is_text(column) else None
    if top is not None and _any_match(top, _WRAPPED):
        column, top = (pc.replace_substring_regex(c, _WRAPPED, r"\1") for c in (column, top))
    if top is not None and _any_match(top, _LIST):
        column = _parsed(column)
    if column is None or not is_vector(column.type):
        return None
    lengths = as_array(pc.list_value_length(column).fill_null(0))
    numbers = as_array(pc.list_flatten(column))
    return Vectors(lengths, numbers.astype(np.float32) if numbers.dtype == np.float16 else numbers)


def _first_filled(column: Column) -> Column | None:
    for part in (column[:_HEAD], column):
        filled = part.filter(pc.greater(pc.binary_length(part), len("null")))[:_HEAD]
        if len(filled):
            return filled
    return None


def _any_match(cells: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _parsed(column: Column) -> Column | None:
    """Text as lists of numbers, with null for the cells that are none."""
    lists = pc.ascii_lower(pc.if_else(pc.match_substring_regex(column, _LIST), column, None))
    if pc.any(pc.match_substring(lists, "n")).as_py():
        lists = pc.replace_substring_regex(lists, r"np\.\w+\(|\)", "")
        lists = pc.replace_substring(lists, "null", "nan")
    inside = pc.ascii_trim(lists, "[]{}(), \t\r\n")
    parts = pc.ascii_split_whitespace(pc.replace_substring(inside, ",", " "))
    try:
        return pc.cast(parts, pa.list_(pa.float64()))
    except pa.ArrowInvalid:  # Such as the versions (1.2.3, 1.2.4).
        return None
