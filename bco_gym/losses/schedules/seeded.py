"""The seeded schedules. Their times are fractions of the horizon, so an environment keeps its shape at any T."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...inputs import MAX_CHANGES, Array, InputError, finite_array, whole_number
from ...numerics.jit import kernel
from .base import NO_CUTS, Rounds, Schedule, equal_cuts
from .block import Block, Draws
from .laws import Law
from .spread import Spread

DRIFT_PIECES = 8  # for dynamic regret: of each straight stretch of a drift, and of a power law


class _Drawn(Schedule):
    def __init__(self, law: Law) -> None:
        if not isinstance(law, Law):
            raise InputError(f"{type(self).__name__} needs a law such as losses.Sphere(5), not {law!r}.")
        self.law, self.dim = law, law.dim

    def spread(self, horizon: int) -> Spread:
        return self.law.spread()

    def cuts(self, draws: Draws) -> Rounds:
        return NO_CUTS


class Independent(_Drawn):
    """A new draw from `law` in every round."""

    def values(self, block: Block) -> Array:
        return self.law.draw(block.counters, block.draws.channel(self))


class Fixed(_Drawn):
    """One draw from `law`, kept for all rounds."""

    def values(self, block: Block) -> Array:
        drawn = block.draws.anchors(self, self.law, 1)[:, 0]
        return drawn if drawn.shape[1] == 1 else np.tile(drawn, block.count)


class Switching(_Drawn):
    """A new draw from `law` at each of `times`: fractions of the horizon, or a count of evenly spaced ones."""

    _glides = False

    def __init__(self, law: Law, times: int | ArrayLike) -> None:
        super().__init__(law)
        if isinstance(times, int | np.integer):
            self.knots = np.linspace(0, 1, whole_number("times", times, least=0, most=MAX_CHANGES) + 2)
        else:
            self.knots = np.concatenate([[0], np.ravel(finite_array("times", times, 0, 1)), [1]])
            whole_number("The number of times", self.knots.size - 2, least=0, most=MAX_CHANGES)
            if (np.diff(self.knots) <= 0).any():
                raise InputError("times must be increasing fractions of the horizon, between 0 and 1.")

    def values(self, block: Block) -> Array:
        out = np.empty((self.dim, block.columns))
        anchors = block.draws.anchors(self, self.law, self.knots.size)
        knots = self.knots * block.draws.horizon
        segments = np.searchsorted(knots, block.starts, side="right") - 1
        _follow(out, anchors, knots, segments.clip(max=knots.size - 2), block.rounds, self._glides)
        return out

    def cuts(self, draws: Draws) -> Rounds:
        return np.ceil(self.knots * draws.horizon).astype(np.int64)


class Drifting(Switching):
    """Moves in straight lines between draws from `law`, turning at each of `times`."""

    _glides = True

    def cuts(self, draws: Draws) -> Rounds:
        turns = super().cuts(draws)
        return equal_cuts(turns[:-1], turns[1:], DRIFT_PIECES)


@kernel
def _follow(
    out: Array,
    anchors: Array,
    knots: Array,
    segments: NDArray[np.int64],
    rounds: NDArray[np.int64],
    glide: bool,
) -> None:
    count, instances = rounds.shape
    for step in range(count):
        for instance in range(instances):
            now, at = rounds[step, instance], segments[instance]
            while knots[at + 1] <= now:
                at += 1
            segments[instance] = at
            share = (now - knots[at]) / (knots[at + 1] - knots[at]) if glide else 0.0
            for i in range(out.shape[0]):
                here, there = anchors[i, at, instance], anchors[i, at + 1, instance]
                out[i, step * instances + instance] = here + share * (there - here)


class Trap(Schedule):
    """The number `before` up to the fraction `until` of the horizon, then `after`. Multiply a schedule by it.

    If `until` is several increasing fractions, the number changes back and forth at each.
    """

    dim = 1

    def __init__(self, until: ArrayLike, before: float = -1.0, after: float = 1.0) -> None:
        self.until = np.ravel(finite_array("until", until, 0, 1))
        whole_number("The number of fractions in until", self.until.size, least=0, most=MAX_CHANGES)
        self.before, self.after = float(finite_array("before", before, 0)), float(finite_array("after", after, 0))
        if (np.diff(self.until, prepend=0, append=1) < 0).any():
            raise InputError(f"until must be a fraction of the horizon, or several increasing ones, not {until!r}.")

    def values(self, block: Block) -> Array:
        changes = np.searchsorted(self._changes(block.draws), block.rounds.reshape(1, -1), side="right")
        return np.where(changes & 1, self.after, self.before)

    def _changes(self, draws: Draws) -> Rounds:
        return np.ceil(self.until * draws.horizon).astype(np.int64)

    def spread(self, horizon: int) -> Spread:
        return _between(self.before, self.after)

    def cuts(self, draws: Draws) -> Rounds:
        return NO_CUTS if self.before == self.after else self._changes(draws)


class PowerLaw(Schedule):
    """The number t^exponent in round t = 1, 2, …, T, divided by its largest value."""

    dim = 1

    def __init__(self, exponent: float) -> None:
        self.exponent = float(finite_array("exponent", exponent, 0))

    def values(self, block: Block) -> Array:
        peak = block.draws.horizon if self.exponent > 0 else 1
        return np.asarray(((block.rounds.reshape(1, -1) + 1) / peak) ** self.exponent)

    def spread(self, horizon: int) -> Spread:
        return _between(horizon ** -abs(self.exponent), 1.0)

    def cuts(self, draws: Draws) -> Rounds:
        return equal_cuts(0, draws.horizon, DRIFT_PIECES) if self.exponent else NO_CUTS


def _between(one: float, other: float) -> Spread:
    half = abs(one - other) / 2
    return Spread.around(1, (one + other) / 2, half, half)
