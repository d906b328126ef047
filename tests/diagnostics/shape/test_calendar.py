import numpy as np
import pytest

import beltrami as bt
from beltrami.diagnostics.shape.calendar import calendar_cycles
from tests.data import shared_file


def series(seed, n=2000):
    """Random walks, trends and noise, at even or uneven times, over days to years."""
    random = np.random.default_rng(seed)
    span = np.exp(random.uniform(np.log(3), np.log(4000)))
    days = 19_000 + span * (np.sort(random.random(n)) if seed % 2 else np.arange(n) / n)
    if seed % 3 == 0:  # Office hours.
        days = np.sort(np.floor(days) + (9 + 8 * (days % 1)) / 24)
    steps = random.normal(size=(n, 3))
    kinds = steps, steps.cumsum(axis=0), steps.cumsum(axis=0).cumsum(axis=0), steps + days[:, None]
    return kinds[seed // 6 % 4], days


def test_walks_trends_and_noise_seldom_have_a_cycle():
    assert sum(bool(calendar_cycles(*series(seed), 0)) for seed in range(150)) <= 3


@pytest.mark.parametrize(("name", "length"), [("daily", 1), ("weekly", 7), ("yearly", 365.25)])
def test_a_wave_in_noise_is_found_with_its_share_of_the_variance(name, length):
    random = np.random.default_rng(0)
    days = 19_000 + random.uniform(0, 9 * length, 4000)
    X = random.normal(size=(4000, 3))
    X[:, 1] += np.sqrt(2) * np.sin(2 * np.pi * days / length)
    [cycle] = calendar_cycles(X, days, 0)
    assert cycle.name == name
    np.testing.assert_allclose(cycle.explained, [0, 0.5, 0], atol=0.05)


def test_an_office_has_a_daily_cycle_above_all_in_its_light():
    result = bt.explore(shared_file("occupancy.txt"), methods="pca")
    [finding] = [one for one in result.report.findings if one.topic == "Cycle"]
    assert finding.headline == "The rows follow a daily cycle."
    assert "“Light”" in finding.detail
