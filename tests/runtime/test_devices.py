import subprocess
import sys

import pytest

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
