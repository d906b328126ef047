"""Rows in order of time, and several in turn as one point (a delay embedding; Takens, 1981)."""

import warnings
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.memory import require_memory
from beltrami.runtime.wording import counted
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.table import Table


def read_times(table: Table, name: str, rows: Array) -> Array:
    """A column's numbers, or its dates as days since 1970."""
    read = table.numbers[name]
    times = table.measured(name, rows) if read.are_the_rule else read_days(table, name, rows)
    for row in rows[np.isnan(times)][:1]:
        raise ValueError(
            f"{table.cell(name, row)} is no time, and {option('time')} needs one in every row. "
            "Write it as a number, or like 2024-01-31 09:30."
        )
    return times


def read_days(table: Table, name: str, rows: Array) -> Array:
    """Days since 1970, or NaN. Dates such as 03/04/2024 are read day first if that reads more."""
    import pandas as pd

    cells, readings = pd.Series(table.text(name)[rows]), []
    epoch = pd.Timestamp("1970-01-01", tz="UTC")
    for how in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}):
        with warnings.catch_warnings(action="ignore"):  # pandas warns of the format that it infers.
            moments = pd.to_datetime(cells, errors="coerce", utc=True, **how)
        readings.append(((moments - epoch) / pd.Timedelta(days=1)).to_numpy(float))
        if "format" in how and not moments.hasnans:
            break
    # Of two readings that both fit, the right one has its times closer together.
    return np.asarray(min(readings, key=lambda days: (np.isnan(days).sum(), _span(days))))


def _span(days: Array) -> float:
    known = days[~np.isnan(days)]
    return float(np.ptp(known)) if len(known) else 0.0


def windowed(encoded: Encoded, order: Array, window: int) -> Encoded:
    """Each row's features after those of the rows before it. The first few have too few of those.

    ``order`` lists the rows of ``encoded.X`` from the earliest.
    """
    n, X = len(order), encoded.X
    if window > n:
        raise ValueError(f"{option('window', window)} is more than the {counted(n, 'row')}.")
    spans = np.lib.stride_tricks.sliding_window_view(order, window)
    spans = spans[np.argsort(spans[:, -1])]
    require_memory(8.0 * X.size * window, "The windows", f"Use a smaller {option('window')}.")
    if sp.issparse(X):
        X = sp.hstack([X[lag] for lag in spans.T], format="csr")
    else:
        X = X[spans].reshape(len(spans), -1)
    note = (
        f"Each point is {window:,} rows in turn, and its results go to the last of them. Empty "
        f"results for the first {counted(window - 1, 'row')} (--window)."
    )
    return replace(
        encoded,
        X=X,
        rows=encoded.rows[spans[:, -1]],
        gaps=None if encoded.gaps is None else encoded.gaps[spans].any(axis=1),
        unseen=None if encoded.unseen is None else encoded.unseen[spans].sum(axis=1),
        notes=[*encoded.notes, note],
    )
