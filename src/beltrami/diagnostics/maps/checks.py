"""Checks a map, made here or elsewhere, against the data that it shows."""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import as_matrix, check_finite
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data


def map_of_points(cloud: Points, Y: Data) -> Array:
    """The place of each point on the map ``Y``: that of its earliest row. A vector is one axis."""
    try:
        matrix = as_matrix(np.reshape(Y, (-1, 1)) if np.ndim(Y) == 1 else Y)
        check_finite(matrix)
    except ValueError as error:
        raise ValueError(f"The map cannot be used. {error}") from None
    if matrix.shape[0] != cloud.n_rows:
        raise ValueError(
            f"The map has {matrix.shape[0]:,} rows and the data has {cloud.n_rows:,}. "
            "Give one place for each row, in the same order."
        )
    places = matrix[cloud.first]
    return np.ascontiguousarray(places.toarray() if sp.issparse(places) else places, np.float64)
