"""One pickle of some objects and of the user's modules that they reach, as this process holds them now.

cloudpickle copies the functions and classes. Here each module is rebuilt around them, once and under its own name, so
that `config.RATE`, a function's global `RATE` and an `import config` in mid-run all find the same value.
"""

import copyreg
import functools
import io
import marshal
import pickle
import pkgutil
import sys
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import ExitStack
from enum import Enum
from importlib.util import spec_from_file_location
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..lookup.sources import LibraryObjects, imported_by, instructions, is_users

_CachedFunction: Any = type(functools.cache(len))
_BY_NAME = ("globals", "eval", "exec")  # with which code may read any of its module's values
_IDENTITY = ("__name__", "__file__", "__package__", "__path__")
_REMADE = ("__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__", *_IDENTITY)


class NotCopied(BaseException):
    """Something that a run needs is not in its pickle. No `except Exception` of the user's hides it."""


class Pickled(NamedTuple):
    """Arrays are in `buffers`, which pickles of the same data share. `modules` are those that loading rebuilds."""

    stream: bytes
    buffers: tuple[bytes, ...]
    modules: tuple[str, ...]

    def load(self) -> Any:
        """New objects, classes and modules each time. The modules are put in `sys.modules`."""
        unpickler = pickle.Unpickler(io.BytesIO(self.stream), buffers=map(bytearray, self.buffers))
        value = unpickler.load()
        for owner, attributes in iter(unpickler.load, None):
            for name, attribute in attributes.items():
                (setattr if isinstance(owner, type) else object.__setattr__)(owner, name, attribute)
        return value


class Deferred:
    """Stands in a pickle for what `function(*arguments)` returns when that is loaded."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._recipe = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """For one call of `pickled`.

    Args:
        whole_modules: Whether a module brings all that it holds, or only what the code is seen to reach.
        plug_in: An installed package to copy as if it were the user's.
        left_out: The user's modules that are to be imported again instead.
        states: By an object's id, the attributes to give it in place of those that it would pickle.
        shared: The buffers of other pickles, each under itself.
    """

    def __init__(
        self,
        whole_modules: bool,
        plug_in: str,
        left_out: Container[str],
        states: Mapping[int, dict[str, Any]],
        shared: dict[bytes, bytes],
    ) -> None:
        self._file, self._buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        super().__init__(self._file, protocol=5, buffer_callback=self._buffers.append)
        self._whole_modules, self._plug_in, self._left_out = whole_modules, plug_in, left_out
        self._states, self._shared, self._libraries = states, shared, LibraryObjects(plug_in)
        self._copies: dict[int, Deferred] = {}  # by the id of a module's namespace
        self._modules: list[str] = []
        self._pending: list[tuple[object, dict[str, Any]]] = []  # attributes to be set once the value has loaded
        self._blocks: list[tuple[int, int]] = []  # the bounds of the memory that is copied
        self._storages: dict[object, object] = {}
        self._undo = ExitStack()

    def pickled(self, value: object, modules: Iterable[str] = ()) -> Pickled:
        """With those of `modules` that are the user's, although `value` may not reach them."""
        with self._undo:
            self._bring(modules)
            self.dump(value)
            while self._pending:
                self.dump(self._pending.pop())
            self.dump(None)
        if any(start < end for (_, end), (start, _) in pairwise(sorted(self._blocks))):  # as after torch.from_numpy
            raise pickle.PicklingError("two of its arrays or tensors share memory")
        contents = (bytes(buffer.raw()) for buffer in self._buffers)
        buffers = tuple(self._shared.setdefault(content, content) for content in contents)
        return Pickled(self._file.getvalue(), buffers, tuple(self._modules))

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._states:
            return copyreg.__newobj__, (type(value),), self._states[id(value)]  # type: ignore[attr-defined]
        if isinstance(value, ModuleType):
            return self._module(value) if self._is_copied(value.__name__) else NotImplemented
        if isinstance(value, CodeType):  # cloudpickle drops its file's name, which tracebacks and `inspect` need
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if name := self._libraries.name_of(value):
            return pkgutil.resolve_name, (name,)
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, _CachedFunction) and self._is_copied(value.__module__):
            return _empty_cache(value)
        return self._view(value)

    def _view(self, value: Any) -> Any:
        """`pickle` would copy arrays that share memory apart, but a write through a view must reach what it views."""
        if isinstance(value, np.ndarray) and value.flags.writeable and value.size and not value.dtype.hasobject:
            base: Any = value.base
            if {type(value), type(base)} == {np.ndarray} and base.flags.forc and base.flags.writeable:
                offset = value.ctypes.data - base.ctypes.data
                return np.ndarray, (value.shape, value.dtype, base, offset, value.strides)
            self._blocks.append(byte_bounds(value))
        elif type(value).__name__ == "TypedStorage":  # of a torch tensor, which wraps its memory anew each time
            start, size = value._untyped_storage.data_ptr(), value._untyped_storage.nbytes()
            if (first := self._storages.setdefault((start, size, value.dtype), value)) is not value and size:
                return _same, (first,)
            self._blocks.append((start, start + size))
        return NotImplemented

    def _is_copied(self, module: str) -> bool:
        return module not in self._left_out and is_users(module, self._plug_in)

    def _definition(self, value: Any) -> Any:
        """Of a function or a class."""
        name, qualname = str(value.__module__), value.__qualname__
        if (home := sys.modules.get(name)) and not self._is_copied(name):
            if is_users(name.partition(".")[0], self._plug_in):  # which cloudpickle would take to be copied too
                return NotImplemented
        elif home:
            if name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(home)
                self._undo.callback(cloudpickle.unregister_pickle_by_value, home)
            if vars(home).get(qualname) is value:  # where `pickle` will seek it, as in `Pool.map`
                self._pending.append((self._copy(vars(home)), {qualname: value}))
        if isinstance(value, FunctionType) and self._is_copied(str(value.__globals__.get("__name__"))):
            self.globals_ref.setdefault(id(value.__globals__), Deferred(vars, self._copy(value.__globals__)))
            self._bring(imported_by(value.__code__, value.__globals__.get("__package__")))
            if any(step.opname == "LOAD_GLOBAL" and step.argval in _BY_NAME for step in instructions(value.__code__)):
                self._pending.append((self._copy(value.__globals__), _contents(value.__globals__)))
        recipe = super().reducer_override(value)
        if recipe is NotImplemented or not isinstance(value, type) or not self._is_copied(name):
            return recipe
        return self._class(value, *recipe)

    def _class(self, value: type, make: Any, arguments: Any, state: Any, *rest: Any) -> tuple[Any, ...]:
        """cloudpickle's recipe, mended."""
        if issubclass(value, Enum):  # it keeps only the members' values
            self._pending += [(member, vars(member)) for member in value]
        if hook := state[0].pop("__init_subclass__", None):  # it has run already, for every subclass
            self._pending.append((value, {"__init_subclass__": hook}))
        if not issubclass(value, tuple):  # machine code is compiled for the very class of a learner's state
            arguments = *arguments[:-2], None, arguments[-1]  # with its id there, each load would share one class
        return make, arguments, state, *rest

    def _bring(self, modules: Iterable[str]) -> None:
        loaded = (name for name in modules if sys.modules.get(name))
        self._pending += [(sys.modules[name], {}) for name in loaded if self._is_copied(name)]

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        self._pending.append((module, _contents(vars(module))))
        return _same, (self._copy(vars(module)),)

    def _copy(self, namespace: dict[str, Any]) -> Deferred:
        """The new module that takes the place of the one with this namespace."""
        if id(namespace) not in self._copies:
            name = namespace["__name__"]
            is_current = getattr(sys.modules.get(name), "__dict__", None) is namespace
            identity = {key: namespace[key] for key in _IDENTITY if key in namespace}
            identity |= {"__path__": list(namespace["__path__"])} if "__path__" in namespace else {}
            parent = sys.modules.get(name.rpartition(".")[0]) if is_current else None
            copied_parent = self._copy(vars(parent)) if parent and self._is_copied(parent.__name__) else None
            spec_name = getattr(namespace.get("__spec__"), "name", None)
            self._copies[id(namespace)] = copy = Deferred(_new_module, identity, spec_name, is_current, copied_parent)
            self._modules += [name] * is_current
            if self._whole_modules and is_current and name != "__main__":
                self._pending.append((copy, _contents(namespace)))
            elif "__getattr__" not in namespace:
                self._pending.append(
                    (copy, {"__getattr__": functools.partial(_missing, name, {*_contents(namespace)})})
                )
        return self._copies[id(namespace)]


def _same(value: object) -> object:
    return value


def _contents(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if name not in _REMADE}


def _new_module(identity: dict[str, Any], spec_name: str | None, is_current: bool, parent: object) -> ModuleType:
    module = ModuleType(identity["__name__"])
    vars(module).update(identity)
    if spec_name and (file := identity.get("__file__")):
        module.__spec__ = spec_from_file_location(spec_name, file, submodule_search_locations=identity.get("__path__"))
    if is_current:
        sys.modules[module.__name__] = module
    return module


def _missing(module: str, held: Container[str], name: str) -> None:
    """A copied module's `__getattr__`. Loading a checkpoint, for one, looks its classes up by name."""
    if name in held and not name.startswith("__"):
        raise NotCopied(f"it finds {module}.{name} by a name that its code does not show")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _empty_cache(function: Any) -> tuple[Any, ...]:
    if function.cache_info().currsize:
        raise pickle.PicklingError(f"cannot pickle the cache of {function.__qualname__}")
    return _cached, (function.cache_parameters(), function.__wrapped__)


def _cached(parameters: dict[str, Any], function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)  # type: ignore[no-any-return]
