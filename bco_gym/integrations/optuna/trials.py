"""What a finished trial says, however it ended, and the trials on which the model of effects rests."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...inputs import MAX_MAGNITUDE, Array
from .effects import Effects
from .space import Space

CONSTRAINTS = "constraints"  # Optuna's key for the list of a `constraints_func`; `set_constraint` adds ":name"
RECENT = 10  # trials, against which a pruned one is judged, and over which a parameter counts as held fixed
LATEST, MOST = 48, 96


def costs_of(trial: FrozenTrial) -> dict[str, float]:
    costs = {str(i): cost for i, cost in enumerate(trial.system_attrs.get(CONSTRAINTS) or ())}
    for key, cost in trial.system_attrs.items():
        if key.startswith(f"{CONSTRAINTS}:"):
            costs[key.partition(":")[2]] = cost
    return costs


def loss_of(trial: FrozenTrial, sign: int, completed: list[FrozenTrial]) -> float:
    """Infinite for a failure. It keeps `completed` as the last few trials with a finite value."""
    loss = math.inf
    if trial.state == TrialState.PRUNED:
        loss = _pruned_loss(trial, sign, completed)
    elif trial.state == TrialState.COMPLETE:
        loss = sign * trial.values[0]
    is_usable = loss <= MAX_MAGNITUDE and all(cost <= MAX_MAGNITUDE for cost in costs_of(trial).values())
    if is_usable and trial.state == TrialState.COMPLETE:
        completed[:] = [*completed, trial][-RECENT:]
    return max(loss, -MAX_MAGNITUDE) if is_usable else math.inf


def _pruned_loss(trial: FrozenTrial, sign: int, completed: Sequence[FrozenTrial]) -> float:
    """As far behind the last completed trial as it was when it stopped. Failing that, the worst of late."""
    if completed and (step := trial.last_step) is not None and step in completed[-1].intermediate_values:
        behind = trial.intermediate_values[step] - completed[-1].intermediate_values[step]
        return float(sign * (completed[-1].values[0] + behind)) if math.isfinite(behind) else math.inf
    return max((sign * other.values[0] for other in completed), default=math.inf)


def start_of(trials: Sequence[FrozenTrial], sign: int) -> FrozenTrial | None:
    """The best trial so far, and a feasible one if there is one."""

    def rank(trial: FrozenTrial) -> tuple[float, float]:
        return sum(max(cost, 0) for cost in costs_of(trial).values()), sign * trial.values[0]

    return min((trial for trial in trials if trial.state == TrialState.COMPLETE), key=rank, default=None)


class TrialSet:
    """The latest trials, the best, and older ones with rare discrete values. `results` are such trials and losses."""

    def __init__(self, space: Space, constraints: list[str], results: Iterable[tuple[FrozenTrial, float]] = ()) -> None:
        self.space, self.constraints, self.trials = space, constraints, list[FrozenTrial]()
        self.rows, self.readings = np.zeros((0, len(space.kinds))), np.zeros((0, 1 + len(constraints)))
        for trial, loss in results:
            self.add(trial, loss)

    def results(self) -> list[tuple[FrozenTrial, float]]:
        return list(zip(self.trials, self.readings[:, 0].tolist()))

    def add(self, trial: FrozenTrial, loss: float) -> None:
        costs = costs_of(trial)
        self.trials.append(trial)
        self.rows = np.vstack([self.rows, self.space.row(trial.params, trial.distributions)])
        self.readings = np.vstack([self.readings, [loss, *(costs.get(key, np.nan) for key in self.constraints)]])
        if len(self.trials) > MOST:
            keys = [row.tobytes() for row in self.rows[:-LATEST, self.space.discrete]]
            common, lowest = Counter(keys).most_common(1)[0][0], np.argmin(self.readings[:, 0])
            dropped = next((i for i, key in enumerate(keys) if key == common and i != lowest), 1)
            del self.trials[dropped]
            self.rows, self.readings = np.delete(self.rows, dropped, 0), np.delete(self.readings, dropped, 0)
        vars(self).pop("effects", None)

    def pass_or_fail(self) -> list[bool]:
        """Which constraints read 0 whenever they hold. They give no margin, so only their sign is used."""
        return list(np.fmin.reduce(self.readings[:, 1:], initial=np.inf) == 0)

    def complete_readings(self) -> Array:
        """A constraint that a trial did not report, as a pruned one may not, counts as its median of late."""
        readings = self.readings.copy()
        for costs, is_pass_or_fail in zip(readings.T[1:], self.pass_or_fail()):
            if is_pass_or_fail:
                costs[:] = 2 * np.sign(costs) - 1
            known = np.abs(costs) <= MAX_MAGNITUDE
            costs[~known] = np.median(costs[known][-LATEST:]) if known.any() else 0.0
        return readings

    @functools.cached_property
    def effects(self) -> Effects:
        numbers = np.array([trial.number for trial in self.trials], dtype=float)
        return Effects(self.space, self.rows, numbers, self.complete_readings())
