"""The measurements on the adversarial pages: python benchmarks/adversarial.py gates | worst [AGENT ...]

Runs are kept in --out, so each command resumes. After `worst`, run docs/generate_measurements.py.
"""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import bco_gym
from bco_gym.calls import format_call, parse_call
from bco_gym.envs.attack_space import ID
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.running.suites import FIRST_TUNING_SEED

app = typer.Typer()
OUT, TABLE = Path("adversarial-runs"), Path(__file__).parents[1] / "docs" / "measurements" / "worst-cases.csv"
PROVED = {"adversarial": ["saha-tewari", "adabco-smooth"], "adversarial-finite": ["exp2", "tsallis-inf"]}
SLOW = ["cma-es-tuned", "a2c", "ppo", "spsa"]

USUAL = {"horizon": 10_000, "budget": 60}
UNUSUAL = {
    "two-point": {"queries": 2},
    "kernel": {"dim": 1},
    "anneal": {"horizon": 100_000, "budget": 300},
    "auto": {"horizon": 100_000, "budget": 300},
    "cma-es": {"horizon": 100_000, "budget": 80},
    "spsa": {"horizon": 100_000, "budget": 30},
}
# The slowest agents only play what was found against others.
REPLAYED = ("cma-es-tuned", "a2c", "ppo", "sac", "td3", "tbpsa", "tbpsa-tuned", "ngopt")
FOUND_AGAINST = ("anneal", "cma-es", "spsa", "saha-tewari")


@app.command()
def gates(seeds: int = 5, slow_seeds: int = 1, jobs: int | None = None, out: Path = OUT):
    """On tuning seeds: each id's figure for the heuristics and for proved learners, and the latter's rates."""

    def runs(agents, ids, count, horizon=None):
        chosen = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + count)
        played = bco_gym.evaluate(agents, envs=ids, seeds=chosen, horizon=horizon, jobs=jobs, out=out).runs
        return played.groupby(["env", "agent"], sort=False)[["regret", "center_regret"]].mean()

    for track, proved in PROVED.items():
        ids = [env for env in bco_gym.suite("adversarial").envs if CATALOGUE[env].track == track]
        means = [runs([*proved, "anneal"], ids, seeds), *([runs(SLOW, ids, slow_seeds)] if slow_seeds else [])]
        figures = pd.concat(means).eval("regret / center_regret").unstack(sort=False)
        figures.loc["score"] = figures.clip(lower=0).mean()
        print(figures.round(2).to_string(), flush=True)
        a_round = {horizon: runs(proved[:1], ids, 2, horizon) / horizon for horizon in (10**4, 10**5, 10**6)}
        print(pd.concat(a_round, axis=1).sort_index(axis=1, level=1).round(4).to_string(), flush=True)


@app.command()
def worst(agents: Annotated[list[str] | None, typer.Argument()] = None, jobs: int | None = None, out: Path = OUT):
    """Attack these agents, or all that the table lists, and write their rows into it."""
    for agent in agents or sorted(_table().index, key=REPLAYED.__contains__):
        search = _replay if agent in REPLAYED else _attack
        arguments, runs, figures = search(agent, jobs=jobs, out=out / agent, progress=False)
        table = _table()
        table.loc[agent] = (
            f"{arguments.pop('horizon'):,}",
            str(runs),
            *("–" if pd.isna(figure) else f"{figure:.2f}" for figure in figures),
            format_call("", arguments)[1:-1],
        )
        table.sort_values("Regret", key=pd.to_numeric, kind="stable").to_csv(TABLE)


def _attack(agent, **options):
    settings = USUAL | UNUSUAL.get(agent, {})
    found = bco_gym.attack(agent, **settings, **options)
    print(found, flush=True)
    runs = bco_gym.Results.load(options["out"]).runs
    means = runs[runs["agent"] == agent].groupby(["env", "horizon"])[["regret", "regret_bound"]].mean()
    figures = found.regret, found.exponent, found.proved_regret, means.eval("regret / regret_bound").max()
    return parse_call(found.env)[1], settings["budget"], figures


def _replay(agent, **options):
    envs, horizon = [f"{ID}({_table().Arguments[other]})" for other in FOUND_AGAINST], USUAL["horizon"]
    runs = bco_gym.evaluate([agent], envs=envs, seeds=[0], horizon=horizon, **options).runs
    run = runs.loc[runs["regret"].idxmax()]
    arguments = run["arguments"] | {"horizon": horizon}
    proved = bco_gym.play(ID, "saha-tewari", **arguments)
    return arguments, len(runs), (run["regret"] / horizon, None, proved.regret / horizon, None)


def _table():
    return pd.read_csv(TABLE, dtype=str, index_col="Agent")


if __name__ == "__main__":
    app()
