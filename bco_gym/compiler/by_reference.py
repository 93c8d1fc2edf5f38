"""Passing NamedTuples to kernels by address.

numba passes a tuple as all its leaves, seven numbers for each array, and copies them into every variable. A learner's
state has up to a thousand, and writing and then removing those copies is most of the time to compile it. Tuples never
change, so here one that is an argument stays where it is, and a field is read from there when it is used.
"""

import copy
import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import compile_result
from numba.core.compiler_machinery import register_pass
from numba.core.imputils import fix_returning_optional
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.numpy_support import as_dtype


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


def _passed_as(kinds: Any) -> tuple[Any, ...]:
    return tuple(types.voidptr if _is_named_tuple(kind) else kind for kind in kinds)


def define_call(context: Any, signature: Any, find: Callable[[Any, Any, Any], Any]) -> Any:
    """Tell numba how to call a kernel that `AddressLowering` has made, and return its `CompileResult` for that kernel.

    `find(context, builder, function_type)` gives a caller the kernel's LLVM function.
    """

    def call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def address(value: Any) -> Any:
            place = getattr(value, "address", None) or cgutils.alloca_once_value(builder, value)
            return builder.bitcast(place, cgutils.voidptr_t)

        convention, returns, kinds = context.call_conv, signature.return_type, _passed_as(signature.args)
        function = find(context, builder, convention.get_function_type(returns, kinds))
        given = [address(value) if _is_named_tuple(kind) else value for kind, value in zip(signature.args, arguments)]
        status, returned = convention.call_function(builder, function, returns, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return fix_returning_optional(context, builder, signature, status, returned)

    handle = object()  # numba finds a callee's code by its entry point
    context._defns[handle].append(call, signature.args)
    return compile_result(signature=signature, entry_point=handle, objectmode=False, reload_init=[])


class _Lower(Lower):  # type: ignore[misc]
    """Gives no storage to a variable that only ever names an argument that is a NamedTuple, or one inside it."""

    fnargs: Any

    def init(self) -> None:
        super().init()
        self._kinds = self.fndesc.argtypes
        self.fndesc: Any = copy.copy(self.fndesc)
        self.fndesc.argtypes = _passed_as(self._kinds)

    def pre_lower(self) -> None:
        super().pre_lower()
        self._definitions, self._addresses = defaultdict(list), {}  # type: ignore[var-annotated]
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                self._definitions[assignment.target.name].append(assignment.value)
        self._arguments = {
            index: self._place(index, kind)
            for index, name in enumerate(self.func_ir.arg_names)
            if _is_named_tuple(kind := self.typeof(f"arg.{name}"))
        }
        for name in list(self._definitions):
            self._address(name)

    def _place(self, index: int, kind: Any) -> Any:
        if not self.fndesc.inline:  # so that a store to an array is not taken to change where the arrays are
            self.fnargs[index].add_attribute("noalias")
        address = self.builder.bitcast(self.fnargs[index], llvm.PointerType(self.context.get_value_type(kind)))
        self.fnargs = [*self.fnargs[:index], self._read(address), *self.fnargs[index + 1 :]]
        return address

    def _address(self, name: str) -> Any:
        if name not in self._addresses:
            self._addresses[name], kind = None, self.typeof(name)
            if _is_named_tuple(kind) and len(self._definitions[name]) == 1:
                (value,) = self._definitions[name]
                if isinstance(value, ir.Arg) and self.typeof(f"arg.{value.name}") == kind:
                    self._addresses[name] = self._arguments[value.index]
                elif isinstance(value, ir.Var) and self.typeof(value.name) == kind:
                    self._addresses[name] = self._address(value.name)
                elif isinstance(value, ir.Expr):
                    self._addresses[name] = self._field(value, kind)
        return self._addresses[name]

    def _field(self, expression: Any, kind: Any) -> Any:
        """Its address, if the expression reads a field of this type from a variable that has one."""
        if expression.op != "getattr" or (owner := self._address(expression.value.name)) is None:
            return None
        outer = self.typeof(expression.value.name)
        if expression.attr not in outer.fields or outer[index := outer.fields.index(expression.attr)] != kind:
            return None
        return cgutils.gep_inbounds(self.builder, owner, 0, index)

    def _read(self, address: Any) -> Any:
        value = self.builder.load(address)
        value.address = address
        return value

    def lower_inst(self, inst: Any) -> None:
        if not isinstance(inst, ir.Assign) or self._addresses[inst.target.name] is None:
            super().lower_inst(inst)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        address = self._field(expression, kind)
        return super().lower_expr(kind, expression) if address is None else self._read(address)

    def loadvar(self, name: str) -> Any:
        address = self._addresses.get(name)
        return super().loadvar(name) if address is None else self._read(address)

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        description = copy.copy(self.fndesc)
        description.argtypes = tuple(_Unboxed(kind) if _is_named_tuple(kind) else kind for kind in self._kinds)
        self.context.create_cpython_wrapper(self.library, description, self.env, self.call_helper, release_gil)


@register_pass(mutates_CFG=True, analysis_only=False)
class AddressLowering(NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "address_lowering", _Lower


class _Unboxed(types.Opaque):  # type: ignore[misc]
    """The address of a NamedTuple that was passed from Python."""

    def __init__(self, named_tuple: Any) -> None:
        self.named_tuple = named_tuple
        super().__init__(f"unboxed({named_tuple})")

    @property
    def key(self) -> Any:
        return self.named_tuple


register_model(_Unboxed)(models.OpaqueModel)


@unbox(_Unboxed)  # type: ignore[untyped-decorator]
def _unbox_in_place(kind: _Unboxed, given: Any, c: Any) -> NativeValue:
    """Each leaf is written once, where the kernel will read it."""
    builder, faults = c.builder, []
    cleanups: list[Any] = []

    def differs(number: Any, expected: int) -> None:
        faults.append(builder.icmp_signed("!=", number, number.type(expected)))

    def write(place: Any, part: Any, source: Any) -> None:
        if _is_named_tuple(part):
            differs(c.pyapi.tuple_size(source), len(part))
            for index, field in enumerate(part):
                write(cgutils.gep_inbounds(builder, place, 0, index), field, c.pyapi.tuple_getitem(source, index))
        elif isinstance(part, types.Array):
            differs(c.pyapi.numba_array_adaptor(source, builder.bitcast(place, cgutils.voidptr_t)), 0)
            differs(c.context.make_helper(builder, part, ref=place).itemsize, as_dtype(part.dtype).itemsize)
        else:
            native = c.unbox(part, source)
            builder.store(native.value, place)
            faults.append(native.is_error)
            cleanups.extend(filter(None, [native.cleanup]))

    with builder.goto_entry_block():
        place = builder.alloca(c.context.get_value_type(kind.named_tuple))
    write(place, kind.named_tuple, given)
    failed = functools.reduce(builder.or_, faults)
    with cgutils.if_unlikely(builder, failed):
        c.pyapi.err_set_string(
            "PyExc_TypeError", f"Expected a {kind.named_tuple.instance_class.__name__} as it was compiled."
        )
    return NativeValue(builder.bitcast(place, cgutils.voidptr_t), failed, lambda: [each() for each in cleanups])
