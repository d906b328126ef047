"""Compares a dense row with a sparse one whose entries are packed in one int32 each.

An entry's low bits are its column, and the rest is its value, a whole number of steps.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import FLOAT32, INT32, INT64, Emitter, instruction

#: Entries in a cache line. A packed row is filled up to a whole number of lines with zeros.
LINE = 16

_FLOATS, _INTS = ir.VectorType(FLOAT32, LINE), ir.VectorType(INT32, LINE)


def _gathered(code: Emitter, dense: Any, entries: Any, at: Any, columns: Any) -> Any:
    """Lane by lane, which every processor can do, and a third quicker than AVX-512's gather."""
    build, values = code.builder, _FLOATS(ir.Undefined)
    for lane in range(LINE):
        entry = code.read(entries, (build.add(at, at.type(lane)),), INT32)
        column = build.zext(build.and_(entry, columns), INT64)
        values = build.insert_element(values, code.read(dense, (column,), FLOAT32), INT32(lane))
    return values


def _magnitudes(code: Emitter, values: Any) -> Any:
    build = code.builder
    return build.bitcast(build.and_(build.bitcast(values, _INTS), _INTS(2**31 - 1)), _FLOATS)


@instruction(types.float32)
def packed_shared(
    code: Emitter,
    dense: Any,
    entries: Any,
    start: Any,
    stop: Any,
    column_mask: Any,
    step: Any,
    absolute: Any,
) -> Any:
    """Σ 2xy over the entries from ``start`` to ``stop``, or Σ |x| + |y| − |x − y| if ``absolute``.

    y is an entry's value times ``step``, and x is ``dense`` in its column.
    """
    build, columns = code.builder, code.builder.trunc(column_mask, INT32)
    value_mask = code.splat(build.not_(columns), LINE)
    steps = code.splat(build.fptrunc(step, FLOAT32), LINE)
    total = cgutils.alloca_once_value(build, _FLOATS(None))
    with cgutils.for_range_slice(build, start, stop, start.type(LINE)) as (at, _):
        x = _gathered(code, dense, entries, at, columns)
        whole = build.and_(code.read(entries, (at,), _INTS), value_mask)
        y = build.fmul(build.sitofp(whole, _FLOATS), steps)
        size_x, size_y, gap = (_magnitudes(code, v) for v in (x, y, build.fsub(x, y)))
        overlap, product = build.fsub(build.fadd(size_x, size_y), gap), build.fmul(x, y)
        shared = build.select(absolute, overlap, build.fadd(product, product))
        build.store(build.fadd(build.load(total), shared), total)
    sums = build.load(total)
    while (half := sums.type.count // 2) > 0:
        sums = build.fadd(*(code.pick(sums, sums, range(at, at + half)) for at in (0, half)))
    return build.extract_element(sums, INT32(0))
