"""The built-in agents' results on the reference suites, which ship in the package.

The file is xz-compressed JSON: the tables of a store, and *probes*. An agent's are its regrets on a few
short runs, whose replay shows whether it still plays as it did. An environment's are its constants.
"""

from __future__ import annotations

import copy
import functools
import json
import lzma
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..inputs import Array
from ..rules import Rules
from .matching import may_be_same, same_environments
from .records import AgentRecord, EnvRecord, Instance, Records, RunRecord, pack_curve, unpack_curve

FILE = Path(__file__).with_name("reference.json.xz")
# A curve is kept as the steps between levels that are this far apart, relatively, above the least regret.
CURVE_STEP = 2e-3
LEAST_REGRET = 1e-2
FIRST_LETTER = ord("#")  # each step is one letter, from here on, which compresses better than its digits
DIGITS, DIGITS_OF_TIME = 10, 3

Probes = dict[str, dict[str, float | None]]  # None where an agent declines


def read(beside: Records | None = None) -> tuple[Records, Probes]:
    """All the results, or only those that could be on the environments of `beside`. No agent is imported."""
    if not FILE.exists():
        return Records(), {}
    tables = _parsed(FILE.read_bytes())
    grids = [np.array(rounds, dtype=float) for rounds in tables["rounds"]]
    envs = [EnvRecord(**env | {"rules": Rules(**env["rules"])}) for env in tables["envs"]]
    kept = {env.key for env in envs if beside is None or any(may_be_same(env, own) for own in beside.envs)}

    def packed(curves: dict[str, tuple[int, str]]) -> dict[str, bytes]:
        return {name: pack_curve([grids[grid], _regrets(steps)]) for name, (grid, steps) in curves.items()}

    runs = zip(map(RunRecord._make, tables["runs"]), tables["curves"])
    records = Records(
        [AgentRecord(**agent) for agent in tables["agents"]],
        envs,
        list(map(Instance._make, tables["instances"])),
        [run._replace(curves=packed(curves)) for run, curves in runs if run.env in kept],
    )
    return records, copy.deepcopy(tables["probes"])


@functools.lru_cache(maxsize=1)
def _parsed(compressed: bytes) -> Any:
    return json.loads(lzma.decompress(compressed))


def write(records: Records, probes: Probes) -> None:
    grids: dict[tuple[float, ...], int] = {}

    def shortened(curve: bytes) -> tuple[int, str]:
        rounds, regrets = unpack_curve(curve)
        return grids.setdefault(tuple(rounds), len(grids)), _steps(regrets)

    tables = {
        "agents": [agent._asdict() for agent in records.agents],
        "envs": [env._asdict() | {"rules": env.rules.in_force} for env in records.envs],
        "instances": records.instances,
        "runs": [run._replace(figures=_rounded(run.figures), curves={}) for run in records.runs],
        "curves": [{name: shortened(curve) for name, curve in run.curves.items()} for run in records.runs],
        "rounds": list(grids),
        "probes": probes,
    }
    draft = FILE.with_suffix(".draft")
    text = json.dumps(tables, separators=(",", ":"), ensure_ascii=False)
    draft.write_bytes(lzma.compress(text.encode(errors="surrogatepass")))
    draft.replace(FILE)


def _rounded(figures: Mapping[str, float]) -> dict[str, float]:
    return {
        name: float(f"{value:.{DIGITS_OF_TIME if name == 'seconds' else DIGITS}g}") for name, value in figures.items()
    }


def _steps(regrets: Array) -> str:
    steps = np.diff(np.rint(np.arcsinh(regrets / LEAST_REGRET) / CURVE_STEP), prepend=0).astype(int)
    return "".join(map(chr, FIRST_LETTER + 2 * np.abs(steps) - (steps > 0)))


def _regrets(letters: str) -> Array:
    codes = np.frombuffer(letters.encode("utf-32-le", "surrogatepass"), "<i4") - FIRST_LETTER
    regrets: Array = LEAST_REGRET * np.sinh(CURVE_STEP * np.cumsum(np.where(codes % 2, codes + 1, -codes) // 2))
    return regrets


def on_instances_of(own: Records, shipped: Records) -> Records:
    """The shipped runs that are on `own`'s instances, under its keys."""
    keys = same_environments(shipped, own)
    runs = [run._replace(env=keys[run.env]) for run in shipped.runs if run.env in keys]
    return Records(shipped.agents, own.envs, own.instances, runs).only(shipped.agents, own.instances)


def join(own: Records) -> Records:
    """`own`, then the shipped agents that add something to it, on its instances only."""
    shipped = on_instances_of(own, read(own)[0])
    offered = {(run.env, run.seed) for run in shipped.runs}
    tried = Counter(run.agent for run in own.runs if (run.env, run.seed) in offered)
    played_here = {agent.name for agent in own.agents if agent.builtin and tried[agent.key] == len(offered)}
    taken = {agent.name for agent in own.agents}
    added = {
        agent.key: agent._replace(
            key=f"{agent.key} shipped",
            name=f"{agent.name} (reference)" if agent.name in taken else agent.name,
        )
        for agent in shipped.agents
        if offered and agent.name not in played_here
    }
    runs = [run._replace(agent=added[run.agent].key) for run in shipped.runs if run.agent in added]
    return replace(own, agents=[*own.agents, *added.values()], runs=own.runs + runs)
