"""Splits points at a rank along one axis, which is how the trees of boxes grow."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline


@inline
def partition(points: Array, order: Array, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection, in place, on the rows ``low`` to ``high`` inclusive.

    Afterwards no row before ``middle`` is larger along ``axis`` than a row from there on. The
    entries of ``order`` move with their rows.
    """
    while low < high:
        pivot, left, right = points[middle, axis], low, high
        while left <= right:
            # Unsigned indices spare Numba's test for negative ones.
            while points[np.uint64(left), axis] < pivot:
                left += 1
            while points[np.uint64(right), axis] > pivot:
                right -= 1
            if left <= right:
                a, b = np.uint64(left), np.uint64(right)
                for column in range(points.shape[1]):
                    points[a, column], points[b, column] = points[b, column], points[a, column]
                order[a], order[b] = order[b], order[a]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right
