"""Importing what `module:Class` and `file.py:Class` name."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
)
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..inputs import InputError, unknown
from .registry import missing_extra
from .sources import OWN_PACKAGES, digest, is_installed, is_local, package_of

from_command_line = False  # then the user has no program in this process, which could have changed a module
_sources: dict[Path, dict[str, tuple[Path, bytes]]] = {}  # by agent's folder and module: its file, as it was read


class _AgentPathEntry(str):
    """An entry that is on the import path for an agent's sake."""

    def __reduce__(self) -> tuple[Any, ...]:
        """`multiprocessing` sends the path to each new interpreter, which must then find the files' modules too."""
        return _with_file_modules, (str(self),)


class _FileModules:
    """Finds the module of an agent's file, by the name that it was given here."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        files = (Path(folder, name.rpartition("_")[0] + ".py") for folder in sys.path)
        return next((_file_spec(file) for file in files if module_name(file) == name), None)


def _with_file_modules(folder: str) -> str:
    if _FileModules not in sys.meta_path:
        sys.meta_path.append(_FileModules)
    return folder


def load(where: str, attribute: str, label: str, kind: str = "agent") -> Any:
    """A module's or file's attribute, or that itself if the attribute is empty. Messages call it the `kind` `label`."""
    try:
        found: Any = import_module(where)
        for part in filter(None, attribute.split(".")):
            owner, found = found, getattr(found, part, None)
            if found is None:
                public = [name for name, value in vars(owner).items() if callable(value) and name[0] != "_"]
                raise unknown(f"{Path(where).name} {kind}", part, public)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise missing_extra(f"The {kind} {label!r}", error) or InputError(
            f"Cannot load the {kind} {label!r}: {type(error).__name__}: {error}{_last_line(error)}"
        ) from error
    return found


def load_function(text: str, kind: str) -> Any:
    """From "file.py:function" or "module:function"."""
    where, _, attribute = text.rpartition(":")
    if not where or not attribute.replace(".", "_").isidentifier():
        raise InputError(f"A {kind} is written as file.py:function or module:function, not as {text!r}.")
    return load(place_of(where), attribute, text, kind)


def place_of(where: str) -> str:
    """A file's full path, or a module's name. A module is sought in the working folder too."""
    if where.endswith(".py"):
        return str(Path(where).expanduser().resolve())
    if os.getcwd() not in import_path():
        sys.path.append(os.getcwd())
    return where


def import_path() -> list[str]:
    """This process's, without what agents' files have added to it."""
    return [os.path.abspath(folder) for folder in sys.path if not isinstance(folder, _AgentPathEntry)]


def enter_folder(folder: Path) -> None:
    """Make `import` find this folder's modules, even where another folder's have taken their names."""
    if folder not in _sources:
        _sources[folder] = {}
        sys.path_importer_cache.pop(str(folder), None)
        if _sibling_finder not in sys.path_hooks:
            sys.path_hooks.insert(0, _sibling_finder)
    elif isinstance(sys.path[0], _AgentPathEntry) and sys.path[0] == str(folder):
        return
    others = [each for each in sys.path if not isinstance(each, _AgentPathEntry) or each != str(folder)]
    sys.path[:] = [_AgentPathEntry(folder), *others]
    _unload_shadowed(folder)


@contextmanager
def preserving_environment() -> Iterator[None]:
    """Afterwards the working folder and the environment's variables are as they were."""
    folder, variables = os.getcwd(), os.environ.copy()
    try:
        yield
    finally:
        os.chdir(folder)
        if os.environ != variables:
            for name in os.environ.keys() - variables.keys():
                del os.environ[name]
            os.environ.update(variables)


def _unload_shadowed(folder: Path) -> None:
    offered = {file.stem for file in folder.glob("*")} - {"__main__"}
    for name in [name for name in sys.modules if package_of(name) in offered]:
        file, own = getattr(sys.modules[name], "__file__", None), folder / package_of(name)
        is_foreign = file and is_local(name, file) and not Path(file).with_suffix("").is_relative_to(own)
        if is_foreign and (own.with_suffix(".py").is_file() or any(own.glob("*.py"))):
            del sys.modules[name]


def import_module(where: str) -> ModuleType:
    """By its name, or by the path of its file."""
    if where.endswith(".py"):
        return _cached_module(Path(where)) or _run_file(Path(where))
    return importlib.import_module(where)


def _cached_module(path: Path) -> ModuleType | None:
    """The file's module, unless it has yet to be run or something has been edited in its folder since."""
    if not path.is_file():
        nearby = [str(other) for other in path.parent.glob("*.py")]
        raise unknown("file", str(path), nearby) if nearby else InputError(f"There is no file {path}.")
    enter_folder(path.parent)
    read = _sources[path.parent]
    if not all(file.is_file() and file.read_bytes() == source for file, source in read.values()):
        for name in read:
            sys.modules.pop(name, None)
        read.clear()
    return sys.modules.get(module_name(path))


def _run_file(path: Path) -> ModuleType:
    importlib.invalidate_caches()
    spec, folders = _file_spec(path), list(sys.path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        _SiblingLoader(spec.name, str(path)).exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    finally:
        sys.path[:] = [each if any(each is old for old in folders) else _AgentPathEntry(each) for each in sys.path]
    return module


def _file_spec(path: Path) -> ModuleSpec:
    spec = spec_from_file_location(module_name(path), path)
    assert spec is not None
    return spec


def module_name(path: Path) -> str:
    """Files of one name in two folders are two modules."""
    return f"{path.stem}_{digest(str(path))[:12]}".replace(".", "_")


class _SiblingLoader(SourceFileLoader):
    """Notes what it reads, so that an edit is noticed. Cached bytecode, dated to the second, could hide one."""

    def get_code(self, fullname: str) -> CodeType:
        file = Path(self.path)
        source = file.read_bytes()
        if package_of(fullname) not in OWN_PACKAGES:
            for folder in _sources.keys() & file.parents:
                _sources[folder][fullname] = file, source
        return compile(source, self.path, "exec", dont_inherit=True)


def _sibling_finder(folder: str) -> FileFinder:
    path = Path(folder)
    if is_installed(folder) or not path.is_dir() or _sources.keys().isdisjoint([path, *path.parents]):
        raise ImportError("not an agent's folder")
    return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_SiblingLoader, SOURCE_SUFFIXES))


def _last_line(error: BaseException) -> str:
    """Where in the module being imported the error arose."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
