"""Hypercubes, m-sets and paths, and the corners of boxes and simplices, as routes through an acyclic graph.

An action starts as `domain.low`, and each edge of its route may raise one *item* to `domain.high`.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym import domains
from bco_gym.agent import Unsupported
from bco_gym.inputs import Array

Indices = NDArray[np.int64]

NOTHING = -1
MAX_TABLE = 20_000_000  # numbers in a list of actions, or in a table with an action for each node


class RouteGraph(NamedTuple):
    """Nodes are in topological order, from the source to the target, and edges are sorted by tail."""

    first: Indices  # the edges that leave node v are first[v]:first[v + 1]; the target has the last entry
    head: Indices
    item: Indices
    low: Array
    high: Array


def graph_of(domain: domains.Domain) -> RouteGraph | None:
    """The graph whose routes are the domain's extreme points, if it has one."""
    if (edges := domain.routes()) is None:
        return None
    if (edges[:, 2].max() + 1) * domain.dim > MAX_TABLE:
        raise Unsupported(f"the graph of {domain!r} needs a table of more than {MAX_TABLE:,} numbers")
    item, tail, head = np.array(edges, dtype=np.int64).T.copy()
    first = np.searchsorted(tail, np.arange(head.max() + 1))
    return RouteGraph(first, head, item, domain.low.copy(), domain.high.copy())


def count_routes(graph: RouteGraph) -> list[int]:
    """How many routes lead from each node to the target."""
    onward = [1] * len(graph.first)
    for node in reversed(range(len(onward) - 1)):
        onward[node] = sum(onward[head] for head in graph.head[graph.first[node] : graph.first[node + 1]])
    return onward


def list_routes(graph: RouteGraph) -> Array:
    """Every action, as a row."""
    onward = count_routes(graph)
    actions = np.tile(graph.low, (onward[0], 1))
    # A row's number is its place among the routes; each edge claims the next block of places at its tail.
    place, position = np.arange(onward[0]), np.zeros(onward[0], dtype=np.int64)
    for node, (start, stop) in enumerate(itertools.pairwise(graph.first)):
        rows = np.flatnonzero(position == node)
        for head, item in zip(graph.head[start:stop], graph.item[start:stop]):
            claimed = place[rows] < onward[head]
            position[rows[claimed]] = head
            if item != NOTHING:
                actions[rows[claimed], item] = graph.high[item]
            rows = rows[~claimed]
            place[rows] -= onward[head]
    return actions
