"""The decorators that compile inner loops.

Pass each kernel one dtype and layout, so that it compiles once.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from beltrami.runtime.fingerprints import record_source
from beltrami.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them use vector instructions. NaN and infinity keep their meaning.
_FAST_MATH = ("reassoc", "contract", "arcp", "nsz")


def _compile(function: Function, **options: Any) -> Function:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled = numba.njit(fastmath=set(_FAST_MATH), **options)(function)
    with suppress(OSError):  # A function without a source file compiles in each process.
        record_source(function)
        compiled._cache = KernelCache(function, {**options, "fastmath": _FAST_MATH})
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Compile a step that only other kernels call, for LLVM to merge into them."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def inline_borrowing(function: Function) -> Function:
    """``inline``, for a step that neither makes nor returns an array.

    It counts no references to its arguments. Numba cannot always drop those counts by itself, and
    in a hot loop each is an atomic instruction.
    """
    return _compile(function, no_cpython_wrapper=True, forceinline=True, _nrt=False)
