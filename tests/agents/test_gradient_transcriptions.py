"""Each gradient learner against its update in slow NumPy, on a copy of the learner's random stream."""

import numpy as np
import pytest
from transcription import DOMAINS, curved_game

from bco_gym import BCOEnv, losses, make_agent, play
from bco_gym.numerics.sampling import sample_normal

T = 300
pytestmark = pytest.mark.parametrize("shape", DOMAINS)
delays = pytest.mark.parametrize("rules", [{}, {"delay": 4}, {"delay": 1, "jitter": 6}], ids=str)


class Replay:
    def __init__(self, shape, name, rules, **parameters):
        self.env, self.flying = curved_game(DOMAINS[shape](), T, **rules), []
        self.env.reset(seed=0)
        problem, self.domain = self.env.problem, self.env.problem.domain
        self.agent = make_agent(name, problem, seed=1, **parameters)
        self.stream, self.simplex = self.agent.state.descent.stream.copy(), shape == "simplex"
        self.d, self.r, self.R = self.domain.rank, self.domain.inner_radius, self.domain.radius
        self.C, self.L, self.sigma = problem.bound, problem.lipschitz, problem.strong_convexity
        self.slope = self.L * (3 + self.R / self.r)
        self.delta = min(T**-0.25 * np.sqrt(self.R * self.d * self.C / self.slope), self.r / 2)
        self.eta = self.R * self.delta / (self.d * self.C * np.sqrt(T))

    def direction(self):
        basis = self.domain.basis
        sample_normal(normal := np.empty(self.domain.dim if self.simplex else self.d), self.stream)
        u = (basis @ normal if self.simplex else normal) @ basis
        return u / np.linalg.norm(u)

    def play(self, y):
        np.testing.assert_allclose(self.agent.act(), y, atol=1e-7)
        self.agent.observe(f := self.env.step(self.agent.act())[0][0])
        return f

    def arrivals(self, y, u):
        """Play y, and return the loss and the direction of each play that then arrives."""
        rules = self.env.rules
        if not rules.longest_delay:
            return [(self.play(y), u)]
        ticket, x = self.agent.ask()
        np.testing.assert_allclose(x, y, atol=1e-7)
        self.flying.append((ticket, u))
        (f,), *_, info = self.env.step(x)
        arrived = info.get("arrived", [(len(self.flying) - 1 - rules.delay, f)] * (not info["empty"]))
        for number, f in arrived:
            self.agent.tell(self.flying[number][0], f)
        return [(f, self.flying[number][1]) for number, f in arrived]

    def project(self, x):
        center, shrink = self.domain.center, 1 - self.delta / self.r
        return center + shrink * (self.domain.project(center + (x - center) / shrink) - center)


@delays
@pytest.mark.parametrize("name", ["fkm", "residual"])
@pytest.mark.parametrize("step", [1, 20])
def test_flaxman_and_residual(shape, name, step, rules):
    run = Replay(shape, name, rules, step=step)
    x, last = run.domain.center, 0.0
    for _ in range(50):
        drawn = run.direction()
        for f, u in run.arrivals(x + run.delta * drawn, drawn):
            x = run.project(x - step * run.eta * run.d / run.delta * (f - last) * u)
            last = f if name == "residual" else 0.0
    np.testing.assert_allclose(run.agent.point, x, atol=1e-7)


@delays
def test_agarwal(shape, rules):
    run = Replay(shape, "agarwal", rules)
    best = (run.d**2 * run.C**2 * (1 + np.log(T)) / (run.sigma * run.slope * T)) ** (1 / 3)
    x, run.delta, t = run.domain.center, min(best, run.r / 2), rules.get("delay", 0) + rules.get("jitter", 0) / 2
    for _ in range(50):
        drawn = run.direction()
        for f, u in run.arrivals(x + run.delta * drawn, drawn):
            t += 1
            x = run.project(x - run.d / run.delta * f * u / (run.sigma * t))


@delays
def test_pbgd(shape, rules):
    run = Replay(shape, "pbgd", rules)
    count = int(np.ceil(np.log2(T) / 2)) + 1
    weights = np.array([(count + 1) / count / (i * (i + 1)) for i in range(1, count + 1)])
    experts, epsilon = np.tile(run.domain.center, (count, 1)), np.sqrt(2 / T) * run.delta / (run.d * run.C * run.R)
    for _ in range(50):
        drawn = run.direction()
        for f, u in run.arrivals(weights @ experts + run.delta * drawn, drawn):
            g = run.d / run.delta * f * u
            weights = weights * np.exp(-epsilon * (experts - weights @ experts) @ g)
            weights /= weights.sum()
            experts = np.array([run.project(expert - 2**i * run.eta * g) for i, expert in enumerate(experts)])


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize("sigma", [0, 2])
def test_ogd(shape, sigma, delay):
    domain = DOMAINS[shape]()
    vectors = np.random.default_rng(0).normal(0.3, size=(T, domain.dim))
    env = BCOEnv(domain, losses.Quadratic(vectors, sigma) if sigma else losses.Linear(vectors), delay=delay)
    run = play(env, "ogd", record=True)
    x, reach = domain.center, 2 * domain.radius / (env.problem.lipschitz * np.sqrt(2 * (1 + 2 * delay)))
    for t in range(T):
        np.testing.assert_allclose(run.points[t], x, atol=1e-7)
        if (told := t - delay) >= 0:
            g = sigma * (run.points[told] - vectors[told]) if sigma else vectors[told]
            x = domain.project(x - g * (1 / (sigma * (t + 1)) if sigma else reach / np.sqrt(told + 1)))
    assert run.compiled and run.informed and not run.projected_rounds
    assert np.isnan(run.regret_bound) if sigma and delay else run.regret < run.regret_bound


def test_two_point(shape):
    run = Replay(shape, "two-point", {"queries": 2})
    x, run.delta = run.domain.center, run.r / (2 * np.sqrt(T))
    for _ in range(50):
        u = run.direction()
        g = run.d / (2 * run.delta) * (run.play(x + run.delta * u) - run.play(x - run.delta * u)) * u
        x = run.project(x - run.R / (run.L * np.sqrt(run.d * T)) * g)


@delays
def test_frank_wolfe(shape, rules):
    run = Replay(shape, "frank-wolfe", rules, step=40)
    center, block, epsilon = run.domain.center, int(np.ceil(T**0.5)), run.R**2 / (2 * T**0.5)
    eta = 40 * run.R / np.sqrt(T * ((run.d * run.C / run.delta) ** 2 + (block - 1) * run.L**2))
    x, estimates, calls = center, [], 0
    for _ in range(6 * block):
        drawn = run.direction()
        for f, u in run.arrivals(x + run.delta * drawn, drawn):
            estimates.append(run.d / run.delta * f * u)
            target = center - eta * np.sum(estimates, axis=0)
            while len(estimates) % block == 0:
                calls += 1
                vertex = center + (1 - run.delta / run.r) * (run.domain.minimize_linear(x - target) - center)
                if (gap := (x - target) @ (x - vertex)) > 0:
                    x = x + min(1, gap / np.sum((vertex - x) ** 2)) * (vertex - x)
                if gap <= epsilon:
                    assert np.linalg.norm(x - run.project(target)) <= np.sqrt(2 * epsilon)
                    break
    np.testing.assert_allclose(run.agent.point, x, atol=1e-7)
    assert run.agent.figures() == {"oracle_calls": calls}
    assert np.abs(x - center).max() > 1e-3
