"""A figure of each run against any arguments of the environment or the agents."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..calls import NESTED
from ..evaluation import known_metric
from ..inputs import InputError
from ..lookup import AgentSpec
from ..report.results import Results
from ..report.sweeps import Sweep
from ..running.harness import Harness
from ..running.plan import agent_entrant, env_entrant, listed, make_plan
from ..scoring.caveats import caveat
from ..scoring.metrics import Metric
from ..scoring.statistics import mean_margin
from ..storing.frames import labels
from ..storing.records import RunRecord

AGENT_PREFIX = f"{NESTED}."
MAX_SETTINGS = 10_000
_OWN_COLUMNS = ("agent", "low", "high", "bound", "note")


def sweep(
    agents: Any, env: Any = "BCO-Ball-v0", *, over: Mapping[str, Iterable[Any]], metric: str = "static", **options: Any
) -> Sweep:
    """Play every agent under every combination of some arguments' values, on the same seeds.

    Args:
        agents: One agent or several, as for `evaluate`.
        env: An id, or an environment of your own.
        over: The values of each argument: the environment's, such as "noise", or the agents', such as "agent.step".
            A wrapper passes inwards an argument that it does not take.
        metric: "static", "dynamic" or the name of a figure.
        options: `seeds`, `figures`, `jobs`, `timeout`, `out`, `reuse`, `executor` and `progress`, as for `evaluate`.
            Any other, such as `horizon`, is an argument of the environment that is held fixed.
    """
    agents, grid = listed(agents), _checked_grid(over)
    seeds, figures, harness = options.pop("seeds", None), options.pop("figures", None), Harness.taken_from(options)
    chosen = known_metric(metric, figures, agents)
    fixed = {name: value for name, value in options.items() if value is not None}
    for key in fixed.keys() & grid.keys():
        raise InputError(f"{key} is both swept and held fixed. Give it once.")
    of_agents = _combinations({key: values for key, values in grid.items() if key.startswith(AGENT_PREFIX)})
    of_env = _combinations({key: values for key, values in grid.items() if not key.startswith(AGENT_PREFIX)})
    envs, specs = [env_entrant(env, fixed | setting) for setting in of_env], _by_label(agents)
    plan = make_plan([_varied(spec, each) for spec in specs.values() for each in of_agents], envs, seeds, figures)
    with harness:
        records = harness.complete(plan)

    chosen = chosen.on_track(envs[0].record.track)
    keys = [f"env.{key}" if key in (*_OWN_COLUMNS, chosen.figure) else key for key in grid]
    settings = [{"agent": name} | first | second for name, first, second in itertools.product(specs, of_agents, of_env)]
    rows = [runs for by_env in plan.arranged(records) for runs in by_env]
    table = pd.DataFrame({name: _column(settings, key) for name, key in zip(["agent", *keys], ["agent", *grid])})
    samples, bounds = (
        np.array([[run.figure(name or "") for run in runs] for runs in rows]) for name in (chosen.figure, chosen.bound)
    )
    with np.errstate(invalid="ignore"):  # a gap may be infinite
        mean, margin = samples.mean(axis=1), mean_margin(samples)
    table = table.assign(**{chosen.figure: mean}, low=mean - margin, high=mean + margin, bound=bounds.mean(axis=1))
    table["note"] = [_note(runs, chosen) or caveat(agent) for agent, runs in zip(table["agent"], rows)]
    conditions = pd.DataFrame(
        {
            "horizon": game.record.horizon,
            "rules": game.record.rules.in_force,
            "informed": any(run.informed for run in runs),
            "pretrained": any(run.pretrained for run in runs),
            "caveat": caveat(agent),
        }
        for agent, runs, game in zip(table["agent"], rows, itertools.cycle(envs))
    )
    title = env if isinstance(env, str) else env_entrant(env, fixed).record.name
    by_seed = pd.DataFrame(samples, columns=pd.Index(plan.seeds, name="seed"))
    return Sweep(title, keys, chosen, table, by_seed, conditions, Results(records))


def _checked_grid(over: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not isinstance(over, Mapping) or not over:
        raise InputError(f'over gives each argument its values, as in {{"noise": [0, 0.5, 2]}}, not {over!r}.')
    grid = {}
    for key, given in over.items():
        values = list(itertools.islice(given, MAX_SETTINGS + 1)) if isinstance(given, Iterable) else []
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        if not isinstance(key, str) or isinstance(given, str) or not values:
            raise InputError(f"A sweep over {key!r} needs a list of values, not {given!r}.")
        grid[key] = list({repr(value): value for value in values}.values())
    if math.prod(map(len, grid.values())) > MAX_SETTINGS:
        raise InputError(f"The sweep has more settings than the limit of {MAX_SETTINGS:,}.")
    return grid


def _combinations(grid: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values)) for values in itertools.product(*grid.values())]


def _varied(spec: AgentSpec, arguments: dict[str, Any]) -> AgentSpec:
    for key, value in arguments.items():
        name, inner = key.removeprefix(AGENT_PREFIX), spec.layers()[1:]
        if inner and name not in inspect.signature(spec.factory).parameters:
            inward = name if name.startswith(AGENT_PREFIX) else key
            name, value = NESTED, _varied(inner[0], {inward: value})
        spec = spec.with_parameters(**{name: value})
    return spec


def _by_label(agents: list[Any]) -> dict[str, AgentSpec]:
    entrants = {str(each.full_identity): each for each in map(agent_entrant, agents)}
    names = labels([each.record._replace(key=f"{each.record.fingerprint} {key}") for key, each in entrants.items()])
    return dict(zip(names.values(), (each.value for each in entrants.values())))


def _column(settings: list[dict[str, Any]], key: str) -> pd.Series:
    values = [setting[key] for setting in settings]
    return pd.Series(values, dtype=object if any(value is None for value in values) else None)


def _note(runs: list[RunRecord], metric: Metric) -> str:
    for run in runs:
        if run.status != "ok":
            return f"{run.status}: {run.reason}"
        if metric.figure not in run.figures:
            return f"its runs have no {metric.noun}" + f": {metric.lacking}" * bool(metric.center)
        if run.figures.get("solver_failed"):
            return "the solver failed to certify an optimum, so regret may be too low"
    return ""
