"""Patterns in a column's values that mark it as a date, an id, a code or an amount."""

import re

import numpy as np
from scipy.special import ndtri

from beltrami.runtime.arrays import Array
from beltrami.tables.encoders.measurement import knee_of, without_tails
from beltrami.tables.numbers import sampled
from beltrami.tables.rules import vocabulary
from beltrami.tables.rules.profile import Profile

#: Fewer rows than this show no pattern that chance would not.
FEW_ROWS = 10
# Whole-number measurements repeat by chance. When this many repeats are to be expected, none
# occur once in 20,000 columns, so a column without any is a key.
_EXPECTED_REPEATS = 10
# The first rows, in which a counter or a clock shows itself.
_HEAD = 5000
# A pattern holds if this share of the cells follow it.
_MOST = 0.9
# Skewness above this is strong. A lognormal column has it once its middle 90% span a factor of 7.
_SKEWED = 1.5
# Beyond chance, no last digit ends more than this share of serial numbers, even if all are even.
_ONE_ENDING = 0.25
# Standard errors by which gaps must widen towards each end. Few series of ids in 1,000 pass.
_THINNING = 2.0
# A free text has at least this many words on average; a name or an address has fewer.
_SENTENCE = 5
_DAY = (
    r"\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}"
)
_MOMENT = re.compile(
    rf"({_DAY}|[a-z]{{3,9}}\.? \d\d?, \d{{4}})([ t,].*)?|\d\d?:\d\d[\d:.]*( ?[ap]m)?"
)


def is_written_date(column: Profile) -> bool:
    if column.is_numeric or not column.texts:
        return False
    return bool(np.mean([bool(_MOMENT.fullmatch(text.lower())) for text in column.texts]) >= _MOST)


def is_prose(column: Profile) -> bool:
    wordy = not column.is_numeric and column.read.form != "other" and bool(column.texts)
    return wordy and bool(np.mean([len(text.split()) for text in column.texts]) >= _SENTENCE)


def is_clock(column: Profile) -> bool:
    """A moment, as against a duration: named a date, counted from 1970, or ticking evenly."""
    words, values = column.words, column.values
    if not column.is_numeric or len(values) < 2 or column.is_flag:
        return False
    ends = {*words[:1], *words[-1:]}
    if ends & {"date", "datetime", "timestamp"} or ("time" in ends and values.min() >= 1e8):
        return True
    if len(values) < FEW_ROWS or not ({"time", "elapsed"} & set(words) or words == ["t"]):
        return False
    steps = np.diff(values[:_HEAD].astype(float))
    tick = np.median(steps)
    return bool(np.mean(np.abs(steps - tick) < tick / 10) >= _MOST)


def is_named_calendar(column: Profile) -> bool:
    """Whole numbers that suit the name year, month or day."""
    words, (low, high) = column.words, column.span
    if {"year", "yr"} & set(words):
        return low >= 1000 and high <= 2100
    calendar = words in (["month"], ["day"]) and column.table.match("month") is not None
    return calendar and low >= 1 and high <= (12 if words == ["month"] else 31)


def is_named_quantity(column: Profile) -> bool:
    """Ages in order, doses in turn and the places of a grid have the patterns of ids."""
    table, name = column.table, column.name
    axis = name.lower() in ("x", "y", "z") and bool(table.match("x") and table.match("y"))
    row_names = name == "X" and np.all(np.diff(column.values.astype(float)) == 1)  # As R has them.
    return vocabulary.names_quantity(name) or (axis and not row_names)


def are_dates(column: Profile) -> bool:
    """Years, or days written as 20240131."""
    low, high = column.span
    if low < 19000101 or high > 21001231:
        return low >= 1900 and high <= 2100
    month, day = column.values // 100 % 100, column.values % 100
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)))


def are_counters(column: Profile) -> bool:
    """Row numbers, and counters that restart. Being sorted is no sign of either."""
    values, low = column.values[:_HEAD].astype(float), column.span[0]
    steps = np.diff(values)
    counting = np.count_nonzero(steps == 1)
    if len(values) < (4 if low in (0, 1) else FEW_ROWS) or counting < 0.6 * len(steps):
        return False
    restarting = np.count_nonzero((steps < 0) & (values[1:] <= low + 1))
    return bool(counting + restarting >= _MOST * len(steps) and not column.is_pair)


def are_keys(column: Profile) -> bool:
    """Numbers that never repeat, where measurements would."""
    n, (low, high) = len(column.values), column.span
    if n < 8 or high - low + 1 < n or len(column.distinct) < n:
        return False
    if high - low + 1 == n or (n >= FEW_ROWS and vocabulary.names_numbering(column.name)):
        return True
    return _chance_repeats(column.distinct) >= _EXPECTED_REPEATS


def are_serial_numbers(column: Profile) -> bool:
    """Long numbers that were handed out, such as accounts and cases. Some may come again.

    Amounts spread over their leading digits, often end alike, and repeat only by chance.
    """
    values, (low, high) = column.values, column.span
    if len(values) < FEW_ROWS or not 1e3 <= low < high:
        return False
    if low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}"):
        return True
    endings = np.bincount((sampled(values) % 10).astype(int))
    if endings.max() > _ONE_ENDING * endings.sum() + np.sqrt(endings.sum()):
        return False
    if vocabulary.names_serial(column.name):
        return True
    if low < 1e4 or (repeats := len(values) - len(column.distinct)) > len(values) / 4:
        return False
    lower, middle, upper = np.quantile(column.distinct, [0.25, 0.5, 0.75])
    start_alike = upper - lower < middle / 20
    if not (start_alike or repeats > 2 + 5 * _chance_repeats(column.distinct)):
        return False
    # Far numbers are another series, or faulty readings.
    bulk = column.distinct[np.abs(column.distinct - middle) <= 3.5 * (upper - lower)]
    return not (_thins_out(bulk) or _wanders(values[:_HEAD].astype(float)))


def _thins_out(distinct: Array) -> bool:
    """Whether numbers grow sparse towards both ends, as measurements do. A series of ids stops.

    Between numbers drawn evenly, any order of the gaps is as likely as another. The test is of
    their ranks, on which the few gaps between one series and the next have little effect.
    """
    if len(gaps := np.diff(distinct.astype(float))) < FEW_ROWS:
        return False
    # Each gap's rank as an exponential score, and the log of its width under a bell curve.
    scores = -np.log(np.searchsorted(np.sort(-gaps), -gaps, "right") / (len(gaps) + 1))
    widths = ndtri(np.arange(1, len(distinct)) / len(distinct)) ** 2
    with np.errstate(all="ignore"):
        halves = np.array_split(np.array([scores, widths]), 2, axis=1)
        return all(np.corrcoef(half)[0, 1] * np.sqrt(half.shape[1]) > _THINNING for half in halves)


def _wanders(values: Array) -> bool:
    """Whether numbers move up and down in small steps. Ids are in order, or in none."""
    changes = values[np.diff(values, prepend=0) != 0]  # One customer's rows may stand together.
    near, far = (changes[lag:] - changes[:-lag] for lag in (1, FEW_ROWS))
    if len(far) < 4 * FEW_ROWS or any(abs(np.sign(steps).mean()) > 0.5 for steps in (near, far)):
        return False
    return bool(2 * np.median(np.abs(near)) < np.median(np.abs(far)))


def leads_in_order(column: Profile) -> bool:
    names = column.table.columns
    return column.name == next(iter(names)) and is_sort_key(column.values, len(names))


def is_sort_key(values: Array, n_columns: int) -> bool:
    """Whether a table is in order of these whole numbers, which seldom repeat.

    Beside one other column they are more likely the axis of a curve.
    """
    if n_columns <= 2 or len(values) < 2 * FEW_ROWS:
        return False
    steps = np.diff(values.astype(float))
    return bool(steps.min() >= 0 and np.mean(steps > 0) >= _MOST)


def _chance_repeats(distinct: Array) -> float:
    """Where values lie g apart, a measurement would meet about 1/2g equal ones."""
    return float(np.sum(4 / (distinct[8:] - distinct[:-8]).astype(float)))


def numbers_blocks(column: Profile) -> bool:
    """Whether a first or last column numbers a few blocks of rows in turn, from 0 or 1."""
    names, values = column.table.columns, column.values
    if len(names) <= 2 or column.name not in (next(iter(names)), next(reversed(names))):
        return False
    steps = np.diff(values.astype(float))
    in_turn = values[0] in (0, 1) and np.all((steps == 0) | (steps == 1))
    return bool(in_turn and 1 <= steps.sum() < min(10, len(values) / 5))


def is_skewed_amount(column: Profile) -> bool:
    """Whether a long tail of large values dominates, and a logarithm takes most of it away.

    It does not where the tail is a few wild values, or a far group.
    """
    if len(column.values) < 2 * FEW_ROWS or column.span[0] < 0:
        return False
    values = without_tails(sampled(column.values).astype(float))
    if (before := _skewness(values)) <= _SKEWED:
        return False
    return _skewness(np.arcsinh(values / (knee_of(values) or 1.0))) < before / 2


def _skewness(values: Array) -> float:
    centred = values / (values.max() or 1.0)
    centred -= centred.sum() / len(centred)
    squares = centred * centred
    total = squares.sum()
    return float((squares * centred).sum() * len(values) ** 0.5 / total**1.5) if total else 0.0
