"""`auto`'s summary. benchmarks/summary.py measures its coverage on many more cases."""

import json
import pickle

import numpy as np
import pytest

from bco_gym import Problem, domains, make_agent
from bco_gym.inputs import InputError

BOX = domains.Box([0, 0, 0], [1, 1, 1000])
BEST = np.array([0.8, 0.3])
SHAPES = {  # the third setting has no effect
    "kinks": lambda x: 10 * np.abs(x[:2] - BEST).sum(),
    "wall": lambda x: np.sum(np.expm1(6 * (x[:2] - BEST)) - 6 * (x[:2] - BEST)) * 3,
    "plateau": lambda x: -8 * np.exp(-6 * np.sum((x[:2] - BEST) ** 2)),
    "limit": lambda x: -10 * x[0] + 10 * (x[1] - 0.3) ** 2,
    "flat": lambda x: 0.0,
}


def tuned(loss, rounds, seed=0, noise=0.5, domain=BOX, **keywords):
    agent, rng = make_agent("auto", Problem(domain), seed, **keywords), np.random.default_rng(seed)
    for _ in range(rounds):
        ticket, x = agent.ask()
        agent.tell(ticket, loss(x) + noise * rng.standard_t(4))
    return agent


@pytest.mark.parametrize("shape", SHAPES)
def test_the_interval_holds_the_gain_and_is_narrow_enough_to_show_it(shape):
    loss, outcomes = SHAPES[shape], []
    for seed in range(20):
        start = np.array([0.4, 0.6, 500]) if seed % 2 else None
        agent = tuned(loss, 100 if seed < 14 else 25, seed, start=start)
        summary, gain = agent.summary(), loss(BOX.center if start is None else start) - loss(agent.point)
        outcomes.append((summary.low <= gain <= summary.high, summary.low > 0, summary.table.matters["x[2]"]))
    covered, better, idle_matters = np.mean(outcomes, axis=0)
    assert covered >= 0.9 and idle_matters <= 0.1
    assert better <= 0.1 if shape == "flat" else better >= 0.7


@pytest.mark.parametrize("slope", [-0.1, 0.1])
def test_a_drift_of_the_system_does_not_pass_for_gain_or_loss(slope):
    loss, outcomes = SHAPES["limit"], []
    for seed in range(15):
        clock = iter(range(100))
        agent = tuned(lambda x, clock=clock: loss(x) + slope * next(clock), 100, seed)
        summary, gain = agent.summary(), loss(BOX.center) - loss(agent.point)
        outcomes.append((summary.low <= gain <= summary.high, abs(summary.gain - gain), summary.drift))
    covered, error, drift = np.mean(outcomes, axis=0)
    assert covered >= 0.8 and error < 3 and drift == pytest.approx(10, rel=0.3)  # a steady level would be 6 out


def test_the_table_names_the_settings_that_matter():
    agent = tuned(SHAPES["kinks"], 1000, noise=0.1)
    table = agent.summary(["cache", "delay", "idle"]).table
    assert table.matters.to_dict() == {"cache": True, "delay": True, "idle": False}
    assert table.best.tolist() == agent.point.tolist()
    assert np.all((table.low[:2] < BEST) & (table.high[:2] > BEST) & (table.high[:2] - table.low[:2] < 0.2))
    assert (table.low["idle"], table.high["idle"]) == (0, 1000)
    with pytest.raises(InputError, match="one name for each of the 3"):
        agent.summary(["cache"])


def test_it_says_when_the_plays_do_worse_than_the_start():
    costly = tuned(SHAPES["kinks"], 20, noise=0.02, start=[*BEST, 500], width=0.2).summary()
    assert costly.plays_are_worse and "plays are doing WORSE than the start" in str(costly)
    assert not tuned(SHAPES["kinks"], 100).summary().plays_are_worse
    clock = iter(range(300))
    assert tuned(lambda x: 5.0 * (next(clock) > 200), 300).summary().plays_are_worse


def test_a_steady_system_without_noise_is_not_said_to_drift():
    assert not any(tuned(SHAPES[shape], 500, noise=0).summary().drift for shape in ("kinks", "wall", "plateau"))


@pytest.mark.parametrize("rounds", [0, 30, 600])
def test_a_summary_survives_saving_and_changes_nothing(rounds):
    agent = tuned(SHAPES["wall"], rounds)
    agent.fail(agent.ask()[0])
    saved, words = agent.state_dict(), str(agent.summary())
    resumed = make_agent("auto", Problem(BOX))
    resumed.load_state_dict(json.loads(json.dumps(saved, allow_nan=False)))
    assert str(resumed.summary()) == str(pickle.loads(pickle.dumps(agent)).summary()) == words
    assert agent.state_dict() == saved and len(saved["history"]["losses"]) == min(rounds + 1, 400)
    del saved["history"]
    resumed.load_state_dict(saved)
    assert resumed.summary().count == 0 and resumed.ask()[1].tolist() == agent.ask()[1].tolist()


@pytest.mark.parametrize(
    "domain",
    [
        domains.Ball(3),
        domains.Simplex(4),
        domains.Box([0, 5, 0], [1, 5, 9]),
        domains.Box([0], [1]),
        domains.MSets(5, 2),
        domains.Arms(4),
    ],
    ids=repr,
)
def test_other_domains(domain):
    start = domain.project(domain.center)
    cost = np.linspace(3, 1, domain.dim)
    # With no start, it settles on a finite set within a few plays, which are too few to judge by.
    agent = tuned(lambda x: cost @ x, 150, noise=0.05, domain=domain, start=start if domain.finite else None)
    summary = agent.summary()
    assert 0 < summary.low <= cost @ (start - agent.point) <= summary.high
    assert summary.table.matters.any() and len(summary.table) == domain.dim


@pytest.mark.parametrize("seed", range(8))
def test_values_at_which_trials_fail_are_ruled_out_and_no_other_setting_is_blamed(seed):
    agent, rng = make_agent("auto", Problem(domains.Box([1, 0, 0], [64, 1, 1])), seed), np.random.default_rng(seed)
    for _ in range(60):
        ticket, x = agent.ask()
        agent.fail(ticket) if x[0] > 26 else agent.tell(ticket, 100 / x[0] + rng.normal())
    table = agent.summary(["threads", "idle", "spare"]).table
    assert 26 < table.high["threads"] < 31 and table.matters.tolist() == [True, False, False]
