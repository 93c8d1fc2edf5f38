"""One instance in play, a block of rounds at a time, for `step` and for both of the harness's loops."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..agent import Curvature
from ..domains.region import Region
from ..inputs import Array
from ..losses.compiled import LIPSCHITZ, SMOOTHNESS
from ..losses.sequence import LossSequence
from ..meters.base import Meter, Plays
from ..numerics.jit import specialise
from ..rounds.drawn import DrawnLosses
from ..rounds.feedback import Feedback, new_feedback
from ..rounds.past import write_mean
from ..rounds.reaction import Reaction
from ..rounds.round import CompiledGame, new_ledger, play_action, project_action
from ..rules import Rules
from .actions import PRECISIONS, not_finite, read_actions

_BLOCK_PLAYS = 2**18  # with many queries a block has fewer rounds, so that its ledger stays small


def curvature_hint(sequence: LossSequence, table: Array, hints: Array, column: int) -> Curvature:
    return Curvature(
        strong_convexity=sequence.curvature_matrix(table, hints, column),
        smoothness=float(hints[SMOOTHNESS, column]),
        lipschitz=float(hints[LIPSCHITZ, column]),
    )


class Episode:
    """Attributes:
    sequence: The losses. `joint` has the constraints after them.
    table: The current block of rounds, of `joint`.
    ledger: That block's plays, of which there are `queries` a round.
    first_play: The number of the block's first play.
    cursor: How many of its plays have been made.
    point: The last point that `step` played.
    """

    def __init__(self, drawn: DrawnLosses, rules: Rules, region: Region, meters: Iterable[type[Meter]]) -> None:
        self.drawn, self.rules, self.queries = drawn, rules, rules.queries
        self.sequence = sequence = drawn.sequence
        self.joint, self._constraints = sequence.joint, sequence.constraints
        self.meters = [meter(drawn, rules) for meter in meters]
        self.game = CompiledGame(region, sequence.terms, np.zeros(1, np.int64))
        self.point = np.zeros(sequence.domain.dim)
        self._shape = self.point.shape
        self.feedback: Feedback | None = None
        if self._constraints or not rules.plain_feedback:
            self.keep_records(with_gradient=False)
        self.reactions = [
            Reaction(schedule, rows, drawn.draws, np.random.default_rng([drawn.key, number]))
            for number, (schedule, rows) in enumerate(self.joint.reactives.items())
        ]
        self._python_stages = bool(self.joint.functions or self.reactions)
        self.finished, self.first_play = False, 0
        self._load_block()
        drawn.check_feasible()

    def keep_records(self, with_gradient: bool) -> None:
        """Make a record of each play for the agent, even under no rule. Call it before the first play."""
        self.feedback = new_feedback(self.rules, self.sequence, 1, with_gradient)
        self.feedback.restart(np.ones(1, bool), [self.drawn.key])

    def _load_block(self) -> None:
        sequence, start = self.joint, self.first_play // self.queries
        rounds = min(sequence.block_rounds, _BLOCK_PLAYS // self.queries, sequence.horizon - start)
        self.table = sequence.table(self.drawn.draws, start, rounds)
        self.block_plays, self.cursor = rounds * self.queries, 0
        if self.first_play == 0 or self.block_plays != self.ledger.shape[1]:  # fresh memory is slow to touch
            recorded_dim = self.point.size * any(meter.wants_points for meter in self.meters)
            self.ledger: Array = new_ledger(self.block_plays, len(self._constraints), recorded_dim)
        self.__dict__.pop("hints", None)

    def end_block(self) -> None:
        """Hand a block that has been played in full to the meters, and move to the next."""
        plays = Plays.in_ledger(self.ledger, self.first_play // self.queries, len(self._constraints))
        self.drawn.absorb(self.table)
        for meter in self.meters:
            meter.read(plays)
        self.finished = self.plays == self.sequence.horizon * self.queries
        if not self.finished:
            self.first_play = self.plays
            self._load_block()

    @cached_property
    def hints(self) -> Array:
        return self.sequence.hints(self.table)

    @cached_property
    def _play_action(self) -> Any:
        return specialise(play_action, self.game, self.feedback, self.table, 0, self.ledger, 0, 0, self.point, 0.0, 0.0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_play_action"}

    @property
    def plays(self) -> int:
        return self.first_play + self.cursor

    def step(self, action: Any) -> float:
        """Play one point and return what is observed. A bad action leaves the round unplayed."""
        point, cursor = self.point, self.cursor
        rounding = PRECISIONS.get(action.dtype) if type(action) is np.ndarray and action.shape == self._shape else None
        if rounding is None:
            action, rounding = read_actions(action, self._shape)
        point[...] = action
        python_loss = self._prepare(rounding) if self._python_stages else 0.0
        column, play = cursor // self.queries, self.first_play + cursor
        observed: float = self._play_action(
            self.game, self.feedback, self.table, column, self.ledger, cursor, play, point, rounding, python_loss
        )
        if observed != observed:
            raise not_finite(action)
        self.cursor = cursor + 1
        if cursor + 1 == self.block_plays:
            self.end_block()
        for reaction in self.reactions:
            reaction.see(point)
        return observed

    def _prepare(self, rounding: float) -> float:
        """The stages that run in Python before a play. Returns the part of its loss that `Function`s give."""
        self.coming_column()
        if not self.joint.functions or not np.isfinite(self.point).all():
            return 0.0
        projected = np.zeros(1, np.int64)  # counted once the function has returned, since it may raise
        project_action(self.game._replace(projected=projected), 0, self.point, rounding)
        loss = self._call_functions(self.plays // self.queries, self.point)
        self.game.projected[:] += projected
        return loss

    def _call_functions(self, t: int, x: Array) -> float:
        """Return their part of the loss, and leave their parts of the costs and the gradient for the kernel."""
        feedback, domain, loss_point = self.feedback, self.sequence.domain, x
        if feedback and feedback.past:
            write_mean(feedback.past, 0, self.plays, x)
            loss_point = domain.project(feedback.past.mean)  # which rounding may have left outside
        loss = self.drawn.python_value(self.sequence, t, loss_point)
        if feedback and feedback.source:
            gradient, costs = feedback.parts(feedback.source.from_python)
            costs[:] = [self.drawn.python_value(constraint, t, x) for constraint in self._constraints]
            gradient[:] = 0
            for weight, function in self.sequence.functions if gradient.size else ():
                gradient += weight * function.cut(domain, range(t, t + 1), loss_point, loss)[1]
        return loss

    def coming_column(self) -> int:
        """Where the coming round is in the table, once adversaries have fixed it; after the end, the last round."""
        column = min(self.cursor, self.block_plays - 1) // self.queries
        now = self.first_play // self.queries + column
        chosen = [reaction.choose(now, self.table, column) for reaction in self.reactions]
        if any(chosen) and not self.joint.adds_choices:
            self.table[:, column] = self.joint.table(self.drawn.draws, now, 1)[:, 0]
        return column

    def curvature(self) -> Curvature:
        return curvature_hint(self.sequence, self.table, self.hints, self.coming_column())

    def results(self) -> dict[str, Any]:
        """What the meters have found, once the episode is finished."""
        found = {name: value for meter in self.meters for name, value in meter.results().items()}
        return found | {"projected_rounds": int(self.game.projected[0])}
