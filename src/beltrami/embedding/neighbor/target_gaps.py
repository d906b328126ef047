"""Reads the target that guides a supervised map: classes, or numbers."""

import numpy as np

from beltrami.base.targets import (
    are_measurements,
    label_mass,
    mean_values,
    read_labels,
    read_values,
)
from beltrami.graph.supervision import class_gaps, value_gaps
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse

TARGET_METRICS = ("auto", "categorical", "euclidean", "l2", "l1", "manhattan")


def target_gaps(cloud: Points, graph: Sparse, y: Data, metric: str) -> Array:
    """How unlike the targets at the ends of each edge are, from 0 to 1; NaN where unknown.

    Under ``auto``, the targets are numbers if they have fractions or several columns.
    """
    if metric == "categorical" or (metric == "auto" and not are_measurements(np.asarray(y))):
        return class_gaps(graph, _classes(cloud, y))
    return value_gaps(graph, _means(cloud, y))


def _classes(cloud: Points, y: Data) -> Array:
    """Each point's class: the one with the most mass among its copies, or −1."""
    classes, codes = read_labels(y, cloud.n_rows)
    cells = label_mass(cloud, codes, len(classes)).tocoo()
    heaviest_first = np.argsort(-cells.data, kind="stable")
    points, heaviest = np.unique(cells.row[heaviest_first], return_index=True)
    result = np.full(cloud.n_points, -1)
    result[points] = cells.col[heaviest_first[heaviest]]
    return result


def _means(cloud: Points, y: Data) -> Array:
    """Each point's values: the means over its copies, or NaN."""
    values = read_values(y, cloud.n_rows, several=True).reshape(cloud.n_rows, -1)
    return np.column_stack([mean_values(cloud, column)[1] for column in values.T])
