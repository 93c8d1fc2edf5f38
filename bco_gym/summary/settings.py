"""The table of settings: what becomes of the loss when one is changed, and the others stay at the best guess."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..domains import Domain
from ..inputs import Array
from .surface import Contrast, Surface

COLUMNS = ("start", "best", "low", "high", "effect", "effect_high", "matters", "as_good")
NEGLIGIBLE = 0.02  # of the largest effect, which the fit's own error can reach when there is little noise
FLUKE = 0.02  # failures in a row that are less likely than this are blamed on the setting
_STEPS = np.array([0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0])

Mask = NDArray[np.bool_]


class Setting(NamedTuple):
    """One row of the table. All but `points` are in the user's units.

    Attributes:
        values: Others to compare with `best`.
        points: For each of those, the best guess with this setting changed to it, in the coordinates of the plays.
        limits: The least and the greatest value, or None for a category.
    """

    name: str
    start: Any
    best: Any
    values: Sequence[Any]
    points: Array
    limits: tuple[float, float] | None


def values_to_try(played: Array, best: float) -> Array:
    """Values across those that were played, closer together near the best."""
    ends = np.array([played.min(initial=best), played.max(initial=best)])
    return np.setdiff1d(best + np.outer(ends - best, _STEPS), best)


def coordinate_settings(
    domain: Domain, names: Sequence[str], plays: Array, start: Array, point: Array
) -> list[Setting]:
    """A setting for each coordinate. Where one cannot change alone, as on a simplex, the change is projected."""
    settings = []
    for i, name in enumerate(names):
        low, high = float(domain.low[i]), float(domain.high[i])
        # Only a long push turns one action of a finite set into another.
        far = point[i] + domain.dim * domain.radius * np.array([-4.0, 4.0])
        targets = far if domain.finite else values_to_try(plays[:, i], point[i])
        points = np.tile(point, (targets.size, 1))
        points[:, i] = targets
        points = np.array([*map(domain.project, points)]).reshape(-1, domain.dim)
        points = points[np.abs(points[:, i] - point[i]) > 1e-12 * (high - low)]
        settings.append(Setting(name, start[i], point[i], points[:, i].tolist(), points, (low, high)))
    return settings


def failing_values(settings: Sequence[Setting], point: Array, plays: Array, failed: Mask) -> list[Mask]:
    """For each setting, the values at which trials fail. The longest runs of failures take the blame first."""
    runs = [_runs_of_failures(setting, point, plays, failed) for setting in settings]
    found, unexplained = {}, failed.copy()
    chance = max(failed.sum() / (failed.size or 1), 0.5)  # distant trials fail often, whichever setting is at fault
    for i in sorted(range(len(runs)), key=lambda i: -runs[i].any(axis=0).sum()):
        found[i] = chance ** (runs[i] & unexplained).sum(axis=1) < FLUKE
        unexplained &= ~runs[i][found[i]].any(axis=0)
    return [found[i] for i in range(len(runs))]


def _runs_of_failures(setting: Setting, point: Array, plays: Array, failed: Mask) -> Mask:
    """For each value, the trials beyond the last that succeeded in its direction, if it lies among or past them."""
    runs = np.zeros((len(setting.values), failed.size), bool)
    for run, way in zip(runs, setting.points - point if 0 < failed.sum() < failed.size else ()):
        heights = (plays - point) @ way / (way @ way)  # the value's own is 1, and a third category's is ½
        beyond = heights > max(heights[~failed].max(), 0.0 if setting.limits else 0.5)
        run[:] = beyond & (heights[beyond] < 1 + 1e-9).any()
    return runs


def tabulate(settings: Sequence[Setting], failing: Sequence[Mask], surface: Surface | None) -> pd.DataFrame:
    """With no surface, nothing is known but the `failing_values`."""
    rises = [
        surface.rise(np.asarray(setting.points))
        if surface and len(setting.values)
        else Contrast(np.zeros(len(setting.values)), np.full(len(setting.values), math.inf))
        for setting in settings
    ]
    floor = NEGLIGIBLE * max((np.abs(rise.value).max(initial=0) for rise in rises), default=0)
    rows = []
    for setting, rise, fails in zip(settings, rises, failing):
        # Far from the plays any direction seems to rise, so the fit must also need this one.
        seen = (np.abs(rise.value) - rise.margin > floor).any()
        matters = bool(surface and seen and surface.depends_on(np.asarray(setting.points)))
        rows.append(_row(setting, rise, matters, fails))
    names = pd.Index([setting.name for setting in settings], name="setting")
    table = pd.DataFrame(rows, names, COLUMNS, dtype=object)  # so that an integer stays one beside a float
    return table.astype({"effect": float, "effect_high": float, "matters": bool})


def _row(setting: Setting, rise: Contrast, matters: bool, fails: Mask) -> tuple[Any, ...]:
    sizes = np.abs(rise.value)
    are_worse = fails | matters & (rise.value > rise.margin)
    worse = [value for value, is_worse in zip(setting.values, are_worse) if is_worse]
    low = high = as_good = None
    if setting.limits is None:
        as_good = [setting.best, *(value for value in setting.values if value not in worse)]
    else:
        low = max((value for value in worse if value < setting.best), default=setting.limits[0])
        high = min((value for value in worse if value > setting.best), default=setting.limits[1])
    most = (sizes + rise.margin).max() if sizes.size else math.inf
    return setting.start, setting.best, low, high, sizes.max(initial=0), most, matters or fails.any(), as_good
