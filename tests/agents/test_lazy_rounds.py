"""A kept factor, against the true Hessian and leader; and Exp2's batches, against their definition."""

import numpy as np
import pytest
from driving import uncompiled  # noqa: F401
from transcription import DOMAINS, Leader, curved_game, linear_game

import bco_gym
from bco_agents.barrier.adabco import LAZY_RATIO
from bco_agents.barrier.anchor import RATIO
from bco_gym import InputError, Problem, domains, make_agent
from bco_gym.envs.resolve import resolve_env


def factored(leader):
    d = leader.point.size
    root = (np.eye(d) + leader.factor.upper[:d, :d].T) * leader.factor.root
    return root @ root.T


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("scrible", [False, "sphere"]),
        ("saha-tewari", [False, "smooth"]),
        ("hazan-levy", [True]),
        ("optimistic-scrible", [False]),
        ("saha-tewari-centered", [False]),
        ("adabco-smooth", [True, True, False]),
        ("adabco-smooth-centered", [True, True]),
    ],
)
def test_lazy_may_be_given_by_its_place(name, others):
    problem = Problem(DOMAINS["flat polytope"](), horizon=10, bound=1, lipschitz=1, smoothness=1)
    agent = type(make_agent(name, problem))(problem, np.random.default_rng(0), 1.0, 1.0, *others, True)
    assert agent.state.leader.anchor.ratio > 1


@pytest.mark.parametrize(
    ("name", "matrix"),
    [("scrible(exact=True)", False), ("hazan-levy", False), ("adabco-smooth", False), ("adabco-lipschitz", True)],
)
def test_the_factor_stays_near_the_hessian_and_the_point_near_the_leader(name, matrix):
    domain = DOMAINS["flat polytope"]()
    env, exact = curved_game(domain, 5000, matrix), Leader(domain)
    info, agent = env.reset(seed=0)[1], make_agent(name, env.problem, seed=0, lazy=True)
    ratio = LAZY_RATIO if agent.wants_curvature else RATIO
    local, anchors = domain.axes @ domain.basis.T, set()
    push = 0.1 if agent.wants_curvature else 1.0  # losses that all point one way, so that it moves far
    for _ in range(40):
        agent.hint(hint := info["curvature"])
        x, y = exact.local(agent.point), agent.act()
        now = agent.state.rounds[0] if agent.wants_curvature else agent.state
        Q = domain.basis @ hint["strong_convexity"] @ domain.basis.T
        if not agent.wants_curvature:
            Q = getattr(now, "sigma", 0.0) * np.eye(exact.d)
        kept = np.linalg.solve(local, np.linalg.solve(local, factored(agent.state.leader)).T)
        true, offset = exact.barrier(x)[2] + now.eta * (exact.curvature() + Q), exact.local(y) - x
        ratios = np.linalg.eigvals(np.linalg.solve(kept, true)).real
        assert ratios.min() >= ratio**-2 and ratios.max() <= ratio**2
        assert offset @ kept @ offset == pytest.approx((now.delta / ratio) ** 2)
        if agent.wants_curvature:
            assert now.spread == pytest.approx(np.sqrt(np.trace(np.linalg.inv(kept)) / exact.d))
        anchors.add(agent.state.leader.anchor.slacks.tobytes())
        info, f = env.step(y)[-1], push * env.problem.bound * np.sign(offset[0])
        agent.observe(f)
        exact.x = x
        exact.update(exact.d * f * (ratio / now.delta) ** 2 * kept @ offset, now.eta, Q)
        error = exact.local(agent.point) - exact.x
        assert error @ true @ error < 0.01**2
    assert 1 < len(anchors) < 30


def test_waiting_steps_keep_up_with_the_leader():
    env = linear_game(resolve_env("BCO-Polytope-v0(dim=12)").problem.domain, 10**5)
    domain = env.problem.domain
    agent, exact, total = make_agent("scrible", env.problem, seed=0), Leader(domain), np.zeros(12)
    local, points = np.linalg.inv(domain.axes @ domain.basis.T), set()
    env.reset(seed=0)
    for _ in range(60):
        x, y = exact.local(agent.point), agent.act()
        kept, f = local @ factored(agent.state.leader) @ local.T, env.step(y)[0][0]
        total += 12 * f * RATIO**2 * kept @ (exact.local(y) - x)
        agent.observe(f)
        _, gradient, hessian = exact.barrier(exact.local(agent.point))
        gradient = gradient + agent.state.eta * total
        assert gradient @ np.linalg.solve(hessian, gradient) < 0.15**2
        points.add(x.tobytes())
    assert 15 < len(points) < 40


@pytest.mark.parametrize("name", ["scrible", "saha-tewari", "hazan-levy", "adabco-smooth", "optimistic-scrible"])
def test_lazy_play_is_feasible_under_large_steps_and_keeps_its_bound_under_the_default(name):
    env = linear_game(DOMAINS["flat polytope"](), 30)
    lazy, textbook = bco_gym.play(env, f"{name}(lazy=True)"), bco_gym.play(env, name)
    if name in ("scrible", "saha-tewari"):  # they postpone a lone Newton step, which no theorem covers
        assert np.isnan(lazy.regret_bound)
        assert lazy.regret < textbook.regret_bound * 0.7
        lazy = bco_gym.play(env, f"{name}(lazy=True, exact=True)")
    assert lazy.regret < textbook.regret_bound * 0.7 < lazy.regret_bound < textbook.regret_bound * RATIO**4
    assert lazy.projected_rounds == bco_gym.play(env, f"{name}(lazy=True, step=300)").projected_rounds == 0


def test_lazy_is_a_switch():
    with pytest.raises(InputError, match="lazy"):
        make_agent("scrible(lazy=0.1)", Problem(domains.Ball(2), horizon=9, bound=1))


def test_exp2_holds_its_distribution_for_a_batch():
    actions = np.random.default_rng(0).normal(size=(7, 3))
    env, lifted = linear_game(domains.Finite(actions), 400), np.column_stack([actions, np.ones(7)])
    env.reset(seed=0)
    agent, totals = make_agent("exp2(batch=5, exploration='uniform')", env.problem, seed=0), np.zeros(4)
    eta, gamma = agent.state.eta, agent.state.gamma
    for _ in range(20):
        hedge = np.exp(-eta * lifted @ totals) / np.exp(-eta * lifted @ totals).sum()
        moments = lifted.T * ((1 - gamma) * hedge + gamma / 7) @ lifted
        for _ in range(5):
            np.testing.assert_allclose(agent.point, hedge @ actions, atol=1e-9)
            agent.observe(loss := env.step(x := agent.act())[0][0])
            totals += loss * np.linalg.solve(moments, np.append(x, 1))
    single = make_agent("exp2(exploration='uniform')", env.problem)
    assert agent.regret_bound() - single.regret_bound() == pytest.approx(9 / 8 * 5 * eta * env.problem.bound**2 * 400)
