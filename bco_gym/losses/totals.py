"""An instance's total loss over any stretches of rounds, at any points."""

import math
from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler.lanes import LANES, fma, lane, load, splat
from ..inputs import Array
from ..numerics.jit import kernel
from . import compiled
from .compiled import FIRST_ROW, KIND, LINEAR, LOG_WEALTH, LOGISTIC, OFFSET, SQUARED, Terms
from .expansion import VALUE, Expansions, add_expansions, new_scratch
from .schedules.base import Rounds
from .schedules.block import Draws
from .sequence import LossSequence

Choice = NDArray[np.int64] | NDArray[np.bool_] | slice
ROUNDING = 1e-14  # what float64 may lose of a sum's magnitude
_KEPT_BYTES = 64 * 2**20  # of tables, for the solver's passes; later rounds are made again each time
_MATRIX_NUMBERS = 2**21  # in the Hessians that are held at once
_LEAST_EIGENVALUE = 1e-6  # of a sum of Hessians with a unit diagonal: below it, rounding has spoilt the sum
_ISOTROPIC, _ANISOTROPIC = {OFFSET, LINEAR, compiled.QUADRATIC}, {SQUARED, compiled.MATRIX_QUADRATIC}
_KINKED = {compiled.ABSOLUTE, compiled.HINGE, compiled.DISTANCE}


class Stretches(NamedTuple):
    """Spans of rounds, each with the sum of its polynomial losses, expanded about the domain's centre."""

    spans: Rounds  # two rows: the first round, and the one after the last
    offsets: Array  # kept apart, so that their size costs no accuracy
    values: Array
    gradients: Array
    curvatures: Array  # numbers or matrices
    at_center: Array  # the sum of all their losses there, polynomial or not, less offsets

    @property
    def size(self) -> int:
        return self.values.size

    def take(self, chosen: Choice) -> "Stretches":
        return Stretches(np.ascontiguousarray(self.spans[:, chosen]), *(part[chosen] for part in self[1:]))

    def joined(self, firsts: Rounds, lasts: Rounds) -> "Stretches":
        """Longer stretches, which may overlap, made of these consecutive ones."""
        low, high = self.spans[0].searchsorted(firsts), self.spans[0].searchsorted(lasts)
        return Stretches(np.array([firsts, lasts]), *(_add_rows(part, low, high) for part in self[1:]))

    def expand(self, steps: Array) -> tuple[Array, Array]:
        """The values, less the offsets, and the gradients at these steps from the centre."""
        curvatures = self.curvatures
        bends = curvatures[:, None] * steps if curvatures.ndim == 1 else times(curvatures, steps)
        return self.values + inner(self.gradients + bends / 2, steps), self.gradients + bends


def _add_rows(rows: Array, low: Rounds, high: Rounds) -> Array:
    """The sums of the rows from each of `low` to just before each of `high`."""
    if not low.any():
        return rows.cumsum(axis=0)[high - 1]
    return np.add.reduceat(np.concatenate([rows, rows[:1]]), np.array([low, high]).T.ravel())[::2]


def inner(left: Array, right: Array) -> Array:
    """The inner products of two arrays' rows."""
    return np.einsum("ij,ij->i", left, right)  # type: ignore[no-any-return]


def times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("ijk,ik->ij", matrices, vectors)  # type: ignore[no-any-return]


class Totals:
    """Sees an instance's tables once, in order. Polynomial terms are summed, and the others *streamed* for each point.

    Attributes:
        segments: The stretches between consecutive edges, of which all others are joined.
        seen: How many rounds have been absorbed.
        isotropic: Whether the sum is linear or an isotropic quadratic, whose minimum has a closed form.
        smoothed, in_python: Whether it has kinks to smooth, and whether it has a `Function`.
        least: A number that no sum falls below.
        batch: How many problems with Hessians to work on at once.
    """

    def __init__(self, sequence: LossSequence, draws: Draws, edges: Rounds, *, sums_matrices: bool = True) -> None:
        self.sequence, self.domain, self.draws, self.seen = sequence, sequence.domain, draws, 0
        count, dim = edges.size - 1, self.domain.dim
        kinds = {family.kind for _, family, _ in sequence.placed}
        self.batch = max(1, _MATRIX_NUMBERS // max(dim * dim, 64))
        self._matrix_kinds = kinds & _ANISOTROPIC if sums_matrices and count <= self.batch else set()
        self._streamed = kinds - _ISOTROPIC - self._matrix_kinds
        self.in_python = bool(sequence.functions)
        self.streams = bool(self._streamed or self.in_python)
        self.isotropic = kinds <= _ISOTROPIC and not sequence.functions
        self.kinked, self.smoothed = bool(kinds & _KINKED), bool(kinds & {*_KINKED, LOGISTIC})
        self.least = -math.inf if kinds & {LINEAR, LOG_WEALTH} or sequence.functions else 0.0
        self._polynomial = bool(kinds - self._streamed - {OFFSET})
        self._isotropic_terms = sequence.terms if self.isotropic else self._terms(_ISOTROPIC)
        spans = np.array([edges[:-1], edges[1:]])
        offsets, values, curvatures = np.zeros((3, count))
        self.segments = Stretches(spans, offsets, values, np.zeros((count, dim)), curvatures, at_center=values)
        self._matrix_sums = Expansions.zeros(count, dim, True) if self._matrix_kinds else None
        self._squares = np.zeros(dim + 1)
        self._kept: list[tuple[Array, Rounds]] = []
        self._room = _KEPT_BYTES

    def _terms(self, kinds: Container[int]) -> Terms:
        terms = self.sequence.terms
        chosen = np.array([kind in kinds for kind in terms.layout[:, KIND].tolist()], dtype=bool)
        return Terms(terms.layout[chosen], terms.weights[chosen], terms.matrices)

    @cached_property
    def _streamed_terms(self) -> Terms:
        return self._terms(self._streamed)

    @cached_property
    def _work(self) -> Array:
        return new_scratch(self.domain.dim)

    def absorb(self, table: Array) -> None:
        """Take the next rounds."""
        table, first, center = np.ascontiguousarray(table), self.seen, self.domain.center
        self.seen += table.shape[1]
        _add_sums(self.segments, self._squares, self._isotropic_terms, table, first, center)
        if self._matrix_sums:
            count, edges = self.segments.size, np.arange(first, self.seen + 1)
            points, mu = np.tile(center, (count, 1)), np.zeros((2, count))
            add_expansions(
                self._matrix_sums,
                self._terms(self._matrix_kinds),
                table,
                edges,
                self.segments.spans,
                points,
                mu,
                self._work,
            )
        if self._streamed and self._room > 0:
            self._kept.append(self._condensed(table, first))
            self._room -= sum(part.nbytes for part in self._kept[-1])

    def completed(self, spans: Rounds) -> "Totals":
        """With the rounds that it has not seen. If rounding spoils the summed Hessian of a span, it is streamed."""
        while self.seen < self.sequence.horizon:
            self.absorb(self.sequence.table_from(self.draws, self.seen))
        if (summed := self._matrix_sums) is not None:
            ends, offsets, values, gradients, curvatures, _ = self.segments
            values, hessians = values + summed.heights[VALUE], curvatures[:, None, None] * np.eye(self.domain.dim)
            self.segments = Stretches(
                ends, offsets, values, gradients + summed.gradients, summed.hessians + hessians, values
            )
            self._matrix_sums = None
            if SQUARED in self._matrix_kinds and _nearly_singular(self.segments.joined(*spans).curvatures):
                return Totals(self.sequence, self.draws, np.append(0, ends[1]), sums_matrices=False).completed(spans)
        if self.streams:
            self.segments = self.segments._replace(at_center=self.values(self.segments, self.domain.center))
        return self

    def _condensed(self, table: Array, first: int) -> tuple[Array, Rounds]:
        """The table with one column for each run of equal losses, if that halves it, and the rounds at their edges."""
        count = table.shape[1]
        changes = np.zeros(count - 1, dtype=bool)
        for _, family, rows in self.sequence.placed:
            for row in table[rows] if family.kind in self._streamed else ():
                changes |= row[1:] != row[:-1]
                if 2 * np.count_nonzero(changes) > count:
                    return table, np.arange(first, first + count + 1)
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [count]])
        return table.take(edges[:-1], axis=1), first + edges

    def _tables(self, spans: Rounds) -> Iterator[tuple[Array, Rounds]]:
        first, last = int(spans[0].min()), int(spans[1].max())
        yield from (kept for kept in self._kept if kept[1][-1] > first and kept[1][0] < last)
        known, size = int(self._kept[-1][1][-1]), self.sequence.block_rounds
        for start in range(max(first, known) // size * size, last if last > known else 0, size):
            if ((spans[0] < start + size) & (spans[1] > start)).any():
                table = np.ascontiguousarray(self.sequence.table_from(self.draws, start)[:, max(known - start, 0) :])
                yield self._condensed(table, max(start, known))

    @property
    def density(self) -> float:
        """The columns that a pass reads for each round."""
        return sum(table.shape[1] for table, _ in self._kept) / int(self._kept[-1][1][-1]) if self._kept else 0.0

    def expand(self, stretches: Stretches, points: Array, mu: Array | None = None) -> Expansions:
        """Each stretch's losses, less offsets, about its point. With no smoothing `mu`, only the values are of use."""
        out = self.stream(stretches.spans, points, mu)
        self.add_polynomials(out, stretches, points)
        return out

    def values(self, stretches: Stretches, points: Array) -> Array:
        """At a point for each stretch, or at one for them all."""
        points = np.tile(points, (stretches.size, 1)) if points.ndim == 1 else points
        if not self.streams:
            return stretches.expand(points - self.domain.center)[0]
        return np.asarray(self.expand(stretches, points).heights[VALUE])

    def stream(self, spans: Rounds, points: Array, mu: Array | None) -> Expansions:
        """The part of `expand` that needs a pass over the rounds."""
        heights, gradients, _ = out = Expansions.zeros(len(points), self.domain.dim, mu is not None)
        if self._streamed:
            smoothing = np.zeros((2, len(points))) if mu is None else np.ascontiguousarray(mu)
            for table, edges in self._tables(spans):
                add_expansions(out, self._streamed_terms, table, edges, spans, points, smoothing, self._work)
        for weight, function in self.sequence.functions:
            for p, (x, rounds) in enumerate(zip(points, map(range, *spans.tolist()))):
                value = function.total(rounds, x)
                minorant, gradient = (value, 0.0) if mu is None else function.cut(self.domain, rounds, x, value)
                heights[:, p] += weight * np.array([value, value, minorant])
                gradients[p] += weight * gradient
        return out

    def add_polynomials(self, out: Expansions, stretches: Stretches, points: Array) -> None:
        if not self._polynomial:
            return
        heights, gradients, hessians = out
        value, gradient = stretches.expand(points - self.domain.center)
        heights += value
        gradients += gradient
        if hessians.size and self._matrix_kinds:
            hessians += stretches.curvatures
        elif hessians.size:
            np.einsum("ijj->ij", hessians)[:] += stretches.curvatures[:, None]

    def rounding(self, points: Array, magnitude: float) -> float:
        """What float64 may have lost in the run's total at such points, where the other terms' size is `magnitude`."""
        horizon = self.sequence.horizon
        if self.sequence.linear:
            return ROUNDING * horizon * self.sequence.bound
        if self._matrix_kinds:  # whose terms may cancel
            lengths = np.sqrt(np.abs(np.einsum("ijj->j", self.segments.curvatures)))
            magnitude += 0.1 * float(lengths @ np.abs(points - self.domain.center).max(axis=0)) ** 2
        sizes = np.sqrt(horizon * self._squares)  # at least the sums of absolute values
        return ROUNDING * float(
            sizes[:-1] @ (np.abs(points).max(axis=0) + np.abs(self.domain.center)) + sizes[-1] + magnitude
        )


def _nearly_singular(hessians: Array) -> bool:
    sizes = np.sqrt(np.einsum("ijj->ij", hessians)) + 1e-150
    return bool(np.linalg.eigvalsh(hessians / sizes[:, None] / sizes[:, :, None]).min() < _LEAST_EIGENVALUE)


@kernel
def _add_sums(out: Stretches, squares: Array, terms: Terms, table: Array, first: int, center: Array) -> None:
    """Add a table that starts at round `first` to the stretches that it meets: offsets, linear and isotropic losses.

    `squares` gains the sums of squares of the linear losses' entries and, last, of the offsets.
    """
    for p in range(out.values.size):
        low, high = max(out.spans[0, p] - first, 0), min(out.spans[1, p] - first, table.shape[1])
        for term in range(terms.weights.size if low < high else 0):
            kind, row, weight = terms.layout[term, KIND], terms.layout[term, FIRST_ROW], terms.weights[term]
            quadratic = kind > LINEAR
            scales = table[row + center.size if quadratic else row, low:high]
            for i in range(1 if kind == OFFSET else center.size):
                summed, square, mass = _moments(table[row + i, low:high], center[i], scales, quadratic)
                if quadratic:
                    out.gradients[p, i] -= weight * summed
                    out.values[p] += 0.5 * weight * square
                    out.curvatures[p] += weight * mass if i == 0 else 0.0
                elif kind == LINEAR:
                    out.gradients[p, i] += weight * summed
                    out.values[p] += weight * summed * center[i]
                    squares[i] += weight * weight * square
                else:
                    out.offsets[p] += weight * summed
                    squares[center.size] += weight * weight * square


@kernel
def _moments(x: Array, middle: float, scales: Array, scaled: bool) -> tuple[float, float, float]:
    """The sums of x and x² or, if `scaled`, of q(x − middle), q(x − middle)² and q for the scales q."""
    whole = x.size & -LANES
    a = b = c = splat(0.0)
    for j in range(0, whole, LANES):
        apart = weighted = load(x, j)
        if scaled:
            apart = apart + splat(-middle)
            weighted, c = apart * load(scales, j), c + load(scales, j)
        a, b = a + weighted, fma(weighted, apart, b)
    summed = square = mass = 0.0
    for j in range(whole, x.size):
        rest, scale = (x[j] - middle, scales[j]) if scaled else (x[j], 1.0)
        summed, square, mass = summed + scale * rest, square + scale * rest * rest, mass + scale
    for j in range(LANES):
        summed, square, mass = summed + lane(a, j), square + lane(b, j), mass + lane(c, j)
    return summed, square, mass
