"""Many copies of an environment, stepped by one kernel."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..inputs import Array, InputError, check_memory, unknown, whole_number
from ..losses.hindsight import final_optima
from ..losses.schedules.block import Draws, instance_key
from ..meters.base import Plays
from ..meters.regret import outcome
from ..numerics.jit import kernel, specialise
from ..rounds.delay import LOSS
from ..rounds.feedback import Feedback, new_feedback
from ..rounds.round import CompiledGame, new_ledger, play_round, project_action
from .actions import not_finite, read_actions
from .altered import alterations
from .env import BCOEnv
from .episode import curvature_hint
from .making import make_env
from .registration import Entry

Mask = NDArray[np.bool_]
Step = tuple[Array, Array, Mask, Mask, dict[str, Any]]

MAX_COPIES = 1_000_000
_BLOCK_NUMBERS = 200_000


class Progress(NamedTuple):
    """One entry a copy."""

    plays: NDArray[np.int64]
    starts: NDArray[np.int64]  # the round at which the table begins
    observed: Array
    finished: Mask
    sums: Array  # of the columns played, from which linear losses' optimum is found


@kernel
def _step(
    game: CompiledGame,
    feedback: Feedback | None,
    table: Array,
    ledger: Array,
    first_entry: int,
    progress: Progress,
    points: Array,
    rounding: float,
    queries: int,
    last_play: int,
) -> int:
    """Play every unfinished copy, with an entry each in the ledger, and return how many then finish."""
    plays, starts, observed, finished, sums = progress
    copies, finishing = plays.size, 0
    # Two short loops let the processor overlap the copies. Unsigned indices skip the test for a negative one.
    for copy in range(np.uint64(copies)):
        if not finished[copy]:
            project_action(game, copy, points[copy], rounding)
    for copy in range(np.uint64(copies)):
        play, entry = plays[copy], first_entry + int(np.int64(copy))
        if finished[copy]:
            for row in range(ledger.shape[0]):
                ledger[row, entry] = observed[copy] = 0.0
            continue
        column = ((play if queries == 1 else play // queries) - starts[copy]) * copies + np.int64(copy)
        observed[copy] = play_round(game, feedback, table, column, ledger, entry, copy, play, points[copy], 0.0)
        for row in range(sums.shape[1]):
            sums[copy, row] += table[row, np.uint64(column)]
        plays[copy] = play + 1
        if play == last_play:
            finished[copy] = True
            finishing += 1
    return finishing


def make_vector_env(
    num_envs: int,
    entry: Entry | str,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    **keywords: Any,
) -> VectorEnv[Any, Any, Any]:
    """What `gym.make_vec` calls. Copies that need Python in every round are stepped one after another."""
    drawn = keywords.get("render_mode") is not None
    if not drawn and not _needs_python(single := make_env(entry, **keywords)):
        return BCOVectorEnv(num_envs, single, autoreset_mode, max_episode_steps)
    env_id = entry if isinstance(entry, str) else entry.id
    make = functools.partial(gymnasium.make, env_id, max_episode_steps, entry=entry, **keywords)
    copies = whole_number("num_envs", num_envs, most=MAX_COPIES)
    return SyncVectorEnv([make] * copies, autoreset_mode=_mode(autoreset_mode))


def _needs_python(env: BCOEnv) -> bool:
    in_losses = env.builder or env.sequence.joint.functions or env.problem.reactive
    return bool(alterations(env) or in_losses or env.render_mode)


def _mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset mode", mode, [each.value for each in AutoresetMode]) from None


class BCOVectorEnv(VectorEnv[Array, Any, Any]):
    """Copies of `single`, stepped together. Copy i plays just what that would from seed s + i.

    Args:
        num_envs: The number of copies.
        single: The environment to copy.
        autoreset_mode: Any of Gymnasium's `AutoresetMode`s.
        max_episode_steps: Truncates episodes, as a `TimeLimit` would.

    Attributes:
        scored: Set it to False to skip the optimum at the end of each episode, and with it the figures in `info`.
    """

    def __init__(
        self,
        num_envs: int,
        single: BCOEnv,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        self.num_envs = copies = whole_number("num_envs", num_envs, most=MAX_COPIES)
        if _needs_python(single):
            raise InputError(
                "This environment runs Python in every round or for every seed, so its copies need a SyncVectorEnv."
            )
        self.autoreset_mode, self._single = _mode(autoreset_mode), single
        self.scored = True
        unlimited = max_episode_steps in (None, -1)
        self._limit = single.plays + 1 if unlimited else whole_number("max_episode_steps", max_episode_steps)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.problem, self.sequence, self.reveal_curvature = single.problem, single.sequence, single.reveal_curvature
        self.single_action_space, self.single_observation_space = single.action_space, single.observation_space
        self.action_space = batch_space(single.action_space, copies)
        self.observation_space = batch_space(single.observation_space, copies)
        sums = np.zeros((copies, self.sequence.height * self.sequence.linear))
        plays, starts, projected = np.zeros((3, copies), np.int64)
        self._progress = Progress(plays, starts, np.zeros(copies), np.zeros(copies, bool), sums)
        self._game = CompiledGame(self.sequence.domain.compiled_region(), self.sequence.terms, projected)
        self._joint, constraints, gradients = self.sequence.joint, self.problem.constraints, single.reveal_gradient
        plain = single.rules.plain_feedback and not (constraints or gradients)
        self._feedback = None if plain else new_feedback(single.rules, self.sequence, copies, gradients)
        self._totals = np.zeros((copies, 1 + 2 * constraints))  # of `Plays.summands`
        self._keys = np.zeros(copies, dtype=np.uint64)
        # A generator is slow to make, so a seed stands in for it until an unseeded reset needs it.
        self._sources: list[np.random.Generator | int | None] = [None] * copies
        self._points = np.zeros((copies, self.sequence.domain.dim))
        self._block_rounds = min(self._joint.horizon, max(8, _BLOCK_NUMBERS // (copies * (self._joint.height or 1))))
        # The ledger is a ring of steps. For a record it has the points too, and room for a whole episode.
        self._ring, dim = (single.plays, self._points.shape[1]) if single.record else (self._block_rounds, 0)
        if single.record:
            numbers = self._ring * copies * (dim + 2 + constraints)
            check_memory(f"A record of {copies:,} copies", numbers, "Use fewer copies.")
        self._ledger = new_ledger(self._ring * copies, constraints, dim)
        self._read = self._written = 0  # places in that ring
        self._kernel: Callable[..., int] | None = None
        self._steps_left: int | None = None
        self._waiting = False  # whether some finished copy has yet to be reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset all copies, or those in `options["reset_mask"]`. `seed` is a number or has one entry a copy."""
        copies = self.num_envs
        if isinstance(seed, Sequence | np.ndarray):
            seeds = [None if each is None else whole_number("seed", each, least=0) for each in seed]
        else:
            first = None if seed is None else whole_number("seed", seed, least=0)
            super().reset(seed=first)
            seeds = [None if first is None else first + copy for copy in range(copies)]
        mask = np.asarray((options or {}).get("reset_mask", np.ones(copies, bool)))
        if len(seeds) != copies:
            raise InputError(f"There are {len(seeds)} seeds for {copies} copies.")
        if mask.shape != (copies,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {copies} booleans, not {mask.dtype} of shape {mask.shape}.")
        if self._steps_left is None and not mask.all():
            raise ResetNeeded("The first reset() must reset every copy.")
        self._restart(mask, seeds)
        return self._progress.observed[:, None].copy(), self._hints(mask)

    def step(self, actions: Any) -> Step:
        if self._steps_left is None:
            raise ResetNeeded("Call reset() first.")
        progress, single, observed = self._progress, self._single, self._progress.observed
        idle = progress.finished.copy() if self._waiting else None
        if idle is not None and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeeded(f"Copies {np.flatnonzero(idle).tolist()} are over. Reset them with a reset_mask.")
        if single.discrete_actions is not None:
            actions = single.discrete_actions.points(actions, self.num_envs)
        given, rounding = read_actions(actions, self._points.shape)
        self._points[...] = given
        if not math.isfinite(np.vdot(self._points, self._points)):  # quick, but huge actions set it off too
            self._points[progress.finished] = 0
            if not np.isfinite(self._points).all():
                raise not_finite(self._points)
        state = self._game, self._feedback, self._table, self._ledger, self._written * self.num_envs, progress
        arguments = *state, self._points, rounding, self.problem.queries, min(single.plays, self._limit) - 1
        self._kernel = self._kernel or specialise(_step, *arguments)
        finishing = self._kernel(*arguments)
        rewards = -observed
        self._steps_left -= 1
        self._written += 1
        if self._written == self._ring:
            self._read_ledger()
        if idle is not None:
            self._restart(idle)
        elif self._steps_left == 0:
            self._load_block()
        terminated, truncated = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        info = self._hints() | self._arrivals()
        if finishing:
            self._waiting, over = True, progress.finished.copy()
            terminated, truncated = progress.plays == single.plays, progress.plays == self._limit
            ending = self._outcomes(terminated)
            if self.autoreset_mode == AutoresetMode.SAME_STEP:
                final = np.full(self.num_envs, None, dtype=object)
                for copy in np.flatnonzero(over):
                    final[copy] = observed[[copy]]
                ending = _masked(over, final_obs=final, final_info=ending | self._hints(over) | self._arrivals(over))
                self._restart(over)
                info = self._hints() | self._arrivals()
            info |= ending
        return observed[:, None].copy(), rewards, terminated, truncated, info

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernel": None}

    def _restart(self, mask: Mask, seeds: Sequence[int | None] | None = None) -> None:
        for copy in np.flatnonzero(mask).tolist():
            if seeds is not None and (seed := seeds[copy]) is not None:
                self._sources[copy], self._keys[copy] = seed, instance_key(seed)
                continue
            source = self._sources[copy]
            if not isinstance(source, np.random.Generator):
                source = self._sources[copy] = seeding.np_random(source)[0]
            self._keys[copy] = instance_key(source)
        self._read_ledger()
        for by_copy in (*self._progress, self._game.projected, self._totals):
            by_copy[mask] = 0
        if self._feedback is not None:
            self._feedback.restart(mask, self._keys[mask])
        self._waiting = bool(self._progress.finished.any())
        self._draws = Draws(self._keys, self.sequence.horizon)
        self._load_block()

    def _read_ledger(self) -> None:
        self._totals += self._plays(slice(self._read, self._written)).summands().sum(axis=-1).T
        self._read = self._written = self._written % self._ring

    def _plays(self, steps: Any, copies: Any = slice(None)) -> Plays:
        ledger = self._ledger.reshape(-1, self._ring, self.num_envs)
        return Plays.in_ledger(ledger[:, steps, copies], 0, self.problem.constraints)

    def _load_block(self) -> None:
        starts = self._progress.starts
        starts[:] = np.minimum(self._progress.plays // self.problem.queries, self.sequence.horizon - 1)
        # The spare columns stop the rows from lying a power of two apart, where they would share cache lines.
        self._table = self._joint.table(self._draws, starts, self._block_rounds, spare=24)
        self._steps_left = self._block_rounds

    def _hints(self, mask: Mask | None = None) -> dict[str, Any]:
        if not self.reveal_curvature:
            return {}
        rounds = np.minimum(self._progress.plays // self.problem.queries, self.sequence.horizon - 1)
        table = self._table.take((rounds - self._progress.starts) * self.num_envs + np.arange(self.num_envs), axis=1)
        hints = self.sequence.hints(table)
        mask = np.ones(self.num_envs, bool) if mask is None else mask
        each = [curvature_hint(self.sequence, table, hints, int(copy)) for copy in np.flatnonzero(mask)]
        return _masked(mask, curvature=_stacked(mask, each)) if each else {}

    def _arrivals(self, among: Mask | bool = True) -> dict[str, Any]:
        """What has arrived beside the observation, for those of the copies that have just played."""
        feedback, problem = self._feedback, self.problem
        if feedback is None or not (problem.longest_delay or feedback.source):
            return {}
        if not (played := (self._progress.plays > 0) & among).any():
            return {}
        entries: dict[str, Any] = {"empty": played & (feedback.transit.arrived < 0)} if problem.longest_delay else {}
        if problem.jitter:
            entries |= _listed_arrivals(feedback, played)
        if feedback.source:
            entries |= feedback.extras(feedback.source.received * played[:, None])
        return _masked(played, **entries)

    def _outcomes(self, mask: Mask) -> dict[str, Any]:
        if not mask.any():
            return {}
        self._read_ledger()
        queries, found = self.problem.queries, {}
        if self._single.record:
            steps = np.roll(np.arange(self._ring), -self._written)
            found = _stacked(mask, [self._plays(steps, copy).recorded() for copy in np.flatnonzero(mask)])
        if self.scored:
            optima = final_optima(self.sequence, self._keys[mask].tolist(), self._progress.sums[mask] / queries)
            found |= _stacked(mask, list(map(outcome, (self._totals[mask] / queries).tolist(), optima)))
            found |= _masked(mask, projected_rounds=self._game.projected * mask)
        return found


def _listed_arrivals(feedback: Feedback, played: Mask) -> dict[str, Any]:
    """For each copy, lists of the plays that have arrived with their losses, of their costs and of their gradients."""
    copies, plays, records = feedback.transit.all_arrivals(np.flatnonzero(played))
    items = {"arrived": zip(plays.tolist(), records[:, LOSS].tolist())}
    items |= {f"arrived_{name}": rows for name, rows in feedback.extras(records).items()}  # type: ignore[misc]
    entries = {}
    for name, each in items.items():
        lists: list[Any] = [[] if has_played else None for has_played in played.tolist()]
        for copy, item in zip(copies.tolist(), each):
            lists[copy].append(item)
        entries[name] = np.fromiter(lists, object, played.size)
    return entries


def _masked(mask: Mask, **entries: Any) -> dict[str, Any]:
    """Gymnasium's layout: `_key` says which copies have `key`."""
    return entries | {f"_{key}": mask.copy() for key in entries}


def _stacked(mask: Mask, infos: Sequence[Any]) -> dict[str, Any]:
    entries = {}
    for key in infos[0]:
        values = np.array([info[key] for info in infos])
        entries[key] = np.zeros((mask.size, *values.shape[1:]), values.dtype)
        entries[key][mask] = values
    return _masked(mask, **entries)
