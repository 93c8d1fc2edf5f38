"""From what a user names to a `BCOEnv`."""

import copy
import functools
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ..calls import check_keywords, parse_call
from ..inputs import InputError, unknown
from ..lookup.loading import load, place_of
from .altered import alterations, check_playable
from .env import KEYWORDS, BCOEnv


def resolve_env(env: Any, **keywords: Any) -> Any:
    """`env` is an id with optional literal arguments, an `EnvSpec`, or an environment, wrapped or not.

    The result is a `BCOEnv`, inside its wrappers if any of them could change a run.
    """
    if isinstance(env, str):
        name, written = parse_call(env)
        spec = _registered(name)
        keywords = written | keywords
        built_in = isinstance(spec.kwargs.get("entry"), str)  # a user's builder may give other losses next time
        if built_in and all(isinstance(value, int | float | str | None) for value in keywords.values()):
            return _shared(spec.id, **keywords)
        env = spec
    changes = {keyword: value for keyword, value in keywords.items() if value is not None}
    if isinstance(env, EnvSpec):
        return _checked(_build(env, changes))
    bare = getattr(env, "unwrapped", None)
    if not isinstance(bare, BCOEnv):
        raise InputError(f"Expected an id such as 'BCO-Ball-v0' or a BCOEnv, not {env!r}.")
    if not changes:
        return _checked(env)
    if bare.spec is not None:  # some ids' losses depend on their horizon
        changed = _build(bare.spec, changes).unwrapped
    else:
        for keyword in keywords.keys() - KEYWORDS:
            raise unknown("argument for a ready-made environment", keyword, KEYWORDS)
        changed = bare.with_protocol(**changes)
    return _checked(copy.deepcopy(env, {id(bare): changed}) if alterations(env) else changed)


def _checked(env: Any) -> Any:
    if not alterations(env):
        return env.unwrapped
    check_playable(env)
    return env


def _registered(name: str) -> EnvSpec:
    module, _, env_id = name.rpartition(":")
    if module:
        load(place_of(module), "", name, "environment")
    if env_id not in gymnasium.registry:
        raise unknown("environment", env_id, [known for known in gymnasium.registry if known.startswith("BCO-")])
    return gymnasium.registry[env_id]


@functools.lru_cache(maxsize=64, typed=True)
def _shared(env_id: str, /, **keywords: Any) -> Any:
    """One environment for all runs of a built-in id, so that they share its solved optima."""
    return resolve_env(gymnasium.registry[env_id], **keywords)


def _build(spec: EnvSpec, keywords: dict[str, Any]) -> Any:
    """As `gym.make` would, with the wrappers that the id was registered with."""
    create = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    assert create is not None
    check_keywords(spec.id, create, keywords)
    env = gymnasium.make(spec, **keywords)
    if not isinstance(env.unwrapped, BCOEnv):
        raise InputError(f"{spec.id} is not a bandit convex optimisation environment.")
    if env.unwrapped.name == "custom":
        env.unwrapped.name = spec.id
    return env
