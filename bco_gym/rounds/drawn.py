"""The losses that one seed draws, and their optimum."""

import math
from collections import deque
from functools import cached_property
from typing import Any

from ..inputs import Array
from ..losses.hindsight import Comparator, Hindsight
from ..losses.schedules.block import Draws
from ..losses.sequence import LossSequence

_KEPT_OPTIMA = 1024
_KEPT_CALLS = 100_000
_REPEAT_TOLERANCE = 1e-12

Solved = dict[Any, Any]


def remember(solved: Solved, key: object, value: object) -> None:
    if len(solved) >= _KEPT_OPTIMA:
        del solved[next(iter(solved))]
    solved[key] = value


class DrawnLosses:
    """`solved` holds the optima that other runs have found, and gains this one if other runs can meet it."""

    def __init__(self, sequence: LossSequence, key: int, solved: Solved, curve_points: int) -> None:
        self.sequence, self.key, self.draws = sequence, key, Draws([key], sequence.horizon)
        self._comparator = Comparator(sequence, self.draws, curve_points, dynamic=True)
        self._solved = {} if sequence.joint.reactives else solved
        self._known: Hindsight | None = self._solved.get(key)
        self._calls: deque[tuple[LossSequence, int, Array, float]] = deque(maxlen=_KEPT_CALLS)
        self.curve_rounds, self.curve_points = self._comparator.rounds, curve_points

    def absorb(self, table: Array) -> None:
        """Take the next block, once it has been played."""
        if self._known is None and not self.sequence.constraints:
            self._comparator.absorb(table)

    def check_feasible(self) -> None:
        """Refuse an instance with no feasible point before it is played, where that can be known."""
        joint = self.sequence.joint
        if self.sequence.constraints and not (joint.reactives or joint.functions):
            self._solve(self.key)

    def python_value(self, sequence: LossSequence, t: int, x: Array) -> float:
        """The part that `Function`s give of a play's loss, or of one of its costs."""
        value = sequence.function_value(t, x)
        self._calls.append((sequence, t, x.copy(), value))
        return value

    @cached_property
    def hindsight(self) -> Hindsight:
        if not self.sequence.joint.functions:
            return self._known or self._solve(self.key)
        if self.sequence.known_optimum and not self.sequence.constraints:
            return self._comparator.solve()
        # A seed does not fix a Python function, so it is recognised by its values, and must repeat itself.
        if not self._repeats():
            return _uncertified(self._comparator.solve())
        found = self._solve((self.key, self._probe()))
        return found if self._repeats() else _uncertified(found)

    def _solve(self, key: object) -> Hindsight:
        if key not in self._solved:
            remember(self._solved, key, self._comparator.solve())
        found: Hindsight = self._solved[key]
        return found

    def _repeats(self) -> bool:
        """Whether the calls made in play give the same values again, in another order."""
        again = ((sequence.function_value(t, x), value) for sequence, t, x, value in reversed(self._calls))
        return all(math.isclose(*pair, rel_tol=_REPEAT_TOLERANCE) for pair in again)

    def _probe(self) -> int:
        domain = self.sequence.domain
        x = domain.center + domain.rounding.sum(axis=1) / (2 * math.sqrt(domain.rank))
        sequences = [each for each in (self.sequence, *self.sequence.constraints) if each.functions]
        return hash(tuple(each.function_value(t, x) for each in sequences for t in range(each.horizon)))


def _uncertified(found: Hindsight) -> Hindsight:
    return found._replace(gap=math.inf, dynamic=found.dynamic and found.dynamic._replace(gap=math.inf))
