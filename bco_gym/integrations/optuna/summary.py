"""A study's summary, with its parameters by name and in their own units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial

from ...inputs import Array, InputError
from ...summary import Setting, Summary, summarise, values_to_try
from ...summary.estimates import are_recent
from .learner import Learner
from .space import Space, entry_of, value_at
from .trials import costs_of, loss_of


def _encoded(space: Space, rows: Array) -> Array:
    """A category has a column for each choice, and a number that is not in use stands at the middle of its range."""
    columns = [
        rows[:, j, None] == space.levels[j] if space.categorical[j] else np.nan_to_num(rows[:, j, None], nan=0.5)
        for j in range(rows.shape[1])
    ]
    return np.hstack(columns).astype(float)


def summary_of(learner: Learner, trials: Sequence[FrozenTrial]) -> Summary:
    space, guess = learner.space, learner.setting()
    played = [trial for trial in trials if trial.state.is_finished() and trial.params.keys() & space.kinds.keys()]
    if not played:
        raise InputError("There is nothing to summarise until a trial with parameters has finished.")
    completed: list[FrozenTrial] = []
    losses = [loss_of(trial, learner.sign, completed) for trial in played]

    def ranges_of(setting: dict[str, Any]) -> dict[str, Any]:
        """Those of the trial that played the setting's dependent parameters."""
        matches = (t for t in played if all(t.params.get(name) == setting.get(name) for name in space.dependent))
        return next(matches, played[0]).distributions

    start = played[0].params | learner.start
    rows, ranges = np.array([space.row(t.params, t.distributions, clip=False) for t in played]), ranges_of(guess)
    origin, point = space.row(start, ranges_of(start), clip=False), space.row(guess, ranges)
    settings = []
    for j, (name, kind) in enumerate(space.kinds.items()):
        if np.isnan(point[j]):
            continue
        kind = ranges.get(name, kind) if name in space.dependent else kind
        entries = space.levels[j] or values_to_try(np.nan_to_num(rows[:, j], nan=point[j]), point[j])
        entries = sorted({entry_of(kind, value_at(kind, entry)) for entry in entries} - {point[j]})
        others = np.tile(point, (len(entries), 1))
        others[:, j] = entries
        values = [value_at(kind, entry) for entry in entries]
        limits = None if space.categorical[j] else (kind.low, kind.high)
        settings.append(Setting(name, start.get(name), guess[name], values, _encoded(space, others), limits))
    origin, point = _encoded(space, np.array([origin, point]))
    plays = _encoded(space, rows)
    summary = summarise(plays, learner.sign * np.array(losses), origin, point, settings, learner.sign < 0)
    broken = np.array([any(cost > 0 for cost in costs_of(trial).values()) for trial in played])
    return replace(
        summary,
        infeasible=float(broken[are_recent(np.arange(len(played), dtype=float), len(played))].mean()),
        start_is_infeasible=bool(broken[np.argmin(np.linalg.norm(plays - origin, axis=1))]),
    )
