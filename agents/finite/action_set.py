"""Exp2's view of a domain: its actions' features, Hedge over them, and the exploration distribution q.

Features are coordinates of the affine hull and a constant, so there are d = rank + 1 of them. They have full
rank, and a loss with any offset is linear in them. Exp2 plays alike whichever such coordinates it is given.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym import domains
from bco_gym.agent import Unsupported
from bco_gym.domains.barrier import UNIT_BALL
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import combine_rows, copy, padded, padded_square, weighted_gram
from bco_gym.numerics.sampling import Stream, sample_index
from bco_gym.numerics.softmin import soft_minimum

from .design import barycentric_spanner, leverages, moments, optimal_design
from .graph import RouteGraph, count_routes, graph_of
from .listing import cover, extreme_points, list_actions, list_limit
from .routes import Routes, features_of, mean_action, new_routes, no_routes, route_moments, walk, weigh_routes


class ActionSet(NamedTuple):
    """Hedge and q each live on the routes of a graph or on a list of points; what is unused is empty."""

    hedge_walks: bool
    exploration_walks: bool
    routes: Routes
    points: Array
    features: Array  # padded rows
    columns: Array  # their padded transpose
    hedge: Array  # the probability of each point
    exploration: Array  # the probability of each point, or the chance of each edge
    exploration_moments: Array  # M(q), as a padded square


class Complexity(NamedTuple):
    """What the regret bound needs to know about an action set."""

    log_size: float  # ln K
    leverage: float  # g
    shortfall: float = 0.0  # how much worse the best action can be than the domain's best point, if |f| ≤ 1


def new_action_set(domain: domains.Domain, optimal: bool, rounds: int, cover_size: int) -> tuple[ActionSet, Complexity]:
    """With G-optimal exploration if `optimal`, and otherwise uniform."""
    if (graph := graph_of(domain)) is not None:
        return _on_graph(domain, graph, optimal)
    if domain.has_barrier and domain.compiled_barrier().shape == UNIT_BALL:
        points, shortfall = cover(domain, rounds, cover_size)
    else:
        points, shortfall = extreme_points(domain, rounds)
    lifted = np.column_stack([(points - domain.center) @ domain.basis.T, np.ones(len(points))])
    features = np.linalg.qr(lifted)[0]  # orthonormal columns keep M well conditioned on a thin set
    weights, leverage = _design(features, optimal)
    summary = Complexity(math.log(len(points)), leverage, shortfall)
    return _with_list(no_routes(), points, features, weights), summary


def _on_graph(domain: domains.Domain, graph: RouteGraph, optimal: bool) -> tuple[ActionSet, Complexity]:
    routes, size, d = new_routes(graph, domain.basis), count_routes(graph)[0], domain.rank + 1
    if not domain.is_network:
        # By symmetry all actions have the same leverage under the uniform distribution, so it is optimal.
        uniform_moments, empty = padded_square(d), np.zeros((0, 0))
        weigh_routes(routes, np.zeros(d))
        route_moments(uniform_moments, routes)
        no_list = empty, empty, empty, np.zeros(0)
        actions = ActionSet(True, True, routes, *no_list, routes.chances.copy(), uniform_moments)
        return actions, Complexity(math.log(size), float(d))
    if size <= list_limit(domain):
        points = list_actions(domain)
        weights, leverage = _design(features_of(routes, points), optimal)
    elif optimal:
        points = barycentric_spanner(
            d,
            lambda cost: domain.minimize_linear(np.bincount(routes.items, cost[:-1], domain.dim)),
            lambda paths: features_of(routes, paths),
        )
        weights, leverage = np.full(d, 1 / d), float(d**2)
    else:
        raise Unsupported(
            f"uniform exploration of more than {list_limit(domain):,} paths can all but miss an edge: "
            "use exploration='optimal'"
        )
    return _with_list(routes, points, features_of(routes, points), weights), Complexity(math.log(size), leverage)


def _design(features: Array, optimal: bool) -> tuple[Array, float]:
    weights = optimal_design(features) if optimal else np.full(len(features), 1 / len(features))
    return weights, float(leverages(features, weights).max())


def _with_list(routes: Routes, points: Array, features: Array, weights: Array) -> ActionSet:
    square = padded(padded(moments(features, weights)).T)
    listed = points, padded(features), padded(features.T), np.zeros(len(points))
    return ActionSet(routes.items.size > 0, False, routes, *listed, weights, square)


@kernel
def weigh(out: Array, actions: ActionSet, costs: Array) -> None:
    """Set Hedge's p'(a) ∝ exp(−costs·a), and write the upper triangle of its moments M(p')."""
    if actions.hedge_walks:
        weigh_routes(actions.routes, costs)
        route_moments(out, actions.routes)
    else:
        combine_rows(actions.hedge, actions.columns, costs)
        soft_minimum(actions.hedge)
        weighted_gram(out, actions.features, actions.hedge)


@kernel
def draw(x: Array, features: Array, actions: ActionSet, exploring: bool, stream: Stream) -> None:
    """Draw from q if `exploring`, and otherwise from p'. Write the action and its features."""
    if actions.exploration_walks if exploring else actions.hedge_walks:
        walk(x, features, actions.routes, actions.exploration if exploring else actions.routes.chances, stream)
    else:
        chosen = sample_index(actions.exploration if exploring else actions.hedge, 1.0, stream)
        copy(x, actions.points[chosen])
        copy(features, actions.features[chosen])


def hedge_mean(actions: ActionSet) -> Array:
    """The expected action under p', as `weigh` last set it."""
    return mean_action(actions.routes) if actions.hedge_walks else actions.hedge @ actions.points
