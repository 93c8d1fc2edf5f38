"""Entering a game in Gymnasium's registry, with its vector form. Nothing here loads numba."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

from ..inputs import unknown

TRACKS = (
    "linear",
    "convex",
    "combinatorial",
    "adversarial",
    "adversarial-finite",
    "ill-conditioned",
    "coco",
    "constrained",
    "constrained-finite",
    "unscored",
)


@dataclass(frozen=True)
class Entry:
    """One id. `build(**arguments)` returns the domain and the losses, and optionally a dict of declared bounds."""

    id: str
    build: Callable[..., tuple[Any, ...]]
    track: str | None = None
    stationary: bool = False
    formula: str = ""
    extra: str | None = None
    package: str | None = None  # what it needs instead, if no extra installs that
    horizon: int | None = None  # in place of the usual default

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.build) or "").partition("\n")[0]

    @property
    def arguments(self) -> dict[str, Any]:
        """The builder's own arguments but `rng`, with their defaults."""
        parameters = inspect.signature(self.build).parameters
        return {name: parameter.default for name, parameter in parameters.items() if name != "rng"}

    @property
    def seeded(self) -> bool:
        """Whether the builder is called for each instance."""
        return "rng" in inspect.signature(self.build).parameters


CATALOGUE: dict[str, Entry] = {}


def enter(entry: Entry, *, built_in: bool) -> None:
    if built_in:
        CATALOGUE[entry.id] = entry
    # The environment checks its own inputs and order, at a fraction of the wrappers' cost.
    gymnasium.register(
        entry.id,
        entry_point="bco_gym.envs.making:make_env",
        vector_entry_point="bco_gym.envs.vector:make_vector_env",
        kwargs={"entry": entry.id if built_in else entry},
        disable_env_checker=True,
        order_enforce=False,
    )


def register(env_id: str, build: Callable[..., tuple[Any, ...]], *, track: str | None = None) -> None:
    """Make `env_id` known to `gym.make`, `gym.make_vec`, `play` and `evaluate`.

    `build` returns `(domain, losses)`. Its keywords, such as `dim`, become the id's, beside `horizon`,
    the rules and the others that every id takes. If it has a parameter named `rng`, it is called for each seed with
    a NumPy generator, and must give every seed the same domain and horizon.
    """
    if track not in (None, *TRACKS):
        raise unknown("track", track, TRACKS)
    earlier = gymnasium.registry[env_id].kwargs.get("entry") if env_id in gymnasium.registry else None
    if isinstance(earlier, Entry) and getattr(earlier.build, "__code__", None) == getattr(build, "__code__", build):
        del gymnasium.registry[env_id]  # its file has run again, which deserves no warning
    enter(Entry(env_id, build, track), built_in=False)
