"""What a schedule is, and the arithmetic that combines schedules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...inputs import MAX_DIM, MAX_HORIZON, Array, InputError, finite_array, whole_number
from .block import Block, Draws
from .laws import Law
from .spread import Spread

Rounds = NDArray[np.int64]
NO_CUTS: Rounds = np.zeros(0, dtype=np.int64)


class Schedule(ABC):
    """A vector of `dim` entries for each round, fixed by the seed and the horizon.

    Schedules combine with each other, with numbers and with constant vectors by `+`, `-` and `*`, and
    `matrix @ schedule` maps each value.
    """

    __array_ufunc__ = None  # so that array * schedule comes here
    dim: int
    parts: tuple[Schedule, ...] = ()

    @abstractmethod
    def values(self, block: Block) -> Array:
        """See `Block.__getitem__`, through which a schedule also reads its parts."""

    @abstractmethod
    def spread(self, horizon: int) -> Spread:
        """Bounds on the values, for every seed."""

    def cuts(self, draws: Draws) -> Rounds | None:
        """The rounds, counted from 0, at which one instance's values start to follow another law.

        They may repeat, be in any order, or lie outside the run. None leaves dynamic regret undefined, and
        `NO_CUTS` itself says that no instance is cut.
        """
        return None

    def write(self, out: Array, block: Block) -> None:
        """Put the values into rows of a table. Some schedules can do so without a copy."""
        out[:] = block[self]

    def walk(self) -> Iterator[Schedule]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def dot(self, other: Schedule | ArrayLike) -> Schedule:
        """Each round's inner product, for targets that follow features."""
        return _Dot(self, as_schedule(other))

    def sign(self) -> Schedule:
        """±1, for labels."""
        return _Sign(self)

    def __add__(self, other: Schedule | ArrayLike) -> Schedule:
        return Sum(self, as_schedule(other))

    def __mul__(self, other: Schedule | ArrayLike) -> Schedule:
        return _Product(self, as_schedule(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Schedule:
        return self * -1.0

    def __sub__(self, other: Schedule | ArrayLike) -> Schedule:
        return self + -as_schedule(other)

    def __rsub__(self, other: ArrayLike) -> Schedule:
        return -self + other

    def __rmatmul__(self, matrix: ArrayLike) -> Schedule:
        return _Mapped(finite_array("matrix", matrix, 2), self)


def joint_cuts(schedules: Iterable[Schedule], draws: Draws) -> Rounds | None:
    """Wherever any of the schedules cuts, if all of them can say."""
    found = []
    for schedule in schedules:
        if (cuts := schedule.cuts(draws)) is None:
            return None
        if cuts is not NO_CUTS:
            found.append(np.asarray(cuts, dtype=np.int64))
    return np.concatenate(found) if found else NO_CUTS


def equal_cuts(first: ArrayLike, last: ArrayLike, count: int) -> Rounds:
    """The starts of `count` equal pieces of the rounds from `first` up to `last`, or of several such stretches."""
    return np.ravel(np.add(first, np.multiply.outer(np.arange(count), np.subtract(last, first)) // count))


class Constant(Schedule):
    """The same number or vector in every round."""

    def __init__(self, value: ArrayLike) -> None:
        self.column = finite_array("value", value, 0, 1).reshape(-1, 1)
        self.dim = len(self.column)

    def values(self, block: Block) -> Array:
        return self.column

    def spread(self, horizon: int) -> Spread:
        return Spread.exact(self.column)

    def cuts(self, draws: Draws) -> Rounds:
        return NO_CUTS


class Rows(Schedule):
    """A user's array, with a row a round."""

    def __init__(self, name: str, rows: Array) -> None:
        whole_number(f"The number of rows in {name}", len(rows), most=MAX_HORIZON)
        self.dim = whole_number(f"The number of columns in {name}", rows.shape[1], most=MAX_DIM)
        self.columns = np.ascontiguousarray(rows.T)

    def values(self, block: Block) -> Array:
        if block.starts.size == 1 and block.starts[0] + block.count <= block.draws.horizon:
            return self.columns[:, block.starts[0] : block.starts[0] + block.count]
        return self.columns.take(block.rounds.ravel(), axis=1)

    def spread(self, horizon: int) -> Spread:
        return Spread.exact(self.columns[:, :horizon])


def _numbers(name: str, value: ArrayLike, *ndims: int) -> Array:
    if isinstance(value, Law):
        raise InputError(f"{name} is a law. Say when to draw from it: losses.Independent(law), Fixed(law), …")
    return finite_array(name, value, *ndims)


def vector_parameter(name: str, value: Schedule | ArrayLike) -> Schedule:
    if isinstance(value, Schedule):
        return value
    rows = _numbers(name, value, 1, 2)
    if rows.ndim == 1:
        raise InputError(
            f"{name} must be a matrix with a row a round, but has shape {rows.shape}. For the same vector in "
            "every round, pass losses.Constant(vector); for one dimension, reshape it to (-1, 1)."
        )
    return Rows(name, rows)


def number_parameter(name: str, value: Schedule | ArrayLike) -> Schedule:
    if not isinstance(value, Schedule):
        numbers = _numbers(name, value, 0, 1)
        value = Rows(name, numbers[:, None]) if numbers.ndim else Constant(numbers)
    if value.dim != 1:
        raise InputError(f"{name} must be one number a round, but its schedule has {value.dim}.")
    return value


def as_schedule(value: Schedule | ArrayLike) -> Schedule:
    if isinstance(value, Schedule):
        return value
    array = _numbers("A schedule's operand", value, 0, 1, 2)
    return Rows("a schedule's operand", array) if array.ndim == 2 else Constant(array)


class _Combined(Schedule):
    """The same function of its parts in every round."""

    def cuts(self, draws: Draws) -> Rounds | None:
        return joint_cuts(self.parts, draws)


class _Pair(_Combined):
    def __init__(self, left: Schedule, right: Schedule) -> None:
        if left.dim != right.dim and 1 not in (left.dim, right.dim):
            raise InputError(f"Cannot combine schedules of {left.dim} and {right.dim} entries.")
        self.parts, self.dim = (left, right), max(left.dim, right.dim)


class Sum(_Pair):
    def values(self, block: Block) -> Array:
        return block[self.parts[0]] + block[self.parts[1]]

    def write(self, out: Array, block: Block) -> None:
        np.add(block[self.parts[0]], block[self.parts[1]], out=out)

    def spread(self, horizon: int) -> Spread:
        return self.parts[0].spread(horizon) + self.parts[1].spread(horizon)


class _Product(_Pair):
    def values(self, block: Block) -> Array:
        return block[self.parts[0]] * block[self.parts[1]]

    def spread(self, horizon: int) -> Spread:
        return self.parts[0].spread(horizon) * self.parts[1].spread(horizon)


class _Dot(_Combined):
    def __init__(self, left: Schedule, right: Schedule) -> None:
        if left.dim != right.dim:
            raise InputError(f"Cannot take the inner product of {left.dim} entries with {right.dim}.")
        self.parts, self.dim = (left, right), 1

    def values(self, block: Block) -> Array:
        return np.asarray((block[self.parts[0]] * block[self.parts[1]]).sum(axis=0, keepdims=True))

    def spread(self, horizon: int) -> Spread:
        return self.parts[0].spread(horizon).dot(self.parts[1].spread(horizon))


class _Sign(_Combined):
    def __init__(self, part: Schedule) -> None:
        self.parts, self.dim = (part,), part.dim

    def values(self, block: Block) -> Array:
        return np.copysign(1.0, block[self.parts[0]])

    def spread(self, horizon: int) -> Spread:
        return Spread.around(self.dim, 0.0, 1.0, self.dim**0.5)


class _Mapped(_Combined):
    def __init__(self, matrix: Array, part: Schedule) -> None:
        if matrix.shape[1] != part.dim:
            raise InputError(f"A matrix of {matrix.shape[1]} columns cannot map {part.dim} entries.")
        self.matrix, self.parts, self.dim = matrix, (part,), len(matrix)

    def values(self, block: Block) -> Array:
        return self.matrix @ block[self.parts[0]]

    def spread(self, horizon: int) -> Spread:
        return self.parts[0].spread(horizon).mapped(self.matrix)
