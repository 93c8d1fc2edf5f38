"""The coordinates in which every outside agent searches."""

import math

import numpy as np

from bco_gym.agent import Unsupported
from bco_gym.domains import Domain
from bco_gym.inputs import Array

from ..finite.listing import list_actions


class ActionMap:
    """Maps any real vector to a point of the domain, so that no play is refused or projected by the harness.

    The coordinates span the domain's affine hull and make the domain round. Zero is its centre, and the
    cube [−1, 1]^dim just holds it. A vector outside the domain plays the nearest point, or the nearest
    action of a finite set, so that a search can land exactly on a face or a vertex.
    """

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self.dim = max(domain.rank, 1)  # a single point still needs something to search
        self._to_point = np.zeros((domain.dim, self.dim))
        if domain.rank:
            axes = np.linalg.pinv(domain.rounding)
            reach = max(axis @ (domain.minimize_linear(-axis) - domain.center) for axis in (*axes, *-axes))
            self._to_point = reach * domain.rounding
        self._to_action = np.linalg.pinv(self._to_point)

    def point(self, action: Array) -> Array:
        return self._domain.project(self._domain.center + self._to_point @ action)

    def points(self, actions: Array) -> Array:
        """`point` for each row."""
        targets = self._domain.center + actions @ self._to_point.T
        if not math.isfinite(targets.sum()):
            raise ArithmeticError("The search has diverged: it proposed a point that is not finite.")
        return self._domain.project_each(targets)

    def action(self, point: Array) -> Array:
        """The coordinates of a point, or of each row of an array of points."""
        return (point - self._domain.center) @ self._to_action.T

    def excess(self, actions: Array, points: Array) -> Array:
        """How far each action overshot the point that it played, as a squared distance.

        The loss is flat out there, so a search that is not charged for this drifts off and cannot come back
        when the losses change. On a finite set, where every action is rounded, only leaving the cube counts.
        """
        allowed = actions.clip(-1, 1) if self._domain.finite else self.action(points)
        overshoot = actions - allowed
        squares: Array = np.vecdot(overshoot, overshoot)
        return squares


class ActionList:
    """For a method that chooses among actions: maps a number to that action of a finite set."""

    def __init__(self, domain: Domain) -> None:
        if not domain.finite:
            raise Unsupported("it needs a finite set")
        self.listed = list_actions(domain)

    def points(self, actions: Array) -> Array:
        return np.asarray(self.listed[actions.astype(np.int64)])

    def excess(self, actions: Array, points: Array) -> Array:
        return np.zeros(len(actions))
