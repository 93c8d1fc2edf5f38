"""The kernel that plays for the single environment, the vector one and the compiled loop."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..domains.base import pull_inside
from ..domains.region import Region
from ..inputs import Array
from ..losses.compiled import Terms, loss_value
from ..numerics.jit import kernel
from .feedback import Feedback, charge_and_report

CHARGED, OBSERVED, COSTS = range(3)  # the rows of a ledger; the point's come after the costs'


class CompiledGame(NamedTuple):
    """What stays the same from round to round, for one instance or for several copies side by side."""

    region: Region
    terms: Terms
    projected: NDArray[np.int64]  # for each copy, how many actions lay outside the domain


def new_ledger(plays: int, constraints: int, recorded_dim: int = 0) -> Array:
    """A column for each play: its loss, what was observed, its true costs, and the point if that is recorded."""
    return np.zeros((COSTS + constraints + recorded_dim, plays))


@kernel
def project_action(game: CompiledGame, copy: int, x: Array, rounding: float) -> None:
    game.projected[copy] += pull_inside(x, game.region, rounding)


@kernel
def play_round(
    game: CompiledGame,
    feedback: Feedback | None,
    table: Array,
    column: int,
    ledger: Array,
    entry: int,
    copy: int,
    play: int,
    x: Array,
    python_loss: float,
) -> float:
    """Charge the feasible point `x`, enter it in the ledger, and return what is observed.

    It is that copy's `play`-th, and its loss is that `column` of the table plus `python_loss`. With no rule
    switched on and only the loss to tell, `feedback` is None and none of its code is even compiled.
    """
    at, point_row = np.uint64(entry), COSTS  # an unsigned index skips the test for a negative one
    if feedback is None:
        observed = ledger[CHARGED, at] = loss_value(game.terms, table, column, x) + python_loss
    else:
        costs, point_row = ledger[COSTS:, at], COSTS + feedback.constraints
        ledger[CHARGED, at], observed = charge_and_report(
            feedback, feedback.past, feedback.source, game.terms, table, column, copy, play, x, python_loss, costs
        )
    ledger[OBSERVED, at] = observed
    for i in range(ledger.shape[0] - point_row):
        ledger[point_row + i, at] = x[i]
    return observed


@kernel
def play_action(
    game: CompiledGame,
    feedback: Feedback | None,
    table: Array,
    column: int,
    ledger: Array,
    entry: int,
    play: int,
    x: Array,
    rounding: float,
    python_loss: float,
) -> float:
    """`play_round` for any action of a single instance. One that is not finite gives NaN, and is not played."""
    for i in range(x.size):
        if not math.isfinite(x[i]):
            return math.nan
    project_action(game, 0, x, rounding)
    return play_round(game, feedback, table, column, ledger, entry, 0, play, x, python_loss)
