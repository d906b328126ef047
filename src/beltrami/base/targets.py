"""Reads targets, classes or numbers of which some may be unknown, and pools them over copies."""

from numbers import Real

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.devices import from_tensor
from beltrami.runtime.errors import warn
from beltrami.runtime.memory import require_memory

# How None, NaN and their kin in pandas look as text.
_BLANKS = ("", "nan", "NaN", "<NA>", "NaT")
# Arrays of a score for each point and class that a fit holds at once.
_SCORE_ARRAYS = 10


def one_per_row(y: Data, n_rows: int) -> Array:
    """``y`` as a flat array with a value for each row. A list keeps its values' types."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if np.ma.isMaskedArray(y):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data)
    values = np.asarray(from_tensor(y))
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.array(y, object)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise ValueError(f"There are {n_rows} rows but {len(values)} labels. Give one for each.")
    return values


def are_measurements(values: Array) -> bool:
    """Whether targets are numbers and not classes: they have fractions, or several columns."""
    if values.ndim == 2 and values.shape[1] > 1:
        return True
    if values.dtype == object:
        values = np.array([each for each in values.flat if isinstance(each, float | np.floating)])
    return values.dtype.kind == "f" and bool((np.abs(np.modf(values)[0]) > 0).any())


def read_labels(y: Data, n_rows: int, signed: bool = True) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them, or −1 if its label is unknown.

    Unknown is None, NaN or "". Where none of those occurs, or among words, −1 is unknown too, as
    in scikit-learn. With ``signed``, labels that are exactly −1 and 1 are both classes, with a
    warning.
    """
    values = one_per_row(y, n_rows)
    if values.dtype.kind in "biuf":
        blank, minus_one = np.isnan(values), values.astype(np.float64) == -1
    else:
        text = values.astype(str) if values.dtype.kind == "S" else values
        blank = np.array([_is_blank(label) for label in text])
        minus_one = np.array([str(label).strip() in ("-1", "-1.0") for label in text])
    known = ~(blank | minus_one)
    if minus_one.any() and _minus_one_is_a_class(values[known], bool(blank.any()), signed):
        known = ~blank
    classes, places = np.unique(_of_one_kind(values[known]), return_inverse=True)
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            "Unknown label type: continuous. Classes must be whole numbers or text; "
            "for measurements, use a regressor."
        )
    codes = np.full(n_rows, -1, np.int32)
    codes[known] = places
    return classes, codes


def _is_blank(label: object) -> bool:
    return label is None or str(label).strip() in _BLANKS


def _minus_one_is_a_class(others: Array, has_blanks: bool, signed: bool) -> bool:
    try:
        numbers = others.astype(np.float64)
    except (TypeError, ValueError):  # The other labels are words.
        return False
    if has_blanks:
        return True
    if signed and len(numbers) and (numbers == 1).all():
        warn(
            "The labels are exactly −1 and 1, so both are taken as classes. "
            "Mark unknown rows with None or NaN."
        )
        return True
    return False


def _of_one_kind(labels: Array) -> Array:
    if labels.dtype != object:
        return labels
    numbers = [isinstance(label, Real | np.bool_) for label in labels]
    if all(numbers):
        return np.array(labels.tolist())
    if any(numbers):
        raise ValueError(
            f"Unknown label type: the labels mix numbers and text, such as "
            f"{labels[numbers.index(True)]!r} and {labels[numbers.index(False)]!r}. Use one kind."
        )
    return labels


def read_values(y: Data, n_rows: int, several: bool = False) -> Array:
    """``y`` as float64, with NaN for unknown. With ``several``, a row may have several values."""
    y = from_tensor(y)
    if several and np.ndim(y) == 2:
        return np.column_stack([read_values(column, n_rows) for column in np.asarray(y).T])
    given = one_per_row(y, n_rows)
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported: the values must be real numbers.")
    if given.dtype == object:
        given = np.where([_is_blank(value) for value in given], np.nan, given)
    try:
        values = given.astype(np.float64)
    except ValueError as error:
        raise ValueError(f"The values must be numbers, with NaN for unknown: {error}.") from None
    for row in np.flatnonzero(np.isinf(values))[:1]:
        raise ValueError(f"The value of row {row} is infinity. Use NaN for unknown.")
    return values


def _row_mass(cloud: Points) -> Array:
    return np.ones(cloud.n_rows) if cloud.row_mass is None else cloud.row_mass


def label_mass(cloud: Points, codes: Array, n_classes: int) -> Sparse:
    """For each point and class, the mass of the point's rows that have that label.

    It is CSR, since there may be nearly as many classes as rows.
    """
    mass = _row_mass(cloud)
    known = (codes >= 0) & (mass > 0)
    cells = cloud.inverse[known], codes[known]
    return sp.csr_array((mass[known], cells), (cloud.n_points, n_classes))


def class_counts(cloud: Points, y: Data, signed: bool = True) -> tuple[Array, Array]:
    """The classes that have any mass, and their ``label_mass`` as an array, to learn from."""
    classes, codes = read_labels(y, cloud.n_rows, signed)
    counts = label_mass(cloud, codes, len(classes))
    present = np.unique(counts.indices)
    if not len(present):
        raise ValueError(
            "No row has a label. Label at least one of each class; suggest_labels picks good rows."
        )
    require_memory(
        8.0 * _SCORE_ARRAYS * cloud.n_points * len(present),
        f"Scoring {len(present):,} classes on {cloud.n_points:,} rows",
        "Merge rare classes; if the labels are measurements, use a regressor.",
    )
    return classes[present], counts[:, present].toarray()


def label_shares(counts: Array) -> Array:
    """Each row of label counts as shares that sum to one; zeros where there is no label."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals > 0, totals, 1))


def mean_values(cloud: Points, values: Array) -> tuple[Array, Array]:
    """The mass of each point's rows that have a value, and their mean: NaN if none has."""
    mass = np.where(np.isnan(values), 0, _row_mass(cloud))
    counts = np.bincount(cloud.inverse, mass)
    totals = np.bincount(cloud.inverse, mass * np.nan_to_num(values))
    return counts, totals / np.where(counts > 0, counts, np.nan)


def value_counts(cloud: Points, values: Array) -> tuple[Array, Array]:
    """``mean_values`` to learn from: some must be known, and the unknown means are zero."""
    counts, means = mean_values(cloud, values)
    if not counts.any():
        raise ValueError("No row has a value: all are NaN. Give a few, to learn from.")
    return counts, np.nan_to_num(means)
