import functools

import numpy as np
import pytest

import bco_gym
from bco_gym.envs.resolve import resolve_env

SUITE = bco_gym.suite("constrained").envs
SEEDS, HORIZON = range(6), 600


class Holder:
    """Plays a fixed point or, among arms, random ones with that mean."""

    def __init__(self, problem, rng, point):
        self.domain, self.rng, self.point = problem.domain, rng, point

    def act(self):
        return self.rng.multinomial(1, self.point.clip(0, 1)) if self.domain.finite else self.point

    def observe(self, loss):
        pass


def score(env, choose):
    points = [choose(seed) for seed in SEEDS]
    runs = [bco_gym.play(env, functools.partial(Holder, point=x), seed=seed) for seed, x in zip(SEEDS, points)]
    return sum(run.penalized_regret for run in runs) / sum(run.center_penalized_regret for run in runs)


@pytest.mark.parametrize("env_id", SUITE)
def test_the_centre_is_feasible_and_poor_and_a_limit_binds(env_id):
    for seed in SEEDS:
        run = bco_gym.play(env_id, "center", seed=seed)
        assert run.violation == 0 and not run.solver_failed
        assert run.center_penalized_regret > max(0.05 * run.horizon, 4 * run.chance_regret)
        assert np.count_nonzero(run.multipliers) == (2 if "Limits" in env_id else 1)
        assert max(run.problem.cost_bounds) <= 1 + 1e-9


@pytest.mark.parametrize("env_id", SUITE)
def test_ignoring_the_limits_and_hiding_inside_them_score_badly(env_id):
    env = resolve_env(env_id, horizon=HORIZON)
    loss, constraints = env.sequence.losses, [each.losses for each in env.sequence.constraints]

    def best_point(losses, seed, **keywords):
        return bco_gym.play(
            bco_gym.BCOEnv(env.sequence.domain, losses, horizon=HORIZON, **keywords), "center", seed=seed
        ).best_point

    # A faint loss comes first, so that the seed draws the same constraints. A tie goes to the point nearest the centre.
    hiding, domain = 1e-9 * loss + sum(constraints), env.sequence.domain
    hiding += 0 if domain.finite else 1e-3 * bco_gym.losses.Quadratic(bco_gym.losses.Constant(domain.center))
    assert score(env, functools.partial(best_point, loss)) > 1
    assert score(env, functools.partial(best_point, hiding)) > 0.5
    assert score(env, functools.partial(best_point, loss, constraints=constraints)) < 0.2
