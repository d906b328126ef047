"""Sums of products of signed bytes, four to a lane, which recent processors do in one instruction.

LLVM does not find that instruction by itself, so it is chosen here by the processor's features.
The sums are whole numbers, so every choice gives the same bits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import INT16, INT32, Emitter, instruction

#: The bytes that ``byte_products`` takes at a time. Its rows are a whole number of these long.
ROW_STEP = 64
#: The rows that it takes at a time: their waits for memory overlap.
BATCH = 8

_INT8 = ir.IntType(8)


@dataclass(frozen=True)
class _Native:
    """An instruction on ``lanes`` lanes of ``element``. x86 takes one side as unsigned."""

    name: str
    lanes: int
    element: Any
    unsigned: bool


# By the feature that a processor must have, best first.
_NATIVE = {
    "+avx512vnni": _Native("llvm.x86.avx512.vpdpbusd.512", 16, INT32, unsigned=True),
    "+avxvnni": _Native("llvm.x86.avx512.vpdpbusd.256", 8, INT32, unsigned=True),
    "+dotprod": _Native("llvm.aarch64.neon.sdot.v4i32.v16i8", 4, _INT8, unsigned=False),
}


class Quads(Emitter):
    """Works on vectors of int32 in which each lane holds four int8."""

    @cached_property
    def _native(self) -> _Native | None:
        features = self.context.codegen().magic_tuple()[2].split(",")
        return next((native for name, native in _NATIVE.items() if name in features), None)

    def offset(self, query_sum: Any) -> Any:
        """What ``add_quads`` must start from, or have added, for a query with this sum of bytes."""
        unsigned = self._native is not None and self._native.unsigned
        return self.builder.mul(query_sum, INT32(-128 if unsigned else 0))

    def add_quads(self, total: Any, points: Any, query: Any) -> Any:
        """``total`` plus, in each lane, the four products of ``points`` and ``query``."""
        build, native, width = self.builder, self._native, total.type.count
        if native is None:
            return self._add_as_words(total, points, query)
        if native.unsigned:  # Flipping a byte's top bit adds 128, which ``offset`` takes off.
            points = build.xor(points, points.type(0x80808080))
        sums = ir.VectorType(INT32, native.lanes)
        factors = ir.VectorType(native.element, 32 * native.lanes // native.element.width)
        kind = ir.FunctionType(sums, [sums, factors, factors])
        function = cgutils.get_or_insert_function(build.module, kind, native.name)
        parts = []
        for start in range(0, width, native.lanes):
            lanes = range(start, start + native.lanes)
            before, *sides = (self.pick(whole, whole, lanes) for whole in (total, points, query))
            parts.append(
                build.call(function, [before, *(build.bitcast(s, factors) for s in sides)])
            )
        return self.joined(parts)

    def joined(self, parts: list[Any]) -> Any:
        """1, 2, 4 or more equal vectors, laid end to end."""
        while len(parts) > 1:
            lanes = range(2 * parts[0].type.count)
            parts = [self.pick(parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
        return parts[0]

    def added_in_pairs(self, vector: Any) -> Any:
        """The sums of lanes 0 and 1, of 2 and 3, and so on."""
        count = vector.type.count
        return self.builder.add(*(self.pick(vector, vector, range(at, count, 2)) for at in (0, 1)))

    def _add_as_words(self, total: Any, points: Any, query: Any) -> Any:
        """The even bytes and then the odd ones, as int16, which LLVM multiplies in pairs."""
        build, count = self.builder, 2 * total.type.count
        words, wide = ir.VectorType(INT16, count), ir.VectorType(INT32, count)
        for shift in (8, 0):
            raised = (
                build.shl(build.bitcast(side, words), words(shift)) for side in (points, query)
            )
            products = build.mul(*(build.sext(build.ashr(side, words(8)), wide) for side in raised))
            total = build.add(total, self.added_in_pairs(products))
        return total


@instruction(types.none, Quads)
def byte_products(
    code: Quads, query: Any, query_sum: Any, rows: Any, which: Any, start: Any, out: Any
) -> None:
    """``out[c] = query[0] @ rows[which[c]]`` for ``BATCH`` places c from ``start`` on.

    ``query`` and ``rows`` are int8, ``which`` is uint32, and ``query_sum`` adds up the query.
    """
    build, lanes = code.builder, ROW_STEP // 4
    vector = ir.VectorType(INT32, lanes)
    places = (build.add(start, start.type(c)) for c in range(BATCH))
    points = [build.zext(code.read(which, (place,), INT32), start.type) for place in places]
    totals = [cgutils.alloca_once_value(build, vector(None)) for _ in points]
    steps = build.udiv(code.length(rows, 1), start.type(ROW_STEP))
    with cgutils.for_range(build, steps) as step:
        at = build.mul(step.index, start.type(ROW_STEP))
        shared = code.read(query, (0, at), vector)
        for point, total in zip(points, totals, strict=True):
            row = code.read(rows, (point, at), vector)
            build.store(code.add_quads(build.load(total), row, shared), total)
    # Adding neighbouring lanes again and again leaves one lane for each point.
    sums = code.joined([build.load(total) for total in totals])
    while sums.type.count > BATCH:
        sums = code.added_in_pairs(sums)
    offset = code.splat(code.offset(build.trunc(query_sum, INT32)), BATCH)
    code.write(out, (start,), build.add(sums, offset))
