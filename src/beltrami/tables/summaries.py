"""Rows of totals and averages in a spreadsheet, which are not measurements."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, as_text
from beltrami.runtime.arrays import Array
from beltrami.tables.numbers import finite
from beltrami.tables.table import Table

_STATISTICS: dict[str, Callable[[Array], Any]] = {
    r"(grand )?totals?|sum|summe|gesamt|totale?|totaal": np.sum,
    r"mean|average|avg|mittelwert|moyenne|media": np.mean,
    r"median": np.median,
    r"min|minimum": np.min,
    r"max|maximum": np.max,
    r"sd|std|(std?|standard)\.? ?dev(iation)?": lambda values: np.std(values, ddof=1),
    r"count": len,
}
# This many columns settle the matter as well as all of them.
_COLUMNS = 20
# A statistic may be off by this share of its column's standard deviation, since people round.
_ROUNDING = 0.02
# Among this few rows of small counts, the last can be the sum of the others by chance.
_UNLABELLED_ROWS = 6
# The label of a total among the rows, as in "Total", "East total" or "Total for May".
_TOTAL = r"(?i)(^|\W)((sub[- ]?)?totals?|totaa?le?|sum|(zwischen)?summe|gesamt|ergebnis)(\W|$)"
# At the start of a row this label needs no proof. Elsewhere it may be "Subtotal resection".
_SUBTOTAL = r"(?i)(^|\W)(sub[- ]?totals?|zwischensumme|sous-total)(\W|$)"
# Labels are looked for in this many columns of text.
_LABELS = 3
# The most characters in such a label.
_LABEL_LENGTH = 40
# This many labelled rows are checked, and any further ones go the way of most of those.
_CHECKED = 100
# A subtotal without a label is looked for among this many rows after the last.
_RUN = 2000
# A sum without a label is this many times its largest term, or it may be a copy of that.
_ABOVE_TERMS = 1.01


def body_rows(table: Table) -> Array:
    """The rows that do not hold statistics of the others."""
    rows = np.arange(table.n_rows)
    if table.matrix is not None:
        return rows
    numeric = [read.values for read in table.numbers.values() if read.count > len(read.words)]
    if not numeric:
        return rows
    rows = np.delete(rows, _subtotals(table, numeric))
    rows = np.delete(rows, _sums_of_runs(numeric[:_COLUMNS], rows))
    n = len(rows)
    labelled: dict[int, Callable[[Array], Any]] = {}
    while n > 3 and len(labelled) < len(_STATISTICS) and (found := _statistic(table, rows[n - 1])):
        n -= 1
        labelled[rows[n]] = found
    # A firm may be called Total, so a label counts only where the numbers bear it out.
    if any(_holds(found, numeric, row, rows[:n]) for row, found in labelled.items()):
        return rows[:n]
    if len(rows) <= _UNLABELLED_ROWS:
        return rows
    # A sum is larger than all its terms, which rules out most last rows at once.
    early = rows[: min(len(rows) - 1, _CHECKED)]
    large = any(abs(float(c[rows[-1]])) > np.fmax.reduce(np.abs(c[early])) for c in numeric)
    bare = large and _holds(_bare_total, numeric, rows[-1], rows[:-1])
    return rows[:-1] if bare else rows


def _subtotals(table: Table, numeric: list[Array]) -> Array:
    """The rows labelled as totals, where the numbers bear the label out."""
    marks, labels, certain = _labelled_totals(table)
    if not len(marks):
        return marks
    proven = _are_sums(marks, numeric, table.n_rows)
    if 2 * proven.sum() > max(len(proven), 2):  # The others are totals of a higher level.
        return marks
    # Of many rows with a category such as "Total hip", a few are sums by chance. So the rows with
    # one label stand or fall together.
    borne_out = 2 * np.bincount(labels[:_CHECKED], proven) > np.bincount(labels[:_CHECKED])
    return marks[np.isin(labels, np.flatnonzero(borne_out)) | certain]


def _sums_of_runs(numeric: list[Array], rows: Array) -> Array:
    """Where among ``rows`` each of several subtotals, under any label, sums the run before it."""
    found, start = [], 0
    while len(some := rows[start : start + _RUN]) > 2:
        run = np.array([column[some] for column in numeric], float)
        terms, own = np.nan_to_num(run[:, :-1], posinf=0, neginf=0), run[:, 1:]
        largest = np.maximum.accumulate(np.abs(terms), axis=1)
        with np.errstate(all="ignore"):
            sums = np.abs(own - terms.cumsum(axis=1)) <= _ROUNDING / 4 * largest
            sums &= np.abs(own) > _ABOVE_TERMS * largest
        ends = sums.sum(axis=0) >= np.maximum(2, np.isfinite(own).sum(axis=0) / 2)
        if not ends.any():
            break
        start += int(ends.argmax()) + 2
        found.append(start - 1)
    return np.array(found if len(found) > 1 and 2 * start > len(rows) else [], int)


def _labelled_totals(table: Table) -> tuple[Array, Array, Array]:
    """The rows with the label of a total, a code for each label, and which need no proof."""
    labels: dict[int, str] = {}
    certain = np.zeros(table.n_rows, bool)
    texts = [n for n, read in table.numbers.items() if len(read.words) and read.form != "date"]
    for name in [n for n in texts if not pa.types.is_nested(table.columns[n].type)][:_LABELS]:
        found = np.flatnonzero(_matching(table.columns[name], _TOTAL))
        cells = as_text(table.columns[name].take(found))
        labels |= dict(zip(found.tolist(), cells.to_pylist(), strict=True))
        # A column with a label in most rows, such as a receipt's, has no totals among them.
        if 0 < len(found) <= table.n_rows / 2:
            first = as_array(as_text(next(iter(table.columns.values())).take(found)))
            starts_row = (first == "") | (first == as_array(cells))
            certain[found] |= starts_row & _matching(cells, _SUBTOTAL)
    marks = np.array(sorted(labels), int)
    codes = np.unique([labels[row] for row in marks], return_inverse=True)[1]
    return marks, codes, certain[marks]


def _are_sums(marks: Array, numeric: list[Array], n_rows: int) -> Array:
    """Which of the first ``marks`` sum the rows above or below, as far as another of them."""
    others = np.delete(np.arange(n_rows), marks)
    starts = np.searchsorted(others, marks)
    bounds = np.unique([0, *starts.tolist(), len(others)])
    # Flags and ratings fit by chance. A column of sums has a value that no ordinary row has.
    summed = [c for c in numeric if not np.isin(finite(c[marks]), c[others]).all()]

    def sums_rows(k: int) -> bool:
        at = np.searchsorted(bounds, starts[k])
        below = others[starts[k] : bounds[min(at + 1, len(bounds) - 1)]]
        # A total of subtotals reaches back past them.
        above = [others[start : starts[k]] for start in {0, *bounds[max(at - 1, 0) : at]}]
        return any(_holds(np.sum, summed, marks[k], rows, 1) for rows in (*above, below))

    return np.array([sums_rows(k) for k in range(min(len(marks), _CHECKED))], bool)


def _matching(column: Column, pattern: str) -> Array:
    """The cells that are short labels with this pattern. A sentence may have any word in it."""
    cells = as_text(column)
    short = pc.less_equal(pc.utf8_length(cells), _LABEL_LENGTH)
    return as_array(pc.and_(short, pc.match_substring_regex(cells, pattern)))


def _statistic(table: Table, row: int) -> Callable[[Array], Any] | None:
    """The statistic named by one of a row's first cells, and by no other cell of that column."""
    for column in list(table.columns.values())[:3]:
        cell = as_text(column[row : row + 1])[0].as_py()
        for names, statistic in _STATISTICS.items():
            if re.fullmatch(names, cell.strip(" .:").lower()):
                return statistic if pc.index(as_text(column), cell).as_py() == row else None
    return None


def _bare_total(values: Array) -> float:
    """With no label to go by, only a sum that is larger than all its terms is told apart."""
    total = float(values.sum())
    return total if abs(total) > _ABOVE_TERMS * np.abs(values).max() else np.nan


def _holds(
    statistic: Callable[[Array], Any], columns: list[Array], row: int, of: Array, fewest: int = 3
) -> bool:
    """Whether ``row`` holds the statistic ``of`` some rows in most of its filled columns."""
    filled = [values for values in columns[: 5 * _COLUMNS] if np.isfinite(values[row])][:_COLUMNS]
    agreeing = 0
    for values in filled:
        above = finite(values[of]).astype(float)
        if len(above) >= fewest:
            with np.errstate(all="ignore"):
                expected, found = statistic(above), float(values[row])
                agreeing += bool(np.isclose(expected, found, 1e-4, _ROUNDING * above.std()))
    if statistic in (np.sum, _bare_total):  # Rates are not summed, and sums seldom fit by chance.
        return agreeing >= max(1 if statistic is np.sum else 2, len(filled) / 2)
    return 2 * agreeing > len(filled)
