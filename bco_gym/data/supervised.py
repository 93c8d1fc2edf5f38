"""Regression and classification: the target, its classes, and a ball that is worth playing in."""

import bisect
from collections.abc import Callable
from functools import partial

import numpy as np

from ..domains import Ball
from ..inputs import Array, InputError
from ..losses.base import Losses
from ..losses.hindsight import Comparator, Hindsight
from ..losses.ridge import Absolute, Hinge, Logistic, Squared
from ..losses.schedules.block import Draws
from ..losses.sequence import LossSequence
from .cells import GAPS, WORD_GAPS, quoted
from .shipped import standardised
from .table import Dataset

SUPERVISED: dict[str, Callable[[Array, Array], Losses]] = {
    family.__name__.lower(): family for family in (Squared, Absolute, Logistic, Hinge)
}
_CLASSIFIERS = ("logistic", "hinge")
_USUAL_NAMES = ("target", "label", "class", "y")
_RADII = [step * 10**power / 100 for power in range(3) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)]
_FITTED_ROWS, _UNCONSTRAINED, _WHITE_UNCONSTRAINED = 20_000, 100, 10
_COLLINEAR = 1e-10  # a combination of standardised columns with less variance is rounding error
# What a unit ball may cost: a share of the fit's loss, and one of its gain, which is all that separable classes have.
_LOSS_SHARE, _GAIN_SHARE, _CLASSIFIER_GAIN_SHARE = 0.01, 1e-4, 0.006
_MOST_LENIENT = 5  # a wider ball is harder to learn in, so it may cost as many times more as its radius, up to this
# The rounds that a dimension takes to learn, if the fit saves all of the centre's loss. See benchmarks/tables.py.
_ROUNDS, _CLASSIFIER_ROUNDS, _LEAST_SAVING = 400, 150, 0.15


def target_column(table: Dataset, target: str | int | None) -> int:
    """The column asked for; else the one with a usual name, or the last if there are no names."""
    if target is None and table.names is None:
        return table.width - 1
    found = [column for name in _USUAL_NAMES for column in table.called(name)] if target is None else table.find(target)
    if len(found) == 1:
        return found[0]
    if target is None:
        last = table.label(table.width - 1)
        raise InputError(f"Which column of {table.source} is to be predicted? Name it, as in --target {last}.")
    both = f"columns {found[0] + 1} and {found[1] + 1} are both called {quoted(str(target))}"
    raise InputError(f"{table.source}: {both}. Give one target, by its number.")


def read_target(table: Dataset, column: int, family: str) -> tuple[Dataset, Array, str]:
    """The rows that have a target, their targets, and words for them. Of two classes, the one that sorts last is +1."""
    labels = family in _CLASSIFIERS and np.isnan(table.parsed(column)).all()
    if (gaps := table.gaps(column, WORD_GAPS if labels else GAPS)).all():
        raise InputError(f"{table.source}: the target, column {table.label(column)}, is empty.")
    table, held = table.rows(~gaps), f"{family} loss, with the target in column {table.label(column)}"
    text, numeric = table.text(column), np.isnan(table.parsed(column)).mean() < 0.5
    if family not in _CLASSIFIERS:
        table.refuse([column], not numeric and text.nunique() == 2, "is one of two classes. Use --loss logistic.")
        return table, table.numbers(column, drop=False), held
    values = table.numbers(column, drop=False) if numeric else text.str.casefold().to_numpy(dtype=object)
    classes, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    table.refuse([column], len(classes) == 1 and classes[0] != 1, "is the only label. There must be two classes.")
    instead = "use --loss squared if the target is a quantity" if numeric else "name another --target"
    third = np.isin(values, classes[np.lexsort([firsts, -counts])[:2]], invert=True)
    table.refuse([column], third[:, None], f"is a third class. Keep the rows of two, or {instead}.")
    return table, np.where(values == classes[-1], 1.0, -1.0), f"{held}, where {quoted(text.iloc[firsts[-1]])} is +1"


def fitted_game(family: str, features: Array, targets: Array) -> tuple[Array, Array, str, str, int]:
    """Scaled features and targets, the least round ball that nearly holds their fit, words for that, and a horizon."""
    if not np.ptp(targets):
        raise InputError("The target never changes, so there is nothing to learn.")
    classifies, rows = family in _CLASSIFIERS, np.random.default_rng(0).permutation(len(targets))[:_FITTED_ROWS]
    plain = np.column_stack([standardised(features), np.ones(len(features))])
    targets = targets if classifies else standardised(targets)
    variances, axes = np.linalg.eigh(plain.T @ plain / len(plain))
    white = plain @ (axes / np.sqrt(np.where(variances > _COLLINEAR, variances, np.inf)) @ axes.T)

    def solve(scaled: Array, radius: float) -> Hindsight:
        sequence = LossSequence(Ball(len(axes), radius), SUPERVISED[family](scaled[rows], targets[rows]), None)
        return Comparator(sequence, Draws([0], rows.size), 1).solve()

    fit = min(solve(plain, _UNCONSTRAINED), solve(white, _WHITE_UNCONSTRAINED), key=lambda each: each.best_losses[-1])
    best, gain = float(fit.best_losses[-1]), fit.center_regret
    cost = _LOSS_SHARE * min(best, 5 * gain) + (_CLASSIFIER_GAIN_SHARE if classifies else _GAIN_SHARE) * gain

    def will_do(scaled: Array, radius: float) -> bool:
        return bool(solve(scaled, radius).best_losses[-1] <= best + cost * np.clip(radius, 1, _MOST_LENIENT))

    def least_radius(scaled: Array) -> float:
        return [*_RADII, _UNCONSTRAINED][bisect.bisect(_RADII, False, key=partial(will_do, scaled))]

    saving = max(gain / (best + gain), _LEAST_SAVING)
    rounds = int(float(f"{(_CLASSIFIER_ROUNDS if classifies else _ROUNDS) * len(axes) / saving**2:.0e}"))
    words = f"The features{'' if classifies else ' and the target'} are standardised, and an intercept is added"
    if (radius := least_radius(plain)) > 1 and will_do(white, radius / 2):  # the fit rests on small differences
        plain, radius, words = white, least_radius(white), f"{words}. Collinear features are whitened"
    return plain, targets, f"ball(radius={radius:g})", words, rounds
