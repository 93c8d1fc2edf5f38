"""What the multi-armed learners share: a list of unrelated actions, and importance-weighted losses."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem, Unsupported
from bco_gym.compiled_agent import CompiledAgent
from bco_gym.inputs import MAX_HORIZON, Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell, copy
from bco_gym.numerics.sampling import Stream, new_stream, sample_index

from ..requirements import loss_bound, plays, unit_loss
from .graph import Indices
from .listing import extreme_points


class ArmTable(NamedTuple):
    points: Array
    weights: Array  # in proportion to the probabilities
    mass: Array  # their sum
    pulled: Indices
    stream: Stream
    unit: float  # C
    shortfall: float  # as in `extreme_points`


def new_arms(problem: Problem, rng: np.random.Generator) -> ArmTable:
    """Equally likely arms, one for each action or vertex."""
    if not (problem.domain.finite or problem.linear):
        raise Unsupported("it needs a finite set, or a polytope with linear losses")
    unit, rounds = loss_bound(problem), plays(problem) if problem.horizon else MAX_HORIZON
    points, shortfall = extreme_points(problem.domain, rounds)
    weights = np.full(len(points), 1 / len(points))
    return ArmTable(points, weights, cell(1.0), np.zeros(1, dtype=np.int64), new_stream(rng), unit, shortfall)


@kernel
def pull(state: Any, x: Array) -> None:
    arms = state.arms
    arms.pulled[0] = sample_index(arms.weights, arms.mass[0], arms.stream)
    copy(x, arms.points[arms.pulled[0]])


@kernel
def estimate(arms: ArmTable, loss: float, gamma: float) -> float:
    """The pulled arm's loss, moved to [0, 1], over its probability plus γ. Other arms get 0."""
    mass, weight = float(arms.mass[0]), float(arms.weights[arms.pulled[0]])
    return unit_loss(loss, arms.unit) * mass / (weight + gamma * mass)


class ArmLearner(CompiledAgent):
    """A learner whose state has `arms`."""

    search_space: ClassVar[dict[str, Any]] = {"step": (0.03, 300.0)}

    @property
    def point(self) -> Array:
        """The mean action."""
        arms = self.state.arms
        return np.asarray(arms.weights @ arms.points / arms.mass[0])

    def _in_loss_units(self, regret: float) -> float:
        """A regret over all plays with losses in [0, 1], as the environment would charge it."""
        arms = self.state.arms
        return float(arms.unit * (2 * regret + arms.shortfall * plays(self.problem)) / self.problem.queries)
