"""The compiler that works on any numba. `pipeline` builds a quicker one on it for the versions that it knows."""

import re
import types
from typing import Any

from numba.core.compiler import Compiler
from numba.core.errors import NumbaError

from ..inputs import InputError
from .cache import code_name

# A kernel would take a `fastmath` that is not stated from whichever function called it first.
OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
TESTED = {f"0.{minor}" for minor in range(62, 69)}
# What numba says when code that was compiled without its allocator asks for one.
_ALLOCATION_SIGNS = ("NRT required", "Only accept returning of array passed into the function")


def is_tested(version: str) -> bool:
    return ".".join(version.split(".")[:2]) in TESTED


class PlainCompiler(Compiler):  # type: ignore[misc]
    """numba's own, with names that cannot clash and a plain word about allocation."""

    def compile_extra(self, function: Any) -> Any:
        twin = types.FunctionType(
            function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
        )
        # Machine-code symbols are made from this name, and equal symbols would replace one another.
        twin.__qualname__ = code_name(function, type(self), self.state.args)
        try:
            return super().compile_extra(twin)
        except NumbaError as error:
            if not any(sign in str(error) for sign in _ALLOCATION_SIGNS):
                raise
            raise InputError(_explain_allocation(function.__code__, error)) from None


def _explain_allocation(code: types.CodeType, error: NumbaError) -> str:
    named = re.search(rf"{re.escape(code.co_filename)} \((\d+)\)", str(error))  # as in "During: ... at file (line)"
    return (
        f"The kernel {code.co_name} allocates an array ({code.co_filename}, line "
        f"{named[1] if named else code.co_firstlineno}), which no kernel can: keep scratch arrays in its state, and "
        "write to them in a loop or with bco_gym.numerics.linalg, as add_scaled(x, -0.1, y) does x[:] = x - 0.1 * y."
    )
