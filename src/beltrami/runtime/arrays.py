"""Names for the array types in signatures, and arrays that suit vector instructions."""

import math
from typing import Any, TypeAlias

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
