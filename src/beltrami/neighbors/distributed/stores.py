"""Checks that every worker sees the Zarr stores that a Dask array reads.

Zarr takes a missing chunk for one that was never written, and gives zeros. A worker that lacks the
store, as when its path is relative, would read all its rows that way.
"""

import hashlib
import io
import sys
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Data


def _zarr_arrays(X: Data) -> list[Any]:
    """The Zarr arrays in the tasks of ``X``. Pickling is what reaches into any kind of task."""
    import cloudpickle

    zarr, found = sys.modules["zarr"], {}

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if isinstance(value, zarr.Array):
                found[id(value)] = value
            return "left out" if isinstance(value, zarr.Array | np.ndarray) else None

    Finder(io.BytesIO()).dump(X.__dask_graph__())
    # A store in memory travels with its tasks.
    return [each for each in found.values() if not isinstance(each.store, zarr.storage.MemoryStore)]


def _fingerprint(array: Any) -> Any:
    """The shape and first row of what this process finds in the array's place; None if nothing."""
    import zarr

    try:
        found = zarr.open_array(array.store_path)
    except (OSError, ValueError):
        return None
    first = np.asarray(found[:1] if found.ndim else found[...])
    return found.shape, hashlib.sha256(repr(first.tolist()).encode()).digest()


def check_stores_are_shared(client: Any, X: Data) -> None:
    """Raise if a worker finds no store, or another one, where the Dask array ``X`` reads one."""
    if "zarr" not in sys.modules:
        return
    for array in _zarr_arrays(X):
        here = _fingerprint(array)
        for worker, there in client.run(_fingerprint, array).items():
            if there is None or there != here:
                raise ValueError(
                    f"The Dask worker {worker} does not see the Zarr store {array.store_path}, and "
                    "would read zeros or other rows in its place. Open the store by an absolute "
                    "path that is the same on every worker."
                )
