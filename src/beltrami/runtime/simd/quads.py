"""Sums of products of signed bytes, four to a lane, which recent processors do in one instruction.

LLVM does not find that instruction by itself, so it is chosen here by the processor's features.
The sums are whole numbers, so every choice gives the same bits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import INT16, INT32, Emitter, instruction

#: The most bytes that ``byte_products`` takes at a time. Its rows are a whole number of these.
ROW_STEP = 64
#: The rows that it takes at a time: their waits for memory overlap.
BATCH = 8

_INT8 = ir.IntType(8)


def _split(vector: Any, element: Any) -> Any:
    """The type of a register as long as ``vector``, whose lanes are of the type ``element``."""
    return ir.VectorType(element, vector.type.count * vector.type.element.width // element.width)


def _call(build: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return build.call(cgutils.get_or_insert_function(build.module, kind, name), arguments)


def _vnni(bits: int, build: Any, total: Any, points: Any, query: Any) -> Any:
    """It takes one side as unsigned. Flipping a byte's top bit adds 128: see ``Quads.offset``."""
    raised = build.xor(points, points.type(0x80808080))
    return _call(build, f"llvm.x86.avx512.vpdpbusd.{bits}", total.type, total, raised, query)


def _avx2(build: Any, total: Any, points: Any, query: Any) -> Any:
    """The points' signs move to the query. Two products of at most 127 × 127 then fit an int16."""
    octets, words = _split(total, _INT8), _split(total, INT16)
    points, query = build.bitcast(points, octets), build.bitcast(query, octets)
    sizes, signed = (
        _call(build, "llvm.x86.avx2.psign.b", octets, v, points) for v in (points, query)
    )
    pairs = _call(build, "llvm.x86.avx2.pmadd.ub.sw", words, sizes, signed)
    return build.add(total, _call(build, "llvm.x86.avx2.pmadd.wd", total.type, pairs, words(1)))


def _sdot(build: Any, total: Any, points: Any, query: Any) -> Any:
    sides = (build.bitcast(side, _split(total, _INT8)) for side in (points, query))
    return _call(build, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, *sides)


def _add_word_products(build: Any, total: Any, left: Any, right: Any) -> Any:
    """``total`` plus, in each lane, two products of int16. LLVM knows this as one instruction."""
    wide = ir.VectorType(INT32, left.type.count)
    products = build.mul(build.sext(left, wide), build.sext(right, wide))
    lanes = (total.type(list(range(at, wide.count, 2))) for at in (0, 1))
    return build.add(
        total, build.add(*(build.shuffle_vector(products, products, v) for v in lanes))
    )


def _portable(build: Any, total: Any, points: Any, query: Any) -> Any:
    """The even bytes and then the odd ones, as int16."""
    words = _split(total, INT16)
    for shift in (8, 0):
        raised = (build.shl(build.bitcast(side, words), words(shift)) for side in (points, query))
        total = _add_word_products(build, total, *(build.ashr(side, words(8)) for side in raised))
    return total


@dataclass(frozen=True)
class _Way:
    """``add(builder, total, points, query)`` works on one register of ``lanes`` int32.

    It takes each of the points' bytes as ``bias`` more than it is.
    """

    add: Callable[..., Any]
    lanes: int
    bias: int = 0


# By the feature that a processor must have, best first.
_NATIVE = {
    "+avx512vnni": _Way(partial(_vnni, 512), 16, bias=128),
    "+avxvnni": _Way(partial(_vnni, 256), 8, bias=128),
    "+avx2": _Way(_avx2, 8),
    "+dotprod": _Way(_sdot, 4),
}


class Quads(Emitter):
    """Works on vectors of int32 in which each lane holds four int8, none of them −128."""

    @cached_property
    def _way(self) -> _Way:
        return next((way for name, way in _NATIVE.items() if self.has(name)), _Way(_portable, 4))

    @property
    def lanes(self) -> int:
        """Those of one register. Vectors must be a whole number of registers long."""
        return self._way.lanes

    def offset(self, query_sum: Any) -> Any:
        """What ``add_quads`` must start from, or have added, for a query with this sum of bytes."""
        return self.builder.mul(query_sum, INT32(-self._way.bias))

    def add_quads(self, total: Any, points: Any, query: Any) -> Any:
        """``total`` plus, in each lane, the four products of ``points`` and ``query``."""
        parts = []
        for start in range(0, total.type.count, self.lanes):
            lanes = range(start, start + self.lanes)
            registers = (self.pick(whole, whole, lanes) for whole in (total, points, query))
            parts.append(self._way.add(self.builder, *registers))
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


@instruction(types.none, Quads)
def byte_products(
    code: Quads, queries: Any, i: Any, query_sum: Any, rows: Any, which: Any, start: Any, out: Any
) -> None:
    """``out[c] = queries[i] @ rows[which[c]]`` for ``BATCH`` places c from ``start`` on.

    ``queries`` and ``rows`` are int8, ``which`` is uint32, and ``query_sum`` adds up the query.
    """
    build, size = code.builder, start.type(4 * code.lanes)
    vector = ir.VectorType(INT32, code.lanes)
    places = (build.add(start, start.type(c)) for c in range(BATCH))
    points = [build.zext(code.read(which, (place,), INT32), start.type) for place in places]
    totals = [cgutils.alloca_once_value(build, vector(None)) for _ in points]
    steps = build.udiv(code.length(rows, 1), size)
    with cgutils.for_range(build, steps) as step:
        at = build.mul(step.index, size)
        shared = code.read(queries, (i, at), vector)
        for point, total in zip(points, totals, strict=True):
            row = code.read(rows, (point, at), vector)
            build.store(code.add_quads(build.load(total), row, shared), total)
    # Adding neighbouring lanes again and again leaves one lane for each point.
    sums = code.joined([build.load(total) for total in totals])
    while sums.type.count > BATCH:
        sums = code.added_in_pairs(sums)
    offset = code.splat(code.offset(build.trunc(query_sum, INT32)), BATCH)
    code.write(out, (start,), build.add(sums, offset))


@instruction(types.int32)
def byte_distance(code: Emitter, queries: Any, i: Any, rows: Any, j: Any) -> Any:
    """The squared distance from ``queries[i]`` to ``rows[j]``: ``ROW_STEP`` or more uint8."""
    build, step, octets = code.builder, i.type(ROW_STEP), ir.VectorType(_INT8, ROW_STEP)
    sums, words = ir.VectorType(INT32, ROW_STEP // 4), ir.VectorType(INT16, ROW_STEP // 2)

    def gaps(at: Any) -> Any:
        x, y = code.read(queries, (i, at), octets), code.read(rows, (j, at), octets)
        larger = build.icmp_unsigned(">", x, y)
        return build.sub(build.select(larger, x, y), build.select(larger, y, x))

    def squares(gaps: Any) -> Any:
        both, total = build.bitcast(gaps, words), sums(None)
        for half in build.and_(both, words(255)), build.lshr(both, words(8)):
            total = _add_word_products(build, total, half, half)
        return total

    # The last vector comes first. It ends with the row, and leaves out what the others cover.
    last = build.sub(code.length(rows, 1), step)
    overlap = code.splat(build.trunc(build.urem(build.neg(last), step), _INT8), ROW_STEP)
    fresh = build.icmp_unsigned(">=", octets(list(range(ROW_STEP))), overlap)
    total = cgutils.alloca_once_value(build, squares(build.select(fresh, gaps(last), octets(None))))
    with cgutils.for_range_slice(build, i.type(0), last, step) as (at, _):
        build.store(build.add(build.load(total), squares(gaps(at))), total)
    return _call(build, f"llvm.vector.reduce.add.v{sums.count}i32", INT32, build.load(total))
