"""Names for the array types in signatures, and arrays that suit vector instructions."""

import math
from collections.abc import Sized
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A SciPy sparse array, CSR unless stated. SciPy ships no types.
Sparse: TypeAlias = Any
#: What a caller may pass as rows: an array, a sparse matrix, a DataFrame or nested lists.
Data: TypeAlias = Any

#: The bytes that move between memory and cache at once, on x86 and most ARM processors.
CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """``np.empty``, starting on a cache line, so that no vector straddles two."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE // itemsize, dtype)
    skip = -memory.ctypes.data % CACHE_LINE // itemsize
    return memory[skip : skip + size].reshape(shape)


def count_rows(X: Data) -> int:
    """The rows of input that has not been checked yet, or 0 if it has none."""
    shape = getattr(X, "shape", None)
    if shape is not None:
        return cast(int, shape[0]) if len(shape) else 0
    return len(X) if isinstance(X, Sized) else 0
