"""Measure the rates that the two papers claim, and rewrite their table and plot in docs/measurements/.

python benchmarks/claims.py && python docs/generate_measurements.py
"""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import typer

import bco_gym
from bco_gym import BCOEnv, domains, losses
from bco_gym.report.rates import plot

TABLE = Path(__file__).parents[1] / "docs" / "measurements" / "rates.csv"
COLUMNS = ["Losses", "Learner", "Claimed", "Measured", "Its bound", "Regret", "Bound"]
HORIZONS = (10**4, 10**5, 10**6)
DIMS, HORIZON_FOR_DIMS = (2, 4, 8, 16), 10**5


def fading(family: Any, power: float, dim: int = 2) -> BCOEnv:
    """A loss of t^power·(x₁ ± 0.5) on the unit ball, under noise. It is flat along every other axis."""
    scale = losses.PowerLaw(power)
    features, targets = losses.Constant([1.0] + [0.0] * (dim - 1)) * scale, losses.Fixed(losses.Signs(1, 0.5)) * scale
    return BCOEnv(domains.Ball(dim), family(features, targets, offsets=losses.Independent(losses.Uniform(1, 0.3))))


class Study(NamedTuple):
    title: str
    env: Any
    claims: dict[str, str]  # the exponent claimed for each agent
    dims: tuple[int, ...] | None = None
    seeds: int = 5


SMOOTH, LIPSCHITZ, PRINTED = "adabco-smooth", "adabco-lipschitz", "adabco-lipschitz(printed=True)"
UNHINTED = "adabco-smooth(hints=False)"
STUDIES = [
    Study("Linear, hypercube", "BCO-Hypercube-v0(dim=3)", {"exp2": "1/2", "scrible": "1/2"}),
    Study("Linear, ball", "BCO-Ball-v0(dim=2)", {"scrible": "1/2"}),
    Study("Linear, ball, against d", "BCO-Ball-v0", {"scrible": "1"}, dims=DIMS),
    Study("Smooth, strongly convex", "BCO-Quadratic-v0(dim=2)", {SMOOTH: "1/2", "hazan-levy": "1/2"}, seeds=20),
    Study("Smooth", fading(losses.Squared, 0), dict.fromkeys([SMOOTH, UNHINTED, "saha-tewari"], "2/3")),
    Study("Lipschitz, strongly convex", "BCO-Kink-v0(dim=2)", dict.fromkeys([LIPSCHITZ, PRINTED, "agarwal"], "2/3")),
    Study("Lipschitz", fading(losses.Absolute, 0), dict.fromkeys([LIPSCHITZ, PRINTED, "saha-tewari", "fkm"], "3/4")),
    Study("Lipschitz, one dimension", fading(losses.Absolute, 0, dim=1), {"kernel": "1/2", "saha-tewari": "3/4"}),
    Study("β_t ∝ t^(−1/4)", fading(losses.Squared, -1 / 8), {SMOOTH: "7/12"}),
    Study("β_t ∝ t^(−1/2)", fading(losses.Squared, -1 / 4), {SMOOTH: "1/2"}),
    Study("β_t and Q_t ∝ t^(−1/4)", "BCO-Curvature-v0(dim=2)", {SMOOTH: "1/2"}, seeds=20),
    Study("L_t ∝ t^(−1/4)", fading(losses.Absolute, -1 / 4), {LIPSCHITZ: "5/8", PRINTED: "11/16"}),
    Study("Rank-one Q_t", "BCO-Regression-v0(dim=2)", {SMOOTH: "2/3", UNHINTED: "2/3"}, seeds=10),
]


def main(jobs: int | None = None, out: Path | None = None) -> None:
    """With --out, runs are kept there and a second call resumes."""
    rows, results = [], []
    for title, env, claims, dims, seeds in STUDIES:
        sizes = {"dims": dims, "horizon": HORIZON_FOR_DIMS} if dims else {"horizons": HORIZONS}
        result = bco_gym.rates(list(claims), env, seeds=range(seeds), jobs=jobs, out=out, **sizes)
        results.append(result := dataclasses.replace(result, env=title))
        print(result, end="\n\n", flush=True)
        for agent, claim in claims.items():
            fit, last = result.table.loc[agent], result.points.loc[agent].iloc[-1]
            measured = f"{fit.exponent:.2f} ± {fit.high - fit.exponent:.2f}"
            figures = f"{fit.theorem:.2f}", f"{last.regret:,.0f}", f"{last.bound:,.0f}"
            rows.append((title, agent, claim, measured, *figures))
    plot(*results).savefig(TABLE.with_suffix(".png"), dpi=100)
    pd.DataFrame(rows, columns=COLUMNS).replace("nan", "–").to_csv(TABLE, index=False)


if __name__ == "__main__":
    typer.run(main)
