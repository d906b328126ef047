"""Transport from noise to sites, against an exact assignment."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtr

from beltrami.geometry.transport import Transport
from tests.diagnostics.shapes import blob


def carried(sites, n):
    transport, rng = Transport.to(sites, 0), np.random.default_rng(1)
    noise = rng.normal(size=(n, sites.shape[1]))
    return transport, noise, transport.places(noise, rng.random(n))


def far_modes(d):
    return np.repeat(blob(4, d) * [[1], [1], [1], [100]], [100, 100, 50, 6], axis=0)


@pytest.mark.parametrize(
    "sites", [blob(256, 2), blob(256, 4) ** 3, far_modes(3), np.ones((256, 2))]
)
def test_each_site_gets_its_share(sites):
    shares = np.bincount(carried(sites, 100_000)[2].astype(int)) * 256 / 100_000
    assert len(shares) == 256
    assert shares.std() < 0.08  # Chance alone gives 0.05.


def test_on_a_line_it_is_the_normal_distribution_function():
    _, noise, places = carried(np.linspace(0, 1, 256)[:, None], 2000)
    assert np.abs(places / 256 - ndtr(noise[:, 0])).mean() < 0.03


def test_it_costs_little_more_than_the_best_assignment():
    transport, noise, places = carried(blob(256, 2) ** 3 @ [[1, 1], [0, 1]], 1024)
    products = noise @ transport.sites[places.astype(int)].T
    assert np.trace(products) > 0.98 * products[linear_sum_assignment(products, True)].sum()
