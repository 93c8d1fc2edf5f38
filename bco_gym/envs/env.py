"""The Gymnasium environment."""

import copy
import dataclasses
from collections import deque
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from ..agent import Problem
from ..domains import Domain
from ..inputs import MAX_MAGNITUDE, Array, InputError, check_memory, finite_array, positive, unknown, whole_number
from ..lookup.fingerprint import fingerprint
from ..losses import Losses
from ..losses.hindsight import CURVE_POINTS
from ..losses.schedules.block import instance_key
from ..losses.sequence import LossSequence
from ..meters import METERS
from ..meters.base import Recorder
from ..meters.regret import Regret
from ..rounds.delay import LOSS
from ..rounds.drawn import DrawnLosses, Solved
from ..rounds.feedback import Feedback
from ..rules import RULES, Rules
from .actions import DiscreteActions, box_around
from .episode import Episode
from .registration import TRACKS

if TYPE_CHECKING:
    from .making import SeededBuilder
    from .rendering import Renderer

_OUTPUTS = "record", "reveal_curvature", "reveal_gradient", "render_mode"
KEYWORDS = ("horizon", *RULES, "pieces", "discrete", *_OUTPUTS)  # of every id

_RECENT_PLAYS = 200
_DECLARABLE = ("bound", "lipschitz", "smoothness", "strong_convexity")


class BCOEnv(gymnasium.Env[Array, Any]):
    """A sequence of convex losses on a domain. The observation is the loss, and the reward its negative.

    Args:
        domain: Where the agent may play. An action outside it is played at the nearest point.
        losses: The losses, from arrays or schedules.
        constraints: Long-term constraints, each written as losses are. Each should sum to at most 0 over the run.
        horizon: The number of losses. By default, the number of rows in their arrays, or else 10,000.
        pieces: For dynamic regret: a count of equal pieces, or the rounds, from 0, at which new ones start.
            By default the run is cut where its schedules change.
        record: Whether to keep every play's point, loss and observation.
        reveal_curvature: Whether `info["curvature"]` holds the coming round's `Curvature`.
        reveal_gradient: Whether `info["gradient"]` holds the gradient of the loss that is observed.
        discrete: Whether a finite set's actions are `Discrete` or `MultiBinary`, and not points.
        render_mode: "rgb_array" or "human".
        name: What leaderboards call this environment.
        track: Where it is ranked. By default this follows from the domain and the losses.
            With constraints it is always a constrained track, unless it is "unscored".
        declared: Bounds for `problem` that you know to be tighter than those derived from the losses.
        action_space: By default, the domain's bounding box.
        builder: Set by `gym.make` for an id that draws its losses anew for each seed.
        rules: Any of the fields of `Rules`.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 30}  # noqa: RUF012
    origin = ""  # the file that its data came from, which tells it from another of its name
    _spec: EnvSpec | None = None

    def __init__(
        self,
        domain: Domain,
        losses: Losses,
        *,
        constraints: Sequence[Losses] | Losses | None = None,
        horizon: int | None = None,
        pieces: int | ArrayLike | None = None,
        record: bool = False,
        reveal_curvature: bool = False,
        reveal_gradient: bool = False,
        discrete: bool = False,
        render_mode: str | None = None,
        name: str | None = None,
        track: str | None = None,
        declared: Mapping[str, float] | None = None,
        action_space: Box | None = None,
        builder: "SeededBuilder | None" = None,
        **rules: Any,
    ) -> None:
        for keyword in rules.keys() - RULES:
            raise unknown("BCOEnv argument", keyword, KEYWORDS)
        self.metadata = dict(self.metadata)  # Gymnasium 1.2.0's vector environments write into it
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        if track not in (None, *TRACKS):
            raise unknown("track", track, TRACKS)
        self.declared, self.builder = dict(declared or {}), builder
        for constant in self.declared.keys() - _DECLARABLE:
            raise unknown("constant", constant, _DECLARABLE)
        self.rules, self._asked_rules = Rules(**rules), rules  # `tails` is in force only once there is noise
        self.sequence = sequence = LossSequence(domain, losses, horizon, constraints, pieces)
        limits, self.plays = sequence.constraints, sequence.horizon * self.rules.queries
        if record:
            advice = "Record a shorter horizon; every run has its `curve`."
            check_memory(f"A record of {self.plays:,} plays", self.plays * (domain.dim + 2 + len(limits)), advice)
        self.problem = Problem(
            copy.deepcopy(domain),  # so that nothing an agent does to it can reach the score
            horizon=sequence.horizon,
            linear=sequence.linear,
            reactive=bool(sequence.joint.reactives),
            constraints=len(limits),
            cost_bounds=tuple(_tightest(each, {})["bound"] for each in limits),
            linear_costs=bool(limits) and all(each.linear for each in limits),
            **self.rules.in_force,
            **_tightest(sequence, self.declared),
        )
        self.record, self.reveal_curvature = bool(record), bool(reveal_curvature)
        self.reveal_gradient = bool(reveal_gradient)
        self.render_mode, self.name = render_mode, name or "custom"
        self.track = _track(self.problem, track)
        self.discrete_actions = DiscreteActions(domain) if discrete else None
        self._box = action_space or box_around(domain)
        self.action_space = self.discrete_actions.space if self.discrete_actions else self._box
        # Twice the bound leaves room for rounding. Gymnasium warns about infinite limits.
        bound = self.declared.get("bound") if builder else self.problem.bound
        limit = min(2 * bound, 1e300) if bound and not sequence.functions else 1e300
        limit = max(limit, MAX_MAGNITUDE) if self.rules.noise else limit
        limit = min((limit + 2 * self.problem.largest_switch) * (1 + self.rules.jitter), 1e300)
        self.observation_space = Box(-limit, limit, (1,), np.float64)
        self.solved: Solved = {}
        self.episode: Episode | None = None
        self.harnessed = False  # whether `reset` starts an episode as `new_episode` does
        self.last_observed = 0.0
        self._region = domain.compiled_region()
        self._recent: deque[Array] = deque(maxlen=_RECENT_PLAYS)
        self._renderer: Renderer | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Wrappers read an episode's length here, and the registry cannot know it: it follows the arguments."""
        self._spec = spec and dataclasses.replace(spec, max_episode_steps=self.plays)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start the instance that `seed` names or, without one, a new instance."""
        seed = None if seed is None else whole_number("seed", seed, least=0)
        super().reset(seed=seed)
        key = instance_key(self.np_random if seed is None else seed)
        instance = self.instance(key)
        self.sequence, self.problem = instance.sequence, instance.problem
        self.episode = episode = instance._start(key, self.harnessed)
        if self.reveal_gradient:
            episode.keep_records(with_gradient=True)
        self._recent.clear()
        if self.render_mode == "human":
            self.render()
        return np.zeros(1), {"curvature": episode.curvature()} if self.reveal_curvature else {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        episode = self.episode
        if episode is None or episode.finished:
            raise ResetNeeded("Call reset() first." if episode is None else "The last round is over. Call reset().")
        point = action if self.discrete_actions is None else self.discrete_actions.points(action)
        self.last_observed = observed = episode.step(point)
        info: dict[str, Any] = episode.results() if episode.finished else {}
        if episode.feedback is not None:
            info |= self._arrivals(episode.feedback, episode.plays)
        if self.reveal_curvature:
            info["curvature"] = episode.curvature()
        if self.render_mode is not None:
            self._recent.append(episode.point.copy())
            if self.render_mode == "human":
                self.render()
        observation = np.empty(1)
        observation[0] = observed
        return observation, -observed, episode.finished, False, info

    def _arrivals(self, feedback: Feedback, plays: int) -> dict[str, Any]:
        """Like the observation, the costs and the gradient are sums. Under jitter each play is listed too."""
        info: dict[str, Any] = feedback.extras(feedback.source.received[0]) if feedback.source else {}
        if self.rules.jitter:
            arrivals = feedback.transit.arrivals(0)
            for name in list(info):
                info[f"arrived_{name}"] = [feedback.extras(record)[name] for _, record in arrivals]
            info["arrived"], info["empty"] = [(play, record.item(LOSS)) for play, record in arrivals], not arrivals
        elif self.rules.delay:
            info["empty"] = plays <= self.rules.delay
        return info

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('Nothing is drawn without a mode: gym.make(id, render_mode="rgb_array").')
            return None
        if self._renderer is None:
            from .rendering import Renderer  # loads matplotlib

            self._renderer = Renderer(self.problem, self.name, self.metadata["render_fps"])
        frame = self._renderer.frame(self.loss_at(self._renderer.probes), self.recent_plays(), self.rounds_played)
        return frame if self.render_mode == "rgb_array" else self._renderer.show(frame)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_renderer": None}

    @property
    def rounds_played(self) -> int:
        return 0 if self.episode is None else self.episode.plays // self.rules.queries

    def recent_plays(self) -> Array:
        """The last points played, one a row. They are kept only under a render mode."""
        return np.array(self._recent).reshape(-1, self.sequence.domain.dim)

    def loss_at(self, points: ArrayLike) -> Array:
        """The coming round's loss at each row of `points`, for pictures and tests. Agents never see this."""
        if self.episode is None:
            raise ResetNeeded("Call reset() first.")
        rows = finite_array("points", points, 2).copy()
        if rows.shape[1] != self.sequence.domain.dim:
            raise InputError(f"points must have {self.sequence.domain.dim} columns, not {rows.shape[1]}.")
        self.episode.coming_column()
        return self.sequence.values(self.episode.drawn.draws, min(self.rounds_played, self.sequence.horizon - 1), rows)

    def definition(self) -> tuple[Any, ...]:
        """All that decides a run's result here."""
        sequence = self.sequence
        domain = type(sequence.domain).__name__, sequence.domain.identity()
        losses = (self.builder.build, self.builder.sample["losses"].terms) if self.builder else sequence.losses.terms
        game = domain, losses, sequence.horizon, sorted(self.rules.in_force.items())
        limits = self.builder.sample["constraints"] if self.builder else [each.losses for each in sequence.constraints]
        return *game, sequence.pieces, sorted(self.declared.items()), *(each.terms for each in limits)

    def fingerprint(self) -> str:
        """A digest of `definition`."""
        return fingerprint(self.definition())

    def with_protocol(self, **changes: Any) -> Self:
        """The same domain and losses, under other values of the constructor's keywords."""
        kept: dict[str, Any] = {
            **{keyword: getattr(self, keyword) for keyword in _OUTPUTS},
            **{keyword: getattr(self, keyword) for keyword in ("name", "track", "declared", "builder")},
            "domain": self.sequence.domain,
            "losses": self.sequence.losses,
            "constraints": [each.losses for each in self.sequence.constraints],
            **self._asked_rules,
            "horizon": self.sequence.horizon,
            "pieces": self.sequence.pieces,
            "discrete": self.discrete_actions is not None,
            "action_space": self._box,
        }
        twin = copy.copy(self)  # a subclass keeps its class and its own attributes
        BCOEnv.__init__(twin, **(kept | changes))
        twin.spec = None
        return twin

    def instance(self, key: int) -> Self:
        """The environment with the losses of the instance that has this key: this one, unless a builder draws them."""
        if self.builder is None:
            return self
        drawn = self.with_protocol(**self.builder.parts(key), builder=None)
        drawn.solved = self.solved
        return drawn

    def fresh_problem(self) -> Problem:
        """A copy of `problem` that no other agent has touched."""
        return dataclasses.replace(self.problem, domain=copy.deepcopy(self.sequence.domain))

    def new_episode(self, seed: int) -> Episode:
        """For the harness: an episode with every meter, apart from the one that `step` plays."""
        key = instance_key(seed)
        return self.instance(key)._start(key, harnessed=True)

    def _start(self, key: int, harnessed: bool) -> Episode:
        meters, solved, curve_points = (METERS, self.solved, CURVE_POINTS) if harnessed else ((Regret,), {}, 1)
        drawn = DrawnLosses(self.sequence, key, solved, curve_points)
        return Episode(drawn, self.rules, self._region, [*meters, *[Recorder] * self.record])


def _track(problem: Problem, asked: str | None) -> str:
    """The constrained tracks are ranked by a figure that only constraints give, and that these must not escape."""
    if asked == "unscored" or (asked and asked.startswith("constrained") == bool(problem.constraints)):
        return asked
    if problem.constraints:
        return "constrained-finite" if problem.domain.finite else "constrained"
    return "combinatorial" if problem.domain.finite else "linear" if problem.linear else "convex"


def _tightest(sequence: LossSequence, declared: dict[str, float]) -> dict[str, Any]:
    bounds = dict(zip(_DECLARABLE, (sequence.bound, *map(float, sequence.constants[2:5]))))
    if not sequence.functions:
        bounds["bound"] *= 1 + 1e-12  # it can be attained, and a loss is rounded
    for name, value in declared.items():
        tighter = max if name == "strong_convexity" else min
        bounds[name] = tighter(bounds[name], positive(name, value, or_zero=True, or_infinite=True))
    return bounds
