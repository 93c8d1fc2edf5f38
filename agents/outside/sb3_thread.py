"""Turning Stable-Baselines3's `learn`, which wants to own the loop, into ask and tell."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Space
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from bco_gym.inputs import Array

from .global_random import NUMPY, PYTHON, GlobalStream, PrivateStreams

TORCH = GlobalStream(torch.default_generator.manual_seed, torch.get_rng_state, torch.set_rng_state)


class _Stop(BaseException):
    """Unwinds `learn` when the run is over."""


class ProxyEnv(VecEnv):
    """The environment that `learn` sees: a batch of copies, whose actions are played in successive rounds.

    It holds no problem of its own, so neither seeding nor resetting it gives a second look at the losses.
    Its observation is constant, since a bandit has no state.
    """

    def __init__(self, batch: int, action_space: Space[Any]) -> None:
        super().__init__(batch, Box(0, 1, (1,)), action_space)
        self.actions: SimpleQueue[np.ndarray | BaseException] = SimpleQueue()
        self.rewards: SimpleQueue[Array | None] = SimpleQueue()

    def reset(self) -> np.ndarray:
        return np.ones((self.num_envs, 1), np.float32)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions.put(actions)

    def step_wait(self) -> VecEnvStepReturn:
        rewards = self.rewards.get()
        if rewards is None:
            raise _Stop
        return self.reset(), rewards, np.zeros(self.num_envs, bool), [{} for _ in range(self.num_envs)]

    def close(self) -> None:
        self.rewards.put(None)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"The proxy environment has no attribute {attr_name!r}.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        raise AttributeError(f"The proxy environment has no method {method_name!r}.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


class LearningThread:
    """Runs `learn` in a thread that moves only while its caller waits, so that runs repeat exactly."""

    def __init__(self, env: ProxyEnv, learn: Callable[[], object], rng: np.random.Generator) -> None:
        self._env = env
        self._streams = PrivateStreams(rng, NUMPY, PYTHON, TORCH)
        self._thread = threading.Thread(target=self._run, args=(learn,), name="sb3-learn", daemon=True)

    def start(self) -> Array:
        """The first batch of actions."""
        # A thread keeps the count that it first sees. Networks this small are slower on several cores.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            return self._next_actions(self._thread.start)
        finally:
            torch.set_num_threads(threads)

    def exchange(self, rewards: Array) -> Array:
        """Give the last batch's rewards and take the next batch of actions."""
        if not self._thread.is_alive():
            raise RuntimeError("This agent has been closed, or has failed, and cannot play on.")
        return self._next_actions(lambda: self._env.rewards.put(rewards))

    def stop(self) -> None:
        self._env.close()
        # The garbage collector can call this from any thread.
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def _next_actions(self, resume: Callable[[], None]) -> Array:
        with self._streams:
            resume()
            actions = self._env.actions.get()
        if isinstance(actions, BaseException):
            self._thread.join()
            raise actions
        return actions.astype(np.float64)

    def _run(self, learn: Callable[[], object]) -> None:
        try:
            torch.get_num_threads()
            learn()
            raise RuntimeError("The algorithm's learn() returned before the run was over.")
        except _Stop:
            pass
        except BaseException as error:
            self._env.actions.put(error)
