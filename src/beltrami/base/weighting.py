"""Gives an estimator's points the caller's ``sample_weight``."""

from collections.abc import Callable
from typing import TypeVar

from beltrami.base.estimator import Estimator
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.weightless import without_weightless
from beltrami.runtime.arrays import Data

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
