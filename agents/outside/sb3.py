"""Stable-Baselines3's algorithms, learning online within the one scored episode.

An oblivious adversary gives a policy no state to react to and no future to plan for. So the discount is zero,
the observation is constant and the actor has no hidden layer: its weights are the point it believes in.
"""

import functools
import math
import sys
import weakref
from typing import Any, ClassVar

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Discrete, Space
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.running_mean_std import RunningMeanStd

from bco_gym.agent import Problem
from bco_gym.calls import check_keywords
from bco_gym.compiled_agent import checked_loss
from bco_gym.inputs import Array, InputError, positive, whole_number

from .action_map import ActionList, ActionMap
from .sb3_thread import LearningThread, ProxyEnv

_LEAST_LOG_STD = math.log(1e-3)
_UNCLIPPED = 1e3
_CALIBRATION_PLAYS = 32
_ROUNDS_IF_UNKNOWN = 10_000
_PLAYS_A_GRADIENT_STEP = 17


class SB3Agent:
    """Any Stable-Baselines3 algorithm: `partial(SB3Agent, algorithm=DDPG)`.

    Args:
        algorithm: The algorithm's class.
        batch: Plays between updates. None takes half the square root of the horizon.
        sigma: The first exploration noise in each coordinate, where the domain reaches to ±1. TD3's never
            shrinks, so it is divided by √(2d).
        penalty: The charge for overshooting the domain, in standard deviations of the loss. None takes 0.3
            for an on-policy algorithm and 1 for an off-policy one.
        settings: Passed to the algorithm, in place of the settings chosen here. A schedule runs its course
            over the horizon.
    """

    algorithm: type[BaseAlgorithm]
    settings: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        algorithm: type[BaseAlgorithm] | None = None,
        batch: int | None = None,
        sigma: float = 0.4,
        penalty: float | None = None,
        **settings: Any,
    ) -> None:
        algorithm = algorithm or getattr(self, "algorithm", None)
        if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
            raise InputError(f"algorithm must be a Stable-Baselines3 class such as DDPG, not {algorithm!r}.")
        check_keywords(algorithm.__name__, algorithm, settings, skip=2)
        plays = (problem.horizon or _ROUNDS_IF_UNKNOWN) * problem.queries
        if batch is None:
            batch = int(np.clip(math.sqrt(plays) / 2, 4, 1024))
        batch = whole_number("batch", batch, most=100_000)
        sigma = positive("sigma", sigma)
        self._loss_statistics = RunningMeanStd(epsilon=0)

        on_policy = issubclass(algorithm, OnPolicyAlgorithm)
        if penalty is None:
            penalty = 0.3 if on_policy else 1.0
        self._penalty = positive("penalty", penalty, or_zero=True)
        self._map: ActionMap | ActionList
        space: Space[Any]
        suited: dict[str, Any]
        if issubclass(algorithm, sb3.DQN):
            self._map = ActionList(problem.domain)
            space, suited = Discrete(len(self._map.listed)), _replaying(batch) | {"policy_kwargs": {"net_arch": []}}
        else:
            self._map = ActionMap(problem.domain)
            # Clipping a Gaussian policy to the cube would bend its plays towards the corners.
            reach = _UNCLIPPED if on_policy else 1.0
            space = Box(-reach, reach, (self._map.dim,))
            suited = (_on_policy if on_policy else _off_policy)(algorithm, self._map.dim, batch, sigma)
        settings = suited | self.settings | settings
        if on_policy and batch == 1:  # one advantage has no spread to be divided by
            settings["normalize_advantage"] = False
        space.seed(int(rng.integers(2**32)))
        env = ProxyEnv(batch, space)
        self._learner = LearningThread(env, functools.partial(_learn, algorithm, env, plays, sigma, settings), rng)
        self.close = weakref.finalize(self, self._learner.stop)
        self._take(self._learner.start())

    def act(self) -> Array:
        return np.array(self._points[len(self._losses)])

    def observe(self, loss: float) -> None:
        self._losses.append(checked_loss(loss))
        if len(self._losses) == len(self._points):
            self._take(self._learner.exchange(self._rewards()))

    def _take(self, actions: Array) -> None:
        self._actions = actions
        self._points = self._map.points(actions)
        self._losses: list[float] = []

    def _rewards(self) -> Array:
        """Standardised, so that the learning rates suit losses of any size."""
        losses, seen = np.array(self._losses), self._loss_statistics
        if seen.count < _CALIBRATION_PLAYS or not seen.var:  # then fixed, or replayed rewards would disagree
            seen.update(losses)
        rewards: Array = (seen.mean - losses) / (math.sqrt(seen.var) or 1.0)
        return rewards - self._penalty * self._map.excess(self._actions, self._points)


class PPO(SB3Agent):
    """Stable-Baselines3's PPO: clipped policy-gradient steps on each batch of plays."""

    algorithm = sb3.PPO
    settings: ClassVar = {"n_epochs": 2}
    search_space: ClassVar = {
        "learning_rate": (0.005, 0.2),
        "batch": (24, 256),
        "n_epochs": (1, 4),
        "ent_coef": (1e-4, 0.1),
        "sigma": (0.1, 1.5),
        "penalty": (0.01, 3.0),
    }


class A2C(SB3Agent):
    """Stable-Baselines3's A2C: one policy-gradient step on each batch of plays."""

    algorithm = sb3.A2C
    settings: ClassVar = {"normalize_advantage": True}
    search_space: ClassVar = {name: values for name, values in PPO.search_space.items() if name != "n_epochs"}


class SAC(SB3Agent):
    """Stable-Baselines3's SAC: a random policy that climbs a learnt model of the loss."""

    algorithm = sb3.SAC
    settings: ClassVar = {"ent_coef": "auto_0.03"}


class TD3(SB3Agent):
    """Stable-Baselines3's TD3: a point, played with noise, that climbs a learnt model of the loss."""

    algorithm = sb3.TD3
    settings: ClassVar = {"policy_delay": 4}  # an actor that outruns its critic sticks at the boundary


class DQN(SB3Agent):
    """Stable-Baselines3's DQN: a learnt value for each action of a finite set, played ε-greedily."""

    algorithm = sb3.DQN
    settings: ClassVar = {"train_freq": 1, "batch_size": 128}
    search_space: ClassVar = {
        "learning_rate": (0.003, 0.3),
        "exploration_fraction": (0.02, 0.5),
        "exploration_final_eps": (0.003, 0.2),
    }

    def __init__(self, problem: Problem, rng: np.random.Generator, batch: int | None = None, **settings: Any) -> None:
        check_keywords("DQN", sb3.DQN, settings, skip=2)
        super().__init__(problem, rng, batch=batch, **settings)


def _on_policy(algorithm: type[BaseAlgorithm], dim: int, batch: int, sigma: float) -> dict[str, Any]:
    network = {"net_arch": [], "log_std_init": math.log(sigma)}
    minibatch = {"batch_size": batch} if issubclass(algorithm, sb3.PPO) else {}
    return {"learning_rate": 0.03, "n_steps": 1, "policy_kwargs": network} | minibatch


def _off_policy(algorithm: type[BaseAlgorithm], dim: int, batch: int, sigma: float) -> dict[str, Any]:
    network = {"net_arch": {"pi": [], "qf": [64]}, "n_critics": 1, "activation_fn": torch.nn.SiLU}
    noise = NormalActionNoise(np.zeros(dim), np.full(dim, sigma / math.sqrt(2 * dim)))
    return _replaying(batch) | {
        "policy_kwargs": network,
        "action_noise": noise if issubclass(algorithm, sb3.TD3) else None,
    }


def _replaying(batch: int) -> dict[str, Any]:
    return {
        "learning_rate": 0.03,
        "gradient_steps": math.ceil(batch / _PLAYS_A_GRADIENT_STEP),
        "learning_starts": 2 * batch,
        "buffer_size": 30 * max(batch, 32),
    }


def _learn(algorithm: Any, env: ProxyEnv, plays: int, sigma: float, settings: dict[str, Any]) -> None:
    model = algorithm("MlpPolicy", env, **{"gamma": 0.0, "device": "cpu"} | settings)
    model.set_logger(Logger(None, []))  # the default one makes a temporary folder
    # `learn` must outlast any run, so its schedules are told the progress through the plays, and then rest.
    set_progress = model._update_current_progress_remaining
    model._update_current_progress_remaining = lambda played, _: set_progress(min(played, plays), plays)
    if hasattr(model, "actor"):
        _start_at_center(model.actor, sigma)

    def keep_exploring(*_: object) -> bool:
        """A standard deviation that underflows would turn the likelihood ratios into NaN."""
        if hasattr(model.policy, "log_std"):
            with torch.no_grad():
                model.policy.log_std.clamp_(_LEAST_LOG_STD, 1.0)
        return True

    model.learn(sys.maxsize, callback=keep_exploring, log_interval=None)


def _start_at_center(actor: Any, sigma: float) -> None:
    """An off-policy actor would otherwise start at a random point. On-policy ones start near zero already."""
    mean = [layer for layer in actor.mu.modules() if isinstance(layer, torch.nn.Linear)][-1]
    for layer, start in ((mean, 0.0), (getattr(actor, "log_std", None), math.log(sigma))):
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.zeros_(layer.weight)
            torch.nn.init.constant_(layer.bias, start)
