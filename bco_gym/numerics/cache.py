"""Compiled code on disk, keyed by everything that went into it.

numba's own cache checks the caller's file alone, so it runs stale code after a callee is edited, and its
shared index breaks when two processes compile at once. Here each entry is one file, written atomically.
"""

import contextlib
import hashlib
import os
import pickle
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
from numba.core.typing.templates import builtin_registry

_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy", "operator", "typing"}
# These files steer the compiler without being named by any kernel.
_COMPILER_FILES = ("by_reference", "compilers", "lanes", "pipeline")
_COMPILER_SOURCES = [Path(__file__).with_name(f"{name}.py").read_bytes() for name in _COMPILER_FILES]
_COMPILER_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")  # numba reads each from NUMBA_<name>


def cache_folder() -> Path:
    return Path(os.environ.get("BCO_GYM_CACHE") or platformdirs.user_cache_dir("bco-gym"))


def fingerprint(function: types.FunctionType, known: dict[Any, str] | None = None) -> str:
    """A digest of the loaded code of `function` and of every function and constant that it can reach."""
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
    if isinstance(value, Dispatcher):
        yield sorted(value.targetoptions.items(), key=str)
        # Once compiled, a kernel is linked in as it was then, whatever has happened to its globals since.
        yield getattr(value, "compiled_as", None) or fingerprint(value.py_func, seen)
    elif isinstance(getattr(value, "_defn", None), types.FunctionType):  # an intrinsic
        yield from _describe(value._defn, seen)
    elif isinstance(value, types.FunctionType):
        yield fingerprint(value, seen) if _is_ours(value.__module__) else (value.__module__, value.__qualname__)
    elif isinstance(value, types.ModuleType):
        yield value.__name__
        if _is_ours(value.__name__):  # a dotted path names each of its parts once, which ends the descent
            for name in attributes:
                yield from _describe(vars(value).get(name), seen, tuple(other for other in attributes if other != name))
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
    yield code.co_code, code.co_names, code.co_argcount
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _describe_code(constant, scope, seen)
        else:
            yield repr(constant)
    yield from _describe(tuple(scope.get(name) for name in code.co_names), seen, code.co_names)


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


def _layout(numba_type: Any) -> str:
    """A type's name with its class and field names, which numba's own spelling leaves out."""
    if not isinstance(numba_type, numba.types.BaseNamedTuple):
        return str(numba_type)
    owner = numba_type.instance_class
    return f"{owner.__module__}.{owner.__qualname__}{owner._fields}{[_layout(item) for item in numba_type]}"


class DiskCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's entries. A missing, damaged or unwritable one costs only a compilation."""

    def __init__(self, function: types.FunctionType) -> None:
        self.function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        numba.config.reload_config()  # as numba does before it compiles
        settings = [getattr(numba.config, name, None) for name in _COMPILER_SETTINGS]
        tools = sys.version, numba.__version__, np.__version__, _COMPILER_SOURCES, settings, codegen.magic_tuple()
        described = repr((fingerprint(self.function), [_layout(item) for item in signature], tools))
        return cache_folder() / f"{self.function.__name__}-{hashlib.sha256(described.encode()).hexdigest()[:32]}"

    # Any failure is a miss: the entry may be unreadable, may name a module that this process knows only through a
    # pickle, or may be saved in another way by a numba that is newer than this code.
    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(Exception):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:32], stored[32:]
            if hashlib.sha256(payload).digest() == checksum:
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            if result.library.has_dynamic_globals:
                return
            path, payload = self._path(signature, result.codegen), serialize.dumps(result._reduce())
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            os.replace(file.name, path)
