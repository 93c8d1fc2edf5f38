"""Remaking the reference results, and finding out when they need it."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..envs.resolve import resolve_env
from ..evaluation import evaluate
from ..inputs import unknown
from ..lookup.registry import is_builtin, registry
from ..running import suites
from ..running.play import play
from ..running.suites import Suite
from ..storing import reference
from ..storing.matching import renamed, same_losses
from ..storing.records import EnvRecord, Records
from ..storing.reference import Probes

# On these suites the first is `ngopt` by default, and the next four are `scrible`. `ogd` is no bandit learner.
UNRANKED = ("nevergrad", "pooled", "clipped", "lagrangian", "batched", "sb3-policy", "ogd")
SHIPPED_SUITES = ("standard", "adversarial", "ill-conditioned", "coco", "constrained")
LAGRANGIANS = tuple(
    f"lagrangian(agent='{name}')"
    for name in ("adabco-lipschitz-centered", "anneal", "cma-es", "exp3", "fkm", "saha-tewari", "scrible")
)
PROBES = Suite("probes", "", ("BCO-Ball-v0", "BCO-Polytope-v0", "BCO-Arms-v0", "BCO-MSet-v0"), 1, 300)
TOLERANCE = 1e-3
LIBRARY_TOLERANCE = 2e-2  # for agents that are not compiled: NGOpt moves 0.7% with the BLAS kernel
CONSTANTS = ("horizon", "linear", "bound", "lipschitz", "smoothness", "strong_convexity")


def entrants(suite: str) -> list[str]:
    """The built-in agents that need no argument and, under constraints, some that are wrapped to heed them."""
    plain = [name for name, entry in registry().items() if is_builtin(entry) and name not in UNRANKED]
    return [*plain, *LAGRANGIANS] if suite == "constrained" else plain


def update(agents: list[str], *, out: Path, jobs: int | None, suite: str | Suite = "standard") -> list[str]:
    """Play `agents` on a suite, resuming from `out`, and put them in the file beside the other agents and suites.

    An agent with a failed run is left as it was. Returns a line about each of those.
    """
    fresh = evaluate(agents, suite=suite, jobs=jobs, out=out).records
    probed = evaluate(agents, suite=PROBES, jobs=jobs, progress=False).records
    names = {agent.key: agent.name for agent in fresh.agents + probed.agents}
    failures = {names[run.agent]: run.reason for run in fresh.runs + probed.runs if run.failed}
    fresh = fresh.only([agent for agent in fresh.agents if agent.name not in failures], fresh.instances)
    keys = {agent.name: agent.key for agent in fresh.agents}

    old, probes = reference.read()
    now = {name: regrets for name, regrets in _regrets(probed).items() if name in keys}
    # What is out of date is dropped, and `stale_agents` reports the holes: runs on an environment that has
    # changed, and those on other suites of an agent that has, which its new probes must not vouch for.
    others = [agent for agent in old.agents if agent.name not in keys]
    unchanged = [agent for agent in old.agents if agent.name in keys and not _changes(agent.name, old, probes, now)]
    beside = reference.on_instances_of(fresh, old).only(others, fresh.instances)
    titles = {env.title for env in fresh.envs}
    apart = {env.key for env in old.envs if env.title not in titles}
    elsewhere = old.only(others + unchanged, [instance for instance in old.instances if instance.env in apart])
    elsewhere = renamed(elsewhere, {agent.key: keys[agent.name] for agent in unchanged})

    constants = {env.title: _constants(env) for env in fresh.envs}
    # While any agent's runs are older, a change of constants must stay visible.
    probes = (constants | probes if beside.runs else probes | constants) | now
    runs = elsewhere.runs + beside.runs + fresh.runs
    envs, instances = elsewhere.envs + fresh.envs, elsewhere.instances + fresh.instances
    reference.write(Records(others + fresh.agents, envs, instances, runs), probes)
    return [f"{name} was left out, because a run failed: {reason}" for name, reason in failures.items()]


def _regrets(records: Records) -> Probes:
    agents, envs = {agent.key: agent.name for agent in records.agents}, {e.key: e.name for e in records.envs}
    regrets: Probes = {name: {} for name in agents.values()}
    for run in records.runs:
        regrets[agents[run.agent]][envs[run.env]] = math.nan if run.failed else run.figures.get("regret")
    return regrets


def stale_agents(names: Iterable[str] | None = None, *, jobs: int | None = None) -> list[str]:
    """A line for each shipped agent, or each of `names`, that lacks runs or no longer plays as it did."""
    records, probes = reference.read()
    shipped = [agent.name for agent in records.agents]
    names = shipped if names is None else list(names)
    if absent := [name for name in names if name not in shipped]:
        raise unknown("reference agent", absent[0], shipped)
    replayed = _regrets(evaluate(names, suite=PROBES, jobs=jobs, progress=False).records) if names else {}
    faults = [line for name in names for line in _changes(name, records, probes, replayed)]
    # A slow agent may sit out any suite but the standard one, or whole seeds of it.
    required, on_standard = set(suites.suite("standard").envs), entrants("standard")
    tracks = {env.key: None if env.name in required else env.track.partition("-finite")[0] for env in records.envs}
    for agent in records.agents:
        played = {(run.env, run.seed) for run in records.runs if run.agent == agent.key}
        begun = {(tracks[env], seed) for env, seed in played}
        if agent.name in on_standard:
            begun |= {(None, each.seed) for each in records.instances}
        owed = (each for each in records.instances if (tracks[each.env], each.seed) in begun)
        missing = sum(each not in played for each in owed)
        if missing and agent.name in names:
            faults.append(f"{agent.name}: {missing} runs are missing.")
    return faults


def _changes(name: str, records: Records, before: Probes, now: Probes) -> list[str]:
    keys = {agent.key for agent in records.agents if agent.name == name}
    tolerance = TOLERANCE if any(run.compiled for run in records.runs if run.agent in keys) else LIBRARY_TOLERANCE
    return [
        f"{name}: regret on a short run of {env} was {was} and is now {now[name][env]}."
        for env, was in before[name].items()
        if not _close(was, now[name][env], tolerance)
    ]


def stale_environments() -> list[str]:
    """A line for each id whose losses on the first seed have changed, or whose constants have."""
    records, probes = reference.read()
    if not records.envs:
        return [f"{reference.FILE} is missing."]
    samples = {run.env: run for run in reversed(records.runs) if run.status == "ok"}
    faults = []
    for env in records.envs:
        now = _constants(env)
        if not all(_close(was, now[name]) for name, was in probes[env.title].items()):
            faults.append(f"{env.name}: its constants have changed.")
        elif (run := samples.get(env.key)) and not same_losses(
            run.figures, play(_rebuilt(env), "center", seed=run.seed).figures, env
        ):
            faults.append(f"{env.name}: its losses have changed.")
    return faults


def _rebuilt(env: EnvRecord) -> Any:
    return resolve_env(env.name, **json.loads(env.arguments))


def _constants(env: EnvRecord) -> dict[str, float | None]:
    """What agents are told, and so tune themselves by."""
    problem = _rebuilt(env).problem
    return {name: getattr(problem, name) for name in CONSTANTS} | {"radius": problem.domain.radius}


def _close(was: float | None, now: float | None, tolerance: float = TOLERANCE) -> bool:
    if was is None or now is None:
        return was is now
    return math.isclose(was, now, rel_tol=tolerance, abs_tol=tolerance)
