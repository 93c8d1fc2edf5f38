"""The sampler's side of Optuna's protocol."""

import copy
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ...agent import Problem, agent_rng
from ...domains import Box
from ...inputs import InputError
from ...lookup import AgentLike, resolve_agent
from . import record as R
from .learner import Learner
from .space import MOST_PARAMETERS, Params, is_tunable
from .trials import CONSTRAINTS

if TYPE_CHECKING:
    from ...summary import Summary

_METHODS = ("ask", "tell", "fail", "forget", "include", "state_dict", "load_state_dict", "point")
_LOCK = threading.RLock()  # threads can take turns, so they do


class Sampler(BaseSampler):
    """Tunes a study's parameters with `auto`, keeping each trial's loss low. It starts at an enqueued first trial.

    Args:
        agent: `auto`, perhaps with arguments, as in "auto(max_step=0.05)", or a class with its methods and `start`.
        seed: Makes a study with one worker repeatable.
        independent_sampler: If given, it draws the categorical parameters, and this sampler only learns from them.
        constraints_func: Gives a finished trial's constraints, as in Optuna's samplers. At most 0 is feasible.
            Those set by `trial.set_constraint` need no argument.
    """

    _constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None
    _leaves_categories, _said = False, frozenset[str]()

    def __init__(
        self,
        agent: AgentLike = "auto",
        seed: int | None = None,
        *,
        independent_sampler: BaseSampler | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._spec, self._seed, self._constraints_func = resolve_agent(agent), seed, constraints_func
        if "start" in self._spec.parameters:
            raise InputError("Give a study's start by name, with study.enqueue_trial({...}), and not as start=.")
        if missing := [method for method in _METHODS if not hasattr(self._spec.factory, method)]:
            raise InputError(f"{self._spec.name} cannot be a sampler: it lacks {', '.join(missing)}, which auto has.")
        self._spec.build(Problem(Box(0, 1)), agent_rng(seed))  # a bad argument is refused now, not in a trial
        self._independent = independent_sampler or RandomSampler(seed)
        self._leaves_categories = bool(independent_sampler)
        self._last: dict[Any, Learner] = {}  # by the checkpoint from which it has come

    def best_guess(self, study: Study) -> Params:
        """The learner's estimate of the best setting. Under noise, `study.best_params` is only the luckiest."""
        return self._informed(study).setting()

    def summary(self, study: Study) -> "Summary":
        """Whether tuning has helped, how well each parameter is known, and how much it matters."""
        from .summary import summary_of  # which is slow to import

        return summary_of(self._informed(study), study.get_trials(deepcopy=False))

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with _LOCK:
            learner = self._asked(study, trial.number)
            space = learner.space
        if wide := [name for name, step in zip(space.kinds, space.steps) if step > learner.max_step]:
            self._warn_once(
                "max_step", f"max_step cannot hold for {', '.join(wide)}, whose values are further apart than that."
            )
        return {name: kind for name, kind in space.kinds.items() if name not in space.dependent and self._draws(kind)}

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]) -> Params:
        with _LOCK:
            learner = self._asked(study, trial.number)
            return {name: learner.value(trial.number, name, kind) for name, kind in search_space.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with _LOCK:
            learner = self._asked(study, trial.number)
            if len(learner.space.kinds) == MOST_PARAMETERS and param_name not in learner.space.kinds:
                self._warn_once(
                    "many", f"This sampler tunes {MOST_PARAMETERS} parameters, and independent_sampler draws the rest."
                )
            elif self._draws(param_distribution):
                return learner.value(trial.number, param_name, param_distribution)
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._independent.before_trial(study, trial)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            costs = [float(cost) for cost in self._constraints_func(trial)]
            if any(map(math.isnan, costs)):
                raise InputError(f"constraints_func gave NaN for trial {trial.number}: {costs}.")
            study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS, costs)
        self._independent.after_trial(study, trial, state, values)

    def reseed_rng(self) -> None:
        self._independent.reseed_rng()  # the learner has one stream, which all workers share

    def _draws(self, kind: BaseDistribution) -> bool:
        return is_tunable(kind) and not (self._leaves_categories and isinstance(kind, CategoricalDistribution))

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said |= {topic}
            warnings.warn(message, stacklevel=2)

    def _asked(self, study: Study, number: int) -> Learner:
        """The learner, once it has made its proposal to this trial."""
        record, storage = _stored(study), study._storage
        learner = self._last.get(_key(study, record))
        if learner and number < learner.seen:
            return learner
        learner, trials = self._learner(study, record, learner)
        self._last = {}  # a step that is interrupted must not be resumed
        R.replay(learner, trials)
        if not record or record["version"] < R.VERSION or learner.seen >= record["seen"] + R.CHECKPOINT:
            storage.set_study_system_attr(study._study_id, R.KEY, record := R.saved(learner))
        if learner.seen <= number < len(trials) and not trials[number].state.is_finished():
            mark = R.mark_for(learner, trials, number)
            storage.set_trial_system_attr(trials[number]._trial_id, R.KEY, mark)
            R.step(learner, trials, number, mark)
        self._last = {_key(study, record): learner}
        return learner

    def _informed(self, study: Study) -> Learner:
        """A copy of the learner that has heard every result. Nothing is written, and the next trial is not changed."""
        with _LOCK:
            record = _stored(study)
            learner, trials = self._learner(study, record, copy.deepcopy(self._last.get(_key(study, record))))
        R.replay(learner, trials)
        R.catch_up(learner, trials, len(trials), R.mark_for(learner, trials, len(trials)))
        return learner

    def _learner(
        self, study: Study, record: dict[str, Any], known: Learner | None
    ) -> tuple[Learner, list[FrozenTrial]]:
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        if not record:
            return R.new_learner(self._spec, int(agent_rng(self._seed).integers(2**53)), sign, trials, {}), trials
        return known or R.loaded(self._spec, sign, trials, record), trials


def _key(study: Study, record: dict[str, Any]) -> tuple[Any, ...]:
    """A copy of a study has the same stamp, and may go its own way."""
    return id(study._storage), study._study_id, record.get("stamp")


def _stored(study: Study) -> dict[str, Any]:
    if len(study.directions) > 1:
        raise InputError(f"This sampler takes one objective, and the study has {len(study.directions)}.")
    record: dict[str, Any] = study._storage.get_study_system_attrs(study._study_id).get(R.KEY, {})
    if record and record["version"] > R.VERSION:
        raise InputError(f"The study {study.study_name!r} was sampled by a newer bco-gym. Upgrade to continue it.")
    return record
