"""A memory map by name, so that a worker opens the file and is not sent its contents."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beltrami.runtime.arrays import Array


def _fingerprint(rows: Array) -> bytes:
    return hashlib.sha256(rows[:: 1 + len(rows) // 64].tobytes()).digest()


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

    def is_here(self) -> bool:
        """Whether this machine has the same file under the same name."""
        try:
            return _fingerprint(self.open()) == self.fingerprint
        except (OSError, ValueError):
            return False

    def call(self, job: Callable[..., Any], rows: slice, *arguments: Any) -> Any:
        return job(self.open()[rows], *arguments)
