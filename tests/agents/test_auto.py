import numpy as np
import pytest
from driving import drive
from oracles import CONVEX, random_domain

from bco_agents.adaptive.auto import Auto
from bco_gym import BCOEnv, Problem, domains, make_agent, play, suite
from bco_gym import losses as L

SEEDS = range(10**6, 10**6 + 4)
FINITE = [
    domains.Arms(2),
    domains.MSets(50, 10),
    domains.Paths.grid(6),
    domains.Finite(np.random.default_rng(0).normal(size=(30, 2)) @ [[1, 0, 1], [0, 1e-3, 1e-3]]),
]


def figure(env, agent="auto", **keywords):
    runs = [play(env, agent, seed=seed, **keywords) for seed in SEEDS]
    assert all(run.compiled and run.projected_rounds == 0 for run in runs)
    return sum(run.regret for run in runs) / sum(run.center_regret for run in runs)


def plays(domain, loss, rounds):
    agent, played = make_agent("auto", Problem(domain), seed=0), []
    for t in range(rounds):
        played.append(agent.act())
        agent.observe(loss(t, played[-1]))
    return np.array(played)


@pytest.mark.parametrize("env_id", suite("standard").envs)
def test_it_learns_every_scored_environment(env_id):
    assert figure(env_id) < 0.25


@pytest.mark.parametrize("domain", [domains.Ball(3), domains.Box([0, 0, 0], [1, 2, 3]), domains.Arms(3)], ids=repr)
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (3.7e6, -1e7), (0.1, 100)])
def test_play_is_unchanged_by_scaling_and_shifting_the_losses(domain, noise, scale, shift):
    noises = np.random.default_rng(0).normal(0, noise, 1500)

    def loss(t, x):
        return np.abs(x - (0.3 if t < 700 else 0.6)) @ [1, 0.7, 0.2] + noises[t]

    assert (plays(domain, loss, 1500) == plays(domain, lambda t, x: scale * loss(t, x) + shift, 1500)).all()


def test_it_needs_nothing_but_the_domain():
    assert figure("BCO-Quadratic-v0", lambda problem, rng: Auto(Problem(problem.domain), rng)) < 0.03


@pytest.mark.parametrize("domain", FINITE, ids=repr)
def test_it_learns_on_finite_sets(domain):
    vectors = L.Fixed(L.Sphere(domain.dim)) + L.Independent(L.Uniform(domain.dim, 0.3 / domain.dim**0.5))
    assert figure(BCOEnv(domain, L.Linear(vectors), horizon=5000)) < 0.25


@pytest.mark.parametrize("kind", CONVEX)
def test_it_finds_an_interior_optimum_of_any_convex_domain(kind):
    rng = np.random.default_rng(0)
    domain, _ = random_domain(kind, rng, 4)
    target = 0.3 * domain.center + 0.7 * domain.minimize_linear(rng.normal(size=4))
    assert figure(BCOEnv(domain, L.Distance(L.Constant(target)), horizon=5000)) < 0.1


def test_a_thin_distant_polytope_is_as_easy_as_a_round_one():
    rows = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0] * np.geomspace(1, 1e6, 4)[:, None]
    origin = np.full(4, 100.0)
    domain = domains.Polytope(np.vstack([rows, -rows]), 1 + np.append(rows @ origin, -rows @ origin))
    vectors = rows.T @ L.Fixed(L.Signs(4, 0.25))
    assert figure(BCOEnv(domain, L.Linear(vectors, L.Independent(L.Uniform(1, 0.2))))) < 0.05


def test_one_wild_loss_does_not_stop_it():
    noises = np.random.default_rng(0).normal(0, 0.02, 3000)
    played = plays(domains.Ball(3), lambda t, x: 1e12 if t == 15 else ((x - 0.4) ** 2).sum() + noises[t], 3000)
    assert np.median(played[-200:], axis=0) == pytest.approx([0.4] * 3, abs=0.05)


@pytest.mark.parametrize("env", ["BCO-Trap-v0", "BCO-Simplex-v0"])
def test_it_follows_a_change_by_forgetting(env):
    assert figure(env) < min(figure(env, "auto(without='rewind')") - 0.05, 0)


def test_regret_grows_more_slowly_than_the_horizon():
    assert figure("BCO-Kink-v0", horizon=300_000) < figure("BCO-Kink-v0", horizon=3000) / 100**0.35


@pytest.mark.parametrize("name", ["Lure", "Undertow", "Sleeper", "Pulse", "Storm", "Jackpot", "Flicker"])
def test_it_withstands_the_adversarial_ids(name):
    assert figure(f"BCO-{name}-v0", pieces=1) < 0.45


def test_anneal_plays_as_the_first_auto_did():
    assert play("BCO-Decoy-v0", "anneal", horizon=2000).total_loss == pytest.approx(-1545.89189254, abs=1e-6)


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_with_no_signal_it_stays_near_the_centre(noise):
    env = BCOEnv(domains.Box(-np.ones(5), 1), L.Linear(np.zeros((5000, 5)), L.Independent(L.Uniform(1, noise))))
    late = np.array([play(env, "auto", seed=10**6 + seed, record=True).points[2500:] for seed in range(40)])
    assert (np.abs(late).max(axis=2) == 1).mean() < 0.2  # anneal: 0.96


def bowl(x):
    return 40 * (1 + ((x - [0.5, -0.3, 0.1]) ** 2).sum())


READINGS = {
    "timeouts": lambda t, clean, rng: 30_000.0 if rng.random() < 0.05 else clean,
    "wild first": lambda t, clean, rng: clean * (1e6 if t == 0 else 1),
    "cold cache": lambda t, clean, rng: clean * (1e6 if t < 3 else 1),
    "outages": lambda t, clean, rng: 30_000.0 if t % 300 >= 260 else clean,
    "heavy tails": lambda t, clean, rng: clean * (1 + 0.05 * rng.pareto(1.5)),
}


@pytest.mark.parametrize("reading", READINGS)
def test_wild_readings_cost_little(reading):
    rng = np.random.default_rng(0)
    noisy = lambda t, x: READINGS[reading](t, bowl(x) * rng.normal(1, 0.05), rng)  # noqa: E731
    assert np.mean([bowl(x) / 40 - 1 for x in plays(domains.Box(-np.ones(3), 1), noisy, 1500)]) < 0.05  # centre: 0.35


@pytest.mark.parametrize("lag", [0, 1, 20])
def test_it_finds_how_late_its_answers_are(lag):
    agent, rng, played = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), seed=0), np.random.default_rng(0), []
    for t in range(1500):
        played.append(agent.act())
        agent.observe(bowl(played[max(t - lag, 0)]) * rng.normal(1, 0.05))
    assert agent.state.lag.timing[0].delay == lag and bowl(agent.point) < 40 * 1.02


def test_a_lost_reading_leaves_no_number_behind():
    def played(shift):
        agent, rng, points = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), 0), np.random.default_rng(0), []
        for t in range(400):
            points.append(agent.act())
            loss = bowl(points[max(t - 10, 0)]) * rng.normal(1, 0.05) + shift
            agent.forget() if rng.random() < 0.2 else agent.observe(loss)
        assert agent.state.lag.timing[0].delay == 10
        return points

    np.testing.assert_array_equal(played(0), played(-1024))


@pytest.mark.parametrize("reading", READINGS)
def test_wild_readings_are_not_taken_for_late_ones(reading):
    for seed in range(40):
        agent, rng = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), seed), np.random.default_rng(seed)
        for t in range(300):
            agent.observe(READINGS[reading](t, bowl(agent.act()) * rng.normal(1, 0.05), rng))
            assert agent.state.lag.timing[0].delay == 0


def test_it_crosses_a_band_that_fails():
    crossed = 0
    for seed in range(10):
        agent = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), seed, start=[-0.5, -0.3, 0.1])
        rng = np.random.default_rng(seed)
        for _ in range(1500):
            x = agent.act()
            agent.fail() if abs(x[0]) < 0.15 else agent.observe(bowl(x) * rng.normal(1, 0.05))
        crossed += agent.point[0] > 0.15
    assert crossed >= 8


def test_a_short_run_from_a_start_has_no_distant_play():
    for seed in range(100):
        agent = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), seed, start=[0.5, -0.3, 0.1])
        rng = np.random.default_rng(seed)
        for _ in range(50):
            agent.observe(bowl(x := agent.act()) * rng.normal(1, 0.05))
            assert bowl(x) < 40 * 1.5


@pytest.mark.parametrize("crashes", [lambda x: x[0] > 0.6, lambda x: x[0] < 0.3], ids=["beside", "at the start"])
def test_it_steers_away_from_failures(crashes):
    agent, rng, failed = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), seed=0), np.random.default_rng(0), []
    for _ in range(1000):
        failed.append(crashes(x := agent.act()))
        agent.fail() if failed[-1] else agent.observe(bowl(x) * rng.normal(1, 0.05))
    assert np.mean(failed[500:]) < 0.05 and bowl(agent.point) < 40 * 1.05


@pytest.mark.parametrize("seed", [19, 75, 79, 92, 106])
def test_it_does_not_abandon_a_good_point(seed):
    agent, losses = make_agent("auto", Problem(domains.Box([-5, -5], [5, 5])), seed), []
    for _ in range(1500):
        x = agent.act()
        losses.append(100 * (x[0] + x[1] - 1) ** 2 + (x[0] - x[1] - 3) ** 2)
        agent.observe(losses[-1])
    assert np.quantile(losses[300:], 0.98) < 0.1 and agent.point == pytest.approx([2, -1], abs=1e-3)


def test_it_tunes_a_setting_that_matters_ten_thousand_times_less():
    played = plays(domains.Box([0, 0], [1, 1]), lambda t, x: 1e4 * (x[0] - 0.3) ** 2 + (x[1] - 0.8) ** 2, 1000)
    assert np.median(played[-50:], axis=0) == pytest.approx([0.3, 0.8], abs=0.005)


@pytest.mark.parametrize(
    ("env", "most"),
    [("Valley-v0", 0.015), ("Valley-v0(condition=10000)", 0.2), ("Ridge-v0", 0.1), ("Face-v0", 0.05)],
)
def test_it_learns_the_shape(env, most):
    assert figure(f"BCO-{env}") < min(most, figure(f"BCO-{env}", "auto(without='shape')"))


def test_a_declared_bound_changes_nothing_while_no_reading_is_wild():
    def played(**known):
        agent, rng = make_agent("auto", Problem(domains.Box(-np.ones(3), 1), **known), 0), np.random.default_rng(0)
        return drive(agent, 1000, lambda x: bowl(x) + rng.uniform(-4, 4))

    assert (played() == played(bound=300)).all()


def test_a_change_is_not_mistaken_for_a_concave_bowl():
    env = "BCO-Attack-v0(domain='polytope', timing='ambush', lure=0.003, share=0.57, tempo=0.038, pieces=1)"
    assert max(play(env, "auto", seed=seed).regret for seed in SEEDS) < 0.02 * 100_000


def test_a_long_silence_does_not_deafen_it():
    played = plays(domains.Box(-np.ones(3), 1), lambda t, x: 40.0 if t < 20_000 else bowl(x), 20_500)
    assert np.median(played[-100:], axis=0) == pytest.approx([0.5, -0.3, 0.1], abs=0.02)


def test_probes_that_a_lure_provokes_do_not_teach_it_the_lure():
    env = "BCO-Attack-v0(domain='simplex', timing='pulses', truth=0.95, lure=0.965, share=0.82, tempo=0.91, pieces=1)"
    assert figure(env) < 0.1


def test_an_adversary_that_chases_it_cannot_hold_it_at_a_wrong_vertex():
    sizes = "truth=0.713, lure=0.941, loud_noise=0.286"
    env = f"BCO-Attack-v0(domain='polytope', timing='chase', tempo=0.3, {sizes}, pieces=1)"
    assert np.mean([play(env, "auto", seed=seed).regret for seed in SEEDS]) < 0.03 * 100_000


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_it_stays_at_an_optimum_far_from_its_start(dim):
    for seed in range(3):
        agent = make_agent("auto", Problem(domains.Box(np.zeros(dim), 1)), seed, start=np.full(dim, 0.05), width=0.01)
        rng = np.random.default_rng(seed)
        played = drive(agent, 1000, lambda x, rng=rng: np.mean((x - 0.7) ** 2) / 0.65**2 + rng.normal(0, 0.05))
        assert np.mean((played[-200:] - 0.7) ** 2) / 0.65**2 < 0.03


def test_a_long_log_of_one_setting_does_not_freeze_it():
    agent, rng = make_agent("auto", Problem(domains.Box(-np.ones(3), 1)), 0), np.random.default_rng(0)
    for _ in range(2000):
        agent.include(np.zeros(3), bowl(np.zeros(3)) + rng.normal())
    drive(agent, 500, lambda x: bowl(x) + rng.normal())
    assert bowl(agent.point) < 40 * 1.05  # the centre: 1.35


def test_exact_losses_are_not_taken_for_late_ones():
    for seed in range(150):
        agent = make_agent("auto", Problem(domains.Box([0], [1])), seed)
        drive(agent, 400, lambda x, best=seed / 200 + 0.1: (x[0] - best) ** 2)
        assert agent.state.lag.timing[0].delay == 0
