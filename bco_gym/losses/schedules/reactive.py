"""A schedule whose values an adversary chooses, round by round, having seen the plays so far."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ...inputs import MAX_DIM, Array, InputError, positive, whole_number
from .base import Schedule, Sum
from .block import Block
from .spread import Spread


class CompiledAdversary:
    """An adversary whose `kernels`, `choose(state, out)` and `see(state, x)`, can stay in the compiled loop."""

    kernels: tuple[Callable[[Any, Array], None], Callable[[Any, Array], None]]

    def __init__(self, state: Any) -> None:
        self.state = state


class Reactive(Schedule):
    """The values that `adversary(rng)` chooses. Regret is on the losses that the run really met.

    Args:
        adversary: A class or function that builds an object for each run. Its `choose()` gives the coming round's
            value, before the play, and its `see(x)` is shown each point that was played.
        dim: The length of a value.
        radius: A bound on its Euclidean norm, from which `Problem`'s bounds follow. A longer value is an error.
    """

    def __init__(self, adversary: Callable[[np.random.Generator], Any], dim: int, radius: float) -> None:
        try:
            inspect.signature(adversary).bind(None)
        except TypeError:
            raise InputError(
                f"Reactive builds an adversary for each run, so it takes a class or function of rng, not {adversary!r}."
            ) from None
        self.adversary, self.dim = adversary, whole_number("dim", dim, most=MAX_DIM)
        self.radius = positive("radius", radius, or_zero=True)

    def values(self, block: Block) -> Array:
        """Zero in the rounds that have yet to be chosen."""
        return np.asarray(block.draws.chosen[self][block.rounds.ravel()].T)

    def spread(self, horizon: int) -> Spread:
        return Spread.around(self.dim, 0.0, self.radius, self.radius)

    def times_added(self, parameter: Schedule) -> int | None:
        """How often `parameter` has this schedule as a summand, or None if it makes any other use of it."""
        if parameter is self:
            return 1
        counts = [self.times_added(part) for part in parameter.parts]
        if all(count == 0 for count in counts):
            return 0
        added = isinstance(parameter, Sum) and parameter.dim == self.dim
        return sum(filter(None, counts)) if added and None not in counts else None
