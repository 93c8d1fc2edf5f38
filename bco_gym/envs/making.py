"""What `gym.make` calls: from a registered id and its keywords to an environment."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from ..inputs import MAX_DIM, MAX_HORIZON, InputError, unknown, whole_number
from ..lookup.fingerprint import fingerprint
from ..losses.base import Family, Losses
from ..losses.sequence import checked_horizon, listed_constraints
from .env import KEYWORDS, BCOEnv
from .registration import CATALOGUE, Entry

Parts = dict[str, Any]  # keywords of `BCOEnv`

_KEPT_DIGESTS = 4096


def make_env(entry: Entry | str, **keywords: Any) -> BCOEnv:
    """A keyword goes to the id's builder if that takes it, and otherwise to `BCOEnv`. `horizon` goes to both."""
    found = CATALOGUE[entry] if isinstance(entry, str) else entry
    own = found.arguments
    known = dict.fromkeys([*own, *KEYWORDS])
    for keyword in keywords.keys() - known:
        raise unknown(f"{found.id} argument", keyword, known)
    given = {"horizon": found.horizon} | own
    given |= {keyword: value for keyword, value in keywords.items() if value is not None}
    for keyword in (keyword for keyword, value in given.items() if value is inspect.Parameter.empty):
        raise InputError(f"{found.id} needs the argument {keyword}.")
    for keyword, most in (("dim", MAX_DIM), ("horizon", MAX_HORIZON)):
        if given.get(keyword) is not None:
            given[keyword] = whole_number(keyword, given[keyword], most=most)
    build = functools.partial(found.build, **{keyword: given[keyword] for keyword in own})
    protocol: dict[str, Any] = {keyword: given[keyword] for keyword in given.keys() - (own.keys() - {"horizon"})}
    declared = {"bound": 1.0} if isinstance(entry, str) else {}
    builder = SeededBuilder(found.id, build, declared, given["horizon"]) if found.seeded else None
    parts = builder.sample if builder else _unpack(found.id, build(), declared)
    if isinstance(entry, str):
        protocol["action_space"] = gymnasium.spaces.Box(-1, 1, (parts["domain"].dim,), np.float32)
    env = BCOEnv(**parts, name=found.id, track=found.track, builder=builder, **protocol)
    if builder:
        for key in (0, 1):  # to find the usual mistakes before any run
            builder.parts(key)
    return env


make_env.metadata = BCOEnv.metadata  # type: ignore[attr-defined]  # gym.make derives "rgb_array_list" from it


def _unpack(env_id: str, built: Any, declared: Mapping[str, float]) -> Parts:
    """What a builder returned: the domain, the losses, and then any constraints and a dict of bounds that it declares.

    Those bounds replace the ones in `declared`.
    """
    if not isinstance(built, tuple) or len(built) not in (2, 3, 4):
        raise InputError(f"The builder of {env_id} must return (domain, losses), not {type(built).__name__}.")
    domain, losses, *rest = built
    own = rest.pop() if rest and isinstance(rest[-1], Mapping) else {}
    if len(rest) > 1:
        raise InputError(f"The builder of {env_id} must return its constraints as one list, in third place.")
    constraints = listed_constraints(rest[0] if rest else None)
    return {"domain": domain, "losses": losses, "constraints": constraints, "declared": {**declared, **own}}


class SeededBuilder:
    """`build(rng=…)` with its other arguments fixed, which is called for each instance.

    Attributes:
        sample: The parts of one instance, which stand for the environment until it is reset.
    """

    def __init__(
        self, env_id: str, build: Callable[..., Any], declared: Mapping[str, float], horizon: int | None
    ) -> None:
        self.env_id, self.build, self.declared, self.horizon = env_id, build, declared, horizon
        self._digests: dict[int, str] = {}
        self.sample = self._draw(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_digests": {}}  # another machine may round differently

    def parts(self, key: int) -> Parts:
        """The instance with this key."""
        drawn = self._draw(key)
        first, now = self.sample["domain"], drawn["domain"]
        if type(first) is not type(now) or fingerprint(first.definition()) != fingerprint(now.definition()):
            raise InputError(
                f"The builder of {self.env_id} must give every seed the same domain, but gave {first!r} and then "
                f"a different {now!r}. Use rng for the losses only."
            )
        joint: Any = (sum(each["constraints"], each["losses"]) for each in (self.sample, drawn))
        usual, rounds = (checked_horizon(losses, self.horizon) for losses in joint)
        if rounds != usual:
            raise InputError(
                f"The builder of {self.env_id} must give every seed the same horizon, but gave {usual:,} rounds "
                f"and then {rounds:,}."
            )
        if len(drawn["constraints"]) != len(self.sample["constraints"]):
            raise InputError(f"The builder of {self.env_id} must give every seed the same number of constraints.")
        return drawn | {"domain": first}

    def _draw(self, key: int) -> Parts:
        # The spawn key sets this stream apart from those that the same instance gives to reactive adversaries.
        rng = np.random.default_rng(np.random.SeedSequence(key, spawn_key=[0]))
        drawn = _unpack(self.env_id, self.build(rng=rng), self.declared)
        # Runs on one seed share its optimum. A `Function` is checked by its values instead.
        sequences = [each for each in [drawn["losses"], *drawn["constraints"]] if isinstance(each, Losses)]
        digest = fingerprint([term for each in sequences for term in each.terms if isinstance(term[1], Family)])
        if self._digests.setdefault(key, digest) != digest:
            raise InputError(
                f"The builder of {self.env_id} gave other losses for the same seed. Draw every random number from "
                "its argument rng, and make the environment again after changing anything that the builder reads."
            )
        if len(self._digests) > _KEPT_DIGESTS:
            del self._digests[next(iter(self._digests))]
        return drawn
