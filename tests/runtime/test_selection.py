import numpy as np
import pytest

from beltrami.runtime.compilation import kernel
from beltrami.runtime.selection import partition


@kernel
def split(points, order, axis, low, high, middle):
    partition(points, order, axis, low, high, middle)


@pytest.mark.parametrize("middle", [10, 37, 89])
def test_the_middle_row_has_its_rank_and_rows_keep_their_numbers(middle):
    given = np.random.default_rng(0).integers(0, 20, (100, 3)).astype(float)
    points, order = given.copy(), np.arange(100)
    split(points, order, 1, 10, 89, middle)
    np.testing.assert_array_equal(points, given[order])
    assert sorted(order[10:90]) == list(range(10, 90))
    assert points[middle, 1] == np.sort(given[10:90, 1])[middle - 10]
    assert points[10 : middle + 1, 1].max() == points[middle:90, 1].min()
