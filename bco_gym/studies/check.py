"""Checking, in seconds, that an agent will behave in an evaluation."""

import traceback
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numba

from ..agent import Unsupported
from ..calls import format_call
from ..compiled_agent import CompiledAgent
from ..envs.resolve import resolve_env
from ..lookup import AgentLike, AgentSpec, resolve_agent
from ..numerics.interpreter import interpreted
from ..running.harness import Harness
from ..running.packing import Packer
from ..running.plan import listed, make_plan
from ..running.play import play
from ..running.run import Run
from ..storing.records import RunRecord

HORIZON = 303
SEED = 10**6
WORKER_SECONDS = 300
ENVS = ("BCO-Ball-v0", "BCO-Simplex-v0", "BCO-Polytope-v0", "BCO-Arms-v0", "BCO-Ball-v0(queries=2)")
FURTHER_ENVS = ["BCO-Ball-v0(delay=3)", "BCO-Limits-v0"]  # reach a learner's `ask`, `tell` and `receive`
INTERPRETED_WORK = 50_000  # rounds times dim², which keeps an interpreted run to seconds


class Finding(NamedTuple):
    """One check. If it failed, `message` says what happened and how to mend it."""

    check: str
    passed: bool
    message: str


@dataclass(frozen=True)
class CheckReport:
    """What `check_agent` found. It is true if every check passed, and prints as a list."""

    agent: str
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{'ok' if each.passed else 'FAILED':7}{each.check:14}{each.message}" for each in self.findings]
        return "\n".join([*lines, f"{self.agent} is {'ready' if self.ok else 'not ready'} to be evaluated."])


def check_agent(agent: AgentLike, envs: Iterable[Any] | None = None) -> CheckReport:
    """Play short runs to see that an agent has the interface, stays feasible, repeats and works in a worker.

    A compiled learner is first interpreted, since an index out of bounds could otherwise crash the process.

    Args:
        agent: Anything that `evaluate` takes.
        envs: Ids, which are cut short, or environments. By default one of each kind, of which the agent
            may decline all but one.
    """
    spec = resolve_agent(agent)
    named = listed(ENVS if envs is None else envs)
    findings = []
    if not isinstance(spec.factory, type) or issubclass(spec.factory, CompiledAgent):  # a function may build one
        findings.append(_within_bounds(spec, named + FURTHER_ENVS * (envs is None)))
        if not findings[0].passed:
            return CheckReport(spec.name, findings)

    runs: dict[Any, Run] = {}
    declined = []
    for env in (_cut_short(given, HORIZON) for given in named):
        try:
            runs[env] = play(env, spec, seed=SEED)
        except Unsupported as reason:
            declined.append(f"{_title(env)} ({reason})")
        except Exception as error:
            return CheckReport(spec.name, [_broken("interface", env, error)])

    message = f"It plays {', '.join(_title(env) for env in runs) or 'nothing: name an environment that suits it'}."
    if declined:
        message += f" It declines {', '.join(declined)}."
    findings.append(Finding("interface", bool(runs), message))
    if runs:
        repeats = _reproducible(spec, runs)
        findings += [_feasible(runs), repeats, _in_a_worker(spec, runs, compare=repeats.passed)]
    return CheckReport(spec.name, findings)


def _cut_short(env: Any, rounds: int) -> Any:
    return resolve_env(env, horizon=min(rounds, resolve_env(env).unwrapped.problem.horizon))


def _title(env: Any) -> str:
    return format_call(env.unwrapped.name, env.unwrapped.rules.in_force)


def _within_bounds(spec: AgentSpec, envs: list[Any]) -> Finding:
    for given in envs:
        dim = resolve_env(given).unwrapped.problem.domain.dim
        env = _cut_short(given, min(HORIZON, 2 + INTERPRETED_WORK // dim**2))
        try:
            with interpreted(), suppress(Unsupported):
                play(env, spec, seed=SEED)
        except Exception as error:
            return _broken("bounds" if isinstance(error, IndexError) else "interface", env, error)
    return Finding("bounds", True, "With kernels interpreted, no index was out of bounds.")


def _broken(check: str, env: Any, error: Exception) -> Finding:
    ours = Path(__file__).parents[1], Path(numba.__file__).parent
    frames = traceback.extract_tb(error.__traceback__)
    theirs = traceback.format_list([each for each in frames if not any(map(Path(each.filename).is_relative_to, ours))])
    advice = f"act() must return {env.unwrapped.problem.domain.dim} finite numbers here, and observe(loss) takes one."
    detail = "\n" + "".join(theirs).rstrip() if theirs else f" {advice}" if "action" in str(error) else ""
    return Finding(check, False, f"On {_title(env)}: {type(error).__name__}: {error}{detail}")


def _feasible(runs: dict[Any, Run]) -> Finding:
    strayed = [f"{run.projected_rounds} on {_title(env)}" for env, run in runs.items() if run.projected_rounds]
    if not strayed:
        return Finding("feasible", True, "Every play was in the domain.")
    return Finding(
        "feasible",
        False,
        f"Plays outside the domain: {', '.join(strayed)}. Return problem.domain.project(x), or raise "
        "bco_gym.Unsupported for a domain that it cannot play, such as one with domain.finite set.",
    )


def _reproducible(spec: AgentSpec, runs: dict[Any, Run]) -> Finding:
    for env, first in runs.items():
        try:
            second = play(env, spec, seed=SEED)
        except Exception as error:
            return _broken("reproducible", env, error)
        if second.total_loss != first.total_loss:
            return Finding(
                "reproducible",
                False,
                f"Two runs of {_title(env)} with one seed differ. Draw every random number from the rng that "
                "the agent is given, and keep no state in the class or module.",
            )
    return Finding("reproducible", True, "A seed repeats its run exactly.")


def _in_a_worker(spec: AgentSpec, runs: dict[Any, Run], *, compare: bool) -> Finding:
    env, here = next(iter(runs.items()))
    played: list[RunRecord] = []
    with Harness(timeout=WORKER_SECONDS) as harness:
        for _, reason in harness.play_in_workers(make_plan([spec], [env], [SEED]).runs(), Packer(), played.extend):
            advice = "Open files, locks and connections when it runs, not where it is defined."
            return Finding("workers", False, f"It cannot be copied to a worker ({reason}). {advice}")
    (there,) = played
    if there.status != "ok":
        advice = "What your script changes in a library does not reach a worker."
        return Finding("workers", False, f"In a worker its run is {there.status}: {there.reason} {advice}")
    if compare and there.figure("total_loss") != here.total_loss:
        advice = "Do not depend on hash(), the order of a set or the process."
        return Finding("workers", False, f"It plays differently in a worker. {advice}")
    return Finding("workers", True, "It runs in a worker process.")
