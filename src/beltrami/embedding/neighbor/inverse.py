"""From places on a map back to rows."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from sklearn.utils import check_array

from beltrami.base.interpolation import mixture, shepard_weights
from beltrami.neighbors.metrics import METRICS
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

# Fitted rows that each result is a mean of: enough to average out what the map does not show.
_MIXED = 15
_TILE = 256


def rows_at(cloud: Points, positions: Array, places: Data) -> Array:
    """For each of ``places``, a weighted mean of the points whose ``positions`` are nearest."""
    if not cloud.rule.averages_rows:
        names = [name for name, rule in METRICS.items() if rule.averages_rows]
        raise ValueError(
            f"inverse_transform needs a fit to rows under one of {', '.join(names)}, "
            f"not metric={cloud.metric!r}."
        )
    places = check_array(places, dtype=np.float64)
    if places.shape[1] != positions.shape[1]:
        raise ValueError(f"The map has {positions.shape[1]} dimensions, not {places.shape[1]}.")
    shape = len(places), cloud.n_columns
    require_memory(8.0 * shape[0] * shape[1], f"Making {shape[0]:,} rows", "Pass fewer at a time.")
    tree, rows = KDTree(positions), np.empty(shape)

    def mix(start: int, stop: int) -> None:
        distances, indices = tree.query(places[start:stop], min(_MIXED, len(positions)))
        points, slots = np.unique(indices, return_inverse=True)
        weights = mixture(slots.reshape(indices.shape), shepard_weights(distances), len(points))
        mixed = weights @ cloud.coordinates(points)
        rows[start:stop] = mixed.toarray() if sp.issparse(mixed) else mixed

    run_tiles(mix, len(places), _TILE)
    return rows
