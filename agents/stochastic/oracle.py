"""The point of any domain that minimises a linear cost, for kernels."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.domains import Domain, Finite, Polytope
from bco_gym.domains.barrier import CORNER, UNIT_BALL, UNIT_CUBE, Barrier, embed, new_barrier
from bco_gym.domains.region import HYPERCUBE, POINTS, Region, cheapest_action
from bco_gym.inputs import Array
from bco_gym.numerics.active_set import Facets, Foothold, new_facets, new_foothold, walk_again
from bco_gym.numerics.jit import large_kernel
from bco_gym.numerics.linalg import copy, fill, multiply, norm, position_of_least, set_scaled

INSIDE = 1 - 1e-9  # a boundary point would round to one outside


class Oracle(NamedTuple):
    region: Region
    barrier: Barrier  # whose coordinates make a convex set simple
    facets: Facets  # a polytope in them
    foothold: Foothold
    slope: Array  # scratch, like the next two
    best: Array
    costs: Array  # of listed points


def new_oracle(domain: Domain) -> Oracle:
    listed = isinstance(domain, Finite)
    barrier = new_barrier(UNIT_BALL, domain.center, domain.basis) if listed else domain.compiled_barrier()
    rows = domain.local_facets if isinstance(domain, Polytope) else np.zeros((0, 0))
    region, facets = domain.compiled_region(), new_facets(rows, np.ones(len(rows)))
    scratch = np.zeros(domain.rank), np.zeros(domain.rank), np.zeros(len(region.points))
    return Oracle(region, barrier, facets, new_foothold(facets), *scratch)


@large_kernel
def minimise(x: Array, oracle: Oracle, cost: Array) -> None:
    region, shape, slope, z = oracle.region, oracle.barrier.shape, oracle.slope, oracle.best
    if region.kind == POINTS:
        multiply(oracle.costs, region.points, cost)
        copy(x, region.points[position_of_least(oracle.costs)])
        return
    if region.kind >= HYPERCUBE:
        cheapest_action(x, region, cost)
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
        walk_again(oracle.foothold, oracle.facets, slope, True)
        copy(z, oracle.foothold.point)
    set_scaled(z, INSIDE, z)
    embed(x, oracle.barrier, z)
