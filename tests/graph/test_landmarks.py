import numpy as np
import pytest

from beltrami.graph.landmarks import random_points, weighted_points


@pytest.mark.parametrize("unit", [1, 1e-3, 7e200])
def test_whole_masses_are_drawn_like_the_rows_that_they_count(unit):
    copies = np.random.default_rng(0).integers(0, 4, 500)
    rows = np.repeat(np.arange(500), copies)
    expected, times = np.unique(random_points(rows, 60, 3), return_counts=True)
    points, masses = weighted_points(copies * unit, 60, 3)
    assert points.tolist() == expected.tolist()
    assert masses == pytest.approx(times * unit * len(rows) / 60)


def test_a_tiny_mass_does_not_upset_the_draw():
    points, masses = weighted_points(np.r_[1e-320, np.ones(100), 100.0, 0], 10, 0)
    assert points[0] > 0
    assert (points[-1], masses[-1]) == (101, 100)
