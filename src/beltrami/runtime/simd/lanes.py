"""Sixteen float32 points at once, as a value that kernels can do arithmetic on.

LLVM does not vectorise loops that look up scattered points, so the force kernels say what they
want. A row of lanes is one register with AVX-512, two with AVX2 and four with NEON.

``Lanes`` has one row of lanes per axis of the map. ``+ - * /`` work between lanes and numbers, and
broadcast a single row over the axes. Kernels learn the number of axes, at compile time, from the
length of a tuple ``axes``. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from beltrami.runtime.simd.emitter import FLOAT32, FUSE, INT32, INT64, Emitter, instruction

WIDTH = 16
#: The side of a square that fills the lanes.
SIDE = 4

_FLOATS, _INTS = ir.VectorType(FLOAT32, WIDTH), ir.VectorType(INT32, WIDTH)
_RUN = ir.VectorType(FLOAT32, SIDE)
# The layout of a float32.
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


class Lanes(types.Type):
    def __init__(self, n_axes: int) -> None:
        self.n_axes = n_axes
        super().__init__(name=f"Lanes({n_axes})")


class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(_FLOATS, lanes.n_axes))


register_model(Lanes)(_Model)


def axes_of(positions: Any) -> tuple[int, ...]:
    """The ``axes`` argument for kernels that work on this map."""
    return tuple(range(positions.shape[1]))


class _Code(Emitter):
    """Sees lanes as a list of vectors, one per axis, and a float as one row of lanes."""

    def unwrap(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, Lanes):
            return [self.builder.extract_value(value, axis) for axis in range(kind.n_axes)]
        if isinstance(kind, types.Float):
            return [self.splat(self.context.cast(self.builder, value, kind, types.float32), WIDTH)]
        if isinstance(kind, types.BaseTuple):
            return range(len(kind))
        return super().unwrap(kind, value)

    def add_lanes(self, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            halves = (self.pick(vector, vector, range(at, at + half)) for at in (0, half))
            vector = self.builder.fadd(*halves)
        return self.builder.extract_element(vector, INT32(0))

    def polynomial(self, x: Any, function: Callable[[Any], Any], low: float, high: float) -> Any:
        """Chebyshev's approximation of ``function``; degree 5 is good to about 1e-5."""
        series = np.polynomial.Chebyshev.interpolate(function, 5, domain=(low, high))
        terms = [_FLOATS(float(c)) for c in series.convert(kind=np.polynomial.Polynomial).coef]
        # Estrin's scheme: the kernels wait on chains of instructions, and this one is short.
        while len(terms) > 1:
            products = (self.builder.fmul(odd, x, flags=FUSE) for odd in terms[1::2])
            sums = [
                self.builder.fadd(*p, flags=FUSE) for p in zip(terms[::2], products, strict=False)
            ]
            terms, x = sums + terms[2 * len(sums) :], self.builder.fmul(x, x)
        return terms[0]

    def runs(self, first: Any, stride: Any) -> list[Any]:
        build = self.builder
        return [build.add(first, build.mul(stride, stride.type(run))) for run in range(SIDE)]

    def rows(self, points: Any, words: Any, row: Any, mask: Any, d: int) -> list[Any]:
        """The addresses of ``points[words[row] & mask]``, which have ``d`` coordinates."""
        build = self.builder
        named = (build.zext(self.read(words, (row, lane), INT32), INT64) for lane in range(WIDTH))
        return [build.gep(points.data, [build.mul(build.and_(i, mask), INT64(d))]) for i in named]

    def transposed(self, starts: list[Any], axis: int, size: int) -> list[Any]:
        """A row of lanes for each of ``size`` coordinates from ``axis`` on: 1, 2 or 4 of them."""
        build, kind = self.builder, ir.VectorType(FLOAT32, size)
        places = (build.gep(start, [INT32(axis)]) for start in starts)
        parts = [build.load(build.bitcast(at, kind.as_pointer()), align=4) for at in places]
        while len(parts) > size:
            joined = range(2 * parts[0].type.count)
            parts = [self.pick(a, b, joined) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        for _ in range(size // 2):
            parts = [
                self.pick(parts[at], parts[at + 1], range(first, 2 * WIDTH, 2))
                for first in (0, 1)
                for at in range(0, size, 2)
            ]
        return parts

    def larger(self, a: Any, b: Any, sense: str = ">") -> Any:
        return self.builder.select(self.builder.fcmp_ordered(sense, a, b), a, b)


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    return instruction(result, _Code)


def _define_operator(function: Any, name: str) -> None:
    def write(code: _Code, left: Any, right: Any) -> Any:
        apply = getattr(code.builder, name)
        axes = range(max(len(left), len(right)))
        return [apply(left[i % len(left)], right[i % len(right)], flags=FUSE) for i in axes]

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            sizes = [kind.n_axes for kind in arguments if isinstance(kind, Lanes)]
            return Lanes(max(sizes))(*arguments) if sizes else None

    infer_global(function)(Template)
    for operands in (Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes):
        lower_builtin(function, *operands)(_Code.lowering(write))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _per_axis(*arguments: Any) -> Lanes:
    return Lanes(len(arguments[-1]))


def _single(*_: Any) -> Lanes:
    return Lanes(1)


def _same(lanes: Lanes, *_: Any) -> Lanes:
    return lanes


def _nothing(*_: Any) -> Any:
    return types.none


@_instruction(_per_axis)
def zeros(code: _Code, axes: Any) -> Any:
    """The origin, in every lane."""
    return [_FLOATS(0.0) for _ in axes]


@_instruction(_per_axis)
def repeat(code: _Code, points: Any, row: Any, axes: Any) -> Any:
    """``points[row]``, in every lane."""
    return [code.splat(code.read(points, (row, axis), FLOAT32), WIDTH) for axis in axes]


@_instruction(_per_axis)
def load(code: _Code, columns: Any, start: Any, axes: Any) -> Any:
    """``columns[:, start : start + WIDTH]``."""
    return [code.read(columns, (axis, start), _FLOATS) for axis in axes]


@_instruction(_nothing)
def store_sum(code: _Code, points: Any, row: Any, lanes: Any) -> None:
    """``points[row]`` = the sum over the lanes."""
    for axis, vector in enumerate(lanes):
        code.write(points, (row, axis), code.add_lanes(vector))


@_instruction(_single)
def load_square(code: _Code, values: Any, first: Any, stride: Any) -> Any:
    """Four runs of four ``values`` from ``first`` on, ``stride`` apart: a square of a grid."""
    runs = [code.read(values, (at,), _RUN) for at in code.runs(first, stride)]
    halves = [code.pick(runs[at], runs[at + 1], range(WIDTH // 2)) for at in (0, 2)]
    return [code.pick(halves[0], halves[1], range(WIDTH))]


@_instruction(_nothing)
def add_square(code: _Code, values: Any, first: Any, stride: Any, lanes: Any) -> None:
    """Add the lanes to such a square, one run after the other."""
    for run, at in enumerate(code.runs(first, stride)):
        part = code.pick(lanes[0], lanes[0], range(run * SIDE, (run + 1) * SIDE))
        code.write(values, (at,), code.builder.fadd(code.read(values, (at,), _RUN), part))


@_instruction(lambda *_: types.float32)
def sum_of(code: _Code, lanes: Any) -> Any:
    """The sum over one row of lanes."""
    return code.add_lanes(lanes[0])


@_instruction(_single)
def high_bits(code: _Code, words: Any, row: Any, n_low: Any) -> Any:
    """``words[row] >> n_low``, as numbers."""
    build = code.builder
    shift = code.splat(build.trunc(n_low, INT32), WIDTH)
    return [build.sitofp(build.lshr(code.read(words, (row, 0), _INTS), shift), _FLOATS)]


@_instruction(_per_axis)
def gather(code: _Code, points: Any, words: Any, row: Any, mask: Any, axes: Any) -> Any:
    """``points[words[row] & mask]``.

    Plain loads of up to four coordinates at a time beat the gather instructions of most processors.
    """
    starts = code.rows(points, words, row, mask, len(axes))
    rows: list[Any] = []
    for size in (SIDE, 2, 1):
        while len(rows) + size <= len(axes):
            rows += code.transposed(starts, len(rows), size)
    return rows


@_instruction(_nothing)
def scatter(code: _Code, points: Any, words: Any, row: Any, lanes: Any) -> None:
    """``points[words[row]]`` = the lanes. Where a point is named twice, the first lane counts."""
    build = code.builder
    starts = code.rows(points, words, row, INT64(-1), len(lanes))
    for lane in reversed(range(WIDTH)):
        for axis, vector in enumerate(lanes):
            place = build.gep(starts[lane], [INT32(axis)])
            build.store(build.extract_element(vector, INT32(lane)), place, align=4)


@_instruction(_single)
def squared_norm(code: _Code, lanes: Any) -> Any:
    """The sum of squares over the axes."""
    total, *rest = (code.builder.fmul(vector, vector, flags=FUSE) for vector in lanes)
    for square in rest:
        total = code.builder.fadd(total, square, flags=FUSE)
    return [total]


@_instruction(_single)
def sqrt(code: _Code, lanes: Any) -> Any:
    """The square root of each value."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    root = cgutils.get_or_insert_function(code.builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
    return [code.builder.call(root, lanes)]


@_instruction(_same)
def clip(code: _Code, lanes: Any, limit: Any) -> Any:
    """Each value, held between ``-limit`` and ``limit``."""
    floor = code.builder.fneg(limit[0])
    return [code.larger(code.larger(vector, floor), limit[0], "<") for vector in lanes]


@_instruction(_same)
def without(code: _Code, lanes: Any, lane: Any) -> Any:
    """Zero in one lane; no change if ``lane`` is not in ``range(WIDTH)``."""
    chosen = code.splat(code.builder.trunc(lane, INT32), WIDTH)
    hit = code.builder.icmp_signed("==", chosen, _INTS(list(range(WIDTH))))
    return [code.builder.select(hit, _FLOATS(0.0), vector) for vector in lanes]


@_instruction(_single)
def log2(code: _Code, lanes: Any) -> Any:
    """The exponent of each float, plus a polynomial in its mantissa. Zero gives -127."""
    build = code.builder
    bits = build.bitcast(lanes[0], _INTS)
    exponent = build.sub(build.lshr(bits, _INTS(_MANTISSA_BITS)), _INTS(_EXPONENT_BIAS))
    mantissa = build.bitcast(build.sub(bits, build.shl(exponent, _INTS(_MANTISSA_BITS))), _FLOATS)
    return [build.fadd(build.sitofp(exponent, _FLOATS), code.polynomial(mantissa, np.log2, 1, 2))]


@_instruction(_single)
def exp2(code: _Code, lanes: Any) -> Any:
    """2ˣ for x below 128. It never goes under 2⁻⁸⁰, which keeps slow subnormal numbers away."""
    build = code.builder
    x = code.larger(lanes[0], _FLOATS(-80.0))
    biased = build.fptosi(build.fadd(x, _FLOATS(float(_EXPONENT_BIAS))), _INTS)
    fraction = build.fsub(x, build.sitofp(build.sub(biased, _INTS(_EXPONENT_BIAS)), _FLOATS))
    whole = build.bitcast(build.shl(biased, _INTS(_MANTISSA_BITS)), _FLOATS)
    return [build.fmul(whole, code.polynomial(fraction, np.exp2, 0, 1))]
