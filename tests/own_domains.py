"""Sets written as a user would write them. Each can also state itself to cvxpy, which knows nothing of its methods."""

import numpy as np

from bco_gym import domains, losses


class HalfDisc(domains.Domain):
    center = np.array([0.0, 0.4])

    def project(self, x):
        x[1] = max(x[1], 0)  # in place, as people do
        return x / max(1, np.linalg.norm(x))

    def minimize_linear(self, cost):
        return -cost / np.linalg.norm(cost) if cost[1] < 0 else [-1 if cost[0] > 0 else 1, 0]

    def constraints(self, x, cp):
        return [cp.norm(x) <= 1, x[1] >= 0]


def onto_simplex(values):
    excess = (np.sort(values)[::-1].cumsum() - 1) / np.arange(1, values.size + 1)
    return np.maximum(values - excess.max(), 0)


class Spectraplex(domains.Domain):
    """Density matrices: a curved set with no interior."""

    def __init__(self, n):
        self.n, self.dim, self.center = n, n * n, list(np.eye(n).ravel() / n)

    def _eigen(self, x):
        matrix = x.reshape(self.n, self.n)
        return np.linalg.eigh((matrix + matrix.T) / 2)

    def project(self, x):
        values, vectors = self._eigen(x)
        return (vectors * onto_simplex(values) @ vectors.T).ravel()

    def minimize_linear(self, cost):
        least = self._eigen(cost)[1][:, 0]
        return np.outer(least, least).ravel()

    def constraints(self, x, cp):
        matrix = cp.Variable((self.n, self.n), PSD=True)
        return [x == cp.vec(matrix, order="C"), cp.trace(matrix) == 1]


class Brick(domains.Domain):
    """A box far from the origin, with unequal sides, whose centre is not its middle."""

    def __init__(self, sides):
        self.least, self.most = np.full(len(sides), 3.0), 3.0 + np.array(sides)
        self.center = 0.7 * self.least + 0.3 * self.most

    def project(self, x):
        return x.clip(self.least, self.most)

    def minimize_linear(self, cost):
        return np.where(cost > 0, self.least, self.most)

    def constraints(self, x, cp):
        return [x >= self.least, x <= self.most]


class Stretched(domains.Domain):
    """A triangle, in units that may differ greatly between its coordinates."""

    def __init__(self, units):
        self.corners = np.array([[-1, 0], [1, 0], [0.3, 1]]) * units
        self.center, self.known = (
            self.corners.mean(axis=0),
            domains.Polytope([[0, -1], [1, 0.7], [-1, 1.3]] / np.array(units), [0, 1, 1]),
        )

    def project(self, x):
        return self.known.project(x)

    def minimize_linear(self, cost):
        return self.corners[np.argmin(self.corners @ cost)]


# Builders that `evaluate` sends to a worker with their whole module, which a module of tests would make slow.


def half_disc(rng):
    return HalfDisc(), losses.Quadratic(rng.normal([1, 1], 0.1, size=(60, 2)))


def planes(rng, dim=3, horizon=40):
    return domains.Ball(dim), losses.Linear(rng.normal(size=(horizon, dim)) + 0.3)
