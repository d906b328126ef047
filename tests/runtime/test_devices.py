import subprocess
import sys

import numpy as np
import pytest

import beltrami as bt
from beltrami import find_neighbors
from beltrami.runtime.devices import torch_device, using

ROWS = [[0.0], [1.0], [3.0]]


def test_the_cpu_path_imports_no_extra():
    script = """
import sys, numpy as np, beltrami as bt
bt.find_neighbors(np.eye(30), 3).query(np.eye(30))
print(sorted({"dask", "distributed", "torch", "zarr", "h5py"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("backend", "module", "extra"), [("dask", "distributed", "dask"), ("torch", "torch", "gpu")]
)
def test_a_missing_extra_is_named(monkeypatch, backend, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install '\.\[{extra}\]'"):
        find_neighbors(ROWS, backend=backend)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "gpu"}, "backend must be one of"),
        ({"device": "cuda"}, "needs backend='torch'"),
        ({"backend": "torch", "device": "gpu"}, "device must be"),
        ({"backend": "torch", "device": "cuda:99"}, "CUDA build of PyTorch"),
    ],
)
def test_a_bad_choice_is_explained(options, message):
    pytest.importorskip("torch")
    with pytest.raises(ValueError, match=message):
        find_neighbors(ROWS, **options)


def test_auto_keeps_the_enclosing_choice():
    pytest.importorskip("torch")
    with using("torch", "cpu"):
        with using("auto"):
            assert torch_device().type == "cpu"
        with using("cpu"):
            assert torch_device() is None
    assert torch_device() is None


def test_plain_cuda_is_the_callers_current_device(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    for name, index in ("cuda", 1), ("cuda:0", 0):
        with using("torch", name):
            assert torch_device() == torch.device("cuda", index)


@pytest.mark.parametrize("kind", ["bfloat16", "float16", "int64", "grad", "sparse"])
def test_tensors_are_taken_as_their_numbers(kind, device):
    import torch

    X = np.random.default_rng(0).integers(-50, 50, (60, 12)).astype(np.float32)
    tensor = torch.tensor(X, device=device, requires_grad=kind == "grad")
    tensor = (
        tensor.to_sparse() if kind == "sparse" else tensor.to(getattr(torch, kind, None) or tensor)
    )
    np.testing.assert_array_equal(find_neighbors(tensor).indices, find_neighbors(X).indices)
    model = bt.UMAP(n_epochs=5).fit(tensor)
    np.testing.assert_array_equal(model.transform(tensor), bt.UMAP(n_epochs=5).fit_transform(X))


def test_labels_weights_and_starts_may_be_tensors(device):
    import torch

    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3

    def results(X, y):
        mapped = bt.UMAP(n_epochs=5, init=X).fit_transform(X, y)
        return mapped, bt.KernelPCA(2).fit_transform(X, sample_weight=y + 1)

    given = torch.tensor(X, device=device, requires_grad=True), torch.tensor(y, device=device)
    np.testing.assert_array_equal(results(*given), results(X, y))


@pytest.mark.parametrize("lacks", ["cuda", "torch"])
def test_a_gpu_model_places_rows_on_a_machine_without_one(lacks, device, monkeypatch, tmp_path):
    import torch

    X = np.random.default_rng(0).normal(size=(500, 12))
    model = bt.UMAP(n_epochs=5, backend="torch", device=device).fit(X[:200])
    expected = model.transform(X[200:])
    bt.save(model.set_params(device=torch.device("cuda")), tmp_path / "model")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    if lacks == "torch":
        monkeypatch.setitem(sys.modules, "torch", None)
    loaded = bt.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.transform(X[200:]), expected, atol=1e-5)
    with pytest.raises((ImportError, ValueError), match=r"needs the package|is not available"):
        loaded.fit(X)
