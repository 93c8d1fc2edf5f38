import dataclasses
import math
import re
import shlex

import gymnasium as gym
import numpy as np
import pytest
from properties import check_constants_and_hints
from sample_agents import Brittle
from typer.testing import CliRunner

from bco_gym import InputError, Results, attack, play
from bco_gym.cli import app
from bco_gym.envs.attack_space import CONVEX, DEFAULTS, FINITE, ID, OBLIVIOUS, REACTIVE, SHAPES, describe_sequence
from bco_gym.lookup import resolve_agent
from bco_gym.running.harness import Harness
from bco_gym.running.suites import FIRST_TUNING_SEED
from bco_gym.studies.attack import Target
from bco_gym.studies.attack_search import (
    FINAL_SEEDS,
    GENES,
    KNOWN,
    KNOWN_FINALISTS,
    LEAST_BUDGET,
    RECHECK_SEEDS,
    Candidate,
    candidate_for,
    search,
)

GAMES = [(domain, shape) for domain in CONVEX for shape in SHAPES] + [(domain, "linear") for domain in FINITE]
KNOWN_RUNS = len(KNOWN) * RECHECK_SEEDS + KNOWN_FINALISTS * FINAL_SEEDS
TIMINGS = OBLIVIOUS + REACTIVE


def test_it_breaks_a_tracker_and_its_find_can_be_played_and_resumed(tmp_path):
    options = ["--horizon", "1e4", "--budget", "30", "--jobs", "1", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, ["attack", "anneal", *options], catch_exceptions=False)
    assert result.exit_code == 0 and (tmp_path / "attack.png").stat().st_size > 10_000
    played = Results.load(tmp_path).runs
    assert (played["seed"] >= FIRST_TUNING_SEED).sum() <= 30 + KNOWN_RUNS + len(CONVEX) * len(SHAPES)

    found = attack("anneal", horizon=10_000, budget=30, jobs=1, out=tmp_path, progress=False)
    assert str(found) in result.stdout and len(Results.load(tmp_path).runs) == len(played)
    assert shlex.split(str(found).splitlines()[-1]) == ["--env", found.env]
    assert found.regret > max(0.1, 2 * found.proved_regret) and list(found.table.index) == [1000, 10_000, 100_000]
    for agent, regret in (("anneal", found.regret), ("saha-tewari", found.proved_regret)):
        assert np.mean([play(found.env, agent, seed=seed).regret for seed in range(5)]) == pytest.approx(1e4 * regret)
    slope = np.polyfit(np.log(found.table.index), np.log(found.table["regret"] * found.table.index), 1)[0]
    assert found.exponent == pytest.approx(slope)
    for exponent in (0.9, 1.0, 1.2):
        assert ("cannot sustain" in str(dataclasses.replace(found, exponent=exponent))) == (exponent > 1)


@pytest.mark.parametrize("known", KNOWN, ids=str)
def test_a_known_find_is_replayed_as_it_was_found(known):
    assert DEFAULTS | candidate_for(known).arguments() == pytest.approx(DEFAULTS | known, abs=1.5e-3)


@pytest.mark.parametrize("known", [KNOWN[0], KNOWN[-1]], ids=str)
def test_the_search_finds_nothing_milder_than_a_known_find(known):
    def measure(candidates, seeds):
        return [1.0 if each == candidate_for(known) else each.genes[0] / 2 for each in candidates]

    assert search(GAMES, TIMINGS, measure, LEAST_BUDGET, np.random.default_rng(0)) == candidate_for(known)


@pytest.fixture
def harness():
    with Harness(jobs=1, progress=False) as harness:
        yield harness


def test_it_keeps_to_what_an_agent_accepts_and_reports_its_crashes(harness):
    target = Target(resolve_agent(Brittle), {"dim": 3}, harness)
    assert target.accepted(("ball", "arms"), SHAPES) == ([("arms", "linear")], False)
    genes = dict.fromkeys(GENES, 0.5) | {"loud_noise": 0}
    loud, halved = (
        Candidate("hypercube", "linear", timing, tuple(genes.values())) for timing in ("always", "blind-spot")
    )
    crashed, finished = target.measure(None, 200, [loud, halved], range(1))
    assert crashed == -math.inf and finished > 0 and len(target.failures) == 1 and "too loud" in target.failures[0]
    env, seed = re.search(r"on (BCO.*), seed (\d+)", target.failures[0]).groups()
    assert play(env, "uniform", seed=int(seed)).curve.rounds[-1] == 200
    with pytest.raises(InputError, match="needs a finite set"):
        Target(target.agent, {"dim": 3}, harness).accepted(("ball",), ("kink",))


def test_candidates_that_round_to_the_same_losses_each_get_their_regret(harness):
    twins = [Candidate("ball", "linear", "pulses", (0.5, tempo, *[0.5] * (len(GENES) - 2))) for tempo in (0, 0.02)]
    assert twins[0].arguments() != twins[1].arguments()
    regrets = Target(resolve_agent("center"), {"dim": 3}, harness).measure(None, 100, twins, range(1))
    assert regrets[0] == regrets[1] > 0


@pytest.mark.parametrize("budget", [LEAST_BUDGET, 47, 80, 300, 1000])
def test_the_search_is_seeded_and_keeps_to_its_budget_and_to_unscored_seeds(budget):
    def searched(seed):
        batches = []

        def measure(candidates, seeds):
            batches.append((len(candidates), seeds))
            return [-math.inf if each.timing == "rare" else each.genes[0] for each in candidates]

        return search(GAMES, TIMINGS, measure, budget, np.random.default_rng(seed)), batches

    (best, batches), again, other = searched(0), searched(0), searched(1)
    assert (best, batches) == again != other and best.timing != "rare"
    assert 0.85 * budget - FINAL_SEEDS <= sum(count * len(seeds) for count, seeds in batches) - KNOWN_RUNS <= budget
    used = [seed for _, seeds in batches for seed in seeds]
    assert len(set(used)) == len(used) and min(used) >= FIRST_TUNING_SEED


def test_the_search_climbs_beyond_its_screen():
    peak, tried = np.linspace(0.2, 0.8, len(GENES)), []

    def measure(candidates, seeds):
        tried.append([(each.timing == "bursts") - np.linalg.norm(each.genes - peak) for each in candidates])
        return tried[-1]

    best = search(GAMES, TIMINGS, measure, 1000, np.random.default_rng(0))
    assert best.timing == "bursts" and np.linalg.norm(best.genes - peak) < 0.8 * (1 - max(tried[0]))


@pytest.mark.parametrize("number", range(2 * len(GAMES)))
def test_every_candidate_is_convex_and_bounded_and_can_be_told(number):
    rng = np.random.default_rng(number)
    genes = rng.choice([0.0, 1.0, *rng.random(4), *rng.uniform(0.8, 1, 2)], len(GENES)).tolist()
    candidate = Candidate(*GAMES[number // 2], TIMINGS[number * 3 % len(TIMINGS)], tuple(genes))
    arguments = candidate.arguments() | {"dim": int(rng.integers(2, 6)), "horizon": 12}
    env = gym.make(ID, **arguments, reveal_curvature=True)
    assert check_constants_and_hints(env, seeds=1, rounds=6)["bound"] <= 1 + 1e-9
    sizes = arguments.keys() & {"truth", "lure", "loud_noise", "shift", "steady_noise", "drift", "echo", "bend"}
    assert all(f"{abs(arguments[name]):g}" in describe_sequence(arguments) for name in sizes if arguments[name])


@pytest.mark.parametrize("domain", CONVEX[:3] + FINITE)
def test_a_size_is_the_most_that_its_part_adds_or_takes_away(domain):
    def extremes(**arguments):
        env = gym.make(ID, domain=domain, horizon=1, **arguments).unwrapped
        env.reset(seed=0)
        costs = np.random.default_rng(0).normal(size=(500, 3))
        values = env.loss_at(np.array([env.problem.domain.minimize_linear(cost) for cost in costs]))
        return values.min(), values.max()

    assert extremes(truth=0.4, shift=0.5) == pytest.approx((0.1, 0.9), abs=0.02)
    for shape in SHAPES[1:] if domain in CONVEX else ():
        assert extremes(truth=0, shape=shape, bend=0.7)[1] == pytest.approx(0.7)
        assert extremes(truth=0, shape=shape, bend=0.7, place=1)[0] == pytest.approx(-0.7, abs=0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: attack("aneal"), "Did you mean 'anneal'"),
        (lambda: attack("anneal", budget=5), "at least 30"),
        (lambda: attack("anneal", horizon=1e9), "above the limit"),
        (lambda: attack("anneal", domain="bal"), "Did you mean 'ball'"),
        (lambda: attack("anneal", nois=0.1), "Did you mean 'noise'"),
        (lambda: attack("anneal", budgt=50), "Did you mean 'budget'"),
        (lambda: attack("center", proved="two-point", domain="ball", jobs=1), "compare with 'two-point'.*queries=2"),
        (lambda: attack("anneal", domain="arms", shape="kink"), "only linear"),
        (lambda: gym.make(ID, truth=0.8, echo=0.3), "add up to 1.1"),
        (lambda: gym.make(ID, truth=0.5, bend=0.3), "bend needs"),
        (lambda: gym.make(ID, truth=0.5, shift=0.1, timing="chase"), "shift needs"),
        (lambda: gym.make(ID, share=1), "below 1"),
        (lambda: gym.make(ID, lure="a"), "lure must be a number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
