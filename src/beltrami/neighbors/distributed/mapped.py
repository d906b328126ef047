"""A memory map by name, so that a worker opens the file and is not sent its contents."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beltrami.runtime.arrays import Array

# Touching one row can map megabytes around it.
_ROWS_A_MAP = 64


def _fingerprint(rows: Array) -> bytes:
    return hashlib.sha256(rows[:: 1 + len(rows) // 16].tobytes()).digest()


@dataclass(frozen=True)
class MappedFile:
    path: str
    offset: int
    shape: tuple[int, ...]
    dtype: str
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
        return cls(str(whole.filename), offset, rows.shape, rows.dtype.str, _fingerprint(rows))

    def open(self) -> Array:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))

    def read(self, at: Array) -> Array:
        """The rows ``at``. The map is dropped every few rows, or its pages would pile up."""
        parts = np.array_split(at.ravel(), 1 + at.size // _ROWS_A_MAP)
        return np.concatenate([self.open()[part] for part in parts]).reshape(
            *at.shape, self.shape[1]
        )

    def is_here(self) -> bool:
        """Whether this machine has the same file under the same name."""
        try:
            return _fingerprint(self.open()) == self.fingerprint
        except (OSError, ValueError):
            return False

    def call(self, job: Callable[..., Any], rows: slice, *arguments: Any) -> Any:
        return job(self.open()[rows], *arguments)
