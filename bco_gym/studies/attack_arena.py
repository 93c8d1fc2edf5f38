"""Where `attack` plays its batches: through the harness, which makes the search parallel and resumable."""

import math
import statistics
import sys
from dataclasses import dataclass, field
from typing import Any

from ..calls import format_call
from ..envs.attack_space import CONVEX, FINITE, ID
from ..evaluation import evaluate
from ..inputs import InputError
from ..lookup import AgentSpec
from ..running.entrants import env_entrant
from ..running.suites import FIRST_TUNING_SEED
from ..storing.records import RunRecord
from .attack_genes import Candidate

PROBE_HORIZON = 100
# On a shorter run, part of the regret is a start that any learner pays for, and that the full run dilutes. It is
# taken to be this share of a proved learner's, whose regret a round about halves in ten times the rounds.
START_SHARE = 0.5


@dataclass
class Arena:
    """`fixed` holds the arguments that every sequence has, and `settings` those of the harness."""

    fixed: dict[str, Any]
    settings: dict[str, Any]
    progress: bool
    failures: list[str] = field(default_factory=list)
    played: int = 0

    def say(self, line: str) -> None:
        if self.progress:
            print(line, file=sys.stderr, flush=True)

    def accepted(
        self, agent: AgentSpec, domains: tuple[str, ...], shapes: tuple[str, ...], purpose: str = "attack"
    ) -> tuple[list[tuple[str, str]], bool]:
        """The pairs of domain and shape that the agent plays, convex ones if any, and whether it plays compiled."""
        reason = "the space has no such sequence: a finite set takes only linear losses, and a simplex needs dim=2"
        single_points = ("simplex", "arms") if self.fixed["dim"] == 1 else ()
        for family in (CONVEX, FINITE):
            games = [
                (domain, shape)
                for domain in family
                for shape in shapes
                if domain in domains and domain not in single_points and (family is CONVEX or shape == "linear")
            ]
            if not games:
                continue
            probes = [
                {"domain": domain, "shape": shape, "truth": 0.5, "bend": 0.5 * (shape != "linear")}
                for domain, shape in games
            ]
            runs = [
                run
                for (run,) in self._runs(agent, probes, range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + 1), PROBE_HORIZON)
            ]
            if finished := {game: run for game, run in zip(games, runs) if run.status == "ok"}:
                return list(finished), all(run.compiled for run in finished.values())
            reason = runs[0].reason
        raise InputError(f"Cannot {purpose} {agent.name!r}: {self.failures[0] if self.failures else reason}")

    def measure(
        self, agent: AgentSpec, proved: AgentSpec | None, horizon: int, candidates: list[Candidate], seeds: range
    ) -> list[float]:
        """Each one's mean regret a round, or −∞ if it has none. Give `proved` if the run is shorter than asked."""
        sequences = [candidate.arguments() for candidate in candidates]
        runs = self._runs(agent, sequences, seeds, horizon, progress=self.progress and not self.played)
        regrets = [_mean_regret(each, -math.inf) / horizon for each in runs]
        self.played += len(candidates) * len(seeds)
        self.say(f"{self.played:,} runs searched. The worst of the last batch gave {max(regrets):.3f} a round.")
        if proved is None:
            return regrets
        starts = [START_SHARE * _mean_regret(each, 0.0) for each in self._runs(proved, sequences, seeds, horizon)]
        return [regret - start / horizon for regret, start in zip(regrets, starts)]

    def _runs(
        self, agent: AgentSpec, sequences: list[dict[str, Any]], seeds: range, horizon: int, progress: bool = False
    ) -> list[list[RunRecord]]:
        # One piece, since dynamic regret plays no part here and takes time to solve for.
        texts = [format_call(ID, arguments | self.fixed | {"horizon": horizon}) for arguments in sequences]
        envs = [env_entrant(text, {"pieces": 1}) for text in texts]
        records = evaluate([agent], envs=envs, seeds=seeds, progress=progress, **self.settings).records
        # Different arguments may round to the same losses, which are then played once.
        text_of = {env.record.fingerprint: text for env, text in zip(envs, texts)}
        fingerprints = {env.key: env.fingerprint for env in records.envs}
        runs: dict[str, list[RunRecord]] = {fingerprint: [] for fingerprint in text_of}
        for run in records.runs:
            fingerprint = fingerprints[run.env]
            runs[fingerprint].append(run)
            if run.failed:
                self.failures.append(f"{run.reason} ({agent.name} on {text_of[fingerprint]}, seed {run.seed})")
        return [runs[env.record.fingerprint] for env in envs]


def _mean_regret(runs: list[RunRecord], otherwise: float) -> float:
    regrets = [run.figure("regret") for run in runs if run.status == "ok"]
    return statistics.fmean(regrets) if regrets else otherwise
