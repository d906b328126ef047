"""The labels or values given for a few rows, pooled on the points."""

import numpy as np

from beltrami.base.labels import one_per_row, pooled, read_labels
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.memory import require_memory

# Arrays of a score for each point and class that a fit holds at once.
_COPIES = 10


def class_counts(cloud: Points, y: Data, signed: bool = True) -> tuple[Array, Array]:
    """The classes, and how many of each point's copies carry each."""
    classes, codes = read_labels(y, cloud.n_rows, signed)
    if not len(classes):
        raise ValueError(
            "No row has a label. Label at least one of each class; suggest_labels picks good rows."
        )
    require_memory(
        8.0 * _COPIES * cloud.n_points * len(classes),
        f"Scoring {len(classes):,} classes on {cloud.n_points:,} rows",
        "Merge rare classes; if the labels are measurements, use a regressor.",
    )
    return classes, pooled(cloud, codes, len(classes))


def has_fractions(values: Array) -> bool:
    """Whether any of ``values`` is a number with a fractional part."""
    if values.dtype == object:
        values = np.array([value for value in values if isinstance(value, float | np.floating)])
    return values.dtype.kind == "f" and bool((np.modf(values)[0] ** 2 > 0).any())


def read_values(y: Data, n_rows: int) -> Array:
    """``y`` as float64, with NaN for unknown."""
    given = one_per_row(y, n_rows)
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported: the values must be real numbers.")
    if given.dtype == object:
        given = np.where([str(value) in ("<NA>", "") for value in given], np.nan, given)
    try:
        values = given.astype(np.float64)
    except ValueError as error:
        raise ValueError(f"The values must be numbers, with NaN for unknown: {error}.") from None
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise ValueError(f"The value of row {row} is infinity. Use NaN for unknown.")
    return values


def pooled_values(cloud: Points, values: Array) -> tuple[Array, Array]:
    """How many of each point's copies have a value, and their mean (zero if none has)."""
    known = ~np.isnan(values)
    if not known.any():
        raise ValueError("No row has a value: all are NaN. Give a few, to learn from.")
    counts = np.bincount(cloud.inverse, known)
    return counts, np.bincount(cloud.inverse, np.where(known, values, 0)) / np.maximum(counts, 1)
