from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from beltrami.clustering.dips import _SHALLOW, dip, profile


def side(depths):
    return profile(np.sort(depths), np.ones(len(depths)), 0.01)


def plain_dip(left, right, gap):
    """Given their sum, two Poisson counts are binomial."""

    def rise(count, width, edges, within):
        beside, widths = within[1:] - within[0], edges[1:] - edges[0]
        share, total = _SHALLOW * width / (_SHALLOW * width + widths), count + beside
        ratios = binom.logpmf(count, total, count / total) - binom.logpmf(count, total, share)
        return ratios[count < share * total].max(initial=0)

    windows = []
    for a, b in product(range(len(left[0])), range(len(right[0]))):
        window = left[1][a] + right[1][b], left[0][a] + right[0][b] + gap
        sides = [part[a:] for part in left], [part[b:] for part in right]
        windows.append(min(rise(*window, *each) for each in sides))
    return max(windows)


@pytest.mark.parametrize("gap", [0.1, 1.0])
def test_the_evidence_is_the_best_likelihood_ratio_on_the_weaker_side(gap):
    rng, edges = np.random.default_rng(0), np.array([0.0, 1, 2, 4, 8])
    left, right = ((edges, np.r_[0, rng.poisson([3, 9, 30, 50]).cumsum()] * 1.0) for _ in range(2))
    assert_allclose(dip(left, right, gap), plain_dip(left, right, gap))
    assert dip(left, right, gap) > 1


def test_a_profile_counts_the_rows_up_to_each_depth():
    depths = np.random.default_rng(0).random(1000)
    edges, within = side(depths)
    assert (within[0], within[-1]) == (0, 1000)
    assert_allclose(within, (depths < edges[:, None]).sum(axis=1), atol=6)


def test_a_valley_is_a_dip_and_a_step_or_an_even_spread_is_none():
    even, rising = np.linspace(0, 1, 300), np.sqrt(np.linspace(0, 1, 300))
    assert dip(side(rising), side(rising), 0.0) > 10
    assert dip(side(even), side(even), 0.0) < 0.1
    assert dip(side(even), side(10 * even), 0.0) < 0.1
