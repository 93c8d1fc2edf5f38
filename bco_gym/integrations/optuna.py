"""An Optuna sampler. See docs/live.md.

The learner lives in the study's storage, as one record that also says which trials it has learned from. Workers read
it, change it and write it back. If two overwrite each other, the record that survives still knows what it has not
seen, and reads that from the trials: so processes need no lock, and no trial is counted twice.
"""

import itertools
import math
import numbers
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ..agent import Problem, agent_rng
from ..domains import Box
from ..inputs import MAX_MAGNITUDE, InputError
from ..lookup import AgentLike, AgentSpec, resolve_agent
from .optuna_space import Range, Setting, nudged, point_of, setting_at, value_at

_KEY, _VERSION = "bco_gym:sampler", 1
_METHODS = ("ask", "tell", "fail", "forget", "include", "state_dict", "load_state_dict", "point")
_MAX_OPEN = 128  # beyond this the oldest trial loses its ticket, so that abandoned ones do not pile up
_POLLED = 2  # open trials looked up for each new one, in case they ended without this sampler being told
_RECENT = 10  # completed trials, against which a pruned one is judged
_STEADY = 10  # a range that changes twice within so many trials depends on the trial, and cannot be learned
_LOCK = threading.Lock()  # threads can take turns, so they do


class Sampler(BaseSampler):
    """Tunes a study's float and integer parameters with `auto`. An enqueued first trial is where it starts.

    Args:
        agent: `auto`, perhaps with arguments, as in "auto(width=0.02)", or a class with the same methods and `start`.
        seed: Makes a study with one worker repeatable.
        independent_sampler: Draws categorical parameters, and those whose range changes from trial to trial.
            The default draws them at random.
    """

    def __init__(
        self, agent: AgentLike = "auto", seed: int | None = None, *, independent_sampler: BaseSampler | None = None
    ) -> None:
        self._spec, self._seed = resolve_agent(agent), seed
        if "start" in self._spec.parameters:
            raise InputError("Give a study's start by name, with study.enqueue_trial({...}), and not as start=.")
        if missing := [method for method in _METHODS if not hasattr(self._spec.factory, method)]:
            raise InputError(f"{self._spec.name} cannot be a sampler: it lacks {', '.join(missing)}, which auto has.")
        self._spec.build(Problem(Box(0, 1)), agent_rng(seed))  # a bad argument is refused now, not in a trial
        self._independent = independent_sampler or RandomSampler(seed)
        self._last: dict[str, Any] = {}  # the learner last written, by its record's stamp: loading it is slower

    def best_guess(self, study: Study) -> Setting:
        """The learner's estimate of the best setting. Under noise, `study.best_params` is only the luckiest."""
        with self._tuner(study) as tuner:
            return tuner.best_guess()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if record := _stored(study):
            return dict(_space_of(record))
        with self._tuner(study) as tuner:
            return dict(tuner.space)

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]) -> Setting:
        with self._tuner(study) as tuner:
            setting = tuner.propose(trial.number)
            return {name: value for name, value in setting.items() if search_space.get(name) == tuner.space[name]}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        _check_one_objective(study)
        if isinstance(param_distribution, Range) and not param_distribution.single():
            with self._tuner(study) as tuner:
                if param_name not in tuner.unsteady:
                    return tuner.first_value(trial.number, param_name, param_distribution)
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._independent.before_trial(study, trial)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if _stored(study):  # trials that end before the first draw are all read then, and the best is the start
            with self._tuner(study) as tuner:
                tuner.learn(trial, state, values)
        self._independent.after_trial(study, trial, state, values)

    def reseed_rng(self) -> None:
        self._independent.reseed_rng()  # the learner has one stream, which all workers share

    @contextmanager
    def _tuner(self, study: Study) -> Iterator["_Tuner"]:
        _check_one_objective(study)
        with _LOCK:
            record = _stored(study) or _first_record(study, self._seed)
            tuner = _Tuner(study, self._spec, record, self._last.pop(record["stamp"], None))
            tuner.read_new_trials(are_history=record["stamp"] is None)
            yield tuner
            record = tuner.record()
            study._storage.set_study_system_attr(study._study_id, _KEY, record)
            self._last = {record["stamp"]: tuner.agent}


class _Tuner:
    """A learner on the unit cube, with an axis for each numeric parameter that the study has used.

    Attributes:
        seen: Each trial below this number has been dealt with, or is in `open`.
        open: For each unfinished trial, its ticket and setting, or None if it has none.
        recent: The numbers and losses of the last completed trials.
        changed: For each parameter, the trial that last changed its range.
    """

    def __init__(self, study: Study, spec: AgentSpec, record: dict[str, Any], agent: Any) -> None:
        self.study, self.spec, self.space = study, spec, _space_of(record)
        self.seed, self.start, self.seen = record["seed"], record["start"], record["seen"]
        self.open: dict[int, tuple[int, Setting] | None] = dict(record["open"])
        self.changed, self.unsteady = dict(record["changed"]), set(record["unsteady"])
        self.recent: list[tuple[int, float]] = record["recent"]
        self.sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        self.agent = agent
        if self.space and agent is None:
            self.agent = self._build(self.space, {}, self._rng())
            self.agent.load_state_dict(record["agent"])

    def record(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "stamp": uuid.uuid4().hex,
            "seed": self.seed,
            "start": self.start,
            "seen": self.seen,
            "space": [(name, distribution_to_json(range_)) for name, range_ in self.space.items()],
            "open": list(self.open.items()),
            "recent": self.recent,
            "changed": self.changed,
            "unsteady": sorted(self.unsteady),
            "agent": self.agent.state_dict() if self.space else None,
        }

    def best_guess(self) -> Setting:
        return setting_at(self.space, self.agent.point) if self.space else {}

    def read_new_trials(self, are_history: bool) -> None:
        """History only gives the ranges and the start: distant results would mislead the learner's first fit."""
        while (trial := self._trial(self.seen)) and trial.state != TrialState.WAITING:
            self.seen += 1
            if are_history and trial.state.is_finished():
                self._fit_space(trial)
            else:
                self.open[trial.number] = None
                self._look_at(trial)
        for number in sorted(self.open)[:-_MAX_OPEN]:
            self._give_up(number)

    def propose(self, number: int) -> Setting:
        for other in list(itertools.islice((other for other in self.open if other != number), _POLLED)):
            self.open[other] = self.open.pop(other)  # to the back of the queue
            self._look_at(self._trial(other))
        if not self.space:
            return {}
        # Earlier trials draw first, so that workers who read the same record do not play the same point.
        self.open.setdefault(number)
        for other in sorted(other for other, play in self.open.items() if other <= number and play is None):
            ticket, x = self.agent.ask()
            self.open[other] = ticket, setting_at(self.space, x)
        play = self.open[number]
        return nudged(self.space, play[1], number, self._rng("nudge", number)) if play else {}

    def first_value(self, number: int, name: str, range_: Range) -> float:
        """For a range that the learner has yet to meet: an early play of a learner of that parameter alone."""
        agent = self._build({name: range_}, self.start | self.best_guess(), self._rng(name, number))
        agent.ask()  # the very first is the start itself, which every worker would repeat
        return value_at(range_, agent.ask()[1][0])

    def learn(self, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        self.seen = max(self.seen, trial.number + 1)
        self._fit_space(trial)
        loss = self._loss(trial, state, values)
        used = {name: value for name, value in trial.params.items() if name in self.space}
        play = self.open.get(trial.number)
        if used and play and used.items() <= play[1].items():
            del self.open[trial.number]
            if loss > MAX_MAGNITUDE:
                self.agent.fail(play[0])
            else:
                self.agent.tell(play[0], max(loss, -MAX_MAGNITUDE))
            return
        self._give_up(trial.number)
        inside = all(self.space[name].low <= value <= self.space[name].high for name, value in used.items())
        if used and inside and abs(loss) <= MAX_MAGNITUDE:
            self.agent.include(point_of(self.space, self.best_guess() | used), loss)

    def _loss(self, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> float:
        """Infinite for a failure."""
        if state == TrialState.PRUNED:
            return self._pruned_loss(trial)
        loss = self.sign * values[0] if values and state == TrialState.COMPLETE else math.inf
        if abs(loss) <= MAX_MAGNITUDE:
            self.recent = [*self.recent, (trial.number, loss)][-_RECENT:]
        return loss

    def _pruned_loss(self, trial: FrozenTrial) -> float:
        """As far behind the last completed trial as it was when it stopped. Failing that, the worst of late."""
        if self.recent and (step := trial.last_step) is not None:
            number, loss = self.recent[-1]
            if (completed := self._trial(number)) and step in completed.intermediate_values:
                behind = self.sign * (trial.intermediate_values[step] - completed.intermediate_values[step])
                return loss + behind if math.isfinite(behind) else math.inf
        return max((loss for _, loss in self.recent), default=math.inf)

    def _fit_space(self, trial: FrozenTrial) -> None:
        """A new parameter or range needs a new learner, which starts from the last one's best guess."""
        space = dict(self.space)
        for name, range_ in trial.distributions.items():
            if not isinstance(range_, Range) or range_.single() or name in self.unsteady:
                continue
            last_change = self.changed.get(name, -math.inf)
            if space.setdefault(name, range_) != range_ and trial.number > last_change:
                space[name], self.changed[name] = range_, trial.number
                if trial.number - last_change < _STEADY:
                    self.unsteady.add(name)
                    del space[name]
        if space != self.space:
            self.agent = self._build(space, self.start | self.best_guess(), self._rng(trial.number)) if space else None
            self.space, self.open = space, dict.fromkeys(self.open)

    def _build(self, space: dict[str, Range], start: Setting, rng: np.random.Generator) -> Any:
        spec = self.spec.with_parameters(start=point_of(space, start)) if space.keys() & start.keys() else self.spec
        # With a delay declared it keeps no means of finding one, which would double its record.
        return spec.build(Problem(Box(np.zeros(len(space)), 1), delay=1), rng)

    def _rng(self, *purpose: object) -> np.random.Generator:
        """A stream that is the same in every worker."""
        return np.random.default_rng([self.seed, *repr(purpose).encode()])

    def _look_at(self, trial: FrozenTrial | None) -> None:
        if trial and trial.state.is_finished():
            self.learn(trial, trial.state, trial.values)

    def _give_up(self, number: int) -> None:
        if play := self.open.pop(number, None):
            self.agent.forget(play[0])

    def _trial(self, number: int) -> FrozenTrial | None:
        """One trial. `study.trials` would take time in proportion to the study."""
        storage = self.study._storage
        try:
            return storage.get_trial(storage.get_trial_id_from_study_id_trial_number(self.study._study_id, number))
        except KeyError:
            return None


def _check_one_objective(study: Study) -> None:
    if len(study.directions) > 1:
        raise InputError(f"This sampler takes one objective, and the study has {len(study.directions)}.")


def _stored(study: Study) -> dict[str, Any] | None:
    record: dict[str, Any] | None = study._storage.get_study_system_attrs(study._study_id).get(_KEY)
    if record and record["version"] > _VERSION:
        raise InputError(f"The study {study.study_name!r} was sampled by a newer bco-gym. Upgrade to continue it.")
    return record


def _first_record(study: Study, seed: int | None) -> dict[str, Any]:
    """The start is the best trial so far, or else the first enqueued one that is still to finish."""
    trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
    if any(trial.state == TrialState.COMPLETE for trial in trials):
        start = study._storage.get_best_trial(study._study_id).params
    else:
        enqueued = (trial.system_attrs.get("fixed_params") for trial in trials if not trial.state.is_finished())
        start = next(filter(None, enqueued), {})
    return {
        "stamp": None,
        "seed": int(agent_rng(seed).integers(2**53)),
        "start": {name: float(value) for name, value in start.items() if isinstance(value, numbers.Real)},
        "seen": 0,
        "space": [],
        "open": [],
        "recent": [],
        "changed": {},
        "unsteady": [],
    }


def _space_of(record: dict[str, Any]) -> dict[str, Any]:
    return {name: json_to_distribution(text) for name, text in record["space"]}
