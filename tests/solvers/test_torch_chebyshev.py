import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

import beltrami as bt
from beltrami.runtime.devices import using
from beltrami.solvers.routes import Problem
from tests.data import swiss_roll


@pytest.fixture
def only_the_device(monkeypatch):
    for route in "polynomial_trial", "polynomial", "multilevel", "shift_invert":
        monkeypatch.setattr(Problem, route, lambda *_: pytest.fail("fell back to the CPU"))


def test_a_cycle_has_each_double_eigenvalue_twice(only_the_device, device):
    step = sp.eye_array(500, k=1) + sp.eye_array(500, k=499)
    with using("torch", device):
        values = bt.Graph(step + step.T).spectrum(7)[0]
    assert_allclose(values, np.sort(2 - 2 * np.cos(np.arange(500) * np.pi / 250))[:7], atol=1e-12)


@pytest.mark.parametrize("X", [swiss_roll(1500)[0], load_digits().data], ids=["roll", "digits"])
def test_eigenmaps_agree_with_a_dense_solver(X, only_the_device, device, fast_products):
    neighbors = bt.find_neighbors(X, 15)
    expected = bt.SpectralEmbedding(eigen_solver="dense").fit_transform(neighbors)
    found = bt.SpectralEmbedding(backend="torch", device=device).fit_transform(neighbors)
    assert_allclose(found, expected, atol=1e-7)


def test_a_problem_that_does_not_fit_the_device_is_solved_on_the_cpu(device, monkeypatch):
    monkeypatch.setattr("beltrami.solvers.torch_chebyshev.free_bytes", lambda device: 0)
    step = sp.eye_array(500, k=1) + sp.eye_array(500, k=499)
    with using("torch", device):
        values = bt.Graph(step + step.T).spectrum(3)[0]
    assert_allclose(values[1:], 2 - 2 * np.cos(np.pi / 250), atol=1e-12)
