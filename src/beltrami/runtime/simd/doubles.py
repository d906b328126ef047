"""Eight float64 values in a register, for products with a block of vectors.

Numba unrolls a loop over eight columns into scalar code, so these steps are written out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from beltrami.runtime.simd.emitter import FLOAT64, Emitter, instruction

#: One cache line of float64.
WIDTH = 8

_VECTOR = ir.VectorType(FLOAT64, WIDTH)


class _Doubles(types.Type):
    """The vector, as a type that kernels can pass around."""


_doubles = _Doubles("beltrami_doubles")
register_model(_Doubles)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@instruction(_doubles)
def zeros(code: Emitter) -> Any:
    """Zero in every lane."""
    return _VECTOR(0.0)


@instruction(_doubles)
def load(code: Emitter, block: Any, row: Any, column: Any) -> Any:
    """``block[row, column : column + WIDTH]``."""
    return code.read(block, (row, column), _VECTOR)


@instruction(types.none)
def store(code: Emitter, block: Any, row: Any, column: Any, values: Any) -> None:
    """``block[row, column : column + WIDTH] = values``."""
    code.write(block, (row, column), values)


@instruction(_doubles)
def add_scaled(code: Emitter, total: Any, factor: Any, values: Any) -> Any:
    """``total + factor * values``, where ``factor`` is a float or has one for each lane."""
    factors = factor if factor.type == _VECTOR else code.splat(factor, WIDTH)
    return code.add_product(total, factors, values)


@instruction(types.boolean)
def lower(code: Emitter, block: Any, row: Any, column: Any, values: Any, offset: Any) -> Any:
    """Lower ``block[row, column : column + WIDTH]`` to ``values + offset``. Says if any fell."""
    build, known = code.builder, code.read(block, (row, column), _VECTOR)
    offered = build.fadd(values, code.splat(offset, WIDTH))
    less = build.fcmp_ordered("<", offered, known)
    code.write(block, (row, column), build.select(less, offered, known))
    bits = ir.IntType(WIDTH)
    return build.icmp_unsigned("!=", build.bitcast(less, bits), bits(0))
