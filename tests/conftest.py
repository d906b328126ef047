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


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each PyTorch device here. On one thread, since idle ones spin and slow a busy machine."""
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch.device(request.param)
    torch.set_num_threads(before)


@pytest.fixture
def fast_products(device):
    """What callers set for speed: TF32 or bfloat16 products, autocast and inference mode."""
    import torch

    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    with torch.autocast(device.type), torch.inference_mode():
        yield
        assert torch.is_autocast_enabled(device.type)
        assert torch.is_inference_mode_enabled()
    assert torch.get_float32_matmul_precision() == "medium"
    torch.set_float32_matmul_precision(before)


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    return bt.find_neighbors(X, 30), y


@pytest.fixture(scope="session")
def cora():
    data = shared_arrays("cora")
    one_way = sp.coo_array((np.ones(len(data["edges"])), data["edges"].T), (2708, 2708))
    return bt.Graph(one_way + one_way.T), data


@pytest.fixture(scope="module")
def cluster():
    """Two Dask workers on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster
