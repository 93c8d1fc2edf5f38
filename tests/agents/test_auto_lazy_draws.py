"""On a polytope of many dimensions, `auto` plays its recent draws again."""

import json

import numpy as np
import pytest
from driving import drive

from bco_agents.adaptive.auto import Auto
from bco_gym import BCOEnv, Problem, domains, make_agent, play
from bco_gym import losses as L

DIM = 20
RNG = np.random.default_rng(0)
ROWS = np.vstack([np.eye(DIM), -np.eye(DIM), RNG.normal(size=(DIM, DIM)) / DIM**0.5])
DOMAIN, COST = domains.Polytope(ROWS, np.ones(3 * DIM)), RNG.normal(size=DIM) / DIM


def eager(problem, rng):
    agent = Auto(problem, rng)
    search = agent.state.search
    agent.state = agent.state._replace(search=search._replace(recent=search.recent._replace(plays=np.zeros((0, DIM)))))
    return agent


def warmed_up():
    agent, rng = make_agent("auto(without='guard')", Problem(DOMAIN, horizon=10_000), 0), np.random.default_rng(0)
    return agent, drive(agent, 600, lambda x: COST @ x + rng.normal(0, 0.3))


@pytest.mark.parametrize("family", [L.Linear, L.Quadratic])
def test_it_takes_far_fewer_pivots_for_about_the_same_regret(family):
    env = BCOEnv(DOMAIN, family(L.Fixed(L.Sphere(DIM, 4)) + L.Independent(L.Uniform(DIM, 1))), horizon=5000)

    def totals(build):
        agents = []
        runs = [play(env, lambda p, r: agents.append(build(p, r)) or agents[-1], seed=seed) for seed in range(6)]
        assert not any(run.projected_rounds for run in runs)
        pivots = sum(agent.state.search.step.active_set.effort[0].pivots for agent in agents)
        return np.array([sum(run.regret for run in runs), pivots])

    regret, pivots = totals(Auto) / totals(eager)
    assert regret < 1.2 and pivots < 0.4


def test_trials_in_parallel_are_distinct():
    agent, played = warmed_up()
    assert len(np.unique(played[-100:], axis=0)) < 50
    running = [agent.ask() for _ in range(20)]
    for _ in range(60):  # each worker takes a new trial as soon as its own ends
        assert len(np.unique([x for _, x in running], axis=0)) == 20
        ticket, x = running.pop(0)
        agent.tell(ticket, COST @ x)
        running.append(agent.ask())


def test_it_draws_afresh_after_included_points_and_when_the_losses_change():
    agent, played = warmed_up()
    agent.include(DOMAIN.center, 0.0)
    assert not (drive(agent, 30, lambda x: COST @ x)[:, None] == played).all(axis=2).any()
    rng = np.random.default_rng(1)
    assert len(np.unique(drive(agent, 200, lambda x: rng.normal(0, 0.3) - COST @ x)[-150:], axis=0)) == 150


def test_a_setting_that_failed_is_not_played_again():
    agent, _ = warmed_up()
    failed = agent.act()
    agent.fail()
    assert not (drive(agent, 30, lambda x: COST @ x) == failed).all(axis=1).any()


def test_a_saved_state_goes_on_with_the_same_draws():
    (agent, _), resumed = warmed_up(), make_agent("auto", Problem(DOMAIN, horizon=10_000))
    resumed.load_state_dict(json.loads(json.dumps(agent.state_dict())))
    assert (drive(agent, 50, lambda x: COST @ x) == drive(resumed, 50, lambda x: COST @ x)).all()
