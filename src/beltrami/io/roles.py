"""What each column of a table is: a measurement, or something that is only carried along."""

import re
from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np

from beltrami.io.numbers import Numbers
from beltrami.io.table import Table
from beltrami.runtime.arrays import Array

Role: TypeAlias = Literal[
    "feature",
    "text",
    "mixed",
    "date",
    "id",
    "class",
    "flag",
    "constant",
    "empty",
    "result",
    "set aside",
]

_ID_WORDS = {"id", "uid", "key", "code", "zip", "zipcode", "postcode", "idx", "rowid"}
_ID_WORDS |= {"fips", "sku", "isbn", "ean", "upc", "phone", "ssn", "plz"}
# What rows are about. Such a word names an id by itself only where it cannot name a count.
_THINGS = "customer|user|item|order|product|sample|employee|student|record|case|account|store|obj"
_ID_NAME = re.compile(
    f"(subject|patient|participant)(id|no|nr|num|number)?|({_THINGS})(id|no|nr|number)"
)
_NUMBERING_WORDS = {"no", "nr", "num", "number", "index"}
_CLASS_WORDS = {"label", "labels", "class", "target", "cluster", "group", "category", "type"}
_CLASS_WORDS |= {"batch", "species", "digit", "fold", "outcome", "diagnosis"}
_DATE_WORDS = {"date", "datetime", "timestamp"}
_INDEX_HEADING = re.compile(r"|Unnamed: \d+(\.\d+)?|index|level_\d|\.\.\.1|#")
# Whole-number measurements repeat by chance. When this many repeats are to be expected, none
# occur once in 20,000 columns, so a column without any is a key.
_EXPECTED_REPEATS = 10


def column_role(table: Table, name: str, rows: Array | slice) -> Role:
    """The role of a column, judged on ``rows``. A feature may still hold a stray word."""
    read = table.numbers[name]
    if read.form == "date":
        return "date"
    if read.count == 0:
        return "text" if len(read.words) else "empty"
    if len(read.words) >= read.count:
        return "mixed" if 4 * read.count >= len(read.words) else "text"
    if read.form != "number":
        return "flag" if read.form == "flag" else "id"
    if len(read.words) > 0.1 * read.count and len(set(table.text(name)[read.words])) > 2:
        return "mixed"  # Many different words, as in ticket numbers, are no slip of the hand.
    values = read.values[rows]
    whole = values.dtype.kind != "f"
    if not whole:
        values = values[np.isfinite(values)]
        whole = bool(np.all((values == np.rint(values)) & (np.abs(values) < np.float64(1e300))))
    if len(values) < 2:
        return "feature"
    whole = whole and not read.unit  # Nobody numbers rows in dollars.
    words = _words(name)
    ends = {*words[:1], *words[-1:]}
    if _DATE_WORDS & ends or ("time" in ends and values.min() >= 1e8):
        return "date"
    if whole and _are_dates(values, words, table):
        return "date"
    if whole and _is_id(values, words):
        return "id"
    if whole and _is_class(values, name, table):
        return "class"
    constant = values.min() == values.max() and not len(read.words)
    return "constant" if constant else "feature"


def saved_index(table: Table) -> list[str]:
    """The columns of whole numbers that are headed like a DataFrame's saved index."""
    return [
        name
        for name, heading in zip(table.columns, (table.headings or [])[:3], strict=False)
        if _INDEX_HEADING.fullmatch(heading.strip()) and _all_whole(table.numbers[name])
    ]


def earlier_results(names: Collection[str]) -> list[str]:
    """The columns that a command added to this table before."""
    bare = {name: re.sub(r"(_beltrami)+$", "", name) for name in names}
    patterns = {"dim_1": r"dim_\d+|novelty", "predicted": "predicted|confidence|suspect"}
    patterns["cluster"] = "distance_km"
    found = [pattern for first, pattern in patterns.items() if first in bare.values()]
    return [name for name in names if any(re.fullmatch(p, bare[name]) for p in found)]


def _all_whole(read: Numbers) -> bool:
    return read.count == len(read.values) and bool(np.all(read.values == np.rint(read.values)))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _are_dates(values: Array, words: list[str], table: Table) -> bool:
    """Years, months, the days beside them, or days written as 20240131."""
    low, high = float(values.min()), float(values.max())
    if words in (["month"], ["day"]) and table.match("month"):
        return low >= 1 and high <= (12 if words == ["month"] else 31)
    if low >= (1000 if {"year", "yr"} & set(words) else 1900) and high <= 2100:
        return True
    if low < 19000101 or high > 21001231:
        return False
    month, day = values // 100 % 100, values % 100
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)))


def _is_id(values: Array, words: list[str]) -> bool:
    """Row numbers, counters that restart, and keys. Being sorted is no sign of any of them."""
    if words and (words[-1] in _ID_WORDS or words[0] == "id" or _ID_NAME.fullmatch("".join(words))):
        return True
    n, low, high = len(values), float(values.min()), float(values.max())
    if n >= 10 and low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and low < high:
        return True  # Account numbers, bar codes and clock times have a fixed, large length.
    steps = np.diff(values[:5000].astype(float))
    counting, restarting = steps == 1, (steps < 0) & (values[1:5000] <= low + 1)
    if n >= 4 and counting.mean() >= 0.6 and (counting | restarting).mean() >= 0.9:
        return True
    if high - low + 1 < n:
        return False
    ordered = np.sort(values)
    gaps = np.diff(ordered).astype(float)
    if not gaps.all():
        return False
    if n >= 10 and words and words[-1] in _NUMBERING_WORDS:
        return True
    if n >= 8 and high - low + 1 == n:
        return True
    # Where values lie g apart, a measurement would meet about 1/2g equal ones.
    local = (ordered[8:] - ordered[:-8]).astype(float) / 8
    return bool(np.sum(0.5 / local) >= _EXPECTED_REPEATS)


def named_like_classes(name: str) -> bool:
    words = [word for word in _words(name) if word != "beltrami"]
    return bool(words) and words[-1] in _CLASS_WORDS


def _is_class(values: Array, name: str, table: Table) -> bool:
    """Codes look just like counts and scores. They show in a name such as "label", or in a first
    or last column by which the rows come in a few blocks, numbered in turn from 0 or 1."""
    named = named_like_classes(name)
    outcome = _words(name) == ["y"] and table.match("x") is None
    if named or outcome:
        return len(np.unique(values)) <= len(values) / (2 if named else 10)
    if name not in (next(iter(table.columns)), next(reversed(table.columns))):
        return False
    steps = np.diff(values.astype(float))
    in_turn = values[0] in (0, 1) and np.all((steps == 0) | (steps == 1))
    return bool(in_turn and len(table.columns) > 2 and 1 <= steps.sum() < min(10, len(values) / 5))
