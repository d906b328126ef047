"""Whether columns share a unit, judged from their values, and how far to scale those that don't."""

from collections.abc import Collection, Sequence

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# A few wild values can inflate a standard deviation until the column no longer counts. Beyond
# this ratio, which skewed but honest columns rarely reach, the spread of the others is used.
_WILD = 5.0
# What instruments and survey programs write for "no value".
_SENTINELS = (-999, -9999, -99999, -999999, -999.9, -9999.9, -999.99, -999.25)
#: A family is judged from about this many cells.
SAMPLE_CELLS = 1_000_000


def cell_sample(columns: Sequence[Array], rows: Array | None = None) -> Array:
    """Some of the ``rows`` of these columns, as a matrix."""
    rows = np.arange(len(columns[0])) if rows is None else rows
    some = rows[sample(len(rows), max(200, SAMPLE_CELLS // len(columns)), seed=0)]
    return np.array([column[some] for column in columns], float).T


def one_family(X: Array) -> bool:
    """Whether the columns of ``X``, rows without gaps, measure the same kind of thing."""
    varying = X[:, X.max(0) > X.min(0)]
    if varying.shape[1] < 2:
        return True
    varying = varying / np.abs(varying).max()
    if not varying.std(0).all():  # Only columns a hundred orders of magnitude apart underflow.
        return False
    tests = (_coordinates, _vectors, are_pixels, _curves, _components, _shares)
    return any(test(varying) for test in tests) or _counts(X)


def _coordinates(X: Array) -> bool:
    """Axes of one space have like spreads; the more their ranges agree, the more they may vary."""
    spread = X.std(0)
    ratio = spread.max() / spread.min()
    overlapping = X.min(0).max() < X.max(0).min()
    centred = np.all(np.abs(X.mean(0)) < spread / 2)
    return bool(ratio <= (6 if centred else 3 if overlapping else 2))


def _vectors(X: Array) -> bool:
    """Learned vectors have many signed axes of like spread, and a few dead or strong ones."""
    spread = X.std(0)
    low, middle, high = np.quantile(spread, [0.05, 0.5, 0.95])
    signed = np.mean((X.min(0) < 0) & (X.max(0) > 0)) >= 0.8
    return bool(X.shape[1] >= 32 and signed and high <= 4 * low and spread.max() <= 6 * middle)


def are_pixels(X: Array) -> bool:
    """Most columns sweep one range, and the others rest at one end of it, as background does."""
    low, high, middle = X.min(0), X.max(0), np.median(X, axis=0)
    sweeping = (high - low >= np.max(high - low) / 4) & (low < np.median(high))
    sweeping &= high > np.median(low)
    resting = (middle == low.min()) | (middle == high.max())
    return bool(X.shape[1] >= 16 and sweeping.mean() >= 0.5 and (sweeping | resting).mean() >= 0.95)


def _curves(X: Array) -> bool:
    """In spectra and time series each column is much like the next."""
    spread = X.std(0)
    Z = (X - X.mean(0)) / spread
    alike = np.median((Z[:, 1:] * Z[:, :-1]).mean(0)) > 0.8
    steps = np.abs(np.diff(np.log2(spread)))
    return bool(X.shape[1] >= 8 and alike and np.quantile(steps, 0.9) < 1 and steps.max() < 3)


def _components(X: Array) -> bool:
    """Principal components are centred, and their spreads fall gradually."""
    spread = X.std(0)
    falls = spread[1:] / spread[:-1]
    centred = np.all(np.abs(X.mean(0)) < spread / 4)
    return bool(X.shape[1] >= 5 and centred and falls.max() < 1.1 and np.median(falls) > 0.5)


def _shares(X: Array) -> bool:
    """Parts of a whole add up to the same total in every row."""
    totals = X.sum(1)
    constant = np.ptp(totals) < 0.01 * min(totals.mean(), 5 * np.ptp(X, axis=0).max())
    return bool(X.min() >= 0 and constant)


def _counts(X: Array) -> bool:
    """Counts of words or genes: many columns of whole numbers from zero up, most of them zero.

    Some are far commoner than most, but none stands apart as an income among answers does.
    """
    if X.shape[1] < 50 or X.min() != 0 or np.mean(X == 0) <= 0.5:
        return False
    top = np.sort((X / X.max()).std(0))[-10:]
    if np.any(top[1:] > 10 * top[:-1]):
        return False
    return bool(np.all(np.rint(X) == X) and np.mean(X.max(0) == 1) < 0.5)


def sentinels(columns: Collection[Array]) -> tuple[str, ...]:
    """The codes such as -999 that the columns hold only as a far outlier below all else."""
    found = {low for c in columns if (low := float(np.fmin.reduce(c))) in _SENTINELS}

    def stands_apart(code: float, column: Array) -> bool:
        rest = column[column > code].astype(float)
        if not len(rest) or np.any(column < code):
            return False
        return bool(rest.min() >= 0 or rest.min() - code > np.ptp(rest))

    return tuple(
        f"{code:g}"
        for code in sorted(found, reverse=True)
        if all(stands_apart(code, c) for c in columns if np.any(c == code))
    )


def standardization(values: Array) -> tuple[float, float, bool]:
    """The centre and scale of a column without gaps, and whether wild values were left out.

    They are its mean and standard deviation. A column of two values is scaled as if both were
    equally common, or a rare one would put its rows many deviations from all the others.
    """
    values = values.astype(float)
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 1.0, False
    unit = max(abs(low), abs(high))  # Dividing by it keeps squares from overflowing.
    values, low, high = values / unit, low / unit, high / unit
    if np.all((values == low) | (values == high)):
        return float(unit * values.mean()), float(unit * (high - low) / 2), False
    k = max(1, len(values) // 100)
    bulk = np.clip(values, *np.partition(values, [k, -1 - k])[[k, -1 - k]])
    wild = bool(len(values) >= 20 and values.std() > _WILD * bulk.std() and np.ptp(bulk) > 0)
    values = bulk if wild else values
    return float(unit * values.mean()), float(unit * values.std()), wild
