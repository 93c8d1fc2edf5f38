"""The user's own figures of a run: functions of the recorded `Run`, and what an agent's `figures()` returns."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..envs.altered import alterations
from ..inputs import InputError
from ..lookup.loading import load_function
from ..meters.base import Curve
from ..meters.regret import VIOLATION_FIGURES
from ..storing.records import CURVES, FIGURES, RunRecord
from .run import Run

Figures = Mapping[str, Callable[[Run], Any] | str]

# A figure becomes a metric, a column of the tables of runs and curves, and an attribute of its run.
_TAKEN = {"static", "dynamic", "penalized", *FIGURES, *VIOLATION_FIGURES, *CURVES, *RunRecord._fields}
_TAKEN |= {"track", "horizon", "queries", "rules", "arguments", "parameters", "reference", "round"}
_TAKEN |= {*vars(Run), *Run.__annotations__}


def checked_figures(given: Figures | None) -> dict[str, Callable[[Run], Any]]:
    """With those that are written as "file.py:function" or "module:function" loaded."""
    if not isinstance(given, Mapping | None):
        raise InputError(f'figures gives each name a function of the run, as in {{"movement": f}}, not {given!r}.')
    functions = {}
    for name, function in (given or {}).items():
        functions[name] = load_function(function, "figure") if isinstance(function, str) else function
        _check_name(name)
        if not callable(functions[name]):
            raise InputError(f"The figure {name!r} must be a function of the run, not {functions[name]!r}.")
    return functions


def recording(env: Any) -> Any:
    """The same environment, keeping every play. One whose record would not fit in memory is refused."""
    bare = env.unwrapped
    if bare.record:
        return env
    twin = bare.with_protocol(record=True)
    twin.solved = bare.solved
    return copy.deepcopy(env, {id(bare): twin}) if alterations(env) else twin


def add_figures(run: Run, of_agent: Mapping[str, Any], functions: Mapping[str, Callable[[Run], Any]]) -> None:
    """Each function sees the agent's figures, and those before its own."""
    if not isinstance(of_agent, Mapping):
        raise InputError(f'An agent\'s figures() must return a dict such as {{"calls": 3}}, not {of_agent!r}.')
    for name, value in of_agent.items():
        _add(run, name, value)
    for name, function in functions.items():
        _add(run, name, function(run))


def _check_name(name: object, taken: Mapping[str, Any] = {}) -> None:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise InputError(f"A figure's name must be a word such as 'oracle_calls', not {name!r}.")
    if name in _TAKEN or name in taken or name.endswith("_curve"):
        raise InputError(f"The name {name!r} is taken. Give your figure another.")


def _add(run: Run, name: str, value: Any) -> None:
    _check_name(name, vars(run) | run.figures)
    values, rounds = np.asarray(value), run.curve.rounds
    horizon = int(rounds[-1])
    if values.dtype.kind not in "biuf" or values.shape not in ((), (horizon * run.queries,), (horizon,)):
        found = f"has shape {values.shape}" if values.dtype.kind in "biuf" else f"is a {type(value).__name__}"
        raise InputError(
            f"The figure {name!r} must be a number, or one for each of the {horizon * run.queries:,} plays, "
            f"but {found}."
        )
    if values.ndim:
        after_each_round = values.reshape(horizon, -1)[:, -1].astype(float)
        run.add(f"{name}_curve", Curve(rounds.copy(), after_each_round[rounds - 1]))
    run.add(name, float(values.flat[-1]))
