"""What each column of a table is: a measurement, or something that is only carried along."""

from typing import Literal, TypeAlias

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.tables import names
from beltrami.tables.numbers import Numbers
from beltrami.tables.scaling import are_pixels, cell_sample, one_family
from beltrami.tables.table import Table

Role: TypeAlias = Literal[
    "feature",
    "text",
    "mixed",
    "date",
    "id",
    "class",
    "outcome",
    "flag",
    "constant",
    "empty",
    "result",
    "set aside",
]

# Whole-number measurements repeat by chance. When this many repeats are to be expected, none
# occur once in 20,000 columns, so a column without any is a key.
_EXPECTED_REPEATS = 10
# Fewer rows than this show no pattern that chance would not.
_FEW_ROWS = 10
# Beside this many columns of one kind, a first or last one of another kind is not one of them.
_FAMILY = 16


def judge_columns(table: Table, among: list[str], rows: slice) -> dict[str, Role]:
    """The roles of the columns ``among``, each judged by itself and then beside the others."""
    roles = {name: column_role(table, name, rows) for name in among}

    def having(role: Role) -> list[str]:
        return [name for name in among if roles[name] == role]

    roles.update({name: "id" for name in saved_index(table) if name in roles})
    results = [name for name in names.earlier_results(table.columns) if name in roles]
    roles.update(dict.fromkeys(results, "result"))
    # Axes with few other numbers beside them are someone's vectors, and all there is to work on.
    axes = [name for name in results if name.startswith("dim_") and name[-1].isdigit()]
    if len(having("feature")) < max(2, len(axes) - 1) or "dim_0" in axes:
        roles.update(dict.fromkeys(axes, "feature"))
    # A flag or two describe the rows; where flags are most of the table, they are its data.
    if len(having("flag")) > len(having("feature")):
        roles.update(dict.fromkeys(having("flag"), "feature"))
    members = [name for name in among if roles[name] in ("feature", "constant")]
    return roles | _strangers(table, members, rows)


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
    values = _finite(read.values[rows])
    if len(values) < 2:
        return "feature"
    if _is_time(values, names.words_of(name)):
        return "date"
    if _is_whole(values) and not read.unit:  # Nobody numbers rows in dollars.
        role = _role_by_name(values, name, table) or _role_by_pattern(values, name, table)
        if role:
            return role
    if names.names_outcome(name):
        return "outcome"
    constant = values.min() == values.max() and not len(read.words)
    return "constant" if constant else "feature"


def saved_index(table: Table) -> list[str]:
    """The columns of whole numbers that are headed like a DataFrame's saved index."""
    return [
        name
        for name, heading in zip(table.columns, (table.headings or [])[:3], strict=False)
        if names.names_saved_index(heading) and _all_whole(table.numbers[name])
    ]


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    return bool(np.all((values == np.rint(values)) & (np.abs(values) < np.float64(1e300))))


def _all_whole(read: Numbers) -> bool:
    return read.count == len(read.values) and _is_whole(read.values)


def _is_time(values: Array, words: list[str]) -> bool:
    """A moment, as against a duration: named a date, counted from 1970, or ticking evenly."""
    ends = {*words[:1], *words[-1:]}
    if ends & {"date", "datetime", "timestamp"} or ("time" in ends and values.min() >= 1e8):
        return True
    if len(values) < _FEW_ROWS or not ({"time", "elapsed"} & set(words) or words == ["t"]):
        return False
    steps = np.diff(values[:5000].astype(float))
    tick = np.median(steps)
    return bool(np.mean(np.abs(steps - tick) < tick / 10) >= 0.9)


def _role_by_name(values: Array, name: str, table: Table) -> Role | None:
    """For whole numbers that suit what their name says."""
    words, low, high = names.words_of(name), float(values.min()), float(values.max())
    if {"year", "yr"} & set(words) and low >= 1000 and high <= 2100:
        return "date"
    calendar = words in (["month"], ["day"]) and table.match("month")
    if calendar and low >= 1 and high <= (12 if words == ["month"] else 31):
        return "date"
    if names.names_id(name):
        return "id"
    named, outcome = names.names_classes(name), words == ["y"] and table.match("x") is None
    if (named or outcome) and len(np.unique(values)) <= len(values) / (2 if named else 10):
        return "class"
    return None


def _role_by_pattern(values: Array, name: str, table: Table) -> Role | None:
    """For whole numbers. Ages in order, doses in turn and the places of a grid have the patterns
    of ids, so a name that says what is measured has the last word."""
    axis = name.lower() in ("x", "y", "z") and table.match("x") and table.match("y")
    row_names = name == "X" and np.all(np.diff(values.astype(float)) == 1)  # As R reads them.
    if names.names_quantity(name) or (axis and not row_names):
        return None
    if _are_dates(values):
        return "date"
    if _are_counters(values) or _are_keys(values, name):
        return "id"
    outer = name in (next(iter(table.columns)), next(reversed(table.columns)))
    return "class" if outer and len(table.columns) > 2 and _number_blocks(values) else None


def _are_dates(values: Array) -> bool:
    """Years, or days written as 20240131."""
    low, high = float(values.min()), float(values.max())
    if low < 19000101 or high > 21001231:
        return low >= 1900 and high <= 2100
    month, day = values // 100 % 100, values % 100
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)))


def _are_counters(values: Array) -> bool:
    """Row numbers, and counters that restart. Being sorted is no sign of either."""
    low = float(values.min())
    steps = np.diff(values[:5000].astype(float))
    counting, restarting = steps == 1, (steps < 0) & (values[1:5000] <= low + 1)
    enough = len(values) >= (4 if low in (0, 1) else _FEW_ROWS)
    return bool(enough and counting.mean() >= 0.6 and (counting | restarting).mean() >= 0.9)


def _are_keys(values: Array, name: str) -> bool:
    n, low, high = len(values), float(values.min()), float(values.max())
    if n >= _FEW_ROWS and 1e8 <= low < high and len(f"{low:.0f}") == len(f"{high:.0f}"):
        return True  # Account numbers, bar codes and clock times have a fixed, large length.
    if n < 8 or high - low + 1 < n:
        return False
    ordered = np.sort(values)
    if not np.diff(ordered).all():
        return False
    if high - low + 1 == n or (n >= _FEW_ROWS and names.names_numbering(name)):
        return True
    # Where values lie g apart, a measurement would meet about 1/2g equal ones.
    local = (ordered[8:] - ordered[:-8]).astype(float) / 8
    return bool(np.sum(0.5 / local) >= _EXPECTED_REPEATS)


def _number_blocks(values: Array) -> bool:
    """Whether the rows come in a few blocks, numbered in turn from 0 or 1."""
    steps = np.diff(values.astype(float))
    in_turn = values[0] in (0, 1) and np.all((steps == 0) | (steps == 1))
    return bool(in_turn and 1 <= steps.sum() < min(10, len(values) / 5))


def _strangers(table: Table, members: list[str], rows: slice) -> dict[str, Role]:
    """Keys and class codes at either end of a block of vectors or pixels, under any name or none.

    They are whole numbers beside fractions, or evenly spread beside a picture's blank corner.
    """
    if len(members) <= _FAMILY or table.n_rows < _FEW_ROWS:
        return {}
    found: dict[str, Role] = {}
    columns = {name: table.numbers[name].values[rows] for name in members}
    for inward in (members, members[::-1]):
        for depth in (1, 2):  # A key may come with a class.
            outer = {name: _key_or_class(_finite(columns[name]), name) for name in inward[:depth]}
            inner = [_finite(columns[name]) for name in inward[depth : depth + 8]]
            fractions = not any(map(_is_whole, inner))
            blank = _is_blank(inner[0]) and all(_is_even(columns[name]) for name in outer)
            if all(outer.values()) and (fractions or blank):
                found |= {name: role for name, role in outer.items() if role}
    if not found:
        return {}
    block = cell_sample([column for name, column in columns.items() if name not in found])
    block = block[np.isfinite(block).all(axis=1)]
    if len(block) < _FEW_ROWS:
        return {}
    return found if (are_pixels if _is_whole(block) else one_family)(block) else {}


def _key_or_class(values: Array, name: str) -> Role | None:
    """Whole numbers that never repeat, or that number a few classes from 0 or 1 (or are ±1)."""
    if names.names_quantity(name) or not _is_whole(values):
        return None
    distinct = np.unique(values).astype(float)
    if len(distinct) == len(values):
        return "id"
    numbered = distinct[0] in (0, 1) and np.ptp(distinct) < len(distinct)
    few = 2 <= len(distinct) <= len(values) / 5
    return "class" if few and (numbered or list(distinct) == [-1, 1]) else None


def _is_blank(values: Array) -> bool:
    return bool(np.unique(values, return_counts=True)[1].max(initial=0) > 0.95 * len(values))


def _is_even(values: Array) -> bool:
    """Whether each value is about as common as the others, as classes are and counts are not."""
    counts = np.unique(values, return_counts=True)[1]
    return bool(len(counts) and 4 * counts.min() >= counts.max())
