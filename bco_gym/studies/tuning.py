"""Choosing one configuration of an agent for a whole track, on seeds that are never scored."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..calls import check_keywords
from ..envs.catalogue import CATALOGUE
from ..inputs import InputError, unknown, whole_number
from ..lookup import AgentLike, AgentSpec, missing_extra
from ..running import suites
from ..running.harness import Harness
from ..running.plan import listed, make_plan, resolve_isolated
from ..scoring.comparisons import TRACK_PARTS
from ..scoring.metrics import beyond_chance
from ..scoring.statistics import Scores
from ..storing.records import RunRecord

if TYPE_CHECKING:
    import optuna

RANDOM_TRIALS, TRIALS_FOR_EACH_OPEN = 7, 8
SearchSpace = Mapping[str, tuple[float, float] | list[Any]]


class Trial(NamedTuple):
    """The parameters tried and their score, which is infinite, with a `reason`, if a run did not finish."""

    parameters: dict[str, Any]
    score: float
    reason: str = ""

    def __str__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.score:8.4f}  {shown or 'defaults'}  {self.reason}".rstrip()


@dataclass(frozen=True)
class Tuning:
    """Every trial in order, the agent's defaults first, and `agent`: the best, ready for `evaluate`."""

    trials: list[Trial]
    best: Trial
    agent: AgentSpec


def tune(
    agent: AgentLike,
    *,
    space: SearchSpace | None = None,
    track: str = "continuous",
    envs: Iterable[Any] | None = None,
    trials: int = 30,
    seeds: int = 2,
    on_trial: Callable[[Trial], object] = lambda trial: None,
    **options: Any,
) -> Tuning:
    """Search for the parameters with the lowest score, with Optuna's TPE.

    Args:
        agent: Anything that `evaluate` takes. Parameters that it is given are held fixed.
        space: In place of the agent's `search_space`. Each value is a list of choices or a `(low, high)`
            range: of integers if both ends are, and on a logarithmic scale if `low` is positive.
        track: Which of the standard suite's environments to tune on.
        envs: Ids or environments to tune on instead.
        trials: How many configurations to try. The first is the agent's defaults.
        seeds: How many instances of each environment, from seed 10⁶ up.
        on_trial: Called as each trial ends.
        options: `horizon`, `jobs`, `timeout`, `out`, `reuse`, `executor` and the rules, as for `evaluate`.
            The search is seeded, so the same call resumes from the runs in `out`.
    """
    spec = resolve_isolated(agent)
    space = _search_space(spec, space)
    envs = _standard_envs(track) if envs is None else listed(envs)
    first = suites.FIRST_TUNING_SEED
    tuning_seeds = range(first, first + whole_number("seeds", seeds, most=suites.MAX_SEEDS))
    trials = whole_number("trials", trials)
    study, harness = _new_study(), Harness.taken_from(options := {"progress": False} | options)

    def attempt(batch: list[dict[str, Any]]) -> list[Trial]:
        plan = make_plan([spec.with_parameters(**parameters) for parameters in batch], envs, tuning_seeds, **options)
        names = [env.name for env in plan.envs]
        return [Trial(each, *_score(runs, names)) for each, runs in zip(batch, plan.arranged(harness.complete(plan)))]

    with harness:
        # The defaults may lie outside the space. So Optuna is not told of them: it samples jointly only the
        # parameters that all its trials have.
        tried = attempt([{}])
        if tried[0].reason:
            raise InputError(f"Cannot tune {spec.name!r}, as its defaults get no score. {tried[0].reason}")
        on_trial(tried[0])
        while len(tried) < trials:
            # Each evaluation solves the optima, so trials that need not wait for one another share one.
            size = RANDOM_TRIALS if len(tried) == 1 else len(tried) // TRIALS_FOR_EACH_OPEN
            asked = [study.ask() for _ in range(min(size, trials - len(tried)))]
            batch = [{name: _suggest(each, name, values) for name, values in space.items()} for each in asked]
            for each, trial in zip(asked, attempt(batch)):
                study.tell(each, trial.score)
                tried.append(trial)
                on_trial(trial)
    best = min(tried, key=lambda trial: trial.score)
    return Tuning(tried, best, spec.with_parameters(**best.parameters))


def _search_space(spec: AgentSpec, given: SearchSpace | None) -> SearchSpace:
    declared = getattr(spec.factory, "search_space", {}) if given is None else given
    if not isinstance(declared, Mapping) or not declared.keys() - spec.parameters.keys():
        raise InputError(
            f"{spec.name!r} has nothing to tune. Give its class an attribute such as "
            'search_space = {"step": (0.01, 100.0), "restarts": [False, True]}, '
            "and leave those parameters unset."
        )
    check_keywords(spec.name, spec.factory, declared, skip=2)
    for name, options in declared.items():
        if not (_is_range(options) or (isinstance(options, list) and options)):
            raise InputError(
                f"The search space of {name!r} must be a (low, high) tuple or a list of choices, not {options!r}."
            )
    return {name: options for name, options in declared.items() if name not in spec.parameters}


def _is_range(options: Any) -> bool:
    numeric = isinstance(options, tuple) and all(isinstance(end, numbers.Real) for end in options)
    return numeric and len(options) == 2 and bool(-math.inf < options[0] < options[1] < math.inf)


def _standard_envs(track: str) -> list[str]:
    if track not in TRACK_PARTS:
        raise unknown("track", track, TRACK_PARTS)
    return [env for env in suites.suite("standard").envs if CATALOGUE[env].track in TRACK_PARTS[track]]


def _new_study() -> "optuna.Study":
    try:
        import optuna
    except ModuleNotFoundError as error:
        raise missing_extra("Tuning", error) or error from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS, constant_liar=True)
    )


def _suggest(trial: "optuna.Trial", name: str, options: tuple[float, float] | list[Any]) -> Any:
    if isinstance(options, list):
        return options[trial.suggest_categorical(name, range(len(options)))]
    low, high = options
    if isinstance(low, int) and isinstance(high, int):
        return trial.suggest_int(name, low, high, log=low > 0)
    # Three digits keep names short, and are more than the seeds can resolve.
    rounded = float(f"{trial.suggest_float(name, low, high, log=low > 0):.3g}")
    return min(max(rounded, low), high)


def _score(runs: list[list[RunRecord]], envs: list[str]) -> tuple[float, str]:
    """From runs by environment and seed. It is infinite, with a reason, if there is none."""
    for env, run in ((env, run) for env, own in zip(envs, runs) for run in own if run.status != "ok"):
        return math.inf, f"On {env} its run is {run.status}: {run.reason}"
    regret, center, chance = (
        np.array([[run.figure(name) for run in own] for own in runs])
        for name in ("regret", "center_regret", "chance_regret")
    )
    if not (kept := beyond_chance(center.mean(axis=1), chance.mean(axis=1))).any():
        return math.inf, "The centre is optimal in every environment, so nothing can beat it."
    scores = Scores(regret[kept].reshape(1, -1), center[kept].ravel(), *np.indices(center[kept].shape).reshape(2, -1))
    return float(scores.score[0]), ""
