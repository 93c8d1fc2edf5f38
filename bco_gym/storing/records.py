"""What is recorded of agents, environments and runs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import Array
from ..rules import Rules

# These have a column even where no run defines them. Any other figure or curve gets one when a run has it.
FIGURES = (
    *("regret", "relative_regret", "center_regret", "total_loss", "best_loss", "gap", "regret_bound"),
    *("projected_rounds", "seconds", "dynamic_regret", "center_dynamic_regret", "dynamic_gap", "path_length"),
    "chance_regret",
)
CURVES = ("curve", "dynamic_curve")


class AgentRecord(NamedTuple):
    """One version of an agent. `used` is when it was last asked for, and `origin` the file that defines it."""

    key: str
    name: str
    parameters: str
    fingerprint: str
    builtin: bool
    used: float
    origin: str = ""

    @property
    def title(self) -> str:
        """With `origin`, what the versions of one agent have in common."""
        return self.name

    @property
    def identity(self) -> tuple[str, str]:
        """With its dependencies, what makes it this version wherever it is."""
        return self.name, self.fingerprint


class EnvRecord(NamedTuple):
    """One version of an environment. `origin` tells it from others of its name, as a data file's path does."""

    key: str
    name: str
    arguments: str
    track: str
    dim: int
    horizon: int
    rules: Rules
    used: float
    fingerprint: str = ""
    origin: str = ""

    @property
    def title(self) -> str:
        """With `origin`, what the versions of one environment have in common."""
        rules = (f"{rule}={value!r}" for rule, value in self.rules.in_force.items() if f"{rule}=" not in self.name)
        return " ".join([self.name, f"T={self.horizon}", *rules])

    @property
    def identity(self) -> tuple[str, str]:
        """With its dependencies, what makes it this version wherever it is, and however its arguments are written."""
        return self.name.partition("(")[0], self.fingerprint


class Instance(NamedTuple):
    """One loss sequence that was asked for, whether or not anyone has finished it."""

    env: str
    seed: int


class Request(NamedTuple):
    """What one evaluation asked of an agent. Its runs cannot tell that, if it was stopped or went on later."""

    agent: str
    envs: tuple[str, ...]
    seeds: tuple[int, ...]


class Dependency(NamedTuple):
    """Something that the agent with the key `owner` was played with, such as a library or a figure, and its version."""

    owner: str
    kind: str
    name: str
    state: str


class RunKey(NamedTuple):
    agent: str
    env: str
    seed: int


class RunRecord(NamedTuple):
    """One agent on one instance. `figures` and packed `curves` are by name, and hold those that are defined.

    A figure of the user's is NaN if it is undefined, which tells it from one that was not taken.
    """

    agent: str
    env: str
    seed: int
    status: str
    reason: str = ""
    figures: Mapping[str, float] = {}
    curves: Mapping[str, bytes] = {}
    compiled: bool = False
    informed: bool = False
    pretrained: bool = False
    traceback: str = ""
    provenance: str = "{}"

    @property
    def key(self) -> RunKey:
        return RunKey(self.agent, self.env, self.seed)

    @property
    def failed(self) -> bool:
        """Whether the run is worth trying again. An agent that declined would decline again."""
        return self.status in ("failed", "timeout")

    def figure(self, name: str) -> float:
        """NaN if it is undefined."""
        return self.figures.get(name, math.nan)

    def with_figures_of(self, other: "RunRecord") -> "RunRecord":
        """With any further figures that were taken of this very run."""
        if self.figure("total_loss") != other.figure("total_loss"):
            return self
        return self._replace(figures={**other.figures, **self.figures}, curves={**other.curves, **self.curves})


def pack_curve(curve: ArrayLike) -> bytes:
    """A row of rounds and a row of values, as little-endian doubles."""
    return np.asarray(curve, dtype="<f8").tobytes()


def unpack_curve(packed: bytes) -> Array:
    return np.frombuffer(packed, dtype="<f8").reshape(2, len(packed) // 16)


@dataclass(frozen=True)
class Records:
    """A set of runs, with the agents, environments and instances that were asked for."""

    agents: list[AgentRecord] = field(default_factory=list)
    envs: list[EnvRecord] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    runs: list[RunRecord] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)

    def only(self, agents: Iterable[AgentRecord], instances: Iterable[Instance]) -> Self:
        """The part that concerns these agents and instances."""
        agents, instances = list(agents), list(instances)
        keys, wanted = {agent.key for agent in agents}, set(instances)
        env_keys = {instance.env for instance in instances}
        runs = [run for run in self.runs if run.agent in keys and (run.env, run.seed) in wanted]
        dependencies = [each for each in self.dependencies if each.owner in keys or each.owner in env_keys]
        requests = [request for request in self.requests if request.agent in keys]
        envs = [env for env in self.envs if env.key in env_keys]
        return type(self)(agents, envs, instances, runs, requests, dependencies)


Versioned = TypeVar("Versioned", AgentRecord, EnvRecord)


def latest(versions: list[Versioned]) -> list[Versioned]:
    """Of each thing, the version last asked for, or all those that were asked for together."""
    last_used = {(each.title, each.origin): each.used for each in sorted(versions, key=lambda each: each.used)}
    return [version for version in versions if version.used == last_used[version.title, version.origin]]
