"""Rows of totals and averages in a spreadsheet, which are not measurements.

Labels and running sums suggest such rows, and the numbers decide, since a firm may be called Total.
The rows with one label stand or fall together, by a likelihood ratio: how much more likely their
cells are to match the statistic of the rows beside them if they are summaries than if they are not.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, as_text
from beltrami.runtime.arrays import Array
from beltrami.tables.levels import distinct_cells
from beltrami.tables.numbers import finite, sampled
from beltrami.tables.table import Table, at_rows

Statistics: TypeAlias = tuple[Callable[[Array], Any], ...]

# The words for each kind of summary, and what its cells may hold. A total's rates are means.
_KINDS: dict[str, Statistics] = {
    "(sub)?totals?|totaa?le?|sum|(zwischen)?summe|gesamt|ergebnis|(over)?all": (np.sum, np.mean),
    "means?|averages?|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde": (np.mean,),
    "m[eé]dian[ae]?": (np.median,),
    "(25|50|75)%": tuple(partial(np.percentile, q=q) for q in (25, 50, 75)),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    r"sd|std|(std?|standard)\W*dev(iation)?": (np.std, partial(np.std, ddof=1)),
    r"sem?|(std?|standard)\W*err(or)?": (lambda cells: np.std(cells, ddof=1) / len(cells) ** 0.5,),
    "count|n": (len,),
}
# At the start of a row this label needs no proof. Elsewhere it may be "Subtotal resection".
_SUBTOTAL = "sub[- ]?totals?|zwischensumme|sous-total"
_WORD = re.compile(r"[^\s\d]+")
_BREAK = r"[\s[:punct:]]"
# Labels are looked for in this many columns of text.
_LABEL_COLUMNS = 3
# The most characters in a label. A sentence may have any word in it.
_LABEL_LENGTH = 40
# This many columns settle the matter as well as all of them.
_COLUMNS = 20
# And this many of the rows with one label.
_CHECKED = 20
# A summary without a known label is looked for among this many rows after the last.
_RUN = 2000
# A statistic may be off by this share of a standard deviation, since the rows were rounded too.
_ROUNDING = 0.02
# The chance that a summary's cell matches. Others hold an id, say, or are out of date.
_MATCHING = 0.75
# The log likelihood ratio that rows need if their label has the name of a statistic.
_NAMED_ODDS = np.log(20)
# And under any other label, of which many are tried.
_UNNAMED_ODDS = np.log(10_000)
# A mean without a label has this many rows. A middle dose lies halfway between two others.
_FEWEST_TERMS = 3
# A sum without a label is this many times its largest term, or it may be a copy of that.
_ABOVE_TERMS = 1.01


def body_rows(table: Table) -> Array:
    """The rows that do not hold statistics of the others."""
    rows = np.arange(table.n_rows)
    if table.matrix is not None:
        return rows
    numeric = [read.values for read in table.numbers.values() if read.are_the_rule]
    if not numeric:
        return rows
    worded = [n for n, read in table.numbers.items() if len(read.words) and read.form != "date"]
    labels = [name for name in worded if not pa.types.is_nested(table.columns[name].type)]
    sheet = _Sheet(table, numeric[: 5 * _COLUMNS], labels[:_LABEL_COLUMNS])
    named = sheet.labelled("|".join(_KINDS), rows)
    plain = np.delete(rows, named)
    for order in (plain, plain[::-1]):  # A summary stands below its rows, or above them.
        for marks in (_sums_of_runs(sheet, order), *_marked_means(sheet, order)):
            if sheet.bears_out(marks, (np.sum, np.mean), plain, _UNNAMED_ODDS):
                rows, plain = _without(rows, marks), _without(plain, marks)
    rows = _without(rows, _named_summaries(sheet, named, rows))
    for marks in _one_for_each_group(sheet, rows):
        if sheet.bears_out(marks, (np.sum, np.mean), rows, _UNNAMED_ODDS):
            return _without(rows, marks)
    return rows[:-1] if _ends_in_a_total(sheet, rows) else rows


@dataclass(frozen=True)
class _Sheet:
    """A table's columns of numbers, and the names of those that may hold labels."""

    table: Table
    numeric: list[Array]
    labels: list[str]
    _cells: dict[str, tuple[Column, Array]] = field(default_factory=dict)

    def cells(self, name: str) -> tuple[Column, Array]:
        """A column's texts, and each row's position among them. Only repeats are worth hashing."""
        if name not in self._cells:
            column = self.table.columns[name]
            ids = len(distinct_cells(column[:_RUN])[0]) == _RUN
            own = (as_text(column), np.arange(len(column))) if ids else distinct_cells(column)
            self._cells[name] = own
        return self._cells[name]

    def labelled(self, words: str, rows: Array, names: list[str] | None = None) -> Array:
        """Those of ``rows``, which are in order, with one of the ``words`` in a label.

        The word "" stands for a blank label.
        """
        pattern = rf"(?i)(^|{_BREAK})({words})({_BREAK}|$)" if words else r"^\s*$"
        found = np.zeros(len(rows), bool)
        for cells, cell_of_row in map(self.cells, names or self.labels):
            codes, fits = at_rows(cell_of_row, rows), np.zeros(len(cells), bool)
            fits[codes] = True
            used = cells.filter(fits)
            short = pc.less_equal(pc.utf8_length(used), _LABEL_LENGTH)
            fits[fits] = as_array(pc.and_(short, pc.match_substring_regex(used, pattern)))
            found |= fits[codes]
        return np.asarray(rows[found])

    def own_label(self, row: Array, words: str) -> str:
        """This row's label with the ``words``, if no other row has it; otherwise ""."""
        for name in (name for name in self.labels if len(self.labelled(words, row, [name]))):
            cells, cell_of_row = self.cells(name)
            label = cells[cell_of_row[row[0]]]
            if np.count_nonzero(as_array(pc.equal(cells, label))[cell_of_row]) == 1:
                return str(label)
        return ""

    def numbers(self, rows: Array) -> Array:
        """(columns, rows), with NaN for all that is not finite."""
        block = np.array([column[rows] for column in self.numeric[:_COLUMNS]], float)
        return np.where(np.isfinite(block), block, np.nan)

    def bears_out(self, marks: Array, statistics: Statistics, rows: Array, odds: float) -> bool:
        """Whether most of the ``marks`` summarise some of the other ``rows``, at these odds."""
        if not len(marks) or len(others := _without(rows, marks)) < len(marks):
            return False
        places = np.searchsorted(others, marks[: 2 * _CHECKED])
        bounds = np.unique([0, *places, len(others)])
        evidence, holding = 0.0, 0
        for checked, (row, place) in enumerate(zip(marks[:_CHECKED], places, strict=False), 1):
            at = np.searchsorted(bounds, place)
            above, below = bounds[max(at - 1, 0)], bounds[min(at + 1, len(bounds) - 1)]
            spans = [(above, place), (place, below)]
            if place == len(others):  # A total of subtotals reaches back past them.
                spans.append((0, place))
            groups = [others[start:stop] for start, stop in set(spans) if start < stop]
            groups += self._named_groups(row, others) if place in (0, len(others)) else []
            ratio, holds = max(self._evidence(row, statistics, group) for group in groups)
            evidence, holding = evidence + ratio - np.log(len(groups)), holding + holds
            if 2 * (checked - holding) >= min(len(marks), _CHECKED) + 1:
                return False
        return bool(2 * holding >= checked and evidence >= odds)

    def _named_groups(self, row: int, others: Array) -> list[Array]:
        """The rows of each category that a summary names, as "Mean setosa" does."""
        columns = list(map(self.cells, self.labels))
        label = "".join(f" {cells[cell_of_row[row]].as_py()} " for cells, cell_of_row in columns)
        groups = (
            others[cell_of_row[others] == code]
            for cells, cell_of_row in columns
            for code, value in enumerate(cells[:_RUN].to_pylist())
            if value and value in label and re.search(rf"\W{re.escape(value)}\W", label)
        )
        return [group for group in groups if len(group)]

    def _evidence(self, row: int, statistics: Statistics, group: Array) -> tuple[float, bool]:
        """The log likelihood ratio that a row summarises a group; and whether most cells do."""
        filled = [column for column in self.numeric if np.isfinite(column[row])][:_COLUMNS]
        evidence, matches = 0.0, 0
        alike = some = sampled(group)
        for tried, column in enumerate(filled):
            if len(group) > _RUN and 2 * (tried - matches) > len(filled):
                break  # Most cells have failed.
            values, cell = finite(column[group]).astype(float), float(column[row])
            if len(values) < 2:
                matches += cell in values
                continue
            with np.errstate(all="ignore"):
                expected, spread = np.array([each(values) for each in statistics]), values.std()
                room = max(_ROUNDING * spread, float(_half_unit(np.array(cell))))
                # An ordinary cell matches by falling near, or by being a common value.
                near = room / (spread + np.abs(expected - values.mean()))
                common = np.mean(np.abs(sampled(values)[:, None] - expected) <= room, axis=0)
                chance = np.fmin(np.fmax(near, common).sum(), _MATCHING)
                # In a sorted column every row is about the maximum of those above, or their count.
                if np.all((steps := np.diff(values)) > 0) or np.all(steps < 0):
                    chance = chance if np.sum in statistics or np.mean in statistics else _MATCHING
                match = bool(np.any(np.abs(expected - cell) <= room))
                evidence += np.log(_MATCHING / chance if match else (1 - _MATCHING) / (1 - chance))
                alike = alike[np.abs(column[alike] - cell) <= room] if match else alike
            matches += match
        if matches and len(alike):  # Columns that go together match together, in ordinary rows too.
            evidence = min(evidence, np.log(len(some) / len(alike)))
        # Rates are not summed, so half is enough for a sum.
        return evidence, 2 * matches + (np.sum in statistics) > max(len(filled), 1)


def _without(rows: Array, marks: Array) -> Array:
    return rows[np.isin(rows, marks, invert=True, kind="table")] if len(marks) else rows


def _half_unit(values: Array) -> Array:
    """How far rounding to its last decimal may have moved each number."""
    scales = 10.0 ** np.arange(7)
    digits = values[..., None] * scales
    whole = np.abs(digits - np.rint(digits)) <= 1e-12 * np.abs(digits)
    return np.asarray(np.max(whole * 0.5000001 / scales, axis=-1))


def _named_summaries(sheet: _Sheet, named: Array, rows: Array) -> Array:
    """Those of the rows with the name of a statistic that hold it."""
    found = named[:0]
    if not len(named):
        return found
    # Summaries come in blocks, such as a mean and then a deviation, and neither counts the other.
    block = np.cumsum(np.diff(named, prepend=-2) > 1)
    for words, statistics in _KINDS.items():
        if not len(every := sheet.labelled(words, named)):
            continue
        # A category such as "Total hip" must not sink the table's own total.
        ends = [(end, sheet.own_label(end, words)) for end in (every[-1:], every[:1])]
        for marks, label in (every, ""), *(end for end in ends if end[1]):
            own = block[np.isin(named, marks, kind="table")]
            beside = named[np.isin(block, own, kind="table")]
            at_foot = beside[-1] == rows[-1]
            if marks[0] in found or (label and not at_foot and beside[0] != rows[0]):
                continue
            # A last row called just "Median" only has to match, as a rating often would.
            bare = at_foot and re.fullmatch(rf"(?i)\W*(?=\w{{3}})(grand )?({words})\W*", label)
            odds = -np.inf if bare and len(rows) - len(beside) >= _FEWEST_TERMS else _NAMED_ODDS
            for aside in [beside, marks] if len(beside) > len(marks) else [marks]:
                if sheet.bears_out(marks, statistics, _without(rows, np.r_[found, aside]), odds):
                    found = np.union1d(found, marks)
                    break
    return np.union1d(found, _subtotals(sheet, named))


def _subtotals(sheet: _Sheet, named: Array) -> Array:
    """The rows that start with "Subtotal", unless most do, as in a table of receipts."""
    first, marks = next(iter(sheet.table.columns)), sheet.labelled(_SUBTOTAL, named)
    if not 0 < 2 * len(marks) <= sheet.table.n_rows:
        return marks[:0]
    return np.union1d(*(sheet.labelled(words, marks, [first]) for words in ("", _SUBTOTAL)))


def _most(matching: Array, cells: Array) -> Array:
    """The rows that match in two columns or more, and in half of those that they fill."""
    return np.flatnonzero(matching.sum(axis=0) >= np.maximum(2, np.isfinite(cells).sum(axis=0) / 2))


def _sums_of_runs(sheet: _Sheet, rows: Array) -> Array:
    """The rows that each sum the run before them, if they do so through most of the table."""
    found, start = list[int](), 0
    while len(some := rows[start : start + _RUN]) > 1:
        run = sheet.numbers(some)
        terms, own = np.nan_to_num(run[:, :-1]), run[:, 1:]
        largest = np.maximum.accumulate(np.abs(terms), axis=1)
        with np.errstate(all="ignore"):
            sums = np.abs(own - terms.cumsum(axis=1)) <= _ROUNDING / 4 * largest
            # Once there are subtotals, one may be that of a single row.
            sums &= (np.abs(own) > _ABOVE_TERMS * largest) | (
                np.arange(len(some) - 1) < bool(found)
            )
        if not len(ends := _most(sums, own)):
            break
        start += int(ends[0]) + 2
        found.append(start - 1)
    return np.sort(rows[found if len(found) > 1 and 2 * start > len(rows) else []])


def _marked_means(sheet: _Sheet, rows: Array) -> Iterator[Array]:
    """Where a row is the mean of all before it, the rows that share a new word of its label."""
    some = rows[:_RUN]
    run = sheet.numbers(some)
    terms, own = run[:, :-1], run[:, 1:]
    with np.errstate(all="ignore"):
        counts = np.isfinite(terms).cumsum(axis=1)
        means = np.nancumsum(terms, axis=1) / counts
        spreads = np.sqrt(np.nancumsum(terms**2, axis=1) / counts - means**2)
        room = np.fmax(_ROUNDING * spreads, _half_unit(own))
        # A mean lies amid its rows, and a column that rounding swamps shows nothing.
        ends = _most((np.abs(own - means) <= room) & (room < spreads), own)
        # The centre of a designed experiment is the mean of its settings, but not of its results.
        ends = ends[~np.any(np.abs(own - means) > room, axis=0)[ends]] + 1
    for name in dict.fromkeys(
        [*sheet.labels, next(iter(sheet.table.columns))] if len(ends) else []
    ):
        cells = as_text(sheet.table.columns[name].take(some[: ends[:_CHECKED][-1] + 1]))
        texts = cells.to_pylist()
        new = (_words(texts[end : end + 1]) - _words(texts[:end]) for end in ends[:_CHECKED])
        for word in sorted(next(filter(None, new), ())):
            marks = sheet.labelled(re.escape(word), np.sort(rows), [name])
            copies = not np.any(np.abs(np.diff(sheet.numbers(marks[:_CHECKED]))) > 0)
            if not copies and len(marks) <= len(rows) / (_FEWEST_TERMS + 1):
                yield marks


def _one_for_each_group(sheet: _Sheet, rows: Array) -> Iterator[Array]:
    """The last rows, if they list each value of a category once, as a second table does."""
    for cells, cell_of_row in map(sheet.cells, sheet.labels):
        if len(cells) <= _CHECKED:
            k = np.count_nonzero(np.bincount(at_rows(cell_of_row, rows)))
            if 1 < k == len(set(cell_of_row[rows[-k:]])) and k * (_FEWEST_TERMS + 1) <= len(rows):
                yield rows[-k:]


def _words(labels: list[str]) -> set[str]:
    """The words of these labels, without their numbers. A label that has none is one itself."""
    return {word for text in set(labels) for word in _WORD.findall(text) or [text.strip()]}


def _ends_in_a_total(sheet: _Sheet, rows: Array) -> bool:
    """With no label to go by, only a sum that is larger than all its terms is told apart."""
    if len(rows) < 3:
        return False
    last = np.abs(sheet.numbers(rows[-1:]))
    for above in (rows[:-1][:_RUN], rows[:-1]):  # The first rows rule out most tables.
        largest = np.fmax.reduce(np.abs(sheet.numbers(above)), axis=1, keepdims=True)
        if not len(_most(last > _ABOVE_TERMS * largest, last)):
            return False
    return sheet.bears_out(rows[-1:], (np.sum,), rows, _UNNAMED_ODDS)
