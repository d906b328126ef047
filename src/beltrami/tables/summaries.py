"""Rows of totals and averages at the foot of a spreadsheet, which are not measurements."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from beltrami.formats.columns import as_text
from beltrami.runtime.arrays import Array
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


def body_rows(table: Table) -> Array:
    """All rows but the last few, if those hold statistics of the others."""
    n = table.n_rows
    numeric = [read.values for read in table.numbers.values() if read.count > len(read.words)]
    labelled: dict[int, Callable[[Array], Any]] = {}
    while n > 3 and len(labelled) < len(_STATISTICS) and (found := _statistic(table, n - 1)):
        n -= 1
        labelled[n] = found
    # A firm may be called Total, so a label counts only where the numbers bear it out.
    if any(_holds(found, numeric, row, n) for row, found in labelled.items()):
        return np.arange(n)
    n = table.n_rows
    return np.arange(n - (n > _UNLABELLED_ROWS and _holds(_bare_total, numeric, n - 1, n - 1)))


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
    return total if abs(total) > 1.01 * np.abs(values).max() else np.nan


def _holds(statistic: Callable[[Array], Any], columns: list[Array], row: int, n: int) -> bool:
    """Whether ``row`` holds the statistic of the first ``n`` rows in most of its filled columns."""
    filled = [values for values in columns[: 5 * _COLUMNS] if np.isfinite(values[row])][:_COLUMNS]
    agreeing = 0
    for values in filled:
        above = values[:n][np.isfinite(values[:n])].astype(float)
        if len(above) >= 3:
            with np.errstate(all="ignore"):
                expected, found = statistic(above), float(values[row])
                agreeing += bool(np.isclose(expected, found, 1e-4, _ROUNDING * above.std()))
    if statistic in (np.sum, _bare_total):  # Rates are not summed, and sums seldom fit by chance.
        return agreeing >= max(1 if statistic is np.sum else 2, len(filled) / 2)
    return 2 * agreeing > len(filled)
