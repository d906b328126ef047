"""Gives an estimator's points the caller's ``sample_weight``, and rows without any a result."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from beltrami.base.estimator import Estimator
from beltrami.graph.graph import Graph
from beltrami.neighbors.input.checks import as_matrix
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.neighbors.weightless import without_weightless
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import on_dask

T = TypeVar("T")


def take_weighted(model: Estimator, take: Callable[[Data], T], X: Data, sample_weight: Data) -> T:
    """``take(X)``, which sets the model's ``cloud_``, with these weights as the rows' mass.

    Rows of weight zero must not shape a neighbour graph, so the input is taken again without them.
    """
    taken = take(X)
    cloud = without_weightless(model.cloud_.weighted(sample_weight), model.seed_)
    if cloud.n_points < model.cloud_.n_points:
        columns = getattr(model, "feature_names_in_", None)
        taken = take(Neighbors(cloud, cloud.indices.shape[1], columns))
    model.cloud_ = cloud
    return taken


def weightless_rows(cloud: Points, X: Data) -> Data:
    """The rows of weight zero, which are predicted like new ones. None if there are none to hand.

    The nodes of a graph or a matrix stay in the fit. Rows in a ``Neighbors`` or on a cluster keep
    the result of the nearest row with weight.
    """
    if cloud.row_mass is None or cloud.row_mass.all() or not cloud.has_coordinates:
        return None
    if isinstance(X, Neighbors | Graph) or on_dask(X):
        return None
    return as_matrix(cloud.new_rows(X))[np.flatnonzero(cloud.row_mass == 0)]


def row_results(cloud: Points, at_points: Array, at_weightless: Array | None) -> Array:
    """A result for each row: its point's, or what was predicted for the ``weightless_rows``."""
    results = at_points[cloud.inverse]
    if at_weightless is not None:
        results[cloud.row_mass == 0] = at_weightless
    return results
