"""Reads the target that guides a supervised map: classes, or numbers."""

import numpy as np

from beltrami.base.labels import read_labels
from beltrami.graph.supervision import class_gaps, value_gaps
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse

TARGET_METRICS = ("auto", "categorical", "euclidean", "l2", "l1", "manhattan")


def target_gaps(cloud: Points, graph: Sparse, y: Data, metric: str) -> Array:
    """How unlike the targets at the ends of each edge are, from 0 to 1; NaN where unknown.

    Under ``auto``, the targets are numbers if they have fractions or several columns.
    """
    if metric == "categorical" or (metric == "auto" and not _are_measurements(np.asarray(y))):
        return class_gaps(graph, _classes(cloud, y))
    return value_gaps(graph, _means(cloud, y))


def _are_measurements(values: Array) -> bool:
    if values.ndim == 2 and values.shape[1] > 1:
        return True
    return values.dtype.kind == "f" and bool((np.modf(values)[0] != 0)[~np.isnan(values)].any())


def _classes(cloud: Points, y: Data) -> Array:
    """Each point's class: the commonest among its copies, or −1."""
    classes, codes = read_labels(y, cloud.n_rows)
    # Only the pairs that occur are counted: there may be nearly as many classes as rows.
    pairs = (cloud.inverse.astype(np.int64) * len(classes) + codes)[codes >= 0]
    pairs, counts = np.unique(pairs, return_counts=True)
    points, choices = np.divmod(pairs[np.argsort(-counts, kind="stable")], max(1, len(classes)))
    points, commonest = np.unique(points, return_index=True)
    result = np.full(cloud.n_points, -1)
    result[points] = choices[commonest]
    return result


def _means(cloud: Points, y: Data) -> Array:
    """Each point's values: the means over its copies, or NaN."""
    values = np.asarray(y, np.float64)
    if values.ndim not in (1, 2) or len(values) != cloud.n_rows or np.isinf(values).any():
        raise ValueError(
            f"y needs a finite value, or NaN if unknown, for each of the {cloud.n_rows} rows; "
            f"its shape is {values.shape}."
        )
    values = values.reshape(cloud.n_rows, -1)
    totals, counts = np.zeros((2, cloud.n_points, values.shape[1]))
    np.add.at(totals, cloud.inverse, np.nan_to_num(values))
    np.add.at(counts, cloud.inverse, ~np.isnan(values))
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))
