"""Losses of degree two or less are added up as their tables pass, and never needed again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler.lanes import LANES, fma, lane, load, splat
from ..inputs import Array
from ..numerics.jit import kernel
from .compiled import FIRST_ROW, KIND, LINEAR, OFFSET, Terms
from .schedules.base import Rounds

Choice = NDArray[np.int64] | NDArray[np.bool_] | slice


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

    def take(self, chosen: Choice) -> Stretches:
        return Stretches(np.ascontiguousarray(self.spans[:, chosen]), *(part[chosen] for part in self[1:]))

    def joined(self, firsts: Rounds, lasts: Rounds) -> Stretches:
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


@kernel
def add_sums(out: Stretches, squares: Array, terms: Terms, table: Array, first: int, center: Array) -> None:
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
