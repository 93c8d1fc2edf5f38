"""Kernels that are compiled apart from their callers, when a call first reaches them.

Linked in, a long kernel is optimised again inside every caller, even by a run that never takes its branch. Here a
caller holds only a place for its address, so there is one copy of its machine code, and one entry in the cache.
"""

import functools
import importlib
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from .by_reference import define_call
from .compilers import PlainCompiler
from .intrinsics import emit_python_call
from .pipeline import EntryCompiler

_SECONDS_TO_END_A_ROUND = 0.1
_RETURNED = {None: numba.none, bool: numba.boolean, int: numba.int64, np.int64: numba.int64, float: numba.float64}


def can_be_separate(function: Callable[..., Any]) -> bool:
    """Any process must be able to import it, and a caller to know what it returns without compiling it."""
    ours = function.__module__.partition(".")[0] in ("bco_gym", "bco_agents")
    return ours and function.__qualname__ == function.__name__ and _return_type(function) is not None


def _return_type(function: Callable[..., Any]) -> Any:
    return _RETURNED.get(function.__annotations__.get("return", "unstated"))


class BodyCompiler(EntryCompiler):
    """Makes machine code that other kernels call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.return_type = _return_type(function)
        return super().compile_extra(function)


class CallCompiler(PlainCompiler):
    """Compiles nothing, and tells numba how to call the body."""

    def compile_extra(self, function: Any) -> Any:
        name, kinds = function.__name__, self.state.args
        finder = functools.partial(_machine_code_address, function.__module__, name, kinds)

        def find(context: Any, builder: Any, function_type: Any) -> Any:
            place = cgutils.add_global_variable(builder.module, cgutils.intp_t, builder.module.get_unique_name(name))
            place.linkage, place.initializer = "internal", cgutils.intp_t(0)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(place))):
                builder.store(emit_python_call(context, builder, finder, []), place)
            return builder.inttoptr(builder.load(place), llvm.PointerType(function_type))

        return define_call(self.state.targetctx, _return_type(function)(*kinds), find)


def _machine_code_address(module: str, name: str, kinds: tuple[Any, ...]) -> int:
    with _postponing_interrupts(), global_compiler_lock:
        body = getattr(importlib.import_module(module), name).body
        body.compile(kinds)
        result = body.overloads[kinds]
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@contextmanager
def _postponing_interrupts() -> Iterator[None]:
    """A round is half done while its kernel compiles, so a Ctrl-C is sent again when the round has had time to end."""
    handler, presses = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():  # then none can be raised
        yield
        return
    signal.signal(signal.SIGINT, lambda *press: presses.append(press))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses:
            timer = threading.Timer(_SECONDS_TO_END_A_ROUND, _interrupt)
            timer.daemon = True
            timer.start()


def _interrupt() -> None:
    if hasattr(signal, "pthread_kill"):  # only a signal to the main thread itself ends a wait there
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)
