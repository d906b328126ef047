"""A column read as categories: its different values, however each is spelt."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from beltrami.formats.columns import Column, as_array, as_text, is_text
from beltrami.runtime.arrays import Array
from beltrami.tables.notation import MISSING, spelling

_NO = ("0", "no", "n", "false", "off", "nein", "non", "nee", "não", "falsch", "faux")
_YES = ("1", "yes", "y", "true", "on", "ja", "oui", "si", "sí", "sim", "wahr", "vrai")
#: The key of each way to write no and yes, in lower case.
TRUTHS = dict.fromkeys(_NO, "0") | dict.fromkeys(_YES, "1")
#: The keys of a flag: a column of 0 and 1, no and yes, or false and true.
FLAG = ("0", "1")
_WHOLE = re.compile(r"[-+]?\d{1,18}(?=([.,]0{1,2})?$)", re.ASCII)


@dataclass(frozen=True)
class Levels:
    """The values of a column, in the order of their keys.

    Attributes:
        keys: What each value's spellings have in common.
        labels: Each value as the table first spells it.
        codes: Each row's position among those, or −1 for a gap.
        cells: The different cells, gaps among them, before any are taken for the same value.
        cell_of_row: Each row's position among those.
    """

    keys: tuple[str, ...]
    labels: tuple[str, ...]
    codes: Array
    cells: list[str]
    cell_of_row: Array

    def counts(self, rows: Array) -> Array:
        """How many of these rows have each value."""
        return np.bincount(self.codes[rows] + 1, minlength=len(self.keys) + 1)[1:]


def distinct_cells(column: Column) -> tuple[Column, Array]:
    """A column's different cells as text, and each row's position among them."""
    plain = pa.types.is_integer(column.type) and not column.null_count
    encoded = (column if plain or is_text(column) else as_text(column)).dictionary_encode("encode")
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return as_text(encoded.dictionary), as_array(encoded.indices)


def read_levels(column: Column, missing: Collection[str] = ()) -> Levels:
    """``missing`` adds to the usual ways to write "no value"."""
    cells, cell_of_row = distinct_cells(column)
    labels = [cell.strip() for cell in cells.to_pylist()]
    gaps = gap_words(labels) | set(missing)
    keys = {label: key_of(label) for label in labels if label.lower() not in gaps}
    if all(key.lower() in TRUTHS for key in keys.values()):
        keys = {label: TRUTHS[key.lower()] for label, key in keys.items()}
    first = {key: label for label, key in reversed(keys.items())}
    position = {key: j for j, key in enumerate(sorted(first))}
    codes = np.array([position[keys[label]] if label in keys else -1 for label in labels], np.int32)
    spelt = tuple(first[key] for key in position)
    return Levels(tuple(position), spelt, codes[cell_of_row], labels, cell_of_row)


def key_of(label: str) -> str:
    """What the spellings of a value have in common, whatever else its column holds."""
    whole = _WHOLE.match(label)  # 2, 02 and 2.0 are one value, whatever type a file gives them.
    return str(int(whole[0])) if whole else spelling(label)


def gap_words(labels: list[str]) -> frozenset[str]:
    """The words for a gap. None is an answer among words, - beside +, and NA among countries."""
    others = [label for label in labels if label.lower() not in MISSING]
    answers = set()
    if not all(label.lower() in TRUTHS or _WHOLE.match(label) for label in others):
        answers.add("none")
        if all(re.fullmatch("[A-Z]{2}", label) for label in others):
            answers.add("na")
    if "+" in others:
        answers |= {"-", "--"}
    return MISSING - answers
