import functools
import pickle

import numpy as np
import pytest
from sample_schedules import delta, eta

import bco_gym
from bco_agents.barrier.adabco import AdaBCO
from bco_gym import InputError, Problem, domains, make_agent
from bco_gym.envs.resolve import resolve_env
from bco_gym.numerics.jit import kernel

ENV = "BCO-Regression-v0(horizon=300)"
PLAIN = functools.partial(AdaBCO, eta=eta, delta=delta)
COMPILED = functools.partial(AdaBCO, eta=kernel(eta), delta=kernel(delta))


def test_python_schedules_and_kernels_give_the_same_run():
    plain, compiled = bco_gym.play(ENV, PLAIN), bco_gym.play(ENV, COMPILED)
    assert compiled.compiled and not plain.compiled and plain.projected_rounds == 0
    assert (plain.regret, plain.regret_bound) == pytest.approx((compiled.regret, compiled.regret_bound))


@pytest.mark.parametrize("factory", [PLAIN, COMPILED])
def test_it_pickles_with_its_schedules(factory):
    agent = make_agent(factory, Problem(domains.Ball(2), bound=1), seed=0)
    agent.observe(agent.act()[0])
    twin = pickle.loads(pickle.dumps(agent))
    np.testing.assert_array_equal(twin.act(), agent.act())


def test_compiled_schedules_reach_a_worker():
    results = bco_gym.evaluate([COMPILED], envs=[ENV], seeds=[0], jobs=1, progress=False)
    assert results.runs["regret"].item() == bco_gym.play(ENV, COMPILED).regret, results.runs["traceback"].item()


def test_constant_schedules_give_scrible():
    env, step = "BCO-Ball-v0(horizon=300)", np.sqrt(np.log(300) / 300) / 5
    constant = functools.partial(AdaBCO, eta=lambda now: step, delta=lambda now: 1)
    assert bco_gym.play(env, constant).regret == pytest.approx(bco_gym.play(env, "scrible(exact=True)").regret)


@pytest.mark.parametrize("schedule", [{"eta": lambda now: np.nan}, {"delta": lambda now: 0.0}, {"eta": 0.1}])
def test_a_bad_schedule_is_refused(schedule):
    with pytest.raises(InputError, match=next(iter(schedule))):
        bco_gym.play(ENV, functools.partial(PLAIN, **schedule))


@pytest.mark.parametrize("env", ["BCO-Quadratic-v0", "BCO-Trap-v0", "BCO-Portfolio-v0"])
def test_scalar_curvature_keeps_the_linear_time_factor(env):
    domain = resolve_env(env).problem.domain
    agent = make_agent("adabco-smooth", Problem(domain, bound=1), seed=0)
    for matrix, dense in ((np.eye(5), False), (np.diag(np.arange(5.0)), True)):
        agent.hint({"strong_convexity": matrix, "smoothness": 4.0, "lipschitz": 1.0})
        agent.observe(agent.act()[0])
        assert agent.state.rounds[0].dense == dense


def test_a_negative_hint_is_refused():
    agent = make_agent("adabco-smooth", Problem(domains.Ball(2), bound=1), seed=0)
    with pytest.raises(InputError, match="smoothness must be a number, zero or more"):
        agent.hint({"strong_convexity": np.eye(2), "smoothness": -1.0, "lipschitz": 1.0})
    with pytest.raises(InputError, match="semidefinite"):
        agent.hint({"strong_convexity": -np.eye(2), "smoothness": 1.0, "lipschitz": 1.0})
