"""The decorators that compile inner loops.

Pass each kernel one dtype and layout, so that it compiles once.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher

from beltrami.runtime.fingerprints import record_source
from beltrami.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them use vector instructions. NaN and infinity keep their meaning.
_FAST_MATH = ("reassoc", "contract", "arcp", "nsz")


class _Compiled(CPUDispatcher):
    """Numba would compile a step again for each constant that a kernel passes it, such as the 0
    that starts a count. LLVM folds those constants in any case, when it merges the step."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([numba.types.unliteral(kind) for kind in args], kws)


def _compile(function: Function, **options: Any) -> Function:
    options.update(nopython=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled = _Compiled(function, targetoptions={**options, "fastmath": set(_FAST_MATH)})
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
