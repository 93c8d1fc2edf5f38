"""Failures that keep to one side of the search are a wall, and what lies beyond it may be better."""

from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, cell, dot, fill, norm, set_scaled
from bco_gym.numerics.sampling import Stream, uniform

ONE_SIDED = 2.5  # times the square length that as many random directions would add up to
LEAPS = 12.0  # the n-th failure calls for a leap with chance LEAPS/n


class Wall(NamedTuple):
    side: Array  # the sum of the directions in which plays have failed
    failures: Array
    due: Array  # 1 if the next probe is to leap over it


def new_wall(size: int) -> Wall:
    return Wall(np.zeros(size), cell(), cell())


@kernel
def forget_wall(wall: Wall) -> None:
    fill(wall.side, 0.0)
    wall.failures[0] = wall.due[0] = 0.0


@kernel
def meet_wall(wall: Wall, offset: Array, stream: Stream) -> None:
    """A play has failed, at this offset from the usual one."""
    add_scaled(wall.side, 1.0 / (norm(offset) + 1e-300), offset)
    wall.failures[0] += 1.0
    if dot(wall.side, wall.side) > ONE_SIDED * wall.failures[0] and uniform(stream) * wall.failures[0] < LEAPS:
        wall.due[0] = 1.0


@kernel
def leap(step: Array, wall: Wall, length: float) -> None:
    """Write a step over the wall. Squaring its entries turns it towards the one setting that is usually to blame."""
    wall.due[0] = 0.0
    for i in range(step.size):
        step[i] = wall.side[i] * abs(wall.side[i])
    set_scaled(step, length / (norm(step) + 1e-300), step)
