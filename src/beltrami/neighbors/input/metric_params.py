"""scikit-learn's ``p`` and ``metric_params``, folded into the metric itself."""

from functools import partial
from typing import Any

from scipy.spatial.distance import minkowski

from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.errors import check_number


def with_params(metric: MetricLike, params: dict[str, Any] | None, p: float = 2) -> MetricLike:
    """A metric that needs no more arguments."""
    if callable(metric):
        return partial(metric, **params) if params else metric
    params = {"p": p if metric in ("minkowski", "euclidean") else 2, **(params or {})}
    if params == {"p": 2}:
        return metric
    if metric not in ("minkowski", "euclidean") or len(params) > 1:
        raise ValueError(
            f"metric={metric!r} does not take {params}. Only 'minkowski' has an argument, p; "
            "for anything else, pass a function as the metric."
        )
    power = check_number("p", params["p"], 1)
    return "manhattan" if power == 1 else partial(minkowski, p=power)
