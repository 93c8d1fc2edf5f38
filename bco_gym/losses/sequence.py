"""Losses joined to a domain and a horizon: checked, bounded, and laid out for the kernels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..domains.base import Domain, checked_domain
from ..inputs import DEFAULT_HORIZON, MAX_HORIZON, Array, InputError, check_memory, finite_array, whole_number
from ..rules import MAX_CONSTRAINTS
from .base import Constants, Family, Losses
from .compiled import Terms, loss_values, write_curvature
from .function import Function
from .schedules.base import NO_CUTS, Rounds, Rows, Schedule, equal_cuts, joint_cuts
from .schedules.block import Block, Draws
from .schedules.reactive import Reactive
from .schedules.spread import Spread

MAX_PIECE_NUMBERS = 20_000_000  # in all the pieces' best points
_BLOCK_NUMBERS = 60_000  # a block and its temporaries stay in the processor's cache

# glibc keeps freed memory only up to twice the largest array that it has seen freed. Without this one, which is never
# touched, every block's temporaries would be handed back and faulted in again, which can take as long as filling them.
np.empty(2**21)


class LossSequence:
    """Attributes:
    constraints: The sequence of each long-term constraint.
    joint: The losses and then every constraint, as one sum. Its table begins with that of the losses, and it draws for
        them first, so a constraint never changes them.
    pieces: For dynamic regret: a count of equal pieces, their first rounds, or None to follow the schedules.
    terms: The compiled terms, which read the tables.
    placed: Each of those terms' weight, family and rows.
    functions: The weighted terms that are written in Python.
    known_optimum: The weighted `Function` that states its minimum, if no other term depends on the point.
    reactives: For each `Reactive` schedule, the first row of each place in a table where its choice is added.
    adds_choices: Whether that is all that is done with their choices. If not, no places are listed.
    constants: Bounds for all rounds and seeds.
    """

    def __init__(
        self,
        domain: Domain,
        losses: Losses,
        horizon: int | None,
        constraints: Sequence[Losses] | Losses | None = None,
        pieces: int | ArrayLike | None = None,
    ) -> None:
        given = listed_constraints(constraints)
        checked_domain(domain)
        if not isinstance(losses, Losses):
            raise InputError(f"The losses must be such as losses.Linear(vectors), not {type(losses).__name__}.")
        joint = sum(given, losses)
        self.domain, self.losses, self.horizon = domain, losses, checked_horizon(joint, horizon)
        self.constraints = [LossSequence(domain, constraint, self.horizon) for constraint in given]
        self._joint = LossSequence(domain, joint, self.horizon) if given else None
        self.linear = all(family.degree <= 1 for _, family in losses.terms)
        if domain.finite and not self.linear:
            raise InputError(f"{domain!r} is a finite set, which takes only Linear losses, not {losses!r}.")
        active = [(weight, family) for weight, family in losses.terms if weight > 0]
        self.functions = [(weight, family) for weight, family in active if isinstance(family, Function)]
        self._lay_out([(weight, family) for weight, family in active if isinstance(family, Family)])
        self._place_reactives()
        self.has_gradients = all(function.gradient is not None for _, function in self.functions)
        varying = [family for _, family in active if family.degree > 0]
        known = len(varying) == 1 and isinstance(varying[0], Function) and varying[0].minimum is not None
        self.known_optimum = self.functions[0] if known else None
        for point in (function.minimizer for _, function in self.functions):
            if point is not None and point.size != domain.dim:
                raise InputError(f"minimizer has {point.size} entries, but points of {domain!r} have {domain.dim}.")
        bounds = [
            family.constants(domain, *(part.spread(self.horizon) for part in family.parameters))
            for _, family, _ in self.placed
        ]
        self._term_constants = [_extremes(each) for each in bounds]
        self.constants = _extremes(self._add_constants(bounds))
        self.bound = float(max(-self.constants.low, self.constants.high))
        self.pieces = None if pieces is None else self._checked_pieces(pieces)

    @property
    def joint(self) -> "LossSequence":
        return self._joint or self

    def _lay_out(self, terms: list[tuple[float, Family]]) -> None:
        self.placed: list[tuple[float, Family, slice]] = []
        self._parameters = [part for _, family in terms for part in family.parameters]
        self.height, dim = 0, self.domain.dim
        layout: list[tuple[int, int, int]] = []
        matrices: list[Array] = []
        for weight, family in terms:
            if family.degree > 0 and family.parameters[0].dim != dim:
                raise InputError(
                    f"{type(family).__name__}'s vectors have {family.parameters[0].dim} entries, but points of "
                    f"{self.domain!r} have {dim}. An array needs a row a round and a column a coordinate."
                )
            layout.append((family.kind, self.height, len(matrices)))
            if (matrix := getattr(family, "matrix", None)) is not None:
                matrices.append(matrix)
            rows = slice(self.height, self.height + sum(part.dim for part in family.parameters))
            self.placed.append((weight, family, rows))
            self.height = rows.stop
        self.terms = Terms(
            np.array(layout, dtype=np.int64).reshape(-1, 3),
            np.array([weight for weight, _ in terms], dtype=np.float64),
            np.array(matrices, dtype=np.float64).reshape(-1, dim, dim),
        )
        # Odd, since rows that lie a power of two apart compete for the same cache lines.
        self.block_rounds = max(500, _BLOCK_NUMBERS // max(self.height, 4)) | 1

    def _place_reactives(self) -> None:
        parameters = self._parameters
        first_rows = np.cumsum([0, *(part.dim for part in parameters)]).tolist()
        counts = {each: [each.times_added(part) for part in parameters] for each in _reactives(parameters)}
        self.adds_choices = not any(None in row for row in counts.values())
        self.reactives = {
            each: [first for first, count in zip(first_rows, row) for _ in range(count or 0) if self.adds_choices]
            for each, row in counts.items()
        }
        numbers = self.horizon * sum(each.dim for each in counts)
        check_memory("The choices of a reactive adversary", numbers, "Give a shorter horizon.")

    def _add_constants(self, placed: Iterable[Constants]) -> Constants:
        weighted = [(weight, bounds) for (weight, _, _), bounds in zip(self.placed, placed)]
        weighted += [(weight, function.declared) for weight, function in self.functions]
        fields = range(len(Constants._fields))
        return Constants._make(sum(weight * bounds[field] for weight, bounds in weighted) for field in fields)

    def _checked_pieces(self, asked: Any) -> int | tuple[int, ...]:
        pieces: int | tuple[int, ...]
        if self.constraints:
            raise InputError("pieces= is for dynamic regret, which is undefined under constraints.")
        if isinstance(asked, range | list | tuple) or np.ndim(asked) > 0:
            count = len(pieces := _starting_rounds(asked, self.horizon))
        elif (count := (pieces := whole_number("pieces", asked))) > self.horizon:
            raise InputError(f"pieces is {count:,}, but there are only {self.horizon:,} rounds.")
        if count > 1 and self.known_optimum:
            raise InputError("A Function with a stated minimum has one best point throughout, so leave out pieces.")
        whole_number("The number of pieces", count, most=MAX_PIECE_NUMBERS // self.domain.dim)
        return pieces

    def cuts(self, draws: Draws) -> Rounds | None:
        """Where one instance is cut into pieces, in the terms of `Schedule.cuts`."""
        if self.pieces is None:
            return None if self.functions or self.constraints else joint_cuts(self._parameters, draws)
        if self.pieces in (1, (0,)):
            return NO_CUTS
        return np.array(self.pieces) if isinstance(self.pieces, tuple) else equal_cuts(0, self.horizon, self.pieces)

    def piece_starts(self, draws: Draws) -> Rounds | None:
        """The first round of each of one instance's pieces, from 0 up. None if dynamic regret is undefined."""
        cuts = self.cuts(draws)
        return None if cuts is None else np.union1d(0, cuts[(cuts > 0) & (cuts < self.horizon)])

    def table(self, draws: Draws, starts: int | NDArray[np.int64], count: int, spare: int = 0) -> Array:
        """The parameters of `count` rounds of each instance, and then `spare` unused columns."""
        block = Block(draws, starts, count)
        table, row = np.empty((self.height, block.columns + spare)), 0
        for part in self._parameters:
            part.write(table[row : row + part.dim, : block.columns], block)
            row += part.dim
        return table

    def table_from(self, draws: Draws, start: int) -> Array:
        """One instance's block that begins at round `start`."""
        return self.table(draws, start, min(self.block_rounds, self.horizon - start))

    def hints(self, table: Array) -> Array:
        """For each column of a table: L_t, β_t, and each term's weight in Q_t.

        A term that an adversary has yet to choose gets the bounds that hold for any choice.
        """
        bounds = []
        for (_, family, rows), loosest in zip(self.placed, self._term_constants):
            if _reactives(family.parameters):
                bounds.append(loosest)
                continue
            parts = np.split(table[rows], np.cumsum([part.dim for part in family.parameters[:-1]]))
            bounds.append(family.constants(self.domain, *map(Spread.exact, parts)))
        total = self._add_constants(bounds)
        weights = [weight * each.curvature_weight for (weight, _, _), each in zip(self.placed, bounds)]
        hints = np.empty((2 + len(weights), table.shape[1]))
        for row, values in zip(hints, [total.lipschitz, total.smoothness, *weights]):
            row[:] = values
        return hints

    def curvature_matrix(self, table: Array, hints: Array, column: int) -> Array:
        matrix = np.empty((self.domain.dim,) * 2)
        write_curvature(matrix, self.terms, table, hints, column)
        for weight, function in self.functions:
            matrix += weight * function.declared.strong_convexity * self.domain.basis.T @ self.domain.basis
        return matrix

    def function_value(self, t: int, x: Array) -> float:
        return sum(weight * function.value(t, x) for weight, function in self.functions)

    def values(self, draws: Draws, t: int, points: Array) -> Array:
        """Round t's loss at each row of `points`."""
        values = np.empty(len(points))
        loss_values(values, self.terms, self.table(draws, t, 1), 0, points)
        return values + [self.function_value(t, x) for x in points] if self.functions else values


def _extremes(bounds: Constants) -> Constants:
    """One number for all rounds in place of one a round."""
    low, high, lipschitz, smoothness, convexity, weight = bounds
    extremes = np.min(low), np.max(high), np.max(lipschitz), np.max(smoothness), np.min(convexity), np.min(weight)
    return Constants(*map(float, extremes))


def _reactives(parameters: Iterable[Schedule]) -> list[Reactive]:
    parts = (part for parameter in parameters for part in parameter.walk())
    return list(dict.fromkeys(part for part in parts if isinstance(part, Reactive)))


def checked_horizon(losses: Losses, asked: int | None) -> int:
    """`asked` or, without it, the number of rounds that the losses have."""
    families = [family for _, family in losses.terms]
    parts = [part for family in families for parameter in family.parameters for part in parameter.walk()]
    lengths = {part.columns.shape[1] for part in parts if isinstance(part, Rows)}
    lengths |= {family.horizon for family in families if isinstance(family, Function)}
    if len(lengths) > 1:
        raise InputError(f"The losses' parameters must have one length, but have {sorted(lengths)} rounds.")
    horizon = whole_number(
        "horizon", min(lengths, default=DEFAULT_HORIZON) if asked is None else asked, most=MAX_HORIZON
    )
    if lengths and horizon > min(lengths):
        raise InputError(f"horizon is {horizon:,}, but the losses have only {min(lengths):,} rounds.")
    return int(horizon)


def listed_constraints(constraints: Sequence[Losses] | Losses | None) -> list[Losses]:
    given: Any = [] if constraints is None else constraints if isinstance(constraints, list | tuple) else [constraints]
    whole_number("The number of constraints", len(given), least=0, most=MAX_CONSTRAINTS)
    for constraint in given:
        if not isinstance(constraint, Losses):
            raise InputError(
                "Each constraint is written as losses are, such as losses.Linear(vectors, offsets=-budget), "
                f"not as {type(constraint).__name__}."
            )
    return list(given)


def _starting_rounds(asked: ArrayLike, horizon: int) -> tuple[int, ...]:
    rounds = finite_array("pieces", np.asarray(asked, dtype=object), 1)
    if (wrong := rounds[(rounds % 1 != 0) | (rounds < 0) | (rounds >= horizon)]).size:
        raise InputError(f"A piece starts at a whole round from 0 to {horizon - 1:,}, not at {wrong[0]:.15g}.")
    if (np.diff(rounds) <= 0).any():
        raise InputError("The rounds at which pieces start must increase.")
    return tuple(np.union1d(0, rounds).astype(np.int64).tolist())
