"""The steps of the proof in docs/guarantee.md. The theorem's own bound is too loose to fail in a short run."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from driving import InPython, drive

from bco_agents.adaptive.coordinates import embed, locate, new_coordinates
from bco_agents.adaptive.guard import fallback
from bco_agents.adaptive.guard.wrapper import Guarded
from bco_gym import CompiledAgent, Problem, domains, interpreted, make_agent, play, suite
from bco_gym.compiled_agent import Kernels
from bco_gym.envs.resolve import resolve_env
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import copy
from bco_gym.numerics.sampling import new_stream

DOMAINS = [
    domains.Ellipsoid([1, 0], [[2.0, 1.0], [1.0, 3.0]]),
    domains.Box([0, -1, 2], [1, 3, 2]),
    domains.Simplex(3),
    domains.Polytope([[1, 1], [-1, 0], [0, -1], [1, -1]], [1, 0, 0, 0.5]),
    domains.MSets(4, 2),
    domains.Finite([[0, 0, 1], [1, 0, 1], [0, 3, 1], [0.2, 0.2, 1]]),
]
OBLIVIOUS = [name for name in suite("adversarial").envs if not resolve_env(name).problem.reactive]


class Spot(NamedTuple):
    point: np.ndarray


@kernel
def stand(state, x):
    copy(x, state.point)


@kernel
def learn_nothing(state, loss):
    pass


class Stubborn(CompiledAgent):
    kernels = Kernels(stand, learn_nothing)

    def __init__(self, problem, rng, point):
        super().__init__(problem, Spot(np.array(point)))


@pytest.mark.parametrize("name", OBLIVIOUS)
def test_it_rescues_an_agent_that_stands_at_the_worst_point(name):
    env = resolve_env(name, pieces=1)
    domain, best = env.problem.domain, play(env, "center", seed=10**6).best_point
    worst = domain.minimize_linear(best - domain.center)
    run = play(env, lambda problem, rng: Guarded(problem, rng, lambda p, r: Stubborn(p, r, worst)), seed=10**6)
    assert run.compiled and run.relative_regret < 1 and run.regret < run.regret_bound


@pytest.mark.parametrize("domain", DOMAINS, ids=repr)
def test_the_debt_keeps_to_its_limit(domain):
    rng = np.random.default_rng(0)
    cost = rng.normal(size=domain.dim)
    agent = Guarded(Problem(domain), rng, lambda p, r: Stubborn(p, r, domain.minimize_linear(-cost)))
    guard, chances = agent.state.guard, []
    account = guard.account[0]
    with interpreted():
        for t in range(400):
            agent.observe(float(cost @ (x := agent.act())) * (1 if t < 30 else 100))  # a sudden rise in scale
            chances.append(guard.chances[0])
            assert account.debt <= 2 * math.sqrt(account.squares) + Guarded.CREDIT * account.largest
            assert domain.contains(x)
    assert np.mean(np.array(chances[-100:]) > 0) > 0.8


@pytest.mark.parametrize("domain", DOMAINS, ids=repr)
def test_the_estimates_are_unbiased_and_the_radius_holds(domain):
    rng, coordinates, x = np.random.default_rng(0), new_coordinates(domain), np.zeros(domain.dim)
    learner, cost = (
        fallback.new_fallback(domain, coordinates, coordinates.region.center, 1.0),
        rng.normal(size=domain.dim),
    )
    stream, play, estimates = new_stream(rng), coordinates.region.center.copy(), []
    with interpreted():
        for _ in range(2000):
            fallback.ask(learner, coordinates.region, stream, 0, 0.5, 1.0, play)
            embed(x, coordinates, play)
            estimates.append(0.5 * cost @ (x - domain.center) * learner.estimates[0])
    corners = np.array([domain.minimize_linear(direction) for direction in rng.normal(size=(30, domain.dim))])
    if domain.finite:
        expected = (learner.corners - domain.center) @ cost
        points = np.linalg.lstsq(np.c_[learner.corners, np.ones(len(expected))].T, np.c_[corners, np.ones(30)].T)[0].T
    else:
        shrink = 1 / (1 + fallback.SPREAD * math.sqrt(domain.rank))
        expected = shrink * (domain.axes @ cost if coordinates.axes.size else cost - cost.mean())
        points = np.array([locate(domain, coordinates, corner) - coordinates.region.center for corner in corners])
        for direction in rng.normal(size=(30, domain.rank)):
            edge = direction / np.linalg.norm(direction) @ learner.frame[:, : len(expected)]
            with interpreted():
                embed(x, coordinates, coordinates.region.center + (1 + 1 / domain.rank) * learner.radius * edge)
            assert domain.contains(x)
    errors = np.std(estimates, axis=0) / math.sqrt(len(estimates))
    assert (np.abs(np.mean(estimates, axis=0) - expected) <= 4 * errors).all()
    assert np.linalg.norm(points, axis=1).max() <= fallback.norm_bound(domain, coordinates, learner) + 1e-9


def test_the_bound_is_the_manuals():
    rounds, known = 10**8, {"horizon": 10**8, "bound": 0.5}
    regret = (3 + math.sqrt(2) / 1.5 * (1 / 1.2 + 7) / 0.75) * math.sqrt(3 * rounds) * (1000 * (rounds + 1e7)) ** 0.25
    for name, credit in (("auto", 100 + 300_000), ("guarded", 5 + 20)):
        bound = make_agent(name, Problem(domains.Ball(3), reactive=True, **known)).regret_bound()
        assert bound == pytest.approx(1.05 * (credit + 1000 * math.sqrt(1e7) + 2 * math.sqrt(rounds) + regret))
        assert make_agent(name, Problem(domains.Ball(3), horizon=4 * 10**8, bound=1)).regret_bound() < 2 * 4 * 10**8
        for problem in (Problem(domains.Ball(3), noise=0.1, **known), Problem(domains.Arms(3), **known)):
            assert make_agent(name, problem).regret_bound() is None


def test_it_plays_alike_around_a_python_agent():
    problem = Problem(domains.Ball(2), horizon=100, bound=1)
    with interpreted():
        compiled, plain = (
            drive(make_agent("guarded", problem, 0, agent=inner), 100) for inner in ("scrible", InPython)
        )
    assert (compiled == plain).all()
