import json
import re
import subprocess
import sys

import numpy as np
import pytest
import sample_agents
from distributed import LocalCluster
from evaluation.synthetic import make_records

from bco_gym import Results, Rules
from bco_gym.cli import main
from bco_gym.lookup import registered_agents
from bco_gym.storing.store import Store

SMALL = ["--env", "BCO-Ball-v0", "--seeds", "2", "--horizon", "1e2", "--jobs", "1"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `bco-gym` in an empty folder, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["bco-gym", *arguments])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_a_failed_run_shows_in_the_table_and_the_exit_status(command, tmp_path):
    faulty = f"bad={sample_agents.__file__}:faulty(fault='raises')"
    status, output, errors = command("run", "--agent", "center", "--agent", faulty, *SMALL)
    assert status == 1
    assert "Not ranked: bad: failed in 2 of 2 runs; BCO-Ball-v0: RuntimeError: on purpose" in output
    assert "2 of 4 runs failed" in errors
    assert (tmp_path / "results/regret.png").read_bytes().startswith(b"\x89PNG")
    assert output.startswith(command("report")[1])


def test_own_data(command, tmp_path):
    np.savetxt(tmp_path / "market.csv", [[1, 2], [1, 0.5]] * 10, delimiter=",")
    status, output, _ = command("run", "--data=market.csv", "--loss=log-wealth", "--agent=center", "--seeds=1")
    assert status == 0
    assert f"best fixed portfolio: {(1.5 * 0.75) ** 10:.2f}" in output


def test_a_short_table_is_noted_and_can_be_gone_round(command, tmp_path):
    (tmp_path / "tea.csv").write_text("thé,y\n" + "vert,1\nnoir,2\nvert,1.5\n" * 4, encoding="cp1252")
    asked = ["run", "--data=tea.csv", "--loss=squared", "--encoding=cp1252", "--agent=center", "--seeds=1"]
    assert " ".join(command(*asked)[1].split()).count("--horizon 1000 would do") == 2
    status, output, _ = command(*asked, "--horizon=1000")
    assert status == 0 and "1,000 rounds" in output and "too short" not in output


def test_rules_apply_to_ids_and_files_and_files_of_one_name_stay_apart(command, tmp_path):
    for person, cost in (("a", 1), ("b", 0.5)):
        (tmp_path / person).mkdir()
        np.savetxt(tmp_path / person / "train.csv", [[cost, 0]] * 100, delimiter=",")
        data = ["--data", f"{person}/train.csv", "--loss=linear", "--noise=0.5", "--pieces=2"]
        status, output, _ = command("run", "--agent=center", "--metric=dynamic", *data, *SMALL)
        assert status == 0 and "noise=0.5" in output and "dynamic" in output
    runs = Results.load("results").runs
    assert set(runs.rules) == {Rules(noise=0.5)}
    assert runs.groupby("env").dynamic_regret.mean()[1:].to_dict() == pytest.approx(
        {"train.csv linear(pieces=2) (a/train.csv)": 100, "train.csv linear(pieces=2) (b/train.csv)": 50}
    )


def test_scheduler(command):
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        status, *_ = command("run", "--agent=center", "--scheduler", cluster.scheduler_address, *SMALL)
        assert (status, cluster.scheduler.n_tasks) == (0, 2)


def test_merge_then_report(command):
    Store("ours", create=True).add(make_records({"a": [[0.1, 0.3], [0.9, 0.9]]}))
    Store("theirs", create=True).add(make_records({"b": [[0.5, 0.7], [0.9, 0.9]]}))
    assert command("merge", "ours", "theirs", "--out", "all")[:2] == (0, "all now holds 8 runs.\n")
    _, output, _ = command("report", "all", "--format=json", "--env=env0", "--seeds=1,")
    assert json.loads(output)["leaderboards"][0]["figures"] == {"a": {"env0": 0.3}, "b": {"env0": 0.7}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --agent unifrom", "Did you mean 'uniform'?"),
        ("run --agent center --env BCO-Bal-v0", "BCO-Ball-v0"),
        ("run --agent absent.py:Mine", "absent.py"),
        ("run --agent center --suite quik", "Did you mean 'quick'?"),
        ("run --agent center --seeds ten", "--seeds takes a count"),
        ("run --agent center --horizon 2.5", "whole number"),
        ("run --agent center --out ours/results.sqlite", "as a results folder"),
        ("run --agent center --scheduler nonsense://127.0.0.1", "Cannot reach a Dask scheduler"),
        ("run --data absent.csv --loss linear", "absent.csv"),
        ("run --data absent.csv", "needs --loss"),
        ("run --metric dinamic", "Did you mean 'dynamic'?"),
        ("run --delay -1", "delay must be at least 0"),
        ("run --prices", "add --data"),
        ("report absent", "holds no results"),
        ("report ours --format latx", "Did you mean 'latex'?"),
        ("report ours --format png", "--output"),
        ("report ours --output absent/table.md", "absent/table.md"),
        ("report ours --horizon 7", "no environment with that horizon"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, message):
    Store("ours", create=True).add(make_records({"a": [[0.1]]}))
    status, output, errors = command(*arguments.split())
    assert (status, output) == (2, "")
    (line,) = (line for line in errors.splitlines() if not line.startswith("Compiling"))
    assert line.startswith("Error: ")
    assert message in line


@pytest.mark.parametrize(
    ("argument", "shown"), [("list", ["BCO-Trap-v0", "scrible", "standard"]), ("--help", ["merge"])]
)
def test_help_and_list_load_nothing_heavy(argument, shown):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bco_gym", argument],
        capture_output=True,
        text=True,
        check=True,
    )
    assert all(word in done.stdout for word in shown)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"numba", "torch", "pandas", "scipy", "matplotlib"}


def test_list_groups_every_agent_by_kind_with_its_variants_on_one_line(command):
    lines = command("list", "agents")[1].splitlines()
    names = [line.strip() for line in lines if re.match(r"  \S", line)]
    assert sorted(", ".join(names).split(", ")) == sorted(registered_agents())
    variants = lines.index("  scrible, scrible-centered, scrible-tuned")
    assert [line for line in lines[:variants] if line[:1].isalpha()][-1] == "Barrier learners"


def test_list_says_what_each_data_set_needs(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    lines = {line.partition(" ")[0]: line for line in command("list", "envs")[1].splitlines()}
    assert "(needs skfolio)" in lines["BCO-Stocks-v0"] and "(needs bco-gym[data])" in lines["BCO-Diabetes-v0"]
