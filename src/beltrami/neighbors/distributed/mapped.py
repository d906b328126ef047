"""A memory map by name, so that a worker opens the file and is not sent its contents."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beltrami.runtime.arrays import Array

# Touching one row can map megabytes around it.
_ROWS_A_MAP = 64
# Dask counts mapped pages as a worker's memory, and starts to spill results at 0.7 of its limit.
# Maps may take this share, which leaves the rest for the index.
_MAPPED_SHARE = 0.5


def _fingerprint(rows: Array) -> bytes:
    return hashlib.sha256(rows[:: 1 + len(rows) // 16].tobytes()).digest()


def _room_for_a_map() -> float:
    """The bytes that one task may map. Pages count once for each task that has touched them."""
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return _MAPPED_SHARE * limit / worker.state.nthreads if limit else np.inf


@dataclass(frozen=True)
class MappedFile:
    """Rows in a file. Indexing reads a copy of some, and keeps none of the file in memory."""

    path: str
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fingerprint: bytes

    @classmethod
    def of(cls, rows: Array) -> Self | None:
        """None unless ``rows`` are consecutive in a named file."""
        whole = rows
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (isinstance(whole, np.memmap) and whole.filename and rows.flags.c_contiguous):
            return None
        if whole.mode == "c":  # Its changes are in the client's memory alone.
            return None
        offset = whole.offset + rows.ctypes.data - whole.ctypes.data
        return cls(str(whole.filename), offset, rows.shape, rows.dtype, _fingerprint(rows))

    def open(self) -> Array:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))

    def __getitem__(self, at: Array) -> Array:
        """The rows ``at``. The map is dropped every few rows, or its pages would pile up."""
        wanted, rows = at.ravel(), np.empty((at.size, self.shape[1]), self.dtype)
        for start in range(0, len(wanted), _ROWS_A_MAP):
            part = slice(start, start + _ROWS_A_MAP)
            rows[part] = self.open()[wanted[part]]
        return rows.reshape(*at.shape, self.shape[1])

    def is_here(self) -> bool:
        """Whether this machine has the same file under the same name."""
        try:
            return _fingerprint(self.open()) == self.fingerprint
        except (OSError, ValueError):
            return False

    def on_slice(self, job: Callable[..., Any], rows: slice, *arguments: Any) -> Any:
        """On a worker: ``job(these rows, *arguments)``."""
        return job(self.open()[rows], *arguments)

    def on_rows(self, job: Callable[..., Any], at: Array, *arguments: Any) -> Any:
        """On a worker: ``job(all rows, at, *arguments)``, for a job that reads the rows ``at``.

        Scattered rows bring most of the file into memory. Where it has no room, the job gets this
        object in place of a map, which is slower.
        """
        fits = math.prod(self.shape) * self.dtype.itemsize <= _room_for_a_map()
        return job(self.open() if fits else self, at, *arguments)
