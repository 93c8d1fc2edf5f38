"""The Optuna sampler: Optuna's own test cases, then what a study should learn and keep."""

import json
import math
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.samplers import RandomSampler
from optuna.testing import pytest_samplers as cases
from optuna.trial import TrialState

from bco_agents.adaptive.auto import Auto
from bco_gym.inputs import InputError
from bco_gym.integrations.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)
SQUARE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}


class TestOptunasCases(cases.BasicSamplerTestCase, cases.RelativeSamplerTestCase, cases.SingleOnlySamplerTestCase):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(seed=0)


def bowl(trial):
    return (trial.suggest_float("x", 0, 1) - 0.7) ** 2 + (trial.suggest_float("y", 0, 1) - 0.2) ** 2


def new_study(agent="auto", **options):
    return optuna.create_study(sampler=Sampler(agent, seed=0), **options)


def guess(study):
    return study.sampler.best_guess(study)


def record(study):
    return study._storage.get_study_system_attrs(study._study_id)["bco_gym:sampler"]


@pytest.fixture
def lessons(monkeypatch):
    """What the learner is told: (method, loss or None)."""
    calls = []

    def watch(name):
        method = getattr(Auto, name)

        def watched(self, *arguments):
            calls.append((name, arguments[1] if len(arguments) > 1 else None))
            return method(self, *arguments)

        monkeypatch.setattr(Auto, name, watched)

    for name in ("tell", "include", "fail"):
        watch(name)
    return calls


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_tunes_every_kind_of_number_and_plays_limits_exactly(direction, sign):
    def objective(trial):
        rate, size = trial.suggest_float("rate", 1e-6, 1, log=True), trial.suggest_float("size", 0.1, 30, log=True)
        threads, share = trial.suggest_int("threads", 1, 64), trial.suggest_float("share", 0, 1, step=0.25)
        return sign * ((math.log10(rate) + 4) ** 2 / 9 - threads / 64 + 4 * (share - 0.75) ** 2 - math.log(size) / 6)

    study = new_study(direction=direction)
    study.optimize(objective, n_trials=100)
    best, late = guess(study), study.trials[-30:]
    assert math.log10(best["rate"]) == pytest.approx(-4, abs=0.5)
    assert best["share"] == 0.75
    assert max(trial.params["threads"] for trial in late) == 64
    assert max(trial.params["size"] for trial in late) == 30


@pytest.mark.parametrize("ending", [RuntimeError, optuna.TrialPruned, math.nan, math.inf])
def test_it_leaves_a_region_where_trials_end_badly(ending):
    def objective(trial):
        loss = bowl(trial)
        if trial.params["x"] > 0.55:
            return loss
        if isinstance(ending, float):
            return ending
        raise ending

    study = new_study()
    study.optimize(objective, n_trials=100, catch=RuntimeError)
    assert np.mean([trial.params["x"] > 0.55 for trial in study.trials[-30:]]) > 0.8


@pytest.mark.parametrize("at_once", [1, 8])
def test_an_enqueued_trial_is_the_start_even_before_it_ends(at_once):
    study = new_study("auto(width=0.01)")
    study.enqueue_trial({"x": 0.9, "y": 0.1})
    for _ in range(8 // at_once):
        for trial in [study.ask(SQUARE) for _ in range(at_once)]:
            study.tell(trial, bowl(trial))
    played = np.array([[trial.params["x"], trial.params["y"]] for trial in study.trials])
    assert played[0].tolist() == [0.9, 0.1]
    assert 0 < np.median(np.abs(played - played[0])) < 0.03


@pytest.mark.parametrize(("high", "log"), [(2, False), (4, False), (4, True)])
def test_it_leaves_the_start_of_an_integer_with_few_values(high, log):
    study = new_study()
    study.enqueue_trial({"copies": 1})
    study.optimize(lambda trial: bowl(trial) + abs(trial.suggest_int("copies", 1, high, log=log) - 2), n_trials=100)
    assert guess(study)["copies"] == 2


def test_it_takes_over_a_study_at_its_best_trial(lessons):
    study = new_study("auto(width=0.01)")
    for x, value in [(0.1, 3.0), (0.8, 1.0), (0.4, 2.0)]:
        study.add_trial(optuna.create_trial(params={"x": x, "y": x}, distributions=SQUARE, value=value))
    assert study.ask(SQUARE).params == pytest.approx({"x": 0.8, "y": 0.8}, abs=0.1)
    assert not lessons


def test_each_trial_is_learned_from_once_however_it_ends(lessons):
    study = new_study()
    study.optimize(lambda trial: 0 * bowl(trial), n_trials=1)
    first, second, unheard, crashed = (study.ask(SQUARE) for _ in range(4))
    study.tell(second, 1)
    study.tell(first, 2)
    study.tell(crashed, state=TrialState.FAIL)
    study.tell(study.ask(), state=TrialState.FAIL)  # it played nothing, so nothing is to blame
    study._storage.set_trial_state_values(unheard._trial_id, TrialState.COMPLETE, [3.0])
    study.add_trial(optuna.create_trial(params={"x": 0.5, "y": 0.5}, distributions=SQUARE, value=4))
    study.enqueue_trial({"x": 0.25, "y": 0.25})
    study.tell(study.ask(SQUARE), 5)
    study.ask(SQUARE)
    told, included = [("tell", loss) for loss in (1, 2, 3)], [("include", loss) for loss in (0, 4, 5)]
    assert Counter(lessons) == Counter([*told, *included, ("fail", None)])


def test_workers_that_race_play_different_points_and_lose_nothing(lessons):
    study = new_study(study_name="shared")
    study.optimize(bowl, n_trials=1)
    first = record(study)
    workers = [optuna.load_study(study_name="shared", storage=study._storage, sampler=Sampler()) for _ in range(3)]
    for _ in range(40):
        trials = [worker.ask() for worker in workers]
        values = [bowl(trial) for trial in trials]
        for worker, trial, value in zip(workers, trials, values):
            worker.tell(trial, value)
        study._storage.set_trial_system_attr(study.ask()._trial_id, "bco_gym:sampler", [[], []])  # it saw no result
    assert len({trial.params["x"] for trial in study.trials if trial.params}) > 110  # a few head for the same corner
    assert guess(study) == pytest.approx({"x": 0.7, "y": 0.2}, abs=0.1)
    study._storage.set_study_system_attr(study._study_id, "bco_gym:sampler", first)  # a slow worker's checkpoint
    lessons.clear()
    Sampler().best_guess(study)
    assert sorted(loss for _, loss in lessons) == sorted(trial.value for trial in study.trials if trial.params)


def test_threads_share_one_learner(lessons):
    study = new_study()
    study.optimize(bowl, n_trials=100, n_jobs=4)
    study.ask(SQUARE)
    assert sorted(loss for _, loss in lessons) == sorted(trial.value for trial in study.trials[:-1])
    assert guess(study) == pytest.approx({"x": 0.7, "y": 0.2}, abs=0.15)


def test_another_process_continues_exactly_with_a_trial_in_flight(tmp_path):
    def begin(**options):
        study = new_study(study_name="live", **options)
        study.optimize(bowl, n_trials=6)
        study.ask(SQUARE)
        return study

    resume = "study.tell(6, 0.5); study.optimize(lambda t: t.suggest_float('x', 0, 1), n_trials=6)"
    unbroken, storage = begin(), f"sqlite:///{tmp_path / 'study.db'}"
    exec(resume, {"study": unbroken})
    stored = begin(storage=storage)
    load = f"study = optuna.load_study(study_name='live', storage={storage!r}, sampler=Sampler())"
    imports = "import optuna; from bco_gym.integrations.optuna import Sampler"
    subprocess.run([sys.executable, "-c", f"{imports}; {load}; {resume}"], check=True)
    assert [trial.params for trial in stored.trials] == [trial.params for trial in unbroken.trials]


def test_a_record_from_a_newer_version_is_refused_and_kept():
    study = new_study()
    study._storage.set_study_system_attr(study._study_id, "bco_gym:sampler", {"version": 3})
    with pytest.raises(InputError, match="newer"):
        study.ask(SQUARE)
    assert record(study) == {"version": 3}


def test_a_pickled_study_continues_exactly():
    study = new_study()
    study.optimize(bowl, n_trials=5)
    assert pickle.loads(pickle.dumps(study)).ask(SQUARE).params == study.ask(SQUARE).params


def test_a_study_resumes_exactly_from_any_trial_and_looking_changes_nothing():
    def objective(trial):
        branch = trial.suggest_float("z", 0, 1) if trial.suggest_categorical("deep", [False, True]) else 0.4
        return bowl(trial) + branch + abs(trial.suggest_int("n", 1, 5) - 2) + trial.suggest_int("m", 1, 50) / 50

    def played(disturb):
        study, waiting = new_study(), []
        for number in range(64):
            if disturb and number % 12 == 5:
                guess(study)
            if disturb and number % 30 == 29:
                study.sampler = Sampler()
            waiting.append((trial := study.ask(), objective(trial)))
            if len(waiting) == 3:
                study.tell(*waiting.pop(number % 3))
        return [trial.params for trial in study.trials]

    assert played(disturb=True) == played(disturb=False)


def test_abandoned_trials_do_not_pile_up_in_the_record():
    study, sizes = new_study(), []
    for _ in range(2):
        for number in range(250):
            trial = study.ask(SQUARE)
            if number % 4 == 0:
                study.tell(trial, bowl(trial))
        sizes.append(len(json.dumps(record(study))))
    assert sizes[1] < 1.25 * sizes[0]


def test_with_many_parameters_and_open_trials_the_record_and_the_journal_stay_small():
    class Journal(optuna.storages.journal.BaseJournalBackend):
        def __init__(self):
            self.logs = []

        def read_logs(self, log_number_from):
            return self.logs[log_number_from:]

        def append_logs(self, logs):
            self.logs += logs

    def entry_sizes(sampler):
        storage = optuna.storages.JournalStorage(journal := Journal())
        study, waiting = optuna.create_study(sampler=sampler, storage=storage), []
        for _ in range(110):
            waiting.append(study.ask({f"x{i}": FloatDistribution(0, 1) for i in range(20)}))
            if len(waiting) == 20:
                study.tell(trial := waiting.pop(0), sum((x - 0.3) ** 2 for x in trial.params.values()))
        return [len(json.dumps(entry, separators=(",", ":"))) for entry in journal.logs]

    ours = entry_sizes(Sampler(seed=0))
    assert sum(ours) < 1.25 * sum(entry_sizes(RandomSampler(0))) and 10_000 < max(ours) < 50_000


def test_best_guess_and_summary_work_on_storage_that_is_read_only(tmp_path):
    study = new_study(study_name="live", storage=f"sqlite:///{tmp_path / 'study.db'}")
    study.optimize(bowl, n_trials=8)
    url = f"sqlite:///file:{tmp_path / 'study.db'}?mode=ro&uri=true"
    reader = optuna.load_study(study_name="live", storage=url, sampler=Sampler())
    assert guess(reader) == guess(study) == reader.sampler.summary(reader).table.best.to_dict()


def test_a_new_range_or_parameter_keeps_what_was_learned():
    def wider(trial):
        x, y = trial.suggest_float("x", 0, 2), trial.suggest_float("y", 0, 1)
        return (x - 0.7) ** 2 + (y - 0.2) ** 2 + (trial.suggest_float("z", 0, 1) - 0.6) ** 2

    study = new_study()
    study.optimize(bowl, n_trials=100)
    learned = guess(study)
    study.optimize(wider, n_trials=2)
    assert guess(study) == pytest.approx(learned | {"z": 0.5}, abs=0.1)


@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner(), optuna.pruners.HyperbandPruner(1, 9)])
def test_it_learns_though_most_trials_are_pruned(pruner):
    def objective(trial):
        loss = bowl(trial)
        for step in range(9):
            trial.report(loss + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = new_study(study_name="brackets", pruner=pruner)
    study.optimize(objective, n_trials=100)
    assert guess(study) == pytest.approx({"x": 0.7, "y": 0.2}, abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("fkm",), "fkm cannot be a sampler"), (("auto(start=[0.5])",), "enqueue_trial"), (("auto", -1), "seed")],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(InputError, match=message):
        Sampler(*arguments)
