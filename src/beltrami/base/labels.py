"""Reads class labels, of which some may be unknown."""

from numbers import Real

import numpy as np
from sklearn.utils import column_or_1d

from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import warn

_UNKNOWN_TEXT = ("", "-1", "-1.0", "nan", "NaN", "<NA>", "NaT")
# Labelled points that are searched for the nearest: enough to find one nearly as near as any.
_SEARCHED = 2048
# Cells in a block of distances to them: 64 MB.
_BLOCK_CELLS = 2**23


def one_per_row(y: Data, n_rows: int) -> Array:
    """``y`` as a flat array with a value for each row. A list keeps its values' types."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.array(y, object)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise ValueError(f"There are {n_rows} rows but {len(values)} labels. Give one for each.")
    return values


def _is_missing(label: object) -> bool:
    return label is None or str(label).strip() in _UNKNOWN_TEXT


def read_labels(y: Data, n_rows: int, signed: bool = True) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them, or −1 if its label is unknown.

    Unknown is None, NaN, "" or −1. With ``signed``, labels that are exactly −1 and 1 are both
    classes, with a warning.
    """
    values = one_per_row(y, n_rows)
    if values.dtype.kind in "biuf":
        absent = np.isnan(values)
        minus_one = values.astype(np.float64) == -1
    else:
        text = values.astype(str) if values.dtype.kind == "S" else values
        minus_one = np.array([str(label).strip() in ("-1", "-1.0") for label in text])
        absent = np.array([_is_missing(label) for label in text]) & ~minus_one
    known = ~(absent | minus_one)
    if signed and minus_one.any() and _only_ones(values[known]):
        warn(
            "The labels are exactly −1 and 1, so both are taken as classes. "
            "Mark unknown rows with None or NaN."
        )
        known = ~absent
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


def _only_ones(labels: Array) -> bool:
    return len(labels) > 0 and {str(label).strip() for label in set(labels)} <= {"1", "1.0"}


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


def pooled(cloud: Points, codes: Array, n_classes: int) -> Array:
    """How many of each point's copies are labelled with each class."""
    counts = np.zeros((cloud.n_points, n_classes))
    known = codes >= 0
    np.add.at(counts, (cloud.inverse[known], codes[known]), 1)
    return counts


def label_shares(counts: Array) -> Array:
    """Each row of label counts as shares that sum to one; zeros where there is no label."""
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def nearest_labelled(cloud: Points, points: Array, labelled: Array, kinds: Array) -> Array:
    """The nearest of ``labelled`` to each of ``points``, or −1 where no distance is known.

    Of very many labelled points an even sample is searched, with one at least of each of ``kinds``.
    """
    if not cloud.has_distances:
        return np.full(len(points), -1)
    one_each = labelled[np.unique(kinds, return_index=True)[1]]
    labelled = np.union1d(labelled[:: 1 + len(labelled) // _SEARCHED], one_each)
    found = []
    for block in np.array_split(points, 1 + len(points) * len(labelled) // _BLOCK_CELLS):
        distances = cloud.between(block, labelled)
        known = np.isfinite(distances.min(axis=1))
        found.append(np.where(known, labelled[distances.argmin(axis=1)], -1))
    return np.concatenate(found)
