"""Which stored version each agent and environment is. Where the user's code is involved, a replay has to confirm it."""

import itertools
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..inputs import InputError
from ..lookup.fingerprint import fingerprint
from ..lookup.sources import OWN_PACKAGES, digest, follow_imports, is_local, locate, package_of
from ..storing.matching import is_built_in
from ..storing.records import AgentRecord, Dependency, EnvRecord, Records, RunKey, RunRecord, Versioned
from ..storing.store import Store
from .plan import Entrant, PlannedRun, RunPlan, agent_entrant, env_entrant, figures_argument
from .progress import say

PACKAGE = Path(__file__).parents[1]
_AFTER_THE_RUN = {"cli", "report", "scoring", "studies"}  # the parts of this package that no run uses
_USED_BY_EVERY_RUN = {"numba", "numpy", "scipy"}

Used = set[tuple[str, str, str]]  # the kind, name and state of each dependency

TOLERANCE = 1e-9
CENTER_TOLERANCE = 1e-6  # the optimum may have been found on another machine
PLAYED = ("regret", "total_loss")


class Replay(NamedTuple):
    """A run to play, and the stored one with which it must agree on some figures."""

    run: PlannedRun
    stored: RunRecord
    figures: Sequence[str]
    tolerance: float


Replays = Callable[[Entrant[Versioned], str], Iterator[Replay]]  # for an entrant and the key of a stored version


class Reuse:
    """`replay` plays runs without storing them."""

    def __init__(
        self,
        plan: RunPlan,
        store: Store | None,
        reuse: bool | None,
        replay: Callable[[list[PlannedRun]], list[RunRecord]],
    ) -> None:
        self._plan = plan = plan._replace(agents=_distinct(plan.agents), envs=_distinct(plan.envs))
        self._reuse, self._replay = reuse, replay
        self._stored = stored = Records() if store is None else store.read(runs_of=())
        self._figures = {("figure", name, fingerprint(function)) for name, function in plan.figures.value.items()}
        self._software = cache(partial(_software, _release())) if store else None
        self._used: defaultdict[str, Used] = defaultdict(set)
        for owner, kind, name, state in stored.dependencies:
            self._used[owner].add((kind, name, state))
        self._agent_options = [self._versions_of(agent) for agent in plan.agents]
        self._env_options = [_earlier_versions(env.record, stored.envs) for env in plan.envs]
        self._replayed: dict[RunKey, RunRecord] = {}
        self._runs: defaultdict[str, defaultdict[str, list[RunRecord]]] = defaultdict(lambda: defaultdict(list))
        self._center = agent_entrant("center").with_record(key="center"), figures_argument(None)
        of_any_agent = any(env.owner and options for env, options in zip(plan.envs, self._env_options))
        agents = None if of_any_agent else {key for keys in self._agent_options for key in keys}
        self._finished = [run for run in (store.read(agents).runs if store else []) if not run.failed]
        for run in self._finished:
            self._runs[run.env][run.agent].append(run)

    def keyed(self) -> tuple[RunPlan, Records]:
        """The plan with its keys, and its records, which have the runs that were played as checks."""
        plan = self._plan
        envs = self._envs = self._confirmed(plan.envs, self._env_options, self._stored.envs, self._env_checks)
        agents = self._confirmed(plan.agents, self._agent_options, self._stored.agents, self._agent_checks)
        keys = {old.record.key: new.record.key for old, new in zip(plan.agents, agents)}
        keys |= {old.record.key: new.record.key for old, new in zip(plan.envs, envs)}
        runs = [
            run._replace(agent=keys[run.agent], env=keys[run.env])
            for run in self._replayed.values()
            if run.agent in keys and run.env in keys and run.seed in plan.seeds
        ]
        used = [Dependency(agent.record.key, *each) for agent in agents for each in self._used_by(agent)]
        plan = plan._replace(agents=agents, envs=envs)
        return plan, replace(plan.records(), runs=runs, dependencies=used)

    def reusable(self) -> list[RunRecord]:
        """The stored runs that have all that is asked for."""
        return [run for run in self._finished if not self._lacks_figures(run)]

    def _lacks_figures(self, run: RunRecord) -> bool:
        return run.status == "ok" and not run.figures.keys() >= self._plan.figures.value.keys()

    def _used_by(self, agent: Entrant[AgentRecord]) -> Used:
        return self._figures | (self._software(frozenset(agent.graph.modules)) if self._software else set())

    def _versions_of(self, agent: Entrant[AgentRecord]) -> list[str]:
        """Those played with the same dependencies, apart from figures that are not asked for now."""

        def was_played_alike(key: str) -> bool:
            stored = {each for each in self._used[key] if each[0] != "figure" or each[1] in self._plan.figures.value}
            # A figure is added to a stored run by playing that again, which may not give the same run if unchecked.
            return stored <= self._used_by(agent) <= (stored if self._reuse else stored | self._figures)

        keys = [] if self._reuse is False else _earlier_versions(agent.record, self._stored.agents)
        return list(filter(was_played_alike, keys))

    def _confirmed(
        self,
        entrants: list[Entrant[Versioned]],
        options: list[list[str]],
        stored: list[Versioned],
        checks_of: Replays[Versioned],
    ) -> list[Entrant[Versioned]]:
        """Each under the first of its stored versions that passes its checks, or else under a new key."""
        checks = [
            {key: [] if self._reuse else list(checks_of(entrant, key)) for key in keys}
            for entrant, keys in zip(entrants, options)
        ]
        wanted = {check.run.key: check.run for versions in checks for each in versions.values() for check in each}
        if unplayed := [run for key, run in wanted.items() if key not in self._replayed]:
            self._replayed |= {run.key: run for run in self._replay(unplayed)}
        confirmed, taken, chosen = [], {version.key for version in stored}, set()
        for entrant, versions in zip(entrants, checks):
            faults = {key: next(filter(None, map(self._difference, each)), "") for key, each in versions.items()}
            passed = [key for key, fault in faults.items() if not fault and key not in chosen]
            key = min(passed, key=lambda key: not versions[key]) if passed else _new_key(entrant.record, taken)
            if not passed and (fault := next(filter(None, faults.values()), "")):
                say(
                    f"{entrant.name} has changed, or does not repeat itself: {fault}. All its runs are played "
                    "again, and the old ones stay in the history. To keep them instead, give reuse=True (--reuse)."
                )
            taken.add(key)
            chosen.add(key)
            confirmed.append(entrant.with_record(key=key))
        return confirmed

    def _env_checks(self, env: Entrant[EnvRecord], key: str) -> Iterator[Replay]:
        """Any agent's run holds the centre's regret. The package's own agents can differ only if the losses do."""
        if not env.owner:
            return
        if scored := [run for runs in self._runs[key].values() for run in runs if run.status == "ok"]:
            (center, no_figures), stored = self._center, self._sample(scored)
            yield Replay(PlannedRun(center, env, stored.seed, no_figures), stored, ["center_regret"], CENTER_TOLERANCE)
        for agent, options in zip(self._plan.agents, self._agent_options):
            if not agent.owner and options and (runs := self._runs[key][options[0]]):
                yield self._check(agent, env, runs)._replace(figures=PLAYED)

    def _agent_checks(self, agent: Entrant[AgentRecord], key: str) -> Iterator[Replay]:
        if not agent.owner and not self._plan.figures.owner:
            return
        stored = (self._runs[env.record.key][key] for env in self._envs)
        played = [(env, runs) for env, runs in zip(self._plan.envs, stored) if runs]
        yield from (self._check(agent, env, runs) for env, runs in played)
        if not played:  # its new runs would be reported with those on other environments, so one of these must do
            for old in self._stored.envs:
                if is_built_in(old) and (runs := self._runs[old.key][key]):
                    with suppress(InputError):
                        env = env_entrant(old.name, json.loads(old.arguments))
                        if env.record.fingerprint == old.fingerprint:
                            yield self._check(agent, env.with_record(key=old.key), runs)
                            return

    def _sample(self, runs: list[RunRecord]) -> RunRecord:
        first = self._plan.seeds[0]
        return min(runs, key=lambda run: (run.status != "ok", self._lacks_figures(run), run.seed != first, run.seed))

    def _check(self, agent: Entrant[AgentRecord], env: Entrant[EnvRecord], runs: list[RunRecord]) -> Replay:
        stored, figures = self._sample(runs), self._plan.figures
        return Replay(PlannedRun(agent, env, stored.seed, figures), stored, [*PLAYED, *figures.value], TOLERANCE)

    def _difference(self, check: Replay) -> str:
        """In words, and empty if there is none."""
        old, new = check.stored, self._replayed[check.run.key]
        where = f"on {check.run.env.name} with seed {old.seed}"
        if new.status != old.status:
            return f"the run {where} was {old.status} and is now {new.status} ({new.reason or 'finished'})"
        for name in filter(old.figures.__contains__, check.figures):
            was, now = old.figure(name), new.figure(name)
            if not np.isclose(was, now, rtol=check.tolerance, atol=0, equal_nan=True):
                return f"{name} {where} was {was:.10g} and is now {now:.10g}"
        return ""


def _distinct(entrants: list[Entrant[Versioned]]) -> list[Entrant[Versioned]]:
    """Each thing once, under a key that will do until it has its own."""
    things, now = {each.full_identity: each for each in entrants}, time.time()
    return [each.with_record(key=repr((thing, type(each.record))), used=now) for thing, each in things.items()]


def _earlier_versions(new: Versioned, stored: list[Versioned]) -> list[str]:
    """The keys of those with its fingerprint, in its place or in one that has gone. The likeliest comes first."""

    def has_moved(file: str) -> bool:
        return os.path.isabs(file) and not os.path.exists(file)

    same = [old for old in stored if old.identity == new.identity]
    same = [old for old in same if old.origin == new.origin or has_moved(old.origin.partition("#")[0])]
    return [old.key for old in sorted(same, key=lambda old: (old.origin != new.origin, -old.used))]


def _new_key(new: Versioned, taken: set[str]) -> str:
    keys = (digest(repr((new.identity, new.origin, number))) for number in itertools.count())
    return next(key for key in keys if key not in taken)


def _software(release: str, modules: frozenset[str]) -> Used:
    """Python's minor version, this package's release, and the libraries that these modules import."""
    reached = follow_imports(modules, lambda name, file: is_local(name, file) or package_of(name) == "bco_agents")
    used = {("python", "", "{}.{}".format(*sys.version_info)), ("release", "", release)}
    for library in {*map(package_of, reached), *_USED_BY_EVERY_RUN} - OWN_PACKAGES - sys.stdlib_module_names:
        with suppress(PackageNotFoundError):  # it is the user's, or is installed under another name
            used.add(("library", library, version(library)))
    return used


def _release() -> str:
    """A digest of this package's source."""
    folders = [PACKAGE, *(file.parent for file in [locate("bco_agents")] if file)]
    files = (file for folder in folders for file in sorted(folder.rglob("*.py")))
    sources = b"".join(file.read_bytes() for file in files if file.parent.name not in _AFTER_THE_RUN)
    return digest(sources.replace(b"\r\n", b"\n"))  # as Git on Windows writes the same release
