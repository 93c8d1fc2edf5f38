"""`AgentSpec`: an agent with its arguments and display name, ready to be built in any process."""

import dataclasses
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import CellType, FunctionType
from typing import Any, TypeAlias

import numpy as np

from ..agent import Agent, Problem, agent_rng
from ..calls import NESTED, check_keywords, format_call, parse_call
from ..inputs import InputError
from .fingerprint import ObjectGraph, fingerprint
from .loading import enter_folder, import_module, load, place_of
from .registry import entry_point, is_builtin
from .sources import OWN_PACKAGES, is_local, is_users, package_of

Factory: TypeAlias = Callable[..., Agent]
AgentLike: TypeAlias = "str | Factory | AgentSpec"


@dataclasses.dataclass(frozen=True, eq=False)
class AgentSpec:
    """What `resolve_agent` returns.

    Attributes:
        name: What reports call the agent.
        source: A class or factory, or where to import one: "module:Class" or "/path/file.py:Class".
        parameters: The keywords that it is built with. A built-in wrapper's `agent` is an `AgentSpec`.
        builtin: Whether it is one of the agents that bco-gym registers.
    """

    name: str
    source: str | Factory
    parameters: dict[str, Any]
    builtin: bool = False

    @functools.cached_property
    def factory(self) -> Factory:
        """The class or function that is called as `factory(problem, rng, **parameters)`."""
        return _imported(self.source, self.name)[0] if isinstance(self.source, str) else self.source

    @functools.cached_property
    def file(self) -> Path | None:
        """The file, for an agent named as "file.py:Class"."""
        where = self.source.rpartition(":")[0] if isinstance(self.source, str) else ""
        return Path(where) if where.endswith(".py") else None

    @property
    def origin(self) -> str:
        """What tells it from another agent of its name, and survives an edit: its file, or an installed module."""
        innermost = self.layers()[-1]
        if innermost.file:
            return str(innermost.file)
        function = _function(innermost.factory)
        module = str(getattr(function, "__module__", ""))
        file = getattr(sys.modules.get(module), "__file__", None)
        package = package_of(module)
        place = package if package in OWN_PACKAGES else module
        place = os.path.abspath(file) if file and is_local(module, file) else place
        hidden = innermost._hidden_arguments()
        return f"{place}#{fingerprint(hidden)[:6]}" if hidden else place

    def _hidden_arguments(self) -> list[object]:
        """What a name that was made from a Python object leaves out, and is no edit. A chosen name says enough."""
        shown, function = _literal(self.parameters), _function(self.factory)
        if isinstance(self.source, str) or self.name != format_call(_label(self.factory), shown):
            return []
        left_out = [item for item in sorted(self.parameters.items()) if item[0] not in shown]
        return [*left_out, *getattr(self.factory, "args", ()), *_captured_values(function)]

    def layers(self) -> list["AgentSpec"]:
        """This agent, then the one that it wraps, and so on."""
        inner = self.parameters.get(NESTED)
        return [self, *inner.layers()] if isinstance(inner, AgentSpec) else [self]

    def build(self, problem: Problem, rng: np.random.Generator) -> Agent:
        if self.file:
            enter_folder(self.file.parent)
        agent = self.factory(problem, rng, **self.parameters)
        for method in ("act", "observe"):
            if not callable(getattr(agent, method, None)):
                raise InputError(
                    f"The agent {self.name!r} has no {method} method. "
                    "It needs act(self), which returns a point, and observe(self, loss)."
                )
        return agent

    def with_parameters(self, /, **parameters: Any) -> "AgentSpec":
        """The same agent with some keywords added or replaced, and shown in its name."""
        base, shown = self.name.partition("(")[0], _literal(self.parameters) if "(" in self.name else {}
        check_keywords(base, self.factory, parameters, skip=2)
        parameters = _nested(self.factory, parameters)
        name = format_call(base, _literal(shown | parameters)) if parameters else self.name
        return dataclasses.replace(self, name=name, parameters=self.parameters | parameters)

    def graph(self) -> ObjectGraph:
        """Its parameters and code. One that is named in text is known by its files, whatever state they leave."""
        *wrappers, inner = self.layers()
        code: object = inner.factory
        home = str(getattr(_function(inner.factory), "__module__", ""))
        is_installed = inner.origin.partition("#")[0] == home
        plug_in = package_of(home) if is_installed and home != "__main__" else ""
        plug_in = "" if plug_in in OWN_PACKAGES | sys.stdlib_module_names else plug_in
        named = []
        if isinstance(inner.source, str) and not inner.builtin:
            where, _, code = inner.source.rpartition(":")
            module = import_module(where).__name__
            named = [module]
            code = code if is_users(module, plug_in) else inner.factory
        outer = [(each.factory, sorted((each.parameters | {NESTED: None}).items())) for each in wrappers]
        return ObjectGraph((outer, code, sorted(inner.parameters.items())), plug_in, modules=named)

    def __reduce__(self) -> tuple[Any, ...]:
        return AgentSpec, (self.name, self.source, self.parameters, self.builtin)


def resolve_agent(spec: AgentLike, name: str | None = None) -> AgentSpec:
    """Find an agent and check its arguments, without building it.

    Args:
        spec: A class, factory or `functools.partial`; or a registered name, "module:Class" or
            "file.py:Class", with optional literal arguments and display name: "bold=scrible(step=10)".
        name: A display name, in place of the one made from `spec`.
    """
    if isinstance(spec, AgentSpec):
        resolved = spec
    else:
        resolved = _from_text(spec) if isinstance(spec, str) else _from_object(spec)
        _check_signature(resolved)
    if name is None:
        return resolved
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"An agent's display name must be some text, not {name!r}.")
    return dataclasses.replace(resolved, name=name)


def make_agent(spec: AgentLike, problem: Problem, seed: int | None = None, **parameters: Any) -> Agent:
    """Build an agent to drive yourself with `act` and `observe`. It plays as `play` would with `seed`."""
    if not isinstance(problem, Problem):
        raise InputError(f"make_agent needs a Problem, such as env.unwrapped.problem, not {problem!r}.")
    return resolve_agent(spec).with_parameters(**parameters).build(problem, agent_rng(seed))


def _from_text(text: str) -> AgentSpec:
    if named := re.fullmatch(r"([^=(:/\\]+)=(.+)", text, flags=re.DOTALL):
        return resolve_agent(named[2], name=named[1].strip())
    target, parameters = parse_call(text)
    where, _, attribute = target.rpartition(":")
    if target.endswith(".py"):
        raise InputError(f"Say which class of {target} to use, as in {target}:MyAgent.")
    if where:
        label, source, builtin = attribute, f"{place_of(where)}:{attribute}", False
    else:
        entry = entry_point(target)
        label, source, builtin = target, entry.value, is_builtin(entry)
    factory, preset = _imported(source, label)
    name = format_call(label, parameters)
    return AgentSpec(name, factory if where == "__main__" else source, _nested(factory, preset | parameters), builtin)


def _from_object(spec: Factory) -> AgentSpec:
    factory, parameters = _split(spec)
    parameters = _nested(factory, parameters)
    return AgentSpec(format_call(_label(factory), _literal(parameters)), factory, parameters)


def _function(factory: Factory) -> object:
    return getattr(factory, "func", factory)


def _captured_values(function: object) -> list[object]:
    """A lambda or callable object whole, or the values that a class or function made inside another has captured."""
    if not isinstance(function, type | FunctionType) or function.__name__ == "<lambda>":
        return [function]
    methods = vars(function).values() if isinstance(function, type) else [function]
    local = [each for each in methods if isinstance(each, FunctionType) and "<locals>" in each.__qualname__]
    captured = [cell.cell_contents for each in local for cell in each.__closure__ or () if cell != CellType()]
    return [value for value in captured if not callable(value)]


def _label(factory: Factory) -> str:
    function = _function(factory)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def _nested(factory: Factory, parameters: dict[str, Any]) -> dict[str, Any]:
    """With the agent that a built-in wrapper is given found and checked now, under the name it was written with."""
    inner = parameters.get(NESTED)
    if inner is None or package_of(str(getattr(factory, "__module__", ""))) not in OWN_PACKAGES:
        return parameters
    return parameters | {NESTED: resolve_agent(inner, name=inner if isinstance(inner, str) else None)}


def _imported(source: str, label: str) -> tuple[Factory, dict[str, Any]]:
    where, _, attribute = source.rpartition(":")
    return _split(load(where, attribute, label))


def _split(factory: Factory) -> tuple[Factory, dict[str, Any]]:
    """Take the keywords out of a partial."""
    if not isinstance(factory, functools.partial):
        return factory, {}
    bare = functools.partial(factory.func, *factory.args) if factory.args else factory.func
    return bare, dict(factory.keywords)


def _literal(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are short enough to show in a name."""
    plain = {key: _plain(value) for key, value in parameters.items()}
    return {key: value for key, value in plain.items() if isinstance(value, int | float | str | None)}


def _plain(value: Any) -> object:
    if isinstance(value, AgentSpec):
        return value.name
    if isinstance(value, type | FunctionType):
        return _label(value)
    return value.item() if isinstance(value, np.generic) else value


def _check_signature(spec: AgentSpec) -> None:
    if not callable(spec.factory):
        raise InputError(
            f"An agent is given as a name, a class or a function of (problem, rng), not as {spec.factory!r}. "
            "Each run builds its own."
        )
    check_keywords(spec.name.partition("(")[0], spec.factory, spec.parameters, skip=2)
    try:
        inspect.signature(spec.factory).bind("problem", "rng", **spec.parameters)
    except TypeError as error:
        raise InputError(
            f"Cannot build the agent {spec.name!r}: {error}. It is called with (problem, rng), "
            "then any parameters by keyword."
        ) from None
