"""What `numerics` needs that cannot be written as a kernel: walking a tree of tuples, and calling Python.

Like `lanes`, this uses only what numba documents for extensions, and so serves every version.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def compiles_to(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    """Let kernels call a Python function, with `body` compiled in its place."""
    overload(function, jit_options={"forceinline": True, "_nrt": False})(functools.wraps(body)(lambda *kinds: body))


def emit_python_call(context: Any, builder: Any, function: Callable[..., int], integers: Any) -> Any:
    """Call a function that can be pickled, from integers to an integer, and pass on what it raises."""
    python = context.get_python_api(builder)  # kernels hold the GIL

    def unless_raised(reference: Any) -> Any:
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, reference)):
            context.call_conv.return_exc(builder)
        return reference

    callee = unless_raised(python.unserialize(python.serialize_object(function)))
    arguments = [python.long_from_longlong(integer) for integer in integers]
    returned = python.call_function_objargs(callee, arguments)
    for reference in (callee, *arguments):
        python.decref(reference)
    result = python.long_as_longlong(unless_raised(returned))
    python.decref(returned)
    return result


def python_caller(function: Callable[[int, int, int, int], int]) -> Any:
    """What a kernel calls to reach `function`."""

    def call(typing_context: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit_python_call(context, builder, function, arguments)

        return types.int64(*[types.int64] * 4), generate

    return intrinsic(call)


def _view_type(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_view_type(item) for item in kind], getattr(kind, "instance_class", None))
    if isinstance(kind, types.Array):
        return kind.dtype if kind.ndim == 1 else kind.copy(ndim=kind.ndim - 1)
    return kind


def _emit_view(context: Any, builder: Any, kind: Any, value: Any, index: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        branches = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)))
        return context.make_tuple(
            builder, _view_type(kind), [_emit_view(context, builder, *b, index) for b in branches]
        )
    if isinstance(kind, types.Array):
        return context.get_function(operator.getitem, _view_type(kind)(kind, types.uintp))(builder, (value, index))
    return value


def _emit_restore(context: Any, builder: Any, kind: Any, saved_kind: Any, value: Any, saved: Any) -> None:
    if isinstance(kind, types.BaseTuple):
        values = (cgutils.unpack_tuple(builder, each, len(kind)) for each in (value, saved))
        for branch in zip(kind, saved_kind, *values):
            _emit_restore(context, builder, *branch)
    elif isinstance(kind, types.Array) and kind.mutable and kind.dtype != types.uint64:
        target = context.make_array(kind)(context, builder, value)
        source = context.make_array(saved_kind)(context, builder, saved)
        cgutils.raw_memcpy(builder, target.data, source.data, target.nitems, target.itemsize)


@intrinsic  # type: ignore[untyped-decorator]
def view_tree(typing_context: Any, states: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_view(context, builder, states, *arguments)

    return _view_type(states)(states, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def restore_tree(typing_context: Any, state: Any, saved: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _emit_restore(context, builder, state, saved, *arguments)
        return context.get_dummy_value()

    return types.void(state, saved), generate
