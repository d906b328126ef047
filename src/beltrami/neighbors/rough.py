"""Squared distances to a few points in single precision: quick, and good for ordering them."""

from collections.abc import Callable

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.neighbors.spaces.dense import DenseSpace, centred
from beltrami.runtime.arrays import Array


def rough_squares(cloud: Points, targets: Array) -> Callable[[Array], Array]:
    """A function from some points of a flat cloud to their squared distances to the ``targets``.

    The unit is arbitrary, and the error is about a millionth of the data's variance. Measure again
    any distance whose value matters.
    """
    space = cloud.space
    assert isinstance(space, DenseSpace)
    rows = cloud.coordinates(targets)
    centre = np.median(rows, axis=0)
    scale = 1 / (float(np.median(np.abs(rows - centre).max(axis=1))) or 1.0)
    # |x − y|² = (x, |x|²) · (−2y, 1) + |y|²
    right = centred(*space.locate(targets), centre, scale)
    squares = right[:, -1].copy()
    right *= -2
    right[:, -1] = 1

    def measure(points: Array) -> Array:
        return np.asarray(centred(*space.locate(points), centre, scale) @ right.T + squares)

    return measure
