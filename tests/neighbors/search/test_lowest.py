import numba
import numpy as np
import pytest

from beltrami.neighbors.search.lowest import append, empty_buffers, finish, in_order
from beltrami.runtime.simd.masks import lanes_below
from beltrami.runtime.simd.panels import LANES


@numba.njit
def keep_lowest(scores, buffers, size):
    for start in range(0, scores.shape[1], LANES):
        append(buffers, 0, scores, 0, start, lanes_below(scores, start, buffers[3][0]), start, size)
    finish(buffers, size)


@pytest.mark.parametrize(("n", "values"), [(LANES, 10**6), (3200, 10**6), (3200, 20)])
def test_the_lowest_scores_are_kept_through_ties_and_a_short_buffer_is_filled(n, values):
    scores = np.random.default_rng(0).integers(values, size=(1, n)).astype(np.float32)
    keep_lowest(scores, buffers := empty_buffers(1, 50), 50)
    found, filling = np.split(in_order(*buffers[:2], 50)[0], [n])
    np.testing.assert_array_equal(scores[0, found], np.sort(scores[0])[:50])
    assert len(set(found)) == len(found)
    assert (filling == -1).all()
