"""Compiled code on disk, keyed by everything that went into it.

numba's own cache checks the caller's file alone, so it runs stale code after a callee is edited, and its
shared index breaks when two processes compile at once. Here each entry is one file, written atomically.
"""

import contextlib
import hashlib
import inspect
import os
import pickle
import re
import sys
import tempfile
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import builtin_registry

from .notices import warn_once

CODE_NAME = re.compile("_[0-9a-f]{32}")  # how every `code_name` ends
_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy", "operator", "typing"}
# This folder steers the compiler without being named by any kernel.
_COMPILER = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()
_COMPILER_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")  # numba reads each from NUMBA_<name>
_LONGEST_WAIT = 20  # seconds, after which another process's compilation is taken to have been stopped


def cache_folder() -> Path:
    return Path(os.environ.get("BCO_GYM_CACHE") or platformdirs.user_cache_dir("bco-gym"))


def fingerprint(function: types.FunctionType, known: dict[Any, str] | None = None) -> str:
    """A digest of the loaded code of `function` and of every function and constant that is compiled into it."""
    known = {} if known is None else known
    if function not in known:
        known[function] = "recursive"
        closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
        # A plain function runs in a kernel only through the overloads that are registered for it.
        templates = [each for key, kind in builtin_registry.globals if key is function for each in kind.templates]
        overloads = tuple(getattr(template, "_overload_func", None) for template in templates)
        parts = [
            *_describe_code(function.__code__, function.__globals__, known),
            *_describe((function.__defaults__, closure, overloads), known, function.__code__.co_names),
        ]
        known[function] = hashlib.sha256(repr((function.__module__, function.__qualname__, parts)).encode()).hexdigest()
    return known[function]


def _describe(value: Any, seen: dict[Any, str], attributes: tuple[str, ...] = ()) -> Iterator[object]:
    if isinstance(value, Dispatcher) and getattr(value, "is_separate", False):  # a caller holds none of its code
        function = value.py_func
        yield function.__module__, function.__name__, str(inspect.signature(function))
    elif isinstance(value, Dispatcher):
        yield sorted(value.targetoptions.items(), key=str)
        # Once compiled, a kernel is linked in as it was then, whatever has happened to its globals since.
        yield getattr(value, "compiled_as", None) or fingerprint(value.py_func, seen)
    elif isinstance(value, types.FunctionType):
        yield fingerprint(value, seen) if _is_ours(value.__module__) else (value.__module__, value.__qualname__)
    elif isinstance(value, types.ModuleType):
        yield value.__name__
        if _is_ours(value.__name__):  # a dotted path names each of its parts once, which ends the descent
            for name in attributes:
                yield from _describe(vars(value).get(name), seen, tuple(other for other in attributes if other != name))
    elif isinstance(getattr(value, "__wrapped__", None), types.FunctionType):  # an intrinsic or a ufunc
        yield from _describe(value.__wrapped__, seen)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for item in value:
            yield from _describe(item, seen, attributes)
    elif isinstance(value, np.ndarray):
        yield value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, type):
        yield (
            value.__qualname__,
            getattr(value, "_fields", None),
            list(getattr(value, "__members__", {}).values()),
        )
    else:
        yield repr(value)


def _describe_code(code: types.CodeType, scope: dict[str, Any], seen: dict[Any, str]) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_varnames[: code.co_argcount]
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _describe_code(constant, scope, seen)
        else:
            yield repr(constant)
    yield from _describe(tuple(scope.get(name) for name in code.co_names), seen, code.co_names)


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


def _describe_type(kind: Any) -> object:
    """A type's name with what numba's own spelling leaves out: the class and fields of a tuple, or a kernel's code."""
    if isinstance(kind, numba.types.BaseTuple):
        owner = getattr(kind, "instance_class", tuple)
        return owner.__module__, owner.__qualname__, getattr(owner, "_fields", None), [*map(_describe_type, kind)]
    return [*_describe(kind.dispatcher, {})] if isinstance(kind, numba.types.Dispatcher) else str(kind)


def code_name(function: types.FunctionType, compiler: type, kinds: Any) -> str:
    """A name for what `compiler` makes of `function` with these types of argument, which no other code has."""
    numba.config.reload_config()  # as numba does before it compiles
    settings = [getattr(numba.config, name, None) for name in _COMPILER_SETTINGS]
    processor = cpu_target.target_context.codegen().magic_tuple()
    tools = sys.version, numba.__version__, np.__version__, _COMPILER, compiler.__name__, settings, processor
    described = repr((fingerprint(function), [*map(_describe_type, kinds)], tools))
    return f"{function.__name__}_{hashlib.sha256(described.encode()).hexdigest()[:32]}"


def read(name: str) -> Any:
    """What was written under this name, or None. A missing or damaged entry costs only a compilation."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:32], stored[32:]
    try:
        return pickle.loads(payload) if hashlib.sha256(payload).digest() == checksum else None
    except (ImportError, AttributeError):  # it names code that this process knows only through a pickle
        return None


def write(name: str, parts: Any) -> None:
    try:
        payload = serialize.dumps(parts)
    except (pickle.PicklingError, TypeError) as error:
        warn_once(f"The kernel {name.rpartition('_')[0]} cannot be cached, so each process compiles it: {error}")
        return
    try:
        with tempfile.NamedTemporaryFile(dir=_made_folder(), delete=False) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
        os.replace(file.name, cache_folder() / name)
    except OSError as error:
        warn_once(
            f"Compiled code cannot be kept in {cache_folder()} ({error.strerror}), so each process compiles it "
            "again. Set BCO_GYM_CACHE to a folder that can be written."
        )


def _made_folder() -> Path:
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return cache_folder()


class MachineCodeCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's machine code. Of the processes that miss it together, one compiles it and the others wait.

    Any failure but the disk's is raised, unless the cache is `optional`, as on a numba that may save code otherwise.
    """

    def __init__(self, function: types.FunctionType, compiler: type, optional: bool) -> None:
        self.function, self.compiler, self.optional = function, compiler, optional
        self.locks = contextlib.ExitStack()  # for the dispatcher to close when it has compiled

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._tolerating_changes():
            rtsys.initialize(context)  # all that loading needs of `context.refresh()`, which imports half of numba
            name = code_name(self.function, self.compiler, signature)
            parts = read(name) or self._read_in_turn(name)
            return parts and compiler.CompileResult._rebuild(context, *parts)
        return None

    def _read_in_turn(self, name: str) -> Any:
        from filelock import FileLock  # slow to import, and most processes compile nothing

        with contextlib.suppress(OSError, NotImplementedError):  # without the lock, work is only repeated
            self.locks.enter_context(FileLock(_made_folder() / "locks" / name, timeout=_LONGEST_WAIT))
        return read(name)

    def save_overload(self, signature: Any, result: Any) -> None:
        with self._tolerating_changes():
            if not result.library.has_dynamic_globals:
                write(code_name(self.function, self.compiler, signature), result._reduce())

    @contextlib.contextmanager
    def _tolerating_changes(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.optional:
                raise
            warn_once(f"Compiled code cannot be cached on numba {numba.__version__}: {error!r}")
