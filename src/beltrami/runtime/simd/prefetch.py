"""Asks for memory before a kernel needs it, where the processor cannot guess what comes next."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import INT32, Emitter, instruction


@instruction(types.none)
def prefetch(code: Emitter, array: Any, offset: Any) -> None:
    """Start loading the cache line ``offset`` bytes into ``array``. Past its end does no harm."""
    build, pointer = code.builder, cgutils.voidptr_t
    kind = ir.FunctionType(ir.VoidType(), [pointer, INT32, INT32, INT32])
    function = build.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    place = build.gep(build.bitcast(array.data, pointer), [offset])
    for_reading, into_every_level, as_data = INT32(0), INT32(3), INT32(1)
    build.call(function, [place, for_reading, into_every_level, as_data])
