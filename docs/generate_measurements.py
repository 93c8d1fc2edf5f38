"""Writes measurements.md from the tables that the benchmarks keep in measurements/, and from the tuned agents."""

import json
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parent
PAGE = """\
<!-- Written by docs/generate_measurements.py. Edit that, and run it again. -->

# Measured rates, worst cases and tuning

This page is generated from stored measurements. Each section names the command that takes them again.

## Rates

`python benchmarks/claims.py` [fits the exponent](sweeps.md#measuring-a-rate) of each learner's mean regret at T = 10⁴,
10⁵ and 10⁶, on 5 to 20 seeds and in 2 dimensions (3 for the hypercube). The row against d goes from 2 to 16 at T = 10⁵.

*Claimed* leaves out logarithms, which add 0.02 to 0.04 here. *Its bound* is the same fit to the learner's
[explicit bound](bounds.md). The last two columns are at the largest size. See also
[what the table shows](agents.md#do-the-papers-rates-hold).

{rates}

![Mean regret and each learner's bound, on logarithmic axes](measurements/rates.png)

## Worst cases

`python benchmarks/adversarial.py worst` [attacks](adversarial.md#finding-an-agents-worst-case) each agent at horizon
*T*, with a budget of *Runs*. The slowest agents only replayed four sequences found against others.

*Regret* is the mean for a round, and *Exponent* the fitted power of T in the total. *Proved* is the regret of
`saha-tewari` on the same losses, or of `exp2` on a finite set. *Of bound* is the largest share of its own bound that
the agent reached on any sequence. The *Arguments* are those of `BCO-Attack-v0`.

{worst_cases}

## Tuned agents

`python -m bco_agents.tuned` [tunes](tuning.md) these agents on the continuous track. The scores are on the tuning
seeds, so part of each gain is luck, especially with one seed.

{tuned}
"""


def markdown(table, code, text=()):
    """The columns in `code` are set as code. They and those in `text` are aligned left, and the others right."""
    table = table.astype(str).assign(**{name: "`" + table[name] + "`" for name in code})
    rule = ["---" if name in (*code, *text) else "--:" for name in table]
    return "\n".join(f"| {' | '.join(row)} |" for row in [table.columns, rule, *table.to_numpy()])


def tuned_agents():
    searches = json.loads((DOCS.parent / "agents" / "tuned.json").read_text(encoding="utf-8"))
    return pd.DataFrame(
        {
            "Agent": agent,
            "Trials": search["trials"],
            "Seeds": search["seeds"],
            "Default score": f"{search['default_score']:.3f}",
            "Best score": f"{search['score']:.3f}",
            "Best parameters": ", ".join(f"{name}={value!r}" for name, value in search["parameters"].items()) or "–",
        }
        for agent, search in searches.items()
    )


def page():
    rates, worst = (pd.read_csv(DOCS / "measurements" / f"{name}.csv", dtype=str) for name in ("rates", "worst-cases"))
    return PAGE.format(
        rates=markdown(rates, code=["Learner"], text=["Losses"]),
        worst_cases=markdown(worst, code=["Agent", "Arguments"]),
        tuned=markdown(tuned_agents(), code=["Agent", "Best parameters"]),
    )


if __name__ == "__main__":
    (DOCS / "measurements.md").write_text(page(), encoding="utf-8")
