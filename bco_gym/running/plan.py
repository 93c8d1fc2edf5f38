"""From what the user asked for to the runs that it means. Every mistake is found here, before any run."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec, registry

from ..calls import format_call, parse_call
from ..envs.altered import alterations
from ..envs.env import BCOEnv
from ..envs.resolve import resolve_env
from ..inputs import InputError, unknown, whole_number
from ..lookup import AgentSpec, resolve_agent
from ..lookup.fingerprint import ObjectGraph, fingerprint
from ..lookup.loading import preserving_environment
from ..lookup.sources import OWN_PACKAGES, is_users, package_of
from ..rules import RULES
from ..storing.records import AgentRecord, EnvRecord, Instance, Records, Request, RunKey, RunRecord, Versioned
from . import suites
from .own_figures import Figures, checked_figures, recording

ENV_KEYWORDS = ("horizon", *RULES, "pieces")
UNNAMED = "custom"
_TRUSTED_PACKAGES = OWN_PACKAGES | sys.stdlib_module_names | {"numpy"}


@dataclass(frozen=True)
class Argument:
    """One of `play`'s. `owner` says whose code it is, and is empty if it is all this package's."""

    name: str
    value: Any
    graph: ObjectGraph
    owner: str


@dataclass(frozen=True)
class Entrant(Argument, Generic[Versioned]):
    """An `AgentSpec` or an environment. Its record has no key until `reuse` has given it one."""

    record: Versioned

    @property
    def full_identity(self) -> tuple[tuple[str, str], str]:
        """What tells it from the others in one evaluation."""
        return self.record.identity, self.record.origin

    def with_record(self, **fields: Any) -> Self:
        return replace(self, record=self.record._replace(**fields))


class PlannedRun(NamedTuple):
    agent: Entrant[AgentRecord]
    env: Entrant[EnvRecord]
    seed: int
    figures: Argument

    @property
    def parts(self) -> dict[str, Argument]:
        return {"env": self.env, "figures": self.figures, "agent": self.agent}

    @property
    def owners(self) -> list[str]:
        """Only runs with the same share a process."""
        return [part.owner for part in self.parts.values()]

    @property
    def size(self) -> int:
        return self.env.record.horizon * self.env.record.rules.queries * self.env.record.dim

    @property
    def key(self) -> RunKey:
        return RunKey(self.agent.record.key, self.env.record.key, self.seed)


class RunPlan(NamedTuple):
    agents: list[Entrant[AgentRecord]]
    envs: list[Entrant[EnvRecord]]
    seeds: list[int]
    figures: Argument

    def records(self) -> Records:
        """Of an evaluation that has no runs yet."""
        agents, envs = [each.record for each in self.agents], [each.record for each in self.envs]
        instances = [Instance(env.key, seed) for env in envs for seed in self.seeds]
        asked = tuple(sorted(env.key for env in envs)), tuple(sorted(self.seeds))
        return Records(agents, envs, instances, [], [Request(agent.key, *asked) for agent in agents])

    def runs(self) -> list[PlannedRun]:
        """Instance by instance."""
        instances = ((env, seed) for env in self.envs for seed in self.seeds)
        return [PlannedRun(agent, env, seed, self.figures) for env, seed in instances for agent in self.agents]

    def arranged(self, records: Records) -> list[list[list[RunRecord]]]:
        """Its runs by agent, environment and seed, as those were listed. Two that come to the same share runs."""
        versions: list[AgentRecord | EnvRecord] = [*records.agents, *records.envs]
        identities, runs = {each.key: (each.identity, each.origin) for each in versions}, defaultdict(list)
        for run in records.runs:
            runs[identities[run.agent], identities[run.env]].append(run)
        return [[runs[agent.full_identity, env.full_identity] for env in self.envs] for agent in self.agents]


def make_plan(
    agents: Any,
    envs: Any,
    seeds: int | Iterable[int] | None,
    figures: Figures | None = None,
    suite: str | suites.Suite | None = None,
    /,
    **keywords: Any,
) -> RunPlan:
    """`keywords` are for every environment, and the rest are as for `evaluate`."""
    for name in keywords.keys() - ENV_KEYWORDS:
        raise unknown("argument for every environment", name, ENV_KEYWORDS)
    if suite is None:
        suite = "quick" if envs is None else suites.Suite("", "", ())
    chosen = suite if isinstance(suite, suites.Suite) else suites.suite(suite)
    keywords = {name: value for name, value in [("horizon", chosen.horizon), *keywords.items()] if value is not None}
    if "horizon" in keywords:
        keywords["horizon"] = whole_number("horizon", keywords["horizon"])
    seeds = suites.seed_list(chosen.seeds if seeds is None else seeds)
    envs = [env_entrant(env, keywords) for env in (*chosen.envs, *listed(envs))]  # before any agent's code runs here
    own_figures = figures_argument(figures)
    for env in envs if own_figures.value else ():
        recording(env.value)  # refuses a record that is too large
    agents = list(map(agent_entrant, listed(agents)))
    if not agents or not envs:
        raise InputError("An evaluation needs at least one agent and one environment.")
    return RunPlan(agents, envs, seeds, own_figures)


def listed(given: Any) -> list[Any]:
    """One thing, several or None, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given is not None)


def agent_entrant(given: Any) -> Entrant[AgentRecord]:
    spec = resolve_isolated(given)
    with preserving_environment():
        graph, factory = spec.graph(), spec.layers()[-1].factory
    record = AgentRecord("", spec.name, _json(spec.parameters), graph.fingerprint, spec.builtin, 0.0, spec.origin)
    is_ours = _is_ours(graph) and not getattr(factory, "pretrained", False)  # which reads the user's model
    function = getattr(factory, "func", factory)  # no name tells two lambdas apart
    owner = str(id(function if isinstance(function, type) else getattr(function, "__code__", type(function))))
    return Entrant(spec.name, spec, graph, "" if is_ours else owner, record)


def env_entrant(given: Any, keywords: dict[str, Any]) -> Entrant[EnvRecord]:
    if isinstance(given, Entrant):
        return given
    env = resolve_env(given, **keywords)
    bare: BCOEnv = env.unwrapped
    if bare.record:
        raise InputError(
            "An evaluation keeps no record of plays. Use record=True with play, or measure them with figures=."
        )
    layers, own_classes = _layers(env), (type(bare), type(bare.sequence.domain))
    graph = ObjectGraph((bare.definition(), bare.track, layers, own_classes), opaque=[bare])
    base, written = parse_call(given) if isinstance(given, str) else (bare.name, _make_keywords(given))
    is_id = isinstance(given, str | EnvSpec) or given.unwrapped.spec is not None
    arguments = written | keywords
    # An id's name gains the rules that are on. A ready-made environment's does not, and its title shows them.
    added = {key: value for key, value in keywords.items() if key not in RULES or (is_id and (value or key in written))}
    shown = {key: value for key, value in (written | added).items() if key != "horizon" and _is_literal(value)}
    name = format_call(base, shown)
    for wrapper in reversed([] if isinstance(given, str | EnvSpec) else alterations(env)):
        name = f"{wrapper}({name})"
    record = EnvRecord(
        key="",
        name=name,
        arguments=_json(arguments),
        track=bare.track,
        dim=bare.sequence.domain.dim,
        horizon=bare.sequence.horizon,
        rules=bare.rules,
        used=0.0,
        fingerprint=graph.fingerprint,
        origin=_origin(given, bare, layers, arguments, graph),
    )
    return Entrant(name, env, graph, "" if _is_ours(graph) else _users_modules(graph), record)


def figures_argument(figures: Figures | None) -> Argument:
    with preserving_environment():
        functions = checked_figures(figures)
    graph = ObjectGraph(functions)
    return Argument(f"the figure {', '.join(functions)}", functions, graph, _users_modules(graph) if functions else "")


def _users_modules(graph: ObjectGraph) -> str:
    return str(sorted(filter(is_users, graph.modules)))


def resolve_isolated(given: Any) -> AgentSpec:
    """What an agent's file does to this process as it is imported must not reach the other agents' workers."""
    with preserving_environment():
        return resolve_agent(given)


def _is_ours(graph: ObjectGraph) -> bool:
    return all(package_of(module) in _TRUSTED_PACKAGES and not is_users(module) for module in graph.modules)


def _layers(env: Any) -> list[tuple[type, dict[str, Any]]]:
    """The class and own attributes of each wrapper, and of a subclass."""
    if isinstance(env, gymnasium.Wrapper):
        own = {name: value for name, value in vars(env).items() if name not in ("env", "_cached_spec")}
        return [(type(env), own), *_layers(env.env)]
    if type(env) is BCOEnv and not alterations(env):
        return []
    usual = {*vars(resolve_env("BCO-Ball-v0")), "_np_random", "_np_random_seed"}
    return [(type(env), {name: value for name, value in vars(env).items() if name not in usual})]


def _origin(given: Any, bare: BCOEnv, layers: list[Any], arguments: dict[str, Any], graph: ObjectGraph) -> str:
    """Its data file, if it has one, and a digest of whatever its name leaves out and is no edit."""
    if bare.name == UNNAMED:
        return f"#{graph.fingerprint[:6]}"
    unnamed = [] if isinstance(given, str) else [own for _, own in layers if own]
    unnamed += [value for value in arguments.values() if not _is_literal(value)]
    return bare.origin + (f"#{ObjectGraph(unnamed, opaque=[bare]).digest[:6]}" if unnamed else "")


def _make_keywords(given: Any) -> dict[str, Any]:
    """The keywords that `gym.make` or an `EnvSpec` added to a registered id."""
    spec = given if isinstance(given, EnvSpec) else given.unwrapped.spec
    if spec is None:
        return {}
    usual = registry.get(spec.id, spec).kwargs
    return {
        key: value
        for key, value in spec.kwargs.items()
        if key not in ("entry", "render_mode") and (key not in usual or fingerprint(value) != fingerprint(usual[key]))
    }


def _is_literal(value: object) -> bool:
    return (
        all(map(_is_literal, value)) if isinstance(value, list | tuple) else isinstance(value, int | float | str | None)
    )


def _json(keywords: dict[str, Any]) -> str:
    """For the record only: a value that JSON cannot hold is kept as its repr."""
    return json.dumps(keywords, default=lambda v: v.name if isinstance(v, AgentSpec) else repr(v), skipkeys=True)
