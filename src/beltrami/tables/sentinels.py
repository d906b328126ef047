"""Numbers such as -999 that stand for no value."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.tables.table import Table

# What instruments and survey programs write for "no value".
_SENTINELS = (-999, -9999, -99999, -999999, -999.9, -9999.9, -999.99, -999.25)


def without_sentinels(table: Table, names: Collection[str]) -> Table:
    """The table with gaps for the codes that these columns hold only far below all else."""
    if table.missing:
        return table
    columns = [table.numbers[name].values for name in names if table.numbers[name].count]
    found = {low for c in columns if (low := float(np.fmin.reduce(c))) in _SENTINELS}
    codes = tuple(
        f"{code:g}"
        for code in sorted(found, reverse=True)
        if all(_stands_apart(code, c) for c in columns if np.any(c == code))
    )
    if not codes:
        return table
    note = f"Took {' and '.join(codes)} to mean no value (--missing '' keeps it)."
    return replace(table, missing=codes, notes=[*table.notes, note])


def _stands_apart(code: float, column: Array) -> bool:
    rest = column[column > code].astype(float)
    if np.any(column < code):
        return False
    return bool(not len(rest) or rest.min() >= 0 or rest.min() - code > np.ptp(rest))
