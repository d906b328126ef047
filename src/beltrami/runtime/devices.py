"""Which backend runs the heavy steps. Neither Dask nor PyTorch is imported until it is chosen."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import scipy.sparse as sp

from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import check_choice
from beltrami.runtime.memory import available_memory

BACKENDS = ("auto", "cpu", "dask", "torch")
# Bytes left for cuBLAS's workspace, which is 32 MB on an H100, and for the allocator's rounding.
_CUDA_RESERVE = 2**26
# A GPU with less free than this is still tried with the smallest tiles; PyTorch says if they fail.
_LEAST_FREE = 2**22

_active: ContextVar[tuple[str, Any]] = ContextVar("backend", default=("auto", None))


class _MissingDeviceError(ValueError):
    """A device that is well named, but not on this machine."""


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
        raise _MissingDeviceError(
            f"device={name!r} is not available: PyTorch finds {torch.cuda.device_count()} CUDA "
            "devices here. Install an NVIDIA driver and a CUDA build of PyTorch "
            "(https://pytorch.org/get-started), or pass device='cpu'."
        )
    if device.type == "cuda" and device.index is None:
        # Plain "cuda" is each thread's own current device, and the pool's threads start on 0.
        return torch.device("cuda", torch.cuda.current_device())
    return device


def is_missing(backend: str, device: Any) -> bool:
    """Whether this asks for PyTorch, or a CUDA device, that this machine lacks."""
    try:
        return backend == "torch" and _device(device) is None
    except (ImportError, _MissingDeviceError):
        return True


@contextmanager
def _plain_torch() -> Iterator[None]:
    """Set this thread's inference mode and autocast aside. The pool's threads have neither."""
    import torch

    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        yield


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
        with _plain_torch() if backend == "torch" else nullcontext():
            yield
    finally:
        _active.reset(token)


def torch_device() -> Any:
    """The PyTorch device while ``backend="torch"`` is active, else None."""
    return _active.get()[1]


def free_bytes(device: Any) -> float:
    """The memory that new tensors can take, counting what PyTorch holds in reserve."""
    if device.type != "cuda":
        return float(available_memory())
    import torch

    free, total = torch.cuda.mem_get_info(device)
    allowed = total * torch.cuda.get_per_process_memory_fraction(device.index)
    within_reach = min(free + torch.cuda.memory_reserved(device), allowed)
    return float(
        max(within_reach - torch.cuda.memory_allocated(device) - _CUDA_RESERVE, _LEAST_FREE)
    )


def from_tensor(X: Data) -> Data:
    """A PyTorch tensor's numbers in a NumPy or SciPy array; anything else as it is."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(X, torch.Tensor):
        return X
    X = X.detach().cpu()
    if X.is_floating_point() and X.dtype not in (torch.half, torch.double):
        X = X.float()  # NumPy has no bfloat16 or float8, and float32 holds them exactly.
    if X.layout == torch.strided:
        return X.numpy(force=True)
    cells = X.to_sparse_coo().coalesce()
    values = cells.values().double().numpy()
    return sp.coo_array((values, tuple(cells.indices().numpy())), tuple(X.shape))


def is_dask_array(X: Data) -> bool:
    return type(X).__module__.startswith("dask.array")


def on_dask(X: Data) -> bool:
    """Whether the search of ``X`` is to run on a Dask cluster."""
    backend = _active.get()[0]
    return backend == "dask" or (backend == "auto" and is_dask_array(X))
