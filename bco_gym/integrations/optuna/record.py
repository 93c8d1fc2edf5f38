"""The learner in a study's storage: a checkpoint every so many trials, and the trials since, which are replayed.

A trial that asks for a setting is marked with the results that were known then, so a replay repeats one worker's
learner exactly. Workers take no lock. If two see results in different orders, each learns from what the other really
played, and they agree again at the next checkpoint. No trial is lost or counted twice, whichever checkpoint survives.
"""

import base64
import json
import uuid
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import FloatDistribution, json_to_distribution
from optuna.trial import FrozenTrial

from ...lookup import AgentSpec
from .learner import Learner, Proposal
from .space import Space, entry_of, value_at
from .trials import TrialSet, start_of

KEY, VERSION = "bco_gym:sampler", 2
CHECKPOINT = 50  # trials
_JSON = str, int, float, type(None)

Mark = list[list[int]]  # the open trials that had ended, and the new ones that had not


def mark_for(learner: Learner, trials: Sequence[FrozenTrial], number: int) -> Mark:
    ended = [other for other in learner.open if trials[other].state.is_finished()]
    return [ended, [trial.number for trial in trials[learner.seen : number] if not trial.state.is_finished()]]


def catch_up(learner: Learner, trials: Sequence[FrozenTrial], number: int, mark: Mark) -> list[int]:
    """Learn what was known when trial `number` asked. Returns the new trials before it that were still running."""
    new, (ended, running) = range(learner.seen, number), mark
    waiting = [other for other in new if other in running or not trials[other].state.is_finished()]
    for other in [*(other for other in ended if other in learner.open), *sorted(set(new) - set(waiting))]:
        if trials[other].state.is_finished():
            learner.learn(trials[other])
    return waiting


def step(learner: Learner, trials: Sequence[FrozenTrial], number: int, mark: Mark) -> None:
    # Earlier trials draw first, so that workers who know the same results do not play the same point.
    for other in [*catch_up(learner, trials, number, mark), number]:
        learner.propose(other)
    learner.seen = number + 1


def replay(learner: Learner, trials: Sequence[FrozenTrial]) -> None:
    for trial in trials[learner.seen :]:
        if mark := trial.system_attrs.get(KEY):
            step(learner, trials, trial.number, mark)


def new_learner(spec: AgentSpec, seed: int, sign: int, trials: Sequence[FrozenTrial], guess: dict[str, Any]) -> Learner:
    """It starts at `guess`, the best trial so far, or else the first enqueued one that is still to finish.

    Finished trials only give the ranges and the start: distant results would mislead the first fit.
    """
    enqueued = (trial.system_attrs.get("fixed_params") for trial in trials if not trial.state.is_finished())
    start = best.params if (best := start_of(trials, sign)) else next(filter(None, enqueued), {})
    start = {name: value.item() if isinstance(value, np.generic) else value for name, value in (start | guess).items()}
    learner = Learner(spec, seed, sign, {name: value for name, value in start.items() if isinstance(value, _JSON)})
    for trial in trials:
        if trial.state.is_finished():
            learner.fit_space(trial)
            learner.seen = trial.number + 1
    if best:
        learner.best = learner.space.row(start)  # without the parameters of other branches
    learner.open = {trial.number: None for trial in trials[: learner.seen] if not trial.state.is_finished()}
    return learner


def from_version_1(spec: AgentSpec, sign: int, trials: Sequence[FrozenTrial], record: dict[str, Any]) -> Learner:
    """Release 0.2.0 tuned only the numbers. A new learner starts from its best guess, with the same trials open."""
    guess = {}
    if record["space"]:
        agent = Learner(spec, 0, sign, {}).new_agent(len(record["space"]), None, np.random.default_rng(0))
        agent.load_state_dict(record["agent"])
        for (name, text), share in zip(record["space"], agent.point):
            kind: Any = json_to_distribution(text)
            margin = (kind.step or 0) / 2  # its axes went half a step beyond the limits
            value = value_at(FloatDistribution(kind.low - margin, kind.high + margin, log=kind.log), share)
            guess[name] = value_at(kind, entry_of(kind, value))
    learner = new_learner(spec, record["seed"], sign, trials[: record["seen"]], guess)
    learner.open |= {number: None for number, _ in record["open"] if number < learner.seen}
    return learner


def saved(learner: Learner) -> dict[str, Any]:
    space, agent = learner.space, learner.agent.state_dict() if learner.agent else {}
    agent.pop("history", None)  # it serves only the summary, which reads the trials
    state = {
        "seed": learner.seed,
        "start": learner.start,
        "sources": space.sources,
        "changed": space.changed,
        "dependent": space.dependent,
        "constraints": learner.history.constraints,
        "history": [(trial.number, loss) for trial, loss in learner.history.results()],
        "completed": [trial.number for trial in learner.completed],
        "best": learner.best.tolist(),
        "offset": learner.offset,
        "open": list(learner.open.items()),
        "agent": agent,
    }
    packed = base64.b64encode(zlib.compress(json.dumps(state).encode())).decode()
    return {"version": VERSION, "stamp": uuid.uuid4().hex, "seen": learner.seen, "state": packed}


def loaded(spec: AgentSpec, sign: int, trials: Sequence[FrozenTrial], record: dict[str, Any]) -> Learner:
    if record["version"] == 1:
        return from_version_1(spec, sign, trials, record)
    state = json.loads(zlib.decompress(base64.b64decode(record["state"])))
    learner = Learner(spec, state["seed"], sign, state["start"])
    kinds = {name: trials[number].distributions[name] for name, number in state["sources"].items()}
    learner.space = space = Space(kinds, state["sources"], state["changed"], state["dependent"])
    results = [(trials[number], loss) for number, loss in state["history"]]
    learner.history = TrialSet(space, state["constraints"], results)
    learner.completed = [trials[number] for number in state["completed"]]
    learner.best, learner.offset, learner.seen = np.array(state["best"]), state["offset"], record["seen"]
    learner.open = {number: play and Proposal(*play) for number, play in state["open"]}
    if state["agent"]:
        learner.agent = learner.new_agent(int(space.smooth.sum()), None, learner.rng(), len(state["constraints"]))
        learner.agent.load_state_dict(state["agent"])
    return learner
