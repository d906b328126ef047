"""With and without AVX-512, lanes are picked as NumPy's masks pick them."""

import numba
import numpy as np
import pytest

from beltrami.runtime.simd.emitter import Emitter
from beltrami.runtime.simd.masks import copy_lanes, count_lanes, lanes_at_most, number_lanes
from beltrami.runtime.simd.panels import LANES


@pytest.mark.parametrize("portable", [False, True])
def test_the_lanes_of_a_mask_are_copied_and_numbered(portable, monkeypatch):
    if portable:
        monkeypatch.setattr(Emitter, "has", lambda *_: False)

    @numba.njit
    def pick(values, limit, copies, numbers):
        mask = lanes_at_most(values, 1, limit)
        copy_lanes(values, 1, mask, copies, 2)
        number_lanes(100, mask, numbers, 2)
        return count_lanes(mask)

    values = np.random.default_rng(0).integers(50, size=LANES + 1, dtype=np.int32)
    for limit in (-1, 20, 50):
        (copies, numbers), wanted = np.zeros((2, LANES + 2), np.int32), values[1:] <= limit
        count = pick(values, limit, copies, numbers)
        assert copies[: 2 + count].tolist() == [0, 0, *values[1:][wanted]]
        assert numbers[: 2 + count].tolist() == [0, 0, *(100 + np.flatnonzero(wanted))]
