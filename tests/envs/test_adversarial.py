"""The adversarial suite, and its gates on the shipped results. Those on direct runs are in benchmarks/suites.py."""

import functools

import pytest

from bco_gym import Results, play, suite
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.envs.resolve import resolve_env

IDS = suite("adversarial").envs
CONVEX = [env for env in IDS if CATALOGUE[env].track == "adversarial"]
HEURISTICS = ["anneal", "spsa", "a2c", "ppo", "cma-es-tuned"]
PUBLISHED = ["saha-tewari", "adabco-smooth", "adabco-lipschitz", "scrible", "exp2", "exp3", "tsallis-inf"]


def test_the_suite_has_what_it_promises_and_leaves_the_others_alone():
    problems = [resolve_env(env).problem for env in IDS]
    kinds = [(problem.domain.finite, problem.reactive) for problem in problems]
    assert len(CONVEX) >= 12 and kinds.count((False, True)) >= 3
    assert len(IDS) - len(CONVEX) >= 3 and {(True, False), (True, True)} <= set(kinds)
    assert {(problem.horizon, problem.domain.finite) for problem in problems} == {(10**5, False), (10**5, True)}
    assert len(suite("standard").envs) == 19 and suite("long").envs == suite("standard").envs


@pytest.mark.parametrize(
    ("env", "argument", "values"),
    [("Lure", "switches", (1, 5)), ("Pulse", "period", (400, 40)), ("Bursts", "length", (200, 20))],
)
def test_an_argument_says_how_often_an_id_changes(env, argument, values):
    seldom, often = (play(f"BCO-{env}-v0", "center", horizon=4000, **{argument: value}) for value in values)
    assert often.path_length > 4 * seldom.path_length > 0


@functools.cache
def reference_runs():
    return Results.reference().runs


@functools.cache
def shipped(track):
    """Each id's figure by agent, for the agents that finished every run of the track."""
    runs = reference_runs().query("track == @track")
    means = runs.groupby(["agent", "env"])[["regret", "center_regret"]].mean()
    means = means.mask(runs.regret.isna().groupby([runs.agent, runs.env]).any(), axis=0)
    return (means["regret"] / means["center_regret"]).unstack("agent").dropna(axis=1)


@pytest.mark.parametrize("track", ["adversarial", "adversarial-finite"])
def test_shipped_results_have_a_proved_learner_that_does_well_on_every_id(track):
    figures = shipped(track)
    assert set(figures.index) == {env for env in IDS if CATALOGUE[env].track == track}
    assert (figures.filter(PUBLISHED).min(axis=1) < 0.6).all()


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_shipped_results_show_each_heuristic_failing(heuristic):
    figures = shipped("adversarial")
    scores = figures.clip(lower=0).mean()
    assert (figures[heuristic] > 0.8).sum() >= 2
    assert scores.filter(PUBLISHED).min() <= 2 / 3 * scores[heuristic]
