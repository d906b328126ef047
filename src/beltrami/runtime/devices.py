"""Which backend runs the heavy steps. Neither Dask nor PyTorch is imported until it is chosen."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import check_choice

BACKENDS = ("auto", "cpu", "dask", "torch")

_active: ContextVar[tuple[str, Any]] = ContextVar("backend", default=("auto", None))


def require(module: str, purpose: str, extra: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the package {module!r}. "
            f"In your clone of Beltrami, run: pip install '.[{extra}]'"
        ) from error


def _device(name: Any) -> Any:
    torch = require("torch", "backend='torch'", "gpu")
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda' or one such as 'cuda:1', not {name!r}.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={name!r} is not available: PyTorch finds {torch.cuda.device_count()} CUDA "
            "devices here. Install an NVIDIA driver and a CUDA build of PyTorch "
            "(https://pytorch.org/get-started), or pass device='cpu'."
        )
    return device


@contextmanager
def using(backend: str = "auto", device: Any = None) -> Iterator[None]:
    """Run the enclosed work on ``backend``.

    ``auto`` keeps the enclosing choice. Without one it is the CPU, or Dask for a Dask array.
    """
    check_choice("backend", backend, BACKENDS)
    if backend != "torch" and device is not None and str(device) != "cpu":
        raise ValueError(f"device={device!r} needs backend='torch', not {backend!r}.")
    if backend == "dask":
        require("distributed", "backend='dask'", "dask")
    chosen = backend, _device(device) if backend == "torch" else None
    token = _active.set(_active.get() if backend == "auto" else chosen)
    try:
        yield
    finally:
        _active.reset(token)


def torch_device() -> Any:
    """The PyTorch device while ``backend="torch"`` is active, else None."""
    return _active.get()[1]


def is_dask_array(X: Data) -> bool:
    return type(X).__module__.startswith("dask.array")


def on_dask(X: Data) -> bool:
    """Whether the search of ``X`` is to run on a Dask cluster."""
    backend = _active.get()[0]
    return backend == "dask" or (backend == "auto" and is_dask_array(X))
