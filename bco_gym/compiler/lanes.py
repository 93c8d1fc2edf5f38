"""Four float64 lanes as one numba value.

The compiler's own vectoriser spends longer on its checks than a five-element loop takes, and it reorders
sums differently wherever a kernel is inlined. `linalg` is written on these lanes instead. Each operation is
a Python function on arrays of four, which is what an interpreted kernel calls, and the instruction that stands for it.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ..inputs import Array

LANES = 4
_LANES_IR = ir.VectorType(ir.DoubleType(), LANES)

F = TypeVar("F", bound=Callable[..., Any])


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
_vector = types.Array(types.float64, 1, "C", readonly=True)  # a writable one converts to this
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LANES_IR))


def _instruction(signature: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """Compile calls of the decorated function to `emit(context, builder, *values)`."""

    def define(function: F) -> F:
        def typer_in(context: Any) -> Any:
            @functools.wraps(function)
            def typer(*given: Any) -> Any:
                return signature if all(map(context.can_convert, given, signature.args)) else None

            return typer

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            emitted = emit(context, builder, *values)
            return context.get_dummy_value() if signature.return_type is types.void else emitted

        type_callable(function)(typer_in)
        lower_builtin(function, *signature.args)(generate)
        return function

    return define


def _pointer_to(context: Any, builder: Any, vector: Any, start: Any, count: int) -> Any:
    array = context.make_array(_vector)(context, builder, vector)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [start])


def _emit_load(context: Any, builder: Any, vector: Any, start: Any) -> Any:
    address = builder.bitcast(_pointer_to(context, builder, vector, start, LANES), _LANES_IR.as_pointer())
    return builder.load(address, align=8)


def _emit_store(context: Any, builder: Any, vector: Any, start: Any, value: Any) -> None:
    address = builder.bitcast(_pointer_to(context, builder, vector, start, LANES), _LANES_IR.as_pointer())
    builder.store(value, address, align=8)


def _emit_splat(context: Any, builder: Any, value: Any) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, LANES), None)
    for position in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(position))
    return vector


def _emit_load_splat(context: Any, builder: Any, vector: Any, index: Any) -> Any:
    entry = builder.load(_pointer_to(context, builder, vector, index, 1))
    return _emit_splat(context, builder, entry)


def _emit_zero_through(context: Any, builder: Any, value: Any, last: Any) -> Any:
    positions = ir.Constant(ir.VectorType(last.type, LANES), list(range(LANES)))
    kept = builder.icmp_signed(">", positions, _emit_splat(context, builder, last))
    return builder.select(kept, value, ir.Constant(_LANES_IR, None))


def _emit_fma(context: Any, builder: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(_LANES_IR, [_LANES_IR] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.fmuladd.v4f64"), operands)


def _entries(vector: Array, start: int, count: int) -> Array:
    if not 0 <= start <= vector.size - count:
        raise IndexError(f"entries {start} to {start + count - 1} are out of bounds for a vector of size {vector.size}")
    return vector[start : start + count]


@_instruction(_lanes(_vector, types.intp), _emit_load)
def load(vector: Array, start: int) -> Array:
    return _entries(vector, start, LANES).copy()


@_instruction(types.void(_vector, types.intp, _lanes), _emit_store)
def store(vector: Array, start: int, value: Array) -> None:
    _entries(vector, start, LANES)[:] = value


@_instruction(_lanes(_vector, types.intp), _emit_load_splat)
def load_splat(vector: Array, index: int | np.uint64) -> Array:
    """One entry in every lane, without the test for a negative index that `splat(vector[index])` has."""
    return _entries(vector, int(index), 1).repeat(LANES)


@_instruction(_lanes(types.float64), _emit_splat)
def splat(value: float) -> Array:
    return np.array([value] * LANES, dtype=np.float64)


@_instruction(types.float64(_lanes, types.intp), lambda context, builder, *values: builder.extract_element(*values))
def lane(value: Array, index: int) -> Any:
    return value[index]


@_instruction(_lanes(_lanes, types.intp), _emit_zero_through)
def zero_through(value: Array, last: int) -> Array:
    """`value` with lanes 0 to `last` cleared."""
    return np.where(np.arange(LANES) > last, value, 0.0)


@_instruction(_lanes(_lanes, _lanes, _lanes), _emit_fma)
def fma(a: Array, b: Array, c: Array) -> Array:
    """Compiled, it rounds once if the processor can."""
    return a * b + c


def _define_operator(symbol: Callable[[Any, Any], Any], opcode: str) -> None:
    _instruction(_lanes(_lanes, _lanes), lambda context, builder, a, b: getattr(builder, opcode)(a, b))(symbol)


_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
