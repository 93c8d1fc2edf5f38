"""A digest of live objects, and of the user's code and values that they reach, which any process repeats.

Pickles will not do: their bytes depend on hash seeds, object identity and notebook cell numbers. Libraries
and this package are known by name alone.
"""

import copyreg
import functools
import hashlib
import inspect
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from . import sources
from .sources import OWN_PACKAGES, LibraryObjects, digest, imported_by, instructions, is_users, package_of

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_SHARED_FREELY = (tuple, frozenset, np.ndarray, np.generic, CodeType)  # whether two are one object means nothing
# What Python, `copyreg` and `dataclasses` note on a class or module, which says nothing of how it behaves.
_BOOKKEEPING = {
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__", "_abc_impl"),
    *("__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__", "__static_attributes__"),
    *("__conditional_annotations__", "__dataclass_fields__", "__dataclass_params__", "__warningregistry__"),
    *("__builtins__", "__cached__", "__file__", "__loader__", "__name__", "__package__", "__path__", "__spec__"),
}


def fingerprint(value: object) -> str:
    """Of the live objects alone. An edit elsewhere in their files leaves it as it is."""
    return digest(repr((ObjectGraph(value).digest, [])))


class ObjectGraph:
    """Walks from `value`, and looks inside nothing that is `opaque`.

    Args:
        plug_in: An installed package to walk as if it were the user's.
        modules: Modules that count as met.

    Attributes:
        digest: Of the live objects.
        modules: Every module whose code was met, or which the user's code there imports.
    """

    def __init__(
        self, value: object, plug_in: str = "", opaque: Iterable[object] = (), modules: Iterable[str] = ()
    ) -> None:
        self.plug_in, self.modules, self._libraries = plug_in, set(modules), LibraryObjects(plug_in)
        self.digest = self._digest(value, {id(each): (-1, each) for each in opaque})

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of the live objects, the user's files that define them, and those that these import."""
        files = sources.users_sources(self.modules, self.plug_in).values()
        return digest(repr((self.digest, sorted(map(sources.code_digest, files)))))

    def _digest(self, value: object, seen: dict[int, tuple[int, object]]) -> str:
        """`seen` numbers the objects met, and keeps them so that no id is reused."""
        hasher, stack = hashlib.sha256(), [value]
        while stack:
            item = stack.pop()
            if type(item) in _ATOMS:
                token = ascii(item)
            elif id(item) in seen:  # a schedule used twice, for one, differs from two equal ones
                token = f"again {seen[id(item)][0]}"
            else:
                if not isinstance(item, _SHARED_FREELY):
                    seen[id(item)] = len(seen), item
                parts = self._parts(item, seen)
                token = f"of {len(parts)}"
                stack.extend(reversed(parts))
            hasher.update(f"{token}\n".encode())
        return hasher.hexdigest()

    def _parts(self, value: Any, seen: dict[int, tuple[int, object]]) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind in (dict, MappingProxyType):
            return ["dict", *value.items()]
        if kind in (set, frozenset):
            return ["set", *sorted(self._digest(item, {} if type(item) in _ATOMS else dict(seen)) for item in value)]
        if kind is np.ndarray and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, digest(value.tobytes())]
        if isinstance(value, PurePath):
            return ["path", str(value)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if (name := self._libraries.name_of(value)) and package_of(name.partition(":")[0]) not in OWN_PACKAGES:
            return [name]
        if not self._is_users(kind.__module__) and inspect.getattr_static(value, "__wrapped__", None):
            return [kind, value.__wrapped__]  # a static, class, cached or jitted function
        return _object(value)

    def _module(self, module: ModuleType) -> list[Any]:
        return [module.__name__, _members(module) if self._is_users(module.__name__) else None]

    def _class(self, value: type) -> list[Any]:
        if not self._is_users(module := str(value.__module__)):
            return [module, value.__qualname__]
        return [value.__qualname__, value.__bases__, _members(value)]

    def _function(self, function: FunctionType) -> list[Any]:
        module, scope, code = str(function.__globals__.get("__name__")), function.__globals__, function.__code__
        closure = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
        if not self._is_users(module):
            return [module, function.__qualname__, closure]
        self.modules |= imported_by(code, scope.get("__package__"))
        own = {name: getattr(function, name) for name in ("__code__", "__defaults__", "__kwdefaults__")}
        names = (step.argval for step in instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        used = {name: scope[name] for name in names if name in scope and name != "__name__"}
        return [function.__qualname__, closure, own | _members(function), used]

    def _is_users(self, module: str) -> bool:
        self.modules.add(module)
        return is_users(module, self.plug_in)


def _object(value: Any) -> list[Any]:
    kind = type(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, sorted(value.keywords.items())]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    try:
        if hasattr(kind, "data_ptr"):  # a torch tensor's pickle holds its address
            return [kind, digest(repr(value.tolist()))]
        reduce = copyreg.dispatch_table.get(kind)
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # a lock, a file or the like: there is no state to read
        return [kind]
    parts = [recipe] if isinstance(recipe, str) else recipe
    return [kind, *(list(part) if isinstance(part, Iterator) else part for part in parts)]


def _members(owner: object) -> dict[str, object]:
    return {name: value for name, value in sorted(vars(owner).items()) if name not in _BOOKKEEPING}
