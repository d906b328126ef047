import signal

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

import beltrami as bt
from tests.data import shared_arrays


@pytest.fixture
def ctrl_c():
    """Let SIGINT raise KeyboardInterrupt, also in a background job, which ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    return bt.find_neighbors(X, 30), y


@pytest.fixture(scope="session")
def cora():
    data = shared_arrays("cora")
    one_way = sp.coo_array((np.ones(len(data["edges"])), data["edges"].T), (2708, 2708))
    return bt.Graph(one_way + one_way.T), data
