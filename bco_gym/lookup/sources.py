"""Modules' files and what they import, found without running them, and which of them are the user's."""

import ast
import dis
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType

OWN_PACKAGES = frozenset({"bco_gym", "bco_agents"})

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # under Homebrew, sysconfig names a link to it
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # of this environment, or of another that it borrows from


def package_of(module: str) -> str:
    return module.partition(".")[0]


def locate(module: str) -> Path | None:
    """The file from which a new process would import `module`. None if it has none."""
    top, *parts = module.split(".")
    spec = PathFinder.find_spec(top) or _installed_in_place(top)
    for part in parts:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def _installed_in_place(name: str) -> ModuleSpec | None:
    """An editable install is found by a finder of its own."""
    specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not PathFinder)
    return next(filter(None, specs), None)


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a file belongs to a library."""
    return not _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)


def is_local(module: str, file: str) -> bool:
    """Whether a module is the user's to edit, rather than part of Python, a library or this package."""
    return package_of(module) not in OWN_PACKAGES and not is_installed(file) and not file.startswith(_STANDARD_LIBRARY)


def file_of(module: str) -> str:
    """Of a module that has been imported. It is empty if there is none."""
    return str(getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or "")


def is_users(module: str, plug_in: str = "") -> bool:
    """Whether a module that has been imported is Python code of the user's, or of the installed package `plug_in`."""
    package = package_of(module)
    if file_of(module).endswith(tuple(EXTENSION_SUFFIXES)):
        return False
    if package in ("__main__", plug_in):
        return True
    place = file_of(package) or next(iter(getattr(sys.modules.get(package), "__path__", ())), "")
    return is_local(package, place) if place else package not in sys.stdlib_module_names


def users_modules(plug_in: str) -> dict[str, str]:
    """The file of each that has been imported. A library's thousands are ruled out by their package."""
    names = list(sys.modules)
    packages = {package for package in set(map(package_of, names)) if is_users(package, plug_in)}
    own = (name for name in names if package_of(name) in packages and is_users(name, plug_in))
    return {name: file for name in own if (file := file_of(name))}


class LibraryObjects:
    """Finds the name under which a library keeps an object of its own, such as the generator behind `random.gauss`."""

    def __init__(self, plug_in: str = "") -> None:
        self._plug_in, self._names_in = plug_in, functools.cache(self._find_names)

    def name_of(self, value: object) -> str | None:
        """As "module:attribute". The object is sought where its class is, or the function that it wraps."""
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        home = str(getattr(wrapped, "__module__", type(value).__module__))
        return self._names_in(home).get(id(value)) or self._names_in(package_of(home)).get(id(value))

    def _find_names(self, module: str) -> dict[int, str]:
        if module == "builtins" or module not in sys.modules or is_users(module, self._plug_in):
            return {}
        return {id(value): f"{module}:{name}" for name, value in list(vars(sys.modules[module]).items())}


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else ascii(content).encode()).hexdigest()[:32]


@functools.lru_cache(maxsize=1024)
def code_digest(source: bytes) -> str:
    """Of a module's code without its comments, docstrings or layout."""
    try:
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                del node.body[0]
        return digest(ast.unparse(tree))
    except (SyntaxError, ValueError, RecursionError):  # the last for a very long expression, as in generated code
        return digest(source)


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and classes that it defines."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


@functools.lru_cache(maxsize=4096)
def imported_by(code: CodeType, package: str | None) -> frozenset[str]:
    """Full names. `from a import b` gives "a.b" too, which may be no module."""
    names: set[str] = set()
    steps = list(instructions(code))
    for level, members, step in zip(steps, steps[1:], steps[2:]):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):  # a relative import outside any package
                name = resolve_name("." * level.argval + step.argval, package)
                bound = [f"{name}.{member}" for member in members.argval] if members.argval else [package_of(name)]
                names.update([name, *bound])
    return frozenset(names)


def follow_imports(modules: Iterable[str], follows: Callable[[str, str], bool]) -> dict[str, bytes | None]:
    """These modules and all that they import, with the source of each whose name and file `follows` accepts."""
    found: dict[str, bytes | None] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        if name in found or name == "__main__":  # a script holds much else than the code that is played
            continue
        found[name] = None
        waiting += [name.rpartition(".")[0]] * ("." in name)
        file = file_of(name) or ("" if name in sys.modules else str(locate(name) or ""))
        if file.endswith(".py") and follows(name, file):
            with suppress(OSError, SyntaxError, ValueError, RecursionError):  # importing it will say what is wrong
                found[name] = source = Path(file).read_bytes()
                package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
                waiting += imported_by(_compiled(source), package)
    return found


def users_sources(modules: Iterable[str], plug_in: str) -> dict[str, bytes]:
    """Of the user's modules among these, and of those that they import."""
    found = follow_imports(modules, lambda name, file: is_local(name, file) or package_of(name) == plug_in)
    return {name: source for name, source in found.items() if source is not None}


@functools.lru_cache(maxsize=1024)
def _compiled(source: bytes) -> CodeType:
    return compile(source, "<source>", "exec", dont_inherit=True)
