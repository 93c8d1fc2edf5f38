"""Playing through wrappers and a subclass's own `step`. They change what is played and told, never the losses."""

import copy
import math
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box

from ..inputs import InputError
from ..losses.schedules.block import instance_key
from .env import BCOEnv
from .episode import Episode

# Those that `gym.make` adds itself. A subclass of one may do anything, so types are compared exactly.
_INERT = (wrappers.PassiveEnvChecker, wrappers.OrderEnforcing, wrappers.RenderCollection, wrappers.HumanRendering)
_NOT_ONE_NUMBER = "an observation is not one number, which is all that an agent observes"
_AGREEMENT = 1e-6  # between an observation and a reward, one of which may be float32


def alterations(env: Any) -> list[str]:
    """The names of the wrappers, from the outermost, and then of the subclass, that could change a run."""
    if isinstance(env, gymnasium.Wrapper):
        bare: Any = env.unwrapped
        ample = type(env) is wrappers.TimeLimit and env._max_episode_steps >= bare.plays
        return [type(env).__name__] * (not ample and type(env) not in _INERT) + alterations(env.env)
    own = (getattr(getattr(env, name), "__func__", None) is getattr(BCOEnv, name) for name in ("reset", "step"))
    return [] if all(own) else [type(env).__name__]


def check_playable(env: gymnasium.Env[Any, Any]) -> None:
    """Refuse what can be seen, before any play, to leave an agent with no game or no regret."""
    bare: Any = env.unwrapped
    domain, actions, observations = bare.sequence.domain, env.action_space, env.observation_space
    if not isinstance(observations, Box) or np.prod(observations.shape) != 1:
        raise _refusal(env, _NOT_ONE_NUMBER)
    if bare.discrete_actions is not None:
        raise _refusal(env, "an agent plays points, so leave out discrete=True")
    if not isinstance(actions, Box) or actions.shape != (domain.dim,):
        raise _refusal(env, f"an action is not a point of {domain!r}")
    if (actions.low > domain.low + 1e-9).any() or (actions.high < domain.high - 1e-9).any():
        raise _refusal(env, f"not every point of {domain!r} is an action")
    layer: Any = env
    while layer is not bare:
        if isinstance(layer, wrappers.TimeLimit) and layer._max_episode_steps < bare.plays:
            raise _refusal(env, "a run stops before its last round. For a shorter one, give horizon=")
        layer = layer.env


def _refusal(env: gymnasium.Env[Any, Any], reason: str) -> InputError:
    return InputError(f"Cannot measure regret through {' and '.join(alterations(env))}: {reason}.")


class WrappedEpisode:
    """Plays one seed through a copy of `env`, so that no wrapper carries anything from run to run."""

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        check_playable(env)
        bare: Any = env.unwrapped
        shared = {id(part): part for part in (bare.sequence, bare.solved)}
        try:
            self._env = copy.deepcopy(env, shared)
        except Exception as error:
            raise _refusal(env, f"each run needs a copy of its own, and copying fails ({error})") from None
        self._bare = bare = cast(Any, self._env.unwrapped)
        bare.harnessed, bare.episode = True, None
        self._env.reset(seed=seed)
        if bare.episode is None or bare.episode.drawn.key != instance_key(seed) or bare.episode.plays:
            raise _refusal(env, "reset(seed=) does not lead to the first round of that seed's losses")
        self.episode: Episode = bare.episode
        self._told = np.empty(bare.plays) if bare.record else None

    def step(self, action: Any) -> float:
        """Play one point and return what the agent is told."""
        episode, before = self.episode, self.episode.plays
        observation, reward, terminated, truncated, _ = self._env.step(np.array(action))
        if self._bare.episode is not episode or episode.plays != before + 1:
            raise _refusal(self._env, "a step is not one play of the losses")
        if (terminated or truncated) and not episode.finished:
            raise _refusal(self._env, f"the run stops after {episode.plays:,} plays, before its last round")
        told = self._loss_in(observation, reward)
        if episode.rules.jitter and told != self._bare.last_observed:
            raise _refusal(self._env, "under jitter an observation is a sum, so a change to it has no one play")
        if self._told is not None:
            self._told[before] = told
        return told

    def _loss_in(self, observation: Any, reward: Any) -> float:
        """The observation or, if only the reward has been changed, that reward's negative."""
        try:
            observed = float(np.asarray(observation).item())
        except (TypeError, ValueError):  # the wrapper has not declared its space
            raise _refusal(self._env, _NOT_ONE_NUMBER) from None
        paid, unchanged = -float(np.asarray(reward).item()), self._bare.last_observed
        if observed == unchanged:
            return paid
        if paid != unchanged and not math.isclose(observed, paid, rel_tol=_AGREEMENT):
            raise _refusal(self._env, "the observation and the reward are changed, and disagree on the loss")
        return observed

    def results(self) -> dict[str, Any]:
        """The episode's, with a record of what came through the wrappers."""
        return self.episode.results() | ({} if self._told is None else {"observed": self._told})

    def close(self) -> None:
        self._env.close()
