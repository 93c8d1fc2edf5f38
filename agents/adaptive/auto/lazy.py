"""Lazy draws. On a polytope a draw solves a linear or quadratic programme, which costs dozens of rounds.

While the posterior has hardly changed, a recent draw is as good as a new one, so the last few are played again in turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import copy
from bco_gym.numerics.records import Record

LEAST_RANK = 10  # below this a programme costs little
KEPT = 4  # draws; one alone would vanish into the running mean of the plays
MOST_LEVERAGE = 0.5  # what the answers since the last draw may add up to, before it is out of date
FREE_PIVOTS, PLAYS_A_PIVOT = 4.0, 3.0  # a draw lasts at most 3 plays for each pivot that it took beyond 4
SUSPENSION = 300.0  # plays drawn afresh after a sign of change, which four draws would follow too slowly


class Turns(Record):
    drawn: float  # since it last started again; below 0 while every play is to be drawn afresh
    turn: float
    left: float  # plays before the next draw
    leverage: float
    answered: float  # 1 if the model has learned from an answer since the last play
    awaited: float = -1.0  # the slot of the last play, until its own answer comes


class RecentDraws(NamedTuple):
    turns: Sequence[Turns]
    plays: Array  # no rows if every play is drawn afresh


def new_recent_draws(size: int, lazy: bool) -> RecentDraws:
    return RecentDraws(Turns.new(), np.zeros((KEPT * lazy, size)))


@kernel
def plays_again(recent: RecentDraws, play: Array) -> bool:
    """Write the next of the recent draws, if that will do."""
    turns = recent.turns[0]
    fresh = 0 < len(recent.plays) <= turns.drawn and turns.leverage < MOST_LEVERAGE
    again = fresh and turns.left > 0.0 and turns.answered > 0.0
    if again:
        turns.left, turns.turn = turns.left - 1.0, turns.turn + 1.0
        copy(play, recent.plays[int(turns.turn) % KEPT])
    turns.answered = 0.0
    return again


@kernel
def keep_draw(recent: RecentDraws, play: Array, pivots: float) -> None:
    turns = recent.turns[0]
    if len(recent.plays):
        copy(recent.plays[int(turns.drawn) % KEPT], play)
        turns.drawn, turns.left, turns.leverage = turns.drawn + 1.0, PLAYS_A_PIVOT * (pivots - FREE_PIVOTS), 0.0


@kernel
def note_answer(recent: RecentDraws, leverage: float, sign_of_change: bool) -> None:
    turns = recent.turns[0]
    turns.leverage, turns.answered = turns.leverage + leverage, 1.0
    if sign_of_change:
        turns.drawn = -SUSPENSION


@kernel
def note_asked(recent: RecentDraws, slot: int) -> None:
    """Trials in parallel are drawn afresh, or any number of them would share four points."""
    if recent.turns[0].awaited >= 0.0:
        forget_draws(recent)
    recent.turns[0].awaited = slot


@kernel
def note_told(recent: RecentDraws, slot: int) -> None:
    if recent.turns[0].awaited == slot:
        recent.turns[0].awaited = -1.0


@kernel
def forget_draws(recent: RecentDraws) -> None:
    recent.turns[0].drawn = min(recent.turns[0].drawn, 0.0)
