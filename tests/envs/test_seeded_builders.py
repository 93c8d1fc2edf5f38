"""Ids whose builder has a parameter named `rng`."""

import gymnasium as gym
import numpy as np
import pytest
from own_domains import planes
from properties import check_constants_and_hints

import bco_gym
from bco_gym import InputError, domains, losses


@pytest.fixture
def registered():
    def register(build):
        bco_gym.register("Drawn-v0", build)
        return "Drawn-v0"

    yield register
    gym.registry.pop("Drawn-v0", None)


def by_hand(env, seed):
    env.reset(seed=seed)
    agent, done = bco_gym.make_agent("fkm", env.unwrapped.problem, seed=seed), False
    while not done:
        (loss,), _, done, _, info = env.step(agent.act())
        assert env.observation_space.contains(np.array([loss]))
        agent.observe(loss)
    return info["regret"]


def test_the_optimum_is_that_of_the_arrays_drawn_for_the_seed(registered):
    drawn = []

    def build(rng):
        drawn.append(rng.normal(size=(40, 3)))
        return domains.Ball(3), losses.Linear(drawn[-1])

    env, found = gym.make(registered(build)), []
    for seed in (0, 1, 0):
        found.append(bco_gym.play(env, "center", seed=seed).regret)
        assert found[-1] == pytest.approx(np.linalg.norm(drawn[-1].sum(axis=0)))
    assert found[0] == found[2] != found[1]


def test_every_interface_meets_the_same_instances(registered):
    env_id, seeds = registered(planes), [4, 5]
    regrets = [bco_gym.play(env_id, "fkm", seed=seed, dim=2).regret for seed in seeds]
    env = gym.make(env_id, dim=2)
    fingerprint = env.unwrapped.fingerprint()
    assert [by_hand(env, seed) for seed in seeds] == pytest.approx(regrets)
    assert env.unwrapped.fingerprint() == fingerprint
    wrapped = gym.wrappers.TransformReward(env, lambda reward: reward)
    assert bco_gym.play(wrapped, "fkm", seed=4).regret == pytest.approx(regrets[0])
    results = bco_gym.evaluate("fkm", envs=f"{env_id}(dim=2)", seeds=seeds, jobs=1, progress=False)
    assert results.runs.regret.tolist() == regrets

    copies = gym.make_vec(env_id, 2, dim=2)
    copies.reset(seed=4)
    *_, info = [copies.step(np.zeros((2, 2))) for _ in range(40)][-1]
    assert info["regret"] == pytest.approx(results.runs.center_regret)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda rng: (domains.Ball(2, rng.uniform(1, 2)), losses.Linear(np.ones((5, 2)))), "same domain"),
        (lambda rng: (domains.Ball(2), losses.Linear(np.ones((rng.integers(5, 500), 2)))), "same horizon"),
        (lambda rng: (domains.Ball(2), losses.Linear(np.random.default_rng().random((5, 2)))), "its argument rng"),
    ],
)
def test_a_builder_that_breaks_the_contract_is_refused_before_any_run(registered, build, message):
    with pytest.raises(InputError, match=message):
        gym.make(registered(build))


def test_a_matrix_a_round_gives_its_own_losses_hints_and_bounds():
    rng = np.random.default_rng(0)
    roots, centers = rng.normal(size=(6, 3, 3)), losses.Independent(losses.Normal(3, 0.01)) + np.ones(3)
    matrices = roots @ roots.mT
    env = bco_gym.BCOEnv(domains.Ball(3), losses.Quadratic(centers, matrices), reveal_curvature=True)
    spectra = np.linalg.eigvalsh(matrices)
    assert (env.problem.strong_convexity, env.problem.smoothness) == pytest.approx((spectra.min(), spectra.max()))
    check_constants_and_hints(env, seeds=2, rounds=6)
    info = env.reset(seed=0)[1]
    for matrix, spectrum, x in zip(matrices, spectra, rng.uniform(-0.5, 0.5, (6, 3))):
        assert info["curvature"]["strong_convexity"] == pytest.approx(matrix)
        assert info["curvature"]["smoothness"] == pytest.approx(spectrum[-1])
        assert env.loss_at([x, 0 * x, -x]) @ [1, -2, 1] == pytest.approx(x @ matrix @ x)
        *_, info = env.step(x)
    matrices[4] *= -1
    with pytest.raises(InputError, match=r"curvature\[4\] must be symmetric and positive"):
        losses.Quadratic(centers, matrices)
    with pytest.raises(InputError, match="a 3 × 3 matrix for each round"):
        losses.Quadratic(centers, matrices[:, :2, :2])


def test_a_builder_that_has_changed_never_meets_its_old_optimum(registered):
    scale = [1.0]
    env = gym.make(registered(lambda rng: (domains.Ball(2), losses.Linear(scale[0] * rng.normal(size=(5, 2))))))
    bco_gym.play(env, "center", seed=3)
    scale[0] = 2.0
    with pytest.raises(InputError, match="make the environment again"):
        bco_gym.play(env, "center", seed=3)


def test_constraints_are_drawn_for_each_seed_and_override_a_stated_minimum(registered):
    limits = []

    def build(rng):
        limits.append(rng.uniform(0.1, 0.4))
        bowl = losses.Function(lambda t, x: (x[0] - 0.5) ** 2, 10, gradient=lambda t, x: 2 * x - 1, minimum=0)
        return domains.Ball(1), bowl, [losses.Linear(losses.Constant([1]), -limits[-1])]

    env = gym.make(registered(build))
    for seed in (0, 1):
        run = bco_gym.play(env, "center", seed=seed)
        assert [*run.best_point, *run.multipliers] == pytest.approx([limits[-1], 1 - 2 * limits[-1]], abs=1e-3)
        env.reset(seed=seed)
        assert env.step(np.zeros(1))[4]["cost"] == pytest.approx([-limits[-1]])
