"""Reads class labels, of which some may be unknown."""

from numbers import Real

import numpy as np
from sklearn.utils import column_or_1d

from beltrami.neighbors.nodes import Nodes
from beltrami.neighbors.points import Cloud
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import warn

_UNKNOWN_TEXT = ("", "-1", "-1.0", "nan", "NaN", "<NA>", "NaT")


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


def pooled(cloud: Cloud | Nodes, codes: Array, n_classes: int) -> Array:
    """How many of each point's copies are labelled with each class."""
    counts = np.zeros((cloud.n_points, n_classes))
    known = codes >= 0
    np.add.at(counts, (cloud.inverse[known], codes[known]), 1)
    return counts


def label_shares(counts: Array) -> Array:
    """Each row of label counts as shares that sum to one; zeros where there is no label."""
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
