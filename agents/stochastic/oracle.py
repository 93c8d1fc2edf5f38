"""The point of any domain that minimises a linear cost, for kernels."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.domains import Domain
from bco_gym.domains.barrier import CORNER, FACETED, UNIT_BALL, UNIT_CUBE, Barrier, embed, new_barrier
from bco_gym.domains.region import BALL, POLYTOPE, Region, minimize_linear
from bco_gym.inputs import Array
from bco_gym.numerics.active_set import Facets, WarmStart, new_facets, new_warm_start, walk_again
from bco_gym.numerics.jit import large_kernel
from bco_gym.numerics.linalg import copy, fill, multiply, norm, position_of_least, set_scaled

INSIDE = 1 - 1e-9  # a boundary point would round to one outside


class Oracle(NamedTuple):
    region: Region
    barrier: Barrier  # whose coordinates make a convex set simple
    facets: Facets  # a polytope in them
    warm_start: WarmStart
    slope: Array  # scratch, like the next
    best: Array


def new_oracle(domain: Domain) -> Oracle:
    barrier = domain.compiled_barrier() if domain.has_barrier else new_barrier(UNIT_BALL, domain.center, np.eye(1))
    rows = domain.local_facets if barrier.shape == FACETED else np.zeros((0, 0))
    region, facets = domain.compiled_region(), new_facets(rows, np.ones(len(rows)))
    scratch = np.zeros(domain.rank), np.zeros(domain.rank)
    return Oracle(region, barrier, facets, new_warm_start(facets), *scratch)


@large_kernel
def minimise(x: Array, oracle: Oracle, cost: Array) -> None:
    region, shape, slope, z = oracle.region, oracle.barrier.shape, oracle.slope, oracle.best
    if not BALL <= region.kind <= POLYTOPE:  # it is finite, or has no barrier
        minimize_linear(x, region, cost)
        return
    multiply(slope, oracle.barrier.axes, cost)
    length = norm(slope)
    if not 0.0 < length < math.inf:  # any point will do
        fill(slope, 1.0)
        length = norm(slope)
    if shape == UNIT_BALL:
        set_scaled(z, -1.0 / length, slope)
    elif shape == UNIT_CUBE:
        for i in range(z.size):
            z[i] = -math.copysign(1.0, slope[i])
    elif shape == CORNER:
        fill(z, -1.0)
        least = position_of_least(slope)
        if slope[least] < 0.0:
            z[least] = z.size
    else:
        set_scaled(slope, -1.0 / length, slope)
        walk_again(oracle.warm_start, oracle.facets, slope, True)
        copy(z, oracle.warm_start.point)
    set_scaled(z, INSIDE, z)
    embed(x, oracle.barrier, z)
