"""Hedge over the routes of a graph, by dynamic programming in log space.

A route's *features* say which of `rank` independent items it raises, and end with a constant 1. Weights
that are exponential in the features are those of a walk that leaves each node by fixed *chances*.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, copy, fill, padded
from bco_gym.numerics.sampling import Stream, sample_index
from bco_gym.numerics.softmin import soft_minimum

from .graph import NOTHING, Indices, RouteGraph


class Routes(NamedTuple):
    graph: RouteGraph
    items: Indices  # the item behind each feature, in the order in which routes meet them
    feature: Indices  # of each edge, or NOTHING
    chances: Array  # of each edge, at its tail
    onward_cost: Array  # −ln of the total weight of the routes from each node
    visits: Array  # the probability of passing each node
    onward_mean: Array  # the expected features of the rest of the walk from each node


def new_routes(graph: RouteGraph, basis: Array) -> Routes:
    """`basis` spans the directions of the actions' affine hull."""
    independent = set(scipy.linalg.qr(basis, mode="r", pivoting=True)[1][: len(basis)].tolist())
    items = [item for item in dict.fromkeys(graph.item.tolist()) if item in independent]
    number = {item: place for place, item in enumerate(items)}
    feature = np.array([number.get(item, NOTHING) for item in graph.item.tolist()], dtype=np.int64)
    nodes = len(graph.first)
    onward_mean = np.zeros((nodes, len(items) + 1))
    onward_mean[-1, -1] = 1.0
    scratch = np.zeros(feature.size), np.zeros(nodes), np.zeros(nodes)
    return Routes(graph, np.array(items, dtype=np.int64), feature, *scratch, padded(onward_mean))


def no_routes() -> Routes:
    """A placeholder of the same compiled type, for sets that are listed."""
    indices, numbers = np.zeros(0, dtype=np.int64), np.zeros(0)
    graph = RouteGraph(indices, indices, indices, numbers, numbers)
    return Routes(graph, indices, indices, numbers, numbers, numbers, np.zeros((0, 0)))


def features_of(routes: Routes, actions: Array) -> Array:
    raised = actions[:, routes.items] == routes.graph.high[routes.items]
    return np.column_stack([raised, np.ones(len(actions))])


def mean_action(routes: Routes) -> Array:
    """The walk's expected action, once `route_moments` has followed it."""
    graph = routes.graph
    flow = np.repeat(routes.visits[:-1], np.diff(graph.first)) * routes.chances
    raising = graph.item != NOTHING
    raised = np.bincount(graph.item[raising], flow[raising], minlength=graph.low.size)
    return np.asarray(graph.low + raised * (graph.high - graph.low))


@large_kernel
def weigh_routes(routes: Routes, costs: Array) -> None:
    """Set the chances so that each route's probability is in proportion to exp(−costs·features)."""
    graph = routes.graph
    for node in range(graph.first.size - 2, -1, -1):
        start, stop = graph.first[node], graph.first[node + 1]
        for edge in range(start, stop):
            feature = routes.feature[edge]
            cost = 0.0 if feature == NOTHING else costs[feature]
            routes.chances[edge] = cost + routes.onward_cost[graph.head[edge]]
        routes.onward_cost[node] = soft_minimum(routes.chances[start:stop])


@kernel
def _look_ahead(routes: Routes) -> None:
    graph = routes.graph
    for node in range(graph.first.size - 2, -1, -1):
        mean = routes.onward_mean[node]
        fill(mean, 0.0)
        for edge in range(graph.first[node], graph.first[node + 1]):
            add_scaled(mean, routes.chances[edge], routes.onward_mean[graph.head[edge]])
            if routes.feature[edge] != NOTHING:
                mean[routes.feature[edge]] += routes.chances[edge]


@large_kernel
def route_moments(out: Array, routes: Routes) -> None:
    """The upper triangle of E[features·featuresᵀ], into a `padded_square`.

    The walk forgets its past, so an edge meets the later features as often as a walk from its head does.
    """
    graph, constant = routes.graph, routes.items.size
    _look_ahead(routes)
    for row in range(constant + 1):
        fill(out[row], 0.0)
    fill(routes.visits, 0.0)
    routes.visits[0] = out[constant, constant] = 1.0
    for node in range(graph.first.size - 1):
        for edge in range(graph.first[node], graph.first[node + 1]):
            flow = routes.visits[node] * routes.chances[edge]
            head, feature = graph.head[edge], routes.feature[edge]
            routes.visits[head] += flow
            if feature != NOTHING:
                add_scaled(out[feature], flow, routes.onward_mean[head])
                out[feature, feature] += flow


@kernel
def walk(x: Array, features: Array, routes: Routes, chances: Array, stream: Stream) -> None:
    """Draw a route by the given chances, and write its action and its features."""
    graph, node = routes.graph, 0
    copy(x, graph.low)
    fill(features, 0.0)
    features[-1] = 1.0
    while node < graph.first.size - 1:
        start = graph.first[node]
        edge = start + sample_index(chances[start : graph.first[node + 1]], 1.0, stream)
        item, node = graph.item[edge], graph.head[edge]
        if item != NOTHING:
            x[item] = graph.high[item]
        if routes.feature[edge] != NOTHING:
            features[routes.feature[edge]] = 1.0
