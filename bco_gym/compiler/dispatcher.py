"""numba's dispatcher, given the best compiler and cache that this version of numba allows."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys

from .cache import MachineCodeCache, fingerprint
from .compilers import OPTIONS, TESTED, PlainCompiler, is_tested
from .notices import warn_once

_IS_TESTED = is_tested(numba.__version__)


class _SlowCompiler(PlainCompiler):
    def compile_extra(self, function: Any) -> Any:
        warn_once(
            f"numba {numba.__version__} is not among the versions that bco-gym compiles quickly with, so a learner's "
            f"first run takes about four times as long. The results are the same. To avoid it, install numba "
            f"{min(TESTED)} to {max(TESTED)}."
        )
        return super().compile_extra(function)


if _IS_TESTED:
    from .pipeline import EntryCompiler, LinkedCompiler
    from .separate import BodyCompiler, CallCompiler, can_be_separate
else:
    EntryCompiler = LinkedCompiler = _SlowCompiler  # type: ignore[misc]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Compiling makes millions of objects, and looking among them for garbage would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def load_compiler() -> None:
    """Do now what numba would do before it loads the first kernel."""
    rtsys.initialize(cpu_target.target_context)


class _CachedDispatcher(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Any, options: dict[str, Any], compiler: type) -> None:
        super().__init__(function, targetoptions=dict(options), pipeline_class=compiler)
        self._cache = MachineCodeCache(function, compiler, optional=not _IS_TESTED)

    def compile(self, kinds: Any) -> Any:
        with global_compiler_lock, _without_collecting(), self._cache.locks:
            return super().compile(kinds)


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """A function that others link in, and whose `entry` Python can call. That compiles once and is cached on disk."""

    compiled_as: str | None = None  # the fingerprint of what callers link in

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        options = {**OPTIONS, "forceinline": inline, "no_cpython_wrapper": True}
        self.is_separate = _IS_TESTED and not inline and can_be_separate(function)
        compiler = CallCompiler if self.is_separate else LinkedCompiler
        super().__init__(function, targetoptions=options, pipeline_class=compiler)
        self.specialised: dict[object, Any] = {}

    @classmethod
    def _rebuild(cls, py_func: Callable[..., Any], targetoptions: dict[str, Any], **_: Any) -> "Dispatcher":
        """numba's hook for unpickling."""
        return cls(py_func, targetoptions["forceinline"])

    def compile(self, kinds: Any) -> Any:
        """One body serves every constant that callers pass."""
        return super().compile(tuple(map(numba.types.unliteral, kinds)) if self.is_separate else kinds)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result
        now = fingerprint(self.py_func)
        self.compiled_as = now if self.compiled_as in (None, now) else f"{self.compiled_as} {now}"

    @cached_property
    def entry(self) -> CPUDispatcher:
        return _CachedDispatcher(self.py_func, OPTIONS, EntryCompiler)

    @cached_property
    def body(self) -> CPUDispatcher:
        return _CachedDispatcher(self.py_func, self.targetoptions, BodyCompiler)

    def machine_code(self, examples: tuple[Any, ...]) -> Any:
        with global_compiler_lock:  # so that finding the types, too, counts as compiling and not as play
            return self.entry.compile(tuple(map(numba.typeof, examples)))
