import json

import pytest
from optuna.search_space import intersection_search_space
from sample_agents import Placed
from sample_parts import Reader
from typer.testing import CliRunner

import bco_gym
from bco_agents import tuned
from bco_agents.outside.cma_es import CMAES
from bco_gym import BCOEnv, InputError, domains, losses
from bco_gym.cli import app
from bco_gym.lookup import registered_agents, resolve_agent
from bco_gym.studies import tuning
from bco_gym.studies.tuning import _search_space

AGENT = """
from pathlib import Path

class Still:
    search_space = {"place": (0.05, 1.0), "fail": [False, True]}

    def __init__(self, problem, rng, place=0.1, fail=False):
        if fail:
            raise RuntimeError("told to fail")
        with open(Path(__file__).with_name("builds"), "a") as log:
            log.write("x")
        self.point = problem.domain.center + [place]

    def act(self):
        return self.point

    def observe(self, loss):
        pass
"""


@pytest.fixture
def still(tmp_path):
    (tmp_path / "still.py").write_text(AGENT)
    return f"{tmp_path / 'still.py'}:Still"


def test_tuning_scores_exactly_survives_failures_and_resumes(still, tmp_path):
    env = BCOEnv(domains.Box([-1], [1]), losses.Quadratic([[0.5]] * 10))
    options = {"envs": [env], "seeds": 1, "jobs": 1, "out": tmp_path / "runs"}
    first = bco_gym.tune(still, trials=3, **options)
    longer = bco_gym.tune(still, trials=5, reuse=True, **options)

    assert longer.trials[:3] == first.trials and longer.trials[0].parameters == {}
    assert set(bco_gym.Results.load(tmp_path / "runs").runs["seed"]) == {10**6}
    failed = [trial for trial in longer.trials if trial.parameters.get("fail")]
    assert (tmp_path / "builds").read_text() == "x" * (5 - len(failed))
    assert failed and all("told to fail" in trial.reason for trial in failed)
    for trial in longer.trials:
        if trial not in failed:
            assert trial.score == pytest.approx((trial.parameters.get("place", 0.1) - 0.5) ** 2 / 0.25)
    assert longer.best.score < longer.trials[0].score
    assert longer.agent.parameters == longer.best.parameters


def test_every_trial_that_optuna_sees_has_all_the_parameters(monkeypatch):
    study = tuning._new_study()
    monkeypatch.setattr(tuning, "_new_study", lambda: study)
    bco_gym.tune("cma-es", trials=4, envs="BCO-Ball-v0", seeds=1, horizon=100, jobs=1)
    assert intersection_search_space(study.trials).keys() == CMAES.search_space.keys()


def test_the_command_holds_given_parameters_and_prints_a_spec(still, tmp_path):
    arguments = ["--env", "BCO-Ball-v0(dim=1)", "--horizon", "20", "--trials", "2", "--seeds", "1"]
    result = CliRunner().invoke(app, ["tune", f"{still}(fail=False)", *arguments, "--out", str(tmp_path / "runs")])
    assert result.exit_code == 0 and "place=" in result.stderr and "fail=" not in result.stderr
    assert resolve_agent(result.stdout.splitlines()[-1]).parameters["fail"] is False


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("center", {}, "nothing to tune"),
        ("cma-es", {"space": {"sigm": (0.1, 1.0)}}, "Did you mean 'sigma'"),
        ("cma-es", {"space": {"sigma": (1.0, 0.1)}}, r"\(low, high\)"),
        ("cma-es", {"track": "convx"}, "Did you mean 'convex'"),
        ("cma-es", {"trials": 0}, "at least 1"),
    ],
)
def test_mistakes_are_explained(agent, options, message):
    with pytest.raises(InputError, match=message):
        bco_gym.tune(agent, **options)


def test_a_tuned_entry_is_its_agent_with_the_recorded_parameters(tmp_path, monkeypatch):
    monkeypatch.setattr(tuned, "ENTRIES", tmp_path / "tuned.json")
    tuned.ENTRIES.write_text("{}")
    tuned.regenerate(["cma-es"], trials=2, seeds=1, horizon=100, jobs=1, out=tmp_path / "runs")
    entry = json.loads(tuned.ENTRIES.read_text())["cma-es"]
    spec = resolve_agent("bco_agents.tuned:cma_es")
    assert (spec.factory, spec.parameters) == (CMAES, entry["parameters"])
    assert entry["score"] <= entry["default_score"]


def test_the_shipped_entries_are_registered_and_had_their_budgets():
    entries = json.loads(tuned.ENTRIES.read_text())
    registered = {name.removesuffix("-tuned") for name in registered_agents() if name.endswith("-tuned")}
    gained = {name for name, entry in entries.items() if entry["score"] < 0.99 * entry["default_score"]}
    assert gained <= registered <= set(entries)
    assert {name: (entry["trials"], entry["seeds"]) for name, entry in entries.items()} == tuned.BUDGETS


@pytest.mark.parametrize("name", tuned.BUDGETS)
def test_each_agent_to_be_tuned_declares_a_valid_space(name):
    assert _search_space(resolve_agent(name), None)


def test_a_variable_that_is_set_between_trials_reaches_the_agent(monkeypatch):
    monkeypatch.setenv("POINT", "0")
    env = BCOEnv(domains.Box([-1], [1]), losses.Linear([[1.0]] * 5))
    options = {"envs": [env], "seeds": 1, "jobs": 1, "on_trial": lambda trial: monkeypatch.setenv("POINT", "0.5")}
    trials = bco_gym.tune(Reader, space={"source": ["variable"]}, trials=2, **options).trials
    assert [trial.score for trial in trials] == pytest.approx([1, 1.5])


def test_choices_that_a_name_cannot_show_are_each_played():
    env = BCOEnv(domains.Box([-1], [1]), losses.Quadratic([[0.5]] * 10))
    trials = bco_gym.tune(Placed, space={"at": [(0.1,), (0.4,), (0.9,)]}, envs=[env], seeds=1, trials=6, jobs=1).trials
    assert len({trial.parameters["at"] for trial in trials[1:]}) > 1
    for trial in trials[1:]:
        assert trial.score == pytest.approx((trial.parameters["at"][0] - 0.5) ** 2 / 0.25)
