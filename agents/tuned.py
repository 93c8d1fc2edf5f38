"""The agent of that name, with the parameters that tuning chose for the continuous track.

The entries are data, in tuned.json. The entry point `cma-es-tuned = bco_agents.tuned:cma_es` registers one,
and `python -m bco_agents.tuned` tunes them all again.
"""

import functools
import json
from pathlib import Path
from typing import Any

import bco_gym
from bco_gym.lookup import resolve_agent

ENTRIES = Path(__file__).with_suffix(".json")
COMPILED = ("scrible", "saha-tewari", "adabco-smooth", "fkm")
LEAST_BUDGET = 16, 1
BUDGETS = {
    **dict.fromkeys(COMPILED, (300, 3)),  # trials, and seeds of each environment
    **dict.fromkeys(("spsa", "a2c", "ppo"), (40, 1)),
    **dict.fromkeys(("cma-es", "tbpsa"), LEAST_BUDGET),
}


def __getattr__(attribute: str) -> Any:
    name = attribute.replace("_", "-")
    entry = json.loads(ENTRIES.read_text()).get(name)
    if entry is None:
        raise AttributeError(f"There is no tuned entry for {name!r}.")
    return functools.partial(resolve_agent(name).factory, **entry["parameters"])


def regenerate(
    agents: list[str] | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    horizon: int | None = None,
    jobs: int | None = None,
    out: Path = Path("tuning"),
) -> None:
    """Tune each agent, by default on its own budget, and record each result as it comes. Run it again to resume."""
    given = {"trials": trials, "seeds": seeds, "horizon": horizon}
    for name in agents or BUDGETS:
        print(name)
        budget: dict[str, Any] = dict(zip(("trials", "seeds"), BUDGETS.get(name, LEAST_BUDGET)))
        budget |= {key: value for key, value in given.items() if value is not None}
        result = bco_gym.tune(name, jobs=jobs, out=out, on_trial=print, **budget)
        entries = json.loads(ENTRIES.read_text())
        entries[name] = budget | {
            "parameters": result.best.parameters,
            "score": round(result.best.score, 4),
            "default_score": round(result.trials[0].score, 4),
        }
        ENTRIES.write_text(json.dumps(entries, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    import typer

    typer.run(regenerate)
