"""Metrics, each as a change of the rows, a base distance between them, and a formula.

Six metrics are a Euclidean search on changed rows, and ``wasserstein`` is ``manhattan`` on
cumulative sums, so few search paths are needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import check_not_negative, rows_per_tile
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice

#: The name of a metric, or a function of two rows.
MetricLike: TypeAlias = str | Callable[[Any, Any], float]


class Base(IntEnum):
    """What the search compares: the raw distance."""

    SQUARES = 0  # Σ(x − y)²
    ABSOLUTE = 1  # Σ|x − y|
    JACCARD = 2
    # Sparse rows cannot be centred or accumulated without filling in, so their kernels do it.
    CENTRED_SQUARES = 3
    CUMULATIVE = 4
    GIVEN = 5
    SCIPY = 6  # Measured pair by pair, by scipy.spatial.distance.cdist.


def _refuse_rows(bad: Array, offset: int, problem: str) -> None:
    if bad.any():
        raise ValueError(f"Row {offset + int(bad.argmax())} {problem}")


def _per_row(values: Data) -> Array:
    return np.ravel(values.toarray() if sp.issparse(values) else values)


def _divided(rows: Data, by: Array) -> Data:
    if not sp.issparse(rows):
        return rows * (1 / by[:, None])
    data = rows.data / np.repeat(by, np.diff(rows.indptr))
    return sp.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)


def _lengths(rows: Data) -> Array:
    if not sp.issparse(rows):
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
    return np.sqrt(_per_row((rows * rows).sum(axis=1)))


def _directions(rows: Data, offset: int) -> Data:
    lengths = _lengths(rows)
    _refuse_rows(
        lengths == 0,
        offset,
        "is all zero, so it has no direction and no cosine distance. "
        "Drop it, or use another metric.",
    )
    return _divided(rows, lengths)


def _standard_scores(rows: Data, offset: int) -> Data:
    _refuse_rows(
        _per_row(rows.max(axis=1)) == _per_row(rows.min(axis=1)),
        offset,
        "is constant, so it has no correlation with any other. Drop it, or use another metric.",
    )
    if sp.issparse(rows):
        spread = _lengths(rows) ** 2 - _per_row(rows.sum(axis=1)) ** 2 / rows.shape[1]
        return _divided(rows, np.sqrt(spread))
    return _directions(rows - rows.mean(axis=1, keepdims=True), offset)


def _histograms(rows: Data, offset: int) -> Data:
    check_not_negative(rows, "the bins of a histogram", offset)
    totals = _per_row(rows.sum(axis=1))
    _refuse_rows(totals == 0, offset, "is all zero, so it is no histogram. Drop it.")
    return _divided(rows, totals)


def _root_histograms(rows: Data, offset: int) -> Data:
    return _histograms(rows, offset) ** 0.5


def _cumulative_histograms(rows: Data, offset: int) -> Data:
    shares = _histograms(rows, offset)
    return shares if sp.issparse(shares) else np.cumsum(shares, axis=1)


def _sets(rows: Data, offset: int) -> Data:
    return sp.csr_array(rows != 0, dtype=np.float64)


def _flags(rows: Data, offset: int) -> Data:
    return rows != 0


def _globe(rows: Data, offset: int) -> Data:
    if rows.shape[1] != 2:
        raise ValueError(
            f"haversine needs two columns, [latitude, longitude], not {rows.shape[1]}."
        )
    latitude, longitude = (rows.toarray() if sp.issparse(rows) else rows).T
    _refuse_rows(
        (np.abs(latitude) > np.pi / 2 + 1e-6) | (np.abs(longitude) > 2 * np.pi + 1e-6),
        offset,
        "is out of range for haversine, which takes [latitude, longitude] in radians. "
        "Convert degrees to radians with np.radians.",
    )
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _arc(chord_squared: Array) -> Array:
    """The angle under a chord of the unit sphere."""
    return np.asarray(2 * np.arcsin(np.minimum(np.sqrt(chord_squared) / 2, 1)))


def _chord_squared(angle: float) -> float:
    return float(2 * np.sin(min(angle, np.pi) / 2)) ** 2


@dataclass(frozen=True)
class Metric:
    """``finish`` turns raw distances of ``change``d rows into the metric; ``raw`` undoes it."""

    base: Base
    change: Callable[[Data, int], Data] | None = None
    finish: Callable[[Array], Array] = lambda raw: raw
    raw: Callable[[float], float] = lambda distance: distance
    sparse_base: Base | None = None


METRICS = {
    "euclidean": Metric(Base.SQUARES, None, np.sqrt, lambda d: d * d),
    "cosine": Metric(Base.SQUARES, _directions, lambda raw: raw / 2, lambda d: 2 * d),
    "correlation": Metric(
        Base.SQUARES, _standard_scores, lambda raw: raw / 2, lambda d: 2 * d, Base.CENTRED_SQUARES
    ),
    "manhattan": Metric(Base.ABSOLUTE),
    "jaccard": Metric(Base.JACCARD, _sets),
    "haversine": Metric(Base.SQUARES, _globe, _arc, _chord_squared),
    "hellinger": Metric(
        Base.SQUARES, _root_histograms, lambda raw: np.sqrt(raw / 2), lambda d: 2 * d * d
    ),
    "fisher_rao": Metric(
        Base.SQUARES, _root_histograms, lambda raw: 2 * _arc(raw), lambda d: _chord_squared(d / 2)
    ),
    "wasserstein": Metric(Base.ABSOLUTE, _cumulative_histograms, sparse_base=Base.CUMULATIVE),
    "precomputed": Metric(Base.GIVEN),
    "sqeuclidean": Metric(Base.SQUARES),
    **dict.fromkeys(("braycurtis", "canberra", "chebyshev", "hamming"), Metric(Base.SCIPY)),
    **dict.fromkeys(("dice", "rogerstanimoto", "sokalsneath", "yule"), Metric(Base.SCIPY, _flags)),
}
_SYNONYMS = {
    "l2": "euclidean",
    "minkowski": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
}


def check_metric(metric: MetricLike) -> MetricLike:
    """The metric's own name, or the callable."""
    if callable(metric):
        return metric
    return check_choice("metric", _SYNONYMS.get(str(metric), metric), METRICS)


def change_rows(metric: Metric, rows: Data, offset: int) -> Data:
    """Rows as the search compares them.

    They are rounded to 2⁻⁴⁴, so that rows which the metric cannot tell apart, such as x and 3x
    under cosine, come out as exact copies.
    """
    if metric.change is None:
        return rows
    if metric.base == Base.SCIPY:
        return metric.change(rows, offset)
    changed = metric.change(rows.astype(np.float64), offset)
    values = changed.data if sp.issparse(changed) else changed
    values[...] = np.rint(values * 2.0**44) / 2.0**44
    return changed


def change_to_float32(metric: Metric, rows: Array, offset: int) -> Array:
    """Dense rows as the search compares them, for data too large to keep in float64."""
    assert metric.change is not None
    out, step = np.empty(rows.shape, np.float32), rows_per_tile(rows.shape[1], 2**16)
    for start in range(0, len(rows), step):
        block = rows[start : start + step].astype(np.float64, order="C")
        out[start : start + step] = metric.change(block, offset + start)
    return out
