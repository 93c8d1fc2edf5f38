"""`attack`: the loss sequence that gives an agent the most regret a round, as far as a search can find it."""

from __future__ import annotations

import inspect
import math
import statistics
import textwrap
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..calls import format_call
from ..envs.attack_space import CONVEX, FINITE, ID, OBLIVIOUS, REACTIVE, SHAPES, describe_sequence
from ..inputs import MAX_DIM, MAX_HORIZON, InputError, unknown, whole_number
from ..lookup import AgentLike, AgentSpec, resolve_agent
from ..rules import RULES, Rules
from ..running.harness import Harness
from ..running.plan import make_plan
from ..running.play import play
from ..running.suites import FIRST_TUNING_SEED
from ..storing.records import RunRecord
from .attack_search import LEAST_BUDGET, Candidate, search
from .rates import TRANSIENT, is_transient, rates

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_HORIZON, MAX_BUDGET = 100, 100_000
SHORT_HORIZON = 10_000  # for searching against an agent that is not compiled
PROBE_HORIZON = 100
# On a shorter run, part of the regret is a start that any learner pays for, and that the full run dilutes. It is
# taken to be this share of a proved learner's, whose regret a round about halves in ten times the rounds.
START_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Attack:
    """The result of `attack`. Its figures are means over seeds 0 and up, which the search does not use.

    Attributes:
        env: The sequence, as text that `play`, `evaluate` and `--env` take.
        description: The same in plain words.
        regret: The agent's regret a round.
        exponent: The fitted power of T in its regret, with `exponent_interval` at 95%. NaN unless regret is
            positive at two horizons. One above 1 holds only over those horizons.
        proved: The name of a learner with a theorem, and `proved_regret` its regret a round on that environment.
        table: For each horizon: `regret`, the half-width of its 95% interval (`margin`), the agent's `bound`, and
            `proved_regret`, all per round.
        failures: The messages of runs that crashed or timed out, each with its environment.
    """

    agent: AgentSpec
    env: str
    description: str
    regret: float
    exponent: float
    exponent_interval: tuple[float, float]
    proved: str
    proved_regret: float
    table: pd.DataFrame
    failures: list[str]

    def plot(self, width: str | float = "page") -> Figure:
        """Play seed 0 again, and draw its plays, losses and regret."""
        return play(self.env, self.agent, record=True, pieces=1).plot(width)

    def __repr__(self) -> str:
        table = self.table.rename(index="{:,}".format, columns={"proved_regret": self.proved, "margin": "±"})
        table = table.dropna(axis=1, how="all").rename_axis(index=None, columns="T")
        low, high = self.exponent_interval
        interval = f" (95% interval {low:.2f} to {high:.2f})" if round(high - low, 2) > 0 else ""
        own = "runs that do not finish" if math.isnan(self.regret) else f"{self.regret:.3g} regret a round"
        other = "cannot play" if math.isnan(self.proved_regret) else f"has {self.proved_regret:.3g}"
        lines = [
            f"The worst found for {self.agent.name}: {own}, where {self.proved} {other}.",
            "Its regret is not positive at enough horizons to fit an exponent."
            if math.isnan(self.exponent)
            else f"The exponent of T in its regret is {self.exponent:.2f}{interval}.",
            *[f"{TRANSIENT.capitalize()}."] * is_transient(self.exponent),
            textwrap.fill(self.description, 100),
            table.to_string(float_format="{:.4f}".format, na_rep="–"),
            f'--env "{self.env}"',
        ]
        if (self.table["regret"] - self.table["margin"].fillna(0) > self.table["bound"]).any():
            lines.append("The mean regret is above the agent's own regret_bound: one of them is wrong.")
        if self.failures:
            lines.append(f"{len(self.failures):,} runs did not finish. The first: {self.failures[0]}")
        return "\n".join(lines)


def attack(
    agent: AgentLike,
    *,
    horizon: float = 100_000,
    dim: int = 3,
    budget: int | None = None,
    seed: int = 0,
    domain: str | None = None,
    shape: str | None = None,
    timing: str | None = None,
    proved: AgentLike | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    out: str | PathLike[str] | None = None,
    reuse: bool | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **rules: Any,
) -> Attack:
    """Search bounded loss sequences, oblivious and reactive, for the most regret a round, and confirm the result.

    Args:
        agent: Anything that `play` takes.
        horizon: The T at which regret counts. An agent that is not compiled is searched at no more than 10⁴.
        budget: The runs to play beyond the known hard sequences: 300 for a compiled agent, and otherwise 80.
        seed: Of the search.
        domain, shape, timing: Hold that argument of `BCO-Attack-v0` fixed. By default the search covers the convex
            domains that the agent accepts, or the finite ones if it accepts none.
        proved: The learner to compare it with: by default `saha-tewari`, or `exp2` on a finite set.
        jobs, timeout, reuse, executor, progress: As for `evaluate`.
        out: A folder to keep the runs in. The same call resumes from them.
        rules: Such as `noise` or `queries`, for every sequence.
    """
    spec, rival = resolve_agent(agent), None if proved is None else resolve_agent(proved)
    horizon = whole_number("horizon", horizon, LEAST_HORIZON, MAX_HORIZON // 10)
    budget = None if budget is None else whole_number("budget", budget, LEAST_BUDGET, MAX_BUDGET)
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    for keyword in rules.keys() - RULES:
        raise unknown("argument of attack", keyword, [*inspect.getfullargspec(attack).kwonlyargs, *RULES])
    fixed = {"dim": whole_number("dim", dim, most=MAX_DIM), **Rules(**rules).in_force}
    domains, shapes = _allowed("domain", domain, CONVEX + FINITE), _allowed("shape", shape, SHAPES)
    timings = _allowed("timing", timing, OBLIVIOUS + REACTIVE)

    with Harness(jobs, timeout, out, reuse, executor, progress) as harness:
        target = Target(spec, fixed, harness)
        games, compiled = target.accepted(domains, shapes)
        if rival:  # refuses a mistake before the search
            Target(rival, fixed, harness).accepted(tuple(domain for domain, _ in games), shapes, "compare with")
        rival = rival or _proved_learner(games[0][0], Rules(**rules))
        searched, budget = horizon if compiled else min(horizon, SHORT_HORIZON), budget or (300 if compiled else 80)
        harness.report(f"Replaying the known finds, then searching with up to {budget:,} runs of {searched:,} rounds.")
        measure = partial(target.measure, rival if searched < horizon else None, searched)
        arguments = search(games, timings, measure, budget, rng).arguments() | fixed | {"horizon": horizon}

    harness.report("Confirming on new seeds, at three horizons.")
    seeds, multiples = (range(5), (0.1, 1, 10)) if compiled else (range(3), (0.1, 0.3, 1))
    horizons, env = [round(horizon * multiple) for multiple in multiples], format_call(ID, arguments | {"pieces": 1})
    how: dict[str, Any] = {"jobs": jobs, "timeout": timeout, "out": out, "reuse": reuse, "executor": executor}
    own, other = (
        rates([each], env, horizons=horizons, seeds=seeds, progress=progress, **how) for each in (spec, rival)
    )
    table = own.points.droplevel(0).assign(proved_regret=other.points.droplevel(0)["regret"])
    table, fit = table.div(horizons, axis=0), own.table.iloc[0]
    return Attack(
        spec,
        format_call(ID, arguments),
        describe_sequence(arguments),
        float(table["regret"][horizon]),
        float(fit["exponent"]),
        (float(fit["low"]), float(fit["high"])),
        rival.name,
        float(table["proved_regret"][horizon]),
        table,
        target.failures + [f"{env}: {fit['note']}"] * own.failed,
    )


@dataclass
class Target:
    """The agent under attack. The harness plays its runs, which makes the search parallel and resumable."""

    agent: AgentSpec
    fixed: dict[str, Any]  # the arguments that every sequence has
    harness: Harness
    failures: list[str] = field(default_factory=list)
    played: int = 0

    def accepted(
        self, domains: tuple[str, ...], shapes: tuple[str, ...], purpose: str = "attack"
    ) -> tuple[list[tuple[str, str]], bool]:
        """The pairs of domain and shape that the agent plays, convex ones if any, and whether it plays compiled."""
        reason = "the space has no such sequence: a finite set takes only linear losses, and a simplex needs dim=2"
        domains = tuple(domain for domain in domains if self.fixed["dim"] > 1 or domain not in ("simplex", "arms"))
        convex = [(domain, shape) for domain in CONVEX if domain in domains for shape in shapes]
        finite = [(domain, "linear") for domain in FINITE if domain in domains and "linear" in shapes]
        for games in filter(None, (convex, finite)):
            probes = [
                {"domain": domain, "shape": shape, "truth": 0.5, "bend": 0.5 * (shape != "linear")}
                for domain, shape in games
            ]
            runs = [run for (run,) in self._runs(self.agent, probes, [FIRST_TUNING_SEED], PROBE_HORIZON)]
            if finished := {game: run for game, run in zip(games, runs) if run.status == "ok"}:
                return list(finished), all(run.compiled for run in finished.values())
            reason = runs[0].reason
        raise InputError(f"Cannot {purpose} {self.agent.name!r}: {self.failures[0] if self.failures else reason}")

    def measure(self, proved: AgentSpec | None, horizon: int, candidates: list[Candidate], seeds: range) -> list[float]:
        """Each one's mean regret a round, or −∞ if it has none. Give `proved` if the run is shorter than asked."""
        sequences = [candidate.arguments() for candidate in candidates]
        runs = self._runs(self.agent, sequences, seeds, horizon, progress=self.harness.progress and not self.played)
        regrets = [_mean_regret(each, -math.inf) / horizon for each in runs]
        self.played += len(candidates) * len(seeds)
        self.harness.report(
            f"{self.played:,} runs searched. The worst of the last batch gave {max(regrets):.3f} a round."
        )
        if proved is None:
            return regrets
        starts = [START_SHARE * _mean_regret(each, 0.0) for each in self._runs(proved, sequences, seeds, horizon)]
        return [regret - start / horizon for regret, start in zip(regrets, starts)]

    def _runs(
        self,
        agent: AgentSpec,
        sequences: list[dict[str, Any]],
        seeds: Iterable[int],
        horizon: int,
        progress: bool = False,
    ) -> list[list[RunRecord]]:
        envs = [format_call(ID, arguments | self.fixed | {"horizon": horizon}) for arguments in sequences]
        plan = make_plan([agent], envs, seeds, pieces=1)  # dynamic regret plays no part, and takes time to solve for
        (runs,) = plan.arranged(replace(self.harness, progress=progress).complete(plan))
        for env, own in dict(zip(envs, runs)).items():
            self.failures += [f"{run.reason} ({agent.name} on {env}, seed {run.seed})" for run in own if run.failed]
        return runs


def _mean_regret(runs: list[RunRecord], otherwise: float) -> float:
    regrets = [run.figure("regret") for run in runs if run.status == "ok"]
    return statistics.fmean(regrets) if regrets else otherwise


def _allowed(name: str, asked: str | None, known: tuple[str, ...]) -> tuple[str, ...]:
    if asked is not None and asked not in known:
        raise unknown(name, asked, known)
    return known if asked is None else (asked,)


def _proved_learner(domain: str, rules: Rules) -> AgentSpec:
    name = "exp2" if domain in FINITE else "saha-tewari"
    return resolve_agent(format_call("pooled", {"agent": name}) if rules.longest_delay else name)
