"""A study's parameters as numbers. A setting is a row with one entry for each, which is NaN if a trial does not use it.

A number's entry is its share of its range, and a category's is its index.
"""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from ...inputs import Array

Range: TypeAlias = FloatDistribution | IntDistribution
Params: TypeAlias = dict[str, Any]
Mask: TypeAlias = NDArray[np.bool_]

MOST_PARAMETERS = 100
FEW = 12  # a number with no more values than this is discrete, and `auto` tunes the others
_STEADY = 10  # a range that changes twice within so many trials depends on the trial


def _ends(range_: Range) -> tuple[float, float]:
    return (math.log(range_.low), math.log(range_.high)) if range_.log else (range_.low, range_.high)


def entry_of(kind: Any, value: Any, clip: bool = True) -> float:
    if isinstance(kind, CategoricalDistribution):
        return kind.to_internal_repr(value)
    low, high = _ends(kind)
    if clip or (kind.log and value <= 0):
        value = min(max(value, kind.low), kind.high)
    return float(((math.log(value) if kind.log else value) - low) / (high - low))


def value_at(kind: Any, entry: float, rounding: float = 0.5) -> Any:
    """With `rounding` uniform on [0, 1) a stepped value is right on average, so that no step is a plateau."""
    if isinstance(kind, CategoricalDistribution):
        return kind.to_external_repr(entry)
    if not 0 < entry < 1:  # exactly, which exp(log(limit)) is not
        return kind.low if entry <= 0 else kind.high
    low, high = _ends(kind)
    value = float(low + entry * (high - low))
    value = math.exp(value) if kind.log else value
    if kind.step:
        value = kind.low + math.floor((value - kind.low) / kind.step + rounding) * kind.step
    return min(max(value, kind.low), kind.high)


def levels(kind: Any) -> list[float]:
    """The entries of a discrete parameter's values, and none for any other."""
    if isinstance(kind, CategoricalDistribution):
        return [*map(float, range(len(kind.choices)))]
    count = round((kind.high - kind.low) / kind.step) + 1 if kind.step else math.inf
    return [entry_of(kind, kind.low + i * kind.step) for i in range(int(count))] if count <= FEW else []


def _widest_step(kind: Any) -> float:
    """Between the entries of neighbouring values. It is 0 for a continuous parameter."""
    if isinstance(kind, CategoricalDistribution):
        return 1.0
    return entry_of(kind, kind.low + (kind.step or 0)) - entry_of(kind, kind.low)


def is_tunable(kind: BaseDistribution) -> bool:
    return isinstance(kind, Range | CategoricalDistribution) and not kind.single()


@dataclass
class Space:
    """The parameters that a study has used.

    Attributes:
        sources: For each parameter, the trial that gave it its range. Categories may be any objects, so this is saved.
        changed: Those whose range has changed.
        dependent: Those whose range differs from trial to trial. Their entry is a share of that trial's own range.
    """

    kinds: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, int] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    dependent: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.levels = [[] if name in self.dependent else levels(kind) for name, kind in self.kinds.items()]
        self.discrete = np.array([bool(entries) for entries in self.levels], dtype=bool)
        self.smooth, self.steps = ~self.discrete, np.array([*map(_widest_step, self.kinds.values())])
        self.categorical = np.array([isinstance(kind, CategoricalDistribution) for kind in self.kinds.values()], bool)

    def grown(self, trial: FrozenTrial) -> "Space":
        """With the trial's new parameters and ranges. It is this same object if there are none."""
        kinds, sources, changed, dependent = dict(self.kinds), dict(self.sources), [*self.changed], [*self.dependent]
        for name, kind in trial.distributions.items():
            if not is_tunable(kind) or name in dependent or (name not in kinds and len(kinds) == MOST_PARAMETERS):
                continue
            since = trial.number - sources.setdefault(name, trial.number)
            if kinds.setdefault(name, kind) != kind and since > 0 and isinstance(kind, Range):
                kinds[name], sources[name] = kind, trial.number
                if name not in changed:
                    changed.append(name)
                elif since < _STEADY:
                    dependent.append(name)
        return self if sources == self.sources else Space(kinds, sources, changed, dependent)

    def holds(self, setting: Params) -> bool:
        """False for a setting beyond a range that has since been narrowed."""
        names = (setting.keys() & self.changed).difference(self.dependent)
        return all(self.kinds[name].low <= setting[name] <= self.kinds[name].high for name in names)

    def used(self, setting: Params, own: dict[str, BaseDistribution]) -> dict[str, Any]:
        """The range of each parameter that the setting gives. `own` are the ranges from which it was drawn."""
        ranges = self.kinds | {name: own[name] for name in self.dependent if name in own}
        fixed = [name for name in self.dependent if not is_tunable(ranges[name])]
        return {name: kind for name, kind in ranges.items() if name in setting and name not in fixed}

    def row(self, setting: Params, own: dict[str, BaseDistribution] | None = None, clip: bool = True) -> Array:
        used = self.used(setting, own or {})
        return np.array([entry_of(used[key], setting[key], clip) if key in used else math.nan for key in self.kinds])

    def setting(self, row: Array) -> Params:
        pairs = zip(self.kinds.items(), row)
        return {name: value_at(kind, entry) for (name, kind), entry in pairs if not math.isnan(entry)}

    def filled(self, row: Array) -> Array:
        """With the middle value for each parameter that the row does not use."""
        middle = [entries[(len(entries) - 1) // 2] if entries else 0.5 for entries in self.levels]
        return np.where(np.isnan(row), middle, row)
