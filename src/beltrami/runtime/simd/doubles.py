"""Up to eight float64 values in a register, for products with a block of vectors.

Numba unrolls a loop over eight columns into scalar code, so these steps are written out. Kernels
learn the number of values, at compile time, from the length of a tuple ``lanes``.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from beltrami.runtime.simd.emitter import FLOAT64, Emitter, instruction

#: One cache line of float64.
WIDTH = 8


class _Doubles(types.Type):
    """The vector, as a type that kernels can pass around."""

    def __init__(self, width: int) -> None:
        self.vector = ir.VectorType(FLOAT64, width)
        super().__init__(name=f"Doubles({width})")


register_model(_Doubles)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def lanes_of(block: Any) -> tuple[int, ...]:
    """The ``lanes`` argument for kernels that work on this block."""
    return (0,) * min(block.shape[1] or WIDTH, WIDTH)


def _per_lane(*arguments: Any) -> _Doubles:
    return _Doubles(len(arguments[-1]))


@instruction(_per_lane)
def zeros(code: Emitter, lanes: Any) -> Any:
    """Zero in every lane."""
    return ir.VectorType(FLOAT64, len(lanes.type))(0.0)


@instruction(_per_lane)
def load(code: Emitter, block: Any, row: Any, column: Any, lanes: Any) -> Any:
    """``block[row, column : column + len(lanes)]``."""
    return code.read(block, (row, column), ir.VectorType(FLOAT64, len(lanes.type)))


@instruction(types.none)
def store(code: Emitter, block: Any, row: Any, column: Any, values: Any) -> None:
    """``block[row, column : column + len(values)] = values``."""
    code.write(block, (row, column), values)


@instruction(lambda total, *_: total)
def add_scaled(code: Emitter, total: Any, factor: Any, values: Any) -> Any:
    """``total + factor * values``, where ``factor`` is a float or has one for each lane."""
    factors = factor if factor.type == total.type else code.splat(factor, total.type.count)
    return code.add_product(total, factors, values)


@instruction(types.boolean)
def lower(code: Emitter, block: Any, row: Any, column: Any, values: Any, offset: Any) -> Any:
    """Lower those entries of ``block`` to ``values + offset``. Says if any fell."""
    build, known = code.builder, code.read(block, (row, column), values.type)
    offered = build.fadd(values, code.splat(offset, values.type.count))
    less = build.fcmp_ordered("<", offered, known)
    code.write(block, (row, column), build.select(less, offered, known))
    bits = ir.IntType(values.type.count)
    return build.icmp_unsigned("!=", build.bitcast(less, bits), bits(0))
