"""Play a `CompiledAgent` without returning to Python between rounds."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..agent import extra_keywords
from ..compiled_agent import CompiledAgent, Extras, Kernels, is_compiled, most_in_flight
from ..domains.region import inside
from ..envs.episode import Episode
from ..inputs import Array, InputError
from ..losses.compiled import LIPSCHITZ, SMOOTHNESS, Terms, write_curvature
from ..numerics.jit import kernel, specialise
from ..rounds.delay import LOSS, next_arrival, slot_of
from ..rounds.feedback import FIRST_COST, Feedback
from ..rounds.reaction import Choices, fix_round
from ..rounds.round import CompiledGame, play_round

Hook = Callable[..., Any]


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
def _turns(kernels: Kernels, delayed: bool, give_extras: Hook) -> tuple[Hook, Hook]:
    """How a learner begins a play and is told what arrives: by ticket under a delay, and otherwise in turn."""
    if not delayed:
        act, observe = kernels.act, kernels.observe

        @kernel
        def act_in_turn(state: Any, feedback: Feedback | None, play: int, x: Array) -> None:
            act(state, x)

        @kernel
        def observe_in_turn(state: Any, feedback: Feedback | None, observed: float) -> None:
            give_extras(state, feedback, 0)
            observe(state, observed)

        return act_in_turn, observe_in_turn

    ask: Any = kernels.ask
    tell: Any = kernels.tell

    @kernel
    def ask_ahead(state: Any, feedback: Feedback, play: int, x: Array) -> None:
        ask(state, np.int64(slot_of(feedback.transit, play)), x)

    @kernel
    def tell_late(state: Any, feedback: Feedback, observed: float) -> None:
        transit = feedback.transit
        play = transit.arrived[0]
        while play >= 0:
            slot = np.int64(slot_of(transit, play))
            give_extras(state, feedback, slot)
            tell(state, slot, transit.records[slot, 0, LOSS])
            play = next_arrival(transit, 0, play)

    return ask_ahead, tell_late


@functools.cache
def _receiving(receive: Hook | None) -> Hook:
    @kernel
    def give_extras(state: Any, feedback: Feedback, slot: int) -> None:
        record, edge = feedback.transit.records[slot, 0], FIRST_COST + feedback.constraints
        receive(state, Extras(record[edge:], record[FIRST_COST:edge]))  # type: ignore[misc]

    return _no_extras if receive is None else give_extras


@kernel
def _no_extras(state: Any, feedback: Feedback | None, slot: int) -> None:
    pass


@functools.cache
def _hinting(hint: Hook | None) -> Hook:
    @kernel
    def give_hint(state: Any, terms: Terms, table: Array, hints: Array, column: int, matrix: Array) -> None:
        write_curvature(matrix, terms, table, hints, column)
        hint(state, matrix, hints[SMOOTHNESS, column], hints[LIPSCHITZ, column])  # type: ignore[misc]

    return _no_hint if hint is None else give_hint


@kernel
def _no_hint(state: Any, terms: Terms, table: Array, hints: Array, column: int, matrix: Array) -> None:
    pass


@functools.cache
def _loop_for(begin: Hook, finish: Hook, give_hint: Hook, choose: Any, see: Any) -> Callable[..., int]:
    """Each learner gets a loop, and a cache entry, of its own. Without a `choices` no adversary is compiled in."""

    @kernel
    def loop(
        state: Any,
        game: CompiledGame,
        feedback: Feedback | None,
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
            give_hint(state, game.terms, table, hints, column, matrix)
            begin(state, feedback, play, x)
            if not inside(game.region, x):
                return entry
            observed = play_round(game, feedback, table, column, ledger, entry, 0, play, x, 0.0)
            if choices is not None:
                see(adversary, x)
            finish(state, feedback, observed)
        return ledger.shape[1]  # type: ignore[no-any-return]

    return loop


def play_compiled(agent: CompiledAgent, episode: Episode) -> None:
    hint, delayed = agent.kernels.hint if agent.wants_curvature else None, episode.rules.longest_delay > 0
    wanted = extra_keywords(agent)
    receive = agent.kernels.receive if wanted else None
    if wanted and receive is None:
        raise InputError(f"A compiled learner that wants {' and '.join(wanted)} needs Kernels(..., receive=...).")
    x = np.zeros(episode.point.size)
    matrix = np.zeros((x.size * (hint is not None),) * 2)
    if delayed:
        agent.reserve(most_in_flight(agent.problem))
    choices, adversary, reactions = None, None, (None, None)
    for reaction in episode.reactions:
        choices, adversary, reactions = reaction.choices, reaction.adversary.state, reaction.adversary.kernels

    def arguments() -> tuple[Any, ...]:
        block = episode.table, matrix if hint is None else episode.hints, episode.ledger
        position = episode.first_play, episode.cursor, episode.queries
        return agent.state, episode.game, episode.feedback, choices, adversary, *block, matrix, x, *position

    begin, finish = _turns(agent.kernels, delayed, _receiving(receive))
    loop = specialise(_loop_for(begin, finish, _hinting(hint), *reactions), *arguments())
    while not episode.finished:
        if (cursor := loop(*arguments())) < 0:
            raise episode.reactions[0].too_long()
        episode.cursor = cursor
        if cursor == episode.block_plays:
            episode.end_block()
        else:
            finish(agent.state, episode.feedback, episode.step(x))
