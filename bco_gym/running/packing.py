"""The arguments of a run on their way to a worker: packing them here, and unpacking them there."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from ..lookup import loading
from ..lookup.sources import file_of, is_users, users_modules, users_sources
from .pickling import Deferred, NotCopied, Pickled, Pickler
from .plan import Argument, PlannedRun

# The ways to send the user's code, the most faithful first.
Form = Enum("Form", ["WHOLE_MODULES", "WHAT_IS_REACHED", "FILE_RUN_AGAIN"])


class Payload(NamedTuple):
    """Some of the arguments of `play`, as a pickled dict.

    Attributes:
        token: The same only for the same pickle.
        pickled: None on the way to a worker that holds it already.
        is_users: Whether it has the user's code, and so is loaded afresh for each run.
        imports: The user's modules and files, which a worker imports once for what they do to libraries.
        left_behind: The files of the user's other modules, by name. A run that imports one would miss its values.
        plug_in: The installed package that counts as the user's.
    """

    token: str
    pickled: Pickled | None
    is_users: bool = False
    imports: tuple[str, ...] = ()
    left_behind: tuple[tuple[str, str], ...] = ()
    plug_in: str = ""


class Packer:
    """Whatever has the user's code goes in one pickle, so that what the agent and the losses share stays shared."""

    def __init__(self) -> None:
        self._buffers: dict[bytes, bytes] = {}
        self._packed: dict[object, Payload | str] = {}  # or why there is none, by the form and the values' ids

    def payloads(self, run: PlannedRun, form: Form) -> tuple[Payload, ...]:
        """The user's comes last. Raises `NotCopied`."""
        users = {role: part for role, part in run.parts.items() if part.owner}
        together = [{role: part} for role, part in run.parts.items() if role not in users] + [users] * bool(users)
        return tuple(self._once(parts, form) for parts in together)

    def _once(self, parts: dict[str, Argument], form: Form) -> Payload:
        if (key := (form, *(id(part.value) for part in parts.values()))) not in self._packed:
            try:
                self._packed[key] = self._pack(parts, form)
            except Exception as error:
                self._packed[key] = str(error)
        if isinstance(packed := self._packed[key], str):
            raise NotCopied(packed)
        return packed

    def _pack(self, parts: dict[str, Argument], form: Form) -> Payload:
        values = {role: part.value for role, part in parts.items()}
        agent, env = parts.get("agent"), parts.get("env")
        states: dict[int, dict[str, Any]] = {}
        plug_in, named, left_out = "", set(), set()
        if env:  # with nothing from the runs of this process
            bare = env.value.unwrapped
            states[id(bare)] = bare.__getstate__() | {"_spec": None, "episode": None, "solved": {}}
            values["losses"] = env.graph.fingerprint, bare.origin
        if not any(part.owner for part in parts.values()):
            return Payload(uuid.uuid4().hex, Pickler(False, "", (), states, self._buffers).pickled(values))
        if agent:
            plug_in, inner = agent.graph.plug_in, agent.value.layers()[-1]
            if inner.file:
                loading.enter_folder(inner.file.parent)
            if form is Form.FILE_RUN_AGAIN:  # safe only for modules that the user's program cannot have changed
                named = set(users_sources(agent.graph.modules, plug_in))
                left_out = {name for name in named if loading.from_command_line or _where(name) != name}
                values = {"file": inner.file and Deferred(loading.import_module, str(inner.file))} | values
            else:
                states[id(inner)] = vars(inner) | {"factory": inner.factory}
        # A script often sets torch's default type. Agents that are named in text must not set it for one another.
        is_named = agent and isinstance(inner.source, str)
        follows_script = not is_named or any("__main__" in each.graph.modules for each in parts.values())
        if follows_script and (torch := sys.modules.get("torch")) and torch.get_default_dtype() != torch.float32:
            values["dtype"] = Deferred(torch.set_default_dtype, torch.get_default_dtype())
        pickled = Pickler(form is Form.WHOLE_MODULES, plug_in, left_out, states, self._buffers).pickled(values, named)
        own = users_modules(plug_in)
        imports = tuple(_where(name) for name in own if name in pickled.modules and _has_finished(name))
        unchanged = own.keys() if loading.from_command_line else {*pickled.modules, *left_out}
        left_behind = tuple((name, file) for name, file in own.items() if name not in unchanged)
        return Payload(uuid.uuid4().hex, pickled, True, imports, left_behind, plug_in)


def _where(module: str) -> str:
    """Its name or, if it was run by its path, that."""
    return file_of(module) if loading.module_name(Path(file_of(module))) == module else module


def _has_finished(module: str) -> bool:
    """Not so the script, or a module that calls `evaluate` as it is imported."""
    return module != "__main__" and not getattr(sys.modules[module].__spec__, "_initializing", False)


class Unpacker:
    """A worker's. It holds the last run's pickles, and the last instance's optimum."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}  # by token: the user's still pickled, and the package's own loaded
        self._faults: dict[str, str] = {}  # by token
        self._imported: dict[str, object] = {}
        self._solved: dict[object, dict[Any, Any]] = {}

    @contextmanager
    def unpacked(self, payloads: tuple[Payload, ...], seed: int) -> Iterator[dict[str, Any]]:
        """The arguments of one run. Raises `NotCopied` if they, or what the run asks for, did not arrive."""
        last = payloads[-1]
        self._held = {each.token: each.pickled or self._held[each.token] for each in payloads}
        try:
            if last.token in self._faults:
                raise NotCopied(self._faults[last.token])
            self._import(last)
            with _forgetting_users_modules(last) as before:
                yield self._load(payloads, seed)
                for name, file in last.left_behind:
                    if file_of(name) == file and name not in before:
                        raise NotCopied(f"it finds {name} by a name that its code does not show")
        except (NotCopied, Exception) as error:  # the second in loading, since `attempt` catches the run's
            self._faults[last.token] = f"{type(error).__name__}: {error}".removeprefix("NotCopied: ")
            raise NotCopied(self._faults[last.token]) from None

    def _import(self, payload: Payload) -> None:
        """For such effects as `torch.set_default_dtype`. The modules that play are the pickle's."""
        if new := [where for where in payload.imports if where not in self._imported]:
            with _forgetting_users_modules(payload):
                for where in new:
                    self._imported[where] = None
                    with suppress(Exception, SystemExit):  # it may have been edited since, or be on another machine
                        self._imported[where] = loading.import_module(where)

    def _load(self, payloads: tuple[Payload, ...], seed: int) -> dict[str, Any]:
        loaded: dict[str, Any] = {}
        for each in payloads:
            held = self._held[each.token]
            parts = held.load() if isinstance(held, Pickled) else held
            loaded |= parts
            if not each.is_users:
                self._held[each.token] = parts
        instance = loaded["losses"], seed
        self._solved = {instance: self._solved.get(instance, {})}
        loaded["env"].unwrapped.solved = self._solved[instance]
        return loaded


@contextmanager
def _forgetting_users_modules(payload: Payload) -> Iterator[dict[str, Any]]:
    before = dict(sys.modules)
    try:
        yield before
    finally:
        added = {name: getattr(sys.modules[name], "__dict__", {}) for name in sys.modules.keys() - before.keys()}
        sources = [name for name in added if file_of(name).endswith(".py") or "__path__" in added[name]]
        for name in [name for name in sources if is_users(name, payload.plug_in)]:
            del sys.modules[name]
        sys.modules["__main__"] = before["__main__"]
