import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import bco_gym
from bco_gym import BCOEnv, InputError, Unsupported, domains, losses, play
from bco_gym.losses import sequence
from bco_gym.meters import METERS
from bco_gym.meters.base import Meter


def noise_in(agent="center", seed=0, horizon=20_000, **rules):
    run = play("BCO-Ball-v0", agent, seed=seed, horizon=horizon, record=True, **rules)
    return run.observed - run.losses


@pytest.mark.parametrize("tails", [None, 0.5, 1.5, 30])
def test_noise_has_its_law(tails):
    draws = noise_in(noise=3, tails=tails) / 3
    assert stats.kstest(draws, (stats.t(tails) if tails else stats.norm).cdf).pvalue > 0.01
    assert abs(stats.spearmanr(draws[1:], draws[:-1]).statistic) < 0.03


def test_noise_is_the_seeds_own_and_is_never_charged():
    assert noise_in(noise=1, horizon=50) == pytest.approx(noise_in("uniform", noise=1, horizon=50), abs=1e-12)
    assert not np.allclose(noise_in(noise=1, horizon=50), noise_in(noise=1, horizon=50, seed=1), atol=0.1)
    clean, noisy = (play("BCO-Ball-v0", "uniform", noise=noise) for noise in (0, 10))
    assert (clean.total_loss, clean.best_loss) == (noisy.total_loss, noisy.best_loss)
    assert gym.make("BCO-Ball-v0", noise=10).problem.bound == 1


def test_each_query_has_noise_of_its_own():
    first, second = noise_in(noise=1, queries=2, horizon=5000).reshape(-1, 2).T
    assert np.std(first - second) == pytest.approx(2**0.5, rel=0.05)


def test_a_delay_by_hand():
    env = BCOEnv(domains.Box([-1], [1]), losses.Linear([[1], [2], [3], [4]]), delay=2)
    env.reset(seed=0)
    steps = [env.step([1]) for _ in range(3)]
    env = pickle.loads(pickle.dumps(env))
    steps.append(env.step([1]))
    assert [(o[0], r, info["empty"]) for o, r, _, _, info in steps] == [
        (0, 0, True),
        (0, 0, True),
        (1, -1, False),
        (2, -2, False),
    ]
    assert steps[-1][4]["regret"] == 20


def test_a_delay_holds_back_the_noisy_loss_across_blocks(monkeypatch):
    monkeypatch.setattr(sequence, "_BLOCK_NUMBERS", 1)
    prompt, late = (
        play(gym.make("BCO-Ball-v0", horizon=1300, noise=1, delay=delay), "uniform", record=True) for delay in (0, 600)
    )
    assert late.compiled and late.regret == prompt.regret
    assert late.observed.tolist() == [0] * 600 + prompt.observed[:-600].tolist()


def test_the_harness_tells_each_ticket_its_own_loss():
    log = []

    class Patient:
        def __init__(self, problem, rng):
            self.asked = 0

        def ask(self):
            self.asked += 1
            return f"ticket {self.asked}", [self.asked / 8]

        def tell(self, ticket, loss):
            log.append((self.asked, ticket, loss))

        act = observe = pytest.fail

    play(BCOEnv(domains.Ball(1), losses.Linear(np.full((4, 1), 8)), delay=2), Patient)
    assert log == [(3, "ticket 1", 1), (4, "ticket 2", 2)]


def test_an_agent_without_tickets_is_pointed_to_pooled():
    with pytest.raises(Unsupported, match="pooled"):
        play("BCO-Ball-v0(delay=1)", "scrible")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"noise": -1}, "noise"),
        ({"noise": np.nan}, "noise"),
        ({"noise": 1, "tails": 0.01}, "at least 0.5"),
        ({"delay": 1.5}, "whole number"),
        ({"delay": 10**7}, "limit"),
        ({"nois": 1}, "Did you mean 'noise'"),
        ({"record": True, "horizon": 10**9}, "56.0 GB"),
    ],
)
def test_bad_rules_are_named(rules, message):
    with pytest.raises(InputError, match=message):
        gym.make("BCO-Ball-v0", **rules)


def test_a_problem_carries_the_rules_whole():
    problem = gym.make("BCO-Ball-v0", noise=0.1, tails=1.5, delay=20).problem
    assert (problem.noise, problem.tails, problem.delay) == (0.1, 1.5, 20)
    assert problem.rules == bco_gym.Rules(noise=0.1, tails=1.5, delay=20)


def test_tails_wait_for_the_noise_that_is_added_later():
    env = BCOEnv(domains.Ball(1), losses.Linear([[1]]), tails=1.5)
    assert play(env, "center", noise=0.1).problem.tails == 1.5


def test_many_queries_shorten_a_block_and_change_no_figure():
    env = BCOEnv(domains.Ball(2), losses.Distance(losses.Independent(losses.Sphere(2, 0.5))), horizon=60, pieces=7)
    many = env.with_protocol(queries=10_000)
    assert many.new_episode(0).ledger.nbytes < 5e6
    for name in ("total_loss", "best_loss", "dynamic_regret"):
        assert getattr(play(many, "center"), name) == pytest.approx(getattr(play(env, "center"), name))


def test_a_figure_is_any_real_number_that_a_meter_gives(monkeypatch):
    class Plays(Meter):
        count = np.int64(0)

        def read(self, page):
            self.count += len(page.losses)

        def results(self):
            return {"plays": self.count}

    monkeypatch.setattr("bco_gym.envs.env.METERS", (*METERS, Plays))
    assert play("BCO-Ball-v0", "center", horizon=7, queries=2).figures["plays"] == 14


def test_a_record_holds_the_run_and_does_not_change_it(monkeypatch):
    monkeypatch.setattr(sequence, "_BLOCK_NUMBERS", 1)
    vectors = np.random.default_rng(0).normal(size=(1300, 3))
    env = BCOEnv(domains.Ball(3), losses.Linear(vectors), queries=2)
    plain, run = play(env, "scrible"), play(env, "scrible", record=True)
    assert run.compiled and run.regret == plain.regret and plain.points is None
    assert run.losses == pytest.approx((run.points * vectors.repeat(2, axis=0)).sum(axis=1))
    assert run.losses.sum() / 2 == pytest.approx(run.total_loss)


def test_a_record_holds_the_projected_point():
    env = BCOEnv(domains.Ball(2), losses.Linear([[1, 0]]), record=True)
    env.reset()
    assert env.step([3, 4])[4]["points"] == pytest.approx(np.array([[0.6, 0.8]]))


@pytest.mark.parametrize("name", ["Trap", "Polytope"])
def test_step_and_play_agree_on_dynamic_regret(name):
    env = gym.make(f"BCO-{name}-v0", horizon=200)
    run = play(env, "center", seed=3)
    env.reset(seed=3)
    info = [env.step(env.problem.domain.center) for _ in range(200)][-1][4]
    assert info["dynamic_regret"] == pytest.approx(run.dynamic_regret, rel=1e-5)
    assert info["path_length"] == pytest.approx(run.path_length, rel=1e-2)
    assert run.dynamic_regret > run.regret and run.center_dynamic_regret == pytest.approx(run.dynamic_regret)
    assert run.dynamic_curve.regret[-1] == run.dynamic_regret


@pytest.mark.parametrize("name", ["Simplex", "Trap", "Offset", "Decoy", "Arms", "Hypercube", "MSet", "ShortestPath"])
@pytest.mark.parametrize("switches", [0, 2, 7])
def test_an_id_switches_as_often_as_it_is_asked_to(name, switches):
    env = gym.make(f"BCO-{name}-v0", horizon=1000, switches=switches)
    env.reset(seed=0)
    assert len(env.sequence.piece_starts(env.episode.drawn.draws)) == switches + 1


def test_a_traps_wrong_corner_keeps_its_share_at_any_number_of_switches():
    regrets = [play("BCO-Trap-v0", "center", switches=switches).regret for switches in (1, 2, 9)]
    assert regrets == pytest.approx([0.4 * 0.6 * 10_000] * 3, rel=0.02)
