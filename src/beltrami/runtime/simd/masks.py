"""Picks some of ``LANES`` four-byte values by a mask with one bit for each, without branches.

Places in arrays are flat ones.
"""

from itertools import chain
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import FLOAT32, INT32, INT64, Emitter, instruction
from beltrami.runtime.simd.panels import LANES

#: The values that a lane keeps. Of the 20 lowest in all lanes, three in each lose under 1%.
DEPTH = 3
# The lanes that AVX-512 moves together at a time.
_COMPRESSED = 16
_FLOATS, _INTS = ir.VectorType(FLOAT32, LANES), ir.VectorType(INT32, LANES)


def _as_mask(code: Emitter, flags: Any) -> Any:
    return code.builder.zext(code.builder.bitcast(flags, ir.IntType(LANES)), INT64)


def _numbers(code: Emitter, first: Any) -> Any:
    build = code.builder
    return build.add(code.splat(build.trunc(first, INT32), LANES), _INTS(list(range(LANES))))


@instruction(types.int64)
def lanes_below(code: Emitter, values: Any, start: Any, limit: Any) -> Any:
    """A mask of the float32 ``values`` from ``start`` on that are under ``limit``."""
    build = code.builder
    limits = code.splat(build.fptrunc(limit, FLOAT32), LANES)
    return _as_mask(code, build.fcmp_ordered("<", code.read(values, (start,), _FLOATS), limits))


@instruction(types.int64)
def lanes_at_most(code: Emitter, values: Any, start: Any, limit: Any) -> Any:
    """A mask of the int32 ``values`` from ``start`` on that are at most ``limit``."""
    build = code.builder
    limits = code.splat(build.trunc(limit, INT32), LANES)
    return _as_mask(code, build.icmp_signed("<=", code.read(values, (start,), _INTS), limits))


@instruction(types.int64)
def count_lanes(code: Emitter, mask: Any) -> Any:
    """How many lanes are in ``mask``."""
    return code.builder.ctpop(mask)


@instruction(types.int64)
def lowest_lane(code: Emitter, mask: Any) -> Any:
    """The place of the lowest bit that is set in ``mask``, which must not be zero."""
    return code.builder.cttz(mask, cgutils.true_bit)


def _write_lanes(code: Emitter, values: Any, mask: Any, out: Any, at: Any) -> None:
    """Write the mask's lanes side by side from ``at`` on. Up to ``LANES`` places change."""
    build = code.builder
    if not code.has("+avx512f"):
        held, left = (cgutils.alloca_once_value(build, value) for value in (values, mask))
        held = build.bitcast(held, INT32.as_pointer())
        with cgutils.for_range(build, build.ctpop(mask)) as loop:
            rest = build.load(left)
            lane = build.gep(held, [build.cttz(rest, cgutils.true_bit)])
            code.write(out, (build.add(at, loop.index),), build.load(lane))
            build.store(build.and_(rest, build.sub(rest, INT64(1))), left)
        return
    ints, flags = (ir.VectorType(kind, _COMPRESSED) for kind in (INT32, cgutils.bool_t))
    kind, name = ir.FunctionType(ints, [ints, ints, flags]), "llvm.x86.avx512.mask.compress.v16i32"
    compress = cgutils.get_or_insert_function(build.module, kind, name)
    for lane in range(0, LANES, _COMPRESSED):
        some = code.pick(values, values, range(lane, lane + _COMPRESSED))
        bits = build.trunc(build.lshr(mask, INT64(lane)), ir.IntType(_COMPRESSED))
        code.write(out, (at,), build.call(compress, [some, some, build.bitcast(bits, flags)]))
        at = build.add(at, build.ctpop(build.zext(bits, INT64)))


@instruction(types.none)
def copy_lanes(code: Emitter, values: Any, start: Any, mask: Any, out: Any, at: Any) -> None:
    """Write to ``out`` the mask's lanes of ``values`` from ``start`` on, without sign bits."""
    unsigned = code.builder.and_(code.read(values, (start,), _INTS), _INTS(2**31 - 1))
    _write_lanes(code, unsigned, mask, out, at)


@instruction(types.none)
def number_lanes(code: Emitter, first: Any, mask: Any, out: Any, at: Any) -> None:
    """Write to ``out`` the numbers of the mask's lanes, counted from ``first``."""
    _write_lanes(code, _numbers(code, first), mask, out, at)


@instruction(types.none)
def keep_in_lanes(
    code: Emitter, values: Any, line: Any, count: Any, first: Any, kept: Any, i: Any
) -> None:
    """Each lane keeps its ``DEPTH`` lowest, of those it has and ``count`` vectors of a line.

    ``kept[i, 0]`` holds the bits of the float32 ``values``, and ``kept[i, 1]`` their numbers, which
    count from ``first``. Values are negative only by rounding.
    """
    build = code.builder
    places = [[(i, part, depth * LANES) for part in (0, 1)] for depth in range(DEPTH)]
    held = [
        [cgutils.alloca_once_value(build, code.read(kept, at, _INTS)) for at in pair]
        for pair in places
    ]
    with cgutils.for_range(build, count) as loop:
        start = build.mul(loop.index, count.type(LANES))
        pair = [code.read(values, (line, start), _INTS), _numbers(code, build.add(first, start))]
        for level in held:  # The lower of two stays, and the other goes on.
            old = list(map(build.load, level))
            lower = build.icmp_signed("<", pair[0], old[0])
            for part in (0, 1):
                build.store(build.select(lower, pair[part], old[part]), level[part])
                pair[part] = build.select(lower, old[part], pair[part])
    for at, value in zip(chain(*places), chain(*held), strict=True):
        code.write(kept, at, build.load(value))
