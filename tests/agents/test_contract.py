"""What every registered compiled learner promises."""

import contextlib
import functools
import inspect
import pickle
from importlib.metadata import entry_points

import numpy as np
import pytest

import bco_gym
from bco_gym import BCOEnv, CompiledAgent, InputError, Problem, Unsupported, domains, losses, make_agent
from bco_gym.agent import agent_rng, extra_keywords
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.envs.resolve import resolve_env
from bco_gym.numerics.interpreter import interpreting

_FACTORIES = {
    entry.name: entry.load()
    for entry in entry_points(group="bco_gym.agents")
    if entry.module.startswith("bco_agents.") and ".outside." not in entry.module
}
LEARNERS = {name: cls for name, cls in _FACTORIES.items() if isinstance(cls, type) and issubclass(cls, CompiledAgent)}
# A learner around another costs a long compilation, so its short tests are interpreted and it skips the long ones.
WRAPPING = [
    name for name, cls in LEARNERS.items() if "agent" in inspect.signature(cls).parameters or name.endswith("-centered")
]
PLAIN = [name for name in LEARNERS if name not in WRAPPING]
SIMULATED = [id for id, entry in CATALOGUE.items() if entry.extra is None]
HOMES = ["BCO-Polytope-v0", "BCO-Polytope-v0(queries=2)", "BCO-Arms-v0", "BCO-Quadratic-v0(dim=1)"]


@functools.cache
def home_of(name):
    """The first of the `HOMES` that the learner does not decline."""
    for id in HOMES:
        with contextlib.suppress(Unsupported), bco_gym.interpreted():
            make_agent(name, (env := resolve_env(id, horizon=40 if name in WRAPPING else 300)).problem)
            break
    return env


def protocol(name):
    return home_of(name).rules.in_force


# Those that take curved losses on any convex set, and among them those that have a step to be pushed.
CONTINUOUS = [
    name for name in PLAIN if home_of(name).name == "BCO-Polytope-v0" and ".finite." not in LEARNERS[name].__module__
]
STEPPED = [name for name in CONTINUOUS if "step" in LEARNERS[name].search_space]


@pytest.fixture(params=LEARNERS)
def name(request):
    with bco_gym.interpreted() if request.param in WRAPPING else contextlib.nullcontext():
        yield request.param


def play_by_hand(env, agent, seed, pickled_at=()):
    info, done, plays = env.reset(seed=seed)[1], False, 0
    while not done:
        agent.hint(info["curvature"])
        action = agent.act()
        if (plays := plays + 1) in pickled_at:
            agent = pickle.loads(pickle.dumps(agent))
        (loss,), _, done, _, info = env.step(action)
        agent.observe(loss, **extra_keywords(agent, info["gradient"], info.get("cost", ())))
    return info


def assert_sound(run):
    assert run.compiled != interpreting() and run.projected_rounds == 0 and np.isfinite(run.regret)
    assert not run.regret_bound < 0 and not np.isinf(run.regret_bound)


def test_a_hand_written_loop_equals_the_compiled_one_even_if_pickled_midway(name):
    env = home_of(name).with_protocol(reveal_curvature=True, reveal_gradient=True)
    run = bco_gym.play(env, name, seed=3)
    info = play_by_hand(env, make_agent(name, env.problem, seed=3), 3, pickled_at=(1, 25))
    assert run.compiled != interpreting() and info["total_loss"] == run.total_loss
    assert bco_gym.play(env, name, seed=4).total_loss != run.total_loss


@pytest.mark.parametrize("name", PLAIN)
def test_it_plays_feasibly_on_every_environment_of_its_track(name):
    for id in SIMULATED:
        # An adversary that reacts, or a constraint, makes another loop to compile; their own tests play some of those.
        problem = resolve_env(id, horizon=200).problem
        unusual = problem.reactive or problem.constraints
        try:
            with bco_gym.interpreted() if unusual else contextlib.nullcontext():
                assert_sound(bco_gym.play(id, name, horizon=12 if unusual else 200, **protocol(name)))
        except Unsupported:
            assert name not in CONTINUOUS or resolve_env(id, horizon=200).problem.domain.finite


@pytest.mark.parametrize("name", CONTINUOUS)
def test_any_dimension_and_horizon(name):
    for id in ("BCO-Quadratic-v0", "BCO-Trap-v0", "BCO-Polytope-v0", "BCO-Portfolio-v0"):
        for dim, horizon in ((1, 500), (2, 1), (3, 2), (20, 3), (100 if "Polytope" not in id else 30, 30)):
            dim = max(dim, 2) if "Portfolio" in id else dim
            assert_sound(bco_gym.play(id, name, dim=dim, horizon=horizon, **protocol(name)))


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_constant_losses(name, level):
    domain = domains.Simplex(3) if name in CONTINUOUS else home_of(name).sequence.domain
    env = BCOEnv(
        domain, losses.Linear(np.zeros((40 if name in WRAPPING else 500, domain.dim))) + level, **protocol(name)
    )
    assert_sound(run := bco_gym.play(env, name))
    assert run.regret == pytest.approx(0, abs=1e-9)


def test_the_scale_of_the_losses_does_not_change_the_play(name):
    def scaled_by(scale):
        env = home_of(name)
        scaled = BCOEnv(env.sequence.domain, scale * env.sequence.losses, horizon=min(100, env.plays), **protocol(name))
        assert_sound(run := bco_gym.play(scaled, name))
        return run.regret / scale, run.regret_bound / scale

    plain = pytest.approx(scaled_by(1.0), rel=1e-5, nan_ok=True)
    assert scaled_by(2.0**-20) == plain and scaled_by(2.0**20) == plain


@functools.cache
def pressed(shape, horizon, queries=1):
    """A constant linear loss that drives a learner into an oblique facet, or a corner of a thin polytope."""
    if shape == "oblique":
        rows = np.vstack([np.eye(5), -np.eye(5), np.arange(1, 6) / 15])
        domain, slope = domains.Polytope(rows, [1] * 10 + [0.2]), -rows[-1]
    else:
        rows = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0] * np.geomspace(1, 1e6, 5)[:, None]
        domain, slope = domains.Polytope(np.vstack([rows, -rows]), np.ones(10)), rows.mean(axis=0)
    return BCOEnv(domain, losses.Linear(losses.Constant(slope)), horizon=horizon, queries=queries)


@pytest.mark.parametrize("name", STEPPED)
@pytest.mark.parametrize("shape", ["oblique", "thin"])
def test_large_steps_against_the_boundary(name, shape):
    for step, horizon in ((1, 10**4), (10, 10**4), (100, 10**4), (100, 5 * 10**4)):
        assert_sound(bco_gym.play(pressed(shape, horizon, **protocol(name)), f"{name}(step={step})"))


@pytest.mark.parametrize("name", STEPPED)
def test_the_corners_of_the_search_space_are_safe(name):
    space = {key: ends for key, ends in LEARNERS[name].search_space.items() if key in ("step", "radius")}
    for corner in np.ndindex(*[2] * len(space)):
        agent = functools.partial(LEARNERS[name], **{key: space[key][end] for key, end in zip(space, corner)})
        for id in ("BCO-Regression-v0", "BCO-Portfolio-v0", "BCO-Skewed-v0", "BCO-Trap-v0"):
            assert_sound(bco_gym.play(id, agent, horizon=2000, **protocol(name)))


@pytest.mark.parametrize("name", STEPPED)
def test_the_point_is_feasible_and_a_bad_step_is_refused(name):
    problem = home_of(name).problem
    agent = LEARNERS[name](problem, agent_rng(0))
    np.testing.assert_allclose(agent.point, problem.domain.center, atol=1e-12)
    for _ in range(20):
        agent.observe(agent.act()[0] / 2, **extra_keywords(agent, np.eye(problem.domain.dim)[0] / 2))
    assert problem.domain.contains(agent.point) and not np.allclose(agent.point, problem.domain.center)
    with pytest.raises(InputError, match="step"):
        LEARNERS[name](problem, agent_rng(0), step=-1)


@pytest.mark.parametrize(
    ("spec", "known", "message"),
    [
        ("scrible", {"bound": 1}, "horizon"),
        ("scrible", {"horizon": 9}, "bound"),
        ("fkm", {"horizon": 9, "bound": 1}, "lipschitz"),
        ("saha-tewari", {"horizon": 9, "bound": 1}, "lipschitz"),
        ("adabco-smooth(hints=False)", {"bound": 1}, "lipschitz"),
        ("adabco-lipschitz(hints=False)", {"bound": 1}, "lipschitz"),
        ("two-point", {"horizon": 9, "lipschitz": 1}, "queries=2"),
    ],
)
def test_a_missing_constant_is_named(spec, known, message):
    with pytest.raises(Unsupported, match=message):
        make_agent(spec, Problem(domains.Ball(2), **known))


@pytest.mark.parametrize(
    ("spec", "env"),
    [
        ("scrible", "BCO-Quadratic-v0"),
        ("scrible(step=100)", "BCO-Ball-v0"),
        ("optimistic-scrible", "BCO-Quadratic-v0"),
        ("hazan-levy", "BCO-Logistic-v0"),
        ("adabco-smooth", "BCO-Absolute-v0"),
        ("adabco-smooth(step=100)", "BCO-Quadratic-v0"),
        ("agarwal", "BCO-Ball-v0"),
    ],
)
def test_no_bound_is_claimed_where_an_assumption_fails(spec, env):
    assert np.isnan(bco_gym.play(env, spec, horizon=200).regret_bound)
