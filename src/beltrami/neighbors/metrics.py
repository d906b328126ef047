"""Metrics, each as a change of the rows, a base distance between them, and a formula.

Six metrics are a Euclidean search on changed rows, and ``wasserstein`` is ``manhattan`` on
cumulative sums, so few search paths are needed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
    squares = sp.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    return np.sqrt(_per_row(squares.sum(axis=1)))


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
    """All that the library knows of a metric. A new one is an entry in ``METRICS``."""

    base: Base
    #: Turns the caller's rows into the coordinates that ``base`` compares.
    change: Callable[[Data, int], Data] | None = None
    #: From raw distances to the metric's, and back.
    finish: Callable[[Array], Array] = lambda raw: raw
    raw: Callable[[float], float] = lambda distance: distance
    #: Stands in for ``base`` on sparse rows, where ``change`` would fill them in.
    sparse_base: Base | None = None
    #: The only number of columns that the metric takes, if there is one.
    n_columns: int | None = None
    #: The number of coordinates that ``change`` then makes of them.
    width: int | None = None
    #: Set where a distance d does not add up along a path, but the length √(factor · d) does.
    length_factor: float | None = None
    #: Some Euclidean space holds these distances exactly.
    embeds: bool = False
    #: One holds their square roots, so exp(−γd) is positive definite where exp(−γd²) may not be.
    root_embeds: bool = False
    #: Coordinate j stands for the caller's column j.
    keeps_columns: bool = True
    #: A mean of coordinates is a row of the caller's kind, up to its scale.
    averages_rows: bool = False
    #: The values themselves have a meaning, which standardising a column would destroy.
    needs_raw_values: bool = False
    #: The formula is 0/0 between two rows of zeros, which count as equal.
    undefined_at_zero: bool = False

    @property
    def is_euclidean(self) -> bool:
        """Whether this is the straight-line distance between the rows as they came."""
        return self.embeds and self.change is None


_ANGULAR = Metric(
    Base.SQUARES,
    finish=lambda raw: raw / 2,
    raw=lambda d: 2 * d,
    length_factor=2.0,
    root_embeds=True,
    averages_rows=True,
)
_OF_HISTOGRAMS = Metric(Base.SQUARES, _root_histograms, needs_raw_values=True)
METRICS = {
    "euclidean": Metric(
        Base.SQUARES, finish=np.sqrt, raw=lambda d: d * d, embeds=True, averages_rows=True
    ),
    "cosine": replace(_ANGULAR, change=_directions),
    "correlation": replace(_ANGULAR, change=_standard_scores, sparse_base=Base.CENTRED_SQUARES),
    "manhattan": Metric(Base.ABSOLUTE, root_embeds=True, averages_rows=True),
    "jaccard": Metric(Base.JACCARD, _sets, root_embeds=True, needs_raw_values=True),
    "haversine": Metric(
        Base.SQUARES,
        _globe,
        finish=_arc,
        raw=_chord_squared,
        n_columns=2,
        width=3,
        keeps_columns=False,
        needs_raw_values=True,
    ),
    "hellinger": replace(
        _OF_HISTOGRAMS, finish=lambda raw: np.sqrt(raw / 2), raw=lambda d: 2 * d * d, embeds=True
    ),
    "fisher_rao": replace(
        _OF_HISTOGRAMS, finish=lambda raw: 2 * _arc(raw), raw=lambda d: _chord_squared(d / 2)
    ),
    "wasserstein": Metric(
        Base.ABSOLUTE,
        _cumulative_histograms,
        sparse_base=Base.CUMULATIVE,
        root_embeds=True,
        keeps_columns=False,
        needs_raw_values=True,
    ),
    "precomputed": Metric(Base.GIVEN, keeps_columns=False, needs_raw_values=True),
    "sqeuclidean": Metric(Base.SQUARES, length_factor=1.0, root_embeds=True),
    "braycurtis": Metric(Base.SCIPY, undefined_at_zero=True),
    "canberra": Metric(Base.SCIPY),
    "chebyshev": Metric(Base.SCIPY),
    "hamming": Metric(Base.SCIPY),
    "dice": Metric(Base.SCIPY, _flags, undefined_at_zero=True),
    "rogerstanimoto": Metric(Base.SCIPY, _flags),
    "sokalsneath": Metric(Base.SCIPY, _flags, undefined_at_zero=True),
    "yule": Metric(Base.SCIPY, _flags),
}
# Nothing is known of the caller's own function.
_FUNCTION = Metric(Base.GIVEN)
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


def rule_of(metric: MetricLike) -> Metric:
    """The properties of a metric, given by name or as a function."""
    name = check_metric(metric)
    return _FUNCTION if callable(name) else METRICS[name]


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
