"""Compilation of inner loops.

Numba's cache does not notice a change in another file, so keep a kernel in the same file as the
kernels it calls. Pass each kernel one dtype and layout, so that it compiles once.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them use vector instructions. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def _compile(function: Function, **options: Any) -> Function:
    options.update(nogil=True, error_model="numpy", fastmath=_FAST_MATH)
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder can hold the cache: a read-only install and home.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compile(function, no_cfunc_wrapper=True)


def inline(function: Function) -> Function:
    """Compile a step that only other kernels call, for LLVM to merge into them."""
    return _compile(function, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
