"""Whether the suites tell good play from bad, over several seeds: python -m pytest benchmarks/suites.py

Run it after adding an id. The tests pin the losses of those that exist, so these verdicts cannot change unseen.
"""

import functools

import numpy as np
import pytest

import bco_gym
from bco_gym import play, suite
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.envs.resolve import resolve_env
from bco_gym.losses.hindsight import Comparator
from bco_gym.losses.schedules.block import Draws, instance_key

IDS = suite("adversarial").envs
CONVEX = [env for env in IDS if CATALOGUE[env].track == "adversarial"]
SEEDS = range(10**6, 10**6 + 2)


@pytest.mark.parametrize("env_id", suite("standard").envs)
def test_standing_still_loses_and_there_is_nothing_to_memorise(env_id):
    sequence = resolve_env(env_id).sequence
    draws = [Draws([instance_key(seed)], sequence.horizon) for seed in range(20)]
    solved = [Comparator(sequence, each, points=1).solve() for each in draws]
    regrets = np.array([each.center_loss - each.best_losses[-1] for each in solved])
    assert regrets.mean() >= 0.05 * sequence.horizon and regrets.min() >= 0.01 * sequence.horizon

    # The best single point for all twenty instances, with hindsight, is the optimum of them laid end to end.
    pooled = Comparator(resolve_env(env_id, horizon=20 * sequence.horizon).sequence, draws[0], points=1)
    table = np.hstack([sequence.table(each, 0, sequence.horizon) for each in draws])
    for start in range(0, table.shape[1], sequence.block_rounds):
        pooled.absorb(table[:, start : start + sequence.block_rounds].copy())
    assert pooled.solve().best_losses[-1] - sum(each.best_losses[-1] for each in solved) >= 0.5 * regrets.sum()


@functools.cache
def a_round(env, agent, horizon):
    """The mean regret, the centre's, and what chance would give the centre."""
    runs = [play(env, agent, seed=seed, horizon=horizon, pieces=1) for seed in SEEDS]
    return np.mean([[run.regret, run.center_regret, run.chance_regret] for run in runs], axis=0) / horizon


def proved(env):
    return "saha-tewari" if env in CONVEX else "exp2"


def figure(env, agent):
    regret, center, _ = a_round(env, agent, 10**5)
    return regret / center


@pytest.mark.parametrize("env", IDS)
def test_the_centre_pays_in_every_round_and_a_proved_learner_less_and_less(env):
    (short, short_center, short_chance), (long, long_center, long_chance) = (
        a_round(env, proved(env), horizon) for horizon in (10**4, 10**5)
    )
    assert short_center > max(0.04, 4 * short_chance) and long_center > max(0.04, 4 * long_chance)
    assert long_center == pytest.approx(short_center, rel=0.35)
    assert long < 0.6 * long_center and long < short


def test_a_tracker_does_worse_than_a_proved_learner():
    tracker, safe = (np.clip([figure(env, agent) for env in CONVEX], 0, None) for agent in ("anneal", "saha-tewari"))
    assert (tracker > 0.8).sum() >= 2 and safe.mean() <= 2 / 3 * tracker.mean()


class Holder:
    """Plays a fixed point or, among arms, random ones with that mean."""

    def __init__(self, problem, rng, point):
        self.domain, self.rng, self.point = problem.domain, rng, point

    def act(self):
        return self.rng.multinomial(1, self.point.clip(0, 1)) if self.domain.finite else self.point

    def observe(self, loss):
        pass


def score(env, choose):
    points = [choose(seed) for seed in range(6)]
    runs = [bco_gym.play(env, functools.partial(Holder, point=x), seed=seed) for seed, x in zip(range(6), points)]
    return sum(run.penalized_regret for run in runs) / sum(run.center_penalized_regret for run in runs)


@pytest.mark.parametrize("env_id", suite("constrained").envs)
def test_ignoring_the_limits_and_hiding_inside_them_score_badly(env_id):
    env = resolve_env(env_id, horizon=600)
    loss, constraints = env.sequence.losses, [each.losses for each in env.sequence.constraints]

    def best_point(losses, seed, **keywords):
        return bco_gym.play(
            bco_gym.BCOEnv(env.sequence.domain, losses, horizon=600, **keywords), "center", seed=seed
        ).best_point

    # A faint loss comes first, so that the seed draws the same constraints. A tie goes to the point nearest the centre.
    hiding, domain = 1e-9 * loss + sum(constraints), env.sequence.domain
    hiding += 0 if domain.finite else 1e-3 * bco_gym.losses.Quadratic(bco_gym.losses.Constant(domain.center))
    assert score(env, functools.partial(best_point, loss)) > 1
    assert score(env, functools.partial(best_point, hiding)) > 0.5
    assert score(env, functools.partial(best_point, loss, constraints=constraints)) < 0.2
