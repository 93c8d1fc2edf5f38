"""A learner for a mixed space. `auto` tunes the smooth parameters, and a model of effects chooses the discrete ones.

What is played often differs from what `auto` asked for: a category is tried, an integer is rounded, or the user fixes
a value. `auto` is then told the reading, corrected by the model to its own proposal with the best discrete values.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from ...agent import Problem
from ...domains import Box
from ...inputs import Array
from ...lookup import AgentSpec
from .choices import COARSE, are_complete, best_of, explored, jump, same
from .space import Params, Space, entry_of, value_at
from .trials import LATEST, RECENT, TrialSet, costs_of, loss_of

MOST_TICKETS = 128  # beyond this the oldest open trial loses its ticket, so that abandoned ones do not pile up
RETOLD = 30  # trials that a new agent hears again


class Proposal(NamedTuple):
    ticket: int | None  # with none, its result is included where it was played
    asked: list[float]  # by `auto`, on the smooth axes
    row: list[float]


class Learner:
    """Proposes a setting to each trial, and learns from each that ends.

    Attributes:
        seen: Each trial below this number has been learned from, or is in `open`.
        open: The unfinished trials, with what was proposed to each, if anything.
        best: The row of the trial whose discrete values are thought best.
        offset: What changes of `best` have gained. It is added to each loss, so that `auto` sees no jump.
    """

    def __init__(self, spec: AgentSpec, seed: int, sign: int, start: Params) -> None:
        self.spec, self.seed, self.sign, self.start = spec, seed, sign, start
        self.space, self.max_step = Space(), spec.parameters.get("max_step") or 1.0
        self.agent: Any = None  # until there is a smooth parameter
        self.history, self.best, self.offset = TrialSet(self.space, []), np.zeros(0), 0.0
        self.seen, self.open = 0, dict[int, Proposal | None]()
        self.completed: list[FrozenTrial] = []

    def propose(self, number: int) -> None:
        self.open[number] = None
        if not self.space.kinds:
            return
        is_coarse = self.history.trials and np.any(self.space.steps[self.space.smooth] > COARSE)
        if is_coarse and (far := jump(self.history.effects, self.point(), number, self.rng(number, 0))) is not None:
            self.open[number] = Proposal(None, [], self.space.filled(far).tolist())
            return
        ticket, x = self.agent.ask() if self.agent else (None, np.zeros(0))
        row = self._with(self.best, x)
        if self.space.discrete.any() and self.history.trials:
            row = explored(self.history.effects, row, self._limits(), number, self.rng(number))
        self.open[number] = Proposal(ticket, x.tolist(), self.space.filled(row).tolist())
        for old in [other for other, play in self.open.items() if play][:-MOST_TICKETS]:
            self._forget(self.open[old])
            self.open[old] = None

    def _limits(self) -> Array:
        """The lowest and highest rows that `max_step` allows."""
        centre = np.zeros(len(self.best))
        centre[self.space.smooth] = self.agent.point if self.agent else ()
        return np.clip([centre - self.max_step, centre + self.max_step], 0, 1)

    def value(self, number: int, name: str, kind: Any) -> Any:
        """For one parameter of a trial, in the range that the trial gives it."""
        play, known = self.open.get(number), self.space.kinds.get(name)
        if play and (known == kind or name in self.space.dependent):
            j = list(self.space.kinds).index(name)
            is_rounded = self.space.smooth[j] and getattr(kind, "step", None)  # a stream is slow to make
            return value_at(kind, play.row[j], self.rng(number, name).random() if is_rounded else 0.5)
        rng = self.rng(number, name)
        if isinstance(kind, CategoricalDistribution):
            return kind.choices[rng.integers(len(kind.choices))]
        # A range that is new gets an early play of a learner of that parameter alone.
        start = (self.start | self.setting()).get(name)
        agent = self.new_agent(1, [entry_of(kind, start)] if isinstance(start, int | float) else None, rng)
        agent.ask()  # the very first is the start itself, which every worker would repeat
        return value_at(kind, agent.ask()[1][0])

    def learn(self, trial: FrozenTrial) -> None:
        loss = loss_of(trial, self.sign, self.completed)
        self.fit_space(trial)
        play = self.open.pop(trial.number, None)
        if not self.space.used(trial.params, trial.distributions):
            self._forget(play)  # it played nothing, so nothing is to blame
            return
        pass_or_fail = self.history.pass_or_fail()
        self.history.add(trial, loss)
        if self.agent and len(self.history.trials) > 1 and pass_or_fail != self.history.pass_or_fail():
            self._restart(self.point(), trial.number)  # a constraint is now read on another scale
        elif self.agent:
            self._teach(-1, play if play and play.ticket is not None else None)
        if self.space.discrete.any():
            self._choose_best(trial.number)

    def _teach(self, index: int, play: Proposal | None) -> None:
        """A play that shares nothing with the proposal, such as another worker's, is included where it was."""
        smooth, played = self.space.smooth, self.history.rows[index]
        if play and not (np.abs(played[smooth] - play.asked) <= self.space.steps[smooth] + 1e-9).any():
            self._forget(play)
            play = None
        x = np.array(play.asked) if play else np.where(np.isnan(played[smooth]), self.agent.point, played[smooth])
        readings, is_move = self.history.complete_readings()[index], not same(played, self.best)[~smooth].all()
        if readings[0] == math.inf:
            is_to_blame = not is_move or np.isinf(self.history.readings[-RECENT:, 0]).all()  # or else the move is
            self.agent.fail(play.ticket) if play and is_to_blame else self._forget(play)
            return
        rows = self.history.rows
        if is_move and (((rows == played).sum(axis=0) == 1) & (played != self.best))[~smooth].any():
            self._forget(play)  # a value's first reading shows its own effect, and nothing of the smooth parameters
            return
        # The model knows nothing beyond the values played, so a parameter that is held fixed needs no correction.
        meant = np.clip(self._with(self.best if is_move else played, x), np.fmin.reduce(rows), np.fmax.reduce(rows))
        meant[np.isnan(played) & (not is_move)] = np.nan  # the trial had no use for it
        if not (same(meant, played) | (np.abs(meant - played) <= 1e-9)).all():
            effects = self.history.effects
            readings = (effects.readings[index] if is_move else readings) + effects.change(played, meant[None])[0][0]
        loss, costs = readings[0] + self.offset, {"costs": readings[1:]} if self.history.constraints else {}
        self.agent.tell(play.ticket, loss, **costs) if play else self.agent.include(x, loss, **costs)

    def _choose_best(self, number: int) -> None:
        """Among the latest trials, each taken at `auto`'s point for the parameters that are in use now."""
        effects, base = self.history.effects, self.point()
        rows = np.vstack([self.history.rows[-LATEST:][self.history.readings[-LATEST:, 0] < math.inf], base])
        rows = np.where(self.space.smooth & ~np.isnan(base + rows), base, rows)
        if not same(rows[:-1], base).all(axis=1).any() and len(rows) > LATEST / 2:
            rows = rows[:-1]  # the user no longer lets it be played
        rows = rows[are_complete(rows[:, self.space.discrete])]
        self.best = rows[best_of(effects, base, rows)]
        self.offset -= float(effects.change(base, self.best[None])[0][0, 0])
        if self.agent and (np.isnan(base) & ~np.isnan(self.best))[self.space.smooth].any():
            # `auto` has learned nothing of a branch's own parameters while another branch was played.
            change, error = effects.change(self.point(), self.best[None])
            if change[0, 0] < -error[0, 0]:
                self._restart(self.best, number)

    def point(self) -> Array:
        return self._with(self.best, self.agent.point) if self.agent else self.best

    def _with(self, row: Array, x: Array) -> Array:
        """The row, with x for the smooth parameters that trials with its discrete values use."""
        smooth, rows, result = self.space.smooth, self.history.rows, row.copy()
        alike = np.vstack([rows[same(rows, row)[:, ~smooth].all(axis=1)][-LATEST:], row])
        result[smooth] = np.where(np.isnan(alike[:, smooth]).all(axis=0), np.nan, x)
        return result

    def setting(self) -> Params:
        """The best guess. Where a setting between those played may not exist, it is one that was played."""
        space, history, point = self.space, self.history, self.point()
        alike = np.flatnonzero(same(history.rows, point)[:, space.discrete].all(axis=1))
        alike = alike[history.readings[alike, 0] < math.inf]
        if not alike.size:
            return self.start | space.setting(point)
        rows, trials = history.rows[alike], [history.trials[i] for i in alike]
        if np.all(space.steps[space.smooth & ~np.isnan(point)] > 0):
            return dict(trials[best_of(history.effects, point, rows)].params)
        if space.dependent:
            return dict(trials[np.argmin(np.nansum((rows - point) ** 2, axis=1))].params)
        rows, trials = rows[-RECENT:], trials[-RECENT:]
        held = (len(rows) == RECENT) & (np.ptp(rows, axis=0) == 0)
        # The nearest trial shows which parameters are in use here. A pruned one may have stopped before drawing some.
        distances = np.nansum((rows - point) ** 2, axis=1)
        nearest = trials[np.lexsort([distances, [trial.state != TrialState.COMPLETE for trial in trials]])[0]]
        guess = space.setting(np.where(held, np.nan, self._among_enqueued(point, trials)))
        return {name: guess.get(name, value) for name, value in nearest.params.items()}

    def _among_enqueued(self, point: Array, recent: list[FrozenTrial]) -> Array:
        """`auto` has no say in a parameter that the user gives every trial, so the model picks one of its values."""
        fixed = [trial.system_attrs.get("fixed_params", ()) for trial in recent]
        given = self.space.smooth & [all(name in names for names in fixed) for name in self.space.kinds]
        if len(recent) < RECENT or not given.any():
            return point
        rows = np.where(given & ~np.isnan(self.history.rows), self.history.rows, point)
        return np.asarray(rows[best_of(self.history.effects, rows[-1], rows)])

    def fit_space(self, trial: FrozenTrial) -> None:
        """A new parameter, range or constraint needs a new agent."""
        space, constraints = self.space.grown(trial), list(dict.fromkeys([*self.history.constraints, *costs_of(trial)]))
        if space is self.space and constraints == self.history.constraints:
            return
        guess, results = self.setting() if self.space.kinds else self.start, self.history.results()
        start = guess if len(results) > RETOLD else self.start
        inside = [(each, loss) for each, loss in results if space.holds(each.params)]
        self.space, self.history, self.open = space, TrialSet(space, constraints, inside), dict.fromkeys(self.open)
        self.best = space.row(guess if results else trial.params | guess)
        self._restart(space.row(start), trial.number)

    def _restart(self, start: Array, number: int) -> None:
        """A new agent, which hears the last trials again."""
        x, history = start[self.space.smooth], self.history
        first = None if np.isnan(x).all() else np.nan_to_num(x, nan=0.5).tolist()
        self.agent = self.new_agent(x.size, first, self.rng(number, None), len(history.constraints)) if x.size else None
        self.offset, self.open = 0.0, {other: play and play._replace(ticket=None) for other, play in self.open.items()}
        for index in range(-min(len(history.trials), RETOLD), 0) if self.agent else ():
            self._teach(index, None)

    def new_agent(self, dim: int, start: list[float] | None, rng: np.random.Generator, constraints: int = 0) -> Any:
        spec = self.spec if start is None else self.spec.with_parameters(start=start)
        # With a delay declared it keeps no means of finding one, which would double its record.
        return spec.build(Problem(Box(np.zeros(dim), 1), delay=1, constraints=constraints), rng)

    def rng(self, *purpose: object) -> np.random.Generator:
        """A stream that is the same in every worker."""
        return np.random.default_rng([self.seed, *repr(purpose).encode()])

    def _forget(self, play: Proposal | None) -> None:
        if play and play.ticket is not None:
            self.agent.forget(play.ticket)
