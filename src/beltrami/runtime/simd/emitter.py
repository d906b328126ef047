"""Turns a Python function that writes LLVM instructions into one that kernels can call.

Most instructions are LLVM's generic ones, which it maps to the widest vectors of the processor.
Arrays must be in C order, and nothing here checks bounds.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from beltrami.runtime.fingerprints import record_source

FLOAT32, FLOAT64 = ir.FloatType(), ir.DoubleType()
INT16, INT32, INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
#: Lets a product and a sum become one fused instruction.
FUSE = ("contract",)


def _index(value: Any) -> Any:
    return cgutils.intp_t(value) if isinstance(value, int) else value


class Emitter:
    """The first argument of every instruction: LLVM's builder, and the steps that they share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def unwrap(self, kind: Any, value: Any) -> Any:
        """An argument as an instruction sees it: an array's fields, or an integer of full width."""
        if isinstance(kind, types.Array):
            return self.context.make_array(kind)(self.context, self.builder, value)
        if isinstance(kind, types.Integer):
            return self.context.cast(self.builder, value, kind, types.intp)
        if isinstance(kind, types.Float):
            return self.context.cast(self.builder, value, kind, types.float64)
        return value

    @classmethod
    def lowering(cls, write: Callable[..., Any]) -> Callable[..., Any]:
        """``write`` as Numba calls it. It may return a value, a list of values or nothing."""

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code = cls(context, builder)
            result = write(code, *map(code.unwrap, signature.args, values))
            if isinstance(result, list):
                return cgutils.pack_array(builder, result)
            return context.get_dummy_value() if result is None else result

        return lower

    def has(self, feature: str) -> bool:
        """Whether the processor that is compiled for has this feature, such as ``+avx2``."""
        return feature in self.context.codegen().magic_tuple()[2].split(",")

    def length(self, array: Any, axis: int) -> Any:
        """``array.shape[axis]``."""
        return self.builder.extract_value(array.shape, axis)

    def address(self, array: Any, indices: Iterable[Any], kind: Any) -> Any:
        """Of ``array[indices]``, as a pointer to ``kind``."""
        offset, *others = map(_index, indices)
        for axis, index in enumerate(others, 1):
            offset = self.builder.add(self.builder.mul(offset, self.length(array, axis)), index)
        return self.builder.bitcast(self.builder.gep(array.data, [offset]), kind.as_pointer())

    def read(self, array: Any, indices: Iterable[Any], kind: Any) -> Any:
        """The number or vector ``kind`` that starts at ``array[indices]``."""
        return self.builder.load(self.address(array, indices, kind), align=self._alignment(array))

    def write(self, array: Any, indices: Iterable[Any], value: Any) -> None:
        """Store a number or a vector from ``array[indices]`` on."""
        place = self.address(array, indices, value.type)
        self.builder.store(value, place, align=self._alignment(array))

    def _alignment(self, array: Any) -> int:
        """A vector may start at any entry, so it is only as aligned as one entry is."""
        return int(self.context.get_abi_sizeof(array.data.type.pointee))

    def pick(self, first: Any, second: Any, lanes: Iterable[int]) -> Any:
        """These lanes of two vectors laid end to end."""
        lanes = list(lanes)
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))

    def splat(self, value: Any, width: int) -> Any:
        """A vector with ``value`` in every lane."""
        empty = ir.VectorType(value.type, width)(ir.Undefined)
        return self.pick(self.builder.insert_element(empty, value, INT32(0)), empty, [0] * width)

    def add_product(self, total: Any, a: Any, b: Any) -> Any:
        """total + a·b."""
        return self.builder.fadd(total, self.builder.fmul(a, b, flags=FUSE), flags=FUSE)


def instruction(
    result: Any, emitter: type[Emitter] = Emitter
) -> Callable[[Callable[..., Any]], Any]:
    """Make ``write(code, *arguments)`` callable in kernels, as ``write(*arguments)``.

    ``result`` is the Numba type that it returns, or a function from the arguments' types to that.
    """

    def define(write: Callable[..., Any]) -> Any:
        class Template(AbstractTemplate):
            key = staticmethod(write)

            def generic(self, arguments: Any, _: Any) -> Any:
                kind = result if isinstance(result, types.Type) else result(*arguments)
                return kind(*map(types.unliteral, arguments))

        infer_global(write, types.Function(Template))
        lower_builtin(write, types.VarArg(types.Any))(emitter.lowering(write))
        with suppress(OSError):  # Without source files, no kernel is cached either.
            record_source(write, instruction)
        return write

    return define
