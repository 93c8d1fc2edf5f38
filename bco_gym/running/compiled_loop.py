"""Play a `CompiledAgent` without returning to Python between rounds."""

import functools
from typing import Any

import numpy as np

from ..agent import extra_keywords
from ..compiled_agent import CompiledAgent, Extras, is_compiled, most_in_flight
from ..domains.region import inside
from ..envs.episode import Episode
from ..inputs import Array, InputError
from ..losses.compiled import LIPSCHITZ, SMOOTHNESS, write_curvature
from ..numerics.jit import kernel, specialise
from ..rounds.delay import LOSS, next_arrival, slot_of
from ..rounds.feedback import FIRST_COST, Feedback
from ..rounds.reaction import Choices, fix_round
from ..rounds.round import CompiledGame, play_round


def runs_compiled(agent: Any, episode: Episode) -> bool:
    """Not if a loss or an adversary is written in Python, or the agent has put its own methods over the kernels."""
    sequence, reactions = episode.joint, episode.reactions
    return (
        is_compiled(agent)
        and agent.problem.domain.dim == episode.point.size  # kernels check no bounds; `step` names the mismatch
        and agent.problem.longest_delay == episode.rules.longest_delay
        and (agent.problem.constraints == len(episode.sequence.constraints) or not agent.wants_costs)
        and not sequence.functions
        and (not reactions or (len(reactions) == 1 and reactions[0].compiled and sequence.adds_choices))
    )


@functools.cache
def _loop_for(kernels: Any, delayed: bool, hinted: bool, wants_extras: bool, choose: Any, see: Any) -> Any:
    """The loop, and the kernel that ends a play. numba leaves out the branches that the flags, or a None, rule out."""
    begin, learn = (kernels.ask, kernels.tell) if delayed else (kernels.act, kernels.observe)
    hint, receive = kernels.hint, kernels.receive

    @kernel
    def give_extras(state: Any, feedback: Feedback, slot: int | np.int64) -> None:
        record, edge = feedback.transit.records[slot, 0], FIRST_COST + feedback.constraints
        receive(state, Extras(record[edge:], record[FIRST_COST:edge]))

    @kernel
    def finish(state: Any, feedback: Feedback, observed: float) -> None:
        """Tell the learner what has arrived: by ticket under a delay, and otherwise in turn."""
        if delayed:
            transit = feedback.transit
            play = transit.arrived[0]
            while play >= 0:
                slot = np.int64(slot_of(transit, play))
                if wants_extras:
                    give_extras(state, feedback, slot)
                learn(state, slot, transit.records[slot, 0, LOSS])
                play = next_arrival(transit, 0, play)
        else:
            if wants_extras:
                give_extras(state, feedback, 0)
            learn(state, observed)

    @kernel
    def loop(
        state: Any,
        game: CompiledGame,
        feedback: Feedback,
        choices: Choices | None,
        adversary: Any,
        table: Array,
        hints: Array,
        ledger: Array,
        matrix: Array,
        x: Array,
        first_play: int,
        cursor: int,
        queries: int,
    ) -> int:
        """Play to the end of the block, or to an action that must be projected, and return the position."""
        for entry in range(cursor, ledger.shape[1]):
            column, play = entry if queries == 1 else entry // queries, first_play + entry
            if choices is not None:  # noqa: SIM102  (numba prunes only a bare test for None)
                if choices.fixed[0] * queries == play:
                    choose(adversary, choices.choice)
                    if not fix_round(choices, table, column):
                        return -1
            if hinted:
                write_curvature(matrix, game.terms, table, hints, column)
                hint(state, matrix, hints[SMOOTHNESS, column], hints[LIPSCHITZ, column])
            if delayed:
                begin(state, np.int64(slot_of(feedback.transit, play)), x)
            else:
                begin(state, x)
            if not inside(game.region, x):
                return entry
            observed = play_round(game, feedback, table, column, ledger, entry, 0, play, x, 0.0)
            if choices is not None:
                see(adversary, x)
            finish(state, feedback, observed)
        return ledger.shape[1]  # type: ignore[no-any-return]

    return loop, finish


def play_compiled(agent: CompiledAgent, episode: Episode) -> None:
    hinted, delayed = bool(agent.wants_curvature and agent.kernels.hint), episode.rules.longest_delay > 0
    if (wanted := extra_keywords(agent)) and agent.kernels.receive is None:
        raise InputError(f"A compiled learner that wants {' and '.join(wanted)} needs Kernels(..., receive=...).")
    x = np.zeros(episode.point.size)
    matrix = np.zeros((x.size * hinted,) * 2)
    if delayed:
        agent.reserve(most_in_flight(agent.problem))
    choices, adversary, reactions = None, None, (None, None)
    for reaction in episode.reactions:
        choices, adversary, reactions = reaction.choices, reaction.adversary.state, reaction.adversary.kernels

    def arguments() -> tuple[Any, ...]:
        block = episode.table, episode.hints if hinted else matrix, episode.ledger
        position = episode.first_play, episode.cursor, episode.queries
        return agent.state, episode.game, episode.feedback, choices, adversary, *block, matrix, x, *position

    loop, finish = _loop_for(agent.kernels, delayed, hinted, bool(wanted), *reactions)
    loop = specialise(loop, *arguments())
    while not episode.finished:
        if (cursor := loop(*arguments())) < 0:
            raise episode.reactions[0].too_long()
        episode.cursor = cursor
        if cursor == episode.block_plays:
            episode.end_block()
        else:
            finish(agent.state, episode.feedback, episode.step(x))
